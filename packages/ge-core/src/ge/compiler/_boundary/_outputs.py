"""Choosing the outputs, their names and their element types."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ge import ops
from ge.compiler._boundary._names import NameNotFound, entries, listing, source_port, suggestion
from ge.error import GeError
from ge.graph import DataType, Graph, Value, topological_order

_TYPES = {
    "FP32": DataType.DT_FLOAT,
    "FP16": DataType.DT_FLOAT16,
    "DOUBLE": DataType.DT_DOUBLE,
    **{
        name: DataType[f"DT_{name}"]
        for bits in (8, 16, 32, 64)
        for name in (f"INT{bits}", f"UINT{bits}")
    },
}
_DEVICE_TYPES = ("HIF8", "FP8E5M2", "FP8E4M3FN")
_EVERY_OUTPUT = ""
_ACL_NAME = "_acl_name"


class _Output(NamedTuple):
    value: Value
    name: str
    acl_name: str


def read_output_types(text: str) -> dict[str, DataType]:
    """`FP16`, or `node:index:FP16;...`."""
    types = {}
    for entry in entries(text):
        port, _, name = (part.strip() for part in entry.rpartition(":"))
        if name.upper() in _DEVICE_TYPES:
            problem = f"--output_type={name} is not supported: only one chip family has that type"
            raise GeError(problem, code="E10055")
        if name.upper() not in _TYPES:
            problem = f"--output_type: {name!r} is not one of {', '.join(_TYPES)}"
            raise GeError(problem, code="E10001")
        if port == _EVERY_OUTPUT and len(entries(text)) > 1:
            problem = "--output_type takes one type for all outputs, or node:index:TYPE for each"
            raise GeError(problem, code="E10001")
        types[port] = _TYPES[name.upper()]
    return types


def choose_outputs(graph: Graph, wanted: Sequence[str], types: Mapping[str, DataType]) -> None:
    """Fix the outputs and their names, which then outlast whatever replaces their producers."""
    outputs = _present_outputs(graph)
    if wanted:
        outputs = _named_outputs(graph, wanted, outputs)
    labels = [(source_port(output.value), output.name) for output in outputs]
    for port in types.keys() - {_EVERY_OUTPUT}.union(*labels):
        raise GeError(
            f"--output_type: {port!r} is not an output; name it in --out_nodes too. The outputs "
            f"are {listing([label[0] for label in labels])}",
            code="E10016",
        )
    values = []
    for output, label in zip(outputs, labels, strict=True):
        target = next((types[key] for key in (*label, _EVERY_OUTPUT) if key in types), None)
        values.append(output.value if target is None else cast(output.value, target))
    graph.set_outputs(values, [output.name for output in outputs])
    assert graph.net_output is not None
    for index, output in enumerate(outputs):
        graph.net_output.set_input_attr(_ACL_NAME, index, output.acl_name)
    if wanted:  # the tail goes now, so that nothing wrong with it can fail the compilation
        needed = set(topological_order([graph.net_output]))
        graph.remove_unused(node for node in graph.nodes if node not in needed)


def cast(value: Value, data_type: DataType) -> Value:
    attrs, name = {"dst_type": int(data_type)}, f"{value.node.name}/cast"
    return ops.add_op(value.node.graph, "Cast", [value], attrs, name=name).outputs[0]


def _present_outputs(graph: Graph) -> list[_Output]:
    outputs = []
    for value, name in zip(graph.outputs, graph.output_names, strict=True):
        port = source_port(value)
        outputs.append(_Output(value, name, port if name == port else f"{port}:{name}"))
    return outputs


def _named_outputs(graph: Graph, wanted: Sequence[str], present: list[_Output]) -> list[_Output]:
    values = [value for node in topological_order(graph.nodes) for value in node.outputs]
    named = [value for value in values if value.name]
    # Later entries win: a source node's own result beats the helpers that it was expanded into.
    known = {str(v): _Output(v, str(v), f"{source_port(v)}:{v}") for v in named}
    known |= {source_port(v): _Output(v, str(v), source_port(v)) for v in (*values, *named)}
    known |= {output.name: output for output in present}
    known = {output.name.removesuffix(":0"): output for output in present} | known
    for entry in wanted:
        if entry not in known:
            raise NameNotFound(
                f"--out_nodes: {entry!r} is neither a node:index nor a tensor of the model. "
                f"{suggestion(entry, known)}The outputs are {listing([o.name for o in present])}",
                code="E10016",
            )
    return [known[entry] for entry in wanted]
