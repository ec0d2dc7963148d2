"""A tensor's elements as bytes, inside an `.air` file or beside it."""

import hashlib
import itertools
import math
import os
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from ge.error import GeError
from ge.files import write_atomically
from ge.graph import CONSTANT_TYPES, Array, DType, Graph, dtype_name

MAX_INLINE_BYTES = 1848 * 2**20  # a message must stay under 2 GiB, nodes included

_STRING_RECORD = np.dtype([("position", "<i8"), ("length", "<i8")])
_PACKED_BITS = {"int4": 4, "uint4": 4, "float4_e2m1fn": 4, "int2": 2, "uint2": 2}


def weight_bytes(graph: Graph) -> int:
    constants = (node for node in graph.get_all_nodes() if node.type in CONSTANT_TYPES)
    return sum(node.attrs["value"].numpy().nbytes for node in constants if "value" in node.attrs)


def to_bytes(array: Array) -> bytes:
    if array.dtype.kind == "O":
        texts = [
            item if isinstance(item, bytes) else str(item).encode(errors="surrogateescape")
            for item in array.flat
        ]
        first = len(texts) * _STRING_RECORD.itemsize
        positions = itertools.accumulate((len(text) + 1 for text in texts), initial=first)
        records = np.array(list(zip(positions, map(len, texts), strict=False)), _STRING_RECORD)
        return records.tobytes() + b"".join(text + b"\0" for text in texts)
    if width := _PACKED_BITS.get(array.dtype.name):
        bits = np.unpackbits(array.reshape(-1, 1).view(np.uint8), 1, width, "little")
        return np.packbits(bits, bitorder="little").tobytes()
    return array.tobytes()


def from_bytes(data: bytes, dtype: DType, shape: Sequence[int]) -> Array:
    """Sizes are compared first, so a damaged shape allocates nothing."""
    count = math.prod(shape)
    if dtype.kind == "O":
        return _strings(data, count).reshape(shape)
    width = _PACKED_BITS.get(dtype.name, 8 * dtype.itemsize)
    if len(data) != (needed := -(-count * width // 8)):
        raise ValueError(f"{dtype_name(dtype)}{list(shape)} takes {needed} bytes, not {len(data)}")
    raw = np.frombuffer(data, np.uint8)
    if width < 8:
        bits = np.unpackbits(raw, count=count * width, bitorder="little").reshape(count, width)
        raw = np.packbits(bits, 1, "little")
    return (raw != 0 if dtype.kind == "b" else raw.view(dtype)).reshape(shape)


def _strings(data: bytes, count: int) -> Array:
    if len(data) < count * _STRING_RECORD.itemsize:
        raise ValueError(f"{len(data)} bytes cannot hold {count} strings")
    records = np.frombuffer(data, _STRING_RECORD, count).tolist()
    inside = all(0 <= start <= start + length <= len(data) for start, length in records)
    if not inside or sum(length for _, length in records) > len(data):
        raise ValueError("its strings lie outside its data")
    texts = (data[start : start + length] for start, length in records)
    return np.array([text.decode(errors="surrogateescape") for text in texts], object)


class WeightFolder:
    """The folder of an `.air` file. The paths in a model are untrusted, and may not leave it."""

    def __init__(self, model: Path) -> None:
        self._model = model

    def write(self, data: bytes) -> str:
        """Named by content, so that an older model stays whole until the new one replaces it."""
        location = f"air_weight/weight_{hashlib.sha256(data).hexdigest()}"
        with write_atomically(self._model.parent / location) as file:
            file.write(data)
        return location

    def read(self, location: str, offset: int = 0, length: int = 0) -> bytes:
        """A `length` of 0 means the rest of the file."""
        path = self._find(location)
        try:
            size = path.stat().st_size
            if min(offset, length) < 0 or offset + length > size:
                raise ValueError(f"{location} has {size} bytes, not {offset} + {length}")
            with path.open("rb") as file:
                file.seek(offset)
                return file.read(length or -1)
        except OSError as error:
            raise GeError(f"cannot read {path}: {error.strerror}", code="E13003") from error

    def _find(self, location: str) -> Path:
        """Exporters record the folder that they wrote to, which goes stale when it is moved."""
        folder, name = self._model.parent, PureWindowsPath(location).name
        root = os.path.realpath(folder)
        for relative in (location, name, f"weight/{name}"):
            path = Path(os.path.realpath(folder / relative))
            if path.is_relative_to(root) and os.path.isfile(path):  # noqa: PTH113 (never raises)
                return folder / relative  # unresolved, so the compile cache sees a link change
        raise GeError(
            f"the weight file {location!r} is not in the model's folder, {root}. Weights must lie "
            "in it or below it.",
            code="E10410",
        )
