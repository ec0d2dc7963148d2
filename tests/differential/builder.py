"""Growing a random graph, node by node."""

import contextlib
import math
import random

import numpy as np
from onnx import helper

from tests.differential.cases import Case, reads
from tests.differential.oracle import Oracle
from tests.differential.values import (
    BF16,
    BOOL,
    F16,
    F32,
    F64,
    FEEDS,
    I8,
    I32,
    I64,
    MOST_ELEMENTS,
    ONE,
    PRECISIONS,
    U8,
    Unfit,
    Value,
    fixed,
    is_fixed,
    need,
)

SIZES = [1, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 13, 15, 16, 17, 24, 31, 32, 33, 48, 49, 65]
"""Around the widths of vectors and tiles."""
SMALL_SIZES = SIZES[:12]
MOST_NODES = 25

RULES = []


def rule(weight):
    """Register `function(builder, x)`, which adds a node or a few that read `x`, or is `Unfit`."""

    def register(function):
        RULES.extend([function] * weight)
        return function

    return register


class Builder:
    """All that it draws follows from the seed."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.pick, self.between = self.random.choice, self.random.randint
        self.opset = self.pick([13, 17, 18, 19, 20, 21, 22, 23, 23, 24, 24])
        self.is_dynamic, self.allows_empty = self.chance(0.5), self.chance(0.1)
        self.dtype = self.pick([F32] * 12 + [F16] * 3 + [BF16] * 2 + [I32, I64, I64, F64, U8, I8])
        self.values, self.nodes = {}, []
        self.pool = []  # the values that later nodes may read
        self.depth = 0  # of subgraphs
        self._oracle = Oracle(self.opset, self.numbers, self.allows_empty)

    def case(self):
        while not self.nodes:
            self.pool = [self.tensor(self._first_shape(), self.dtype, constant=False)]
            self.grow(self.between(3, MOST_NODES))
        read = {name for node in self.nodes for name in reads(node)}
        made = [name for node in self.nodes for name in node.output]
        outputs = [name for name in made if name not in read or self.chance(0.07)]
        return Case(self.nodes, outputs, self.values, self.opset)

    def grow(self, count):
        """Apply rules until there are `count` nodes, or it seems that none fits."""
        for _ in range(16 * count):
            old_nodes, old_pool = len(self.nodes), len(self.pool)
            x = self.pool[-1] if self.chance(0.65) else self.pick(self.pool)
            try:
                self.pick(RULES)(self, x)
                need(len(self.nodes) <= MOST_NODES)
            except Unfit:
                del self.nodes[old_nodes:], self.pool[old_pool:]
            if len(self.nodes) >= count:
                break

    @contextlib.contextmanager
    def subgraph(self, *first):
        """Nodes go to the list that this gives. They may read `first` and the outer values."""
        outer = self.nodes, self.pool, self.depth
        self.nodes, self.pool, self.depth = [], [*self.pool, *first], self.depth + 1
        try:
            yield self.nodes
        finally:
            self.nodes, self.pool, self.depth = outer

    # Nodes

    def add(self, op, *inputs, outputs=1, pooled=True, **attributes):
        """Give the node's value, or a list of them. An input or attribute of None is left out."""
        names = [f"v{len(self.values) + n}" for n in range(outputs)]
        read = [value.name if value else "" for value in inputs]
        while not read[-1]:
            read.pop()
        node = helper.make_node(op, read, names, **attributes)
        results = self._oracle.evaluate(node, self.values)
        self.values.update(zip(names, results, strict=True))
        self.nodes.append(node)
        self.pool += [value for value in results if pooled and value.is_finite]
        return results[0] if outputs == 1 else results

    def cast(self, x, dtype):
        return self.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(dtype))

    def reduce(self, op, x, axes, keepdims=1):
        if axes is not None and (self.opset >= 18 or op == "ReduceSum"):
            return self.add(op, x, self.const(axes), keepdims=keepdims)
        return self.add(op, x, axes=axes, keepdims=keepdims)

    def shape_of(self, x):
        return self.add("Shape", x, pooled=False)

    def swapped(self, x):
        """With its last two axes exchanged."""
        return self.add("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])

    # Inputs and constants

    def leaf(self, data, constant=False):
        """A value that no node makes, from an array for each feed."""
        value = Value(f"v{len(self.values)}", data, data, constant=constant)
        self.values[value.name] = value
        return value

    def const(self, elements, dtype=I64):
        return self.leaf([np.asarray(elements, dtype)] * FEEDS, constant=True)

    def tensor(self, shape, dtype, scale=1.0, constant=None, span=None):
        """Random elements, from the half-open `span` if that is given."""
        shape = [fixed(size) if isinstance(size, int) else size for size in shape]
        constant = self.chance(0.6) if constant is None else constant
        constant = constant and all(map(is_fixed, shape))

        def draw(feed):
            sizes = [size[feed] for size in shape]
            need(math.prod(sizes) <= MOST_ELEMENTS)
            if dtype not in PRECISIONS:
                usual = {BOOL: (0, 2), U8: (0, 256), I8: (-128, 128)}.get(dtype, (-9, 10))
                return np.asarray(self.numbers.integers(*(span or usual), sizes)).astype(dtype)
            floats = self.numbers.uniform(*span, sizes) if span else self.numbers.normal(size=sizes)
            return np.asarray(floats * scale).astype(dtype)

        return self.leaf([draw(0)] * FEEDS if constant else [*map(draw, range(FEEDS))], constant)

    def partner(self, x, dtype=None, may_enlarge=True):
        """Something that broadcasts with `x`: an earlier value, or a new one."""
        dtype = dtype or x.dtype
        fitting = [value for value in self.pool if value.dtype == dtype and _broadcasts(value, x)]
        if fitting and may_enlarge and self.chance(0.5):
            return self.pick(fitting)
        shape = [size if self.chance(0.6) else ONE for size in x.shape]
        if may_enlarge and self.chance(0.15):
            pairs = zip(x.shape, shape, strict=True)
            shape = [self.size([2, 3, 5]) if own == ONE else size for own, size in pairs]
        elif self.is_dynamic and self.chance(0.1):  # a size that is 1 in only some feeds
            shape = [tuple(self.pick([1, n]) for n in size) for size in shape]
        return self.tensor(shape[self.pick([0, 0, self.between(0, x.rank)]) :], dtype)

    # Choices

    def chance(self, probability):
        return self.random.random() < probability

    def flag(self):
        return self.between(0, 1)

    def maybe(self, value, probability=0.5):
        return value if self.chance(probability) else None

    def shuffled(self, items):
        return self.random.sample(items, len(items))

    def size(self, choices=SIZES, varying=0.4):
        choices = [*choices, *[0] * (len(choices) // 5 if self.allows_empty else 0)]
        if self.is_dynamic and self.chance(varying):
            return tuple(self.pick(choices) for _ in range(FEEDS))
        return fixed(self.pick(choices))

    def axis(self, x):
        need(x.rank)
        return self.between(-x.rank, x.rank - 1)

    def axes(self, x):
        need(x.rank)
        chosen = self.random.sample(range(x.rank), self.between(1, min(x.rank, 3)))
        return [axis - x.rank * self.chance(0.3) for axis in chosen]

    def _first_shape(self):
        while True:
            if self.chance(0.5):
                channels = fixed(self.pick([1, 2, 3, 4, 6, 8, 12, 16, 17, 32, 32, 35, 48, 64]))
                sides = [self.size(range(1, 34)) for _ in range(self.pick([1, 2, 2, 2, 2, 3]))]
                shape = [self.size([1, 1, 2, 3]), channels, *sides]
            else:
                shape = [self.size() for _ in range(self.pick([0, 1, 2, 2, 3, 3, 3, 4, 4, 5]))]
            if all(math.prod(sizes) <= MOST_ELEMENTS // 2 for sizes in zip(*shape, strict=True)):
                return shape


def _broadcasts(x, y):
    pairs = zip(reversed(x.shape), reversed(y.shape), strict=False)
    return all(a == b or ONE in (a, b) for a, b in pairs)
