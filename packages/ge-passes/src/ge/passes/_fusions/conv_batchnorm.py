"""A batch normalisation by fixed statistics folds into the convolution before it."""

import numpy as np

from ge import ops
from ge.es import GraphBuilder
from ge.graph import Array, Graph, Node, Value, dims
from ge.graph.dims import Unknown
from ge.ops.families import BatchNorms, Convolutions, Reshapes, TransposedConvolutions
from ge.passes import FusionBasePass, PassContext, can_fuse, report_fuse

Convolution = Convolutions | TransposedConvolutions


class ConvBatchnormFusionPass(FusionBasePass):
    """BatchNorm(Conv(x, filter, bias)) -> Conv(x, factor * filter, factor * bias + shift).

    The convolution is edited in place, so every member of the two families keeps its own
    attributes and layouts. It gets new constants: the old ones may be shared. Reshapes that keep
    the channels may lie between the two, as the `Squeeze` after a 1-D convolution does.
    """

    def run(self, graph: Graph, context: PassContext) -> None:
        for node in graph.get_all_nodes():
            if node.is_removed or not isinstance(norm := ops.bind(node), BatchNorms):
                continue
            source, reshapes = norm.x, list[Node]()
            while isinstance(conv := ops.bind(source.node), Reshapes):
                reshapes.insert(0, conv.node)
                source = conv.x
            if not isinstance(conv, Convolution):
                continue
            if obstacle := _obstacle(conv, reshapes, norm):
                context.refuse([conv.node, node], obstacle)
                continue
            filter, bias = _folded(conv, norm)
            if np.isfinite(filter).all() and np.isfinite(bias).all():
                _rewrite(conv, reshapes, norm, filter, bias, context)
            else:
                context.refuse([conv.node, node], "the folded weights would not be finite")


def _obstacle(conv: Convolution, reshapes: list[Node], norm: BatchNorms) -> str | None:
    chain = [conv.node, *reshapes, norm.node]
    if norm.uses_batch_statistics:
        return "it normalises by the batch's own statistics"
    if any(len(node.outputs[0].uses) > 1 for node in chain[:-1]):
        return "the convolution's result has another user"
    if any(value.uses for value in norm.node.outputs[1:]):
        return "its statistics are used too"
    if any(node.has_control_edges for node in chain):
        return "control edges order the two"
    if "bias" not in conv.prototype.input_named or not conv.ports("bias"):
        return f"{conv.node.type} has no port for a bias"
    for value in (conv.filter, conv.bias, *norm.parameters):
        if value is not None and not value.is_constant:
            return f"{value} is not constant"
    try:
        if not _share_channels(conv, norm):
            return "the two take different axes for the channels"
    except Unknown as unknown:
        return f"{unknown} is unknown"
    return can_fuse(chain).reason or None


def _share_channels(conv: Convolution, norm: BatchNorms) -> bool:
    """Whether each element is in the same channel for both, whatever the reshapes did."""
    result, first, second = conv.node.outputs[0], conv.data_axes[1], norm.channel_axis
    if result is norm.x:
        return first == second
    before, after = result.shape[first:], norm.x.shape[second:]
    return before[0] == after[0] and dims.product(before[1:]) == dims.product(after[1:])


def _folded(conv: Convolution, norm: BatchNorms) -> tuple[Array, Array]:
    """The new filter and bias."""
    scale, offset, mean, variance = map(_vector, norm.parameters)
    filter = conv.known(conv.filter)
    with np.errstate(all="ignore"):
        factor = scale / np.sqrt(variance + norm.epsilon)
        bias = (_vector(conv.bias) - mean) * factor + offset
        if isinstance(conv, TransposedConvolutions):  # [in, out / groups], a group at a time
            rows = filter.shape[conv.filter_axes[0]] // conv.groups
            factor = factor.reshape(conv.groups, -1).repeat(rows, axis=0)
        aligned = factor.reshape(*factor.shape, *[1] * (filter.ndim - factor.ndim))
        scaled = filter * aligned.transpose(np.argsort(conv.filter_axes))
        return scaled.astype(filter.dtype), bias.astype(filter.dtype)


def _vector(value: Value | None) -> Array:
    return np.zeros(1) if value is None else ops.Operator.known(value).astype(np.float64).ravel()


def _rewrite(
    conv: Convolution,
    reshapes: list[Node],
    norm: BatchNorms,
    filter: Array,
    bias: Array,
    context: PassContext,
) -> None:
    node, graph = conv.node, conv.node.graph
    builder = GraphBuilder.extending(graph, f"{node.name}/")
    replaced = [value.node for value in (conv.filter, conv.bias) if value is not None]
    node.set_input(conv.ports("filter").start, builder.create_const(filter).value)
    node.set_input(conv.ports("bias").start, builder.create_const(bias).value)
    result, copies = node.outputs[0], []
    for reshape in reshapes:  # new nodes, as the trace takes an unedited one to give what it gave
        result.name = None
        copies.append(graph.add_copy(reshape, [result, *reshape.inputs[1:]]))
        result = copies[-1].outputs[0]
    norm.y.replace_uses(result)
    result.name = norm.y.name
    report_fuse([node, *reshapes, norm.node], [node, *copies], context)
    graph.remove_unused([*reshapes, norm.node, *replaced])
