"""Reading a model file, and saying what it is when it is no ONNX model.

Protobuf would copy each weight twice, so large ones are left in the file, like external data.
"""

import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import onnx
from google.protobuf.message import DecodeError, Message

from ge.error import GeError

IN_MODEL_FILE = "ge.in_model_file"
"""The key of external data that marks such a weight."""

_LARGE_BYTES = 16 * 1024
_VARINT, _DELIMITED, _FIXED_BYTES = 0, 2, {1: 8, 5: 4}  # protobuf's wire types
_DAMAGED = "cut short, damaged or of another format. Fetch or export it again"
_LOOKALIKES = {
    b"PK\x03\x04": "a zip archive, perhaps a PyTorch checkpoint. Export it with torch.onnx.export",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"\x89HDF": "an HDF5 file, perhaps a Keras model. Convert it to ONNX first",
    b"GGUF": "a GGUF file. Export the model to ONNX instead",
    b"<": "a web page. Download the model itself, not the page about it",
}


class _Field(NamedTuple):
    """Where one lies in the file. Its tag and its length come before `content`."""

    start: int
    content: range


def read_model(path: Path) -> onnx.ModelProto:
    """The model without its external data and its large weights."""
    try:
        if not path.stat().st_size:
            raise _not_onnx(path, "empty")
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            _check_start(data, path)
            return _parsed(data)
    except OSError as error:
        code = "E10410" if isinstance(error, FileNotFoundError) else "E13001"
        raise GeError(f"cannot read {path}: {error.strerror or error}", code=code) from error
    except DecodeError as error:
        raise _not_onnx(path, _DAMAGED) from error


def model_from_bytes(data: bytes) -> onnx.ModelProto:
    _check_start(data, "the bytes")
    try:
        return onnx.ModelProto.FromString(data)
    except DecodeError as error:
        raise _not_onnx("the bytes", _DAMAGED) from error


def _check_start(data: bytes | mmap.mmap, name: Path | str) -> None:
    if data[4:8] == b"ORTM":
        raise _not_onnx(name, "in ONNX Runtime's own format. Use the .onnx file that it came from")
    for start, kind in _LOOKALIKES.items():
        if data[: len(start)] == start:
            raise _not_onnx(name, kind)


def _parsed(data: mmap.mmap) -> onnx.ModelProto:
    model = onnx.ModelProto()
    for graph in _merge_all_but(model, "graph", data, range(len(data))):
        for initializer in _merge_all_but(model.graph, "initializer", data, graph):
            tensor = model.graph.initializer.add()
            for raw in _merge_all_but(tensor, "raw_data", data, initializer):
                tensor.data_location = onnx.TensorProto.EXTERNAL
                for key, value in (IN_MODEL_FILE, 1), ("offset", raw.start), ("length", len(raw)):
                    tensor.external_data.add(key=key, value=str(value))
    return model


def _merge_all_but(message: Message, name: str, data: mmap.mmap, span: range) -> list[range]:
    """Parse `span` into `message`, but for the large fields called `name`, which are given back."""
    tag = message.DESCRIPTOR.fields_by_name[name].number << 3 | _DELIMITED
    skipped, done = [], span.start
    for field in _fields(data, span, tag):
        if len(field.content) >= _LARGE_BYTES:
            message.MergeFromString(data[done : field.start])
            skipped.append(field.content)
            done = field.content.stop
    message.MergeFromString(data[done : span.stop])
    return skipped


def _fields(data: mmap.mmap, span: range, wanted_tag: int) -> Iterator[_Field]:
    place = span.start
    while (start := place) < span.stop:
        tag, place = _varint(data, place)
        if tag & 7 in _FIXED_BYTES:
            length = _FIXED_BYTES[tag & 7]
        elif tag & 7 in (_VARINT, _DELIMITED) and tag >> 3:
            number, place = _varint(data, place)
            length = number if tag & 7 == _DELIMITED else 0
        else:
            raise DecodeError(f"no field starts at byte {start}")
        if (place := place + length) > span.stop:
            raise DecodeError(f"the field at byte {start} runs past its message")
        if tag == wanted_tag:
            yield _Field(start, range(place - length, place))


def _varint(data: mmap.mmap, place: int) -> tuple[int, int]:
    """The number at `place`, and the place after it."""
    number = 0
    for count, byte in enumerate(data[place : place + 10]):
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number, place + count + 1
    raise DecodeError(f"no number starts at byte {place}")


def _not_onnx(path: Path | str, what_it_is: str) -> GeError:
    return GeError(f"cannot load {path} as an ONNX model: it is {what_it_is}.", code="E10041")
