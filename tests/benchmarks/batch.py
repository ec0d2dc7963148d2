"""`ge batch` against a plain loop on the same cores, for MiniLM's sentence vectors.

Run it as `nox -s ray -- bench [ROWS]`. Texts have 128 tokens. The loop holds them in memory, runs
batches of 16 on every core, and writes nothing. `ge batch` reads and writes Parquet on a Ray of its
own, and is timed whole, for ROWS and for ten times as many. Its steady rate is that of the
additional rows, which leaves out the start of Ray. Memory is the peak of the summed proportional
set sizes of its processes.
"""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from ge.compiler import compile
from tests.benchmarks.contenders import print_table
from tests.models import sources

BATCH = 16


def sentence_model():
    source = onnx.load(sources.minilm())
    hidden = source.graph.output.pop().name
    mean = onnx.helper.make_node("ReduceMean", [hidden], ["vector"], axes=[1], keepdims=0)
    source.graph.node.append(mean)
    source.graph.output.append(onnx.helper.make_tensor_value_info("vector", 1, None))
    return compile(source)


def texts(rows):
    ids = np.random.default_rng(0).integers(1000, 30000, (rows, 128))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}


def loop_rate(model, rows):
    columns, start = texts(rows), time.perf_counter()
    for first in range(0, rows, BATCH):
        model.run({name: column[first : first + BATCH] for name, column in columns.items()})
    return rows / (time.perf_counter() - start)


def batch_job(folder, rows):
    """Its seconds, and its peak in MiB."""
    table = pa.table({name: list(column) for name, column in texts(rows).items()})
    pq.write_table(table, folder / f"{rows}.parquet")
    arguments = ["batch", "model.om", f"--input={rows}.parquet", f"--output=out{rows}"]
    start, peak = time.perf_counter(), 0
    job = psutil.Popen([sys.executable, "-m", "ge.cli", *arguments], cwd=folder)
    while True:
        try:
            assert job.wait(timeout=2) == 0
            return time.perf_counter() - start, peak >> 20
        except psutil.TimeoutExpired:
            with contextlib.suppress(psutil.Error):
                family = [job, *job.children(recursive=True)]
                peak = max(peak, sum(process.memory_full_info().pss for process in family))


def main(rows=256):
    model = sentence_model()
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.om"))
        before = loop_rate(model, rows)
        (few, few_peak), (many, many_peak) = (batch_job(Path(folder), n) for n in (rows, 10 * rows))
        loop = (before + loop_rate(model, rows)) / 2
    rates = {"Steady": 9 * rows / (many - few), f"Whole, {10 * rows} rows": 10 * rows / many}
    print_table(
        ["Rows a second", "ge batch", "Loop", "Ratio"],
        [[name, f"{n:.1f}", f"{loop:.1f}", f"{n / loop:.2f}"] for name, n in rates.items()],
    )
    print_table(
        ["Rows", "Seconds", "Peak MiB"],
        [[rows, f"{few:.1f}", few_peak], [10 * rows, f"{many:.1f}", many_peak]],
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
