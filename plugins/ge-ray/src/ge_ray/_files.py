"""Reading Parquet and `.npy` files so that each row knows its file and its number."""

import contextlib
import functools
import glob
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from ray.data import Datasource, ReadTask
from ray.data.block import BlockMetadata

from ge.error import GeError
from ge.files import user_path
from ge_ray._columns import as_lists
from ge_ray._mapping import FILE, ROW

_SUFFIXES = (".parquet", ".npy")
_NPY_BYTES = 16 << 20  # read at a time
_PARQUET_ROWS = 128  # likewise


def find_files(patterns: Sequence[str]) -> list[Path]:
    """Each is a file, a folder or a pattern. All the files must be of one kind."""
    files: list[Path] = []
    for pattern in patterns:
        if (path := user_path(pattern)).is_dir():
            below = sorted(filter(_is_data, path.rglob("*")))
            found = [file for file in below if not _is_hidden(file.relative_to(path))]
        else:
            names = [path] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
            found = [*filter(_is_data, map(Path, names))]
        if not found:
            raise GeError(f"--input: there is no .parquet or .npy file at {pattern!r}")
        files += (file.absolute() for file in found)
    if len({file.suffix.lower() for file in files}) > 1:
        raise GeError("--input has both .parquet and .npy files; give one kind")
    return [*dict.fromkeys(files)]


class Files(Datasource):
    """A task reads a row group of a Parquet file, or a block of a `.npy` file."""

    def __init__(self, paths: Sequence[Path], input_names: Sequence[str]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.is_npy = paths[0].suffix.lower() == ".npy"
        self._pieces: list[tuple[functools.partial[Iterator[pa.Table]], int]] = []
        for path in paths:
            with _reading(path):
                if self.is_npy:
                    self._add_npy(path, input_names)
                else:
                    self._add_parquet(path)
        self.tasks = len(self._pieces)
        self.rows = sum(count for _, count in self._pieces)

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, parallelism: int, *args: Any, **kwargs: Any) -> list[ReadTask]:
        return [
            ReadTask(
                read, BlockMetadata(num_rows=n, size_bytes=None, input_files=None, exec_stats=None)
            )
            for read, n in self._pieces
        ]

    def _add_parquet(self, path: Path) -> None:
        metadata, first = pq.read_metadata(path), 0
        for group in range(metadata.num_row_groups):
            if count := metadata.row_group(group).num_rows:
                read = functools.partial(_read_parquet, path, group, first)
                self._pieces.append((read, count))
            first += count

    def _add_npy(self, path: Path, input_names: Sequence[str]) -> None:
        array = np.load(path, mmap_mode="r")
        if not array.ndim:
            raise ValueError("it holds one number, and no rows")
        if array.dtype.names is None and len(input_names) > 1:
            raise ValueError(
                f"it holds one array, but the model takes {list(input_names)}. Use Parquet, or a "
                "structured array with a field for each input"
            )
        step = max(1, _NPY_BYTES // max(1, array[:1].nbytes))
        for first in range(0, len(array), step):
            read = functools.partial(_read_npy, path, input_names[0], first, step)
            self._pieces.append((read, min(step, len(array) - first)))


def _read_parquet(path: Path, group: int, first: int) -> Iterator[pa.Table]:
    # A partitioned data set keeps some columns in the names of its folders, as in `year=2024`.
    partitions = dict(unquote(part).split("=", 1) for part in path.parent.parts if "=" in part)
    with _reading(path), pq.ParquetFile(path) as file:
        for batch in file.iter_batches(_PARQUET_ROWS, [group], use_threads=False):
            table = pa.Table.from_batches([batch])
            for name in sorted(partitions.keys() - table.column_names):
                table = table.append_column(name, pa.repeat(partitions[name], len(table)))
            yield _located(table, path, first)
            first += len(batch)


def _read_npy(path: Path, name: str, first: int, count: int) -> Iterator[pa.Table]:
    with _reading(path):
        rows = np.load(path, mmap_mode="r")[first : first + count]
        rows = np.array(rows, rows.dtype.newbyteorder("="))
        fields = {field: rows[field] for field in rows.dtype.names or ()} or {name: rows}
        table = _located(pa.table({k: as_lists(v) for k, v in fields.items()}), path, first)
        # The file has no column that would tell its rows apart in the output.
        yield table.append_column("_ge_file", table[FILE]).append_column("_ge_row", table[ROW])


def _located(table: pa.Table, path: Path, first: int) -> pa.Table:
    table = table.append_column(FILE, pa.repeat(str(path), len(table)))
    return table.append_column(ROW, pa.array(np.arange(first, first + len(table))))


def _is_hidden(path: Path) -> bool:
    """Writers keep their logs and unfinished files under such names, as in `_temporary`."""
    return any(part.startswith((".", "_")) for part in path.parts)


def _is_data(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and path.is_file()


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, pa.ArrowException) as error:
        raise GeError(f"cannot read {path}: {error}") from None
