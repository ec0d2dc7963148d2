"""How costs grow: ten times the work may take at most twelve times as long."""

import functools
import gc
import sys
import time

import numpy as np
import onnx
from onnx.helper import make_node

import ge.compiler
import ge.runtime
from tests.benchmarks.contenders import best_times, print_table
from tests.cpu.harness import sample
from tests.onnx.oracle import session, text_model

LIMIT = 12
TURNS = (1_000, 10_000)
WIDTHS = (100, 1_000)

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


def wide_model(kind, width):
    """`width` branches of a product and a softmax, whose results are all live at once."""
    numbers = range(width)
    inputs = [f"x{n}" for n in numbers] if kind == "an input and an output each" else ["x"]
    nodes, results = [], [f"s{n}" for n in numbers]
    for n in numbers:
        nodes.append(make_node("MatMul", [inputs[n % len(inputs)], f"w{n}"], [f"m{n}"]))
        nodes.append(make_node("Softmax", [f"m{n}"], [f"s{n}"]))
    if kind == "joined, split and summed":
        nodes.append(make_node("Concat", results, ["joined"], axis=0))
        nodes.append(make_node("Split", ["joined"], [f"p{n}" for n in numbers], axis=0))
        nodes += [make_node("MatMul", [f"p{n}", f"w{n}"], [f"q{n}"]) for n in numbers]
        nodes.append(make_node("Sum", [f"q{n}" for n in numbers], ["y"]))
    elif kind == "joined":
        nodes.append(make_node("Concat", results, ["y"], axis=1))
    rng = np.random.default_rng(0)
    graph = onnx.helper.make_graph(
        nodes,
        "wide",
        [
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [4, 4])
            for name in inputs
        ],
        [*map(onnx.helper.make_empty_tensor_value_info, ["y"] if inputs == ["x"] else results)],
        [onnx.numpy_helper.from_array(rng.random((4, 4), np.float32), f"w{n}") for n in numbers],
    )
    return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)])


def width_costs(source):
    """Seconds to compile, to load and to run on one thread, and the bytes of the file."""

    def timed(call, *args, **keywords):
        start = time.perf_counter()
        return call(*args, **keywords), time.perf_counter() - start

    gc.collect()
    image, compiling = timed(lambda: ge.compiler.compile(source).to_bytes())
    gc.collect()
    model, loading = timed(ge.runtime.load, image, threads=1)
    inputs = [sample((4, 4))] * len(model.inputs)
    return compiling, loading, min(timed(model.run, inputs)[1] for _ in range(50)), len(image)


def report_widths():
    """Likewise. Each cost is the least of three rounds, in which the two widths alternate."""
    rows, ratios = [], []
    for kind in "joined", "an input and an output each", "joined, split and summed":
        sources = [wide_model(kind, width) for width in WIDTHS]
        narrow, wide = np.min([[*map(width_costs, sources)] for _ in range(3)], axis=0)
        ratios += list(wide / narrow)
        shown = zip(wide * [1e3, 1e3, 1e3, 2**-10], wide / narrow, strict=True)
        rows.append([kind, *(f"{cost:,.1f} ({ratio:.1f}x)" for cost, ratio in shown)])
    title = f"{WIDTHS[1]:,} branches (against {WIDTHS[0]})"
    print_table([title, "Compile, ms", "Load, ms", "Run, ms", "File, KiB"], rows)
    return ratios


if __name__ == "__main__":
    reports = {"loops": report_loops, "widths": report_widths}
    if max([max(reports[name]()) for name in sys.argv[1:] or reports]) > LIMIT:
        sys.exit(f"ten times the work costs more than {LIMIT} times as much")
