"""From `--input` to samples, and from samples to the feeds of a batch."""

import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from aclruntime import tensor_desc
from ge.error import GeError, GeWarning
from ge.graph import Array

Sample = tuple[str, ...]
"""One file for each input of the model. Paths stay as typed, for the summary shows them."""


def find_samples(text: str, inputs: Sequence[tensor_desc]) -> list[Sample]:
    """`text` lists a folder for each input, or files in one run for each input."""
    paths = [os.path.expanduser(path.strip()) for path in text.split(",") if path.strip()]
    names = [desc.name for desc in inputs]
    if missing := [path for path in paths if not Path(path).exists()]:
        raise GeError(f"--input names {missing[0]!r}, which does not exist")
    folders = sum(Path(path).is_dir() for path in paths)
    if folders == len(paths) == len(names):
        columns = [*map(_data_files, paths)]
    elif paths and names and not folders and len(paths) % len(names) == 0:
        length = len(paths) // len(names)
        columns = [paths[start : start + length] for start in range(0, len(paths), length)]
    else:
        raise GeError(
            f"--input has {folders} folders and {len(paths) - folders} files. Give one folder, or "
            f"equally many files, for each of the model's inputs: {names}"
        )
    if len({len(files) for files in columns}) > 1:
        counts = (f"{p!r} has {len(files)}" for p, files in zip(paths, columns, strict=True))
        raise GeError(f"the folders of --input need equally many files, but {', '.join(counts)}")
    return list(zip(*columns, strict=True))


def samples_per_batch(first: Sample, inputs: Sequence[tensor_desc]) -> int:
    """How often the first file fits into the first input."""
    size, desc = read_file(first[0], inputs[0]).nbytes, inputs[0]
    if not 0 < size <= desc.realsize or desc.realsize % size:
        raise GeError(
            f"{first[0]!r} has {size} bytes of data, which do not divide the {desc.realsize} of "
            f"{_described(desc)}. Nothing is cast or resized: check the file's type and shape"
        )
    return desc.realsize // size


def read_batch(samples: Sequence[Sample], count: int, inputs: Sequence[tensor_desc]) -> list[Array]:
    """The bytes of each input. A batch of fewer than `count` is filled with its first sample."""
    feeds = []
    for desc, paths in zip(inputs, zip(*samples, strict=True), strict=True):
        parts = [read_file(path, desc).ravel().view(np.uint8) for path in paths]
        for path, part in zip(paths, parts, strict=True):
            if part.size * count != desc.realsize:
                raise GeError(
                    f"{path!r} has {part.size} bytes of data, but {_described(desc)} takes "
                    f"{desc.realsize}, from {count} {'files' if count > 1 else 'file'} a batch"
                )
        feeds.append(np.concatenate(parts + parts[:1] * (count - len(parts))))
    return feeds


def read_shaped(sample: Sample, inputs: Sequence[tensor_desc]) -> list[Array]:
    """The arrays of a sample whose files say their shapes."""
    for path, desc in zip(sample, inputs, strict=True):
        if not _is_npy(path) and min(desc.shape, default=0) < 0:
            raise GeError(f"{path!r} has no shape: the auto_set modes need .npy files")
    return [*map(read_file, sample, inputs)]


def read_file(path: str, desc: tensor_desc) -> Array:
    """An .npy file's array, or any other file's bytes."""
    try:
        if not _is_npy(path):
            return np.fromfile(path, np.uint8)
        with Path(path).open("rb") as file:
            array = np.lib.format.read_array(file)
    except (OSError, ValueError) as error:
        raise GeError(f"cannot read {path!r}: {error}") from error
    if array.dtype != np.dtype(desc.datatype.name):
        message = f"the .npy files of {_described(desc)} hold {array.dtype}, which is not cast"
        warnings.warn(f"{message}: only their bytes count", GeWarning, stacklevel=1)
    return array


def generated_feeds(inputs: Sequence[tensor_desc], is_random: bool) -> list[Array]:
    """Zeros, or random bytes that are the same in each run."""
    rng = np.random.default_rng(0)
    return [rng.integers(256 if is_random else 1, size=d.realsize, dtype=np.uint8) for d in inputs]


def _data_files(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        found = [entry for entry in entries if _is_data(entry.name) and entry.is_file()]
    if not found:
        raise GeError(f"the folder {folder!r} has no .bin or .npy file")
    return [entry.path for entry in sorted(found, key=lambda e: (_natural_key(e.name), e.name))]


def _natural_key(name: str) -> list[str | int]:
    """2 comes before 10, and case is ignored."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _is_data(name: str) -> bool:
    """An archive from macOS has a file `._NAME` of attributes beside each file."""
    return name.lower().endswith((".bin", ".npy")) and not name.startswith("._")


def _is_npy(path: str) -> bool:
    return path.lower().endswith(".npy")


def _described(desc: tensor_desc) -> str:
    return f"input {desc.name!r} ({desc.datatype.name}{desc.shape})"
