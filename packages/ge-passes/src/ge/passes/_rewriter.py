"""Replacing a region that a pass has found by itself and describes by its boundary."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import overload

from ge.error import GeWarning
from ge.graph import CONSTANT_TYPES, INPUT_TYPES, Graph, Node, Value, expect
from ge.passes._context import PassContext, context_of
from ge.passes._region import Region, detour
from ge.passes._splice import BoundaryChanged, SpliceError, splice
from ge.passes.fuse_inspector import can_fuse

_SUCCESS, _FAILURE = 0, 1
_IRREPLACEABLE = INPUT_TYPES | {"NetOutput", "Variable"}


class SubgraphInput:
    """One tensor that enters a region, named by its consumers inside and their input ports."""

    def __init__(self, node_inputs: Iterable[tuple[Node, int]] = ()) -> None:
        self._ports: list[tuple[Node, int]] = []
        for pair in node_inputs:
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise RuntimeError(f"a SubgraphInput takes (node, index) pairs, not {pair!r:.60}")
            self.add_input(*pair)

    def add_input(self, node: Node, out_index: int) -> int:
        """Add a consumer. Despite its published name, `out_index` is that node's input port."""
        self._ports.append((expect(node, Node, "node"), expect(out_index, int, "out_index")))
        return _SUCCESS


class SubgraphOutput:
    """One tensor that leaves a region, named by its producer inside and that node's output port."""

    def __init__(self, node: Node | None = None, out_index: int = 0) -> None:
        self._port: tuple[Node, int] | None = None
        if node is not None:
            self.set_output(node, out_index)

    def set_output(self, node: Node, out_index: int) -> int:
        """Name the tensor as output `out_index` of `node`. Returns 0."""
        self._port = expect(node, Node, "node"), expect(out_index, int, "out_index")
        return _SUCCESS


class SubgraphBoundary:
    """A region's inputs and outputs, each under its position in the replacement."""

    def __init__(self) -> None:
        self._inputs: dict[int, SubgraphInput] = {}
        self._outputs: dict[int, SubgraphOutput] = {}

    def add_input(self, index: int, input: SubgraphInput) -> int:
        """Let `input` feed the replacement's input `index`.

        Returns 0, or non-zero if `index` is negative or taken.
        """
        expect(input, SubgraphInput, "input")
        if expect(index, int, "index") < 0 or index in self._inputs:
            return _FAILURE
        self._inputs[index] = input
        return _SUCCESS

    def add_output(self, index: int, output: SubgraphOutput) -> int:
        """Let the replacement's output `index` take the place of `output`.

        Returns 0, or non-zero if `index` is negative or taken.
        """
        expect(output, SubgraphOutput, "output")
        if expect(index, int, "index") < 0 or index in self._outputs:
            return _FAILURE
        self._outputs[index] = output
        return _SUCCESS

    def _entries(self) -> list[list[tuple[Node, int]]]:
        """The ports of each input, checked; none for a position that is left out."""
        entries: list[list[tuple[Node, int]]] = [
            [] for _ in range(max(self._inputs, default=-1) + 1)
        ]
        for index, given in self._inputs.items():
            for node, port in given._ports:
                if node.is_removed or not 0 <= port < len(node.inputs) or not node.inputs[port]:
                    raise SpliceError(
                        f"boundary input {index}: nothing feeds port {port} of {node}"
                    )
            if len({node.inputs[port] for node, port in given._ports}) != 1:
                raise SpliceError(f"the ports of boundary input {index} must read one tensor")
            entries[index] = given._ports
        return entries

    def _results(self) -> list[Value]:
        results = []
        for index in range(max(self._outputs, default=0) + 1):
            given = self._outputs.get(index)
            if given is None or given._port is None:
                raise SpliceError(f"the boundary has no output {index}")
            node, port = given._port
            if node.is_removed or not 0 <= port < len(node.outputs):
                raise SpliceError(
                    f"boundary output {index}: {node} is gone or has no output {port}"
                )
            results.append(node.outputs[port])
        return results

    def _region(self) -> Region:
        """All between the outputs and the input ports; `SpliceError` if that is no region."""
        entries, results = self._entries(), self._results()
        cut = {port for ports in entries for port in ports}
        graph = results[0].node.graph
        nodes: dict[Node, None] = {}
        pending = [value.node for value in results]
        while pending:
            node = pending.pop()
            if node in nodes or node.type in CONSTANT_TYPES:
                continue
            if node.graph is not graph:
                raise SpliceError(f"{node} and {results[0].node} are in different graphs")
            if node.type in _IRREPLACEABLE:
                raise SpliceError(f"the region reaches {node}; a boundary input is missing")
            nodes[node] = None
            pending += (v.node for p, v in enumerate(node.inputs) if v and (node, p) not in cut)
        for node, _ in cut:
            if node not in nodes:
                raise SpliceError(f"{node} has a boundary input but leads to no boundary output")
        inputs = [ports[0][0].inputs[ports[0][1]] if ports else None for ports in entries]
        region = Region(graph, dict.fromkeys(reversed(nodes)), inputs, results)
        if (leak := region.leak()) is not None:
            raise SpliceError(leak)
        return region


class SubgraphRewriter:
    """Replaces a region that a pass has found by itself, and describes by a `SubgraphBoundary`."""

    @overload
    @staticmethod
    def replace(boundary: SubgraphBoundary, replacement: Graph) -> int: ...
    @overload
    @staticmethod
    def replace(
        boundary: SubgraphBoundary, replacement: Graph, *, context: PassContext
    ) -> None: ...
    @staticmethod
    def replace(
        boundary: SubgraphBoundary, replacement: Graph, *, context: PassContext | None = None
    ) -> int | None:
        """Put a copy of `replacement` in the place of the region. A failure changes nothing.

        It returns 0, or non-zero on failure. With `context` it also asks `can_fuse`, returns None,
        and raises `RuntimeError` on failure.
        """
        expect(boundary, SubgraphBoundary, "boundary")
        expect(replacement, Graph, "replacement")
        if context is not None:
            expect(context, PassContext, "context")
        named = [output._port[0] for output in boundary._outputs.values() if output._port]
        recorder = context_of(named[0].graph) if named else PassContext()
        recorder._close_report()
        try:
            region = boundary._region()
            if context is not None and region.nodes and not (check := can_fuse(region.nodes)):
                raise SpliceError(check.reason)
            if context is None and (outsider := detour(region.nodes)) is not None:
                raise SpliceError(f"replacing it would make a cycle through {outsider}")
            _, inferred = splice(region, replacement, recorder._inference)
        except SpliceError as error:
            message = f"cannot replace the region{f' at {named[0]}' if named else ''}: {error}"
            recorder.refuse(named, str(error))
            if context is not None:
                raise context._failure(message) from None
            recorder._last_failure = message
            if isinstance(error, BoundaryChanged) and recorder._run is not None:
                warnings.warn(f"{recorder._run.spec} {message}", GeWarning, stacklevel=2)
            return _FAILURE
        recorder._report(inferred)
        return _SUCCESS if context is None else None
