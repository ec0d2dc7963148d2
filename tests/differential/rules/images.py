"""Convolutions, pools and resampling."""

import math

from tests.differential.builder import SMALL_SIZES, rule
from tests.differential.values import F32, U8, is_fixed, need


def window(b, x, may_dilate=True):
    """The attributes of a sliding window that fits `x`."""
    need(3 <= x.rank <= 5 and all(min(size) for size in x.shape[1:]))
    count = x.rank - 2
    if b.chance(0.3):  # the usual ones, which have kernels of their own
        side = b.pick([1, 3, 3])
        kernel, strides, dilations = [side] * count, [1] * count, [1] * count
        pads = [b.pick([0, side // 2])] * 2 * count
    else:
        kernel = b.random.choices([1, 2, 3, 3, 4, 5], k=count)
        strides = b.random.choices([1, 1, 2, 2, 3], k=count)
        dilations = b.random.choices([1, 1, 1, 2, 3] if may_dilate else [1], k=count)
        pads = [b.between(0, side - 1) for side in kernel * 2]
    for n, size in enumerate(x.shape[2:]):
        need(min(size) + pads[n] + pads[n + count] > (kernel[n] - 1) * dilations[n])
    attributes = {"kernel_shape": kernel, "strides": strides}
    if max(dilations) > 1:
        return attributes | {"dilations": dilations, "pads": pads}
    if b.chance(0.15) and all(k >= s for k, s in zip(kernel, strides, strict=True)):
        return attributes | {"auto_pad": b.pick(["SAME_UPPER", "SAME_LOWER"])}
    return attributes | {"pads": pads}


def grouping(b, x):
    """The input channels, the groups, and the output channels of each group."""
    need(is_fixed(x.shape[1]))
    channels = x.shape[1][0]
    groups = b.pick([1, 1, channels, b.pick([n for n in range(1, 9) if channels % n == 0])])
    widths = [1, 1, 2, 3] if groups > 4 else [1, 2, 3, 5, 8, 16, 17, 32, 32, 33, 48, 70]
    return channels, groups, b.pick(widths)


@rule(12)
def convolution(b, x):
    need(x.is_float)
    attributes = window(b, x)
    (channels, groups, width), kernel = grouping(b, x), attributes["kernel_shape"]
    op, shape = "Conv", [width * groups, channels // groups, *kernel]
    if b.chance(0.2):
        op, shape = "ConvTranspose", [channels, width, *kernel]
        if "pads" in attributes and b.chance(0.4):
            attributes["output_padding"] = [b.between(0, s - 1) for s in attributes["strides"]]
    scale, constant = (channels // groups * math.prod(kernel)) ** -0.5, b.chance(0.85)
    weights = b.tensor(shape, x.dtype, scale, constant)
    bias = b.maybe(b.tensor([width * groups], x.dtype, constant=constant), 0.6)
    y = b.add(op, x, weights, bias, group=groups, **attributes)
    if b.chance(0.25):
        batch_norm(b, y)


@rule(1)
def batch_norm(b, x):
    need(x.rank >= 2 and x.is_float)
    constant, spans = b.chance(0.85), [None, None, None, (0.5, 2)]
    parts = [b.tensor([x.shape[1]], x.dtype, constant=constant, span=span) for span in spans]
    b.add("BatchNormalization", x, *parts, epsilon=b.pick([1e-5, 1e-2]))


@rule(5)
def pool(b, x):
    need(x.is_float)
    op = b.pick(["MaxPool"] * 3 + ["AveragePool"] * 3 + ["LpPool", "Global"])
    attributes = window(b, x, may_dilate=op == "MaxPool")
    if op == "Global":
        op, attributes = b.pick(["GlobalAveragePool", "GlobalMaxPool"]), {}
    if op != "LpPool" and "pads" in attributes:
        attributes["ceil_mode"] = int(b.chance(0.3))
    if op == "AveragePool":
        attributes["count_include_pad"] = b.flag()
    b.add(op, x, **attributes)


@rule(4)
def resize(b, x):
    need(3 <= x.rank <= 5 and x.dtype in (F32, U8) and x.is_filled)
    mode = b.pick(["nearest", "nearest", "linear", "linear", "cubic"]) if x.is_float else "nearest"
    mappings = ["half_pixel", "asymmetric", "pytorch_half_pixel"]
    factors, rounding = [0.5, 1, 2, 2, 4], None
    if mode == "nearest":  # only coordinates that float32 holds exactly, since they are rounded
        rounding = b.pick(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])
    else:
        mappings, factors = [*mappings, "align_corners"], [*factors, 1.5, 3]
    if mode != "nearest" and all(map(is_fixed, x.shape[:2])) and b.chance(0.5):
        sizes = [size[0] for size in x.shape[:2]] + [b.between(2, 24) for _ in x.shape[2:]]
        target = [None, b.const(sizes)]
    else:
        target = [b.const([1, 1, *b.random.choices(factors, k=x.rank - 2)], F32)]
    attributes = {"nearest_mode": rounding, "coordinate_transformation_mode": b.pick(mappings)}
    b.add("Resize", x, None, *target, mode=mode, **attributes)


@rule(1)
def grid_sample(b, x):
    need(x.rank == 4 and x.is_float and x.is_filled)
    grid = b.tensor([x.shape[0], b.size(), b.size(SMALL_SIZES), 2], x.dtype, span=(-1.2, 1.2))
    padding = b.pick(["zeros", "border", "reflection"])
    b.add("GridSample", x, grid, padding_mode=padding, align_corners=b.flag())


@rule(1)
def pixel_shuffle(b, x):
    need(x.rank == 4 and x.is_filled)
    if b.chance(0.5):
        b.add("DepthToSpace", x, blocksize=2, mode=b.pick(["DCR", "CRD"]))
    else:
        b.add("SpaceToDepth", x, blocksize=2)
