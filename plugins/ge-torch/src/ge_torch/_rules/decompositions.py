"""How the operators that have no rule come apart into those that do."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._decomp import core_aten_decompositions, get_decompositions
from torch.nn import functional

from ge_torch._rules.table import RULES

_aten = torch.ops.aten

_BEYOND_THE_CORE_SET = """
    _addmm_activation _native_batch_norm_legit _native_batch_norm_legit_functional addmv dist
    grid_sampler_2d linalg_vector_norm narrow_copy native_batch_norm permute_copy view_copy
"""
_KEY_PADDING = 1  # the `mask_type` of a mask that is [batch, key]


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    """Random operators stay whole, to draw the numbers that eager mode does."""
    table: dict[Any, Callable[..., Any]] = {
        **core_aten_decompositions(),
        **get_decompositions([getattr(_aten, name) for name in _BEYOND_THE_CORE_SET.split()]),
        _aten._native_multi_head_attention.default: _multi_head_attention,
        _aten._transformer_encoder_layer_fwd.default: _encoder_layer,
    }
    for op in _aten.index_add, _aten.index_add_, _aten.index_copy, _aten.index_copy_:
        table[op.default] = functools.partial(_along_axis, table[op.default])
    for op in _aten.index_fill, _aten.index_fill_:
        for overload in op.int_Scalar, op.int_Tensor:
            table[overload] = functools.partial(_fill, table[overload])
    for op in _aten.max_unpool2d, _aten.max_unpool3d:
        table[op.default] = functools.partial(_unpool, table[op.default])
    return {op: parts for op, parts in table.items() if op not in RULES and not _draws(op)}


def _draws(operator: Any) -> bool:
    composite = operator.has_kernel_for_dispatch_key(torch.DispatchKey.CompositeImplicitAutograd)
    return torch.Tag.nondeterministic_seeded in operator.tags and not composite


# PyTorch decomposes these into `index_put`, which takes indices that eager mode refuses.


def _along_axis(
    decompose: Callable[..., Tensor], x: Tensor, axis: int, indices: Tensor, *args: Any, **kw: Any
) -> Tensor:
    return decompose(x, axis, _checked(indices, x.shape[axis] if x.ndim else 1), *args, **kw)


def _fill(
    decompose: Callable[..., Tensor], x: Tensor, axis: int, indices: Tensor, value: Any
) -> Tensor:
    """`index_fill` does count from the end, but is decomposed into `index_copy`."""
    size = x.shape[axis] if x.ndim else 1
    is_from_end = (indices < 0) & (indices >= -size)
    return decompose(x, axis, torch.where(is_from_end, indices + size, indices), value)


def _unpool(
    decompose: Callable[..., Tensor], x: Tensor, indices: Tensor, sizes: list[int], *window: Any
) -> Tensor:
    return decompose(x, _checked(indices, math.prod(sizes)), sizes, *window)


def _checked(indices: Tensor, size: int) -> Tensor:
    """`indices`, unchanged, but one outside `range(size)` is an error."""
    positions = torch.arange(size, dtype=indices.dtype, device=indices.device)
    return positions.index_select(0, indices.flatten()).view(indices.shape)


# The inference paths of `torch.nn`'s transformer, for which PyTorch has no decompositions.


def _multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    averages_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    projected = map(functional.linear, (query, key, value), in_weight.chunk(3), in_bias.chunk(3))
    q, k, v = (torch.unflatten(x, -1, (heads, -1)).transpose(1, 2) for x in projected)
    scores = q @ k.mT * (width // heads) ** -0.5
    if mask is not None:
        hidden = mask[:, None, None] if mask_type == _KEY_PADDING else mask
        scores = scores.masked_fill(hidden.bool(), -math.inf)
    weights = scores.softmax(-1)
    result = functional.linear((weights @ v).transpose(1, 2).flatten(2), out_weight, out_bias)
    if not need_weights:
        return result, None
    return result, weights.mean(1) if averages_weights else weights


def _encoder_layer(
    x: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    uses_gelu: bool,
    norm_first: bool,
    epsilon: float,
    scale_1: Tensor,
    offset_1: Tensor,
    scale_2: Tensor,
    offset_2: Tensor,
    up_weight: Tensor,
    up_bias: Tensor,
    down_weight: Tensor,
    down_bias: Tensor,
    mask: Tensor | None = None,
    mask_type: int | None = None,
) -> Tensor:
    def attend(x: Tensor) -> Tensor:
        layer = width, heads, in_weight, in_bias, out_weight, out_bias
        return _multi_head_attention(x, x, x, *layer, mask, False, mask_type=mask_type)[0]

    def feed_forward(x: Tensor) -> Tensor:
        x = functional.linear(x, up_weight, up_bias)
        x = functional.gelu(x) if uses_gelu else x.relu()
        return functional.linear(x, down_weight, down_bias)

    for block, scale, offset in (attend, scale_1, offset_1), (feed_forward, scale_2, offset_2):
        if norm_first:
            x = x + block(functional.layer_norm(x, [width], scale, offset, epsilon))
        else:
            x = functional.layer_norm(x + block(x), [width], scale, offset, epsilon)
    return x
