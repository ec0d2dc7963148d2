"""Writing small GraphDefs without TensorFlow."""

from pathlib import Path

import numpy as np

from ge_tensorflow._reader.schema import GraphDef, NodeDef

TYPE_NUMBERS = {"float32": 1, "int32": 3, "uint8": 4, "object": 7, "int64": 9, "bool": 10}


class Function(str):
    """The name of a function, as an attribute."""


def node(name, op, *inputs, **attrs):
    """A tuple is a shape, and a list a list of integers."""
    proto = NodeDef(name=name, op=op, input=inputs)
    for key, value in attrs.items():
        attr = proto.attr[key]
        match value:
            case Function():
                attr.func.name = value
            case str():
                attr.s = value.encode()
            case bool():
                attr.b = value
            case int():
                attr.i = value
            case float():
                attr.f = value
            case list():
                attr.list.i.extend(value)
            case tuple():
                _set_shape(attr.shape, value)
            case np.ndarray():
                attr.tensor.dtype = TYPE_NUMBERS[value.dtype.name]
                attr.tensor.tensor_content = value.tobytes()
                _set_shape(attr.tensor.tensor_shape, value.shape)
            case _:
                attr.type = TYPE_NUMBERS[np.dtype(value).name]
    return proto


def _set_shape(proto, shape):
    proto.SetInParent()
    for size in shape:
        proto.dim.add(size=size)


def placeholder(name, *shape, dtype=np.float32):
    return node(name, "Placeholder", dtype=dtype, shape=shape)


def const(name, value, dtype=np.float32):
    return node(name, "Const", value=np.asarray(value, dtype))


def save(*nodes, path="model.pb", producer=0, functions=None):
    """`functions` gives each one's nodes, which read the argument `x`, and its result."""
    graph = GraphDef(node=nodes)
    graph.versions.producer = producer
    for name, (body, result) in (functions or {}).items():
        function = graph.library.function.add(node_def=body, ret={"y": result})
        function.signature.name = name
        function.signature.input_arg.add(name="x")
        function.signature.output_arg.add(name="y")
    Path(path).write_bytes(graph.SerializeToString())
    return path
