"""Where cases come from: a pass's patterns or operator types, examples, and earlier cases."""

from __future__ import annotations

import functools
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ge import ops
from ge.graph import Graph, TensorType
from ge.passes import DecomposePass, Pattern, PatternFusionPass
from ge.passes._config import PatternMatcherConfig
from ge.testing._fuzzing._cases import FLOAT, Case
from ge.testing._fuzzing._conditioned import ConditionedDrawing
from ge.testing._fuzzing._drawing import Drawing
from ge.testing._fuzzing._mutating import mutated

_DRAWS_PER_CASE = 20
_DEFIANT_SHARE = 0.15  # of the drawings, which ignore the pattern's conditions
_MUTATED_SHARE = 0.2, 0.7  # while the pass rewrites often, and while it does seldom

_Drawer = Callable[[], Drawing]


class CaseSource:
    """Draws cases for one pass. Raises `TypeError` if there is nothing to start from."""

    def __init__(self, cls: type, examples: Sequence[Graph], seed: int) -> None:
        self._rng = random.Random(seed)
        self._templates: list[Pattern | Graph] = []
        self._examples, self._config = examples, PatternMatcherConfig()
        if issubclass(cls, PatternFusionPass):
            instance = cls()
            self._config = instance._matcher_config
            found = instance.patterns()
            self._templates = [p if isinstance(p, Pattern) else Pattern(p) for p in found]
        elif issubclass(cls, DecomposePass):
            self._templates = [
                graph for op_type in cls.op_types for graph in _single_nodes(op_type)
            ]
        self._templates += examples
        if not self._templates:
            raise TypeError(
                f"{cls.__name__} has no patterns; give a graph that it rewrites: "
                f"fuzz_pass({cls.__name__}, trace(...))"
            )
        self._latest: tuple[Case, _Drawer] | None = None
        self._rewritten: list[tuple[Case, _Drawer]] = []

    def cases(self, count: int) -> Iterator[Case]:
        """Up to `count` cases; fewer if few drawings give a valid graph."""
        rng, given = self._rng, 0
        for _ in range(count * _DRAWS_PER_CASE):
            is_seldom = 2 * len(self._rewritten) < given
            if self._rewritten and rng.random() < _MUTATED_SHARE[is_seldom]:
                parent, drawer = rng.choice(self._rewritten)
                case = mutated(parent, drawer(), rng)
            else:
                drawer = self._drawer(rng.choice(self._templates))
                case = drawer().case()
            if case is not None:
                self._latest = case, drawer
                yield case
                if (given := given + 1) == count:
                    return

    def note_rewritten(self) -> None:
        """The pass rewrote the latest case, so its neighbours are worth trying."""
        assert self._latest is not None
        self._rewritten.append(self._latest)

    def _drawer(self, template: Pattern | Graph) -> _Drawer:
        rng = self._rng
        if isinstance(template, Graph):
            is_example = any(template is example for example in self._examples)
            return functools.partial(Drawing, template, is_example, rng)
        plain = template.variant(rng.randrange)
        if rng.random() < _DEFIANT_SHARE:
            return functools.partial(Drawing, plain.graph, False, rng)
        return functools.partial(ConditionedDrawing, plain, self._config, rng)


def _single_nodes(op_type: str) -> Iterator[Graph]:
    """A node with no optional input, one with the first, and so on."""
    declared = ops.lookup(op_type)
    fields = declared.prototype.inputs
    optional = [f for f in fields if f.kind == "optional" and f.name not in declared.device_only]
    for count in range(len(optional) + 1):
        graph, inputs = Graph(op_type), list[Any]()
        for port in fields:
            if port.kind == "optional" and port not in optional[:count]:
                inputs.append(None)
                continue
            width = 2 if port.kind == "dynamic" else 1
            values = [graph.add_input(TensorType(FLOAT, None), port.name) for _ in range(width)]
            inputs.append(values if port.kind == "dynamic" else values[0])
        counted = any(attr.name == "N" for attr in declared.prototype.attrs)
        node = ops.add_op(graph, op_type, inputs, {"N": 2} if counted else {}, dynamic_outputs=2)
        splits = declared.prototype.outputs[0].kind == "dynamic"
        graph.set_outputs(node.outputs if splits else node.outputs[:1])
        yield graph
