"""Arithmetic, comparisons, activations, casts and random numbers."""

import numpy as np

from ge.graph import to_data_type
from ge.ops import Term
from ge_tensorflow._converters._common import direct
from ge_tensorflow._converters.spectra import conjugate_of
from ge_tensorflow.conversion import Conversion, converter

direct(
    "Abs Neg Sign Square Sqrt Rsqrt Reciprocal Exp Expm1 Log Log1p Erf Erfinv Ceil Floor Rint "
    "Sin Cos Tan Asin Acos Atan Atan2 Sinh Cosh Tanh Asinh Acosh Atanh "
    "Add AddV2 Sub Mul Div RealDiv FloorDiv TruncateDiv Mod FloorMod Pow Maximum Minimum "
    "ClipByValue Select SelectV2 "
    "Equal NotEqual Less LessEqual Greater GreaterEqual IsFinite IsInf IsNan "
    "LogicalAnd LogicalOr LogicalNot BitwiseAnd BitwiseOr BitwiseXor Invert "
    "Relu Relu6 Elu Selu Sigmoid Softplus Softsign"
)
direct({"Inv": "Reciprocal", "TruncateMod": "Mod"})
direct("Bitcast", "type")
direct("RandomStandardNormal", "dtype", "seed", "seed2")


@converter("Cast")
def cast(c: Conversion) -> Term:
    target = c.attrs["DstT"]
    if c.attrs.get("Truncate") and target.kind in "fV" and target.itemsize < c.x.dtype.itemsize:
        raise NotImplementedError("it truncates floats in place of rounding them")
    return c.main("Cast", c.x, dst_type=to_data_type(target))


@converter("SquaredDifference")
def squared_difference(c: Conversion) -> Term:
    if c.x.dtype.kind == "c":  # TensorFlow squares the magnitude
        return c.Mul(conjugate_of(c, difference := c.x - c.input(1)), difference)
    return c.main("SquaredDifference", *c.inputs)


@converter("Round")
def round_to_even(c: Conversion) -> Term:
    return c.x if c.x.dtype.kind in "iu" else c.main("Round", c.x)


@converter("AddN", "AccumulateNV2")
def add_all(c: Conversion) -> Term:
    return c.main("AddN", c.inputs, N=len(c.inputs))


@converter("LeakyRelu")
def leaky_relu(c: Conversion) -> Term:
    return c.main("LeakyRelu", c.x, negative_slope=c.attrs.get("alpha", 0.2))


@converter("Erfc")
def erfc(c: Conversion) -> Term:
    return (1 - c.Erf(c.widened(c.x))).astype(c.x.dtype)


@converter("DivNoNan")
def divide_or_zero(c: Conversion) -> Term:
    x, y = c.inputs
    return c.main("SelectV2", y == 0, 0, x / y)


@converter("MulNoNan")
def multiply_or_zero(c: Conversion) -> Term:
    x, y = c.inputs
    return c.main("SelectV2", y == 0, 0, x * y)


@converter("Xdivy", "Xlogy", "Xlog1py")
def zero_where_x_is(c: Conversion) -> Term:
    x, y = c.inputs
    result = x / y if c.type == "Xdivy" else x * c.op("Log" if c.type == "Xlogy" else "Log1p", y)
    return c.main("SelectV2", x == 0, 0, result)


@converter("ApproximateEqual")
def approximately_equal(c: Conversion) -> Term:
    return abs(c.x - c.input(1)) < c.attrs.get("tolerance", 1e-5)


@converter("LeftShift", "RightShift")
def shift(c: Conversion) -> Term:
    """TensorFlow clamps the count to the type's width."""
    return c.main(c.type, c.x, c.Minimum(c.Maximum(c.input(1), 0), 8 * c.x.dtype.itemsize - 1))


@converter("RandomUniform")
def uniform(c: Conversion) -> Term:
    seeds = c.attrs.get("seed", 0), c.attrs.get("seed2", 0)
    seed = {"seed": hash(seeds) % 2**24} if any(seeds) else {}
    return c.main("OnnxRandomUniform", c.x, **seed).astype(c.attrs["dtype"])


@converter("PopulationCount")
def population_count(c: Conversion) -> Term:
    places = np.arange(8 * c.x.dtype.itemsize).astype(c.x.dtype)
    bits = c.BitwiseAnd(c.RightShift(c.Unsqueeze(c.x, axes=[-1]), places), 1)
    return c.ReduceSum(bits.astype(np.uint8), [-1])
