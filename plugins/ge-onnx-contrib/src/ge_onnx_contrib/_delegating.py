"""Declaring converters that leave most of their work to those of ONNX's own operators."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import onnx

from ge.graph import Value
from ge.onnx_plugin.conversion import Conversion, Converter, Results, converter

F = TypeVar("F", bound=Callable[[Conversion], Results])

CONVERTERS: list[Converter] = []
WINDOW = ("auto_pad", "kernel_shape", "pads", "strides")


def converts(
    type: str, attributes: Sequence[str], domain: str = "com.microsoft"
) -> Callable[[F], F]:
    """Add a converter to `CONVERTERS`. Any other attribute is refused, never ignored."""

    def declare(convert: F) -> F:
        @converter(type, domain=domain, until=1)
        def checked(c: Conversion) -> Results:
            if unknown := sorted(c.attrs.keys() - attributes):
                raise NotImplementedError(
                    f"{type} with the attribute {unknown[0]} is not supported"
                )
            return convert(c)

        CONVERTERS.append(checked)
        return convert

    return declare


def standard(
    c: Conversion,
    type: str,
    inputs: Sequence[Value | None],
    attrs: dict[str, Any],
    outputs: int = 1,
    opset: int | None = None,
) -> list[Value]:
    """The results of a node of the default domain, in the model's opset unless one is given."""
    names = [f"{c.name}/input_{port}" if value else "" for port, value in enumerate(inputs)]
    results = [f"{c.name}/output_{port}" for port in range(outputs)]
    given = {name: value for name, value in attrs.items() if value != []}
    node = onnx.helper.make_node(type, names, results, f"{c.name}/{type}", **given)
    ins, outs = ([onnx.ValueInfoProto(name=n) for n in group if n] for group in (names, results))
    body = onnx.helper.make_graph([node], type, ins, outs)
    return c.inline(body, [*filter(None, inputs)], opset=opset)
