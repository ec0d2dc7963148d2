"""Checking what a pass has left, so that a fault is blamed on it and not met later."""

from __future__ import annotations

from ge import ops
from ge.error import GeError
from ge.graph import UNINFERRED, Graph, Node, Value, contradicts
from ge.hooks import PassError, PassRun, PassStage


class PassChecker:
    """Made before a pass runs, to know the graph's boundary as it was."""

    def __init__(self, graph: Graph) -> None:
        self._input_types = [value.type for value in graph.inputs]
        self._output_types = [value.type for value in graph.outputs]
        self.suspects: list[Node] = []
        """Nodes that the pass made invalid before inference, when a later pass may mend them."""

    def check(self, run: PassRun) -> None:
        """Leave the graph in order and inferred, or raise an error that names the pass."""
        try:
            self._check_structure(run)
            self._infer_again(run)
        except GeError as error:
            raise broken(run, error) from error
        self._check_outputs(run)

    def _check_structure(self, run: PassRun) -> None:
        if dangling := [node for node in run.unchecked if node.dangling_inputs]:
            node = min(dangling, key=lambda node: node.name)
            raise GeError(f"input {node.dangling_inputs[0]} of {node} is not connected")
        for graph in run.graph.walk():
            graph.sort()

    def _infer_again(self, run: PassRun) -> None:
        """Infer the edited nodes, and those after them as far as anything changes."""
        early = run.spec.stage is PassStage.BEFORE_INFER_SHAPE
        pending = {_outermost(node) for node in run.unchecked}
        for node in run.graph.nodes:
            if node not in pending:
                continue
            if early and any(value and value.type is UNINFERRED for value in node.inputs):
                continue
            before = [*map(_facts, node.outputs)]
            try:
                ops.infer_node(node)
            except GeError:
                if not early:
                    raise
                if run.unchecked.get(node) or any(v.type is not UNINFERRED for v in node.outputs):
                    self.suspects.append(node)
                continue
            # An edited node may differ in ways that were set by hand, before `before` was taken.
            if node in run.unchecked or before != [*map(_facts, node.outputs)]:
                pending.update(node.successors())

    def _check_outputs(self, run: PassRun) -> None:
        graph = run.graph
        if len(graph.outputs) != len(self._output_types):
            raise run.error(
                f"left the graph with {len(graph.outputs)} outputs at its NetOutput node, "
                f"where it had {len(self._output_types)}"
            )
        if [value.type for value in graph.inputs] != self._input_types:
            return  # it changes the interface on purpose, as a change of layout does
        for name, value, old in zip(
            graph.output_names, graph.outputs, self._output_types, strict=True
        ):
            if contradicts(old, value.type) and not self.suspects:
                raise run.error(
                    f"changed the output {name!r} from {old} to {value.type}, at {value.node}"
                )


def broken(run: PassRun, error: GeError) -> PassError:
    return run.error(f"left the graph broken: {error}")


def _outermost(node: Node) -> Node:
    """A subgraph is inferred through the node that holds it."""
    while node.graph.parent is not None:
        node = node.graph.parent
    return node


def _facts(value: Value) -> tuple[object, ...]:
    """What inference reads of a value."""
    content = None if value.is_constant else value.content
    return value.type, value.format, None if content is None else content.tolist()
