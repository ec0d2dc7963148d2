"""The tensors of an `.om` file: inside it, or in the folder `weight` beside it."""

from pathlib import Path
from typing import Any

import numpy as np

from ge.graph import Array, Format, Node, Tensor, dtype_name, dtype_named
from ge.hooks import WeightLayout
from ge.runtime._checksum import fingerprint
from ge.runtime._container import BlockWriter
from ge.runtime._memory import bytes_of
from ge.runtime._weight_folder import WeightStore, read_weight
from ge.runtime._weights import Weights, tensor_in

_SMALLEST_EXTERNAL = 1024  # bytes; shapes and axes stay inside


class TableWriter:
    def __init__(self, blocks: BlockWriter, weights: Weights, store: WeightStore | None) -> None:
        self.entries: list[dict[str, Any]] = []
        self._blocks, self._weights, self._store = blocks, weights, store
        self._places: dict[bytes, dict[str, Any]] = {}  # of the bytes written so far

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
        if (key := fingerprint(data)) not in self._places:
            store = self._store if data.nbytes >= _SMALLEST_EXTERNAL else None
            self._places[key] = store(data) if store else {"block": self._blocks.add(data)}
        return self._places[key]


class TableReader:
    def __init__(self, entries: list[dict[str, Any]], image: Array, folder: Path | None) -> None:
        self._entries, self._image, self._folder = entries, image, folder
        self._external: dict[tuple[Any, ...], Array] = {}
        self.laid_out: list[tuple[int, WeightLayout, Array]] = []
        """The constants read so far that are stored as an engine wanted them."""

    def tensor(self, number: int) -> Tensor:
        entry = self._entries[number]
        format = Format[entry.get("format", "FORMAT_ND")]
        if "strings" in entry:
            items = [bytes(item) if isinstance(item, list) else item for item in entry["strings"]]
            return Tensor.from_numpy(np.array(items, object).reshape(entry["shape"])).set_format(
                format
            )
        if "file" in entry:
            if (place := (entry["file"], *entry["block"])) not in self._external:
                self._external[place] = read_weight(entry, self._folder)
            data = self._external[place]
        else:
            data = block_of(self._image, entry["block"])
        layout = WeightLayout.from_json(entry.get("layout", []))
        if "const" in entry:
            self.laid_out.append((number, layout, data))
        return tensor_in(layout, data, dtype_named(entry["dtype"]), entry["shape"], format)


def block_of(image: Array, block: list[int]) -> Array:
    start, length = block
    return image[start : start + length]


def _text(item: str | bytes) -> str | list[int]:
    return list(item) if isinstance(item, bytes) else item
