"""Reading a model file, and saying what it is when it is no ONNX model."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from ge.error import GeError

_PROTOBUF_LIMIT = 2**31
_LOOKALIKES = {
    b"PK\x03\x04": "a zip archive, perhaps a PyTorch checkpoint. Export it with torch.onnx.export",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"\x89HDF": "an HDF5 file, perhaps a Keras model. Convert it to ONNX first",
    b"GGUF": "a GGUF file. Export the model to ONNX instead",
    b"<": "a web page. Download the model itself, not the page about it",
}


def read_model(path: Path) -> onnx.ModelProto:
    """The model without its external data."""
    try:
        if path.stat().st_size >= _PROTOBUF_LIMIT:
            raise _not_onnx(path, "over 2 GiB, which protobuf cannot hold. Use external data")
        data = path.read_bytes()
    except OSError as error:
        code = "E10410" if isinstance(error, FileNotFoundError) else "E13001"
        raise GeError(f"cannot read {path}: {error.strerror or error}", code=code) from error
    if not data:
        raise _not_onnx(path, "empty")
    for start, kind in _LOOKALIKES.items():
        if data.startswith(start):
            raise _not_onnx(path, kind)
    try:
        return onnx.ModelProto.FromString(data)
    except DecodeError as error:
        problem = "cut short, damaged or of another format. Fetch or export it again"
        raise _not_onnx(path, problem) from error


def _not_onnx(path: Path, what_it_is: str) -> GeError:
    return GeError(f"cannot load {path} as an ONNX model: it is {what_it_is}.", code="E10041")
