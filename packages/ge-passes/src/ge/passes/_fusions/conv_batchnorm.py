"""A batch normalisation by fixed statistics folds into the convolution before it."""

import numpy as np

from ge import ops
from ge.es import GraphBuilder
from ge.graph import Array, Graph, Value
from ge.graph.dims import Unknown
from ge.ops.families import BatchNorms, Convolutions, TransposedConvolutions
from ge.passes import FusionBasePass, PassContext, can_fuse, report_fuse

Convolution = Convolutions | TransposedConvolutions


class ConvBatchnormFusionPass(FusionBasePass):
    """BatchNorm(Conv(x, filter, bias)) -> Conv(x, factor * filter, factor * bias + shift).

    The convolution is edited in place, so every member of the two families keeps its own
    attributes and layouts. It gets new constants: the old ones may be shared.
    """

    def run(self, graph: Graph, context: PassContext) -> None:
        for node in graph.get_all_nodes():
            if node.is_removed or not isinstance(norm := ops.bind(node), BatchNorms):
                continue
            if not isinstance(conv := ops.bind(norm.x.node), Convolution):
                continue
            if obstacle := _obstacle(conv, norm):
                context.refuse([conv.node, node], obstacle)
                continue
            filter, bias = _folded(conv, norm)
            if np.isfinite(filter).all() and np.isfinite(bias).all():
                _rewrite(conv, norm, filter, bias, context)
            else:
                context.refuse([conv.node, node], "the folded weights would not be finite")


def _obstacle(conv: Convolution, norm: BatchNorms) -> str | None:
    if norm.uses_batch_statistics:
        return "it normalises by the batch's own statistics"
    if len(norm.x.uses) > 1:
        return "the convolution's result has another user"
    if any(value.uses for value in norm.node.outputs[1:]):
        return "its statistics are used too"
    if conv.node.has_control_edges or norm.node.has_control_edges:
        return "control edges order the two"
    if "bias" not in conv.prototype.input_named or not conv.ports("bias"):
        return f"{conv.node.type} has no port for a bias"
    for value in (conv.filter, conv.bias, *norm.parameters):
        if value is not None and not value.is_constant:
            return f"{value} is not constant"
    try:
        if norm.channel_axis != conv.data_axes[1]:
            return "the two take different axes for the channels"
    except Unknown as unknown:
        return f"{unknown} is unknown"
    return can_fuse([conv.node, norm.node]).reason or None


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
    conv: Convolution, norm: BatchNorms, filter: Array, bias: Array, context: PassContext
) -> None:
    node, graph = conv.node, conv.node.graph
    builder = GraphBuilder.extending(graph, f"{node.name}/")
    replaced = [value.node for value in (conv.filter, conv.bias) if value is not None]
    node.set_input(conv.ports("filter").start, builder.create_const(filter).value)
    node.set_input(conv.ports("bias").start, builder.create_const(bias).value)
    norm.y.replace_uses(norm.x)
    norm.x.name = norm.y.name
    report_fuse([node, norm.node], [node], context)
    graph.remove_unused([norm.node, *replaced])
