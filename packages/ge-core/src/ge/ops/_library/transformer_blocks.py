"""Rotary position embeddings and fused feed-forward layers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ge.graph import Array, Dims, dims
from ge.ops import (
    FLOATS,
    INTEGERS,
    REALS,
    Attr,
    DynamicInput,
    DynamicOutput,
    Input,
    Operator,
    OptionalInput,
    Output,
    operator,
)
from ge.ops._library._numerics import (
    affine,
    gelu,
    sigmoid,
)
from ge.ops._library.products import product, product_shape

_ROTARY_MODES = ("half", "interleave", "quarter", "interleave_half")


def _rotary(x: Array, cos: Array, sin: Array, mode: str) -> Array:
    """`x * cos + partner * sin`; a pair (a, b) of the last axis has the partner (-b, a)."""
    if mode == "interleave_half":
        x = np.concatenate([x[..., ::2], x[..., 1::2]], -1)
    groups = {"interleave": x.shape[-1] // 2, "quarter": 2}.get(mode, 1)
    pairs = x.reshape(*x.shape[:-1], groups, 2, x.shape[-1] // (2 * groups))
    return x * cos + np.stack([-pairs[..., 1, :], pairs[..., 0, :]], -2).reshape(x.shape) * sin


@operator
class RotaryMul(Operator):
    """`x * r1 + rotate_half(x) * r2`."""

    widens = True

    x = Input(FLOATS)
    r1 = Input(like=x)
    r2 = Input(like=x)
    y = Output(like=x)

    def infer(self) -> Dims:
        return self.broadcast([self.x.shape, self.r1.shape, self.r2.shape])

    def reference(self, x: Array, r1: Array, r2: Array) -> Array:
        return _rotary(x, r1, r2, "half")


@operator
class RotaryPositionEmbedding(Operator):
    """Rotates pairs of the last axis. `mode` 0 to 3: half, interleave, quarter, interleave-half."""

    widens = True

    x = Input(FLOATS)
    cos = Input(like=x)
    sin = Input(like=x)
    rotate = OptionalInput(like=x)
    mode = Attr(int, default=0, choices=(0, 1, 2, 3))
    y = Output(like=x)

    def infer(self) -> Dims:
        return self.broadcast([self.x.shape, self.cos.shape, self.sin.shape])

    def reference(self, x: Array, cos: Array, sin: Array, rotate: Array | None) -> Array:
        if rotate is not None:
            return x * cos + x @ rotate * sin
        return _rotary(x, cos, sin, _ROTARY_MODES[self.mode])


@operator
class ApplyRotaryPosEmb(Operator):
    """Rotates pairs of the last axis of `query` and of `key`, in place."""

    widens = True

    query = Input(FLOATS)
    key = Input(like=query)
    cos = Input(like=query)
    sin = Input(like=query)
    layout = Attr(int, default=1)
    rotary_mode = Attr(str, default="half", choices=_ROTARY_MODES[:3])
    rotated_query = Output(updates=query)
    rotated_key = Output(updates=key)

    def infer(self) -> list[Dims]:
        angles = self.broadcast([self.cos.shape, self.sin.shape])
        return [
            self.stretches(angles, x.shape, "cos and sin do not fit")
            for x in (self.query, self.key)
        ]

    def reference(self, query: Array, key: Array, cos: Array, sin: Array) -> tuple[Array, ...]:
        return tuple(_rotary(x, cos, sin, self.rotary_mode) for x in (query, key))


_ACTIVATIONS: dict[str, Any] = {
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: gelu(x, approximate=True),
    "fastgelu": lambda x: x * sigmoid(1.702 * x),
    "silu": lambda x: x * sigmoid(x),
}
_GATES = {"reglu": "relu", "geglu": "gelu", "swiglu": "silu"}


@operator
class FFN(Operator):
    """`activation(x @ weight1 + bias1) @ weight2 + bias2`. A gate activates its first half."""

    widens = True
    device_only = (
        "expert_tokens",
        "scale",
        "offset",
        "deq_scale1",
        "deq_scale2",
        "antiquant_scale1",
        "antiquant_scale2",
        "antiquant_offset1",
        "antiquant_offset2",
        "output_dtype",
    )

    x = Input(REALS)
    weight1 = Input(REALS)
    weight2 = Input(REALS)
    expert_tokens = OptionalInput()
    bias1 = OptionalInput(REALS)
    bias2 = OptionalInput(REALS)
    scale = OptionalInput()
    offset = OptionalInput()
    deq_scale1 = OptionalInput()
    deq_scale2 = OptionalInput()
    antiquant_scale1 = OptionalInput()
    antiquant_scale2 = OptionalInput()
    antiquant_offset1 = OptionalInput()
    antiquant_offset2 = OptionalInput()
    activation = Attr(str, choices=(*_ACTIVATIONS, *_GATES))
    inner_precise = Attr(int, default=0)
    output_dtype = Attr(int, default=-1)
    tokens_index_flag = Attr(bool, default=False)
    y = Output(like=x)

    def infer(self) -> Dims:
        self.same(self.x.shape[-1], self.weight1.shape[-2], "weight1 does not fit x")
        width = self.weight2.shape[-2] * (2 if self.activation in _GATES else 1)
        self.same(self.weight1.shape[-1], width, "weight2 does not fit weight1")
        return (*self.x.shape[:-1], self.weight2.shape[-1])

    def reference(self, x: Array, weight1: Array, weight2: Array, bias1: Any, bias2: Any) -> Array:
        hidden = affine(x @ weight1, None, bias1)
        if self.activation in _GATES:
            gate, hidden = np.split(hidden, 2, -1)
            hidden = _ACTIVATIONS[_GATES[self.activation]](gate) * hidden
        else:
            hidden = _ACTIVATIONS[self.activation](hidden)
        return affine(hidden @ weight2, None, bias2)


@operator
class GroupedMatmul(Operator):
    """`x[i] @ weight[i] + bias[i]`. `group_list` cuts one `x`; `split_item` 2 or 3 joins `y`."""

    widens = True
    device_only = (
        "scale",
        "offset",
        "antiquant_scale",
        "antiquant_offset",
        "per_token_scale",
        "act_type",
    )

    x = DynamicInput(REALS)
    weight = DynamicInput(REALS)
    bias = DynamicInput(REALS)
    scale = DynamicInput()
    offset = DynamicInput()
    antiquant_scale = DynamicInput()
    antiquant_offset = DynamicInput()
    group_list = OptionalInput(INTEGERS)
    per_token_scale = OptionalInput()
    split_item = Attr(int, default=0)
    dtype = Attr(int, default=0)
    transpose_weight = Attr(bool, default=False)
    transpose_x = Attr(bool, default=False)
    group_type = Attr(int, default=-1)
    group_list_type = Attr(int, default=0)
    act_type = Attr(int, default=0)
    tuning_config = Attr(list[int], default=[0])
    y = DynamicOutput(like=x)

    def refusal(self) -> str | None:
        if self.group_type > 0 or self.group_list_type > 1 or (self._cuts and self.transpose_x):
            return "only the device groups by anything but the rows of x"
        return super().refusal()

    @property
    def _cuts(self) -> bool:
        return self.group_list is not None and len(self.x) == 1

    def infer(self) -> Dims | list[Dims]:
        flags = self.transpose_x, self.transpose_weight
        weights = [weight.shape[-2:] for weight in self.weight]
        weights *= len(self.x) if len(weights) == 1 else 1
        inputs = [x.shape for x in self.x] * (len(weights) if self._cuts else 1)
        shapes = [product_shape(self, *pair, flags) for pair in zip(inputs, weights, strict=True)]
        if self.split_item < 2:
            return (
                [(dims.fresh(), shapes[0][-1]) for _ in self.node.outputs] if self._cuts else shapes
            )
        return [shapes[0] if self._cuts else (sum(shape[0] for shape in shapes), *shapes[0][1:])]

    def reference(
        self, x: list[Array], weight: list[Array], bias: list[Array], group_list: Any
    ) -> tuple[Array, ...]:
        if len(weight) == 1 and weight[0].ndim == 3:  # stacked
            weight, bias = list(weight[0]), list(bias[0]) if bias else []
        unused = 0
        if self._cuts:
            *x, rest = np.split(x[0], np.cumsum(group_list) if self.group_list_type else group_list)
            unused = len(rest)
        flags = self.transpose_x, self.transpose_weight
        biases: Sequence[Array | None] = bias if bias else [None for _ in x]
        parts = zip(x, weight, biases, strict=True)
        ys = [affine(product(rows, matrix, flags), None, addend) for rows, matrix, addend in parts]
        if self.split_item < 2:
            return tuple(ys)
        return (np.concatenate([*ys, np.zeros((unused, *ys[0].shape[1:]), ys[0].dtype)]),)
