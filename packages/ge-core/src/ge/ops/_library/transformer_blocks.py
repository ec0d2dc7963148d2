"""Rotary position embeddings and fused feed-forward layers."""

import itertools
from collections.abc import Sequence

import numpy as np

from ge.graph import Dim, Dims, dims, is_float
from ge.graph.dims import Unknown
from ge.ops import (
    FLOATS,
    INTEGERS,
    REALS,
    Attr,
    Builder,
    DynamicInput,
    DynamicOutput,
    Input,
    Operator,
    OptionalInput,
    Output,
    Term,
    operator,
)
from ge.ops._library._composing import affine
from ge.ops._library.products import product_shape

_ROTARY_MODES = ("half", "interleave", "quarter", "interleave_half")


def _rotary(op: Builder, x: Term, cos: Term, sin: Term, mode: str) -> Term:
    """`x * cos + partner * sin`; a pair (a, b) of the last axis has the partner (-b, a)."""
    *leading, width = x.shape
    if mode == "interleave_half":
        x = x.reshape(*leading, width // 2, 2).moveaxis(-1, -2).reshape(*x.shape)
    groups = {"interleave": width // 2, "quarter": 2}.get(mode, 1)
    first, second = (x if groups == 1 else x.reshape(*leading, groups, width // groups)).split(2)
    return x * cos + op.concat([-second, first], -1).reshape(*x.shape) * sin


@operator
class RotaryMul(Operator):
    """`x * r1 + rotate_half(x) * r2`."""

    widens = True

    x = Input(FLOATS)
    r1 = Input(like=x)
    r2 = Input(like=x)
    y = Output(like=x)

    def expand(self, op: Builder, x: Term, r1: Term, r2: Term) -> Term:
        return _rotary(op, x, r1, r2, "half")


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

    def expand(self, op: Builder, x: Term, cos: Term, sin: Term, rotate: Term | None) -> Term:
        if rotate is not None:
            return x * cos + x @ rotate * sin
        return _rotary(op, x, cos, sin, _ROTARY_MODES[self.mode])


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

    def expand(self, op: Builder, query: Term, key: Term, cos: Term, sin: Term) -> tuple[Term, ...]:
        return tuple(_rotary(op, x, cos, sin, self.rotary_mode) for x in (query, key))


_ACTIVATIONS = {"relu": "Relu", "gelu": "Gelu", "fastgelu": "FastGelu", "silu": "Swish"}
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

    def expand(
        self,
        op: Builder,
        x: Term,
        weight1: Term,
        weight2: Term,
        bias1: Term | None,
        bias2: Term | None,
    ) -> Term:
        def linear(x: Term, weight: Term, bias: Term | None) -> Term:
            return affine(x @ weight.astype(x.dtype), None, bias)

        x = x if is_float(x.dtype) else x.astype(np.float32)
        if self.activation not in _GATES:
            hidden = op.op(_ACTIVATIONS[self.activation], linear(x, weight1, bias1))
        else:
            gate, hidden = linear(x, weight1, bias1).split(2)
            hidden = op.op(_ACTIVATIONS[_GATES[self.activation]], gate) * hidden
        return linear(hidden, weight2, bias2)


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

    def expand(
        self, op: Builder, x: list[Term], weight: list[Term], bias: list[Term]
    ) -> list[Term]:
        if len(weight) == 1 and weight[0].rank == 3:  # stacked
            if not isinstance(count := weight[0].shape[0], int):
                raise Unknown("the number of groups")
            weight, bias = ([each[0][n] for n in range(count) if each] for each in (weight, bias))
        unused: Dim = 0
        if self._cuts:
            listed, rows = self.ints("group_list"), x[0].shape[0]
            ends = itertools.accumulate(listed) if self.group_list_type else listed
            bounds = [0, *(dims.minimum(end, rows) for end in ends)]
            x, unused = [x[0][a:b] for a, b in itertools.pairwise(bounds)], rows - bounds[-1]
        flags = {"adj_x1": self.transpose_x, "adj_x2": self.transpose_weight}
        biases: Sequence[Term | None] = bias or [None for _ in x]
        ys = [
            affine(op.BatchMatMul(part, matrix.astype(part.dtype), **flags), None, addend)
            for part, matrix, addend in zip(x, weight, biases, strict=True)
        ]
        if self.split_item < 2:
            return ys
        return [op.concat([*ys, op.term(0, ys[0].dtype).broadcast_to(unused, *ys[0].shape[1:])])]
