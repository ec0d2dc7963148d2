"""Reading, computing and writing a vector's worth of a shape's elements."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from ge.graph import Dim
from ge_engine_cpu._codegen.function import Variable
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.pointers import Pointer
from ge_engine_cpu._codegen.values import Index, Val, joined, split
from ge_engine_cpu._kernels.kernel import Indexes, Kernel
from ge_engine_cpu._tensors import formulas
from ge_engine_cpu._tensors.formulas import Formula
from ge_engine_cpu._tensors.views import View


@dataclass(frozen=True)
class Site:
    """Where one vector of a step lies: at `indexes`, with its lanes along `axis`.

    With no axis it is a scalar. Lanes that `mask` leaves out are neither read nor written.
    """

    k: Kernel
    indexes: Indexes
    axis: int | None = None
    mask: Val | None = None

    def load(self, view: View) -> Val:
        """A scalar, where the view does not vary along the lanes."""
        return self._read(self.k.element(view, self.indexes), self._stride(view))

    def store(self, view: View, value: Val) -> None:
        k, pointer, stride = self.k, self.k.element(view, self.indexes), self._stride(view)
        if self.axis is None:
            pointer.store(value)
        elif view.is_contiguous_along(self.axis) and (stride == 1 or self.mask is not None):
            pointer.store(value.splat(k.lanes), self.mask)
        else:
            pointer.scatter(k.lane_numbers(k.lanes) * k.size(stride), value, self.mask)

    def evaluate(self, formula: Formula, result: Val | None = None) -> Val:
        """Emit the formula for this site, with `result` as the step's own result."""
        k, values = self.k, {} if result is None else {formulas.RESULT: result}
        for term in formula.terms:
            match term:
                case formulas.Apply():
                    values[term] = term.function(*(values[each] for each in term.arguments))
                case formulas.Load():
                    values[term] = self.load(term.view)
                case formulas.Number():
                    values[term] = k.constant(term.value, in_registers(term.dtype))
                case formulas.Size():
                    values[term] = k.index(k.size(term.dim))
                case formulas.Position():
                    first = k.offset(term.view, self.indexes) + k.size(term.view.offset)
                    values[term] = k.index(first + self._lane_offsets(term.view))
                case formulas.Lookup():
                    values[term] = self._look_up(term.view, values[term.operand])
                case formulas.Checked():
                    given = values[term.operand]
                    values[term] = k.checked(
                        given, term.size, term.blame, term.counts_back, self.mask
                    )
        return values[formula]

    def _stride(self, view: View) -> Dim:
        return 0 if self.axis is None else view.strides[self.axis]

    def _lane_offsets(self, view: View) -> Index:
        stride = self._stride(view)
        return 0 if stride == 0 else self.k.lane_numbers(self.k.lanes) * self.k.size(stride)

    def _read(self, pointer: Pointer, stride: Dim) -> Val:
        """A broadcast, a plain load or a gather, by the stride. One that varies is tested."""
        k = self.k
        if stride == 0:
            return pointer.load()
        if stride == 1:
            return pointer.load(k.lanes, self.mask)
        step = k.size(stride)
        value = Variable(k.constant(0, in_registers(pointer.dtype), k.lanes))
        for contiguous in k.branches(isinstance(step, Val) and step.equals(1)):
            if contiguous:
                value.value = pointer.load(k.lanes, self.mask)
            else:
                value.value = pointer.gather(k.lane_numbers(k.lanes) * step, self.mask)
        return value.value

    def _look_up(self, view: View, beyond: Val) -> Val:
        pointer = self.k.element(view, self.indexes)
        if beyond.lanes == 1:
            return self._read(pointer + beyond, self._stride(view))
        return pointer.gather(beyond + self._lane_offsets(view), self.mask)


def evaluate_together(sites: Sequence[Site], formula: Formula, results: Sequence[Val]) -> list[Val]:
    """`Site.evaluate` at each of 1, 2 or 4 sites, with their instructions interleaved.

    A long formula is a chain in which each instruction waits for the last, and a CPU looks too few
    instructions ahead to find the next site's chain by itself. So the formula is computed once, on
    vectors that span several registers.
    """
    indirect = formulas.Position | formulas.Lookup | formulas.Checked
    if any(isinstance(term, indirect) for term in formula.terms):
        return [site.evaluate(formula, x) for site, x in itertools.zip_longest(sites, results)]
    lanes = sites[0].k.lanes

    def side_by_side(parts: Sequence[Val]) -> Val:
        return joined([part.splat(lanes) for part in parts])

    values = {formulas.RESULT: side_by_side(results)} if results else {}
    for term in formula.terms:
        if isinstance(term, formulas.Apply):
            values[term] = term.function(*(values[each] for each in term.arguments))
        elif isinstance(term, formulas.Load):
            loaded = [site.load(term.view) for site in sites]
            is_uniform = all(stride == 0 for stride in term.view.strides)
            values[term] = loaded[0] if is_uniform else side_by_side(loaded)
        elif term is not formulas.RESULT:
            values[term] = sites[0].evaluate(term)
    return split(values[formula].splat(lanes * len(sites)), lanes)
