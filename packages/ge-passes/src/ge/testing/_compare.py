"""`ge compare`: the first tensor at which two ways of running a model part."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ge.cli import open_graph, print_json, print_table
from ge.error import GeError
from ge.files import write_atomically
from ge.graph import Graph, Node, Value
from ge.hooks import Compilation, Model, Options, plugins
from ge.samples import read_inputs, sample_inputs
from ge.testing._activations import fitted
from ge.testing._half import run_in_half
from ge.testing._numbers import describe_gap, gap_between
from ge.testing._running import Run, run_all

_FLOAT32 = {"ge.engine": "cpu"}
_BFLOAT16 = {**_FLOAT32, "ge.exec.precision_mode": "allow_mix_precision_bf16"}
_TITLES = {
    "cpu": "cpu against host",
    "bfloat16": "bfloat16 against float32",
    "float16": "simulated float16 against float32",
}

Results = Mapping[Value, Any]


@dataclass(frozen=True)
class _Row:
    value: Value
    error: float
    problem: str | None
    """None within the tolerance."""

    def as_json(self) -> dict[str, Any]:
        node, error = self.value.node, self.error if math.isfinite(self.error) else None
        names = {"tensor": str(self.value), "node": node.name, "type": node.type}
        return {**names, "error": error, "problem": self.problem}


def compare(args: argparse.Namespace) -> int:
    """Gives 1 if the runs part or a node overflows, else 0."""
    if args.keep_dtype and args.mode != "float16":
        raise GeError("--keep_dtype lists what overflows in float16; add --mode=float16")
    tolerance = (1e-4 if args.mode == "cpu" else 2e-2) if args.tolerance is None else args.tolerance
    # A device would round between the nodes that our fusions join, so float16 does without them.
    graph = open_graph(args.model, passes=() if args.mode == "float16" else None)
    given = read_inputs(args.input, [value.node.name for value in graph.inputs])
    chosen = sample_inputs(graph, sizes=dict(args.size), seed=args.seed, given=fitted(given, graph))
    inputs = list(chosen.values())
    host = run_all(graph, inputs)
    if host.faults:
        raise host.faults[0]
    values = [value for node in graph.ops for value in node.outputs if value.uses]
    comparison = _Comparison([value for value in values if value not in host.doubts], tolerance)
    overflows: dict[Node, str] = {}
    if args.mode == "float16":
        half, overflows = run_in_half(graph, inputs, host)
        rows = comparison.rows(host.data, half)
        outputs = [row for row in rows if row.value in graph.outputs]
    else:
        rows, outputs = comparison.of_builds(graph, inputs, host, args.mode == "bfloat16")
    first = next((row for row in rows if row.problem), None)
    kept = list(dict.fromkeys(name for n in overflows for name in n.sources or [n.name]))
    if args.keep_dtype:
        with write_atomically(args.keep_dtype) as file:
            file.write("".join(f"{name}\n" for name in kept).encode())
    unchecked = [host.doubts[value] for value in values if value in host.doubts]
    if args.json:
        print_json(
            {
                "mode": args.mode,
                "tolerance": tolerance,
                "first": first and first.as_json(),
                "outputs": [row.as_json() for row in outputs],
                "tensors": [row.as_json() for row in rows],
                "unchecked": len(unchecked),
                "overflows": [
                    {"node": node.name, "type": node.type, "problem": why}
                    for node, why in overflows.items()
                ],
                "keep_dtype": kept,
            }
        )
    else:
        print(f"{args.model}: {_TITLES[args.mode]}, {len(rows)} tensors, tolerance {tolerance:g}")
        _print_rows(rows, outputs, first, args.all)
        if unchecked:
            print(f"Unchecked: {len(unchecked)} tensors, since {unchecked[0]}.")
        if args.mode == "float16":
            _print_overflows(overflows, args.keep_dtype)
    return int(bool(first or overflows))


@dataclass(frozen=True)
class _Comparison:
    values: Sequence[Value]
    tolerance: float

    def rows(self, expected: Results, actual: Results) -> list[_Row]:
        rows = []
        for value in self.values:
            if value in actual:
                error = gap_between(expected[value], actual[value]).largest
                parts = error > self.tolerance
                problem = describe_gap(expected[value], actual[value]) if parts else None
                rows.append(_Row(value, error, problem))
        return rows

    def of_builds(
        self, graph: Graph, inputs: Sequence[Any], host: Run, bfloat16: bool
    ) -> tuple[list[_Row], list[_Row]]:
        """A row for each tensor, and one for each output of the model as it is really built.

        Making every tensor an output stops fusion and the reuse of memory. So if that build
        agrees and the real one does not, the model is cut short at one tensor after another,
        by bisection: all before a cut is fused and planned as usual.
        """

        def rows_at(values: Sequence[Value]) -> list[_Row]:
            built = _runner(graph, values, inputs)
            expected = built(_FLOAT32) if bfloat16 else host.data
            return self.rows(expected, built(_BFLOAT16 if bfloat16 else _FLOAT32))

        if not self.values:
            return [], []
        outputs, rows = rows_at(graph.outputs), rows_at(self.values)
        wrong = next((row for row in outputs if row.problem), None)
        if wrong is not None and not any(row.problem for row in rows):
            culprit = _first_to_part(wrong, lambda value: rows_at([value])[0], self.values)
            rows = [culprit if row.value is culprit.value else row for row in rows]
        return rows, outputs


def _first_to_part(wrong: _Row, cut_at: Callable[[Value], _Row], order: Sequence[Value]) -> _Row:
    behind = {wrong.value}
    for value in reversed(order):
        if value in behind:
            behind.update(source for source in value.node.inputs if source is not None)
    suspects = [value for value in order if value in behind]
    low, high = 0, len(suspects) - 1
    while low < high:
        middle = (low + high) // 2
        if (row := cut_at(suspects[middle])).problem:
            high, wrong = middle, row
        else:
            low = middle + 1
    return wrong


def _runner(
    graph: Graph, values: Sequence[Value], inputs: Sequence[Any]
) -> Callable[[Mapping[str, str]], Results]:
    """A function that builds the graph with `values` for its outputs, and runs it."""
    copy = graph.clone()
    named = {node.name: node for node in copy.nodes}
    copy.set_outputs([named[value.node.name].outputs[value.index] for value in values])
    if list(values) != graph.outputs:
        copy.remove_unused(copy.nodes)
    copy.sort()
    return lambda options: dict(zip(values, _build(copy, options).run(inputs), strict=True))


def _build(graph: Graph, options: Mapping[str, str]) -> Model:
    model = plugins().first(
        "ge_build_model", graph=graph, compilation=Compilation(Options(options))
    )
    if model is None:
        raise GeError("nothing is installed that can build a model; install ge-runtime")
    return model


def _print_rows(
    rows: Sequence[_Row], outputs: Sequence[_Row], first: _Row | None, everything: bool
) -> None:
    if everything:
        shown = rows
    else:
        shown = rows[max(rows.index(first) - 3, 0) : rows.index(first) + 3] if first else []
    table = [
        [str(row.value), row.value.node.type, f"{row.error:.1e}", "differs" * bool(row.problem)]
        for row in shown
    ]
    print_table([["Tensor", "Operator", "Error", ""], *table] if table else [])
    if first is not None:
        print(f"The runs first part at {first.value.node}: {first.problem}.")
    elif rows:
        worst = max(rows, key=lambda row: row.error)
        print(f"The runs agree. The largest error is {worst.error:.1e}, at {worst.value.node}.")
    for row in outputs:
        print(f"Output {str(row.value)!r}: error {row.error:.1e}")


def _print_overflows(overflows: Mapping[Node, str], written: Path | None) -> None:
    count = len(overflows)
    print(f"{count or 'No'} node{'s' * (count > 1)} must stay in float32{':' if count else '.'}")
    print_table([[node.name, node.type, why] for node, why in overflows.items()])
    if written is not None:
        print(f"Wrote {written}; the vendor's atc takes it as --keep_dtype={written}.")
    elif overflows:
        print("--keep_dtype=FILE writes them in the form that atc takes.")
