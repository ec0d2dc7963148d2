"""Masks that are padded on the left, on the right, and wholly."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ge.graph import Array, Graph, Value, is_float
from ge.testing._numbers import MASK_FILLER
from ge.testing._seeding import Trial

_PADDINGS = ("on the left", "wholly", "on the right")


def paddings(shape: tuple[int, ...], count: int = len(_PADDINGS)) -> Iterator[tuple[str, Array]]:
    """As few boolean arrays as hold the first `count` paddings in their rows. Padding is False."""
    if not shape or 0 in shape:
        return
    length, per_array = shape[-1], math.prod(shape[:-1])
    steps, padding = np.arange(length), max(length // 3, 1)
    rows = np.stack([steps >= padding, steps < 0, steps < length - padding])
    for first in range(0, count, per_array):
        chosen = slice(first, first + per_array)
        yield " and ".join(_PADDINGS[chosen]), np.resize(rows[chosen], shape)


def mask_trials(graph: Graph, arrays: Sequence[Any], free: Sequence[bool]) -> Iterator[Trial]:
    """Paddings for each input that is boolean, holds a mask's filler, or is added to scores."""
    for position, (value, array) in enumerate(zip(graph.inputs, arrays, strict=True)):
        for kept, padded in _mask_values(value, array) if free[position] else ():
            for words, is_kept in paddings(array.shape):
                inputs = list(arrays)
                inputs[position] = np.where(is_kept, kept, padded).astype(array.dtype)
                label = f"{value.node.name!r} as a mask, padded {words} with {padded}"
                yield Trial(label, inputs, is_real=False, is_boundary=True)


def model_mask_trials(graph: Graph, trial: Trial) -> Iterator[Trial]:
    """`trial`, with other paddings in those of the model's inputs that are named as masks."""
    masks = {
        position: list(paddings(array.shape, 2))  # a seeded mask is padded on the right
        for position, (value, array) in enumerate(zip(graph.inputs, trial.inputs, strict=True))
        if "mask" in value.node.name.lower() and isinstance(array, np.ndarray) and array.size
    }
    masks = {position: kinds for position, kinds in masks.items() if kinds}
    for turn in range(max(map(len, masks.values()), default=0)):
        inputs = list(trial.inputs)
        for position, kinds in masks.items():
            words, is_kept = kinds[turn % len(kinds)]
            inputs[position] = is_kept.astype(inputs[position].dtype)
        yield Trial(f"{trial.label} with masks padded {words}", inputs)


def _mask_values(value: Value, array: Array) -> list[tuple[Any, Any]]:
    """If the input may be a mask, its values at a token and at padding."""
    if array.dtype == bool:
        return [(True, False), (False, True)]
    if not is_float(array.dtype) or not array.size:
        return []
    if (lowest := float(array.min())) <= -MASK_FILLER:
        return [(0.0, lowest)]
    return [(0.0, -np.inf)] if _is_added_to_scores(value) else []


def _is_added_to_scores(value: Value) -> bool:
    sums = (user.outputs[0] for user, _ in value.uses if user.type in ("Add", "AddV2"))
    return any("Softmax" in user.type for total in (value, *sums) for user, _ in total.uses)
