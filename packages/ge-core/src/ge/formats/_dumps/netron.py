"""A graph shaped like an ONNX model, so that Netron draws it. ONNX cannot run it."""

from collections.abc import Iterator
from typing import Any

from ge.formats._air.schema import DATA_TYPES, held_by
from ge.formats.protobuf import message_classes

# The part of ONNX's schema that the dump uses: ge-core does not depend on the onnx package.
_MODEL = message_classes(
    "onnx",
    {
        "ModelProto": [
            (1, "ir_version", "int64"),
            (2, "producer_name", "string"),
            (7, "graph", "GraphProto"),
        ],
        "GraphProto": [
            (1, "node", "NodeProto[]"),
            (2, "name", "string"),
            (12, "output", "ValueInfoProto[]"),
        ],
        "ValueInfoProto": [(1, "name", "string")],
        "NodeProto": [
            (1, "input", "string[]"),
            (2, "output", "string[]"),
            (3, "name", "string"),
            (4, "op_type", "string"),
            (5, "attribute", "AttributeProto[]"),
        ],
        "AttributeProto": [
            (1, "name", "string"),
            (2, "f", "float"),
            (3, "i", "int64"),
            (4, "s", "bytes"),
            (6, "g", "GraphProto"),
            (7, "floats", "float[]"),
            (8, "ints", "int64[]"),
            (9, "strings", "bytes[]"),
            (20, "type", "Kind"),
        ],
    },
    {
        "Kind": [
            "UNDEFINED",
            "FLOAT",
            "INT",
            "STRING",
            "TENSOR",
            "GRAPH",
            "FLOATS",
            "INTS",
            "STRINGS",
        ]
    },
    syntax="proto2",
)["ModelProto"]

_SINGLE = {"f": "FLOAT", "i": "INT", "s": "STRING"}
_Attribute = tuple[str, str, Any]  # name, "f", "i" or "s", and a value or a list of them


def as_onnx(model: Any, *, attributes: bool, strings: bool) -> Any:
    """Redraw a `ModelDef`."""
    drawing = _MODEL(ir_version=6, producer_name="GE")
    _draw(model.graph[0], drawing.graph, attributes, strings)
    for graph in model.graph[1:]:
        holder = drawing.graph.node.add(name=graph.name, op_type="subgraph")
        _draw(graph, holder.attribute.add(name="graph", type="GRAPH").g, attributes, strings)
    return drawing


def _draw(graph: Any, target: Any, attributes: bool, strings: bool) -> None:
    target.name = graph.name
    used = {source for op in graph.op for source in op.input}
    for op in graph.op:
        ports = (f"{op.name}:{port}" for port in (*range(len(op.output_desc)), -1))
        node = target.node.add(name=op.name, op_type=f"ge:{op.type}", input=op.input)
        node.output.extend(port for port in ports if port in used)
        for name, kind, value in _attributes(op, strings) if attributes else ():
            if isinstance(value, list):
                field = f"{_SINGLE[kind]}S"
                node.attribute.add(name=name, type=field, **{field.lower(): value})
            else:
                node.attribute.add(name=name, type=_SINGLE[kind], **{kind: value})
    for source in graph.output:
        target.output.add(name=source.rpartition(":")[0])


def _attributes(op: Any, strings: bool) -> Iterator[_Attribute]:
    yield "id", "i", op.id
    yield "stream_id", "i", op.stream_id
    if op.subgraph_name:
        yield "subgraph_name", "s", [name.encode() for name in op.subgraph_name]
    for side, descriptors in (("input", op.input_desc), ("output", op.output_desc)):
        yield f"{side}_desc_nums", "i", len(descriptors)
        for port, desc in enumerate(descriptors):
            for name, kind, value in _descriptor(desc, strings):
                yield f"{side}_desc_{name}:{port}", kind, value
    for name in sorted(op.attr):
        yield from _attribute(name, op.attr[name], strings)


def _descriptor(desc: Any, strings: bool) -> Iterator[_Attribute]:
    dtype, shape, layout = plain = list(_plain(desc))
    yield from plain
    attrs = {name: desc.attr[name] for name in sorted(desc.attr)}
    origin_shape, origin_format = attrs.pop("origin_shape", None), attrs.pop("origin_format", None)
    yield "origin_dtype", "s", dtype[2]
    yield "origin_shape", "i", list(origin_shape.list.i) if origin_shape else shape[2]
    yield "origin_layout", "s", origin_format.s if origin_format else layout[2]
    for name, attr in attrs.items():
        yield from _attribute(f"attr_{name}", attr, strings)


def _plain(desc: Any) -> Iterator[_Attribute]:
    yield "dtype", "s", DATA_TYPES[desc.dtype].name.encode()
    yield "shape", "i", list(desc.shape.dim)
    yield "layout", "s", desc.layout.encode()


def _attribute(name: str, attr: Any, strings: bool) -> Iterator[_Attribute]:
    field, value = held_by(attr)
    if field == "b":
        yield name, "i", [*map(int, value)] if isinstance(value, list) else int(value)
    elif field in ("i", "f") or (field == "s" and (strings or isinstance(value, list))):
        yield name, field, value
    elif field in ("list_list_int", "list_list_float"):
        yield from ((f"{name}_{n}", field[len("list_list_")], row) for n, row in enumerate(value))
    elif field == "t" and not isinstance(value, list):
        yield from ((f"{name}_desc_{part}", kind, item) for part, kind, item in _plain(value.desc))
        if value.data:
            yield f"{name}_data", "s", value.data
