"""A model's inputs from NumPy's files."""

import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from ge.error import InputError
from ge.graph import Array

_DAMAGE = (ValueError, EOFError, SyntaxError, tokenize.TokenError, zipfile.BadZipFile, zlib.error)


def read_inputs(files: Iterable[str | os.PathLike[str]], names: Sequence[str]) -> dict[str, Array]:
    """Arrays for some of the inputs `names`.

    Each of `files` is `NAME=FILE.npy`, an `.npy` file for the first input that has none yet, or
    an `.npz` file of arrays by name.
    """
    found: dict[str, Array] = {}
    unnamed: list[tuple[str, Array]] = []
    for text in (os.fspath(file) for file in files):
        name = max((name for name in names if text.startswith(f"{name}=")), key=len, default=None)
        path = text if name is None else text[len(name) + 1 :]
        if name is None and "=" in text and not os.path.exists(text):  # noqa: PTH110 (never raises)
            raise _unknown(text.partition("=")[0], text, names)
        arrays = _load(path)
        if name is not None and len(arrays) != 1:
            raise InputError(f"{path} holds {len(arrays)} arrays, and input {name!r} takes one")
        for key, array in arrays.items():
            key = name or key
            if key not in names and key.startswith("arr_"):  # what np.savez calls the unnamed
                unnamed.append((path, array))
            elif key not in names:
                raise _unknown(key, path, names)
            elif found.setdefault(key, array) is not array:
                raise InputError(f"input {key!r} is given twice")
    free = [name for name in names if name not in found]
    if len(unnamed) > len(free):
        problem = f"{unnamed[len(free)][0]} is one array too many: the inputs are {list(names)}"
        raise InputError(problem)
    return found | {name: array for name, (_, array) in zip(free, unnamed, strict=False)}


def _load(path: str) -> dict[str, Array]:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            if not file.peek(6).startswith((b"\x93NUMPY", b"PK")):
                raise InputError(f"{path} is not an .npy or .npz file; write it with numpy.save")
            loaded = np.load(file, allow_pickle=False)
            return {"arr_0": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}", code="E10410") from error
    except _DAMAGE as error:
        raise InputError(f"cannot read {path}: {error}", code="E13005") from error


def _unknown(name: str, where: str, names: Sequence[str]) -> InputError:
    return InputError(f"{where}: the model has no input {name!r}; it has {list(names)}")
