"""Sliding windows as views. Padding is made real first, so no kernel checks a bound."""

from ge.graph import Dim, Dims, DType, dims
from ge.ops.families import Window
from ge_engine_cpu._lowering.context import Lowering, Unsupported
from ge_engine_cpu._tensors.formulas import Formula, Number
from ge_engine_cpu._tensors.sizes import typical
from ge_engine_cpu._tensors.views import View

_FEW_CHANNELS = 8  # an image's: not worth transposing, and better read plane by plane


def image(
    lowering: Lowering, x: View, data_axes: tuple[int, ...], dtype: DType | None = None
) -> View:
    """`x` as [batch, *spatial, channel], and lying so in memory unless it has few channels."""
    x = x.permuted(channels_last(data_axes))
    laid_out = x.is_contiguous_along(-1) or typical(x.shape[-1]) < _FEW_CHANNELS
    return x if laid_out and (dtype is None or dtype == x.dtype) else lowering.copy(x, dtype=dtype)


def channels_last(data_axes: tuple[int, ...]) -> list[int]:
    batch, channel, *spatial = data_axes
    return [batch, *spatial, channel]


def windows(
    lowering: Lowering, x: View, window: Window, counts: Dims, fill: Formula | None = None
) -> View:
    """From an image, [batch, *counts, *kernel, channel]. Padding is `fill`, or zero."""
    order, amounts = x.order, []
    for axis, count in enumerate(counts, 1):
        before, _ = window.pads[axis - 1]
        if not dims.is_at_most(0, before):
            if not isinstance(before, int) or not dims.is_at_most(-before, x.shape[axis]):
                raise Unsupported
            x, before = x.sliced(axis, -before, x.shape[axis] + before), 0
        reach = (count - 1) * window.strides[axis - 1] + window.extents[axis - 1]
        amounts.append((before, _overhang(reach - before - x.shape[axis])))
    if any(pair != (0, 0) for pair in amounts):
        x = lowering.padded(x, [(0, 0), *amounts, (0, 0)], fill or Number(0, x.dtype), order)
    steps = x.strides[1:-1]
    places = zip(counts, (a * b for a, b in zip(steps, window.strides, strict=True)), strict=True)
    taps = zip(
        window.kernel, (a * b for a, b in zip(steps, window.dilations, strict=True)), strict=True
    )
    batch_and_channel = x.permuted([0, -1])
    return batch_and_channel.with_axes(0, (x.shape[0], x.strides[0]), *places, *taps)


def _overhang(needed: Dim) -> Dim:
    """Enough padding for `needed`: a plain number where one will do, to keep sizes simple."""
    return next((n for n in range(8) if dims.is_at_most(needed, n)), dims.maximum(needed, 0))
