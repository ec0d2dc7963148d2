"""How costs grow: ten times the work may take at most twelve times as long."""

import functools
import sys

import numpy as np
import onnx

import ge.compiler
from tests.benchmarks.contenders import best_times, print_table
from tests.cpu.harness import sample
from tests.onnx.oracle import session, text_model

LIMIT = 12
TURNS = (1_000, 10_000)

_CELL = "a = MatMul(h, w)  s = Add(a, v)  next = Tanh(s)"
LOOPS = {
    "Loop that collects rows": f"""
    g (float[t, 64] x, int64 n) => (float[?, 1, 64] rows) {{
      last, rows = Loop(n, "", start) <body = b (int64 i, bool go, float[1, 64] h)
          => (bool on, float[1, 64] next, float[1, 64] row) {{
        on = Identity(go)  v = Gather(x, i)  {_CELL}  row = Identity(next)
      }}>
    }}""",
    "Scan": f"""
    g (float[t, 64] x, int64 n) => (float[?, 1, 64] rows) {{
      last, rows = Scan(start, x) <num_scan_inputs = 1, body = b (float[1, 64] h, float[64] v)
          => (float[1, 64] next, float[1, 64] row) {{ {_CELL}  row = Identity(next) }}>
    }}""",
    "Loop that appends to a sequence": f"""
    g (float[t, 64] x, int64 n) => (float[?, 64] rows) {{
      none = SequenceEmpty()
      last, all = Loop(n, "", start, none)
        <body = b (int64 i, bool go, float[1, 64] h, seq(float[1, 64]) some)
          => (bool on, float[1, 64] next, seq(float[1, 64]) more) {{
        on = Identity(go)  v = Gather(x, i)  {_CELL}  more = SequenceInsert(some, next)
      }}>
      rows = ConcatFromSequence<axis = 0>(all)
    }}""",
}


def loop_rows():
    """For each kind of loop: its name, our seconds at each of `TURNS`, and ONNX Runtime's."""
    weights = {"w": sample((64, 64)) / 20, "start": sample((1, 64))}
    feeds = [{"x": sample((turns, 64)), "n": np.array(turns)} for turns in TURNS]
    for name, text in LOOPS.items():
        model = text_model(text)
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(array, key) for key, array in weights.items()
        )
        ours = ge.compiler.compile(model)
        ours.threads = 1
        calls = [functools.partial(ours.run, feed) for feed in feeds]
        calls.append(functools.partial(session(model).run, None, feeds[-1]))
        yield name, *best_times(dict(enumerate(calls)), rounds=2).values()


def report_loops():
    """Prints a table, and gives the ratios that `LIMIT` applies to."""
    rows = list(loop_rows())
    print_table(
        ["", *(f"{turns:,} turns, ms" for turns in TURNS), "Ratio", "ONNX Runtime, ms"],
        [
            [
                name,
                f"{few * 1e3:.1f}",
                f"{many * 1e3:.1f}",
                f"{many / few:.1f}",
                f"{peer * 1e3:.1f}",
            ]
            for name, few, many, peer in rows
        ],
    )
    return [many / few for _, few, many, _ in rows]


if __name__ == "__main__":
    if max(report_loops()) > LIMIT:
        sys.exit(f"ten times the work costs more than {LIMIT} times as much")
