"""Every operator is declared as GE publishes it."""

import json
import re
from pathlib import Path

import pytest

from ge import ops
from ge.graph import DataType, Tensor

PUBLISHED = json.loads((Path(__file__).parents[1] / "data/operators.json").read_text("utf-8"))
TYPES = {
    "Int": int,
    "Float": float,
    "Bool": bool,
    "String": str,
    "Type": DataType,
    "Tensor": Tensor,
    "ListInt": list[int],
    "ListFloat": list[float],
    "ListString": list[str],
    "ListListInt": list[list[int]],
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_prototype_is_the_published_one(name):
    prototype, published = ops.lookup(name).prototype, PUBLISHED[name]

    for kind in ("inputs", "outputs", "subgraphs"):
        expected = [(p["name"], p["kind"].replace("static", "required")) for p in published[kind]]
        assert [(field.name, field.kind) for field in getattr(prototype, kind)] == expected
    assert [(a.name, a.type, a.required, a.default) for a in prototype.attrs] == [
        (a["name"], TYPES[a["type"]], a.get("required", False), a.get("default"))
        for a in published["attrs"]
    ]
    assert ops.lookup(name).__doc__


def test_exactly_those_are_marked_as_published():
    assert {name for name, cls in ops.operators().items() if cls.published} == set(PUBLISHED)


def test_only_device_operators_lack_a_reference():
    structural = {"Data", "RefData", "NetOutput", "Switch", "Merge"}
    lacking = {name for name in PUBLISHED if not hasattr(ops.lookup(name), "reference")}
    collective = {name for name, entry in PUBLISHED.items() if entry["group"] == "collective"}
    assert lacking - structural == {"ConstPlaceHolder", "ExtendConv2D", *collective}


def test_every_operator_has_a_test():
    sources = "".join(path.read_text("utf-8") for path in Path(__file__).parent.glob("test_*.py"))
    assert not set(PUBLISHED) - set(re.findall(r'(?:"|\bg\.)(\w+)', sources))
