"""Comparing one node of a pattern with one real node, leaving their edges aside."""

from typing import Any

import numpy as np

from ge import ops
from ge.graph import CONSTANT_TYPES, Array, Node, Tensor, dtype_name, is_float
from ge.passes._config import PatternMatcherConfig
from ge.passes._twins import are_twins


def difference(
    wanted: Node, real: Node, config: PatternMatcherConfig, explaining: bool
) -> str | None:
    """What keeps `real` from matching `wanted`, as the end of a sentence about it."""
    if wanted.type in CONSTANT_TYPES:
        if real.type not in CONSTANT_TYPES:
            return "is no constant"
        compared = config.const_values or config.const_tolerance is not None
        return _constant_difference(wanted, real, config) if compared else None
    if real.type != wanted.type:
        if explaining and are_twins(real.type, wanted.type):
            return f"is only a twin of {wanted.type}; patterns match exact types"
        return f"is no {wanted.type}"
    return _attribute_difference(wanted, real) if config.ir_attrs else None


def _constant_difference(wanted: Node, real: Node, config: PatternMatcherConfig) -> str | None:
    mine, theirs = wanted.outputs[0].constant, real.outputs[0].constant
    if mine is None or theirs is None:
        return "has no value to compare"
    if config.const_values:
        equal = _identical(mine, theirs)
    else:
        equal = _close(mine, theirs, config.const_tolerance or 0.0)
    return None if equal else f"holds {_show(theirs)}, not {_show(mine)}"


def _identical(a: Array, b: Array) -> bool:
    if a.dtype != b.dtype or a.shape != b.shape:
        return False
    return np.array_equal(a, b) if a.dtype == object else a.tobytes() == b.tobytes()


def _close(wanted: Array, real: Array, tolerance: float) -> bool:
    if wanted.shape != real.shape and not (wanted.ndim == 0 and real.size == 1):
        return False
    if not is_float(real.dtype) or wanted.dtype == object:
        return bool(np.all(wanted == real))
    with np.errstate(all="ignore"):
        rounded = wanted.astype(real.dtype).astype(np.float64)
    return np.allclose(real.astype(np.float64), rounded, rtol=tolerance, atol=0)


def _show(array: Array) -> str:
    elements = f" {array.tolist()}" if array.size <= 4 else list(array.shape)
    return f"{dtype_name(array.dtype)}{elements}"


def _attribute_difference(wanted: Node, real: Node) -> str | None:
    if operator := ops.find(wanted.type):
        defaults = {attr.name: attr.default for attr in operator.prototype.attrs}
    else:
        defaults = {name: None for name in (*wanted.attrs, *real.attrs) if name[:1] != "_"}
    for name, default in defaults.items():
        mine, theirs = wanted.attrs.get(name, default), real.attrs.get(name, default)
        if not _same_attribute(mine, theirs):
            return f"has {name} = {theirs!r}, not {mine!r}"
    return None


def _same_attribute(a: Any, b: Any) -> bool:
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        return _identical(a.numpy(), b.numpy())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_same_attribute, a, b))
    if isinstance(a, float) and isinstance(b, float):
        # Model files hold 32 bits, so a pattern's 1e-5 must equal theirs.
        with np.errstate(over="ignore"):
            return np.array_equal(np.float32(a), np.float32(b), equal_nan=True)
    return a == b
