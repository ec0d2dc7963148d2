"""The command: choose shapes, run the batches, save their results and report the times."""

import dataclasses
import itertools
import json
import os
import re
import statistics
import sys
import time
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from aclruntime._shapes import split_entries
from ais_bench import _samples
from ais_bench._flags import parse_flags
from ais_bench._progress import progress
from ais_bench._results import ResultFolder, warn_of_overwrites
from ais_bench._samples import Sample
from ais_bench.infer.interface import InferSession, MemorySummary
from ais_bench.infer.summary import Summary
from ge.error import GeError, GeWarning, printable
from ge.files import write_atomically
from ge.graph import Array

_GENERATED: Sample = ("pure_infer_data",)
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(argv)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", GeWarning)
            warnings.showwarning = lambda message, *_, **__: _complain("WARNING", message)
            _run(flags)
    except (GeError, OSError, MemoryError) as error:
        _complain("ERROR", str(error) or "out of memory")
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def _run(flags: Namespace) -> None:
    session = InferSession(flags.device[0], flags.model, flags.acl_json_path, flags.debug)
    if flags.dump:
        warnings.warn("--dump has no effect on a CPU", GeWarning, stacklevel=1)
    if flags.dymShape_range:
        _time_each_shape(session, flags)
        return
    _choose_shapes(session, flags)
    samples = _samples.find_samples(flags.input, session.get_inputs()) if flags.input else []
    folder = None
    if flags.output:
        name = flags.output_dirname or time.strftime("%Y_%m_%d-%H_%M_%S")
        folder = os.path.join(flags.output, name).rstrip("/" + os.sep)
        warn_of_overwrites(samples)
    if len(flags.device) == 1:
        _measure(session, flags, samples, folder)
        return
    ends = [-(-len(samples) * i // len(flags.device)) for i in range(len(flags.device) + 1)]
    for device, (start, end) in zip(flags.device, itertools.pairwise(ends), strict=True):
        if start < end or not samples:
            own_folder = folder and os.path.join(folder, f"device{device}")
            _measure(session, flags, samples[start:end], own_folder)


def _choose_shapes(session: InferSession, flags: Namespace) -> None:
    """Of several flags that choose, the first counts."""
    names = ("dymBatch", "dymHW", "dymDims", "dymShape")
    given = [name for name in names if getattr(flags, name)]
    if unused := given[0 if flags.shapes_from_files else 1 :]:
        winner = "each .npy file" if flags.shapes_from_files else f"--{given[0]}"
        message = f"--{unused[0]} is not used, since {winner} gives the shapes"
        warnings.warn(message, GeWarning, stacklevel=1)
    if flags.shapes_from_files:
        return
    if flags.dymBatch:
        session.set_dynamic_batchsize(flags.dymBatch)
    elif flags.dymHW:
        session.set_dynamic_hw(*flags.dymHW)
    elif given:
        session.set_dynamic_shape(flags.dymDims or flags.dymShape)
    session.session._input_shapes()  # fails now if they are still open


def _time_each_shape(session: InferSession, flags: Namespace) -> None:
    if flags.output:
        warnings.warn("--dymShape_range saves nothing in --output", GeWarning, stacklevel=1)
    entries = split_entries(flags.dymShape_range)
    axes = [_sizes(item) for _, items in entries for item in items]
    for combination in itertools.product(*axes):
        sizes = map(str, combination)
        text = ";".join(f"{n}:{','.join(itertools.islice(sizes, len(i)))}" for n, i in entries)
        print(printable(f"[INFO] dymShape:{text}"))
        session.set_dynamic_shape(text)
        _measure(session, flags, [], None)


def _sizes(item: str) -> Sequence[int]:
    if ends := re.fullmatch(r"(\d{1,6})~(\d{1,6})", item):
        if sizes := range(int(ends[1]), int(ends[2]) + 1):
            return sizes
    elif re.fullmatch(r"\d+(-\d+)*", item):
        return [*map(int, item.split("-"))]
    raise GeError(f"--dymShape_range has {item!r}: give a size, a range 2~8 or a list 2-4-8")


def _measure(
    session: InferSession, flags: Namespace, samples: Sequence[Sample], folder: str | None
) -> None:
    """Run over `samples`, or over generated data if there are none, and report."""
    if folder:
        Path(folder).mkdir(parents=True, exist_ok=True)
        print(printable(f"[INFO] output path:{folder}"))
    summary = Summary()
    batch_sizes: list[int] = []
    for batch, count, feeds in _batches(session, flags, samples):
        try:
            if flags.shapes_from_files:
                session.session._take_shapes_from(feeds)
            if not batch_sizes:
                _warm_up(session, flags, feeds)
            outputs = session.run(feeds, out_array=True)
        except GeError as error:
            raise GeError(f"in the batch that starts with {batch[0][0]!r}: {error}") from error
        first_shape = next(iter(session.session._input_shapes()), ())
        batch_sizes.append(first_shape[0] if first_shape else 1)
        if folder:
            results = ResultFolder(folder, flags.outfmt, flags.output_batchsize_axis)
            summary.samples += results.save(batch, count, outputs)
    summary.npu_compute_time_list = session.sumary().exec_time_list
    summary.h2d_latency_list = MemorySummary.get_H2D_time_list()
    summary.d2h_latency_list = MemorySummary.get_D2H_time_list()
    batch_size = flags.batchsize or statistics.mean(batch_sizes)
    summary.report(batch_size, folder, flags.display_all_summary)


def _batches(
    session: InferSession, flags: Namespace, samples: Sequence[Sample]
) -> Iterator[tuple[Sequence[Sample], int, list[Array]]]:
    """Each batch's samples, how many a full batch has, and its feeds."""
    inputs = session.get_inputs()
    if not samples:
        yield [_GENERATED], 1, _samples.generated_feeds(inputs, flags.pure_data_type == "random")
        return
    count = 1 if flags.shapes_from_files else _samples.samples_per_batch(samples[0], inputs)
    with progress(len(samples)) as show:
        for start in range(0, len(samples), count):
            batch = samples[start : start + count]
            if flags.shapes_from_files:
                yield batch, count, _samples.read_shaped(batch[0], inputs)
            else:
                yield batch, count, _samples.read_batch(batch, count, inputs)
            show(start + len(batch))


def _warm_up(session: InferSession, flags: Namespace, feeds: list[Array]) -> None:
    """Make the runs that are not counted, and start the count."""
    if flags.warmup_count:
        session.set_loop_count(flags.warmup_count)
        session.run(feeds)
    if flags.profiler:
        timings = [*map(dataclasses.asdict, session.session._profile(feeds))]
        with write_atomically(Path(flags.output, "profiler", "kernels.json")) as file:
            file.write(json.dumps(timings, indent=1).encode())
    session.set_loop_count(flags.loop)
    session.reset_sumaryinfo()
    MemorySummary.reset()


def _complain(level: str, problem: object) -> None:
    print(f"[{level}]", printable(str(problem), keep="\n"), file=sys.stderr)
