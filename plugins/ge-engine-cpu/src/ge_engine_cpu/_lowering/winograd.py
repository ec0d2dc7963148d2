"""Choosing Winograd's algorithm for a convolution, and its three steps."""

from dataclasses import replace

from ge.graph import Dim, dims
from ge.ops.families import Window
from ge_engine_cpu._codegen.values import F32
from ge_engine_cpu._kernels.winograd import (
    WinogradInput,
    WinogradOutput,
    transformed_filter,
)
from ge_engine_cpu._lowering.context import Lowering, elements, is_fixed
from ge_engine_cpu._lowering.products import product
from ge_engine_cpu._lowering.windows import windows
from ge_engine_cpu._tensors.buffers import Fixed
from ge_engine_cpu._tensors.sizes import typical
from ge_engine_cpu._tensors.views import View

_FEWEST_CHANNELS = 32  # below this, the transforms cost what the products save
_WIDEST_VECTOR = 16
_FEWEST_TILES = 32  # below this, fetching the enlarged weights does


def winograd_tile(window: Window, filter: View, groups: int, y: View) -> int:
    """The side of the tile to use; 0 if the plain algorithm is better."""
    if (window.kernel, window.strides, window.dilations) != ((3, 3), (1, 1), (1, 1)):
        return 0
    outputs, inputs = typical(filter.shape[0]) // groups, typical(filter.shape[1])
    if not is_fixed(filter) or min(outputs, inputs) < _FEWEST_CHANNELS:
        return 0
    if groups > 1 and outputs % _WIDEST_VECTOR:
        return 0
    batch, height, width, _ = map(typical, y.shape)
    for side in (4, 2):
        tiles = batch * -(-height // side) * -(-width // side)
        if tiles >= _FEWEST_TILES and 2 * batch * height * width > tiles * side * side:
            return side
    return 0


def convolve_by_winograd(
    lowering: Lowering, x: View, filter: View, groups: int, window: Window, y: View, tile: int
) -> None:
    (outputs, inputs), places = filter.shape[:2], (tile + 2) ** 2
    width = typical(outputs) // groups
    counts = tuple(dims.ceil_div(size, tile) for size in y.shape[1:3])
    tiles = (y.shape[0], *counts)
    patch = replace(window, kernel=(tile + 2, tile + 2), strides=(tile, tile))
    patches = windows(lowering, x, patch, counts)
    transformed, products = (_by_place(places, tiles, n) for n in (inputs * groups, outputs))
    lowering.add(WinogradInput(out=transformed, patches=patches, tile=tile))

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


def _by_place(places: int, tiles: tuple[Dim, ...], channels: Dim) -> View:
    """[place, *tiles, channel]. A spare line keeps the planes out of each other's cache sets."""
    plane = dims.product(tiles) * channels
    planes = View.temporary(F32, (places, plane + 16))
    found = planes.sliced(1, 0, plane).reshaped((places, *tiles, channels))
    assert found is not None
    return found
