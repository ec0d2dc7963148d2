"""Layer normalisation, as exporters spell it out."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from ge import ops
from ge.es import GraphBuilder, TensorHolder
from ge.es.all import Div, LayerNormV3, Pow, RealDiv, ReduceMean, ReduceMeanD, Rsqrt, Sqrt, Square
from ge.graph import Dims, Graph, Value, dims, is_float
from ge.ops.families import Reductions
from ge.passes import MatchResult, PatternFusionPass, PatternInputs, PatternMatcherConfigBuilder

_X, _EPSILON, _GAMMA, _BETA, _AXES = range(5)  # the placeholders; each mean has its own axes

_SQUARES: list[Callable[[TensorHolder], TensorHolder]] = [
    lambda centred: Pow(centred, 2),
    lambda centred: centred * centred,
    Square,
]
_SCALINGS: list[Callable[[TensorHolder, TensorHolder], TensorHolder]] = [
    lambda centred, variance: RealDiv(centred, Sqrt(variance)),
    lambda centred, variance: Div(centred, Sqrt(variance)),
    lambda centred, variance: centred * Rsqrt(variance),
]
_MEANS: list[Callable[[TensorHolder, TensorHolder], TensorHolder]] = [
    ReduceMean,
    lambda x, axes: ReduceMeanD(x, axes=[]),
]
_AFFINE_PARTS: list[Callable[..., TensorHolder]] = [  # the longest first
    lambda y, gamma, beta: y * gamma + beta,
    lambda y, gamma, beta: y * gamma,
    lambda y, gamma, beta: y,
]


def _forms() -> Iterator[Graph]:
    forms = itertools.product(_AFFINE_PARTS, _SQUARES, _SCALINGS, _MEANS)
    for affine, square, scaling, mean in forms:
        builder = GraphBuilder("layer_norm")
        x, epsilon, gamma, beta, *axes = builder.create_inputs(_AXES + 2)
        centred = x - mean(x, axes[0])
        variance = mean(square(centred), axes[1]) + epsilon
        yield builder.build_and_reset([affine(scaling(centred, variance), gamma, beta)])


_FORMS = list(_forms())


class LayerNormFusionPass(PatternFusionPass):
    """(x - mean) / sqrt(variance + epsilon), perhaps * gamma, perhaps + beta -> LayerNormV3."""

    def __init__(self) -> None:
        config = PatternMatcherConfigBuilder().enable_commutative_match().enable_close_const_match()
        super().__init__(config.build())

    def patterns(self) -> list[Graph]:
        return _FORMS

    def meet_requirements(self, match: MatchResult) -> bool:
        x, epsilon, y = match.inputs[_X], match.inputs[_EPSILON], match.outputs[0]
        first, second = _means(match)
        axes = first.reduced_axes
        if not is_float(x.dtype):
            return match.refuse(f"{x} is not a float tensor")
        if not (first.keeps_axes and second.keeps_axes):
            return match.refuse("a mean drops the axes that it reduces")
        if y.shape != x.shape:
            return match.refuse(f"broadcasting enlarges {x.type} to {y.type}")
        if axes != second.reduced_axes:
            return match.refuse(f"the mean is over {axes}, the variance over {second.reduced_axes}")
        if not axes or axes != tuple(range(axes[0], x.rank)):
            return match.refuse(f"the axes {axes} are not the last of {x.rank}")
        if epsilon.constant is None or epsilon.constant.size != 1:
            return match.refuse(f"{epsilon} is not one constant number")
        sizes = x.shape[axes[0] :]
        for parameter in match.inputs[_GAMMA], match.inputs[_BETA]:
            if not _can_take_shape(parameter, sizes):
                return match.refuse(f"a scale or offset cannot have the shape {dims.show(sizes)}")
        return True

    def replacement(self, inputs: PatternInputs, match: MatchResult) -> TensorHolder:
        x, axis = inputs[_X], _means(match)[0].reduced_axes[0]
        sizes: tuple[int, ...] = x.shape[axis:]  # type: ignore[assignment]

        def parameter(index: int, neutral: float) -> TensorHolder:
            given = match.inputs[index]
            if given is not None and given.shape == sizes:
                return inputs[index]
            elements = neutral if given is None else ops.Operator.known(given)
            return x.get_owner_builder().create_const(np.full(sizes, elements, x.dtype))

        epsilon = float(ops.Operator.known(match.inputs[_EPSILON]).item())
        return LayerNormV3(x, parameter(_GAMMA, 1), parameter(_BETA, 0), axis, axis, epsilon).y


def _means(match: MatchResult) -> list[Reductions]:
    operators = map(ops.bind, match.get_matched_nodes())
    return [op for op in operators if isinstance(op, Reductions)]


def _can_take_shape(parameter: Value | None, sizes: Dims) -> bool:
    """Whether it has that shape, or a constant of that shape can be made to stand for it."""
    if parameter is not None and parameter.shape == sizes:
        return True
    if not all(isinstance(size, int) for size in sizes):
        return False
    if parameter is None:
        return True
    return parameter.is_constant and all(size == 1 for size in parameter.shape[: -len(sizes)])
