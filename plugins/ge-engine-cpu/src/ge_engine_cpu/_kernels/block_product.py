"""Products with block-quantised weights, which stay at 2, 4 or 8 bits until they are in a register.

Layout. A panel holds one vector's worth of columns. It lies word after word: a lane's 32-bit word
has that column's next few weights along the depth. Each block of the depth has a scale and a zero
point for each column, in panels of their own.

Algorithm. With float activations, each weight is dequantised and multiplied. With activations that
`QuantizeBlocks` has made int8, a block is summed in integers, starting from the correction for its
zero point, and then scaled once.

Loop order. A task is a block of rows times four panels, and the depth is the innermost loop.
- Rows go in register tiles, one panel at a time, so that they share the work of unpacking a word.
- A row that is left over goes through all four panels at once.
- With too few rows for a tile, as in a decoding step, speed depends on how fast the weights arrive.
  A core reads four distant streams faster than one. So a task then takes one panel from each
  quarter of the matrix, and the next task continues each of the four streams.
"""

from __future__ import annotations

from collections.abc import Sequence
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
    least,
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
_PANELS_PER_TASK = 4
_RUN = 32  # elements of the depth whose products with 4-bit weights still fit int16 sums
_PREFETCH_BYTES = 512  # in each stream of weights
_PREFETCH_BLOCKS = 8  # in each stream of scales


def byte_product(target: Target) -> DotProduct | None:
    """The best instruction for small unsigned weights times int8 activations."""
    return dot_product(target, U8) or dot_product(target, I8) or dot_product(target, U8, I16)


@dataclass(eq=False, kw_only=True)
class QuantizeBlocks(Step):
    """Round each block of a row of `x` to int8, so that its largest magnitude becomes 127.

    `factors` [row, block, 3] gets the block's scale, minus the sum of its integers, and that times
    the default zero point, as the bits of an int32. In `out`, the elements are in the order in
    which shifting a word of weights brings their partners down. A task is a row.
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
                correction = -across_lanes(Val.__add__, sums.value)
                (factors + 1).store(correction.to(F32))
                (factors + 2).as_type(I32).store(correction << self.bits - 1)


@dataclass(eq=False, kw_only=True)
class BlockProduct(Step):
    """out[row, n] = sum over the depth of x[row, block, :] * (weights - zeros) * scales."""

    x: View  # [row, block, element], float32 or int8
    factors: View | None = None  # from `QuantizeBlocks`, if `x` is int8
    weights: View  # [panel, block, word, byte]
    scales: View  # [panel, block, lane]
    zeros: View | None  # like `scales`; by default the middle of the range
    bits: int
    signed: bool = False  # whether `weights` are in two's complement; `zeros` never are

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
        (rows, columns), last_panel = self.out.shape, k.size(self.weights.shape[0] - 1)
        tile = _FloatTile(self, k) if self.factors is None else _IntegerTile(self, k)
        width = _PANELS_PER_TASK * k.lanes
        sums, across = k.scratch(F32, tile.height * width), dims.ceil_div(columns, width)
        streaming = k.index(k.size(rows)) < tile.height
        with k.flushing_denormals():
            for task in k.tasks([(0, dims.ceil_div(rows, _ROWS_PER_TASK)), (1, across)]):
                first = select(streaming, task[1], task[1] * _PANELS_PER_TASK)
                spacing = select(streaming, k.size(across), 1)
                first_row, count = block_of(k, task[0], rows, _ROWS_PER_TASK)
                whole = count - (count & (tile.height - 1))
                panels = [least(first + spacing * n, last_panel) for n in range(_PANELS_PER_TASK)]
                for row in k.range(0, whole, tile.height):
                    numbers = [first_row + row + n for n in range(tile.height)]
                    for n in k.range(0, least(last_panel + 1 - first, _PANELS_PER_TASK)):
                        tile.multiply(numbers, [first + n], sums + n * k.lanes, width)
                    self._finish_rows(k, sums, first_row + row, tile.height, first, spacing)
                for row in k.range(whole, count):
                    tile.multiply([first_row + row], panels, sums, width)
                    self._finish_rows(k, sums, first_row + row, 1, first, spacing)

    def _finish_rows(
        self, k: Kernel, sums: Pointer, top: Index, rows: int, first_panel: Val, spacing: Val
    ) -> None:
        columns = self.out.shape[1]
        assert isinstance(columns, int)
        for row in k.range(0, rows):
            for n in k.range(0, _PANELS_PER_TASK):
                column = (first_panel + spacing * n) * k.lanes
                total = sums + (row * _PANELS_PER_TASK + n) * k.lanes
                for whole in k.branches(column <= columns - k.lanes):
                    if whole or columns % k.lanes:
                        mask = None if whole else k.first_lanes(columns % k.lanes, k.lanes)
                        with k.when(whole or column < columns):
                            site = Site(k, {0: top + row, 1: column}, 1, mask)
                            self.finish(site, total.load(k.lanes))


class _Tile:
    """The sums of some rows times some panels, in registers."""

    height: int

    def __init__(self, step: BlockProduct, k: Kernel) -> None:
        self.step, self.k = step, k
        size = step.x.shape[2]
        assert isinstance(size, int)
        self.block_size, self.per_word = size, 32 // step.bits

    def multiply(
        self, rows: Sequence[Index], panels: Sequence[Index], sums: Pointer, stride: int
    ) -> None:
        """Store a vector for each panel in `sums`, whose rows are `stride` apart."""
        k, step = self.k, self.step
        totals = [self._zeros(len(rows)) for _ in panels]
        for block in k.range(0, k.size(step.x.shape[1])):
            for panel, own in zip(panels, totals, strict=True):
                place = {0: panel, 1: block}
                words, scales = k.element(step.weights, place), k.element(step.scales, place)
                if len(rows) == 1:
                    self._prefetch(words, scales)
                zeros = None if step.zeros is None else k.element(step.zeros, place).load(k.lanes)
                self._add_block(own, rows, block, words.as_type(I32), scales.load(k.lanes), zeros)
        for column, own in enumerate(totals):
            for row, total in enumerate(own):
                (sums + row * stride + column * k.lanes).store(total.value)

    def _add_block(
        self,
        totals: Sequence[Variable],
        rows: Sequence[Index],
        block: Index,
        words: Pointer,
        scales: Val,
        zeros: Val | None,
    ) -> None:
        """Add one block of one panel to each row's total."""
        raise NotImplementedError

    def _word(self, words: Pointer, number: Index) -> Val:
        """The next few weights of each column, counted from the lowest integer."""
        packed, bits = (words + number * self.k.lanes).load(self.k.lanes), self.step.bits
        signs = sum(1 << bit for bit in range(bits - 1, 32, bits)) - 2**32  # as an int32
        return packed ^ signs if self.step.signed else packed

    def _prefetch(self, words: Pointer, scales: Pointer) -> None:
        block_bytes = 4 * self.k.lanes * self.block_size // self.per_word
        for line in range(0, min(block_bytes, _PREFETCH_BYTES), 64):
            (words + _PREFETCH_BYTES + line).prefetch()
        (scales + _PREFETCH_BLOCKS * self.k.lanes).prefetch()

    def _zeros(self, count: int, dtype: DType = F32) -> list[Variable]:
        return [Variable(self.k.constant(0, dtype, self.k.lanes)) for _ in range(count)]


