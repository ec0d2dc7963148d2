"""Products with block-quantised weights, which stay at 2, 4 or 8 bits until they are in a register.

A panel holds one vector's worth of columns. It lies word after word: a lane's 32-bit word has that
column's next few weights along the depth. Each block of the depth has a scale and a zero point for
each column, in panels of their own.

A task is a block of rows times a few panels. Rows go in register tiles, which share the work of
unpacking a word, and those left over go singly: so does the one row of a decoding step, which is
bound by how fast the weights arrive.

With float activations, each weight is dequantised and multiplied. With activations that
`QuantizeBlocks` has made int8, a block is summed in integers and scaled once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ge.graph import Dim, DType, dims
from ge_engine_cpu._codegen.dot_products import DotProduct, dot_product
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import (
    F32,
    I8,
    I16,
    I32,
    U8,
    Index,
    Val,
    across_lanes,
    intrinsic,
    maximum,
    multiply_add,
    select,
    shuffle,
)
from ge_engine_cpu._kernels.kernel import Kernel
from ge_engine_cpu._kernels.site import Site
from ge_engine_cpu._kernels.step import Step, block_of
from ge_engine_cpu._target import Target
from ge_engine_cpu._tensors.views import View

_ROWS_PER_TASK = 128
_PANELS_PER_TASK = 4  # enough to write whole cache lines of the result
_RUN = 32  # elements of the depth whose products with 4-bit weights still fit int16 sums
_PREFETCH_BYTES = 2048


def byte_product(target: Target) -> DotProduct | None:
    """The best instruction for small unsigned weights times int8 activations."""
    return dot_product(target, U8) or dot_product(target, I8) or dot_product(target, U8, I16)


@dataclass(eq=False, kw_only=True)
class QuantizeBlocks(Step):
    """Round each block of a row of `x` to int8, so that its largest magnitude becomes 127.

    `factors` [row, block, 2] gets the block's scale, and minus the sum of its integers. In `out`,
    the elements are in the order in which shifting a word of weights brings their partners down.
    """

    x: View
    factors: View
    bits: int

    takes_epilogue = False

    @property
    def sources(self) -> list[View]:
        return [self.x]

    @property
    def writes(self) -> list[View]:
        return [self.out, self.factors]

    @property
    def cycles(self) -> Dim:
        return self.out.size

    def emit(self, k: Kernel) -> None:
        (rows, blocks, size), width, per_byte = self.x.shape, 16, 8 // self.bits
        assert isinstance(size, int)
        order = [
            word + byte * per_byte + field
            for word in range(0, width, 4 * per_byte)
            for field in range(per_byte)
            for byte in range(4)
        ]
        for task in k.tasks([(0, rows)]):
            for block in k.range(0, k.size(blocks)):
                place = {**task, 1: block}
                x, out, factors = (k.element(v, place) for v in (self.x, self.out, self.factors))
                peaks, sums = (Variable(k.constant(0, dtype, width)) for dtype in (F32, I32))
                for start in k.range(0, size, width):
                    peaks.value = maximum(peaks.value, abs((x + start).load(width)))
                peak = across_lanes(maximum, peaks.value)
                inverse = select(peak > 2.0**-120, 127.0 / peak, 0.0)
                for start in k.range(0, size, width):
                    steps = intrinsic("rint", (x + start).load(width) * inverse).to(I32)
                    (out + start).store(shuffle(steps, steps, order).to(I8))
                    sums.value += steps
                factors.store(peak / 127.0)
                (factors + 1).store((-across_lanes(Val.__add__, sums.value)).to(F32))


@dataclass(eq=False, kw_only=True)
class BlockProduct(Step):
    """out[row, n] = sum over the depth of x[row, block, :] * (weights - zeros) * scales."""

    x: View  # [row, block, element], float32 or int8
    factors: View | None  # from `QuantizeBlocks`, if `x` is int8
    weights: View  # [panel, block, word, byte]
    scales: View  # [panel, block, lane]
    zeros: View | None  # like `scales`; by default the middle of the range
    bits: int

    @property
    def sources(self) -> list[View]:
        views = (self.x, self.factors, self.weights, self.scales, self.zeros)
        return [view for view in views if view is not None]

    @property
    def lane_axis(self) -> int:
        return 1

    @property
    def flops(self) -> Dim:
        return 2 * self.x.size * self.out.shape[1]

    @property
    def cycles(self) -> Dim:
        return self.flops // (32 if self.factors is None else 80) + self.weights.size // 6

    def emit(self, k: Kernel) -> None:
        (rows, columns), panels = self.out.shape, self.weights.shape[0]
        tile = _FloatTile(self, k) if self.factors is None else _IntegerTile(self, k)
        width = _PANELS_PER_TASK * k.lanes
        sums = k.scratch(F32, tile.height * width)
        loops = enumerate([dims.ceil_div(rows, _ROWS_PER_TASK), dims.ceil_div(columns, width)])
        with k.flushing_denormals():
            for task in k.tasks(list(loops)):
                first_panel, panel_count = block_of(k, task[1], panels, _PANELS_PER_TASK)
                first_column, column_count = block_of(k, task[1], columns, width)
                for top, height in _tiles(
                    k, *block_of(k, task[0], rows, _ROWS_PER_TASK), tile.height
                ):
                    for panel in k.range(0, panel_count):
                        totals = tile.multiply(
                            [top + n for n in range(height)], first_panel + panel
                        )
                        for n, total in enumerate(totals):
                            (sums + n * width + panel * k.lanes).store(total)
                    for row in k.range(0, height):
                        for start, mask in k.vectors(column_count, k.lanes):
                            site = Site(k, {0: top + row, 1: first_column + start}, 1, mask)
                            self.finish(site, (sums + row * width + start).load(k.lanes))


def _tiles(k: Kernel, first: Index, count: Index, height: int) -> Iterator[tuple[Index, int]]:
    """Loop over whole tiles of rows, and then over single rows: each one's top and height."""
    whole = count - (count & (height - 1))
    for row in k.range(0, whole, height):
        yield first + row, height
    for row in k.range(whole, count):
        yield first + row, 1


