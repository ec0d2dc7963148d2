"""The signatures that most element-wise operators share."""

from ge.ops import FLOATS, NUMBERS, REALS, Elementwise, Input, Output


class Unary(Elementwise):
    x = Input(NUMBERS)
    y = Output(like=x)


class RealUnary(Elementwise):
    x = Input(REALS)
    y = Output(like=x)


class FloatUnary(Elementwise):
    x = Input(FLOATS)
    y = Output(like=x)


class Binary(Elementwise):
    x1 = Input(NUMBERS)
    x2 = Input(like=x1)
    y = Output(like=x1)
