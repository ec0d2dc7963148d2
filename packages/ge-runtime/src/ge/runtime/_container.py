"""The bytes of an `.om` file: a header, aligned blocks, and a JSON manifest that locates them."""

import json
import os
import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ge.error import GeError
from ge.graph import Array
from ge.runtime._checksum import Checksum, checksum, read_summed
from ge.runtime._memory import ALIGNMENT, aligned_copy, room_for_weights

FORMAT_VERSION = 1

_MAGIC = b"\x89GEOM\r\n\x1a"  # like PNG's, it shows a transfer in text mode
_HEADER = struct.Struct("<8sIIQQ")  # magic, version, checksum of the rest, manifest start, length

_VENDOR = (
    "it is a vendor's .om, compiled for an Ascend chip. Compile the .onnx or .air that it was "
    "built from with this atc"
)
_FOREIGN = {
    b"IMOD": _VENDOR,
    b"PICO": _VENDOR,
    b"\x89GEOB\r\n\x1a": "it is a bundle of models. Open it with ge.offline_compile.load_bundle",
    b"PK\x03\x04": "it is a ZIP, perhaps a vendor's OM2 package. Compile its source with atc",
    b"version https://git-lfs": "it is a Git LFS pointer, not the file itself. Run `git lfs pull`",
    b"\x08": "it looks like an ONNX model. Compile it first: atc --model=FILE --output=NAME",
}


class BlockWriter:
    """Appends aligned blocks to a file, and sums all that it writes."""

    def __init__(self, file: BinaryIO, start: int = 0, alignment: int = ALIGNMENT) -> None:
        self._file, self._alignment = file, alignment
        self.position, self.checksum = start, Checksum()

    def add(self, data: Array) -> list[int]:
        """Write bytes; give their offset and length."""
        for piece in (memoryview(bytes(-self.position % self._alignment)), data.data):
            self._file.write(piece)
            self.checksum.add(piece)
            self.position += piece.nbytes
        return [self.position - data.nbytes, data.nbytes]


def begin(file: BinaryIO) -> BlockWriter:
    file.write(bytes(_HEADER.size))
    return BlockWriter(file, _HEADER.size)


def finish(file: BinaryIO, blocks: BlockWriter, manifest: Any) -> None:
    text = json.dumps(manifest, separators=(",", ":")).encode("ascii")
    start, length = blocks.add(np.frombuffer(text, np.uint8))
    file.seek(0)
    file.write(_HEADER.pack(_MAGIC, FORMAT_VERSION, blocks.checksum.value, start, length))
    file.seek(0, os.SEEK_END)


def read(source: Path | bytes) -> tuple[Any, Array]:
    """The manifest, and the checked bytes of the whole file in memory of our own."""
    if not isinstance(source, Path):
        expected, start = _parse_header(source[:64], len(source))
        image = aligned_copy(np.frombuffer(source, np.uint8))
        found = checksum(image[_HEADER.size :])
    else:
        with source.open("rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            expected, start = _parse_header(file.read(64), size)
            image = room_for_weights(size)
            found = read_summed(file, _HEADER.size, image[_HEADER.size :])
            image.flags.writeable = False
    if found != expected:
        raise damaged("its checksum does not match")
    return json.loads(image[start:].tobytes()), image


def damaged(how: str) -> GeError:
    return GeError(f"it is damaged: {how}. Copy or compile it again", code="E13005")


def _parse_header(head: bytes, size: int) -> tuple[int, int]:
    if not head.startswith(_MAGIC):
        known = (reason for magic, reason in _FOREIGN.items() if head.startswith(magic))
        raise GeError(next(known, "it is not an .om file. Make one with atc"), code="E10041")
    if len(head) < _HEADER.size:
        raise damaged("it is cut short")
    _, version, expected, start, length = _HEADER.unpack_from(head)
    if not 1 <= version <= FORMAT_VERSION:
        raise GeError(
            f"it has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade, or compile it again",
            code="E10041",
        )
    if start + length != size:
        raise damaged(f"it has {size} bytes, not {start + length}")
    return expected, start