class _Tile:
    """The sums of a few rows times one panel, in registers."""

    height: int

    def __init__(self, step: BlockProduct, k: Kernel) -> None:
        self.step, self.k = step, k
        size = step.x.shape[2]
        assert isinstance(size, int)
        self.block_size, self.per_word = size, 32 // step.bits

    def multiply(self, rows: Sequence[Index], panel: Index) -> list[Val]:
        raise NotImplementedError

    def _blocks(self, panel: Index, prefetch: bool) -> Iterator[tuple[Index, Pointer, Val, Val]]:
        """Loop over a panel's blocks: each one's number, words, scales and zero points."""
        k, step = self.k, self.step
        for block in k.range(0, k.size(step.x.shape[1])):
            place = {0: panel, 1: block}
            words, scales = k.element(step.weights, place), k.element(step.scales, place)
            if prefetch:
                for line in range(0, min(4 * k.lanes * self.block_size // self.per_word, 1024), 64):
                    (words + _PREFETCH_BYTES + line).prefetch()
                (scales + _PREFETCH_BYTES // 16).prefetch()
            zeros = k.constant(2 ** (step.bits - 1), F32, k.lanes)
            if step.zeros is not None:
                zeros = k.element(step.zeros, place).load(k.lanes).to(F32)
            yield block, words.as_type(I32), scales.load(k.lanes), zeros

    def _zeros(self, count: int, dtype: DType = F32) -> list[Variable]:
        return [Variable(self.k.constant(0, dtype, self.k.lanes)) for _ in range(count)]


class _FloatTile(_Tile):
    def __init__(self, step: BlockProduct, k: Kernel) -> None:
        super().__init__(step, k)
        self.height = 8

    def multiply(self, rows: Sequence[Index], panel: Index) -> list[Val]:
        k, bits = self.k, self.step.bits
        chains = 4 if len(rows) == 1 else 1  # so that no addition waits for the one before
        totals = [self._zeros(chains) for _ in rows]
        for block, words, scales, zeros in self._blocks(panel, prefetch=len(rows) == 1):
            offsets = -(zeros * scales)
            for word in k.range(0, self.block_size // self.per_word):
                packed = (words + word * k.lanes).load(k.lanes)
                for field in range(self.per_word):
                    steps = packed >> field * bits & 2**bits - 1
                    weight = multiply_add(steps.to(F32), scales, offsets)
                    for row, chain in zip(rows, totals, strict=True):
                        x = k.element(self.step.x, {0: row, 1: block, 2: word * self.per_word})
                        total = chain[field % chains]
                        total.value = multiply_add((x + field).load(), weight, total.value)
        return [sum((total.value for total in chain[1:]), chain[0].value) for chain in totals]


class _Digit(NamedTuple):
    """Bits of each byte of a word that one instruction takes as its unsigned operand."""

    shifts: Sequence[int]  # one for each weight in a byte
    mask: int
    worth: int


class _IntegerTile(_Tile):
    def __init__(self, step: BlockProduct, k: Kernel) -> None:
        super().__init__(step, k)
        instruction = byte_product(k.target)
        assert instruction is not None
        self.height, self._instruction = k.target.registers // 4, instruction
        if step.bits < 8 or (instruction.left, instruction.result) == (U8, I32):
            self._digits = [_Digit(range(0, 8, step.bits), 2**step.bits - 1, 1)]
        else:  # whole bytes would saturate, or be taken as signed
            self._digits = [_Digit([0], 15, 1), _Digit([4], 15, 16)]

    def multiply(self, rows: Sequence[Index], panel: Index) -> list[Val]:
        k, step, totals = self.k, self.step, self._zeros(len(rows))
        assert step.factors is not None
        for block, words, scales, zeros in self._blocks(panel, prefetch=len(rows) == 1):
            dots = self._zeros(len(rows), I32)
            for first in k.range(0, self.block_size, _RUN):
                xs = [k.element(step.x, {0: row, 1: block, 2: first}).as_type(I32) for row in rows]
                for digit in self._digits:
                    run = self._run(words + first // self.per_word * k.lanes, xs, digit)
                    for dot, more in zip(dots, run, strict=True):
                        dot.value += more
            for row, dot, total in zip(rows, dots, totals, strict=True):
                factors = k.element(step.factors, {0: row, 1: block})
                centred = multiply_add(zeros, (factors + 1).load(), dot.value.to(F32))
                total.value = multiply_add(centred, scales * factors.load(), total.value)
        return [total.value for total in totals]

    def _run(self, words: Pointer, xs: Sequence[Pointer], digit: _Digit) -> list[Val]:
        """For each row, the int32 sums over up to `_RUN` elements of the depth."""
        k, instruction = self.k, self._instruction
        sums = [
            k.constant(0, instruction.result, 4 * k.lanes // instruction.result.itemsize)
        ] * len(xs)
        for word in range(min(self.block_size, _RUN) // self.per_word):
            packed = (words + word * k.lanes).load(k.lanes)
            for field, shift in enumerate(digit.shifts):
                weights = packed if digit.mask == 255 else packed >> shift & digit.mask * 0x01010101
                for n, x in enumerate(xs):
                    four = (x + word * len(digit.shifts) + field).load().splat(k.lanes)
                    sums[n] = instruction.add(sums[n], weights, four)
        if instruction.result == I32:
            return [total * digit.worth for total in sums]
        pairs = dot_product(k.target, I16)
        assert pairs is not None
        worth, nothing = k.constant(digit.worth, I16, 2 * k.lanes), k.constant(0, I32, k.lanes)
        return [pairs.add(nothing, total, worth) for total in sums]
