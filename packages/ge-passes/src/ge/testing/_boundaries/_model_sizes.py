"""Which sizes the source model can take, and what a run at them costs."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ge import ops
from ge.error import GeError
from ge.graph import Dim, Graph, Node, TensorType, dims
from ge.samples import sample_inputs

Sizes = Mapping[str, int]

_LONGEST_RUN = 100_000_000  # elements computed
_SELECTING = re.compile("NonZero|Where|NonMaxSuppression")


class ModelSizes:
    """Says whether an inferred graph can run at given sizes."""

    def __init__(self, source: Graph) -> None:
        self._source, self.limits = source, source.size_limits
        self._needs = {need for node in source.nodes for need in node.requirements}
        shapes = _shapes(source.nodes)
        self._dims = {dim for shape in shapes for dim in shape if not isinstance(dim, int)}
        inputs = (value.node for value in source.inputs)
        self._names = dims.symbols([dim for shape in _shapes(inputs) for dim in shape])
        self._runs: dict[frozenset[tuple[str, int]], bool] = {}
        self.selects = any(_SELECTING.search(node.type) for node in source.get_all_nodes())
        """Whether it keeps elements by their values, so that any number may be left, or none."""

    def allows(self, sizes: Sizes) -> bool:
        """Whether these sizes meet every requirement, and make no inferred size negative."""
        try:
            needs = (n for n in self._needs if dims.symbols([n.left, n.right]) <= sizes.keys())
            return not any(need.complaint(sizes) for need in needs) and self._shortest(sizes) >= 0
        except ZeroDivisionError:
            return False

    def leaves_empty(self, sizes: Sizes) -> bool:
        """Whether a tensor is empty though no input is, as when a window exceeds its axis."""
        return 0 not in sizes.values() and self._shortest(sizes) <= 0

    def runs_at(self, sizes: Sizes) -> bool:
        """Whether the model runs on seeded inputs. An index may leave its table, as no type shows.

        Of a long run only the start is made, which is where models look positions up.
        """
        sizes = {name: size for name, size in sizes.items() if name in self._names}
        if (key := frozenset(sizes.items())) not in self._runs:
            source, nodes = self._source, self._source.ops
            totals = itertools.accumulate(_elements([node], sizes) for node in nodes)
            first = [n for n, total in zip(nodes, totals, strict=True) if total <= _LONGEST_RUN]
            try:
                inputs = list(sample_inputs(source, sizes=sizes).values())
                ops.Evaluator(first, source.inputs, [])(inputs)
                self._runs[key] = True
            except GeError:
                self._runs[key] = False
        return self._runs[key]

    def _shortest(self, sizes: Sizes) -> int:
        known = (dim for dim in self._dims if dims.symbols([dim]) <= sizes.keys())
        return min((dims.evaluate(dim, sizes) for dim in known), default=1)


def element_count(graph: Graph, sizes: Sizes) -> int:
    """The elements in all its tensors but the constants: a measure of what a run costs."""
    return _elements(graph.nodes, sizes)


def _elements(nodes: Iterable[Node], sizes: Sizes) -> int:
    def length(dim: Dim) -> int:
        try:
            return dims.evaluate(dim, sizes)
        except (KeyError, ZeroDivisionError):
            return 1

    return sum(math.prod(map(length, shape)) for shape in _shapes(nodes))


def _shapes(nodes: Iterable[Node]) -> Iterator[Sequence[Dim]]:
    values = (value for node in nodes for value in node.outputs if not value.is_constant)
    return (value.type.shape or () for value in values if isinstance(value.type, TensorType))
