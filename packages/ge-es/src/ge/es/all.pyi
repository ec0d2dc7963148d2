# Generated from the operators' declarations by `python -m ge.es._stub`. Do not edit.
# ruff: noqa
# fmt: off

from collections.abc import Sequence
from typing import Any, NamedTuple

from ge.es.graph_builder import GraphBuilder
from ge.es.tensor_holder import TensorHolder
from ge.es.tensor_like import Operand
from ge.graph import DataType, Graph, Tensor

def __getattr__(name: str) -> Any: ...  # the operators that plugins declare

def Abs(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The absolute value.'

def Acos(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The inverse cosine.'

def Acosh(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The inverse hyperbolic cosine.'

def Add(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 + x2`.'

class AddLayerNormOutput(NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    rstd: TensorHolder
    x: TensorHolder

def AddLayerNorm(x1: Operand, x2: Operand, gamma: Operand, beta: Operand, bias: Operand | None = None, epsilon: float = 1e-05, additional_output: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> AddLayerNormOutput:
    'Normalises `x = x1 + x2 + bias` over the trailing axes that `gamma` covers.'

def AddN(x: Sequence[Operand], N: int, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The sum of all inputs.'

class AddRmsNormOutput(NamedTuple):
    y: TensorHolder
    rstd: TensorHolder
    x: TensorHolder

def AddRmsNorm(x1: Operand, x2: Operand, gamma: Operand, epsilon: float = 1e-06, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> AddRmsNormOutput:
    '`RmsNorm` of `x = x1 + x2`.'

def AddV2(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 + x2`.'

def Addcdiv(input_data: Operand, x1: Operand, x2: Operand, value: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`input_data + value * x1 / x2`.'

def Addcmul(input_data: Operand, x1: Operand, x2: Operand, value: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`input_data + value * x1 * x2`.'

def Adds(x: Operand, value: float, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x + value`.'

def Asin(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The inverse sine.'

def Asinh(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The inverse hyperbolic sine.'

def Atan(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The inverse tangent.'

def Atan2(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The angle of the point (`x2`, `x1`).'

def Atanh(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The inverse hyperbolic tangent.'

def AvgPool(x: Operand, ksize: Sequence[int], strides: Sequence[int], padding: str, data_format: str = 'NHWC', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The mean of each window, with SAME or VALID padding, which is not counted.'

def AvgPool3D(x: Operand, ksize: Sequence[int], strides: Sequence[int], pads: Sequence[int], ceil_mode: bool = False, count_include_pad: bool = True, divisor_override: int = 0, data_format: str = 'NDHWC', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The mean of each 3-D window.'

def AvgPoolV2(x: Operand, ksize: Sequence[int], strides: Sequence[int], padding_mode: str = 'CALCULATED', pads: Sequence[int] = [0, 0, 0, 0], data_format: str = 'NCHW', global_pooling: bool = False, ceil_mode: bool = False, exclusive: bool = True, divisor_override: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The mean of each window. Padding is counted unless `exclusive`.'

def Axpy(x1: Operand, x2: Operand, alpha: float, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 + alpha * x2`.'

def AxpyV2(x1: Operand, x2: Operand, alpha: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 + alpha * x2`, with `alpha` as an input.'

def BNInfer(x: Operand, scale: Operand, offset: Operand, mean: Operand, variance: Operand, epsilon: float, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Batch normalisation by given statistics.'

def BNInference(x: Operand, mean: Operand, variance: Operand, momentum: Operand, scale: Operand | None = None, offset: Operand | None = None, epsilon: float = 1e-05, use_global_stats: bool = True, mode: int = 1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "Caffe's batch normalisation: the statistics are first divided by `momentum`."

def BNInferenceD(x: Operand, mean: Operand, variance: Operand, scale: Operand | None = None, b: Operand | None = None, momentum: float = 0.9, epsilon: float = 1e-05, use_global_stats: bool = True, mode: int = 1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`BNInference` after folding: `(x + mean) * variance * scale + b`, by channel.'

def BatchMatMul(x1: Operand, x2: Operand, adj_x1: bool = False, adj_x2: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 @ x2`, with the leading axes broadcast.'

def BatchMatMulV2(x1: Operand, x2: Operand, bias: Operand | None = None, offset_w: Operand | None = None, adj_x1: bool = False, adj_x2: bool = False, offset_x: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 @ x2 + bias`, with the leading axes broadcast.'

class BatchNormOutput(NamedTuple):
    y: TensorHolder
    batch_mean: TensorHolder
    batch_variance: TensorHolder
    reserve_space_1: TensorHolder
    reserve_space_2: TensorHolder
    reserve_space_3: TensorHolder

def BatchNorm(x: Operand, scale: Operand, offset: Operand, mean: Operand | None = None, variance: Operand | None = None, epsilon: float = 0.0001, data_format: str = 'NHWC', is_training: bool = True, exponential_avg_factor: float = 1.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> BatchNormOutput:
    "Batch normalisation: by the batch's own statistics if `is_training`, which is the default."

class BatchNormV3Output(NamedTuple):
    y: TensorHolder
    running_mean: TensorHolder
    running_var: TensorHolder
    save_mean: TensorHolder
    save_rstd: TensorHolder

def BatchNormV3(x: Operand, weight: Operand, bias: Operand, running_mean: Operand, running_var: Operand, epsilon: float = 1e-05, momentum: float = 0.1, is_training: bool = True, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> BatchNormV3Output:
    "PyTorch's batch normalisation, which moves the running statistics if `is_training`."

def BiasAdd(x: Operand, bias: Operand, data_format: str = 'NHWC', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` plus `bias` along the channel axis that `data_format` names.'

def Bitcast(x: Operand, type: DataType, keep_dim: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The bytes of `x` as another type. The last axis absorbs a difference in width.'

def BitwiseAnd(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The bitwise and.'

def BitwiseOr(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The bitwise or.'

def BitwiseXor(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The bitwise xor.'

def BroadcastTo(x: Operand, shape: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` stretched to `shape`, in which -1 keeps a size.'

def Cast(x: Operand, dst_type: int, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` in the element type whose `DataType` number is `dst_type`.'

def CastLike(x: Operand, target: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` in the element type of `target`.'

def Ceil(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Rounds up.'

def Celu(x: Operand, alpha1: float = 1.0, alpha2: float = 1.0, alpha3: float = 1.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`alpha3 * x` if positive, otherwise `alpha1 * (exp(x / alpha2) - 1)`.'

def CeluV2(x: Operand, alpha: float = 1.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` if positive, otherwise `alpha * (exp(x / alpha) - 1)`.'

def ClipByValue(x: Operand, clip_value_min: Operand, clip_value_max: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`min(max(x, clip_value_min), clip_value_max)`. NaN stays NaN.'

def ClipByValueV2(x: Operand, clip_value_min: Operand, clip_value_max: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`min(max(x, clip_value_min), clip_value_max)`. NaN stays NaN.'

def Concat(concat_dim: Operand, x: Sequence[Operand], N: int = 1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Joins `x` along the axis `concat_dim`, which is the first input.'

def ConcatD(x: Sequence[Operand], concat_dim: int, N: int = 1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Joins `x` along the axis `concat_dim`, which is an attribute.'

def ConcatV2(x: Sequence[Operand], concat_dim: Operand, N: int = 1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Joins `x` along the axis `concat_dim`, which is the last input.'

def ConcatV2D(x: Sequence[Operand], concat_dim: int, N: int = 1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Joins `x` along the axis `concat_dim`, which is an attribute.'

def Const(value: Tensor | None = None, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The tensor in `value`.'

def Constant(value: Tensor | None = None, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The tensor in `value`.'

def Conv2D(x: Operand, filter: Operand, bias: Operand | None = None, offset_w: Operand | None = None, *, strides: Sequence[int], pads: Sequence[int], dilations: Sequence[int] = [1, 1, 1, 1], groups: int = 1, data_format: str = 'NHWC', offset_x: int = 0, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'A 2-D convolution. Port formats give the layouts; `pads` is [top, bottom, left, right].'

def Conv2DBackpropInput(input_size: Operand, filter: Operand, out_backprop: Operand, strides: Sequence[int], pads: Sequence[int], dilations: Sequence[int] = [1, 1, 1, 1], groups: int = 1, data_format: str = 'NHWC', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Conv2DTranspose`, with the filter before the data and no bias.'

def Conv2DTranspose(input_size: Operand, x: Operand, filter: Operand, bias: Operand | None = None, offset_w: Operand | None = None, *, strides: Sequence[int], pads: Sequence[int], dilations: Sequence[int] = [1, 1, 1, 1], groups: int = 1, data_format: str = 'NHWC', output_padding: Sequence[int] = [0, 0, 0, 0], offset_x: int = 0, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "A transposed 2-D convolution. `input_size` is the output's shape, or zeros to infer it."

def Conv2DTransposeD(x: Operand, filter: Operand, bias: Operand | None = None, offset_w: Operand | None = None, *, input_size: Sequence[int], strides: Sequence[int], pads: Sequence[int], dilations: Sequence[int] = [1, 1, 1, 1], groups: int = 1, data_format: str = 'NHWC', output_padding: Sequence[int] = [0, 0, 0, 0], offset_x: int = 0, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Conv2DTranspose`, with `input_size` as an attribute.'

def Conv2DV2(x: Operand, filter: Operand, bias: Operand | None = None, offset_w: Operand | None = None, *, strides: Sequence[int], pads: Sequence[int] = [0, 0, 0, 0], dilations: Sequence[int] = [1, 1, 1, 1], groups: int = 1, data_format: str = 'NCHW', offset_x: int = 0, pad_mode: str = 'SPECIFIC', enable_hf32: bool = False, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Conv2D`, with a `pad_mode`.'

def Conv3D(x: Operand, filter: Operand, bias: Operand | None = None, offset_w: Operand | None = None, *, strides: Sequence[int], pads: Sequence[int], dilations: Sequence[int] = [1, 1, 1, 1, 1], groups: int = 1, data_format: str = 'NDHWC', offset_x: int = 0, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'A 3-D convolution. `pads` has the depth pair first.'

def Conv3DTranspose(input_size: Operand, x: Operand, filter: Operand, bias: Operand | None = None, offset_w: Operand | None = None, *, strides: Sequence[int], pads: Sequence[int], dilations: Sequence[int] = [1, 1, 1, 1, 1], groups: int = 1, data_format: str = 'NDHWC', output_padding: Sequence[int] = [0, 0, 0, 0, 0], offset_x: int = 0, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "A transposed 3-D convolution. `input_size` is the output's shape, or zeros to infer it."

def Cos(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The cosine.'

def Cosh(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The hyperbolic cosine.'

def Data(x: Operand, index: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Graph input number `index`. Its port `x` stays unconnected.'

def Deconvolution(x: Operand, filter: Operand, bias: Operand | None = None, offset_w: Operand | None = None, strides: Sequence[int] = [1, 1], pads: Sequence[int] = [0, 0, 0, 0], dilations: Sequence[int] = [1, 1, 1, 1], groups: int = 1, data_format: str = 'NCHW', offset_x: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'A transposed 2-D convolution of the natural size, with `strides` for height and width.'

def Div(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 / x2`. Integers round toward zero, and give 0 for a zero divisor.'

def Einsum(x: Sequence[Operand], equation: str, N: int, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The sum of products that `equation` describes, as in `np.einsum`.'

def Elu(x: Operand, alpha: float = 1.0, scale: float = 1.0, input_scale: float = 1.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`scale * x` if positive, otherwise `scale * alpha * (exp(input_scale * x) - 1)`.'

def Empty(shape: Operand, dtype: int = 3, init: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'A tensor of the given shape. It holds zeros, whatever `init` says.'

def Equal(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 == x2`.'

def Erf(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The error function.'

def Erfinv(input_x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The inverse of the error function.'

def Exp(x: Operand, base: float = -1.0, scale: float = 1.0, shift: float = 0.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`base ** (shift + scale * x)`; a base of -1 means e.'

def Expand(x: Operand, shape: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` broadcast with `shape`; either may stretch the other.'

def ExpandDims(x: Operand, axis: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Adds a unit axis, at the position `axis` of the output.'

def Expm1(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`exp(x) - 1`, accurate near 0.'

def FastGelu(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x * sigmoid(1.702 * x)`.'

def Fill(dims: Operand, value: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'A tensor of shape `dims`, full of `value`.'

def FillD(value: Operand, dims: Sequence[int], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Fill`, with `dims` as an attribute.'

def Flatten(x: Operand, axis: int = 1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'A matrix: the axes before `axis` make its rows, and the rest its columns.'

def FlattenV2(x: Operand, axis: int = 1, end_axis: int = -1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Merges the axes from `axis` through `end_axis`.'

def Floor(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Rounds down.'

def FloorDiv(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 / x2`, rounded down. Integers give 0 for a zero divisor.'

def FloorMod(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The remainder with the sign of `x2`. Integers give 0 for a zero divisor.'

def FullyConnection(x: Operand, w: Operand, b: Operand | None = None, offset_w: Operand | None = None, *, num_output: int, transpose: bool = False, axis: int = 1, offset_x: int = 0, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x`, flattened from `axis`, times `w` [num_output, K] (or its transpose), plus `b`.'

def GEMM(a: Operand, b: Operand, c: Operand, alpha: Operand, beta: Operand, transpose_a: bool = False, transpose_b: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`alpha * a @ b + beta * c`. The leading axes broadcast, and so does `c`.'

def GLU(x: Operand, dim: int = -1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`first * sigmoid(second)`, of the halves of `x` along `dim`.'

def Gather(x: Operand, indices: Operand, validate_indices: bool = True, batch_dims: int = 0, is_preprocessed: bool = False, negative_index_support: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The slices of `x` at `indices`, along the first axis after `batch_dims`.'

def GatherElements(x: Operand, index: Operand, dim: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'For each place of `index`, the element of `x` there, but at that index along `dim`.'

def GatherNd(x: Operand, indices: Operand, negative_index_support: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The slices of `x` at the coordinates that the last axis of `indices` holds.'

def GatherV2(x: Operand, indices: Operand, axis: Operand, batch_dims: int = 0, is_preprocessed: bool = False, negative_index_support: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The slices of `x` at `indices`, along `axis`.'

def GatherV2D(x: Operand, indices: Operand, axis: int, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`GatherV2`, with `axis` as an attribute.'

class GeGluV2Output(NamedTuple):
    y: TensorHolder
    gelu: TensorHolder

def GeGluV2(x: Operand, dim: int = -1, approximate: int = 1, activate_left: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> GeGluV2Output:
    '`first * gelu(second)`, or the reverse with `activate_left`; and the GELU itself.'

def Gelu(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The tanh approximation of GELU. `GeluV2` has the exact form.'

def GeluV2(x: Operand, approximate: str = 'none', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'GELU: exact, or its tanh approximation.'

def GlobalAveragePool(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The mean over the spatial axes, which stay at length 1.'

def Greater(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 > x2`.'

def GreaterEqual(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 >= x2`.'

class GroupNormOutput(NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    variance: TensorHolder

def GroupNorm(x: Operand, gamma: Operand, beta: Operand, num_groups: int, data_format: str = 'NHWC', eps: float = 0.0001, is_training: bool = True, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> GroupNormOutput:
    'Normalises each of `num_groups` groups of channels. Also gives their mean and variance.'

class GroupNormSiluOutput(NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    rstd: TensorHolder

def GroupNormSilu(x: Operand, gamma: Operand | None = None, beta: Operand | None = None, *, num_groups: int, eps: float = 1e-05, activate_silu: bool = True, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> GroupNormSiluOutput:
    '`GroupNormV2`, and then SiLU if `activate_silu`.'

class GroupNormV2Output(NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    rstd: TensorHolder

def GroupNormV2(x: Operand, gamma: Operand, beta: Operand, num_groups: int, data_format: str = 'NHWC', eps: float = 0.0001, is_training: bool = True, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> GroupNormV2Output:
    '`GroupNorm`, giving `1 / sqrt(variance + eps)` in place of the variance.'

def HardSigmoid(input_x: Operand, alpha: float = 0.16666666, beta: float = 0.5, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`alpha * x + beta`, clipped to 0..1.'

def HardSwish(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x * relu6(x + 3) / 6`.'

def Identity(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` itself.'

class InstanceNormOutput(NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    variance: TensorHolder

def InstanceNorm(x: Operand, gamma: Operand, beta: Operand, data_format: str = 'NDHWC', epsilon: float = 1e-06, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> InstanceNormOutput:
    'Normalises each channel of each image. Also gives their mean and variance.'

def Invert(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Flips every bit.'

def IsFinite(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'True where `x` is neither NaN nor infinite.'

def IsInf(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'True where `x` is infinite.'

def IsNan(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'True where `x` is NaN.'

def L2Normalize(x: Operand, axis: Sequence[int] = [], eps: float = 0.0001, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x / sqrt(max(sum(x * x), eps))` over `axis`, or over all axes.'

def LRN(x: Operand, depth_radius: int = 5, bias: float = 1.0, alpha: float = 1.0, beta: float = 0.5, norm_region: str = 'ACROSS_CHANNELS', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x / (bias + alpha * sum(x * x)) ** beta`, over the neighbours within `depth_radius`.'

class LayerNormOutput(NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    variance: TensorHolder

def LayerNorm(x: Operand, gamma: Operand, beta: Operand, begin_norm_axis: int = 0, begin_params_axis: int = 0, epsilon: float = 1e-07, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> LayerNormOutput:
    'Normalises the axes from `begin_norm_axis` on. Also gives their mean and variance.'

class LayerNormV3Output(NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    rstd: TensorHolder

def LayerNormV3(x: Operand, gamma: Operand, beta: Operand, begin_norm_axis: int = 0, begin_params_axis: int = 0, epsilon: float = 1e-05, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> LayerNormV3Output:
    '`LayerNorm`, giving `1 / sqrt(variance + epsilon)` in place of the variance.'

class LayerNormV4Output(NamedTuple):
    y: TensorHolder
    mean: TensorHolder
    rstd: TensorHolder

def LayerNormV4(x: Operand, normalized_shape: Operand, gamma: Operand | None = None, beta: Operand | None = None, epsilon: float = 1e-05, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> LayerNormV4Output:
    '`LayerNormV3` over the trailing axes whose sizes are `normalized_shape`.'

def LeakyRelu(x: Operand, negative_slope: float = 0.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x`, times `negative_slope` where it is negative.'

def LeftShift(x: Operand, y: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "`x << y`. A count outside the type's width shifts every bit out."

def Lerp(start: Operand, end: Operand, weight: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`start + weight * (end - start)`.'

def Less(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 < x2`.'

def LessEqual(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 <= x2`.'

def LinSpace(start: Operand, stop: Operand, num: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`num` evenly spaced numbers from `start` through `stop`.'

def Log(x: Operand, base: float = -1.0, scale: float = 1.0, shift: float = 0.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The logarithm of `shift + scale * x`; a base of -1 means e.'

def Log1p(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`log(1 + x)`, accurate near 0.'

def LogSigmoid(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`log(sigmoid(x))`.'

def LogSoftmaxV2(logits: Operand, axes: Sequence[int] = [-1], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The logarithm of the softmax over all of `axes` together.'

def LogicalAnd(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'True where both are.'

def LogicalNot(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'True where `x` is false.'

def LogicalOr(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'True where either is.'

def LpNorm(x: Operand, p: int = 2, axes: Sequence[int] = [], keepdim: bool = False, epsilon: float = 1e-12, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The `p`-norm over `axes`, or over all. The extremes of int32 stand for the infinities.'

def LpNormV2(x: Operand, p: float = 2.0, axes: Sequence[int] = [], keepdim: bool = False, epsilon: float = 1e-12, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`LpNorm`, with any real `p`.'

def MaskedFill(x: Operand, mask: Operand, value: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`value` where `mask` holds, otherwise `x`.'

def MatMul(x1: Operand, x2: Operand, bias: Operand | None = None, transpose_x1: bool = False, transpose_x2: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 @ x2 + bias`.'

def MatMulV2(x1: Operand, x2: Operand, bias: Operand | None = None, offset_w: Operand | None = None, transpose_x1: bool = False, transpose_x2: bool = False, offset_x: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 @ x2 + bias`.'

def MatMulV3(x1: Operand, x2: Operand, bias: Operand | None = None, offset_w: Operand | None = None, transpose_x1: bool = False, transpose_x2: bool = False, offset_x: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 @ x2 + bias`.'

def MaxPool(x: Operand, ksize: Sequence[int], strides: Sequence[int], padding: str, data_format: str = 'NHWC', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The maximum of each window, with SAME or VALID padding.'

def MaxPool3D(x: Operand, ksize: Sequence[int], strides: Sequence[int], padding: str, pads: Sequence[int] = [0, 0, 0, 0, 0, 0], dilation: Sequence[int] = [1, 1, 1, 1, 1], ceil_mode: int = 0, data_format: str = 'NDHWC', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The maximum of each 3-D window. `pads` and `ceil_mode` count only in the mode CALCULATED.'

def MaxPoolV3(x: Operand, ksize: Sequence[int], strides: Sequence[int], padding_mode: str = 'CALCULATED', pads: Sequence[int] = [0, 0, 0, 0], data_format: str = 'NCHW', global_pooling: bool = False, ceil_mode: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The maximum of each window. `pads` and `ceil_mode` count only in the mode CALCULATED.'

def Maximum(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The larger of `x1` and `x2`; NaN if either is.'

def Minimum(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The smaller of `x1` and `x2`; NaN if either is.'

def MirrorPad(x: Operand, paddings: Operand, mode: str, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Pads with a mirror image, which repeats the edge if `mode` is SYMMETRIC.'

def Mish(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x * tanh(softplus(x))`.'

def Mod(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The remainder with the sign of `x1`. Integers give 0 for a zero divisor.'

def Mul(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 * x2`.'

def Muls(x: Operand, value: float, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x * value`.'

def NanToNum(x: Operand, nan: float, posinf: float, neginf: float, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x`, with NaN and the infinities replaced.'

def Neg(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`-x`.'

def NetOutput(input: Sequence[Operand], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "Its inputs, in order, are the graph's outputs."

def NotEqual(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 != x2`.'

def OnesLike(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Ones, in the shape and type of `x`.'

def PRelu(x: Operand, weight: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x`, times `weight` where it is negative. A vector of weights has one for each channel.'

def Pack(x: Sequence[Operand], axis: int = 0, N: int = 1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Stacks `x` along a new axis.'

def Pad(x: Operand, paddings: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Pads with zeros. `paddings` has a pair (before, after) for each axis.'

def PadD(x: Operand, paddings: Sequence[Sequence[int]], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Pad`, with `paddings` as an attribute.'

def PadV2(x: Operand, paddings: Operand, constant_values: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Pad`, with `constant_values` in place of zero.'

def PadV3(x: Operand, paddings: Operand, constant_values: Operand | None = None, mode: str = 'constant', paddings_contiguous: bool = True, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Pads by a flat list: pairs if `paddings_contiguous`, else all befores and then all afters.'

def Permute(x: Operand, order: Sequence[int] = [0], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`TransposeD`, where the axes that `order` leaves out follow in their own order.'

def Pooling(x: Operand, mode: int = 0, global_pooling: bool = False, window: Sequence[int] = [1, 1], stride: Sequence[int] = [1, 1], pad: Sequence[int] = [0, 0, 0, 0], dilation: Sequence[int] = [1, 1, 1, 1], ceil_mode: int = 0, data_format: str = 'NCHW', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "Caffe's pool: `mode` 0 is the maximum and 1 the mean; `ceil_mode` 0 rounds up."

def Pow(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 ** x2`. A negative power of an integer rounds toward zero.'

def Power(x: Operand, power: float = 1.0, scale: float = 1.0, shift: float = 0.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`(shift + scale * x) ** power`.'

def Range(start: Operand, limit: Operand, delta: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`start`, `start + delta`, ..., up to but without `limit`.'

def Rank(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The number of axes of `x`.'

def RealDiv(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 / x2`. Integers round toward zero, and give 0 for a zero divisor.'

def Reciprocal(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`1 / x`. Integers round toward zero, and 0 gives 0.'

def ReduceAll(x: Operand, axes: Operand, keep_dims: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Whether every element along `axes` is true.'

def ReduceAny(x: Operand, axes: Operand, keep_dims: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Whether some element along `axes` is true.'

def ReduceLogSum(x: Operand, axes: Operand, keep_dims: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The logarithm of the sum over `axes`.'

def ReduceLogSumExp(x: Operand, axes: Operand, keep_dims: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`log(sum(exp(x)))` over `axes`, without overflow.'

def ReduceMax(x: Operand, axes: Operand, keep_dims: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The maximum over `axes`; NaN if any element is.'

def ReduceMaxD(x: Operand, axes: Sequence[int], keep_dims: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The maximum over the attribute `axes`; over all if it is empty.'

def ReduceMean(x: Operand, axes: Operand, keep_dims: bool = False, noop_with_empty_axes: bool = True, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The mean over `axes`.'

def ReduceMeanD(x: Operand, axes: Sequence[int], keep_dims: bool = False, noop_with_empty_axes: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The mean over the attribute `axes`.'

def ReduceMeanWithCast(x: Operand, axes: Operand, keep_dims: bool = False, noop_with_empty_axes: bool = True, dtype: DataType = DataType.DT_UNDEFINED, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The mean over `axes` of `x`, first cast to `dtype` unless that is undefined.'

def ReduceMin(x: Operand, axes: Operand, keep_dims: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The minimum over `axes`; NaN if any element is.'

def ReduceMinD(x: Operand, axes: Sequence[int], keep_dims: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The minimum over the attribute `axes`; over all if it is empty.'

def ReduceProd(x: Operand, axes: Operand, keep_dims: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The product over `axes`.'

def ReduceProdD(x: Operand, axes: Sequence[int], keep_dims: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The product over the attribute `axes`; over all if it is empty.'

def ReduceStdWithMean(x: Operand, mean: Operand, dim: Sequence[int] = [], unbiased: bool = True, keepdim: bool = False, invert: bool = False, epsilon: float = 0.001, correction: int = 1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The standard deviation about `mean` over `dim`; if `invert`, `rsqrt(variance + epsilon)`.'

def ReduceSum(x: Operand, axes: Operand, keep_dims: bool = False, noop_with_empty_axes: bool = True, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The sum over `axes`.'

def ReduceSumD(x: Operand, axes: Sequence[int], keep_dims: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The sum over the attribute `axes`; over all if it is empty.'

def Relu(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`max(x, 0)`. NaN stays NaN.'

def Relu6(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` clipped to 0..6.'

def Reshape(x: Operand, shape: Operand, axis: int = 0, num_axes: int = -1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` in another shape: -1 is solved for and 0 copies a size. `axis`, `num_axes` confine it.'

def RightShift(x: Operand, y: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "`x >> y`, keeping the sign. A count outside the type's width shifts every bit out."

def Rint(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Rounds to the nearest integer; ties go to even.'

class RmsNormOutput(NamedTuple):
    y: TensorHolder
    rstd: TensorHolder

def RmsNorm(x: Operand, gamma: Operand, epsilon: float = 1e-06, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> RmsNormOutput:
    '`gamma * x / sqrt(mean(x * x) + epsilon)`, over the trailing axes that `gamma` covers.'

def Round(x: Operand, decimals: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Rounds to `decimals` places; ties go to even.'

def Rsqrt(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`1 / sqrt(x)`.'

def Scale(x: Operand, scale: Operand, bias: Operand | None = None, axis: int = 1, num_axes: int = 1, scale_from_blob: bool = True, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x * scale + bias`, where the axes of both line up with those of `x` from `axis` on.'

def Select(condition: Operand, x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1` where `condition` holds, otherwise `x2`. A vector of conditions chooses whole rows.'

def SelectV2(condition: Operand, then: Operand, else_: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`then` where `condition` holds, otherwise `else`. All three broadcast.'

def Selu(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Elu` with the self-normalising constants.'

def Shape(x: Operand, dtype: int = 3, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The sizes of `x`.'

def Shrink(input_x: Operand, lambd: float = 0.5, bias: float = 0.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '0 within `lambd` of zero; elsewhere `x`, moved toward zero by `bias`.'

def Sigmoid(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`1 / (1 + exp(-x))`.'

def Sign(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '-1, 0 or 1. NaN stays NaN.'

def Sin(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The sine.'

def Sinh(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The hyperbolic sine.'

def Size(x: Operand, dtype: int = 3, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The number of elements of `x`.'

def Slice(x: Operand, offsets: Operand, size: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The box of `x` that starts at `offsets` and has the sizes `size`; -1 runs to the end.'

def SliceD(x: Operand, offsets: Sequence[int], size: Sequence[int], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Slice`, with its operands as attributes.'

def SoftmaxV2(x: Operand, axes: Sequence[int] = [-1], half_to_float: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The softmax over all of `axes` together.'

def Softplus(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`log(1 + exp(x))`.'

def SoftplusV2(x: Operand, beta: float = 1.0, threshold: float = 20.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`softplus(beta * x) / beta`, or `x` where `beta * x` exceeds `threshold`.'

def Softsign(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x / (1 + abs(x))`.'

def Split(split_dim: Operand, x: Operand, y_num: int, num_split: int, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    'Cuts `x` into `num_split` equal parts along `split_dim`, which is the first input.'

def SplitD(x: Operand, y_num: int, split_dim: int, num_split: int, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    '`Split`, with `split_dim` as an attribute.'

def SplitV(x: Operand, size_splits: Operand, split_dim: Operand, y_num: int, num_split: int, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    'Cuts `x` into parts of the lengths `size_splits`, of which one may be -1 for the rest.'

def SplitVD(x: Operand, y_num: int, size_splits: Sequence[int], split_dim: int, num_split: int, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    '`SplitV`, with the lengths and the axis as attributes.'

def Sqrt(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The square root.'

def Square(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x * x`.'

def SquaredDifference(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`(x1 - x2) ** 2`.'

def Squeeze(x: Operand, axis: Sequence[int] = [], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Drops the unit axes in `axis`; all of them if it is empty.'

def SqueezeV3(x: Operand, axes: Operand | None = None, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Squeeze`, with the axes as an input.'

def StopGradient(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` itself.'

def StridedSlice(x: Operand, begin: Operand, end: Operand, strides: Operand, begin_mask: int = 0, end_mask: int = 0, ellipsis_mask: int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x[begin:end:strides, ...]`. Bit i of each mask changes item i of that index expression.'

def StridedSliceD(x: Operand, begin: Sequence[int], end: Sequence[int], strides: Sequence[int], begin_mask: int = 0, end_mask: int = 0, ellipsis_mask: int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`StridedSlice`, with its operands as attributes.'

def StridedSliceV2(x: Operand, begin: Operand, end: Operand, axes: Operand | None = None, strides: Operand | None = None, begin_mask: int = 0, end_mask: int = 0, ellipsis_mask: int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x[begin:end:strides]` along each of `axes`, with the bounds clamped.'

def Sub(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 - x2`.'

def SwiGlu(x: Operand, dim: int = -1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`silu(first) * second`, of the halves of `x` along `dim`.'

def Swish(x: Operand, scale: float = 1.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x * sigmoid(scale * x)`, also known as SiLU.'

def Tan(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The tangent.'

def Tanh(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The hyperbolic tangent.'

def TensorMove(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'A copy of `x`.'

def Threshold(x: Operand, threshold: float = 0.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '1 where `x` exceeds `threshold`, otherwise 0. NaN gives 0.'

def ThresholdV2(x: Operand, threshold: Operand, value: Operand | None = None, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` where it exceeds `threshold`, otherwise `value` or 0.'

def ThresholdedRelu(x: Operand, alpha: float = 1.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` where it exceeds `alpha`, otherwise 0.'

def Tile(x: Operand, multiples: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x`, repeated `multiples[i]` times along axis i.'

def TileD(x: Operand, multiples: Sequence[int], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Tile`, with `multiples` as an attribute.'

def Transpose(x: Operand, perm: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Output axis i is axis `perm[i]` of `x`.'

def TransposeD(x: Operand, perm: Sequence[int], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Transpose`, with `perm` as an attribute.'

def Trunc(input_x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Rounds toward zero.'

def TruncateDiv(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 / x2`, rounded toward zero. Integers give 0 for a zero divisor.'

def Unpack(x: Operand, y_num: int, num: int, axis: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    'The `num` slices of `x` along `axis`, each without that axis.'

def Unsqueeze(x: Operand, axes: Sequence[int] = [], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Adds unit axes, at the positions `axes` of the output.'

def UnsqueezeV3(x: Operand, axes: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Unsqueeze`, with the axes as an input.'

def ZerosLike(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Zeros, in the shape and type of `x`.'

Matmul = MatMul
