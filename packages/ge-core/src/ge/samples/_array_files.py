"""A model's inputs and outputs in NumPy's files."""

import json
import os
import re
import tokenize
import urllib.parse
import warnings
import zipfile
import zlib
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ge.error import GeError, GeWarning, InputError
from ge.files import user_path, write_atomically
from ge.graph import Array, is_float

_DAMAGE = (ValueError, EOFError, SyntaxError, tokenize.TokenError, zipfile.BadZipFile, zlib.error)
_TRUE_NAME = b"name="
# In a member's name, these could make an unpacking tool leave its folder, or would not survive.
_UNSAFE_MEMBER = re.compile(r"^/|^[A-Za-z]:/|\.\./|[\\\x00-\x1f\x7f-\x9f\ud800-\udfff]")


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
        if name is None and "=" in text and not os.path.exists(user_path(text)):  # noqa: PTH110 (never raises)
            raise _unknown(text.partition("=")[0], text, names)
        arrays = read_arrays(path)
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


def named_tensors(values: Mapping[str, Any]) -> Iterator[tuple[str, Array]]:
    """A sequence gives `name.0`, `name.1`, ..., and an empty optional nothing."""
    for name, value in values.items():
        if isinstance(value, list):
            yield from ((f"{name}.{position}", item) for position, item in enumerate(value))
        elif value is not None:
            yield name, np.asarray(value)


def write_arrays(path: str | os.PathLike[str], values: Mapping[str, Any]) -> None:
    """Save a run's inputs or outputs by name, or the only one of them if `path` ends in `.npy`.

    A name that is unsafe in a ZIP archive, such as `../x` or `/x`, is percent-encoded with a
    warning, and `read_arrays` restores it. Raises `GeError` if the file cannot be written.
    """
    arrays, single = dict(named_tensors(values)), os.fspath(path).lower().endswith(".npy")
    if single and len(arrays) != 1:
        raise GeError(f"{path} can hold one array, but there are {len(arrays)}; name an .npz file")
    with write_atomically(path) as file:
        if single:
            np.save(file, _portable(*arrays.values()))
            return
        members = {name: _member(name, arrays) for name in arrays}
        # np.savez takes the names as keywords, and so cannot save an output called "file".
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in arrays.items():
                with archive.open(members[name], "w", force_zip64=True) as member:
                    np.save(member, _portable(array))
    if renamed := [name for name, member in members.items() if member.comment]:
        example = (
            f"{renamed[0]!r} is saved as {members[renamed[0]].filename.removesuffix('.npy')!r}"
        )
        message = f"{path}: names that are unsafe in a ZIP archive are percent-encoded; {example}"
        warnings.warn(message, GeWarning, stacklevel=2)


def _member(name: str, taken: Container[str]) -> zipfile.ZipInfo:
    """The archive's entry for an array. If it has another name, its comment holds the true one."""
    if not _UNSAFE_MEMBER.search(name):
        return zipfile.ZipInfo(f"{name}.npy")
    encoded = urllib.parse.quote(name, safe="", errors="surrogatepass")
    while encoded in taken:
        encoded += "%"
    member = zipfile.ZipInfo(f"{encoded}.npy")
    member.comment = _TRUE_NAME + json.dumps(name).encode()
    return member


def _portable(array: Array) -> Array:
    """In a type that NumPy can read back with no pickle and no extension."""
    if array.dtype.kind == "O":
        return array.astype(str)
    if array.dtype.type.__module__ == "numpy":
        return array
    return array.astype(np.float32 if is_float(array.dtype) else np.int8)


def read_arrays(path: str | os.PathLike[str]) -> dict[str, Array]:
    """The arrays of an `.npz` file by name, or that of an `.npy` file as `arr_0`.

    Raises `InputError` if the file is missing, damaged or of another kind.
    """
    try:
        with user_path(path).open("rb") as file:
            if not file.peek(6).startswith((b"\x93NUMPY", b"PK")):
                raise InputError(f"{path} is not an .npy or .npz file; write it with numpy.save")
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return {"arr_0": loaded}
            return {_array_name(entry): loaded[entry.filename] for entry in loaded.zip.infolist()}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}", code="E10410") from error
    except _DAMAGE as error:
        raise InputError(f"cannot read {path}: {error}", code="E13005") from error


def _array_name(member: zipfile.ZipInfo) -> str:
    if member.comment.startswith(_TRUE_NAME):
        return str(json.loads(member.comment.removeprefix(_TRUE_NAME)))
    return member.filename.removesuffix(".npy")


def _unknown(name: str, where: str, names: Sequence[str]) -> InputError:
    return InputError(f"{where}: the model has no input {name!r}; it has {list(names)}")
