"""Records from messages: the nodes of a graph, and the functions of its library."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ge.error import GeError
from ge_tensorflow._reader.attributes import Attributes
from ge_tensorflow._reader.dataflow import with_structured_control_flow
from ge_tensorflow._reader.functions import Function, Node, Tensor
from ge_tensorflow._reader.schema import NodeDef

_DATAFLOW_OUTPUTS = {"Switch": ("output_false", "output_true"), "Merge": ("output", "value_index")}


class Library:
    """The functions of one file, each read when it is first asked for.

    `output_names` gives the names of an operator's outputs, by which functions refer to them.
    """

    def __init__(self, proto: Any, output_names: Callable[[str], Sequence[str]]) -> None:
        self._protos = {function.signature.name: function for function in proto.function}
        self._output_names = output_names
        self.function = functools.cache(self._read_function)

    def nodes(
        self, protos: Iterable[Any], parse: Callable[[str], Tensor] = Tensor.parse
    ) -> dict[str, Node]:
        """The nodes by name, in the order of the file."""
        nodes = {}
        for proto in protos:
            name, op, attrs = proto.name, proto.op, Attributes(proto.attr, self.function)
            if not name or not op:
                raise GeError(f"node {name!r} lacks a name or an operator", code="E16001")
            if name in nodes:
                raise GeError(f"two nodes are named {name!r}", code="E13009")
            inputs = [parse(text) for text in proto.input if not text.startswith("^")]
            controls = [text[1:] for text in proto.input if text.startswith("^")]
            if op in self._protos:
                nodes[name] = Node(name, "PartitionedCall", inputs, controls, self._call_of(op))
            else:
                nodes[name] = Node(name, op, inputs, controls, attrs)
        return nodes

    def _call_of(self, name: str) -> Attributes:
        call = NodeDef()
        call.attr["f"].func.name = name
        return Attributes(call.attr, self.function)

    def _read_function(self, name: str) -> Function:
        if name not in self._protos:
            raise GeError(f"the function {name!r} is not in its library", code="E16001")
        proto = self._protos[name]
        ops = {node.name: node.op for node in proto.node_def}

        def parse(text: str) -> Tensor:
            """From `argument`, or `node:output:k`, where k counts within that named output."""
            numbered = Tensor.parse(text)
            node, _, output = numbered.node.partition(":")
            names = self._outputs_of(ops.get(node, ""))
            if not output or len(names) < 2:
                return Tensor(node, numbered.port)
            if output not in names:
                raise GeError(f"{text!r} in the function {name!r} is no output", code="E16001")
            return Tensor(node, names.index(output) + numbered.port)

        signature = proto.signature
        parameters = [Tensor(argument.name) for argument in signature.input_arg]
        results = [parse(proto.ret.get(result.name, "")) for result in signature.output_arg]
        nodes = with_structured_control_flow(self.nodes(proto.node_def, parse), results)
        return Function(name, nodes, parameters, results, has_own_names=True)

    def _outputs_of(self, op: str) -> Sequence[str]:
        if op in self._protos:
            return [result.name for result in self._protos[op].signature.output_arg]
        return _DATAFLOW_OUTPUTS.get(op) or self._output_names(op)
