"""The inner loops of a `BlockProduct`, for float and for int8 activations; see that module."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ge.graph import DType
from ge_engine_cpu._codegen.dot_products import DotProduct, add_pairs, dot_product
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
    least,
    multiply_add,
    select,
)
from ge_engine_cpu._kernels.kernel import Indexes, Kernel
from ge_engine_cpu._kernels.tiles import Accumulators, Tile
from ge_engine_cpu._target import Target

if TYPE_CHECKING:
    from ge_engine_cpu._kernels.block_product import BlockProduct

ROWS_PER_TASK = 128
PANELS_PER_TASK = 4
_PIECE = 256  # elements of the depth that are dequantised at once
_RUN = 32  # elements of the depth whose products with 4-bit weights still fit int16 sums
_PREFETCH_BYTES = 512  # in each stream of weights
_PREFETCH_BLOCKS = 8  # in each stream of scales


def byte_product(target: Target) -> DotProduct | None:
    """The best instruction for small unsigned weights times int8 activations."""
    return dot_product(target, U8) or dot_product(target, I8) or dot_product(target, U8, I16)


class _Sums(NamedTuple):
    """Rows that await their epilogue."""

    top: Index
    height: Index
    memory: Pointer


class _Tile:
    """The sums of some rows times some panels, in registers."""

    def __init__(self, step: BlockProduct, k: Kernel, height: int) -> None:
        """`height` is the fewest rows that are worth taking together."""
        self.step, self.k, self.height, self.width = step, k, height, PANELS_PER_TASK * k.lanes
        self.sums = k.scratch(F32, height * self.width)
        size = step.x.shape[2]
        assert isinstance(size, int)
        self.block_size, self.per_word = size, 32 // step.bits

    def rows_together(self, count: Index) -> Index:
        """How many of a task's rows `many_rows` takes."""
        raise NotImplementedError

    def many_rows(self, first_row: Index, count: Index, first_panel: Val) -> Iterator[_Sums]:
        """Multiply rows by a task's neighbouring panels, looping over what becomes ready."""
        raise NotImplementedError

    def multiply(self, rows: Sequence[Index], panels: Sequence[Index], sums: Pointer) -> None:
        """Store a vector for each panel in `sums`, whose rows are `width` apart."""
        k, step = self.k, self.step
        totals = [self._zeros(len(rows)) for _ in panels]
        for block in k.range(0, k.size(step.x.shape[1])):
            for panel, own in zip(panels, totals, strict=True):
                place = {0: panel, 1: block}
                words = k.element(step.weights, place)
                if len(rows) == 1:
                    self._prefetch(words, k.element(step.scales, place))
                self._add_block(own, rows, block, words.as_type(I32), *self._parameters(place))
        for column, own in enumerate(totals):
            for row, total in enumerate(own):
                (sums + row * self.width + column * k.lanes).store(total.value)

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

    def _parameters(self, place: Indexes) -> tuple[Val, Val | None]:
        """The scales and zero points of one block of one panel."""
        k, zeros = self.k, self.step.zeros
        scales = k.element(self.step.scales, place).load(k.lanes)
        return scales, None if zeros is None else k.element(zeros, place).load(k.lanes)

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


