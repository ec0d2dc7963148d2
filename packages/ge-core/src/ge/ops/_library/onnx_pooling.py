"""ONNX's pooling in full: any number of axes, dilation, both kinds of SAME, and indices."""

import math

import numpy as np

from ge.graph import Dims, dims
from ge.ops import FLOATS, Attr, Builder, Input, Output, Term, operator
from ge.ops._library._composing import positions
from ge.ops._library._windows import Window
from ge.ops._library.pools import AveragePools, MaxPools, Pools


class OnnxPools(Pools):
    """`pads` has every spatial axis's begin, then every axis's end."""

    kernel_shape = Attr(list[int])
    strides = Attr(list[int])
    dilations = Attr(list[int])
    pads = Attr(list[int])
    auto_pad = Attr(str, default="NOTSET", choices=("NOTSET", "SAME_UPPER", "SAME_LOWER"))
    ceil_mode = Attr(bool, default=False)

    def window_over(self, sizes: Dims) -> Window:
        rank = len(self.kernel_shape)
        pads = tuple(zip(self.pads[:rank], self.pads[rank:], strict=True))
        window = Window(tuple(self.kernel_shape), tuple(self.strides), tuple(self.dilations), pads)
        return window.padded(self.auto_pad, sizes)


@operator
class OnnxMaxPool(MaxPools, OnnxPools):
    """The maximum of each window."""


@operator
class OnnxAveragePool(AveragePools, OnnxPools):
    """The mean of each window."""

    count_include_pad = Attr(bool, default=False)
    divisor_override = Attr(int, default=0)

    @property
    def counts_padding(self) -> bool:
        return self.count_include_pad

    @property
    def divisor(self) -> int:
        """ONNX's test cases count what `ceil_mode` overhangs, but only with dilation."""
        overhangs = self.ceil_mode and max(self.dilations) > 1
        whole = math.prod(self.kernel_shape) if self.count_include_pad and overhangs else 0
        return self.divisor_override or whole


@operator
class OnnxLpPool(OnnxPools):
    """The `p`-norm of each window."""

    x = Input(FLOATS)
    p = Attr(int, default=2)

    def expand(self, op: Builder, x: Term) -> Term:
        placement = {
            attr.name: getattr(self, attr.name) for attr in self.prototype.attrs if attr.name != "p"
        }
        return op.OnnxAveragePool(abs(x) ** self.p, divisor_override=1, **placement) ** (1 / self.p)


@operator
class OnnxMaxPoolWithIndices(OnnxPools):
    """The maximum of each window of channel-first `x`, and its first place in the flattened `x`.

    With `storage_order` 1, the spatial axes are flattened last to first.
    """

    storage_order = Attr(int, default=0, choices=(0, 1))
    indices = Output(dtype=np.int64)

    def expand(self, op: Builder, x: Term) -> tuple[Term, ...]:
        (y, place), sizes = self.maxima_and_places(op, x), x.shape[2:]
        if self.storage_order:
            rest, place = place, op.term(0)
            for size in reversed(sizes):
                rest, place = rest // size, place * size + rest % size
        planes = positions(op, x.shape[0] * x.shape[1]).reshape(*x.shape[:2], *[1] * len(sizes))
        return y, planes * dims.product(sizes) + place
