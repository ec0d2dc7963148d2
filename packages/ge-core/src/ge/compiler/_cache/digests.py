"""Digests of files and graphs."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_128, xxh3_128_hexdigest

from ge.graph import Graph, Node, Port, Tensor, TensorDesc, type_to_json


class Uncacheable(Exception):
    """No key could describe this compilation."""


def json_digest(data: Any) -> str:
    return xxh3_128_hexdigest(json.dumps(data, default=_as_json).encode())


def file_digest(path: str) -> str | None:
    """None if there is no such file."""
    try:
        if not Path(path).is_file() and Path(path).exists():
            raise Uncacheable(f"{path} is a folder, a pipe or a device")
        with Path(path).open("rb", buffering=0) as file:
            return hashlib.file_digest(file, xxh3_128).hexdigest()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise Uncacheable(f"{path} cannot be read") from error


def _as_json(item: object) -> Any:
    """Graphs and what their attributes may hold, each marked with its kind."""
    match item:
        case Graph():
            return {"graph": [item.name, item.attrs, item.nodes, [*item._loose_subgraphs.values()]]}
        case Node():
            return _node(item)
        case Port():
            fields = [item.format, item.origin_format, item.origin_shape, _as_json(item.attrs)]
            return [*fields, item.type and type_to_json(item.type)]
        case Mapping():
            # JSON writes an enum as its number, which must not pass for a plain number.
            return [[key, _kind(value), value] for key, value in item.items()]
        case Tensor():
            return {"tensor": [item.get_format(), *_elements(item)]}
        case TensorDesc():
            shapes = [item.shape, item.origin_shape]
            return {"desc": [*shapes, item.format, item.origin_format, item.data_type]}
        case bytes():
            return {"bytes": xxh3_128_hexdigest(item)}
    raise Uncacheable(f"the graph holds a {type(item).__name__}")


def _node(node: Node) -> list[Any]:
    return [
        node.type,
        node.name,
        node.sources,
        _as_json(node.attrs),
        [value and [value.node.name, value.index] for value in node.inputs],
        node.dangling_inputs,
        _as_json(node.labelled_inputs),
        [[v.name, type_to_json(v.type), node.output_port(v.index)] for v in node.outputs],
        [earlier.name for earlier in node.get_in_control_nodes()],
        node.subgraphs,
    ]


def _kind(value: object) -> str:
    return type(value[0] if isinstance(value, list) and value else value).__name__


def _elements(tensor: Tensor) -> list[Any]:
    try:
        array = tensor.numpy()
    except RuntimeError as error:  # the compiler reports it, with the node's name
        raise Uncacheable(str(error)) from error
    if array.dtype.kind == "O":
        return ["text", array.shape, array.tolist()]
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return [str(array.dtype), array.shape, xxh3_128_hexdigest(data.data)]
