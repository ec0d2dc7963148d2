"""Products, reductions, normalisations and recurrent layers."""

from collections.abc import Sequence

import numpy as np

from ge.graph import Array, Value
from ge.onnx_plugin._export.built_in.integers import narrow_operands
from ge.onnx_plugin._export.rules import Written, export_rule
from ge.onnx_plugin._export.writer import Writer, fixed
from ge.ops import families, library

_REDUCTIONS = {"all": "ReduceMin", "any": "ReduceMax"}
_RECURRENT = {library.CommonLSTM: "LSTM", library.CommonGRU: "GRU", library.OnnxRNN: "RNN"}


@export_rule(families.MatrixProducts)
def matmul(w: Writer, op: families.MatrixProducts) -> str:
    if op.node.type.startswith("MatMul") and _suits_gemm(op.left, op.right, op.y):
        addend = op.addend and w.cast(op.addend, op.y.dtype)
        return w.Gemm(op.left, op.right, addend, transA=op.transposes[0], transB=op.transposes[1])
    y = _product(w, op.left, op.right, op.transposes, op.y)
    return w.Add(y, w.cast(op.addend, op.y.dtype)) if op.addend else y


@export_rule(families.GEMM)
def gemm(w: Writer, op: families.GEMM) -> str:
    flags, alpha, beta = (op.transpose_a, op.transpose_b), op.alpha.constant, op.beta.constant
    if alpha is not None and beta and _suits_gemm(op.a, op.b, op.y):
        rows, columns = op.a.shape[flags[0]], op.b.shape[not flags[1]]
        if op.y.shape == (rows, columns):  # ONNX stretches only c
            factors = {"alpha": float(alpha.item()), "beta": float(beta.item())}
            return w.Gemm(op.a, op.b, op.c, transA=flags[0], transB=flags[1], **factors)
    y = _product(w, op.a, op.b, flags, op.y)
    y = y if alpha == 1 else w.Mul(y, w.shaped(op.alpha, []))
    return w.Add(y, op.c if beta == 1 else w.Mul(op.c, w.shaped(op.beta, [])))


def _suits_gemm(*values: Value) -> bool:
    return all(v.dtype.kind == "f" and len(getattr(v.type, "shape", ()) or ()) == 2 for v in values)


def _product(w: Writer, a: Value, b: Value, transposes: tuple[bool, bool], y: Value) -> str:
    if not any(transposes) and (operands := narrow_operands(w, a, b)):
        return w.MatMulInteger(*operands)

    def side(x: Value, flag: bool) -> str:
        wide = w.cast(x, y.dtype)
        if not flag or x.rank < 2:
            return wide
        return w.transposed(wide, [*range(x.rank - 2), x.rank - 1, x.rank - 2])

    return w.MatMul(*map(side, (a, b), transposes))


@export_rule(library.Einsum)
def einsum(w: Writer, op: library.Einsum) -> str:
    terms = op.equation.replace(" ", "").partition("->")[0].split(",")
    if len({x.rank - len(t) for x, t in zip(op.x, terms, strict=True) if "..." in t}) > 1:
        raise NotImplementedError("in ONNX, each ellipsis stands for as many axes")
    return w.Einsum(*op.x, equation=op.equation)


@export_rule(families.Reductions, library.ReduceLogSum, library.ReduceLogSumExp)
def reduction(
    w: Writer, op: families.Reductions | library.ReduceLogSum | library.ReduceLogSumExp
) -> str:
    kind = getattr(op, "kind", None)
    type = op.node.type if kind is None else _REDUCTIONS.get(kind, f"Reduce{kind.title()}")
    x = w.cast(op.x, bool) if kind in _REDUCTIONS else op.x
    axes: Value | Sequence[int]
    if not hasattr(op, "axes"):
        axes, noop = op.reduced_axes, True
    else:
        axes, noop = op.axes, op.node.attrs.get("noop_with_empty_axes", isinstance(op.axes, Value))
    is_pooling = len(w.shape_of(op.x) or ()) == 4 and op.keeps_axes and op.x.dtype == np.float32
    if kind == "mean" and is_pooling and w.vector(axes) == w.vector([2, 3]):
        return w.GlobalAveragePool(x)  # which runtimes have in a quantised form
    attrs = {"keepdims": op.keeps_axes, "noop_with_empty_axes": noop}
    if kind in ("mean", "sum", "prod") and op.x.dtype.kind in "iu" and op.x.dtype.itemsize < 4:
        x = w.cast(x, np.int64)
    return w.cast(w.node(type, [x, w.vector(axes)], **attrs)[0], op.y.dtype)


