"""The step of a Ray Data pipeline that runs a model."""

import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy, Dataset

from ge.error import GeError, GeWarning, InputError
from ge.graph import Array
from ge.hooks import Model, TensorInfo
from ge.runtime import load
from ge_ray import _columns
from ge_ray._batching import BadRow, Batcher

FILE, ROW = "_ge_source_file", "_ge_source_row"
"""Columns in which `ge batch` says where each row came from, for errors. They are not written."""

_BATCHES_PER_CALL = 8  # so that Ray's cost for a call is small beside the work


def check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and (not isinstance(count, int) or count < 1):
            raise ValueError(f"{name} is {count!r}; use a whole number from 1")


def pool_beside_tasks(workers: int | None, threads: int) -> tuple[ActorPoolStrategy, int]:
    """The pool and each worker's CPUs, such that a dataset's other steps can get one CPU."""
    if not ray.is_initialized():
        ray.init()
    least, total = workers or 1, sum(_cpus_of_nodes())
    if least * threads == total:
        return ActorPoolStrategy(size=least), threads - 1
    if least * threads > total > 0:
        problem = f"the workers need {least * threads} CPUs, and the cluster has {total}"
        warnings.warn(f"{problem}; the job may wait until it grows", GeWarning, stacklevel=3)
    return ActorPoolStrategy(size=workers) if workers else ActorPoolStrategy(min_size=1), threads


def room_for_workers(threads: int) -> int:
    return sum(cpus // threads for cpus in _cpus_of_nodes())


def with_outputs(
    dataset: Dataset,
    model: Model,
    batch_size: int | None,
    threads: int,
    pool: ActorPoolStrategy,
    *,
    cpus: int,
    to_column: Callable[[Sequence[Array]], pa.Array] = _columns.as_tensors,
    dropped: Collection[str] = (),
) -> Dataset:
    rows = Batcher(model, batch_size).most_rows
    image = ray.put(np.frombuffer(model.to_bytes(), np.uint8))  # each node fetches it once
    if threads > (most := max(_cpus_of_nodes())) > 0:
        raise GeError(f"a worker cannot have {threads} threads: the largest node has {most} CPUs")
    result = dataset.map_batches(
        Predict,
        fn_constructor_args=([image], model.variables, rows, threads, to_column, dropped),
        batch_size=rows * _BATCHES_PER_CALL,
        batch_format="pyarrow",
        zero_copy_batch=True,
        udf_modifying_row_count=False,
        compute=pool,
        num_cpus=cpus,
    )
    result.context.raise_original_map_exception = True
    return result


class Predict:
    """A worker. If its CPU differs from the model's target, `load` generates code for it."""

    def __init__(
        self,
        image: Sequence[Any],
        variables: dict[str, Array],
        batch_size: int,
        threads: int,
        to_column: Callable[[Sequence[Array]], pa.Array],
        dropped: Collection[str],
    ) -> None:
        self._model = load(ray.get(image[0]).data, threads=threads)
        self._model.variables = {name: value.copy() for name, value in variables.items()}
        self._batcher = Batcher(self._model, batch_size)
        self._to_column, self._dropped = to_column, dropped

    def __call__(self, table: pa.Table) -> pa.Table:
        if not table.num_rows:
            return table
        try:
            columns = {info.name: _rows_for(info, table) for info in self._batcher.inputs}
            results = self._batcher.run(columns, table.num_rows)
        except BadRow as error:
            raise InputError(f"{_place(table, error.row)}{error}") from None
        kept = table.drop_columns([name for name in table.column_names if name in self._dropped])
        for name, rows in results.items():
            if name in kept.column_names:
                problem = f"the output {name!r} would replace a column; rename or drop that column"
                raise InputError(_place(table, None) + problem)
            kept = kept.append_column(name, self._to_column(rows))
        return kept


def _cpus_of_nodes() -> list[int]:
    return [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]


def _rows_for(info: TensorInfo, table: pa.Table) -> Sequence[Array]:
    if info.name not in table.column_names:
        names = [name for name in table.column_names if name not in (FILE, ROW)]
        raise BadRow(None, [info.name], f"the model needs it, but the columns are {names}")
    return _columns.rows_of(table[info.name], info)


def _place(table: pa.Table, row: int | None) -> str:
    """The start of an error's message. `path` is the column of Ray's `include_paths`."""
    column = next((name for name in (FILE, "path") if name in table.column_names), None)
    file = "" if column is None else f"{table[column][row or 0].as_py()}, "
    has_number = row is not None and ROW in table.column_names
    return file + (f"row {table[ROW][row].as_py()}, " if has_number else "")
