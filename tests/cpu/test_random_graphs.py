"""Whatever fuses with whatever, at sizes that the compiler never saw, the host engine agrees."""

import contextlib
import os
import random

import numpy as np
import pytest

import ge.compiler
from ge import ops
from ge.error import GeError
from ge.graph import Graph, TensorType, dims
from tests.cpu.harness import sample

GRAPHS = int(os.environ.get("GE_RANDOM_GRAPHS", "25"))


class RandomGraph:
    """Tries random operators on random values, and keeps those that inference accepts."""

    def __init__(self, seed):
        self.random, self.graph = random.Random(seed), Graph()
        sizes = [self.pick(1, 2, "n"), self.pick(3, 8, 20), *(self.pick(1, 6, 9, n) for n in "hw")]
        self.shape = tuple(dims.symbol(size) if isinstance(size, str) else size for size in sizes)
        self.values = [self.graph.add_input(TensorType(np.dtype("f4"), self.shape))]
        while len(self.values) < 12:
            with contextlib.suppress(GeError, ArithmeticError, IndexError, TypeError, ValueError):
                self.values.append(self.grow(self.pick(*self.values[-3:])))
        outputs = {*self.values[-2:], self.pick(*self.values)}
        self.graph.set_outputs([value for value in self.values if value in outputs])

    def pick(self, *choices):
        return self.random.choice(choices)

    def weight(self, *shape):
        return self.graph.add_constant(sample(shape, seed=self.random.randrange(99)) / 3)

    def op(self, type, *inputs, **attrs):
        def value(item):
            return self.graph.add_constant(item) if isinstance(item, int | tuple) else item

        node = ops.add_op(self.graph, type, [*map(value, inputs)], attrs)
        try:
            ops.infer_node(node)
        except GeError:
            self.graph.remove_node(node)
            raise
        return node.outputs[0]

    def grow(self, x):
        pick, op, other = self.pick, self.op, self.pick(*self.values)
        axis, side = self.random.randrange(x.rank), pick(1, 2, 3)
        window = {
            "strides": [1, 1, pick(1, 1, 2), pick(1, 1, 2)],
            "pads": [self.random.randrange(side) for _ in range(4)],
            "data_format": "NCHW",
        }
        match self.random.randrange(17):
            case 0 | 1:
                return op(pick("Relu", "Tanh", "Sigmoid", "Neg", "GeluV2"), x)
            case 2 | 3:
                return op(pick("Add", "Sub", "Mul", "Maximum"), x, other)
            case 4:
                return op("Add", x, self.weight(*(pick(1, n) for n in x.shape[axis:])))
            case 5 | 6:
                groups = pick(1, 1, x.shape[1])
                filter = self.weight(groups * pick(1, 2, 35), x.shape[1] // groups, side, side)
                return op("Conv2D", x, filter, groups=groups, **window)
            case 7:
                return op(pick("MaxPoolV3", "AvgPoolV2"), x, ksize=[1, 1, side, side], **window)
            case 8:
                return op("BatchMatMul", x, self.weight(x.shape[-1], pick(1, 6, 20)))
            case 9:
                scores = op("BatchMatMul", x, other, adj_x2=True)
                return pick(scores, op("BatchMatMul", op("SoftmaxV2", scores), other))
            case 10:
                return op("Transpose", x, tuple(self.random.sample(range(x.rank), x.rank)))
            case 11:
                return op("ConcatD", [x, other], concat_dim=axis)
            case 12:
                return op(
                    "StridedSliceV2", x, (pick(0, 1, -2),), (pick(5, -1, 2**40),), (axis,), (side,)
                )
            case 13:
                return op(pick("ReduceSum", "ReduceMean"), x, (axis,), keep_dims=pick(True, False))
            case 14:
                merged = op("FlattenV2", x, axis=axis, end_axis=min(axis + 1, x.rank - 1))
                return pick(merged, op("Reshape", op("Relu", merged), op("Shape", x)))
            case 15:
                return op("PadV3", x, tuple(pick(0, 0, 1, 2, -1) for _ in range(2 * x.rank)))
        return op("SoftmaxV2", x, axes=[axis])


@pytest.mark.parametrize("seed", range(GRAPHS))
def test_a_random_graph(seed):
    made = RandomGraph(seed)
    native, host = (
        ge.compiler.compile(made.graph, {"ge.engine": name}) for name in ("cpu", "host")
    )
    native.threads = 2
    for sizes in ([2, 6, 9], [1, 1, 1], [3, 20, 6], [0, 9, 9], [1, 9, 20]):
        named = dict(zip("nhw", sizes, strict=True))
        x = sample(tuple(dims.evaluate(size, named) for size in made.shape))
        try:
            expected = host.run([x])
        except GeError:
            with contextlib.suppress(GeError):  # it may know better, but must not crash
                native.run([x])
            continue
        for got, wanted in zip(native.run([x]), expected, strict=True):
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-3 * scale, strict=True)
