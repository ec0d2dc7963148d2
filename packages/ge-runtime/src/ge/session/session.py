"""A session: graphs by id, and the variables that they share."""

import itertools
from collections.abc import Callable, Iterable, Sequence

from ge.allocator import Allocator
from ge.error import GeError, InputError
from ge.ge_global import global_options, reporting
from ge.graph import Array, Graph, Tensor, Uncopyable, expect
from ge.hooks import Model, Options
from ge.runtime._streams import streams
from ge.session._asynchronous import run_on_stream, stand_in
from ge.session._graphs import HeldGraph

__all__ = ["Session"]

_session_ids = itertools.count()


class Session(Uncopyable):
    """Holds graphs by id, compiles and runs them, and keeps the variables that they share.

    A graph's options override the session's `options`, which override those of `ge_initialize`.
    Raises `GeError` if `GeApi.ge_initialize` has not been called.
    """

    def __init__(self, options: dict[str, str] | None = None) -> None:
        own = Options(options)
        with reporting("Session"):
            self._options = Options(
                global_options(), own, {"ge.sessionId": str(next(_session_ids))}
            )
        self._graphs: dict[int, HeldGraph] = {}
        self._variables: dict[str, Array] = {}
        self._allocators: dict[int, Allocator] = {}

    def add_graph(
        self,
        graph_id: int,
        graph: Graph | None = None,
        options: dict[str, str] | None = None,
        *,
        add_graph: Graph | None = None,
    ) -> None:
        """Hold `graph` under `graph_id`, to be compiled with `options` at its first run.

        The keyword `add_graph` is GE's other name for `graph`. Raises `GeError` if the id is in
        use.
        """
        identity = {"ge.graphId": str(expect(graph_id, int, "graph_id"))}
        source = expect(add_graph if graph is None else graph, Graph, "graph")
        held = HeldGraph(source, Options(self._options, options, identity), self._variables)
        with reporting("add_graph", graph_id=graph_id):
            global_options()
            if self._graphs.setdefault(graph_id, held) is not held:
                raise GeError("that id is in use; remove its graph first, or choose another")

    def remove_graph(self, graph_id: int) -> None:
        """Drop a graph and its compiled models. Raises `GeError` if there is no such id."""
        expect(graph_id, int, "graph_id")
        with reporting("remove_graph", graph_id=graph_id):
            self._held(graph_id)
            del self._graphs[graph_id]

    def run_graph(self, graph_id: int, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Run a graph with `inputs[i]` as its input i, and return the outputs in order.

        Raises `InputError` if the inputs do not fit, and `GeError` if there is no such id or the
        graph cannot be compiled.
        """
        expect(graph_id, int, "graph_id")
        _expect_tensors(list(inputs) if isinstance(inputs, tuple) else inputs)
        with reporting("run_graph", graph_id=graph_id):
            global_options()
            arrays = _arrays(inputs, Tensor.numpy)
            model = self._held(graph_id).model_for(arrays)
            return _with_formats(map(Tensor.from_numpy, model.run(arrays)), model)

    def run_graph_with_stream_async(
        self, graph_id: int, stream: int, inputs: list[Tensor]
    ) -> list[Tensor]:
        """Queue a run behind the other work of `stream`, and give its outputs, on the device.

        Reading an output waits for the run. `stream` is 0 or comes from `acl.rt.create_stream`;
        with any other number, which nothing here could wait on, the run ends before this returns.
        """
        expect(graph_id, int, "graph_id")
        allocator = self._allocators.get(expect(stream, int, "stream"))
        _expect_tensors(inputs)
        with reporting("run_graph_with_stream_async", graph_id=graph_id):
            global_options()
            stand_ins = _arrays(inputs, stand_in)
            model = self._held(graph_id).model_for(stand_ins)
            outputs = run_on_stream(model, inputs, stand_ins, streams.get(stream), allocator)
            return _with_formats(outputs, model)

    def register_external_allocator(self, stream: int, allocator: Allocator) -> None:
        """Later runs on `stream` write their outputs to blocks from `allocator`."""
        if not isinstance(allocator, Allocator):
            raise TypeError(f"allocator must be an Allocator, not {type(allocator).__name__}")
        self._allocators[expect(stream, int, "stream")] = allocator

    def unregister_external_allocator(self, stream: int) -> None:
        """Stop using the allocator of `stream`. Blocks still in use go back to it later."""
        self._allocators.pop(expect(stream, int, "stream"), None)

    def _held(self, graph_id: int) -> HeldGraph:
        if graph_id not in self._graphs:
            raise GeError(f"the session has no such graph; its ids are {list(self._graphs)}")
        return self._graphs[graph_id]


def _expect_tensors(inputs: object) -> None:
    for tensor in expect(inputs, list, "inputs"):
        expect(tensor, Tensor, "each input")


def _arrays(inputs: Sequence[Tensor], read: Callable[[Tensor], Array]) -> list[Array]:
    arrays = []
    for index, tensor in enumerate(inputs):
        try:
            arrays.append(read(tensor))
        except RuntimeError as error:
            raise InputError(f"input {index}: {error}") from error
    return arrays


def _with_formats(outputs: Iterable[Tensor], model: Model) -> list[Tensor]:
    pairs = zip(outputs, model.graph.outputs, strict=True)
    return [tensor.set_format(value.format) for tensor, value in pairs]
