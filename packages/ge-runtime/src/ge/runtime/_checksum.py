"""The checksum of `.om` files and their weights: a hash of the hashes of pieces.

Threads can then hash the pieces that they read, while those are still in the cache.
"""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from xxhash import xxh3_64, xxh3_64_digest, xxh3_128_digest, xxh32_intdigest

from ge.graph import Array
from ge.runtime._memory import prefault

_PIECE = 512 << 10  # bytes; part of the format
_PIECES_PER_TASK = 16
_READERS = 2 if hasattr(os, "preadv") else 1  # Windows has only the one position in a file


class Checksum:
    """Of bytes that come in any portions."""

    def __init__(self) -> None:
        self._digests: list[bytes] = []
        self._piece, self._room = xxh3_64(), _PIECE

    def add(self, data: memoryview) -> None:
        while data.nbytes >= self._room:
            self._piece.update(data[: self._room])
            self._digests.append(self._piece.digest())
            data, self._piece, self._room = data[self._room :], xxh3_64(), _PIECE
        self._piece.update(data)
        self._room -= data.nbytes

    @property
    def value(self) -> int:
        return _combined(self._digests + [self._piece.digest()] * (self._room < _PIECE))


def checksum(data: Array) -> int:
    summing = Checksum()
    summing.add(data.data)
    return summing.value


def fingerprint(data: Array) -> bytes:
    """Long enough to stand for the bytes."""
    return xxh3_128_digest(data.data)


def read_summed(file: Any, start: int, into: Array) -> int:
    """Fill `into` from byte `start` of an unbuffered `file`, and give its checksum.

    Raises `EOFError` if the file ends first.
    """

    def read_pieces(offsets: range) -> bytes:
        return b"".join(xxh3_64_digest(read_piece(offset)) for offset in offsets)

    def read_piece(offset: int) -> memoryview:
        prefault(memory := into[offset : offset + _PIECE])
        piece, filled = memory.data, 0
        while filled < piece.nbytes:
            if not (count := _read_at(file, start + offset + filled, piece[filled:])):
                raise EOFError
            filled += count
        return piece

    offsets = range(0, into.nbytes, _PIECE)
    tasks = [offsets[n : n + _PIECES_PER_TASK] for n in range(0, len(offsets), _PIECES_PER_TASK)]
    with ThreadPoolExecutor(_READERS) as readers:  # they share the first touch of fresh memory too
        return _combined((readers.map if len(tasks) > 1 else map)(read_pieces, tasks))


def _read_at(file: Any, position: int, into: memoryview) -> int:
    if _READERS > 1:
        return os.preadv(file.fileno(), [into], position)
    file.seek(position)
    return file.readinto(into)


def _combined(digests: Iterable[bytes]) -> int:
    return xxh32_intdigest(b"".join(digests))
