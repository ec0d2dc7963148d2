"""Keeping nearest-neighbour upsampling whole, for `ResizeNearestNeighborV2`.

PyTorch takes it apart into index arithmetic whatever the table of decompositions says. So the call
is first swapped for an operator of ours, where GE's exact arithmetic picks the same pixels.
"""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.nn import functional

torch.library.define("ge::enlarge", "(Tensor x, int[] factors) -> Tensor")
OWN_OPERATORS = torch.ops.ge
_ENLARGE = OWN_OPERATORS.enlarge.default


def _enlarge(x: torch.Tensor, factors: Sequence[int]) -> torch.Tensor:
    sizes = [size * factor for size, factor in zip(x.shape[2:], factors, strict=True)]
    return functional.interpolate(x, sizes)


torch.library.impl("ge::enlarge", "default", _enlarge)
torch.library.register_fake("ge::enlarge", _enlarge)


def keep_upsampling_whole(module: fx.GraphModule) -> None:
    found = [(node, factors) for node in module.graph.nodes if (factors := _factors(node))]
    for node, factors in found:
        node.target, node.args, node.kwargs = _ENLARGE, (node.args[0], factors), {}
    if found:
        module.recompile()


def _factors(node: fx.Node) -> list[int] | None:
    """By how much `node` enlarges an image, if it only repeats each pixel."""
    if node.target is functional.interpolate and node.args:
        given = inspect.signature(functional.interpolate).bind(*node.args, **node.kwargs).arguments
        mode, scales = given.get("mode", "nearest"), given.get("scale_factor")
    elif node.target is torch.ops.aten.upsample_nearest2d.vec:
        mode, scales = "nearest", node.args[2]
    else:
        return None
    x, y = _example(node.args[0]), _example(node)
    scales = scales if isinstance(scales, Sequence) else [scales or 1]
    if mode != "nearest" or x.ndim != 4 or not all(map(_is_whole, scales)):
        return None
    factors = [*map(_factor, x.shape[2:], y.shape[2:])]
    return factors if all(factors) else None


def _factor(old: Any, new: Any) -> int:
    """0 unless PyTorch, which finds each source in float32, comes to the exact one."""
    if not (isinstance(old, int) and isinstance(new, int)):
        return next((f for f in (1, 2, 4, 8, 16, 32) if statically_known_true(old * f == new)), 0)
    if not old or new % old:
        return 0
    places = np.arange(new)
    sources = places.astype(np.float32) * np.float32(old / new)
    return new // old if np.array_equal(np.floor(sources), places * old // new) else 0


def _is_whole(scale: object) -> bool:
    return isinstance(scale, int | float) and scale == int(scale)


def _example(node: Any) -> Any:
    return node.meta.get("example_value", node.meta.get("val"))
