"""A session: graphs by id, and the variables that they share."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

from ge.error import GeError, InputError
from ge.ge_global import global_options
from ge.graph import Array, Graph, Tensor, Uncopyable, expect
from ge.hooks import Options
from ge.session._graphs import HeldGraph

__all__ = ["Session"]

_session_ids = itertools.count()


class Session(Uncopyable):
    """Options of a graph beat those of its session, which beat those of `ge_initialize`."""

    def __init__(self, options: dict[str, str] | None = None) -> None:
        own = Options(options)
        with _reporting("Session"):
            self._options = Options(
                global_options(), own, {"ge.sessionId": str(next(_session_ids))}
            )
        self._graphs: dict[int, HeldGraph] = {}
        self._variables: dict[str, Array] = {}

    def add_graph(
        self,
        graph_id: int,
        graph: Graph | None = None,
        options: dict[str, str] | None = None,
        *,
        add_graph: Graph | None = None,
    ) -> None:
        """Hold `graph`, which is also published as `add_graph`. Its first run compiles it."""
        identity = {"ge.graphId": str(expect(graph_id, int, "graph_id"))}
        source = expect(add_graph if graph is None else graph, Graph, "graph")
        held = HeldGraph(source, Options(self._options, options, identity), self._variables)
        with _reporting("add_graph", graph_id=graph_id):
            global_options()
            if self._graphs.setdefault(graph_id, held) is not held:
                raise GeError("that id is in use; remove its graph first, or choose another")

    def remove_graph(self, graph_id: int) -> None:
        expect(graph_id, int, "graph_id")
        with _reporting("remove_graph", graph_id=graph_id):
            self._held(graph_id)
            del self._graphs[graph_id]

    def run_graph(self, graph_id: int, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Feed `inputs[i]` to the input of index i, and give the outputs in order."""
        expect(graph_id, int, "graph_id")
        if not isinstance(inputs, list | tuple):
            raise TypeError(f"inputs must be a list of Tensor, not {type(inputs).__name__}")
        tensors = [expect(tensor, Tensor, "each input") for tensor in inputs]
        with _reporting("run_graph", graph_id=graph_id):
            global_options()
            arrays = [*itertools.starmap(_elements, enumerate(tensors))]
            model = self._held(graph_id).model_for(arrays)
            results = zip(model.run(arrays), model.graph.outputs, strict=True)
            return [Tensor.from_numpy(array).set_format(value.format) for array, value in results]

    def _held(self, graph_id: int) -> HeldGraph:
        if graph_id not in self._graphs:
            raise GeError(f"the session has no such graph; its ids are {list(self._graphs)}")
        return self._graphs[graph_id]


def _elements(index: int, tensor: Tensor) -> Array:
    try:
        return tensor.numpy()
    except RuntimeError as error:
        raise InputError(f"input {index}: {error}") from error


@contextlib.contextmanager
def _reporting(api_name: str, **context: object) -> Iterator[None]:
    """Fill in the published attributes of an error on its way out."""
    try:
        yield
    except GeError as error:
        error.error_message = error.error_message or str(error.args[0])
        error.api_name = api_name
        error.context.update(context)
        raise
