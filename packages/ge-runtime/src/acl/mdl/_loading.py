"""Models and bundles by id."""

import gc
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from acl._handles import Handles
from acl._status import AclError, Code, gives_code, gives_numbers, gives_pair, item_at
from ge.error import GeError
from ge.hooks import Model
from ge.offline_compile import load_bundle
from ge.runtime import _addresses, load
from ge.runtime.interface import Interface

T = TypeVar("T")
_Path = str | os.PathLike[str]

_CODES = {"E10410": Code.BAD_FILE, "E10041": Code.UNPARSABLE_FILE, "E13005": Code.UNPARSABLE_FILE}


class Loaded(NamedTuple):
    model: Model
    interface: Interface


models = Handles[Loaded]("model id", Code.BAD_MODEL_ID)
_bundles = Handles[list[int]]("bundle id", Code.BAD_MODEL_ID)


@gives_pair(int)
def load_from_file(path: _Path) -> int:
    """Load an `.om` file, and give the model's id. Returns `(result, ret)`."""
    return _add(_open(load, Path(path)))


@gives_pair(int)
def load_from_mem(ptr: int, size: int) -> int:
    """Load an `.om` file from `size` bytes at `ptr`, and give the model's id.

    Returns `(result, ret)`.
    """
    return _add(_open(load, _addresses.view(ptr, size).tobytes()))


@gives_pair(int)
def load_from_file_with_mem(
    path: _Path, work_ptr: int, work_size: int, weight_ptr: int, weight_size: int
) -> int:
    """The model keeps memory of its own, and leaves the caller's untouched.

    Returns `(result, ret)`.
    """
    return _add(_open(load, Path(path)))


@gives_pair(int)
def load_from_mem_with_mem(
    ptr: int, size: int, work_ptr: int, work_size: int, weight_ptr: int, weight_size: int
) -> int:
    """The model keeps memory of its own, and leaves the caller's untouched.

    Returns `(result, ret)`.
    """
    return _add(_open(load, _addresses.view(ptr, size).tobytes()))


@gives_numbers(2)
def query_size(path: _Path) -> tuple[int, int]:
    """Bytes of intermediates and of weights; at least 1 each, since callers `malloc` them.

    Returns them, and then `ret`.
    """
    summary = _open(load, Path(path)).summary()
    _release_weights()
    return max(summary["arena_bytes"], 1), max(summary["weight_bytes"], 1)


@gives_code
def unload(model_id: int) -> None:
    """Runs that are queued still finish. Returns `ret`."""
    models.remove(model_id)
    _release_weights()


@gives_pair(int)
def bundle_load_from_file(path: _Path) -> int:
    """Its models share their variables. Returns `(result, ret)`."""
    return _bundles.add([*map(_add, _open(load_bundle, Path(path)))])


@gives_pair(int)
def bundle_load_from_mem(ptr: int, size: int) -> int:
    """Load a bundle from `size` bytes at `ptr`, and give its id. Returns `(result, ret)`."""
    return _bundles.add([*map(_add, _open(load_bundle, _addresses.view(ptr, size).tobytes()))])


@gives_pair(int)
def bundle_get_model_num(bundle_id: int) -> int:
    """The number of models in a bundle. Returns `(result, ret)`."""
    return len(_bundles[bundle_id])


@gives_pair(int)
def bundle_get_model_id(bundle_id: int, index: int) -> int:
    """The id of a bundle's model `index`. Returns `(result, ret)`."""
    return item_at(_bundles[bundle_id], index, "model")


@gives_code
def bundle_unload(bundle_id: int) -> None:
    """Unload a bundle and its models. Returns `ret`."""
    for model_id in _bundles.remove(bundle_id):
        models.objects.pop(model_id, None)
    _release_weights()


def _open(loader: Callable[[Path | bytes], T], source: Path | bytes) -> T:
    try:
        return loader(source)
    except GeError as error:
        raise AclError(_CODES.get(error.code or "", Code.LOAD_FAILED), str(error)) from error


def _release_weights() -> None:
    """A graph's nodes refer to each other, so its weights would wait for the next collection."""
    gc.collect()


def _add(model: Model) -> int:
    return models.add(Loaded(model, Interface(model)))
