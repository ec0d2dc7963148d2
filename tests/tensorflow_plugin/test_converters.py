"""Adding a converter by entry point."""

import copy
import re
from pathlib import Path

import numpy as np
import pytest

from ge.compiler import compile, optimize
from ge.error import PluginError
from ge_tensorflow._registry import CONVERTERS, load_converters
from tests.atc.running import ge
from tests.tensorflow_plugin.graphs import node, placeholder, save

GROUP = "ge.tensorflow.plugins"
HEADER = "from ge_tensorflow.conversion import converter\n"


@pytest.fixture(autouse=True)
def _forget_converters(monkeypatch):
    load_converters()
    monkeypatch.setattr(CONVERTERS, "_rules", copy.deepcopy(CONVERTERS._rules))


def test_a_distribution_adds_an_operator_with_named_outputs(install):
    source = """
@converter("Both", outputs=["low", "high"])
def both(c):
    return c.x - c.attrs["by"], c.x + c.attrs["by"]
"""
    install("acme-tf", GROUP, HEADER + source)
    body = [node("both", "Both", "x", by=2.0)], "both:high:0"
    save(placeholder("x", 2), node("y", "f", "x"), functions={"f": body})
    assert compile("model.pb").run([np.float32([1, 5])])[0].tolist() == [3, 7]
    assert "acme-tf" in ge("plugins").out


def test_a_plugin_comes_before_the_built_in_converter_and_may_decline(install):
    source = """
@converter("Relu")
def relu(c):
    if c.x.rank != 1:
        raise NotImplementedError
    return c.main("Relu6", c.x)
"""
    install("acme-tf", GROUP, HEADER + source)
    save(
        placeholder("a", 2), placeholder("b", 2, 2), node("p", "Relu", "a"), node("q", "Relu", "b")
    )
    assert {n.name: n.type for n in optimize("model.pb").ops} == {"p": "Relu6", "q": "Relu"}


@pytest.mark.parametrize(
    "sources, words",
    [
        (["converter('Mine')(lambda c: c.x)"] * 2, "each convert the TensorFlow operator Mine"),
        (["converter('Mine')(lambda c: (c.x, c.x))"], "must name them"),
        (["import absent_library"], "failed to load"),
    ],
)
def test_a_faulty_plugin_is_named(install, sources, words):
    for number, source in enumerate(sources):
        install(f"acme-{number}", GROUP, HEADER + source)
    with pytest.raises(PluginError, match=words):
        optimize(save(placeholder("x", 2), node("y", "Mine", "x")))


def test_the_manual_lists_the_operators_and_its_converter_works(install):
    page = (Path(__file__).parents[2] / "docs/tensorflow.md").read_text(encoding="utf-8")
    count, listed = re.search(r"These (\d+) types have converters:([^.]*)", page).groups()
    assert (int(count), re.findall(r"\w+", listed)) == (len([*CONVERTERS]), sorted(CONVERTERS))
    install("acme-tf", GROUP, re.search("```python(.*?)```", page, re.DOTALL)[1])
    model = compile(save(placeholder("x", 3), node("y", "AcmeSoftShrink", "x", limit=1.0)))
    assert model.run([np.float32([-3, 0.5, 2])])[0].tolist() == [-2, 0, 1]
