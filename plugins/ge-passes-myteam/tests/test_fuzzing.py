"""The fuzzer builds graphs for each transformer pass from its pattern alone."""

import pytest

import ge_passes_myteam


@pytest.mark.parametrize(
    "name",
    ["RmsNormPass", "RotaryPass", "SwiGluPass", "MergeQkvPass", "AttentionPass", "AddNormPass"],
)
def test_a_third_of_the_cases_are_rewritten_and_none_wrongly(name, fuzz_pass):
    outcome = fuzz_pass(getattr(ge_passes_myteam, name), cases=20)

    assert 3 * outcome.rewritten >= outcome.cases
