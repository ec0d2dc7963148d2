"""Quantised operators.

Where a result is rounded to an integer again, the scales are powers of two. The arithmetic before
the rounding is then exact, so no difference is allowed, not even at a tie.
"""

import numpy as np

from tests.differential.builder import rule
from tests.differential.cases import MICROSOFT
from tests.differential.rules.images import grouping, window
from tests.differential.values import F16, F32, I4, I8, I32, U4, U8, is_fixed, need


def power_of_two(b, low, high, shape=()):
    return b.const(2.0 ** b.numbers.integers(low, high + 1, shape), F32)


def zero_point(b, dtype, shape=()):
    span = {U8: (100, 150), I8: (-20, 20), U4: (0, 16), I4: (-8, 8)}[dtype]
    return b.tensor(shape, dtype, constant=True, span=span)


def operand(b, x):
    """`x` in 8 bits, with its scale and zero point."""
    need(x.dtype in (F32, U8, I8) and x.is_filled)
    if x.is_float and not x.exact:  # it could round either way, so start from a new input
        x = b.tensor(x.shape, F32, constant=False)
    scale = power_of_two(b, -6, -4)
    zero = zero_point(b, b.pick([U8, I8]) if x.is_float else x.dtype)
    return b.add("QuantizeLinear", x, scale, zero) if x.is_float else x, scale, zero


def weights(b, shape, channels=()):
    """With their scale, for each of `channels` if given, and their zero point."""
    # Without VNNI, ONNX Runtime is wrong on larger weights: it adds pairs of products in 16 bits.
    dtype, span = b.pick([(I8, (-63, 64)), (I8, (-63, 64)), (U8, (0, 64))])
    elements = b.tensor(shape, dtype, constant=b.chance(0.85), span=span)
    zero = b.const(np.full(channels, b.pick([0, 0, 3]) if dtype == I8 else 32), dtype)
    return elements, power_of_two(b, -8, -6, channels), zero


def marked_exact(value):
    value.twin, value.exact = value.data, True
    return value


@rule(2)
def quantize_and_back(b, x):
    """For the whole tensor, along an axis, or in blocks, with any scale."""
    need(x.dtype == F32 and x.is_filled)
    axis, shape, attributes = b.axis(x), [], {}
    if b.chance(0.5):
        shape, attributes = [x.shape[axis]], {"axis": axis}
        if b.opset >= 21 and b.chance(0.4):
            attributes["block_size"] = block = b.pick([2, 3, 16])
            shape = x.shape
            shape[axis] = tuple(-(-size // block) for size in shape[axis])
    scale = b.tensor(shape, F32, span=(0.01, 0.1))
    zero = b.maybe(zero_point(b, b.pick([U8, I8]), shape), 0.8)
    steps = b.add("QuantizeLinear", x, scale, zero, **attributes)
    b.add("DequantizeLinear", steps, scale, zero, **attributes)


@rule(2)
def integer_matmul(b, x):
    need(x.rank >= 2)
    x, columns = operand(b, x), b.size(varying=0)[0]
    w = weights(b, [x[0].shape[-1], columns], [columns] * b.flag())
    result = power_of_two(b, -4, -2), zero_point(b, x[0].dtype)
    form = b.pick(["MatMulInteger", "QLinearMatMul", "QGemm", "QDQ"])
    if form == "MatMulInteger":
        b.add(form, x[0], w[0], b.maybe(x[2], 0.8), b.maybe(w[2]))
    elif form == "QLinearMatMul":
        b.add(form, *x, *w, *result)
    elif form == "QGemm":
        bias = b.maybe(b.tensor([columns], I32, span=(-999, 999)))
        b.add(form, *x, *w, bias, *result * b.flag(), domain=MICROSOFT)
    else:
        y = b.add("MatMul", b.add("DequantizeLinear", *x), b.add("DequantizeLinear", *w, axis=1))
        b.add("QuantizeLinear", marked_exact(y), *result)


@rule(3)
def integer_convolution(b, x):
    attributes = window(b, x)
    channels, attributes["group"], width = grouping(b, x)
    x, outputs = operand(b, x), width * attributes["group"]
    shape = [outputs, channels // attributes["group"], *attributes["kernel_shape"]]
    form = b.pick(["ConvInteger", "QLinearConv", "QLinearConv", "QDQ"])
    w = weights(b, shape, [outputs] * (form != "ConvInteger" and b.flag()))
    if form == "ConvInteger":
        b.add(form, x[0], w[0], b.maybe(x[2], 0.8), b.maybe(w[2]), **attributes)
    elif form == "QLinearConv":
        result = power_of_two(b, -4, -2), zero_point(b, x[0].dtype)
        bias = b.maybe(b.tensor([outputs], I32, span=(-999, 999)))
        b.add(form, *x, *w, *result, bias, **attributes)
    else:
        real = b.add("DequantizeLinear", *x), b.add("DequantizeLinear", *w, axis=0)
        b.add("Conv", *real, **attributes)


@rule(1)
def integer_elementwise(b, x):
    x = operand(b, x)
    dtype, op = x[0].dtype, b.pick(["QLinearAdd", "QLinearMul", "QLinearLeakyRelu"])
    # ONNX Runtime adds the zero point before it rounds a tie to even, unlike QuantizeLinear.
    result = power_of_two(b, -4, -3), b.const(b.pick([0, 10, 64]), dtype)
    if op == "QLinearLeakyRelu":
        b.add(op, *x, *result, alpha=0.25, domain=MICROSOFT)
    else:
        b.add(op, *x, *operand(b, b.partner(x[0])), *result, domain=MICROSOFT)


@rule(1)
def dynamically_quantised_matmul(b, x):
    need(x.rank >= 2 and x.dtype == F32 and x.is_filled)
    steps, scale, zero = b.add("DynamicQuantizeLinear", x, outputs=3, pooled=False)
    w, w_scale, w_zero = weights(b, [x.shape[-1], b.size()])
    sums = b.add("MatMulInteger", steps, w, zero, w_zero)
    b.add("Mul", b.cast(sums, F32), b.add("Mul", scale, w_scale))


@rule(2)
def four_bit_matmul(b, x):
    need(x.rank >= 2 and x.dtype in (F32, F16) and x.is_filled and is_fixed(x.shape[-1]))
    inner, columns, block = x.shape[-1][0], b.pick([1, 3, 8, 17, 33]), b.pick([16, 32])
    blocks = -(-inner // block)

    def scales(*shape):
        return b.tensor(shape, x.dtype, constant=True, span=(0.01, 0.05))

    if b.opset >= 21 and b.chance(0.5):
        dtype, span = b.pick([(I4, (-8, 8)), (U4, (0, 16))])
        steps = b.tensor([inner, columns], dtype, constant=True, span=span)
        parameters = scales(blocks, columns), b.maybe(zero_point(b, dtype, [blocks, columns]))
        b.add("MatMul", x, b.add("DequantizeLinear", steps, *parameters, axis=0, block_size=block))
    else:
        packed = b.tensor([columns, blocks, block // 2], U8, constant=True)
        zeros = b.maybe(b.tensor([columns, -(-blocks // 2)], U8, constant=True))
        attributes = {"K": inner, "N": columns, "bits": 4, "block_size": block, "domain": MICROSOFT}
        b.add("MatMulNBits", x, packed, scales(columns, blocks), zeros, **attributes)