class _FloatTile(_Tile):
    height = 8

    def _add_block(
        self,
        totals: Sequence[Variable],
        rows: Sequence[Index],
        block: Index,
        words: Pointer,
        scales: Val,
        zeros: Val | None,
    ) -> None:
        k, bits = self.k, self.step.bits
        offsets = -(scales * (2 ** (bits - 1) if zeros is None else zeros.to(F32)))
        # A single row gets sums of the block's own, so that no addition waits for the one before.
        chains = [self._zeros(2)] if len(rows) == 1 else [[total] for total in totals]
        for word in k.range(0, self.block_size // self.per_word):
            packed = self._word(words, word)
            for field in range(self.per_word):
                steps = packed >> field * bits & 2**bits - 1
                weight = multiply_add(steps.to(F32), scales, offsets)
                for row, chain in zip(rows, chains, strict=True):
                    x = k.element(self.step.x, {0: row, 1: block, 2: word * self.per_word})
                    total = chain[field % len(chain)]
                    total.value = multiply_add((x + field).load(), weight, total.value)
        if len(rows) == 1:
            totals[0].value += chains[0][0].value + chains[0][1].value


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

    def _add_block(
        self,
        totals: Sequence[Variable],
        rows: Sequence[Index],
        block: Index,
        words: Pointer,
        scales: Val,
        zeros: Val | None,
    ) -> None:
        k, step = self.k, self.step
        assert step.factors is not None
        factors = [k.element(step.factors, {0: row, 1: block}) for row in rows]
        dots = self._zeros(len(rows), I32)
        if zeros is None:
            for dot, own in zip(dots, factors, strict=True):
                dot.value = (own + 2).as_type(I32).load()
        for first in k.range(0, self.block_size, _RUN):
            xs = [k.element(step.x, {0: row, 1: block, 2: first}).as_type(I32) for row in rows]
            for digit in self._digits:
                self._add_run(dots, words + first // self.per_word * k.lanes, xs, digit)
        for dot, own, total in zip(dots, factors, totals, strict=True):
            centred = dot.value.to(F32)
            if zeros is not None:
                centred = multiply_add(zeros.to(F32), (own + 1).load(), centred)
            total.value = multiply_add(centred, scales * own.load(), total.value)

    def _add_run(
        self, dots: Sequence[Variable], words: Pointer, xs: Sequence[Pointer], digit: _Digit
    ) -> None:
        """To each row's int32 sums, add up to `_RUN` elements of the depth."""
        k, instruction = self.k, self._instruction
        direct = instruction.result == I32 and digit.worth == 1
        nothing = k.constant(0, instruction.result, 4 * k.lanes // instruction.result.itemsize)
        sums = [dot.value if direct else nothing for dot in dots]
        for word in range(min(self.block_size, _RUN) // self.per_word):
            packed = self._word(words, word)
            for field, shift in enumerate(digit.shifts):
                weights = packed if digit.mask == 255 else packed >> shift & digit.mask * 0x01010101
                for n, x in enumerate(xs):
                    four = (x + word * len(digit.shifts) + field).load().splat(k.lanes)
                    total = instruction.add(sums[n], weights, four)
                    sums[n] = total if instruction.accumulates else _in_order(total)
        for dot, total in zip(dots, sums, strict=True):
            if direct:
                dot.value = total
            elif instruction.result == I32:
                dot.value += total * digit.worth
            else:
                pairs = dot_product(k.target, I16)
                assert pairs is not None
                dot.value = pairs.add(dot.value, total, k.constant(digit.worth, I16, 2 * k.lanes))


def _in_order(total: Val) -> Val:
    """The same value, passed through empty x86 assembly. Otherwise LLVM reorders a tile's additions
    row by row, keeps every unpacked weight alive meanwhile, and spills registers."""
    register = "v" if total.f.target.has("avx512f") else "x"
    barrier = f'call {total.type} asm sideeffect "", "={register},0"({total})'
    return total.f.value(barrier, total.dtype, total.lanes)
