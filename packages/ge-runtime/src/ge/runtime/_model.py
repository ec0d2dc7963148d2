"""A compiled model."""

from __future__ import annotations

import io
import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from dataclasses import replace
from typing import Any

from ge.error import printable
from ge.files import user_path
from ge.graph import CONSTANT_TYPES, Array, Graph, Node, Value, dtype_name, public_shape
from ge.hooks import Facts, KernelTiming, LoadContext, Options, Runnable, TensorInfo, WeightLayout
from ge.runtime._container import FORMAT_VERSION
from ge.runtime._executor import Executor
from ge.runtime._loops import NativeLoop
from ge.runtime._om import Contents, save_om, write_om
from ge.runtime._outputs import run_chosen
from ge.runtime._plan import Part, Plan
from ge.runtime._state import StatefulModel
from ge.runtime._threads import checked_threads


class Model:
    """What `ge.compiler.compile` and `ge.runtime.load` give. Any number of threads may run it."""

    def __init__(self, contents: Contents, plan: Plan, threads: int) -> None:
        self._contents, self._plan, self._threads = contents, plan, threads
        self._variables = _Variables()
        self._executor = Executor(plan.expanded.graph, plan.parts, self._load)

    @property
    def graph(self) -> Graph:
        """The optimised, portable graph. Do not edit it."""
        return self._contents.graph

    @property
    def inputs(self) -> list[TensorInfo]:
        """In the order that `run` takes them, by the source's names. A size that varies is -1."""
        return [_info(value.node.name, value) for value in self.graph.inputs]

    @property
    def outputs(self) -> list[TensorInfo]:
        """In the order that `run` gives them, by the source's names. A size that varies is -1."""
        return [*map(_info, self.graph.output_names, self.graph.outputs)]

    @property
    def options(self) -> Options:
        """Those that it was compiled with."""
        return self._contents.options

    @property
    def facts(self) -> Facts:
        """What its compilation recorded, such as the counts of fusions."""
        return self._contents.facts

    @property
    def metadata(self) -> dict[str, str]:
        """The source model's key-value metadata."""
        return self.graph.metadata

    @property
    def threads(self) -> int:
        """How many threads a run may use. Setting it compiles nothing."""
        return self._threads

    @threads.setter
    def threads(self, threads: int) -> None:
        self._threads = checked_threads(threads)
        self._executor = Executor(self._plan.expanded.graph, self._plan.parts, self._load)

    @property
    def variables(self) -> dict[str, Array]:
        """The values of `Variable` nodes, by name. Models that are given one dict share them."""
        return self._variables.values_by_name

    @variables.setter
    def variables(self, variables: dict[str, Array]) -> None:
        self._variables.values_by_name = variables

    def run(
        self,
        inputs: Mapping[str, Any] | Sequence[Any],
        *,
        outputs: Sequence[str] | None = None,
        out: Mapping[str, Array] | None = None,
    ) -> list[Any]:
        """Take arrays by name or in order, and give new arrays. The inputs are never changed.

        `outputs` names the results to give, in that order; by default all. `out` has arrays of the
        caller's, by output name, to write results into and to give back. Raises `InputError` for a
        wrong name, type or shape.
        """
        if outputs is None and out is None:
            return self._executor.run(inputs, self._variables.values_by_name)
        return run_chosen(self.graph, self._executor, inputs, self.variables, outputs, out or {})

    def stateful(self, carried: Mapping[str, str] | None = None) -> StatefulModel:
        """An object that runs this model, feeding some outputs back as inputs.

        `carried` maps the names of outputs to those of inputs; by default `present*` to
        `past_key_values*` or `past.*`. The state starts as zeros, empty along the axis that
        grows. Raises `InputError` if a name is unknown, or an output does not fit its input.
        """
        return StatefulModel(self._plan.expanded.graph, self._executor, carried, self._variables)

    def profile(self, inputs: Mapping[str, Any] | Sequence[Any]) -> list[KernelTiming]:
        """Run once, with inputs and errors as for `run`, and give each kernel's time."""
        timings: list[KernelTiming] = []
        self._executor.run(inputs, self.variables, timings)
        names = self._plan.expanded.original_names
        return [replace(timing, nodes=names(timing.nodes)) for timing in timings]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an `.om` file. An older file stays whole until the new one is."""
        save_om(user_path(path), self._contents, self._plan)

    def to_bytes(self) -> bytes:
        """The `.om` file, with every weight inside it."""
        file = io.BytesIO()
        write_om(file, self._contents, self._plan, None)
        return file.getvalue()

    def summary(self, detailed: bool = False) -> dict[str, Any]:
        """What `ge inspect --json` prints. Where sizes vary, bytes are for typical ones."""
        parts = list(self._plan.all_parts())
        engine_of, reasons = self._plan.placement()
        names = self._plan.expanded.original_names
        graphs = list(self.graph.walk())
        constants = (n.outputs[0] for g in graphs for n in g.nodes if n.type in CONSTANT_TYPES)
        timeline = [moment for part in parts for moment in part.artifact.timeline]
        details = {
            "node_engines": {node.name: engine for node, engine in engine_of.items()},
            "arena_timeline": [
                {"nodes": names(nodes), "live_bytes": live} for nodes, live in timeline
            ],
        }
        return {
            "op_counts": dict(Counter(n.type for g in graphs for n in g.ops).most_common()),
            "engines": dict(Counter(engine_of.values())),
            "host_ops": dict(Counter(node.type for node in reasons).most_common()),
            "host_nodes": [
                {"name": node.name, "type": node.type, "reason": reason}
                for node, reason in reasons.items()
            ],
            "segments": len(parts),
            "streams": max((part.artifact.streams for part in parts), default=1),
            "arena_bytes": max((part.artifact.arena_bytes for part in parts), default=0),
            "live_bytes_peak": max((live for _, live in timeline), default=0),
            "weight_bytes": sum(
                math.prod(public_shape(v.type)) * v.dtype.itemsize for v in constants
            ),
            "native_bytes": sum(blob.nbytes for part in parts for blob in part.artifact.blobs),
            "inputs": [*map(_entry, self.inputs)],
            "outputs": [*map(_entry, self.outputs)],
            "format_version": FORMAT_VERSION,
            "targets": {part.engine.name: part.engine.cache_key() for part in parts},
            "options": dict(self.options),
            "facts": self.facts,
        } | (details if detailed else {})

    def __reduce__(self) -> tuple[Any, ...]:
        from ge.runtime._loading import load  # that module makes models, so it imports this one

        return load, (self.to_bytes(),), self.variables or None

    def __setstate__(self, variables: dict[str, Array]) -> None:
        self.variables = variables

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{entry.name}: {entry.type}" for entry in entries)
            for entries in (self.inputs, self.outputs)
        )
        return printable(f"<Model ({inputs}) -> ({outputs})>")

    def _load(self, part: Part) -> Runnable:
        named = part.segment.nodes[0].graph.find_node_by_name
        weights = [self._laid_out(named(name), layout) for name, layout in part.artifact.weights]
        executors = {g: Executor(g, parts, self._load) for g, parts in part.subgraphs.items()}
        subgraphs: dict[Graph, Any] = {graph: each.call for graph, each in executors.items()}
        for node in part.segment.nodes:
            if node.type == "While" and (loop := NativeLoop.of(node, executors)):
                subgraphs[node.subgraphs[1]] = loop
        context = LoadContext(weights, self._threads, self._variables, subgraphs)
        return part.engine.load(part.segment, part.artifact, context)

    def _laid_out(self, constant: Node, layout: WeightLayout) -> Array:
        owner = self._plan.expanded.weight(constant)
        data = self._contents.weights.laid_out(owner, layout)
        if owner is not constant:  # or the copy would keep the elements in their first layout alive
            constant.set_attr("value", owner.attrs["value"])
        return data


class _Variables(MutableMapping[str, Array]):
    """What engines hold, so that the dict behind it can be replaced after they are loaded."""

    def __init__(self) -> None:
        self.values_by_name: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        return self.values_by_name[name]

    def __setitem__(self, name: str, value: Array) -> None:
        self.values_by_name[name] = value

    def __delitem__(self, name: str) -> None:
        del self.values_by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.values_by_name)

    def __len__(self) -> int:
        return len(self.values_by_name)


def _info(name: str, value: Value) -> TensorInfo:
    return TensorInfo(name, tuple(public_shape(value.type)), value.dtype, value.type)


def _entry(info: TensorInfo) -> dict[str, Any]:
    return {
        "name": info.name,
        "shape": list(info.shape),
        "dtype": dtype_name(info.dtype),
        "type": str(info.type),
    }
