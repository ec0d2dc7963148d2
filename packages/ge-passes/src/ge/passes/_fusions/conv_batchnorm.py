"""A batch normalisation by fixed statistics folds into the convolution before it."""

from typing import NamedTuple

import numpy as np

from ge import ops
from ge.es import GraphBuilder
from ge.graph import Array, Graph, Node, Value, dims, is_float
from ge.graph.dims import Unknown
from ge.ops.families import BatchNorms, Convolutions, Reshapes, TransposedConvolutions
from ge.ops.library import BiasAdd, DepthwiseConv2D
from ge.passes import FusionBasePass, PassContext, can_fuse, report_fuse

Convolution = Convolutions | TransposedConvolutions | DepthwiseConv2D

_SUMS = ("Add", "AddV2", "BiasAdd")


class _ByChannel(NamedTuple):
    """A node that adds a constant vector to `x` along one axis, or multiplies it by one."""

    x: Value
    vector: Value
    axis: int


class ConvBatchnormFusionPass(FusionBasePass):
    """BatchNorm(Conv(x, filter, bias)) -> Conv(x, factor * filter, factor * bias + shift).

    The normalisation may be written out as `x * factor + shift`, and the bias may be a node of its
    own, as in Keras models. Reshapes that keep the channels may lie between them, as the `Squeeze`
    after a 1-D convolution does.

    The convolution is edited in place, so every member of the families keeps its own attributes
    and layouts. It gets new constants: the old ones may be shared.
    """

    def run(self, graph: Graph, context: PassContext) -> None:
        for node in graph.get_all_nodes():
            if node.is_removed or not (chain := _normalisation_ending_at(node)):
                continue
            source = _data_input(chain[0])
            while isinstance(ops.bind(source.node), Reshapes) or _by_channel(source.node, _SUMS):
                chain.insert(0, source.node)
                source = _data_input(source.node)
            if not isinstance(conv := ops.bind(source.node), Convolution):
                continue
            if obstacle := _obstacle(conv, chain):
                context.refuse([conv.node, node], obstacle)
                continue
            filter, bias = _folded(conv, chain)
            if np.isfinite(filter).all() and np.isfinite(bias).all():
                _rewrite(conv, chain, filter, bias, context)
            else:
                context.refuse([conv.node, node], "the folded weights would not be finite")


def _normalisation_ending_at(node: Node) -> list[Node]:
    if isinstance(ops.bind(node), BatchNorms):
        return [node]
    shift = _by_channel(node, _SUMS)
    return [shift.x.node, node] if shift and _by_channel(shift.x.node, ("Mul",)) else []


def _by_channel(node: Node, types: tuple[str, ...] = (*_SUMS, "Mul")) -> _ByChannel | None:
    if node.type not in types:
        return None
    x, vector = node.inputs
    if x is not None and x.is_constant:
        x, vector = vector, x
    if x is None or vector is None or not vector.is_constant or not is_float(x.dtype):
        return None
    if not ops.BaseBuilder.has_rank(x) or not 0 < vector.rank <= x.rank:
        return None
    if isinstance(op := ops.bind(node), BiasAdd):
        return _ByChannel(x, vector, op.channel_axis) if x is op.x else None
    long_axes = [axis for axis, size in enumerate(vector.shape, x.rank - vector.rank) if size != 1]
    if len(long_axes) > 1 or node.shape != x.shape:
        return None
    return _ByChannel(x, vector, long_axes[0] if long_axes else x.rank - 1)


def _data_input(node: Node) -> Value:
    step = _by_channel(node)
    value = step.x if step else node.inputs[0]
    assert value is not None
    return value


