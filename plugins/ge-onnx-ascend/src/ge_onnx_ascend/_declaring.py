"""Declaring a plugin for a node of the default domain, and reading that node strictly."""

from collections.abc import Collection, Mapping
from typing import Any

from ge.graph import Operator
from ge.onnx_plugin import OnnxNode, OnnxPlugin, onnx_plugin
from ge.onnx_plugin.conversion import NEWEST_OPSET


def plugin_for(source: str, target: str) -> OnnxPlugin:
    """Recipes write these nodes into the default domain, whatever its version."""
    opsets = range(1, NEWEST_OPSET + 1)
    return onnx_plugin(source=source, domain="ai.onnx", opsets=opsets, target=target)


def attributes(
    node: OnnxNode,
    required: Collection[str] = (),
    optional: Collection[str] = (),
    only: Mapping[str, Any] = {},
) -> dict[str, Any]:
    """The `required` attributes, and those of `optional` that the node has.

    `only` lists the supported values of some attributes. One that is listed there alone changes
    nothing, and is left out. Any other attribute raises `NotImplementedError`.
    """
    if missing := [name for name in required if name not in node.attrs]:
        raise ValueError(f"the attributes {missing} are missing, and have no known default")
    for name, value in node.attrs.items():
        if name in only and value not in only[name]:
            known = " or ".join(map(repr, only[name]))
            raise NotImplementedError(f"{name}={value!r} has no known meaning; only {known} has")
        if name not in (*required, *optional, *only):
            raise NotImplementedError(f"the attribute {name!r} has no known meaning")
    return {name: node.attrs[name] for name in (*required, *optional) if name in node.attrs}


def check_positive(values: Mapping[str, Any], *names: str) -> None:
    """Elsewhere 0 or -1 can mean "no limit". Here no such meaning is published."""
    for name in values.keys() & names:
        if not isinstance(values[name], int | float) or not values[name] > 0:
            raise ValueError(f"{name} is {values[name]!r}, but must be a positive number")


def set_attributes(target: Operator, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        target.set_attr(name, value)


def shape_of(target: Operator, index: int) -> list[int] | None:
    """With -1 where a size varies. None if the input is absent, or its rank is not known."""
    desc = target.get_input_desc(index)
    return None if desc is None or list(desc.shape) == [-2] else list(desc.shape)
