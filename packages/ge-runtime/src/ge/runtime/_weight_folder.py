"""External weights: the folder `weight` beside an `.om` file."""

import contextlib
import hashlib
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from ge.error import GeError
from ge.files import write_atomically
from ge.graph import Array
from ge.runtime._checksum import checksum, read_summed
from ge.runtime._container import BlockWriter, damaged
from ge.runtime._memory import room_for_weights

_FOLDER = "weight"
_STAGED = ".new-"


class WeightStore(Protocol):
    def __call__(self, data: Array) -> dict[str, Any]:
        """Write bytes, and give what the manifest must say of them."""


@contextlib.contextmanager
def model_files(path: Path, external: str) -> Iterator[tuple[BinaryIO, WeightStore | None]]:
    """The `.om` file, and for the modes "1" and "2" a store beside it.

    Wherever the process is killed, `path` is the old model or the new, and finds its weights.
    """
    folder = path.parent / _FOLDER
    if external != "2":
        with write_atomically(path) as file:
            yield file, (lambda data: _write_alone(folder, data)) if external == "1" else None
        return
    # Two files cannot change at once, so the new weights wait under a name that readers try too.
    combined = folder / f"{path.name.removesuffix('.om')}_weight_combined"
    staged = combined.with_name(combined.name + _STAGED + secrets.token_hex(4))
    try:
        with write_atomically(path) as file, write_atomically(staged) as weights:
            blocks = BlockWriter(weights, alignment=512)
            yield file, lambda data: _entry(combined.name, blocks.add(data), data)
    except Exception:
        with contextlib.suppress(OSError):
            staged.unlink()
        raise
    with contextlib.suppress(OSError):  # the model is whole already
        staged.replace(combined)
        for stale in _staged_versions(combined):
            stale.unlink()


def read_weight(entry: dict[str, Any], model_folder: Path | None) -> Array:
    if model_folder is None:
        raise GeError("its weights are in files beside it, so it must be loaded by its path")
    if Path(entry["file"]).name != entry["file"]:
        raise damaged(f"it names a weight file outside its folder, {entry['file']!r}")
    path = model_folder / _FOLDER / entry["file"]
    try:
        return _read_checked(path, entry)
    except GeError:
        with contextlib.suppress(OSError):
            for staged in _staged_versions(path):
                with contextlib.suppress(GeError):
                    return _read_checked(staged, entry)
        raise


def _write_alone(folder: Path, data: Array) -> dict[str, Any]:
    name = f"weight_{hashlib.sha256(data.data).hexdigest()}"
    with write_atomically(folder / name) as file:
        file.write(data.data)
    return _entry(name, [0, data.nbytes], data)


def _entry(name: str, block: list[int], data: Array) -> dict[str, Any]:
    return {"file": name, "block": block, "checksum": checksum(data)}


def _staged_versions(path: Path) -> list[Path]:
    return [other for other in path.parent.iterdir() if other.name[:-8] == path.name + _STAGED]


def _read_checked(path: Path, entry: dict[str, Any]) -> Array:
    start, length = entry["block"]
    try:
        with path.open("rb", buffering=0) as file:
            data = room_for_weights(length)
            if read_summed(file, start, data) != entry["checksum"]:
                raise damaged(f"{path} is not the weight file that was written with it")
    except EOFError:
        raise damaged(f"{path} is cut short") from None
    except OSError as error:
        raise GeError(
            f"cannot read its weight file {path}: {error.strerror}. Keep the folder "
            f"{_FOLDER!r} beside the .om",
            code="E10410",
        ) from error
    data.flags.writeable = False
    return data
