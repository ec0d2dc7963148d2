"""The tensors of an `.om` file: inside it, or in the folder `weight` beside it."""

import contextlib
import hashlib
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ge.error import GeError
from ge.graph import Array, Format, Node, Tensor, dtype_name, dtype_named
from ge.hooks import WeightLayout
from ge.runtime._container import BlockWriter, damaged, read_summed
from ge.runtime._memory import aligned_bytes, bytes_of
from ge.runtime._weights import Weights, tensor_in
from ge.utils import write_atomically

_FOLDER = "weight"
_SMALLEST_EXTERNAL = 1024  # bytes; shapes and axes stay inside


class TableWriter(contextlib.ExitStack):
    """`external` is "0" (inside), "1" (a file for each weight) or "2" (one file for all)."""

    def __init__(self, blocks: BlockWriter, weights: Weights, external: str, path: Path | None):
        super().__init__()
        self.entries: list[dict[str, Any]] = []
        self._blocks, self._weights = blocks, weights
        self._path = path if external != "0" else None
        self._combined: tuple[str, BlockWriter] | None = None
        if self._path and external == "2":
            name = f"{self._path.name.removesuffix('.om')}_weight_combined"
            file = self.enter_context(write_atomically(self._path.parent / _FOLDER / name))
            self._combined = name, BlockWriter(file, alignment=512)

    def add(self, tensor: Tensor, owner: Node | None) -> int:
        entry: dict[str, Any] = {"dtype": dtype_name(tensor.dtype), "shape": list(tensor.shape)}
        if tensor.format is not Format.FORMAT_ND:
            entry["format"] = tensor.format.name
        if owner in self._weights.stored:
            layout, data = self._weights.stored[owner]
            entry |= {"const": owner.name, "layout": layout.to_json()} | self._write(data)
        elif tensor.dtype.kind == "O":
            entry["strings"] = [_text(item) for item in tensor.numpy().flat]
        else:
            array = tensor.numpy()
            entry |= {"shape": list(array.shape)} | self._write(bytes_of(array))
        self.entries.append(entry)
        return len(self.entries) - 1

    def _write(self, data: Array) -> dict[str, Any]:
        if self._path is None or data.nbytes < _SMALLEST_EXTERNAL:
            return {"block": self._blocks.add(data)}
        if self._combined:
            name, block = self._combined[0], self._combined[1].add(data)
        else:
            name, block = f"weight_{hashlib.sha256(data.data).hexdigest()}", [0, data.nbytes]
            with write_atomically(self._path.parent / _FOLDER / name) as file:
                file.write(data.data)
        return {"file": name, "block": block, "crc": zlib.crc32(data.data)}


class TableReader:
    def __init__(self, entries: list[dict[str, Any]], image: Array, folder: Path | None) -> None:
        self._entries, self._image, self._folder = entries, image, folder
        self.laid_out: list[tuple[str, WeightLayout, Array]] = []
        """The constants read so far that are stored as an engine wanted them."""

    def tensor(self, number: int) -> Tensor:
        entry = self._entries[number]
        format = Format[entry.get("format", "FORMAT_ND")]
        if "strings" in entry:
            items = [bytes(item) if isinstance(item, list) else item for item in entry["strings"]]
            return Tensor.from_numpy(np.array(items, object).reshape(entry["shape"])).set_format(
                format
            )
        data = self._external(entry) if "file" in entry else block_of(self._image, entry["block"])
        layout = WeightLayout.from_json(entry.get("layout", []))
        if "const" in entry:
            self.laid_out.append((entry["const"], layout, data))
        return tensor_in(layout, data, dtype_named(entry["dtype"]), entry["shape"], format)

    def _external(self, entry: dict[str, Any]) -> Array:
        if self._folder is None:
            raise GeError("its weights are in files beside it, so it must be loaded by its path")
        if Path(entry["file"]).name != entry["file"]:
            raise damaged(f"it names a weight file outside its folder, {entry['file']!r}")
        path = self._folder / _FOLDER / entry["file"]
        start, length = entry["block"]
        try:
            with path.open("rb", buffering=0) as file:
                file.seek(start)
                data = aligned_bytes(length)
                if read_summed(file, data) != entry["crc"]:
                    raise damaged(f"{path} is not the weight file that was written with it")
        except OSError as error:
            raise GeError(
                f"cannot read its weight file {path}: {error.strerror}. Keep the folder "
                f"{_FOLDER!r} beside the .om",
                code="E10410",
            ) from error
        data.flags.writeable = False
        return data


def block_of(image: Array, block: list[int]) -> Array:
    start, length = block
    return image[start : start + length]


def _text(item: str | bytes) -> str | list[int]:
    return list(item) if isinstance(item, bytes) else item
