"""The pipeline of `ge batch`: read, predict, write."""

import argparse
import contextlib
import logging
import secrets
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import ray
import ray.data
from ray.exceptions import RayError, RayTaskError

from ge.error import GeError
from ge.hooks import Model
from ge_ray._columns import as_lists
from ge_ray._files import Files
from ge_ray._mapping import FILE, ROW, room_for_workers, with_outputs

_BLOCK_BYTES = 1 << 18  # what a worker is given at a time; Ray's default would leave most idle
_FILE_BYTES = 32 << 20
# The workers hold every CPU, so a task that asked for one would never start.
_NO_CPU = 0
_WORKERS_PER_MOVER = 4  # for each task that reads, and each that writes


def run_job(model: Model, paths: Sequence[Path], output: Path, args: argparse.Namespace) -> int:
    """Give the number of rows. `output` appears only when it is complete."""
    names = [info.name for info in model.inputs]
    files = Files(paths, names)
    if not files.rows:
        raise GeError("--input: the files hold no rows")
    with _connected(args.address), _staged(output) as folder:
        room = room_for_workers(args.threads)
        workers = args.workers or max(1, room)
        movers = 1 + workers // _WORKERS_PER_MOVER
        pool = ray.data.ActorPoolStrategy(
            min_size=1, initial_size=max(1, min(workers, room)), max_size=workers
        )
        rows = ray.data.read_datasource(
            files, num_cpus=_NO_CPU, concurrency=movers, override_num_blocks=files.tasks
        )
        dropped = [FILE, ROW, *(names if files.is_npy else ())]
        results = with_outputs(
            rows,
            model,
            args.batch_size,
            args.threads,
            pool,
            cpus=args.threads,
            to_column=as_lists,
            dropped=dropped,
        )
        results.write_parquet(
            str(folder),
            concurrency=movers,
            min_bytes_per_file=_FILE_BYTES,
            ray_remote_args={"num_cpus": _NO_CPU},
            use_dictionary=False,
        )
    return files.rows


@contextlib.contextmanager
def _connected(address: str | None) -> Iterator[None]:
    """Ray would log each error with its traceback. Here it becomes one `GeError`."""
    logging.disable()
    try:
        dashboard = None if address else False  # a cluster has made that choice already
        ray.init(address or "local", log_to_driver=False, include_dashboard=dashboard)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = False
        context.raise_original_map_exception = True
        context.target_max_block_size = _BLOCK_BYTES
        yield
    except RayTaskError as error:
        raise GeError(str(error.cause)) from error
    except (RayError, ConnectionError, ValueError) as error:
        raise GeError(f"Ray failed: {error}") from error
    finally:
        ray.shutdown()
        logging.disable(logging.NOTSET)


@contextlib.contextmanager
def _staged(output: Path) -> Iterator[Path]:
    """A folder that exists may be a link or a mount point, so it is filled and not replaced."""
    parent = output if output.exists() else output.parent
    folder = parent / f".{output.name}.{secrets.token_hex(4)}.partial"
    try:
        folder.mkdir(parents=True)
        yield folder
        if parent == output:
            for file in folder.iterdir():
                file.rename(output / file.name)
        else:
            folder.rename(output)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
