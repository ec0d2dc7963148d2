"""Batch inference on Ray Data.

Every process that uses the engine imports this package as a plugin, so Ray is imported on demand.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ray.data import Dataset

    from ge.hooks import Model

__all__ = ["predict"]


def predict(
    dataset: Dataset,
    model: Model | str | os.PathLike[str],
    *,
    batch_size: int | None = None,
    threads: int = 1,
    workers: int | None = None,
) -> Dataset:
    """`dataset` with a new column for each output of `model`. Like any transformation, it is lazy.

    Columns feed the inputs of their names, and axis 0 of each input and output counts the rows.
    `model` is a `Model`, or the path of an `.om` file or of a model that is then compiled here.
    Each worker reserves `threads` CPUs and runs at most `batch_size` rows at once. Without
    `workers`, Ray chooses their number. Workers that would hold all the cluster's CPUs reserve one
    fewer each, so that the steps that read and write can run.

    Raises `GeError` for a model that has no axis of rows. A bad row raises `InputError` when the
    result is read; that names its file if the dataset was read with `include_paths=True`.
    """
    from ge.cli import open_model
    from ge_ray._mapping import check_counts, pool_beside_tasks, with_outputs

    check_counts(batch_size=batch_size, threads=threads, workers=workers)
    loaded = open_model(model) if isinstance(model, str | os.PathLike) else model
    pool, cpus = pool_beside_tasks(workers, threads)
    return with_outputs(dataset, loaded, batch_size, threads, pool, cpus=cpus)