class FloatTile(_Tile):
    def __init__(self, step: BlockProduct, k: Kernel) -> None:
        super().__init__(step, k, height=4)

    def rows_together(self, count: Index) -> Index:
        return select(self.k.index(count) < self.height, 0, count)

    def many_rows(self, first_row: Index, count: Index, first_panel: Val) -> Iterator[_Sums]:
        k, x, tile = self.k, self.step.x, Tile.widest(self.k.target)
        depth, width = k.size(x.shape[1] * self.block_size), self.width
        weights = k.scratch(F32, _PIECE * width)
        sums = k.scratch(F32, (ROWS_PER_TASK + tile.rows) * width)
        with k.when(count > 0):
            for first in k.range(0, depth, _PIECE):
                length = least(depth - first, _PIECE)
                self._dequantize(weights, tile, first_panel, first, length)
                for row in k.range(0, count, tile.rows):
                    for numbers in tile.any_rows(k, count - row):
                        left = [k.element(x, {0: first_row + row + n}) + first for n in numbers]
                        for column in k.range(0, width, tile.width):
                            totals = Accumulators(k, tile, len(left))
                            own = totals.rows_at(sums + row * width + column, width)
                            with k.when(first > 0):
                                totals.load(own)
                            totals.add_all(left, 1, weights + column * _PIECE, length)
                            totals.store(own)
            yield _Sums(first_row, count, sums)

    def _dequantize(
        self, target: Pointer, tile: Tile, first_panel: Val, first: Index, length: Index
    ) -> None:
        """A piece of the depth of a task's panels, as panels of floats for `tile`."""
        k, step = self.k, self.step
        for n in k.range(0, PANELS_PER_TASK):
            panel = least(first_panel + n, k.size(step.weights.shape[0] - 1))
            words = k.element(step.weights, {0: panel}).as_type(I32)
            own = target + n // tile.vectors * (_PIECE * tile.width) + n % tile.vectors * k.lanes
            for row in k.range(0, length, self.per_word):
                place = {0: panel, 1: (first + row) // self.block_size}
                packed = self._word(words, (first + row) // self.per_word)
                for field, weight in enumerate(self._weights(packed, *self._parameters(place))):
                    (own + (row + field) * tile.width).store(weight)

    def _weights(self, packed: Val, scales: Val, zeros: Val | None) -> Iterator[Val]:
        """Each of a word's weights, dequantised."""
        bits = self.step.bits
        offsets = -(scales * (2 ** (bits - 1) if zeros is None else zeros.to(F32)))
        for field in range(self.per_word):
            yield multiply_add((packed >> field * bits & 2**bits - 1).to(F32), scales, offsets)

    def _add_block(
        self,
        totals: Sequence[Variable],
        rows: Sequence[Index],
        block: Index,
        words: Pointer,
        scales: Val,
        zeros: Val | None,
    ) -> None:
        k, (total,), (row,) = self.k, totals, rows
        chains = self._zeros(2)  # the block's own, so that no addition waits for the one before
        for word in k.range(0, self.block_size // self.per_word):
            x = k.element(self.step.x, {0: row, 1: block, 2: word * self.per_word})
            for field, weight in enumerate(self._weights(self._word(words, word), scales, zeros)):
                chain = chains[field % 2]
                chain.value = multiply_add((x + field).load(), weight, chain.value)
        total.value += chains[0].value + chains[1].value


class _Digit(NamedTuple):
    """Bits of each byte of a word that one instruction takes as its unsigned operand."""

    shifts: Sequence[int]  # one for each weight in a byte
    mask: int
    worth: int


class IntegerTile(_Tile):
    def __init__(self, step: BlockProduct, k: Kernel) -> None:
        super().__init__(step, k, height=k.target.registers // 4)
        instruction = byte_product(k.target)
        assert instruction is not None
        self._instruction = instruction
        if step.bits < 8 or (instruction.left, instruction.result) == (U8, I32):
            self._digits = [_Digit(range(0, 8, step.bits), 2**step.bits - 1, 1)]
        else:  # whole bytes would saturate, or be taken as signed
            self._digits = [_Digit([0], 15, 1), _Digit([4], 15, 16)]

    def rows_together(self, count: Index) -> Index:
        return count - (count & self.height - 1)

    def many_rows(self, first_row: Index, count: Index, first_panel: Val) -> Iterator[_Sums]:
        k, left = self.k, self.k.size(self.step.weights.shape[0]) - first_panel
        for row in k.range(0, count, self.height):
            rows = [first_row + row + n for n in range(self.height)]
            for n in k.range(0, least(left, PANELS_PER_TASK)):
                self.multiply(rows, [first_panel + n], self.sums + n * k.lanes)
            yield _Sums(first_row + row, self.height, self.sums)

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
                dot.value = add_pairs(dot.value, total, digit.worth)


def _in_order(total: Val) -> Val:
    """The same value, passed through empty x86 assembly. Otherwise LLVM reorders a tile's additions
    row by row, keeps every unpacked weight alive meanwhile, and spills registers."""
    register = "v" if total.f.target.has("avx512f") else "x"
    barrier = f'call {total.type} asm sideeffect "", "={register},0"({total})'
    return total.f.value(barrier, total.dtype, total.lanes)
