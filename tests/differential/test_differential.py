"""A few graphs of the differential test, and proof that it notices faults."""

import os
import re

import pytest

from tests.differential.builder import Builder
from tests.differential.campaign import outcomes, runnable_targets
from tests.differential.cases import Case
from tests.differential.judging import judge
from tests.differential.shrinking import shrunk
from tests.differential.values import F32

SEEDS = range(20)


def test_random_graphs_agree_with_onnx_runtime():
    results = list(outcomes(SEEDS, runnable_targets()))
    assert all(result.case for result in results)
    if failures := [str(result) for result in results if result.fault]:
        pytest.fail("\n".join(failures), pytrace=False)


def add_between_others(seed):
    b = Builder(seed)
    x, y = (b.tensor([2, 3], F32, constant=False) for _ in range(2))
    result = b.add("Neg", b.add("Add", b.add("Abs", x), y))
    return Case(b.nodes, [result.name], b.values, b.opset)


def test_a_small_error_is_found_and_narrowed_to_its_node(monkeypatch):
    for name in "GE_CHECK_MEMORY", "GE_CPU_TARGET":
        monkeypatch.setenv(name, "")  # so that what `judge` sets is undone
    case, target = add_between_others(0), runnable_targets()[0]
    assert judge(case, target, through_file=True) is None

    sums = case.values[case.nodes[1].output[0]]
    for expected in sums.data, sums.twin:
        expected[2][0, 0] += 1e-3
    case = case.cut(case.nodes, [node.output[0] for node in case.nodes])

    assert judge(case, target, through_file=False).kind == "is wrong"
    small = shrunk(case, lambda part: judge(part, target, through_file=False))
    assert [node.op_type for node in small.nodes] == ["Add"]


def die_of_add(case, *settings):
    if any(node.op_type == "Add" for node in case.nodes):
        os._exit(11)


def test_a_crash_is_reported_with_its_seed_and_narrowed_to_its_node():
    (outcome,) = outcomes([7], ["sse2"], add_between_others, die_of_add)
    assert re.match(r"seed 7 on sse2, .* crashes: exit status 11\n.* = Add\(.*\)$", str(outcome))
