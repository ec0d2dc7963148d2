"""Declaring a parser plugin: by the operator that a node becomes, or by its decomposition."""

import inspect
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from ge import ops
from ge.es import GraphBuilder, TensorHolder
from ge.graph import Graph, Operator, dims
from ge.onnx_plugin import OnnxNode, onnx_plugin

F = TypeVar("F", bound=Callable[..., TensorHolder | Sequence[TensorHolder]])


def becomes(operator: type[ops.Operator], unused: Collection[str] = (), **only: Any) -> None:
    """Import `com.microsoft::X` as `operator`, which is called `OrtX` and has the same ports.

    `only` is as for `decomposes`. The attributes in `unused` mean nothing in the supported forms.
    """
    prototype = operator.prototype
    source, known = prototype.type.removeprefix("Ort"), {attr.name for attr in prototype.attrs}
    plugin = onnx_plugin(source=source, domain="com.microsoft", opsets=[1], target=prototype.type)

    @plugin.parse_node
    def relay(node: OnnxNode, target: Operator) -> None:
        _refuse_unknown(node, source, len(prototype.inputs), {*known, *unused}, only)
        if extra := [name for name in node.outputs[len(prototype.outputs) :] if name]:
            raise NotImplementedError(f"the output {extra[0]!r} of {source} is not supported")
        for name, value in node.attrs.items():
            if name in known and value != []:
                target.set_attr(name, value)
        for field in prototype.dynamic_outputs:  # an optional output, which comes last
            wanted = node.outputs[len(prototype.outputs) - 1 :]
            target.register_dynamic_output(field.name, int(any(wanted)))


def decomposes(
    source: str, domain: str = "com.microsoft", opsets: Collection[int] = (1,), **only: Any
) -> Callable[[F], F]:
    """The function takes the node's inputs by position (None if absent) and attributes by keyword.

    `only` names attributes of which one value is supported. Any other input, attribute or output
    that the function does not know is refused, never ignored.
    """

    def declare(expand: F) -> F:
        parameters = inspect.signature(expand).parameters.values()
        ports = sum(parameter.kind is not parameter.KEYWORD_ONLY for parameter in parameters)
        known = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY}
        plugin = onnx_plugin(source=source, domain=domain, opsets=opsets, target="PartitionedCall")

        @plugin.parse_node
        def relay(node: OnnxNode, target: Operator) -> None:
            _refuse_unknown(node, source, ports, known, only)
            target.register_dynamic_input("args", ports)
            target.register_dynamic_output("output", len(node.outputs))
            target.set_attr("outputs", len(node.outputs))
            target.set_attr("given", json.dumps({n: node.attrs[n] for n in known & {*node.attrs}}))

        @plugin.decompose
        def build(call: Operator) -> Graph:
            builder = GraphBuilder(source)
            inputs = [_input(builder, call, index) for index in range(ports)]
            try:
                results = expand(*inputs, **json.loads(call.get_attr("given")))
            except dims.Unknown:
                raise NotImplementedError(
                    f"{source} needs the ranks of its inputs; give those of the model's inputs "
                    "with --input_shape"
                ) from None
            outputs = [results] if isinstance(results, TensorHolder) else list(results)
            return builder.build_and_reset(outputs[: call.get_attr("outputs")])

        return expand

    return declare


def _refuse_unknown(
    node: OnnxNode, source: str, ports: int, known: Collection[str], only: Mapping[str, Any]
) -> None:
    if extra := [name for name in node.inputs[ports:] if name]:
        raise NotImplementedError(f"the input {extra[0]!r} of {source} is not supported")
    for name, value in node.attrs.items():
        if name not in known and only.get(name) != value:
            raise NotImplementedError(f"{source} with {name}={value!r} is not supported")


def _input(builder: GraphBuilder, call: Operator, index: int) -> TensorHolder | None:
    if (desc := call.get_input_desc(index)) is None:
        builder.create_input(index)  # the indexes must have no gap
        return None
    return builder.create_input(index, data_type=desc.data_type, shape=list(desc.shape))
