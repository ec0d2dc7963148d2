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

def AdaptiveAvgPool2d(x: Operand, output_size: Sequence[int], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The mean of each cell of an `output_size` grid over the image.'

class AdaptiveMaxPool2dOutput(NamedTuple):
    y: TensorHolder
    argmax: TensorHolder

def AdaptiveMaxPool2d(x: Operand, output_size: Sequence[int], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> AdaptiveMaxPool2dOutput:
    'The maximum of each cell of an `output_size` grid, and its flat index in the channel.'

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

class ApplyRotaryPosEmbOutput(NamedTuple):
    query: TensorHolder
    key: TensorHolder

def ApplyRotaryPosEmb(query: Operand, key: Operand, cos: Operand, sin: Operand, layout: int = 1, rotary_mode: str = 'half', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> ApplyRotaryPosEmbOutput:
    'Rotates pairs of the last axis of `query` and of `key`, in place.'

def ArgMaxD(x: Operand, dimension: int, dtype: DataType = DataType.DT_INT64, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`ArgMaxV2`, with `dimension` as an attribute.'

def ArgMaxV2(x: Operand, dimension: Operand, dtype: DataType = DataType.DT_INT64, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The index of the first maximum along `dimension`, which is dropped.'

class ArgMaxWithValueOutput(NamedTuple):
    indice: TensorHolder
    values: TensorHolder

def ArgMaxWithValue(x: Operand, dimension: int, keep_dims: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> ArgMaxWithValueOutput:
    'The index of the first maximum along `dimension`, and that maximum.'

def ArgMin(x: Operand, dimension: Operand, dtype: DataType = DataType.DT_INT64, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The index of the first minimum along `dimension`, which is dropped.'

class ArgMinWithValueOutput(NamedTuple):
    indice: TensorHolder
    values: TensorHolder

def ArgMinWithValue(x: Operand, dimension: int, keep_dims: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> ArgMinWithValueOutput:
    'The index of the first minimum along `dimension`, and that minimum.'

def AsStrided(x: Operand, size: Operand, stride: Operand, storage_offset: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The view of the flat elements of `x` that has this size, stride and offset.'

def AscendAntiQuant(x: Operand, scale: float, offset: float, dtype: int = 0, sqrt_mode: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`(x + offset) * scale`. `sqrt_mode` applies the scale twice.'

def AscendDequant(x: Operand, deq_scale: Operand, sqrt_mode: bool = False, relu_flag: bool = False, dtype: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x * deq_scale` by channel, and then ReLU if `relu_flag`.'

def AscendQuant(x: Operand, scale: float, offset: float, sqrt_mode: bool = False, round_mode: str = 'Round', dst_type: int = 2, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x * scale + offset`, rounded and saturated. `sqrt_mode` applies the scale twice.'

def AscendQuantV2(x: Operand, scale: Operand, offset: Operand | None = None, sqrt_mode: bool = False, round_mode: str = 'round', dst_type: int = 2, axis: int = -1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`AscendQuant`, with a scale and an offset for each place along `axis`.'

def Asin(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The inverse sine.'

def Asinh(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The inverse hyperbolic sine.'

def Assign(ref: Operand, value: Operand, validate_shape: bool = True, use_locking: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Makes `value` the value of the variable `ref`, and gives it.'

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

class BatchMultiClassNonMaxSuppressionOutput(NamedTuple):
    nmsed_boxes: TensorHolder
    nmsed_scores: TensorHolder
    nmsed_classes: TensorHolder
    nmsed_num: TensorHolder

def BatchMultiClassNonMaxSuppression(boxes: Operand, scores: Operand, clip_window: Operand | None = None, num_valid_boxes: Operand | None = None, *, score_threshold: float, iou_threshold: float, max_size_per_class: int, max_total_size: int, change_coordinate_frame: bool = False, transpose_box: bool = False, image_size: Sequence[int] = [], owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> BatchMultiClassNonMaxSuppressionOutput:
    "Each image's best surviving boxes of any class, padded with zeros, and how many there are."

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

def CacheAppend(past: Operand, new: Operand, kept: Operand, places: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "A cache [batch, head, place, size] with `new` written after each sample's `kept` places."

def Case(branch_index: Operand, input: Sequence[Operand], output_num: int, branches: Sequence[Graph], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    'Runs branch number `branch_index` on `input`; the last one if there is no such branch.'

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

class CommonGRUOutput(NamedTuple):
    y: TensorHolder
    y_h: TensorHolder

def CommonGRU(x: Operand, w: Operand, r: Operand, b: Operand | None = None, sequence_lens: Operand | None = None, initial_h: Operand | None = None, *, activation_alpha: Sequence[float] = [], activation_beta: Sequence[float] = [], activations: Sequence[str] = [], clip: float = -1.0, direction: str = 'forward', hidden_size: int, linear_before_reset: int = 0, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> CommonGRUOutput:
    "ONNX's GRU, with time first."

class CommonLSTMOutput(NamedTuple):
    y: TensorHolder
    y_h: TensorHolder
    y_c: TensorHolder

def CommonLSTM(x: Operand, w: Operand, r: Operand, b: Operand | None = None, sequence_lens: Operand | None = None, initial_h: Operand | None = None, initial_c: Operand | None = None, p: Operand | None = None, *, activation_alpha: Sequence[float] = [], activation_beta: Sequence[float] = [], activations: Sequence[str] = [], clip: float = -1.0, direction: str = 'forward', hidden_size: int, input_forget: int = 0, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> CommonLSTMOutput:
    "ONNX's LSTM, with time first."

def Complex(real: Operand, imag: Operand, Tout: int = 16, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`real + imag * 1j`.'

def ComplexAbs(x: Operand, Tout: DataType = DataType.DT_FLOAT, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The magnitude.'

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

def ConstPlaceHolder(origin_shape: Sequence[int], origin_format: int, storage_shape: Sequence[int], storage_format: int, expand_dim_rules: str, dtype: DataType, addr: int, size: int, placement: int = 1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'A constant that is held at an address on the device.'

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

def Cumsum(x: Operand, axis: Operand, exclusive: bool = False, reverse: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The running sum along `axis`: from its end if `reverse`, and one behind if `exclusive`.'

def Data(x: Operand, index: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Graph input number `index`. Its port `x` stays unconnected.'

def Deconvolution(x: Operand, filter: Operand, bias: Operand | None = None, offset_w: Operand | None = None, strides: Sequence[int] = [1, 1], pads: Sequence[int] = [0, 0, 0, 0], dilations: Sequence[int] = [1, 1, 1, 1], groups: int = 1, data_format: str = 'NCHW', offset_x: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'A transposed 2-D convolution of the natural size, with `strides` for height and width.'

def DeformableConv2D(x: Operand, filter: Operand, offsets: Operand, bias: Operand | None = None, *, strides: Sequence[int], pads: Sequence[int], dilations: Sequence[int] = [1, 1, 1, 1], groups: int = 1, data_format: str = 'NHWC', deformable_groups: int = 1, modulated: bool = True, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Conv2D` with moved taps. The channels of `offsets` are [x, y, mask] by group by tap.'

def DepthToSpace(x: Operand, block_size: int, mode: str = 'DCR', data_format: str = 'NHWC', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Spreads channels over square blocks. The block varies slowest in DCR, and fastest in CRD.'

def DepthwiseConv2D(x: Operand, filter: Operand, bias: Operand | None = None, offset_w: Operand | None = None, *, strides: Sequence[int], dilations: Sequence[int] = [1, 1, 1, 1], pads: Sequence[int], data_format: str = 'NHWC', offset_x: int = 0, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Convolves each channel by itself. The filter is [height, width, channels, multiplier].'

def Div(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 / x2`. Integers round toward zero, and give 0 for a zero divisor.'

class DynamicGRUV2Output(NamedTuple):
    y: TensorHolder
    output_h: TensorHolder
    update: TensorHolder
    reset: TensorHolder
    new: TensorHolder
    hidden_new: TensorHolder

def DynamicGRUV2(x: Operand, weight_input: Operand, weight_hidden: Operand, bias_input: Operand | None = None, bias_hidden: Operand | None = None, seq_length: Operand | None = None, init_h: Operand | None = None, direction: str = 'UNIDIRECTIONAL', cell_depth: int = 1, keep_prob: float = 1.0, cell_clip: float = -1.0, num_proj: int = 0, time_major: bool = True, activation: str = 'tanh', gate_order: str = 'zrh', reset_after: bool = True, is_training: bool = True, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> DynamicGRUV2Output:
    'A GRU. The columns of both weights follow `gate_order`.'

class DynamicQuantOutput(NamedTuple):
    y: TensorHolder
    scale: TensorHolder

def DynamicQuant(x: Operand, smooth_scales: Operand | None = None, group_index: Operand | None = None, dst_type: int = 2, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> DynamicQuantOutput:
    'Each row of `x * smooth_scales` spread over the range of `dst_type`, and its scale.'

class DynamicRNNOutput(NamedTuple):
    y: TensorHolder
    output_h: TensorHolder
    output_c: TensorHolder
    i: TensorHolder
    j: TensorHolder
    f: TensorHolder
    o: TensorHolder
    tanhc: TensorHolder

def DynamicRNN(x: Operand, w: Operand, b: Operand, seq_length: Operand | None = None, init_h: Operand | None = None, init_c: Operand | None = None, wci: Operand | None = None, wcf: Operand | None = None, wco: Operand | None = None, mask: Operand | None = None, cell_type: str = 'LSTM', direction: str = 'UNIDIRECTIONAL', cell_depth: int = 1, use_peephole: bool = False, keep_prob: float = 1.0, cell_clip: float = -1.0, num_proj: int = 0, time_major: bool = True, activation: str = 'tanh', forget_bias: float = 0.0, gate_order: str = 'ijfo', is_training: bool = True, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> DynamicRNNOutput:
    "An LSTM. `w` stacks the input's rows on the state's; its columns follow `gate_order`."

def Einsum(x: Sequence[Operand], equation: str, N: int, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The sum of products that `equation` describes, as in `np.einsum`.'

def Elu(x: Operand, alpha: float = 1.0, scale: float = 1.0, input_scale: float = 1.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`scale * x` if positive, otherwise `scale * alpha * (exp(input_scale * x) - 1)`.'

class EmbeddingBagOutput(NamedTuple):
    y: TensorHolder
    offset2bag: TensorHolder
    bag_size: TensorHolder
    max_indices: TensorHolder

def EmbeddingBag(weight: Operand, indices: Operand, offsets: Operand | None = None, per_sample_weights: Operand | None = None, mode: str = 'mean', scale_grad_by_freq: bool = False, sparse: bool = False, include_last_offset: bool = False, padding_idx: int = -1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> EmbeddingBagOutput:
    'The sum, mean or maximum of the rows of `weight` in each bag of `indices`.'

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

class ExtendConv2DOutput(NamedTuple):
    y0: TensorHolder
    y1: TensorHolder

def ExtendConv2D(x: Operand, filter: Operand, bias: Operand | None = None, offset_w: Operand | None = None, scale0: Operand | None = None, relu_weight0: Operand | None = None, clip_value0: Operand | None = None, scale1: Operand | None = None, relu_weight1: Operand | None = None, clip_value1: Operand | None = None, *, strides: Sequence[int], pads: Sequence[int] = [0, 0, 0, 0], dilations: Sequence[int] = [1, 1, 1, 1], groups: int = 1, data_format: str = 'NCHW', offset_x: int = 0, round_mode: str = 'rint', pad_mode: str = 'SPECIFIC', enable_hf32: bool = False, enable_relu0: bool = False, enable_relu1: bool = False, dual_output: bool = False, dtype0: int = -1, dtype1: int = -1, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> ExtendConv2DOutput:
    "A convolution with the device's own requantisation and activation of two outputs."

def FFN(x: Operand, weight1: Operand, weight2: Operand, expert_tokens: Operand | None = None, bias1: Operand | None = None, bias2: Operand | None = None, scale: Operand | None = None, offset: Operand | None = None, deq_scale1: Operand | None = None, deq_scale2: Operand | None = None, antiquant_scale1: Operand | None = None, antiquant_scale2: Operand | None = None, antiquant_offset1: Operand | None = None, antiquant_offset2: Operand | None = None, *, activation: str, inner_precise: int = 0, output_dtype: int = -1, tokens_index_flag: bool = False, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`activation(x @ weight1 + bias1) @ weight2 + bias2`. A gate activates its first half.'

def FastGelu(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x * sigmoid(1.702 * x)`.'

def FileConstant(*, file_path: str = '', file_id: str = '', shape: Sequence[int], dtype: DataType, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'A constant whose raw bytes are in a file. The compiler embeds them in the model.'

def Fill(dims: Operand, value: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'A tensor of shape `dims`, full of `value`.'

def FillD(value: Operand, dims: Sequence[int], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Fill`, with `dims` as an attribute.'

class FlashAttentionScoreOutput(NamedTuple):
    softmax_max: TensorHolder
    softmax_sum: TensorHolder
    softmax_out: TensorHolder
    attention_out: TensorHolder

def FlashAttentionScore(query: Operand, key: Operand, value: Operand, real_shift: Operand | None = None, drop_mask: Operand | None = None, padding_mask: Operand | None = None, atten_mask: Operand | None = None, prefix: Operand | None = None, actual_seq_qlen: Operand | None = None, actual_seq_kvlen: Operand | None = None, q_start_idx: Operand | None = None, kv_start_idx: Operand | None = None, *, scale_value: float = 1.0, keep_prob: float = 1.0, pre_tockens: int = 2147483647, next_tockens: int = 2147483647, head_num: int, input_layout: str, inner_precise: int = 0, sparse_mode: int = 0, pse_type: int = 1, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> FlashAttentionScoreOutput:
    "Attention as training uses it, with each row's largest score and sum, 8 times over."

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

def For(start: Operand, limit: Operand, delta: Operand, input: Sequence[Operand], output_num: int, body: Graph, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    'Runs `body` on a counter and `input`, counting from `start` up to `limit` by `delta`.'

def FullyConnection(x: Operand, w: Operand, b: Operand | None = None, offset_w: Operand | None = None, *, num_output: int, transpose: bool = False, axis: int = 1, offset_x: int = 0, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x`, flattened from `axis`, times `w` [num_output, K] (or its transpose), plus `b`.'

class FusedInferAttentionScoreOutput(NamedTuple):
    attention_out: TensorHolder
    softmax_lse: TensorHolder

def FusedInferAttentionScore(query: Operand, key: Sequence[Operand], value: Sequence[Operand], pse_shift: Operand | None = None, atten_mask: Operand | None = None, actual_seq_lengths: Operand | None = None, actual_seq_lengths_kv: Operand | None = None, dequant_scale1: Operand | None = None, quant_scale1: Operand | None = None, dequant_scale2: Operand | None = None, quant_scale2: Operand | None = None, quant_offset2: Operand | None = None, antiquant_scale: Operand | None = None, antiquant_offset: Operand | None = None, block_table: Operand | None = None, query_padding_size: Operand | None = None, kv_padding_size: Operand | None = None, key_antiquant_scale: Operand | None = None, key_antiquant_offset: Operand | None = None, value_antiquant_scale: Operand | None = None, value_antiquant_offset: Operand | None = None, key_shared_prefix: Operand | None = None, value_shared_prefix: Operand | None = None, actual_shared_prefix_len: Operand | None = None, query_rope: Operand | None = None, key_rope: Operand | None = None, key_rope_antiquant_scale: Operand | None = None, dequant_scale_query: Operand | None = None, learnable_sink: Operand | None = None, q_start_idx: Operand | None = None, kv_start_idx: Operand | None = None, *, num_heads: int, scale: float = 1.0, pre_tokens: int = 2147483647, next_tokens: int = 2147483647, input_layout: str = 'BSH', num_key_value_heads: int = 0, sparse_mode: int = 0, inner_precise: int = 0, block_size: int = 0, antiquant_mode: int = 0, softmax_lse_flag: bool = False, key_antiquant_mode: int = 0, value_antiquant_mode: int = 0, query_quant_mode: int = 0, pse_type: int = 0, out_dtype: int = 0, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> FusedInferAttentionScoreOutput:
    "`PromptFlashAttention` and `IncreFlashAttention` in one; also each row's log-sum-exp."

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

def GridSampler2D(x: Operand, grid: Operand, interpolation_mode: str = 'bilinear', padding_mode: str = 'zeros', align_corners: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Samples each image at the points (x, y) of its grid, which span it from -1 to 1.'

def GridSampler3D(x: Operand, grid: Operand, interpolation_mode: str = 'bilinear', padding_mode: str = 'zeros', data_format: str = 'NCDHW', align_corners: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Samples each volume at the points (x, y, z) of its grid, which span it from -1 to 1.'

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

def GroupedMatmul(x: Sequence[Operand], weight: Sequence[Operand], bias: Sequence[Operand], scale: Sequence[Operand], offset: Sequence[Operand], antiquant_scale: Sequence[Operand], antiquant_offset: Sequence[Operand], group_list: Operand | None = None, per_token_scale: Operand | None = None, *, y_num: int, split_item: int = 0, dtype: int = 0, transpose_weight: bool = False, transpose_x: bool = False, group_type: int = -1, group_list_type: int = 0, act_type: int = 0, tuning_config: Sequence[int] = [0], owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    '`x[i] @ weight[i] + bias[i]`. `group_list` cuts one `x`; `split_item` 2 or 3 joins `y`.'

def HardSigmoid(input_x: Operand, alpha: float = 0.16666666, beta: float = 0.5, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`alpha * x + beta`, clipped to 0..1.'

def HardSwish(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x * relu6(x + 3) / 6`.'

def HcomAllGather(x: Operand, rank_size: int, group: str, fusion: int = 0, fusion_id: int = -1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The `x` of every device of a group, joined along the first axis.'

def HcomAllReduce(x: Operand, reduction: str, group: str, fusion: int = 1, fusion_id: int = -1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The reduction of `x` over the devices of a group.'

def HcomAllToAll(x: Operand, group: str, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'An equal part of the `x` of each device of a group.'

def HcomBroadcast(x: Sequence[Operand], y_num: int, root_rank: int, group: str, fusion: int = 0, fusion_id: int = -1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    'The `x` of the device `root_rank`.'

def HcomReduceScatter(x: Operand, *, reduction: str, fusion: int = 0, fusion_id: int = -1, group: str, rank_size: int, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "This device's share, along the first axis, of the reduction of `x` over a group."

def Identity(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` itself.'

def IdentityN(x: Sequence[Operand], y_num: int, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    'Each of `x` itself.'

def If(cond: Operand, input: Sequence[Operand], output_num: int, then_branch: Graph, else_branch: Graph, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    'Runs one branch on `input`. A scalar `cond` is true unless 0; any other unless empty.'

def Imag(input: Operand, Tout: DataType = DataType.DT_FLOAT, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The imaginary part.'

def IncreFlashAttention(query: Operand, key: Sequence[Operand], value: Sequence[Operand], pse_shift: Operand | None = None, atten_mask: Operand | None = None, actual_seq_lengths: Operand | None = None, dequant_scale1: Operand | None = None, quant_scale1: Operand | None = None, dequant_scale2: Operand | None = None, quant_scale2: Operand | None = None, quant_offset2: Operand | None = None, antiquant_scale: Operand | None = None, antiquant_offset: Operand | None = None, block_table: Operand | None = None, kv_padding_size: Operand | None = None, *, num_heads: int, scale_value: float = 1.0, input_layout: str = 'BSH', num_key_value_heads: int = 1, block_size: int = 0, inner_precise: int = 1, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Attention of one new step over a cache, of which `actual_seq_lengths` steps are filled.'

def IndexByTensor(x: Operand, indices: Sequence[Operand], indices_mask: Sequence[int] = [], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "NumPy's `x[...]`. `indices_mask` has a 1 for each of `indices` and a 0 for each `:`."

def IndexPutV2(x: Operand, value: Operand, indexed_sizes: Operand, indexed_strides: Operand, indices: Sequence[Operand], accumulate: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x[indices] = value`, or `+=`. `indexed_sizes` has a 1 for each axis that takes an index.'

def InplaceIndexAdd(var: Operand, indices: Operand, updates: Operand, alpha: Operand | None = None, *, axis: int, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Adds `alpha * updates` to the slices of `var` at `indices` along `axis`.'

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

class MaxPool3DWithArgmaxV2Output(NamedTuple):
    y: TensorHolder
    argmax: TensorHolder

def MaxPool3DWithArgmaxV2(x: Operand, ksize: Sequence[int], strides: Sequence[int], pads: Sequence[int], dilation: Sequence[int] = [1, 1, 1], ceil_mode: bool = False, data_format: str = 'NCDHW', dtype: int = 3, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> MaxPool3DWithArgmaxV2Output:
    "Each 3-D window's maximum, and its flat index in the channel."

def MaxPoolV3(x: Operand, ksize: Sequence[int], strides: Sequence[int], padding_mode: str = 'CALCULATED', pads: Sequence[int] = [0, 0, 0, 0], data_format: str = 'NCHW', global_pooling: bool = False, ceil_mode: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The maximum of each window. `pads` and `ceil_mode` count only in the mode CALCULATED.'

class MaxPoolWithArgmaxV1Output(NamedTuple):
    y: TensorHolder
    argmax: TensorHolder

def MaxPoolWithArgmaxV1(x: Operand, ksize: Sequence[int], strides: Sequence[int], pads: Sequence[int], dtype: int = 3, dilation: Sequence[int] = [1, 1, 1, 1], ceil_mode: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> MaxPoolWithArgmaxV1Output:
    "Each window's maximum, and its flat index in the channel. Attributes are [1, h, w, 1]."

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

def MultinomialWithReplacement(x: Operand, seed: Operand, offset: Operand, numsamples: int, replacement: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`numsamples` indices for each row of weights, which `seed` and `offset` determine.'

def NanToNum(x: Operand, nan: float, posinf: float, neginf: float, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x`, with NaN and the infinities replaced.'

def Neg(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`-x`.'

def NetOutput(input: Sequence[Operand], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "Its inputs, in order, are the graph's outputs."

def NoOp(*, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Does nothing; it only joins control edges.'

def NonMaxSuppressionV3(boxes: Operand, scores: Operand, max_output_size: Operand, iou_threshold: Operand, score_threshold: Operand, offset: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The indices of the boxes that survive, best first. `offset` lengthens each side.'

def NonMaxSuppressionV6(boxes: Operand, scores: Operand, max_output_size: Operand | None = None, iou_threshold: Operand | None = None, score_threshold: Operand | None = None, center_point_box: int = 0, max_boxes_size: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "ONNX's NonMaxSuppression: a row [image, class, box] for each box that survives."

def NonZero(x: Operand, transpose: bool = False, dtype: DataType = DataType.DT_INT64, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The coordinates of the non-zero elements: [rank, count], or [count, rank] if `transpose`.'

def NotEqual(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 != x2`.'

def OneHot(x: Operand, depth: Operand, on_value: Operand, off_value: Operand, axis: int = -1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'A new axis of length `depth`: `on_value` at the index `x`, and `off_value` elsewhere.'

def OnesLike(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Ones, in the shape and type of `x`.'

class OnnxAttentionOutput(NamedTuple):
    y: TensorHolder
    present_key: TensorHolder
    present_value: TensorHolder
    qk_matmul_output: TensorHolder

def OnnxAttention(query: Operand, key: Operand, value: Operand, attn_mask: Operand | None = None, past_key: Operand | None = None, past_value: Operand | None = None, nonpad_kv_seqlen: Operand | None = None, is_causal: bool = False, q_num_heads: int = 0, kv_num_heads: int = 0, scale: float | None = None, softcap: float = 0.0, softmax_precision: str = '', left_window_size: int = -1, right_window_size: int = -1, qk_matmul_output_mode: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> OnnxAttentionOutput:
    'Scaled dot-product attention, with a cache, grouped heads and windows. A true mask shows.'

def OnnxAveragePool(x: Operand, kernel_shape: Sequence[int], strides: Sequence[int], dilations: Sequence[int], pads: Sequence[int], auto_pad: str = 'NOTSET', ceil_mode: bool = False, count_include_pad: bool = False, divisor_override: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The mean of each window.'

def OnnxCast(x: Operand, to: str, saturate: bool = True, round_mode: str = 'up', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` as the type named `to`, which may be text or a type that GE has no number for.'

def OnnxCol2Im(x: Operand, image_shape: Operand, block_shape: Operand, dilations: Sequence[int] | None = None, pads: Sequence[int] | None = None, strides: Sequence[int] | None = None, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "Adds blocks [batch, channel * tap, block] into images, each at its window's place."

def OnnxConcatFromSequence(sequence: Operand, axis: int, new_axis: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The tensors joined along `axis`, or with `new_axis` stacked along it.'

def OnnxCumProd(x: Operand, axis: Operand, exclusive: bool = False, reverse: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Cumsum` with products.'

def OnnxDFT(x: Operand, dft_length: Operand | None = None, *, axis: Operand, inverse: bool = False, onesided: bool = False, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The Fourier transform along `axis`. The last axis holds a real part and perhaps an imaginary.'

def OnnxDequantizeLinear(x: Operand, scale: Operand, zero_point: Operand | None = None, *, to: str, axis: int = 1, block_size: int = 0, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`(x - zero_point) * scale`, computed in float32.'

def OnnxDet(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The determinant of each matrix.'

def OnnxLpPool(x: Operand, kernel_shape: Sequence[int], strides: Sequence[int], dilations: Sequence[int], pads: Sequence[int], auto_pad: str = 'NOTSET', ceil_mode: bool = False, p: int = 2, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The `p`-norm of each window.'

def OnnxMatMulNBits(x: Operand, weight: Operand, scales: Operand, zero_points: Operand | None = None, g_idx: Operand | None = None, bias: Operand | None = None, *, K: int, N: int, block_size: int, bits: int = 4, accuracy_level: int = 0, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` [..., K] times a matrix [K, N] of which each column is quantised in blocks.'

def OnnxMaxPool(x: Operand, kernel_shape: Sequence[int], strides: Sequence[int], dilations: Sequence[int], pads: Sequence[int], auto_pad: str = 'NOTSET', ceil_mode: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The maximum of each window.'

class OnnxMaxPoolWithIndicesOutput(NamedTuple):
    y: TensorHolder
    indices: TensorHolder

def OnnxMaxPoolWithIndices(x: Operand, kernel_shape: Sequence[int], strides: Sequence[int], dilations: Sequence[int], pads: Sequence[int], auto_pad: str = 'NOTSET', ceil_mode: bool = False, storage_order: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> OnnxMaxPoolWithIndicesOutput:
    'The maximum of each window of channel-first `x`, and its first place in the flattened `x`.'

def OnnxMaxRoiPool(x: Operand, rois: Operand, pooled_shape: Sequence[int], spatial_scale: float = 1.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The maximum of each bin of each region [image, x1, y1, x2, y2]; 0 for an empty bin.'

def OnnxMelWeightMatrix(num_mel_bins: Operand, dft_length: Operand, sample_rate: Operand, lower_edge_hertz: Operand, upper_edge_hertz: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Triangular filters, one to a column, that take a one-sided spectrum to the mel scale.'

def OnnxOptional(x: Operand | None = None, dtype: str = 'float32', sequence: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'An optional that holds `x`, or an empty one for a tensor or `sequence` of `dtype`.'

def OnnxOptionalGetElement(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'What the optional `x` holds.'

def OnnxOptionalHasElement(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Whether the optional `x` holds anything.'

def OnnxQuantizeLinear(x: Operand, scale: Operand, zero_point: Operand | None = None, *, to: str, axis: int = 1, block_size: int = 0, precision: str = '', saturate: bool = True, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x / scale + zero_point`, rounded to even and saturated. It divides in `precision`.'

class OnnxRNNOutput(NamedTuple):
    y: TensorHolder
    y_h: TensorHolder

def OnnxRNN(x: Operand, w: Operand, r: Operand, b: Operand | None = None, sequence_lens: Operand | None = None, initial_h: Operand | None = None, *, activation_alpha: Sequence[float] = [], activation_beta: Sequence[float] = [], activations: Sequence[str] = [], clip: float = -1.0, direction: str = 'forward', hidden_size: int, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> OnnxRNNOutput:
    "ONNX's plain recurrent layer, with time first."

def OnnxRandomUniform(shape: Operand, seed: float | None = None, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Numbers from 0 up to 1. With a `seed`, each load of the model draws the same series.'

def OnnxRotaryEmbedding(x: Operand, cos_cache: Operand, sin_cache: Operand, position_ids: Operand | None = None, interleaved: bool = False, num_heads: int = 0, rotary_embedding_dim: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Rotates pairs among the first `rotary_embedding_dim` features of each head, or among all.'

def OnnxScatterND(x: Operand, indices: Operand, updates: Operand, reduction: str, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`TensorScatterUpdate` that combines each update with what is already there.'

def OnnxSequenceAt(sequence: Operand, position: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The tensor at `position`.'

def OnnxSequenceConstruct(x: Sequence[Operand], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The sequence of the tensors `x`.'

def OnnxSequenceEmpty(dtype: str, element_shape: Sequence[int] | None = None, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'No tensors. `element_shape`, with -1 for any size, tells of those that will be inserted.'

def OnnxSequenceErase(sequence: Operand, position: Operand | None = None, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`sequence` without the tensor at `position`, by default the last.'

def OnnxSequenceInsert(sequence: Operand, tensor: Operand, position: Operand | None = None, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`sequence` with `tensor` at `position`, by default at the end.'

def OnnxSequenceLength(sequence: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The number of tensors.'

def OnnxSplitToSequence(x: Operand, split: Operand | None = None, axis: int = 0, keepdims: bool = True, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` in parts along `axis`: of the lengths `split`, of its one length, or of length 1.'

class OnnxUniqueOutput(NamedTuple):
    y: TensorHolder
    indices: TensorHolder
    inverse_indices: TensorHolder
    counts: TensorHolder

def OnnxUnique(x: Operand, axis: int = 0, sorted: bool = True, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> OnnxUniqueOutput:
    'The distinct slices along `axis`: in ascending order if `sorted`, else as first met.'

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

def PartitionedCall(args: Sequence[Operand], output_num: int, f: Graph, config: str = '', config_proto: str = '', executor_type: str = '', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    'Runs `f` on `args`.'

def Permute(x: Operand, order: Sequence[int] = [0], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`TransposeD`, where the axes that `order` leaves out follow in their own order.'

def Pooling(x: Operand, mode: int = 0, global_pooling: bool = False, window: Sequence[int] = [1, 1], stride: Sequence[int] = [1, 1], pad: Sequence[int] = [0, 0, 0, 0], dilation: Sequence[int] = [1, 1, 1, 1], ceil_mode: int = 0, data_format: str = 'NCHW', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "Caffe's pool: `mode` 0 is the maximum and 1 the mean; `ceil_mode` 0 rounds up."

def Pow(x1: Operand, x2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x1 ** x2`. A negative power of an integer rounds toward zero.'

def Power(x: Operand, power: float = 1.0, scale: float = 1.0, shift: float = 0.0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`(shift + scale * x) ** power`.'

def PromptFlashAttention(query: Operand, key: Operand, value: Operand, pse_shift: Operand | None = None, atten_mask: Operand | None = None, actual_seq_lengths: Operand | None = None, actual_seq_lengths_kv: Operand | None = None, deq_scale1: Operand | None = None, quant_scale1: Operand | None = None, deq_scale2: Operand | None = None, quant_scale2: Operand | None = None, quant_offset2: Operand | None = None, *, num_heads: int, scale_value: float = 1.0, pre_tokens: int = 214748647, next_tokens: int = 0, input_layout: str = 'BSH', num_key_value_heads: int = 0, sparse_mode: int = 0, inner_precise: int = 1, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Attention over a whole prompt. `sparse_mode` 2 and 3 are causal, and 4 is a band.'

def QuantBatchMatmulV3(x1: Operand, x2: Operand, scale: Operand, offset: Operand | None = None, bias: Operand | None = None, pertoken_scale: Operand | None = None, *, dtype: int, transpose_x1: bool = False, transpose_x2: bool = False, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`(x1 @ x2 + bias) * scale * pertoken_scale + offset`. A float bias is added after scaling.'

def Quantize(x: Operand, scales: Operand, zero_points: Operand | None = None, *, dtype: str, axis: int = 1, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`round(x / scales) + zero_points` along `axis`, in a `dtype` such as "torch.qint8".'

def ROIAlign(features: Operand, rois: Operand, rois_n: Operand | None = None, *, spatial_scale: float, pooled_height: int, pooled_width: int, sample_num: int = 2, roi_end_mode: int = 1, pool_mode: str = 'avg', owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Pools each region [image, x1, y1, x2, y2]. `roi_end_mode` 1 includes its end; 2 aligns.'

def RandomStandardNormal(shape: Operand, dtype: DataType, seed: int = 0, seed2: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'New normal numbers in each run. A seed other than 0 fixes their sequence.'

def Range(start: Operand, limit: Operand, delta: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`start`, `start + delta`, ..., up to but without `limit`.'

def RangeAttention(query: Operand, key: Operand, value: Operand, starts: Operand | None = None, ends: Operand | None = None, bias: Operand | None = None, hidden: Operand | None = None, *, scale: float, softcap: float = 0.0, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Attention in which each query sees the keys from its `starts` up to its `ends`.'

def Rank(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The number of axes of `x`.'

def Real(input: Operand, Tout: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The real part.'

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

def RefData(x: Operand, index: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "A graph input that operators may update in place. The caller's array never changes."

def Relu(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`max(x, 0)`. NaN stays NaN.'

def Relu6(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` clipped to 0..6.'

def Reshape(x: Operand, shape: Operand, axis: int = 0, num_axes: int = -1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` in another shape: -1 is solved for and 0 copies a size. `axis`, `num_axes` confine it.'

def Resize(x: Operand, roi: Operand | None = None, scales: Operand | None = None, sizes: Operand | None = None, coordinate_transformation_mode: str = 'half_pixel', cubic_coeff_a: float = -0.75, exclude_outside: int = 0, extrapolation_value: float = 0.0, mode: str = 'nearest', nearest_mode: str = 'round_prefer_floor', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "ONNX's Resize: `x` at new `sizes`, or stretched by `scales`, with an entry for each axis."

def ResizeBilinearV2(x: Operand, size: Operand, align_corners: bool = False, half_pixel_centers: bool = False, dtype: DataType = DataType.DT_FLOAT, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "Images at `size`, by linear blending. They are NHWC unless the port's format is NCHW."

def ResizeNearestNeighborV2(x: Operand, size: Operand, align_corners: bool = False, half_pixel_centers: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "Images at `size`, by the nearest pixel. They are NHWC unless the port's format is NCHW."

def ReverseSequence(x: Operand, seq_lengths: Operand, seq_dim: int, batch_dim: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Reverses the first `seq_lengths[i]` steps along `seq_dim` of entry i along `batch_dim`.'

def ReverseV2(x: Operand, axis: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x`, reversed along each axis in `axis`.'

def RightShift(x: Operand, y: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "`x >> y`, keeping the sign. A count outside the type's width shifts every bit out."

def Rint(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Rounds to the nearest integer; ties go to even.'

class RmsNormOutput(NamedTuple):
    y: TensorHolder
    rstd: TensorHolder

def RmsNorm(x: Operand, gamma: Operand, epsilon: float = 1e-06, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> RmsNormOutput:
    '`gamma * x / sqrt(mean(x * x) + epsilon)`, over the trailing axes that `gamma` covers.'

def Roll(x: Operand, shifts: Sequence[int], dims: Sequence[int] = [], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Shifts `x` round along `dims`; as if it were flat when there are none.'

def RotaryMul(x: Operand, r1: Operand, r2: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x * r1 + rotate_half(x) * r2`.'

def RotaryPositionEmbedding(x: Operand, cos: Operand, sin: Operand, rotate: Operand | None = None, mode: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Rotates pairs of the last axis. `mode` 0 to 3: half, interleave, quarter, interleave-half.'

def Round(x: Operand, decimals: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Rounds to `decimals` places; ties go to even.'

def Rsqrt(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`1 / sqrt(x)`.'

def STFT(x: Operand, window: Operand | None = None, *, hop_length: int = 0, win_length: int = 0, normalized: bool = False, onesided: bool = True, return_complex: bool = True, n_fft: int, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    "PyTorch's `stft` without centring: [..., frequency, frame], complex or as pairs."

def Scale(x: Operand, scale: Operand, bias: Operand | None = None, axis: int = 1, num_axes: int = 1, scale_from_blob: bool = True, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x * scale + bias`, where the axes of both line up with those of `x` from `axis` on.'

def Scatter(var: Operand, indices: Operand, updates: Operand, reduce: str, axis: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Writes entry i of `updates` into entry i of `var`, from `indices[i]` along `axis`.'

def ScatterElements(data: Operand, indices: Operand, updates: Operand, axis: int = 0, reduction: str = 'none', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`data`, with each of `updates` put at its own place, but at its index along `axis`.'

def ScatterNd(indices: Operand, x: Operand, shape: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Zeros of `shape`, with the slices `x` added at the coordinates `indices`.'

def ScatterNdUpdate(var: Operand, indices: Operand, updates: Operand, use_locking: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`TensorScatterUpdate`, in place.'

def SearchSorted(sorted_sequence: Operand, values: Operand, sorter: Operand | None = None, dtype: DataType = DataType.DT_INT64, right: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Where each of `values` belongs in the last axis of `sorted_sequence`.'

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

class SortOutput(NamedTuple):
    y1: TensorHolder
    y2: TensorHolder

def Sort(x: Operand, axis: int = -1, descending: bool = False, stable: bool = False, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> SortOutput:
    '`x` sorted along `axis`, and the indices that sort it. It is always stable.'

def SpaceToDepth(x: Operand, block_size: int, data_format: str = 'NHWC', *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Gathers square blocks into channels: the inverse of `DepthToSpace` in the mode DCR.'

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

def StatelessIf(cond: Operand, input: Sequence[Operand], output_num: int, then_branch: Graph, else_branch: Graph, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    'The same as `If`.'

def StatelessRandomNormalV2(shape: Operand, key: Operand, counter: Operand, alg: Operand, dtype: DataType = DataType.DT_FLOAT, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Normal numbers, which `key` and `counter` determine.'

def StatelessRandomUniformV2(shape: Operand, key: Operand, counter: Operand, alg: Operand, dtype: DataType = DataType.DT_FLOAT, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Uniform numbers from 0 up to 1, which `key` and `counter` determine.'

def StatelessWhile(input: Sequence[Operand], output_num: int, cond: Graph, body: Graph, parallel_iterations: int = 10, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    'The same as `While`.'

def StopGradient(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x` itself.'

def StridedSlice(x: Operand, begin: Operand, end: Operand, strides: Operand, begin_mask: int = 0, end_mask: int = 0, ellipsis_mask: int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x[begin:end:strides, ...]`. Bit i of each mask changes item i of that index expression.'

def StridedSliceD(x: Operand, begin: Sequence[int], end: Sequence[int], strides: Sequence[int], begin_mask: int = 0, end_mask: int = 0, ellipsis_mask: int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`StridedSlice`, with its operands as attributes.'

def StridedSliceV2(x: Operand, begin: Operand, end: Operand, axes: Operand | None = None, strides: Operand | None = None, begin_mask: int = 0, end_mask: int = 0, ellipsis_mask: int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x[begin:end:strides]` along each of `axes`, with the bounds clamped as in ONNX.'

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

def TensorScatterUpdate(x: Operand, indices: Operand, updates: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x`, with the slices at the coordinates `indices` replaced by `updates`.'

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

class TopKOutput(NamedTuple):
    values: TensorHolder
    indices: TensorHolder

def TopK(x: Operand, k: Operand, sorted: bool = True, largest: bool = True, dim: int = -1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TopKOutput:
    'The `k` largest or smallest elements along `dim`, in order, and their indices.'

class TopKV2Output(NamedTuple):
    values: TensorHolder
    indices: TensorHolder

def TopKV2(x: Operand, k: Operand, sorted: bool = True, dim: int = -1, largest: bool = True, indices_dtype: int = 3, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TopKV2Output:
    '`TopK`, with a choice of type for the indices.'

def TransData(src: Operand, src_format: str, dst_format: str, src_subformat: int = 0, dst_subformat: int = 0, groups: int = 1, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`src` in another format. Only those that permute the axes run; the blocked ones do not.'

def Transpose(x: Operand, perm: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Output axis i is axis `perm[i]` of `x`.'

def TransposeD(x: Operand, perm: Sequence[int], *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`Transpose`, with `perm` as an attribute.'

def Tril(x: Operand, diagonal: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Each matrix of `x`, with zeros above the given diagonal.'

def Triu(x: Operand, diagonal: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Each matrix of `x`, with zeros below the given diagonal.'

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

def ViewCopy(dst: Operand, dst_size: Operand, dst_stride: Operand, dst_storage_offset: Operand, src: Operand, src_size: Operand, src_stride: Operand, src_storage_offset: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`dst`, after a strided view of `src` is copied to a strided view of it.'

def WeightQuantBatchMatmulV2(x: Operand, weight: Operand, antiquant_scale: Operand, antiquant_offset: Operand | None = None, quant_scale: Operand | None = None, quant_offset: Operand | None = None, bias: Operand | None = None, transpose_x: bool = False, transpose_weight: bool = False, antiquant_group_size: int = 0, dtype: int = -1, inner_precise: int = 0, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    '`x @ ((weight + antiquant_offset) * antiquant_scale) + bias`, by column or group.'

def Where(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'The coordinates of the non-zero elements, as [count, rank]. `SelectV2` is the select.'

def While(input: Sequence[Operand], output_num: int, cond: Graph, body: Graph, parallel_iterations: int = 10, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> list[TensorHolder]:
    'Replaces `input` by what `body` makes of it, for as long as `cond` finds it true.'

def ZerosLike(x: Operand, *, owner_builder: GraphBuilder | None = None, node_name: str | None = None) -> TensorHolder:
    'Zeros, in the shape and type of `x`.'

Matmul = MatMul