@export_rule(library.LpNorm, library.LpNormV2)
def lp_norm(w: Writer, op: library.LpNorm | library.LpNormV2) -> str:
    if op.p not in (1, 2):
        raise NotImplementedError("ONNX has only the norms 1 and 2")
    return w.node(f"ReduceL{op.p:.0f}", [op.x, op.axes or None], keepdims=op.keeps_axes)[0]


@export_rule(library.ArgMaxV2, library.ArgMaxD, library.ArgMin)
def search(w: Writer, op: library.ArgMaxV2 | library.ArgMaxD | library.ArgMin) -> str:
    find = w.ArgMin if isinstance(op, library.ArgMin) else w.ArgMax
    return w.cast(find(op.x, axis=op.integer("dimension"), keepdims=0), op.y.dtype)


@export_rule(library.TopK, library.TopKV2, library.Sort)
def top_k(w: Writer, op: library.TopK | library.TopKV2 | library.Sort) -> Written:
    if isinstance(op, library.Sort):
        k, axis, largest = w.Gather(w.Shape(op.x), [op.axis]), op.axis, op.descending
    else:
        k, axis, largest = w.vector(op.k), op.dim, op.largest
    values, indices = w.node("TopK", [op.x, k], 2, axis=axis, largest=largest)
    return [values, w.cast(indices, op.node.outputs[1].dtype)]


@export_rule(library.Cumsum)
def cumulative_sum(w: Writer, op: library.Cumsum) -> str:
    return w.CumSum(op.x, w.shaped(op.axis, []), exclusive=op.exclusive, reverse=op.reverse)


@export_rule(families.Softmaxes)
def softmax(w: Writer, op: families.Softmaxes) -> str:
    x = w.cast(op.source, op.node.outputs[0].dtype)
    if len(op.axes) == 1:
        return w.node("LogSoftmax" if op.logarithmic else "Softmax", [x], axis=op.axes[0])[0]
    logarithm = w.Sub(x, w.ReduceLogSumExp(x, op.axes))
    return logarithm if op.logarithmic else w.Exp(logarithm)


@export_rule(families.LayerNorms)
def layer_norm(w: Writer, op: families.LayerNorms) -> Written:
    dtype, axis = op.x.dtype, op.node.attrs.get("begin_norm_axis")
    axis = op.first_axis if axis is None else axis
    gamma = w.cast(op.gamma, dtype) if op.gamma else w.Expand(1, w.Shape(op.x, start=axis))
    operands = [w.tensor(op.x), gamma, op.beta and w.cast(op.beta, dtype)]
    count = 3 if any(value.uses for value in op.node.outputs[1:]) else 1
    y, *statistics = w.node("LayerNormalization", operands, count, axis=axis, epsilon=op.epsilon)
    if statistics and hasattr(op, "variance"):
        spread = w.Reciprocal(w.Mul(statistics[1], statistics[1]))
        statistics[1] = w.Sub(spread, np.float32(op.epsilon))
    return [y, *(w.cast(statistic, dtype) for statistic in statistics)]


@export_rule(library.RmsNorm)
def rms_norm(w: Writer, op: library.RmsNorm) -> Written:
    """Before opset 23, in the order of nodes that ONNX Runtime recognises and fuses."""
    if w.opset >= 23 and not op.rstd.uses and op.gamma.dtype == op.y.dtype != np.float64:
        return w.RMSNormalization(op.x, op.gamma, axis=-op.gamma.rank, epsilon=op.epsilon)
    work = np.dtype(np.float64 if op.y.dtype == np.float64 else np.float32)
    x = w.cast(op.x, work)
    squares = w.with_shape(w.Pow(x, work.type(2)), op.y.shape)
    power = w.ReduceMean(squares, list(range(-op.gamma.rank, 0)))
    root = w.Sqrt(w.Add(power, work.type(op.epsilon)))
    y = w.cast(w.Mul(w.Div(x, root), w.cast(op.gamma, work)), op.y.dtype)
    return [y, w.cast(w.Reciprocal(root), np.float32)]


