"""The layers of ONNX that GE has no operator for."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ge.graph import Array, Dim, Dims, dims
from ge.ops import FLOATS, INTEGERS, NUMBERS, Attr, Builder, Input, Operator, Output, Term, operator
from ge.ops._library._indices import checked
from ge.ops._library._taps import sliding_taps
from ge.ops._library._windows import Window
from ge.ops._library.recurrent import Activation, CommonRecurrences, Step


@operator
class OnnxRNN(CommonRecurrences):
    """ONNX's plain recurrent layer, with time first."""

    gates, usual_activations = 1, ("tanh",)

    def cell(self, r: Array, bias: Array, peepholes: Any, functions: Sequence[Activation]) -> Step:
        return lambda x, state: [functions[0](self.clipped(x + state[0] @ r + bias))]


@operator
class OnnxCol2Im(Operator):
    """Adds blocks [batch, channel * tap, block] into images, each at its window's place."""

    widens = True

    x = Input(NUMBERS)
    image_shape = Input(INTEGERS)
    block_shape = Input(INTEGERS)
    dilations = Attr(list[int], default=None)
    pads = Attr(list[int], default=None)
    strides = Attr(list[int], default=None)
    y = Output(like=x)

    def infer(self) -> Dims:
        batch, rows, _ = self.shape_at_rank(self.x, 3)
        known = self.block_shape.constant is not None
        channels = rows // dims.product(self.sizes("block_shape")) if known else dims.fresh()
        return (batch, channels, *self.sizes_or_fresh("image_shape"))

    def expand(self, op: Builder, x: Term) -> Term:
        sizes, block = tuple(self.sizes("image_shape")), tuple(self.ints("block_shape"))
        rank, pixels = len(sizes), dims.product(sizes)
        ones, flat = [1] * rank, self.pads or [0] * 2 * rank
        pads = tuple(zip(flat[:rank], flat[rank:], strict=True))
        window = Window(block, tuple(self.strides or ones), tuple(self.dilations or ones), pads)
        # Which pixel each [*tap, *window] covers; the padding goes to one spare pixel.
        places, inside = op.term(0), op.term(np.True_)
        for axis, (size, count) in enumerate(zip(sizes, window.positions(sizes), strict=True)):
            shape = list[Dim]([1]) * 2 * rank
            shape[axis], shape[rank + axis] = block[axis], count
            at, counts = (
                t.transpose(1, 0).reshape(*shape)
                for t in sliding_taps(op, window, axis, size, count)
            )
            places, inside = places * size + at, inside & counts
        planes = x.shape[0], x.shape[1] // math.prod(block)
        places = (
            op.SelectV2(inside, places, pixels)
            .reshape(places.size)
            .broadcast_to(*planes, places.size)
        )
        zeros = op.term(0, x.dtype).broadcast_to(*planes, pixels + 1)
        y = op.ScatterElements(zeros, places, x.reshape(*places.shape), axis=2, reduction="add")
        return y[..., :pixels].reshape(*planes, *sizes)


@operator
class OnnxMaxRoiPool(Operator):
    """The maximum of each bin of each region [image, x1, y1, x2, y2]; 0 for an empty bin."""

    widens = True

    x = Input(FLOATS)
    rois = Input(like=x)
    pooled_shape = Attr(list[int])
    spatial_scale = Attr(float, default=1.0)
    y = Output(like=x)

    def infer(self) -> Dims:
        return (self.rois.shape[0], self.shape_at_rank(self.x, 4)[1], *self.pooled_shape)

    def reference(self, x: Array, rois: Array) -> Array:
        scaled = rois[:, 1:] * np.float32(self.spatial_scale)
        corners = np.trunc(scaled + np.copysign(0.5, scaled)).astype(int)
        y = np.zeros((len(rois), x.shape[1], *self.pooled_shape), x.dtype)
        images = checked(rois[:, 0].astype(np.intp), len(x))
        for image, (left, top, right, bottom), result in zip(images, corners, y, strict=True):
            rows, columns = map(_bins, (top, left), (bottom, right), self.pooled_shape)
            for i, j in np.ndindex(*self.pooled_shape):
                if (part := x[image, :, rows[i], columns[j]]).size:
                    result[:, i, j] = part.max((1, 2))
        return y


def _bins(first: int, last: int, count: int) -> list[slice]:
    width = np.float32(max(last - first + 1, 1)) / np.float32(count)
    edges = np.arange(count + 1, dtype=np.float32) * width
    starts, stops = np.floor(edges[:-1]) + first, np.ceil(edges[1:]) + first
    return [slice(max(int(a), 0), max(int(b), 0)) for a, b in zip(starts, stops, strict=True)]
