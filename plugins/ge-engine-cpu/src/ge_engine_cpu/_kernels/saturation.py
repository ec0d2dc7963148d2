"""Exact sums from AVX2's product of bytes, which is quicker than that of int16 but saturates.

The instruction adds each pair of products in an int16. That overflows only where two large weights
of one sign meet two large activations, which is rare. For each pair along the depth, two bytes tell
whether it might:

    the excess of a tile of rows: by how much its two activations may add up to more than 255
    the headroom of a panel: the most excess with which none of its columns overflows

Where the excess is above the headroom, that step is computed again, and what it lost is added to
the sums.
"""

import functools
from collections.abc import Iterator, Sequence

from ge.graph import Dim, dims
from ge_engine_cpu._codegen.dot_products import add_pairs, dot_product
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import (
    I16,
    I32,
    U8,
    U16,
    Index,
    Val,
    intrinsic,
    lane_bits,
    maximum,
    regrouped,
    trailing_zeros,
)
from ge_engine_cpu._kernels.kernel import Kernel
from ge_engine_cpu._kernels.tiles import Tile

PAIRS = 2  # in a step along the depth


class Repairs:
    """Follows one tile of rows after another through a piece of the depth.

    `loops` has the size and the rows' stride of each loop over the longest piece, outermost first.
    The innermost one goes through neighbouring elements.
    """

    def __init__(self, k: Kernel, tile: Tile, loops: Sequence[tuple[Dim, Dim]]) -> None:
        self._k, self._tile, self._loops = k, tile, loops
        self._excess = k.scratch(U8, (dims.product(size for size, _ in loops) + k.lanes) * PAIRS)

    def measure(self, left: Sequence[Pointer], steps: Index) -> None:
        """Note the excess of these rows."""
        k = self._k
        run = k.size(self._loops[-1][0]) if len(self._loops) > 1 else steps
        (self._excess + steps * PAIRS).store(k.constant(0, U8, k.lanes * PAIRS))
        for number in k.range(0, steps // run if len(self._loops) > 1 else 1):
            rows = self._words(left, number * run)
            for start, mask in k.vectors(run, k.lanes):
                each = (regrouped((row + start).load(k.lanes, mask), U8) for row in rows)
                pairs = regrouped(functools.reduce(maximum, each), U16)
                excess = intrinsic("usub.sat", pairs & 0xFF, ~pairs >> 8)
                (self._excess + (number * run + start) * PAIRS).store(excess.to(U8))

    def mend(
        self,
        sums: Sequence[Pointer],
        left: Sequence[Pointer],
        panel: Pointer,
        headroom: Pointer,
        steps: Index,
    ) -> None:
        """To the `sums` of the measured rows with a panel, add what saturation took."""
        lanes, width = self._k.lanes, self._tile.width
        for step in self._risky_steps(headroom, steps):
            starts = range(0, width, lanes)
            columns = [(panel.as_type(I32) + step * width + n).load(lanes) for n in starts]
            for row, word in zip(sums, self._words(left, step), strict=True):
                four = word.load().splat(lanes)
                for start, weights in zip(starts, columns, strict=True):
                    (row + start).store(_with_loss((row + start).load(lanes), four, weights))

    def _risky_steps(self, headroom: Pointer, steps: Index) -> Iterator[Index]:
        """Loop over the steps where the excess is above the headroom."""
        k, count = self._k, self._k.lanes * PAIRS
        for start in k.range(0, steps, k.lanes):
            excess, room = ((each + start * PAIRS).load(count) for each in (self._excess, headroom))
            pending = Variable(lane_bits(excess > room))
            with k.loop() as loop:
                loop.until(pending.value.equals(0))
                step = trailing_zeros(pending.value) // PAIRS
                pending.value &= k.index(-1) << (step + 1) * PAIRS
                yield start + step

    def _words(self, left: Sequence[Pointer], step: Index) -> list[Pointer]:
        """Where each row has its four bytes for a step."""
        k, sizes, strides = self._k, *zip(*self._loops, strict=True)
        indexes = k.unravel(step, list(enumerate(sizes)))
        offset = sum(indexes[axis] * k.size(stride) for axis, stride in enumerate(strides))
        return [(row + offset).as_type(I32) for row in left]


def _with_loss(total: Val, left: Val, right: Val) -> Val:
    """`total` plus what the instruction loses of this product. One byte alone cannot saturate."""
    instruction = dot_product(total.f.target, U8, I16)
    assert instruction is not None
    even, odd = (instruction.products(left & half, right) for half in (0x00FF00FF, ~0x00FF00FF))
    loss = even + odd - intrinsic("sadd.sat", even, odd)  # an int16 holds it, though the sum wraps
    return add_pairs(total, loss)
