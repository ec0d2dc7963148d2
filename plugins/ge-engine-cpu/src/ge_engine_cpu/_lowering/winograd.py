"""Choosing Winograd's algorithm for a convolution, and its three steps."""

from dataclasses import replace

from ge.graph import Dim, dims
from ge.ops.families import Window
from ge_engine_cpu._codegen.values import F32
from ge_engine_cpu._kernels.winograd import (
    PATCH,
    TILE,
    WinogradInput,
    WinogradOutput,
    transformed_filter,
)
from ge_engine_cpu._lowering.context import Lowering, elements, is_fixed
from ge_engine_cpu._lowering.products import product
from ge_engine_cpu._lowering.windows import windows
from ge_engine_cpu._tensors.buffers import Fixed
from ge_engine_cpu._tensors.views import View, typical

_FEWEST_CHANNELS = 32  # below this, the transforms cost what the products save
_FEWEST_TILES = 9  # below this, fetching four times the weights does


def suits_winograd(window: Window, filter: View, y: View) -> bool:
    if (window.kernel, window.strides, window.dilations) != ((3, 3), (1, 1), (1, 1)):
        return False
    batch, height, width, _ = map(typical, y.shape)
    tiles = batch * -(-height // TILE) * -(-width // TILE)
    mostly_real = 2 * batch * height * width > tiles * TILE * TILE
    wide = min(map(typical, filter.shape[:2])) >= _FEWEST_CHANNELS
    return is_fixed(filter) and wide and tiles >= _FEWEST_TILES and mostly_real


def convolve_by_winograd(
    lowering: Lowering, x: View, filter: View, window: Window, y: View
) -> None:
    outputs, inputs = filter.shape[:2]
    counts = tuple(dims.ceil_div(size, TILE) for size in y.shape[1:3])
    tiles = (y.shape[0], *counts)
    patch = replace(window, kernel=(PATCH, PATCH), strides=(TILE, TILE))
    patches = windows(lowering, x, patch, counts)
    transformed = lowering.add(WinogradInput(out=_by_place(tiles, inputs), patches=patches))
    weights = Fixed(F32, PATCH**2 * inputs * outputs, lambda: transformed_filter(elements(filter)))
    products = product(
        lowering,
        transformed,
        View.over(weights, (PATCH**2, inputs, outputs)),
        _by_place(tiles, outputs),
        1,
    )
    batch, _, _, down, across, channel = patches.strides
    taps = replace(
        patches,
        shape=(*y.shape[:3], 3, 3, inputs),
        strides=(batch, down, across, down, across, channel),
    )
    plain = lowering.copy(filter.permuted([2, 3, 1, 0]))
    lowering.add(WinogradOutput(out=y, products=products, taps=taps, filter=plain))


def _by_place(tiles: tuple[Dim, ...], channels: Dim) -> View:
    """[36, *tiles, channel]. A spare line keeps the planes out of each other's cache sets."""
    plane = dims.product(tiles) * channels
    planes = View.temporary(F32, (PATCH**2, plane + 16))
    found = planes.sliced(1, 0, plane).reshaped((PATCH**2, *tiles, channels))
    assert found is not None
    return found
