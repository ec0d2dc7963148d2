"""Every operator is declared as GE publishes it."""

import json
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
