"""A weight that one step looks up and another multiplies by, such as a tied embedding table.

The product needs it in panels. The look-up can find its few rows there too, at the cost of some
divisions for each element, and then the model holds the weight once.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeGuard

from ge.hooks import WeightLayout
from ge_engine_cpu._codegen.values import I64, U32, Val
from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._tensors.buffers import Weight
from ge_engine_cpu._tensors.formulas import NO_BUFFER, Formula, Lookup, Position, apply
from ge_engine_cpu._tensors.views import View

_WORTH_SHARING = 1 << 20  # bytes


def with_tied_weights(steps: Sequence[Step]) -> list[Step]:
    buffers = (view.buffer for step in steps for view in step.sources)
    packed = {buffer.name: buffer for buffer in buffers if _can_be_shared(buffer)}

    def redirected(term: Formula) -> Formula:
        plain = term.view.buffer if isinstance(term, Lookup) else None
        if not isinstance(plain, Weight) or plain.layout.steps or plain.name not in packed:
            return term
        assert isinstance(term, Lookup)
        buffer, shape = packed[plain.name], term.view.shape
        place = apply(Val.__add__, Position(replace(term.view, buffer=NO_BUFFER)), term.operand)
        moved = apply(functools.partial(_place_in, buffer.layout), place)
        return Lookup(View(buffer, shape, (0,) * len(shape)), moved)

    return [
        replace(step, epilogue=step.epilogue.rewritten(redirected))
        if any(isinstance(term, Lookup) for term in step.epilogue.terms)
        else step
        for step in steps
    ]


def _can_be_shared(buffer: object) -> TypeGuard[Weight]:
    if not isinstance(buffer, Weight) or not isinstance(buffer.size, int):
        return False
    is_large = buffer.size * buffer.dtype.itemsize >= _WORTH_SHARING
    kinds = {kind for kind, _ in buffer.layout.steps}
    return bool(kinds) and "pack" not in kinds and is_large and buffer.size < 2**32


def _place_in(layout: WeightLayout, place: Val) -> Val:
    """Where `layout`, which begins with a reshape, puts the element at this row-major place."""
    place, shapes = place.to(U32), layout.shapes(())
    for (kind, numbers), old, new in zip(layout.steps, shapes, shapes[1:], strict=False):
        axes = numbers if kind == "transpose" else tuple(range(len(old)))
        if kind != "reshape" and (old != new or list(axes) != sorted(axes)):
            terms = (
                place // math.prod(old[axis + 1 :]) % old[axis] * math.prod(new[n + 1 :])
                for n, axis in enumerate(axes)
            )
            place = functools.reduce(Val.__add__, terms)
    return place.to(I64)
