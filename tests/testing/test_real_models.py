"""No false alarm on real models, and a wrong pass is found deep inside one."""

import pytest

from ge.compiler import compile
from ge.es import all as op
from ge.testing import VerificationError
from tests.models import sources
from tests.testing.building import named, rule
from tests.zoo import exports

pytestmark = pytest.mark.models

VERIFY = {"ge.verify": "true"}
MODELS = {
    "resnet50": sources.resnet50,
    "minilm": sources.minilm,
    "quantised_minilm": exports.quantised_minilm,
    "distilgpt2": lambda: exports.exported("distilgpt2", "dynamo", exports.distilgpt2),
}


@pytest.mark.parametrize("name", MODELS)
def test_it_verifies_in_full(name):
    summary = "\n".join(compile(MODELS[name](), VERIFY).facts["notes"])

    assert "outputs match" in summary and "nchecked" not in summary


def test_one_percent_in_one_layer_of_minilm_is_found():
    def in_layer_4(match):
        return "layer.4" in match.node("Erf").name

    wrong = named("Wrong", rule(lambda a: op.Erf(a), lambda a: op.Erf(a) * 1.01, in_layer_4))

    with pytest.raises(VerificationError, match=r"'Wrong'(?s:.*)layer\.4.*\(Erf\)"):
        compile(sources.minilm(), VERIFY, passes=[wrong])
