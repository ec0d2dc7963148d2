"""Choosing Winograd's algorithm for a convolution, and its steps."""

from dataclasses import replace

import numpy as np

from ge.graph import Dim, DType, dims
from ge.ops.families import Window
from ge_engine_cpu._codegen.values import F32, I8, I16
from ge_engine_cpu._kernels.product import Product
from ge_engine_cpu._kernels.tiles import Tile
from ge_engine_cpu._kernels.winograd import (
    IntegerWinogradOutput,
    WinogradFilter,
    WinogradInput,
    WinogradOutput,
    integer_limit,
    transformed_filter,
)
from ge_engine_cpu._lowering.context import Lowering, elements, is_fixed
from ge_engine_cpu._lowering.operands import Operands
from ge_engine_cpu._lowering.products import panels, product
from ge_engine_cpu._lowering.windows import windows
from ge_engine_cpu._tensors.buffers import Fixed
from ge_engine_cpu._tensors.sizes import typical
from ge_engine_cpu._tensors.views import View

_FEWEST_CHANNELS = 32  # below this, the transforms cost what the products save
_WIDEST_VECTOR = 16
_FEWEST_TILES = 32  # below this, so does reading the enlarged weights
_LARGEST_CENTRED_BYTE = 255


def winograd_tile(window: Window, given: Operands, groups: int, y: View) -> int:
    """The side of the tile to use; 0 if the plain algorithm is better."""
    filter = given.weights
    if (window.kernel, window.strides, window.dilations) != ((3, 3), (1, 1), (1, 1)):
        return 0
    outputs, inputs = typical(filter.shape[0]) // groups, typical(filter.shape[1])
    if not is_fixed(filter) or min(outputs, inputs) < _FEWEST_CHANNELS:
        return 0
    if groups > 1 and outputs % _WIDEST_VECTOR:
        return 0
    batch, height, width, _ = map(typical, y.shape)
    for side in _possible_tiles(given, groups):
        tiles = batch * -(-height // side) * -(-width // side)
        fewest = _FEWEST_TILES // 2 if (given.dtype, side) == (I16, 4) else _FEWEST_TILES
        if tiles >= fewest and 2 * batch * height * width > tiles * side * side:
            return side
    return 0


def _possible_tiles(given: Operands, groups: int) -> list[int]:
    """The sides that suit these operands, the best first."""
    if given.dtype == F32:  # the enlarged weights are stored, and 8-bit ones must stay small
        return [4, 2] if given.weights.dtype.itemsize > 1 else []
    # int16 is for CPUs with no exact product of bytes. Where there is one, it gains more.
    if (given.dtype, given.weights.dtype, groups) != (I16, I8, 1) or given.weight_zero:
        return []
    magnitudes = np.abs(elements(given.weights).astype(I16)).sum(given.depth_axes, np.int64)
    largest = int(magnitudes.max()) * _LARGEST_CENTRED_BYTE
    return [side for side in (4, 2) if largest < integer_limit(side)]


def convolve_by_winograd(
    lowering: Lowering, x: View, filter: View, groups: int, window: Window, y: View, tile: int
) -> None:
    """`x` [batch, height, width, in] by `filter` [out, in / groups, 3, 3] into `y`."""
    places = (tile + 2) ** 2
    counts = tuple(dims.ceil_div(size, tile) for size in y.shape[1:3])
    patch = replace(window, kernel=(tile + 2, tile + 2), strides=(tile, tile))
    patches = windows(lowering, x, patch, counts)
    transformed, products = (
        _by_place(image.dtype, places, (y.shape[0], *counts), image.shape[-1]) for image in (x, y)
    )
    lowering.add(WinogradInput(out=transformed, patches=patches, tile=tile))
    if x.dtype == I16:
        _multiply_integers(lowering, transformed, filter, products, tile)
        lowering.add(IntegerWinogradOutput(out=y, products=products, tile=tile))
        return

    outputs, inputs = filter.shape[:2]
    width = typical(outputs) // groups
    weights = Fixed(
        F32, places * inputs * outputs, lambda: transformed_filter(elements(filter), tile)
    )
    b = View.over(weights, (places, inputs, groups, width)).permuted([0, 2, 1, 3])
    a, out = (
        view.split(4, groups, size).permuted([0, 4, 1, 2, 3, 5])
        for view, size in ((transformed, inputs), (products, width))
    )
    product(lowering, a, b, out, batch_rank=2)

    batch, _, _, down, across, channel = patches.strides
    strides = (batch, down, across, down, across, channel)
    taps = replace(patches, shape=(*y.shape[:3], 3, 3, inputs * groups), strides=strides)
    plain = lowering.copy(filter.permuted([2, 3, 1, 0]))
    lowering.add(
        WinogradOutput(
            out=y, products=products, taps=taps, filter=plain, tile=tile, group_width=width
        )
    )


def _multiply_integers(lowering: Lowering, a: View, filter: View, out: View, tile: int) -> None:
    """The bytes are packed into panels tap by tap, so that their transforms are panels too."""
    registers, side = Tile.choose(lowering.target, filter.shape[0]), tile + 2
    packed = panels(filter.permuted([2, 3, 1, 0]), 2, registers, I16)
    size = dims.product(packed.shape[2:])
    powers = WinogradFilter.powers_for(tile)
    transformed = lowering.add(
        WinogradFilter(
            out=View.temporary(I16, (side, side, size)),
            taps=View.over(packed.buffer, (3, 3, size)),
            powers=View.over(Fixed(I16, powers.size, lambda: powers), powers.shape),
            tile=tile,
        )
    )
    b = View.over(transformed.buffer, (side * side, *packed.shape[2:]))
    lowering.add(Product(out=out, a=a, b=b, packed=True, tile=registers, batch_rank=1))


def _by_place(dtype: DType, places: int, tiles: tuple[Dim, ...], channels: Dim) -> View:
    """[place, *tiles, channel]. A spare line keeps the planes out of each other's cache sets."""
    plane = dims.product(tiles) * channels
    planes = View.temporary(dtype, (places, plane + 64 // dtype.itemsize))
    found = planes.sliced(1, 0, plane).reshaped((places, *tiles, channels))
    assert found is not None
    return found
