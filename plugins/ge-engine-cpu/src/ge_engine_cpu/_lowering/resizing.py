"""Resizing, one axis at a time. Places are computed in float64, to keep ties exact."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ge.graph import Dim, is_float
from ge.ops import library
from ge_engine_cpu._codegen.narrow_floats import in_registers
from ge_engine_cpu._codegen.values import F64, I64, Val, intrinsic, maximum, minimum, select
from ge_engine_cpu._lowering.context import Lowering, Unsupported
from ge_engine_cpu._lowering.rules import lowers
from ge_engine_cpu._tensors.formulas import Formula, Load, Size, apply, cast, look_up, position
from ge_engine_cpu._tensors.views import View

# Where output place i lies in the input, when `old` elements become `new` at scale top / bottom.
_TRANSFORMS: dict[str, Callable[..., Val]] = {
    "asymmetric": lambda i, top, bottom, old, new: i * bottom / top,
    "tf_half_pixel_for_nn": lambda i, top, bottom, old, new: (i + 0.5) * bottom / top,
    "half_pixel": lambda i, top, bottom, old, new: (i + 0.5) * bottom / top - 0.5,
    "pytorch_half_pixel": lambda i, top, bottom, old, new: select(
        new > 1, (i + 0.5) * bottom / top - 0.5, 0
    ),
    "align_corners": lambda i, top, bottom, old, new: select(new > 1, i * (old - 1) / (new - 1), 0),
}
_ROUNDINGS: dict[str, Callable[[Val], Val]] = {
    "round_prefer_floor": lambda place: intrinsic("ceil", place - 0.5),
    "round_prefer_ceil": lambda place: intrinsic("floor", place + 0.5),
    "floor": lambda place: intrinsic("floor", place),
    "ceil": lambda place: intrinsic("ceil", place),
}


@dataclass(frozen=True)
class _Method:
    """How to interpolate, in the terms of ONNX's Resize."""

    mode: str
    transform: str
    rounding: str = "floor"
    cubic_a: float = -0.75

    def weight(self, offset: int, place: Val) -> Val:
        """Of the element `offset` beyond the one just below `place`."""
        d, a = abs(place - intrinsic("floor", place) - offset), self.cubic_a
        if self.mode == "linear":
            return 1.0 - d
        near = (d * (a + 2) - (a + 3)) * d * d + 1.0
        return near if offset in (0, 1) else (((d - 5.0) * d + 8.0) * d - 4.0) * a


@lowers(library.Resize)
def _resize(lowering: Lowering, op: library.Resize) -> View:
    method = _Method(op.mode, op.coordinate_transformation_mode, op.nearest_mode, op.cubic_coeff_a)
    if method.transform not in _TRANSFORMS or op.node.attrs.get("antialias") or op.exclude_outside:
        raise Unsupported("its kernel lacks antialias, exclude_outside or this coordinate mode")
    scales = [factor.as_integer_ratio() for factor in op.factors]
    return _resized(lowering, op, method, scales or list(zip(op.y.shape, op.x.shape, strict=True)))


@lowers(library.ResizeNearestNeighborV2, library.ResizeBilinearV2)
def _resize_image(
    lowering: Lowering, op: library.ResizeNearestNeighborV2 | library.ResizeBilinearV2
) -> View:
    nearest = isinstance(op, library.ResizeNearestNeighborV2)
    centred = "tf_half_pixel_for_nn" if nearest else "half_pixel"
    transform = (
        "align_corners" if op.align_corners else centred if op.half_pixel_centers else "asymmetric"
    )
    if not all(isinstance(op.x.shape[axis], int) and op.x.shape[axis] for axis in op.data_axes[2:]):
        # Nothing requires such an image to have any pixels.
        raise Unsupported("its kernel needs a fixed height and width")
    rounding = "round_prefer_ceil" if op.align_corners else "floor"
    method = _Method("nearest" if nearest else "linear", transform, rounding)
    return _resized(lowering, op, method, list(zip(op.y.shape, op.x.shape, strict=True)))


def _resized(
    lowering: Lowering,
    op: library.Resize | library.ResizeNearestNeighborV2 | library.ResizeBilinearV2,
    method: _Method,
    scales: Sequence[tuple[Dim, Dim]],
) -> View:
    """One `Map` for each axis that changes. `scales` are fractions, (new, old)."""
    x = lowering.view(op.x)
    if method.mode != "nearest" and not is_float(x.dtype):
        raise Unsupported("its kernel interpolates only floats")
    order, dtype = x.order, in_registers(x.dtype)
    # The innermost axis needs gathers, so it goes first, before the others enlarge the image.
    for axis in reversed(order):
        (top, bottom), old, new = scales[axis], x.shape[axis], op.y.shape[axis]
        if top != bottom:
            shape = (*x.shape[:axis], new, *x.shape[axis + 1 :])
            numbers = [position(shape, axis), *map(Size, (top, bottom, old, new))]
            place = apply(_TRANSFORMS[method.transform], *(cast(n, F64) for n in numbers))
            out = View.temporary(dtype, shape, order)
            x = lowering.write(out, _interpolated(x, axis, place, out, method))
    return lowering.compute(Load(x), op.y.dtype, x.shape)


def _interpolated(x: View, axis: int, place: Formula, out: View, method: _Method) -> Formula:
    """`x` at the fractional index `place` along `axis`."""

    def element(rounding: str, offset: int) -> Formula:
        def index(place: Val, size: Val) -> Val:
            return minimum(maximum(_ROUNDINGS[rounding](place).to(I64) + offset, 0), size - 1)

        return look_up(x, axis, apply(index, place, Size(x.shape[axis])), out.shape)

    def term(offset: int, place: Val, element: Val) -> Val:
        weight = method.weight(offset, place).to(element.dtype)
        return select(weight.differs(0), element * weight, 0)  # 0 * inf would be NaN

    if method.mode == "nearest":
        return element(method.rounding, 0)
    offsets = range(2) if method.mode == "linear" else range(-1, 3)
    terms = (apply(functools.partial(term, n), place, element("floor", n)) for n in offsets)
    return apply(lambda *terms: functools.reduce(Val.__add__, terms), *terms)
