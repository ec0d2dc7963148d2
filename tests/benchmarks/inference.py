"""Latency beside ONNX Runtime and OpenVINO, with outputs checked first. Prints Markdown."""

import argparse
import math
import statistics

import numpy as np

import ge.compiler
import ge.runtime
from ge import ops
from ge.ops.families import GEMM, Convolutions, MatrixProducts
from ge_engine_cpu._target import host_target
from tests.benchmarks import contenders, costs, small, workloads
from tests.benchmarks.contenders import best_times, print_table, seconds

PARTS = ("headline", "others", "costs", "small")


def cosine(a, b):
    a, b = a.ravel().astype(float), b.ravel().astype(float)
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def check(name, got, expected):
    if "quantised" in name:  # one rounding that falls the other way moves everything after it
        assert cosine(got, expected) > 0.98, name
        return
    error = np.abs(got - expected).max() / np.abs(expected).max()
    assert error < workloads.TOLERANCES.get(name, 1e-4), f"{name} differs by {error:.1e}"


def plain_flops(path, inputs):
    """Of the products as the model states them, whatever a cleverer algorithm saves."""
    total = 0
    for node in ge.compiler.optimize(path, contenders.shape_option(inputs)).ops:
        match op := ops.bind(node):
            case Convolutions():
                depth = math.prod(op.filter.shape) // op.filter.shape[op.filter_axes[0]]
            case MatrixProducts():
                depth = op.left.shape[-2 if op.transposes[0] else -1]
            case GEMM():
                depth = op.a.shape[-2 if op.transpose_a else -1]
            case _:
                continue
        total += 2 * depth * math.prod(node.shape)
    return total


def headline(names, threads, rounds):
    rows, ratios, times, speeds, peak = [], [], {}, [], 0
    rivals = {"vs ORT": ("ONNX Runtime", "GE"), "vs OV": ("OpenVINO", "GE")}
    if bfloat16 := host_target().has("avx512bf16"):  # without it, OpenVINO would emulate
        rivals["bf16 vs OV"] = ("OpenVINO bf16", "GE bf16")
    for name in names:
        path, inputs = (make() for make in workloads.HEADLINE[name])
        case = path, inputs, threads, True
        calls = {
            "GE": contenders.graph_engine(*case),
            "ONNX Runtime": contenders.onnx_runtime(*case),
            "OpenVINO": contenders.open_vino(*case),
        }
        if bfloat16:
            calls["GE bf16"] = contenders.graph_engine(*case, contenders.BFLOAT16)
            calls["OpenVINO bf16"] = contenders.open_vino(*case, "bf16")
        outputs = {engine: np.array(call()[0]) for engine, call in calls.items()}
        for engine in ("GE", "OpenVINO"):
            check(name, outputs[engine], outputs["ONNX Runtime"])
        best = times[name] = best_times(calls, rounds)
        ratios.append([best[theirs] / best[ours] for theirs, ours in rivals.values()])
        speeds.append(plain_flops(path, inputs) / best["GE"])
        peak = max(peak, small.peak_flops() * threads)  # again and again, as the machine drifts
        cosines = [f"{cosine(outputs['GE bf16'], outputs['GE']):.5f}"] if bfloat16 else []
        milliseconds = (f"{time * 1e3:.1f}" for time in best.values())
        rows.append([name, *milliseconds, *(f"{r:.2f}" for r in ratios[-1]), *cosines])
    rows = [[*row, f"{speed / peak:.0%}"] for row, speed in zip(rows, speeds, strict=True)]
    means = (f"**{statistics.geometric_mean(column):.2f}**" for column in zip(*ratios, strict=True))
    rows.append(["Geometric mean", *[""] * len(calls), *means, *[""] * bfloat16, ""])
    print(f"{threads} thread(s), with a measured peak of {peak / 1e9:.0f} GFLOP/s:\n")
    print_table(["ms", *calls, *rivals, *["bf16 cosine"] * bfloat16, "Of peak"], rows)
    return times


def others(thread_counts, rounds):
    rows = []
    for name, makers in workloads.OTHERS.items():
        path, inputs = (make() for make in makers)
        rows.append([name])
        for threads in thread_counts:
            case = path, inputs, threads, False
            calls = {0: contenders.graph_engine(*case), 1: contenders.onnx_runtime(*case)}
            check(name, calls[0]()[0], calls[1]()[0])
            ours, ort = best_times(calls, rounds).values()
            rows[-1] += [f"{ours * 1e3:.1f}", f"{ort * 1e3:.1f}", f"{ort / ours:.2f}"]
    columns = (f"{column}, {n}" for n in thread_counts for column in ("GE", "ORT", "vs ORT"))
    print_table(["ms, by threads", *columns], rows)
    dynamic_minilm()


def dynamic_minilm():
    path = workloads.sources.minilm()
    calls = {fixed: contenders.graph_engine(path, workloads.text(), 1, fixed) for fixed in (0, 1)}
    dynamic, static = best_times(calls).values()
    model = ge.runtime.load(ge.compiler.compile(path).to_bytes(), threads=1)
    model.run(workloads.text(length=8))
    firsts = []
    for length in range(32, 300, 23):
        inputs = workloads.text(length=length)
        first, *later = (seconds(lambda x=inputs: model.run(x)) for _ in range(4))
        firsts.append(first / min(later))
    print(
        f"Dynamic MiniLM takes {dynamic / static:.2f} of the static build's time. A first run at a "
        f"new length takes {statistics.median(firsts):.2f} of the steady time, and at worst "
        f"{max(firsts):.2f}.\n"
    )


def draw(times_by_threads, path):
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    figure, panels = plt.subplots(
        1, len(times_by_threads), figsize=(10, 3), sharey=True, squeeze=False
    )
    for panel, (threads, times) in zip(panels[0], times_by_threads.items(), strict=True):
        for shift, engine in enumerate(["ONNX Runtime", "OpenVINO", "GE"], -1):
            speeds = [row["ONNX Runtime"] / row[engine] for row in times.values()]
            colour = ["#bbbbbb", "#777777", "#1f6feb"][shift + 1]
            panel.bar(np.arange(len(times)) + shift / 4, speeds, 1 / 4, label=engine, color=colour)
        panel.set_xticks(range(len(times)), times, fontsize=8)
        panel.set_title(f"float32, {threads} thread{'s' * (threads > 1)}", fontsize=10)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0, 0].set_ylabel("Speed (ONNX Runtime = 1)")
    figure.legend(*panel.get_legend_handles_labels(), loc="lower center", ncols=3, frameon=False)
    figure.tight_layout(rect=(0, 0.08, 1, 1))
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--models", nargs="+", choices=workloads.HEADLINE, default=workloads.HEADLINE
    )
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5, help="turns that each engine takes")
    parser.add_argument("--chart", metavar="FILE.svg")
    args = parser.parse_args()
    if "headline" in args.parts:
        times = {threads: headline(args.models, threads, args.rounds) for threads in args.threads}
        if args.chart:
            draw(times, args.chart)
    if "others" in args.parts:
        others(args.threads, args.rounds)
    if "costs" in args.parts:
        costs.report(args.models)
    if "small" in args.parts:
        small.report()


if __name__ == "__main__":
    main()