def _obstacle(conv: Convolution, chain: list[Node]) -> str | None:
    nodes, norm = [conv.node, *chain], ops.bind(chain[-1])
    operands = [conv.filter, conv.bias]
    channels = [(step.x, step.axis) for step in map(_by_channel, chain) if step]
    if isinstance(norm, BatchNorms):
        if norm.uses_batch_statistics:
            return "it normalises by the batch's own statistics"
        operands += norm.parameters
    if any(len(node.outputs[0].uses) > 1 for node in nodes[:-1]):
        return "the convolution's result has another user"
    if any(value.uses for value in chain[-1].outputs[1:]):
        return "its statistics are used too"
    if any(node.has_control_edges for node in nodes):
        return "control edges order the two"
    if "bias" not in conv.prototype.input_named or not conv.ports("bias"):
        return f"{conv.node.type} has no port for a bias"
    for value in operands:
        if value is not None and not value.is_constant:
            return f"{value} is not constant"
    try:
        channels += [(norm.x, norm.channel_axis)] if isinstance(norm, BatchNorms) else []
        if not all(_share_channels(conv, x, axis) for x, axis in channels):
            return "the two take different axes for the channels"
    except Unknown as unknown:
        return f"{unknown} is unknown"
    return can_fuse(nodes).reason or None


def _share_channels(conv: Convolution, x: Value, axis: int) -> bool:
    """Whether the convolution's channels lie along this axis of `x`, whatever reshapes did."""
    result, own_axis = conv.node.outputs[0], conv.data_axes[1]
    if result is x:
        return own_axis == axis
    before, after = result.shape[own_axis:], x.shape[axis:]
    return before[0] == after[0] and dims.product(before[1:]) == dims.product(after[1:])


def _folded(conv: Convolution, chain: list[Node]) -> tuple[Array, Array]:
    """The new filter and bias."""
    filter, axes = conv.known(conv.filter), conv.filter_axes
    is_transposed = isinstance(conv, TransposedConvolutions)
    outputs, inputs = (filter.shape[axis] for axis in axes[:2])
    if is_transposed:  # its filter has the two the other way round
        factor = np.ones(inputs * conv.groups)
    else:
        factor = np.ones(outputs * inputs if isinstance(conv, DepthwiseConv2D) else outputs)
    bias = factor * _vector(conv.bias)
    with np.errstate(all="ignore"):
        for node in chain:
            times, plus = _factor_and_shift(node)
            factor, bias = factor * times, bias * times + plus
        if is_transposed:  # a group at a time
            factor = factor.reshape(conv.groups, -1).repeat(outputs // conv.groups, axis=0)
        elif isinstance(conv, DepthwiseConv2D):  # the outputs of one input channel are neighbours
            factor = factor.reshape(inputs, outputs).T
        aligned = factor.reshape(*factor.shape, *[1] * (filter.ndim - factor.ndim))
        scaled = filter * aligned.transpose(np.argsort(axes))
        return scaled.astype(filter.dtype), bias.astype(filter.dtype)


def _factor_and_shift(node: Node) -> tuple[Array | float, Array | float]:
    if isinstance(norm := ops.bind(node), BatchNorms):
        scale, offset, mean, variance = map(_vector, norm.parameters)
        factor = scale / np.sqrt(variance + norm.epsilon)
        return factor, offset - mean * factor
    if step := _by_channel(node):
        return (_vector(step.vector), 0.0) if node.type == "Mul" else (1.0, _vector(step.vector))
    return 1.0, 0.0


def _vector(value: Value | None) -> Array:
    return np.zeros(1) if value is None else ops.Operator.known(value).astype(np.float64).ravel()


def _rewrite(
    conv: Convolution, chain: list[Node], filter: Array, bias: Array, context: PassContext
) -> None:
    node, graph = conv.node, conv.node.graph
    builder = GraphBuilder.extending(graph, f"{node.name}/")
    replaced = [value.node for value in (conv.filter, conv.bias) if value is not None]
    node.set_input(conv.ports("filter").start, builder.create_const(filter).value)
    node.set_input(conv.ports("bias").start, builder.create_const(bias).value)
    result, copies, last = node.outputs[0], [], chain[-1].outputs[0]
    # New nodes, as the trace takes an unedited one to give what it gave.
    for reshape in (step for step in chain if isinstance(ops.bind(step), Reshapes)):
        result.name = None
        copies.append(graph.add_copy(reshape, [result, *reshape.inputs[1:]]))
        result = copies[-1].outputs[0]
    last.replace_uses(result)
    result.name = last.name
    report_fuse([node, *chain], [node, *copies], context)
    graph.remove_unused([*chain, *replaced])
