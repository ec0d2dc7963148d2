"""Changing one thing in a case that the pass rewrote.

`meet_requirements` is opaque, and chance may seldom satisfy it. A near copy of a case that did is
likely to be rewritten too, and shows whether the pass minds the one thing that changed.
"""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ge import ops
from ge.error import GeError
from ge.graph import is_float
from ge.testing._fuzzing._cases import Case, Operand, operators_of
from ge.testing._fuzzing._drawing import Drawing


def mutated(case: Case, drawing: Drawing, rng: random.Random) -> Case | None:
    """A valid neighbour of `case`, or None. `drawing` is a fresh one of the same template."""
    change = rng.choice([_attribute] * 4 + [_operand] * 4 + [_size, _size, _element_type])
    for candidate in change(case, drawing, rng):
        try:
            candidate.build()
        except GeError:
            continue
        return candidate
    return None


def _attribute(case: Case, drawing: Drawing, rng: random.Random) -> Iterator[Case]:
    choices = [
        (node, attr)
        for node in operators_of(case.template)
        for attr in ops.lookup(node.type).prototype.attrs
        if attr.name not in ops.lookup(node.type).device_only
    ]
    widest = max((operand.shape for operand in case.operands.values()), key=len, default=())
    for node, attr in rng.sample(choices, len(choices)):
        current = case.attrs.get((node, attr.name), node.attrs.get(attr.name, attr.default))
        setting = drawing.attribute(node, attr, widest, insist=True)
        if setting not in (None, current):
            changed = replace(case, attrs={**case.attrs, (node, attr.name): setting})
            yield changed
            # With all sizes equal, any transposition or other axis fits.
            yield _resized(changed, dict.fromkeys(_sizes_of(case), rng.randint(2, 4)))


def _size(case: Case, drawing: Drawing, rng: random.Random) -> Iterator[Case]:
    sizes = _sizes_of(case)
    for size in rng.sample(sizes, len(sizes)):
        yield _resized(case, {size: rng.choice([n for n in range(1, 8) if n != size])})


def _operand(case: Case, drawing: Drawing, rng: random.Random) -> Iterator[Case]:
    for value, operand in rng.sample(list(case.operands.items()), len(case.operands)):
        shape, axis = operand.shape, rng.randrange(len(operand.shape) or 1)
        shapes = [(1, *shape), (2, *shape), shape[1:], (*shape[:axis], 1, *shape[axis + 1 :])]
        others = [operand.resized(rng.choice(shapes))]
        if operand.elements is not None and is_float(operand.dtype):
            if operand.elements.size == 1 and rng.random() < 0.5:
                shape = max((each.shape for each in case.operands.values()), key=len)
            drawn = np.random.default_rng(rng.getrandbits(32)).standard_normal(shape)
            first = operand.elements.ravel()[:1].sum()
            # A pass may look at the first element only, so keep that one in a second variant.
            partly = np.where(np.arange(np.size(drawn)).reshape(shape), drawn, first)
            variants = (np.round(drawn, 2), partly, partly)
            others += [Operand.holding(each).cast(operand.dtype) for each in variants]
        yield replace(case, operands={**case.operands, value: rng.choice(others)})


def _element_type(case: Case, drawing: Drawing, rng: random.Random) -> Iterator[Case]:
    dtype = np.dtype(rng.choice([np.float16, np.float32, np.float64]))
    operands = {v: o.cast(dtype) if is_float(o.dtype) else o for v, o in case.operands.items()}
    if any(operands[value].dtype != operand.dtype for value, operand in case.operands.items()):
        yield replace(case, operands=operands)


def _sizes_of(case: Case) -> list[int]:
    return sorted({size for operand in case.operands.values() for size in operand.shape} - {1})


def _resized(case: Case, sizes: dict[int, int]) -> Case:
    """Integer constants stay as they are, since they hold axes and shapes."""
    operands = {
        value: operand
        if operand.elements is not None and operand.dtype == np.int64
        else operand.resized(tuple(sizes.get(size, size) for size in operand.shape))
        for value, operand in case.operands.items()
    }
    return replace(case, operands=operands, batch=case.batch and sizes.get(case.batch, case.batch))
