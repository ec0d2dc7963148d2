"""Products of int32 as ONNX's products of 8-bit integers, which are all that runtimes convolve."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ge.graph import Value
from ge.onnx_plugin._export.writer import Writer

_INT32_BYTES = 4


@dataclass(frozen=True)
class Term:
    """`(elements - zero) * 256**place`, with 8-bit elements and a scalar zero point or None."""

    elements: Any
    zero: Any = None
    place: int = 0


def narrow_operands(w: Writer, left: Value, right: Value) -> list[Any] | None:
    """Both operands and then their zero points, if each is one `Term`."""
    if left.dtype != np.int32 or not (a := _narrow(w, left)) or not (b := _narrow(w, right)):
        return None
    return [a.elements, b.elements, a.zero, b.zero]


def pairs_of_terms(w: Writer, left: Value, right: Value) -> list[tuple[Term, Term]]:
    """The pairs whose products add up to that of `left` and `right`, as int32 wraps around."""
    lefts, rights = _terms(w, left), _terms(w, right)
    return [(a, b) for a in lefts for b in rights if a.place + b.place < _INT32_BYTES]


def _terms(w: Writer, value: Value) -> list[Term]:
    if term := _narrow(w, value):
        return [term]
    terms: list[Term] = []
    if (elements := value.constant) is not None:
        while elements.any() and len(terms) < _INT32_BYTES:
            low = elements.astype(np.int8).astype(np.int64)
            # Unsigned, since ONNX Runtime's products of uint8 and int8 saturate on AVX2.
            terms.append(Term((low + 128).astype(np.uint8), np.uint8(128), len(terms)))
            elements = (elements - low) // 256
        return terms
    rest = w.cast(value, np.int32)
    for place in range(_INT32_BYTES):
        byte = w.Mod(rest, np.int32(256))
        terms.append(Term(w.cast(byte, np.uint8), place=place))
        rest = w.Div(w.Sub(rest, byte), np.int32(256))
    return terms


def _narrow(w: Writer, value: Value) -> Term | None:
    if (elements := value.constant) is not None:
        zero = -int(elements.min(initial=0))
        fits = zero <= 255 and int(elements.max(initial=0)) + zero <= 255
        return Term((elements + zero).astype(np.uint8), np.uint8(zero)) if fits else None
    if value.dtype in (np.int8, np.uint8):
        return Term(value)
    if x := _before_cast(value):
        return Term(x)
    if value.node.type == "Unsqueeze" and (x := value.node.inputs[0]):  # of a 1-D convolution
        term = _narrow(w, x)
        return term and replace(term, elements=w.Unsqueeze(term.elements, value.node.attrs["axes"]))
    if value.node.type != "Sub":
        return None
    wide, zero_point = value.node.inputs
    if wide is None or zero_point is None or zero_point.shape or not (x := _before_cast(wide)):
        return None
    if (number := zero_point.constant) is not None:
        return Term(x, number.astype(x.dtype)) if number.astype(x.dtype) == number else None
    narrow_zero = _before_cast(zero_point)
    return Term(x, narrow_zero) if narrow_zero and narrow_zero.dtype == x.dtype else None


def _before_cast(value: Value) -> Value | None:
    source = value.node.inputs[0] if value.node.type == "Cast" else None
    return source if source and source.dtype in (np.int8, np.uint8) else None
