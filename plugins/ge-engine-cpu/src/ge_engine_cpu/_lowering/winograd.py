"""Choosing Winograd's algorithm for a convolution, and its steps."""

from dataclasses import replace
from typing import Any

import numpy as np

from ge.graph import Dim, DType, dims
from ge.hooks import WeightLayout
from ge.ops.families import Window
from ge_engine_cpu._codegen.values import F32, I8, I16
from ge_engine_cpu._kernels.tiles import Tile, group_of
from ge_engine_cpu._kernels.winograd import (
    IntegerWinogradOutput,
    WinogradInput,
    WinogradOutput,
    filter_powers,
    integer_limit,
)
from ge_engine_cpu._kernels.winograd_product import WinogradProduct
from ge_engine_cpu._lowering.context import Lowering, elements, is_fixed, rearranged
from ge_engine_cpu._lowering.operands import Operands
from ge_engine_cpu._lowering.windows import windows
from ge_engine_cpu._tensors.buffers import Fixed
from ge_engine_cpu._tensors.sizes import typical
from ge_engine_cpu._tensors.views import View

_FEWEST_CHANNELS = 32  # below this, the transforms cost what the products save
_WIDEST_PANEL = 32  # columns; a wider one would leave room for only a short piece of the depth
_SPAN_OF_BYTES = 255
# Costs for each place of a patch, in multiplications for each pair of channels.
_FILTER_COST = 4
_PATCH_COST = 10  # times the reciprocals of the channels' numbers
_LEAST_COST = 4  # of a product, however few its rows
_WORTHWHILE = 0.85


def suits_winograd(window: Window) -> bool:
    return (window.kernel, window.strides, window.dilations) == ((3, 3), (1, 1), (1, 1))


def winograd_tile(lowering: Lowering, window: Window, given: Operands, groups: int, y: View) -> int:
    """The side of the tile to use; 0 if the plain algorithm is better."""
    filter = given.weights
    if not suits_winograd(window):
        return 0
    outputs, inputs = typical(filter.shape[0]) // groups, typical(filter.shape[1])
    if not is_fixed(filter) or given.weight_zero or min(outputs, inputs) < _FEWEST_CHANNELS:
        return 0
    if groups > 1 and outputs % _registers(lowering, outputs).width:
        return 0
    batch, height, width, _ = map(typical, y.shape)
    costs = {0: _WORTHWHILE * 9 * batch * height * width}
    for side in _possible_tiles(given):
        patches = batch * -(-height // side) * -(-width // side)
        transforms = _FILTER_COST + patches * _PATCH_COST * (1 / inputs + 1 / outputs)
        costs[side] = (side + 2) ** 2 * (max(patches, _LEAST_COST) + transforms)
    return min(costs, key=costs.__getitem__)


def _possible_tiles(given: Operands) -> list[int]:
    """The sides that suit these operands."""
    if given.dtype == F32:
        return [4, 2]
    # int16 is for CPUs with no exact product of bytes. Where there is one, it gains more.
    if (given.dtype, given.weights.dtype) != (I16, I8) or given.is_extended:
        return []
    # Inputs span 255 around zero, so weights of both signs cannot all meet an extreme one.
    weights = elements(given.weights)
    parts = np.maximum(weights, 0), np.minimum(weights, 0)
    sums = (np.abs(part.sum(given.depth_axes, np.int64)).max() for part in parts)
    largest = int(max(sums)) * _SPAN_OF_BYTES
    return [side for side in (4, 2) if largest < integer_limit(side)]


def convolve_by_winograd(
    lowering: Lowering, x: View, filter: View, groups: int, window: Window, y: View, tile: int
) -> None:
    """`x` [batch, height, width, in] by `filter` [out, in / groups, 3, 3] into `y`."""
    side, outputs, inputs = tile + 2, typical(filter.shape[0]) // groups, filter.shape[1]
    counts = y.shape[0], *(dims.ceil_div(size, tile) for size in y.shape[1:3])
    patch = replace(window, kernel=(side, side), strides=(tile, tile))
    patches = windows(lowering, x, patch, counts[1:])
    registers = _registers(lowering, outputs)
    packed = _packed(filter, groups, registers, x.dtype)
    transformed = _by_place(x.dtype, side**2, counts, groups * inputs)
    products = _by_place(y.dtype, side**2, counts, groups * packed.shape[1] * registers.width)
    a, out = (_by_group(view, side, groups) for view in (transformed, products))
    powers = filter_powers(tile).astype(x.dtype)
    table = View.over(Fixed(x.dtype, powers.size, lambda: powers), powers.shape)
    lowering.add(WinogradInput(out=transformed, patches=patches, tile=tile))
    lowering.add(WinogradProduct(out=out, a=a, filter=packed, powers=table, tile=registers))
    if x.dtype == I16:
        lowering.add(IntegerWinogradOutput(out=y, products=products, tile=tile))
        return
    batch, _, _, down, across, channel = patches.strides
    strides = (batch, down, across, down, across, channel)
    taps = replace(patches, shape=(*y.shape[:3], 3, 3, inputs * groups), strides=strides)
    lowering.add(
        WinogradOutput(
            out=y, products=products, taps=taps, filter=packed, tile=tile, group_width=outputs
        )
    )


def _registers(lowering: Lowering, outputs: int) -> Tile:
    return Tile.choose(lowering.target, outputs, _WIDEST_PANEL)


def _packed(filter: View, groups: int, tile: Tile, left: DType) -> View:
    """The filter as `WinogradProduct` reads it, in the type that it came in."""
    shape: Any = filter.shape
    outputs, inputs, together = shape[0] // groups, shape[1], group_of(left)
    panels, steps = -(-outputs // tile.width), inputs // together
    layout = (
        WeightLayout()
        .reshape(groups, outputs, inputs * 9)
        .pad(groups, panels * tile.width, inputs * 9)
        .reshape(groups, panels, tile.width, steps, together, 9)
        .transpose(0, 1, 3, 5, 2, 4)
    )
    packed = rearranged(filter, layout, filter.dtype)
    return View.over(packed, (groups, panels, steps, 3, 3, tile.width * together))


def _by_place(dtype: DType, places: int, patches: tuple[Dim, ...], channels: Dim) -> View:
    """[place, *patches, channel]. A spare line keeps the planes out of each other's cache sets."""
    plane = dims.product(patches) * channels
    planes = View.temporary(dtype, (places, plane + 64 // dtype.itemsize))
    found = planes.sliced(1, 0, plane).reshaped((places, *patches, channels))
    assert found is not None
    return found


def _by_group(planes: View, side: int, groups: int) -> View:
    """From the result of `_by_place`, [row, column, patch, group, channel]."""
    patches, channels = dims.product(planes.shape[1:-1]), typical(planes.shape[-1])
    rows = planes.permuted([0, -1]).with_axes(1, (patches, channels), (channels, 1))
    return rows.split(2, groups, channels // groups).split(0, side, side)