@export_rule(families.BatchNorms, families.GroupNorms, families.InstanceNorm)
def channel_norm(
    w: Writer, op: families.BatchNorms | families.GroupNorms | families.InstanceNorm
) -> str:
    channel, rank = op.channel_axis, op.x.rank
    attrs, others = {"epsilon": op.epsilon}, [axis for axis in range(rank) if axis != channel]
    parameters: Sequence[Value | str | None]
    if isinstance(op, families.BatchNorms):
        type, parameters = "BatchNormalization", op.parameters
        if op.uses_batch_statistics:
            centred = w.Sub(op.x, mean := w.ReduceMean(op.x, others))
            parameters = (*parameters[:2], mean, w.ReduceMean(w.Mul(centred, centred), others))
    elif isinstance(op, families.GroupNorms):
        type, parameters = "GroupNormalization", (op.gamma, op.beta)
        attrs["num_groups"] = op.num_groups
    else:
        type, parameters = "InstanceNormalization", (op.gamma, op.beta)
    order = [0, channel, *(axis for axis in range(1, rank) if axis != channel)]
    vectors = (w.shaped(parameter, [-1], op.x.dtype) for parameter in parameters)
    y = w.node(type, [w.transposed(op.x, order), *vectors], **attrs)[0]
    return w.transposed(y, np.argsort(order).tolist())


@export_rule(*_RECURRENT)
def recurrent(w: Writer, op: library.CommonLSTM | library.CommonGRU | library.OnnxRNN) -> Written:
    attrs = {attr.name: getattr(op, attr.name) or None for attr in op.prototype.attrs}
    attrs["clip"] = op.clip if op.clip > 0 else None
    inputs = [w.cast(x, np.int32) if x and x is op.sequence_lens else x for x in op.node.inputs]
    type = next(name for layer, name in _RECURRENT.items() if isinstance(op, layer))
    return w.node(type, inputs, len(op.node.outputs), **attrs)


@export_rule(library.DynamicRNN)
def dynamic_lstm(w: Writer, op: library.DynamicRNN) -> Written:
    """ONNX's LSTM gives only the hidden state of each step, and clips other values."""
    if op.seq_length or op.cell_clip > 0:
        raise NotImplementedError("ONNX's LSTM has no such lengths or clipping")
    width, hidden = fixed([op.x.shape[2], op.y.shape[2]])
    gates = [op.gate_order.index(gate) for gate in "iofj"]
    columns = np.arange(4 * hidden).reshape(4, hidden)[gates].ravel()

    def reordered(value: Value, shift: Array | None = None) -> str:
        """With ONNX's order of gates along the first axis, after an axis for the direction."""
        if value.constant is not None:
            array = value.constant.astype(op.x.dtype).T[columns]
            return w.tensor((array if shift is None else array + shift)[None])
        tensor = w.Gather(w.Transpose(w.cast(value, op.x.dtype)), columns)
        return w.Unsqueeze(tensor if shift is None else w.Add(tensor, shift), [0])

    weights = reordered(op.w)
    parts = [w.Slice(weights, [a], [b], [2]) for a, b in ((0, width), (width, width + hidden))]
    forgetting = np.repeat([0, 0, op.forget_bias, 0], hidden).astype(op.x.dtype)
    bias = w.Pad(reordered(op.b, forgetting), [0, 0, 0, 4 * hidden])
    states = [w.shaped(state, [1, -1, hidden], op.x.dtype) for state in (op.init_h, op.init_c)]
    order = [0, 1, 2] if op.time_major else [1, 0, 2]
    direction = "reverse" if op.direction == "REDIRECTIONAL" else "forward"
    operands = [w.transposed(op.x, order), *parts, bias, None, *states]
    y = w.Squeeze(w.LSTM(*operands, hidden_size=hidden, direction=direction), [1])
    return [w.transposed(y, order)] * 2
