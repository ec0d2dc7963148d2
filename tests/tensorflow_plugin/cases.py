"""Small TensorFlow programs, by the attributes and types of each operator. Needs TensorFlow.

python -m tests.tensorflow_plugin.cases    # records TensorFlow's results for the quick tests
"""

# ruff: noqa: B008 (default arguments bind each case's weights)

import itertools
import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # or it refuses channels-first layers

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.tensorflow_plugin.keras_models import frozen
from tests.tensorflow_plugin.recorded import Recording, save_recordings

CASES = {}
_rng = np.random.default_rng(0)
v1 = tf.compat.v1


def case(name, function, *inputs, form="lowered"):
    """`form` is "lowered" or "functional" for a frozen tf.function, or "v1" for TensorFlow 1."""
    assert name not in CASES
    CASES[name] = function, [np.asarray(x) for x in inputs], form


def flow(name, function, *inputs, forms=("lowered", "functional", "v1")):
    for form in forms:
        case(f"{name}-{form}", function, *inputs, form=form)


def f(*shape, dtype=np.float32):
    return _rng.standard_normal(shape).astype(dtype)


def i(*shape, low=-9, high=10, dtype=np.int32):
    return _rng.integers(low, high, shape).astype(dtype)


def declared(x):
    """Every size is free but 0, which --input_shape takes only if the model has it."""
    return [None if size else 0 for size in x.shape]


def record(name):
    function, inputs, form = CASES[name]
    if form == "v1":
        v1.disable_control_flow_v2()
        with tf.Graph().as_default() as graph:
            results = function(
                *(v1.placeholder(x.dtype, declared(x), f"x{n}") for n, x in enumerate(inputs))
            )
            names = [tf.identity(result).name for result in tf.nest.flatten(results)]
        v1.enable_control_flow_v2()
        proto = graph.as_graph_def()
    else:
        specs = [tf.TensorSpec(declared(x), x.dtype, f"x{n}") for n, x in enumerate(inputs)]
        proto, names = frozen(lambda *x: tf.nest.flatten(function(*x)), specs, form == "lowered")
    feeds = {f"x{n}:0": x for n, x in enumerate(inputs)}
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(proto, name="")
        outputs = dict(zip(names, map(np.asarray, session.run(names, feeds)), strict=True))
    return Recording(proto.SerializeToString(), feeds, outputs)


def each(ops, **fixed):
    """A function that applies each of these raw operators to its arguments."""

    def apply(*inputs):
        functions = [getattr(raw, op) for op in ops.split()]
        return [op.__wrapped__(*inputs, **fixed) for op in functions]

    return apply


# Element by element

for t in ("float16", "float32", "float64"):
    case(
        f"unary-{t}",
        each(
            "Abs Neg Sign Square Exp Expm1 Erf Erfc Ceil Floor Round Sin Cos Atan Sinh Cosh Tanh "
            "Asinh Relu Relu6 Elu Selu Sigmoid Softplus Softsign LeakyRelu IsFinite IsInf IsNan "
            "Softmax LogSoftmax L2Loss"
        ),
        2 * f(3, 5, dtype=t),
    )
    case(
        f"unit-{t}",
        each("Sqrt Rsqrt Reciprocal Inv Log Log1p Tan Asin Acos Atanh"),
        _rng.uniform(0.1, 0.9, 7).astype(t),
    )
    case(
        f"binary-{t}",
        each(
            "Add AddV2 Sub Mul Div RealDiv FloorDiv FloorMod Maximum Minimum SquaredDifference "
            "Atan2 Less LessEqual Greater GreaterEqual Equal NotEqual"
        ),
        f(3, 1, dtype=t),
        f(4, dtype=t),
    )
for t in ("int8", "uint8", "int16", "int32", "int64"):
    case(
        f"binary-{t}",
        each(
            "AddV2 Sub Mul Div FloorDiv TruncateDiv FloorMod Maximum Minimum BitwiseAnd BitwiseOr"
            " BitwiseXor RightShift LeftShift Less Equal"
        ),
        i(4, 1, dtype=t),
        np.array([1, 3, -2, 70]).astype(t),
    )
    case(
        f"reductions-{t}",
        lambda x: each("Sum Prod Max Min Mean")(x, [1]),
        i(3, 4, low=0 if t == "uint8" else -3, high=4, dtype=t),
    )
case(
    "integers",
    lambda x, y: [
        *each("Abs Neg Sign Square Round Invert Relu Relu6")(x),
        *each("Mod TruncateMod Pow")(x, y),
    ],
    i(6),
    i(6, low=1, high=4),
)
case(
    "zeros",
    each("DivNoNan MulNoNan Xdivy Xlogy Xlog1py ApproximateEqual Mod Pow"),
    np.float32([0, 0, 2, 3, 1.5]),
    np.float32([0, 2, 0, 3, 4]),
)
case("ties", each("Rint Round Erfinv"), np.float32([-2.5, -0.5, 0.5, 0.9, 1.5]))
case(
    "casts",
    lambda x: (
        [tf.cast(x, t) for t in ("bool", "int8", "int64", "float16", "float64")]
        + [tf.bitcast(x, "int32"), tf.bitcast(x, "uint8")]
    ),
    np.float32([0, -2.7, 0.4, 5.5]),
)
case(
    "selects",
    lambda c, x: [
        raw.Select(condition=c, x=x, y=-x),
        tf.where(c, x, 0.0),
        tf.where(x > 0),
        tf.where(x),
        tf.clip_by_value(x, -0.5, 0.3),
        raw.ClipByValue(t=x, clip_value_min=0.0, clip_value_max=1.0),
        tf.add_n([x, x, -x]),
    ],
    [True, False, True],
    f(3, 3),
)
case(
    "constants",
    lambda x: [
        x + tf.cast(tf.constant(v, t, [3]), x.dtype)
        for t in ("float16", "bfloat16", "float64", "int8", "uint16", "uint32", "int64", "uint64")
        for v in (0, 7, [1, 2, 2])
    ],
    f(3),
)
for bits, narrow in ((8, False), (8, True), (4, False)):
    settings = {"num_bits": bits, "narrow_range": narrow}
    case(
        f"fake-quant-{bits}-{narrow}",
        lambda x, s=settings: [
            *(
                raw.FakeQuantWithMinMaxArgs(inputs=x, min=a, max=b, **s)
                for a, b in ((-1, 1), (0.2, 2), (-0.1, 63.65), (-3, -1))
            ),
            *(
                raw.FakeQuantWithMinMaxVars(inputs=x, min=a, max=b, **s)
                for a, b in ((-0.7, 1.1), (-6.0, 6.0), (0.0, 0.0))
            ),
            raw.FakeQuantWithMinMaxVarsPerChannel(
                inputs=x, min=[-1.0, 0.0, -0.3], max=[1.0, 2.0, 0.9], **s
            ),
        ],
        f(20, 3),
    )

# Shapes and movement

case(
    "slices",
    lambda x: [
        x[1],
        x[:, -1],
        x[..., ::-1],
        x[None, 1:, ..., None],
        x[-1:0:-1, 1:9:2],
        x[2:1],
        tf.slice(x, [1, 0, 2], [-1, 2, 1]),
        x[: tf.shape(x)[0] - 1],
    ],
    f(3, 4, 5),
)
case(
    "shapes",
    lambda x: [
        tf.shape(x),
        tf.shape(x, "int64"),
        tf.size(x),
        raw.Rank(input=x),
        *tf.shape_n([x, x[0]]),
        tf.reshape(x, [-1, tf.shape(x)[2]]),
        tf.squeeze(x, [1]),
        tf.expand_dims(x, -2),
        tf.transpose(x),
        tf.tile(x, [2, 3, 1]),
        tf.broadcast_to(x, [2, 3, 4, 5]),
        tf.broadcast_dynamic_shape(tf.shape(x), [7, 1]),
        tf.zeros_like(x),
        raw.OnesLike(x=x),
    ],
    f(3, 1, 5),
)
case(
    "joins",
    lambda x: [
        tf.concat([x, -x], -1),
        raw.Concat(concat_dim=0, values=[x, x]),
        tf.stack([x, -x], 1),
        *tf.unstack(x, 2, -2),
        *tf.split(x, 3, 1),
        *tf.split(x, [1, -1, 2], 1),
    ],
    i(2, 6),
)
case(
    "empty",
    lambda x: [
        tf.reshape(x, [0, 7]),
        tf.reduce_sum(x, 0),
        tf.reduce_max(x, 0),
        tf.reduce_mean(x, 0),
        tf.concat([x, tf.ones([1, 3])], 0),
        tf.transpose(x),
        x @ tf.ones([3, 2]),
        tf.gather(x, [1], axis=1),
        tf.tile(x, [2, 2]),
    ],
    f(0, 3),
)
case(
    "empty-reshape-and-suppression",
    lambda x: [
        tf.reshape(x, [0, -1]),
        tf.image.non_max_suppression_with_scores(
            tf.reshape(x, [0, 4]), tf.reshape(x, [0]), 3, soft_nms_sigma=0.5
        ),
    ],
    f(0, 0),
)
case(
    "pads",
    lambda x: (
        [tf.pad(x, [[1, 0], [2, 1]], mode) for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")]
        + [tf.pad(x, [[0, 1], [1, 0]], constant_values=7)]
    ),
    f(3, 4),
)
case(
    "reversals",
    lambda x, n: [
        tf.reverse(x, [0, -1]),
        raw.Reverse(tensor=x, dims=[False, True]),
        tf.reverse_sequence(x, n, 1, 0),
        tf.roll(x, [1, -6, 2], [0, 1, 0]),
        tf.roll(x, n[0], -1),
    ],
    f(3, 4),
    np.int32([2, 0, 4]),
)
case(
    "ranges",
    lambda a, n: [
        tf.range(a, 5.0, 0.7),
        tf.range(n, -2, -2),
        raw.LinSpace(start=a, stop=2.0, num=n),
        tf.fill([n, 2], a),
        tf.sequence_mask([1, n]),
        tf.eye(n),
    ],
    np.float32(0.5),
    np.int32(4),
)
case(
    "blocks",
    lambda x: [
        tf.nn.space_to_depth(x, 2),
        tf.nn.depth_to_space(x, 2),
        tf.space_to_batch(x, [2, 3], [[1, 1], [0, 3]]),
        tf.space_to_batch(x, [2], [[0, 0]]),
        tf.batch_to_space(x, [2, 2], [[1, 0], [0, 3]]),
        raw.SpaceToBatch(input=x, paddings=[[0, 0], [1, 1]], block_size=2),
        raw.BatchToSpace(input=x, crops=[[0, 1], [1, 1]], block_size=2),
    ],
    f(4, 4, 6, 4),
)
case(
    "blocks-by-input",
    lambda x, b, p: [
        raw.SpaceToBatchND(input=x, block_shape=tf.reshape(b, [2]), paddings=tf.reshape(p, [2, 2])),
        raw.BatchToSpaceND(input=x, block_shape=tf.reshape(b, [2]), crops=tf.reshape(p, [2, 2])),
    ],
    f(4, 4, 6, 1),
    np.int32([2, 2]),
    np.int32([[1, 1], [0, 2]]),
)

# Reductions and indexing

for axes, keep in itertools.product(([], [0], [-1, 1], [0, 1, 2]), (False, True)):
    case(
        f"reductions-{axes}-{keep}",
        lambda x, a=axes, k=keep: [
            *each("Sum Mean Prod Max Min EuclideanNorm", keep_dims=k)(x, tf.constant(a, "int32")),
            *each("All Any", keep_dims=k)(x > 0, tf.constant(a, "int32")),
        ],
        f(2, 3, 4),
    )
case(
    "running",
    lambda x: [
        op(x, axis, e, r)
        for op in (tf.cumsum, tf.math.cumprod)
        for axis, e, r in ((0, False, False), (-1, True, False), (1, False, True), (0, True, True))
    ],
    f(3, 4),
)
case(
    "searches",
    lambda x: [
        tf.argmax(x, 1),
        tf.argmin(x, -2, "int32"),
        *tf.math.top_k(x, 3),
        tf.math.top_k(x, 1, index_type="int64").indices,
        tf.sort(x),
        tf.math.in_top_k([0, 5, 9], tf.cast(x, "float32"), 2),
        raw.NthElement(input=x, n=1, reverse=True),
        raw.Bucketize(input=x, boundaries=[-1, 0, 2.5]),
        tf.searchsorted(tf.sort(x), x),
        tf.searchsorted(tf.sort(x), x, "right"),
        *tf.unique_with_counts(x[0]),
        *tf.unique(x[1], "int64"),
    ],
    i(3, 6, low=-3, high=4),
)
case(
    "gathers",
    lambda x, k: [
        tf.gather(x, k),
        tf.gather(x, k, axis=-1),
        tf.gather(x, k, axis=2, batch_dims=1),
        raw.Gather(params=x, indices=k),
        tf.gather_nd(x, k),
        tf.one_hot(k - 1, 3),
        tf.one_hot(k, 2, 5, -1, axis=0),
        tf.boolean_mask(x, tf.ensure_shape(k[:, 0] > 0, [3])),
    ],
    f(3, 4, 5),
    i(3, 2, low=0, high=3),
)
case(
    "scatters",
    lambda x, k, u: [
        *each("TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin")(x, k, u),
        tf.tensor_scatter_nd_update(x, k[1:], u[1:]),
        tf.scatter_nd(k, u, [5, 2]),
        tf.math.invert_permutation(tf.argsort(x[:, 0])),
        raw.SparseToDense(
            sparse_indices=k[1:, 0],
            output_shape=[4],
            sparse_values=u[1:, 0],
            default_value=9.0,
            validate_indices=False,
        ),
    ],
    f(4, 2),
    np.int32([[3], [0], [3]]),
    f(3, 2),
)
case(
    "partitions",
    lambda x, p: [
        *tf.dynamic_partition(x, p, 4),
        tf.dynamic_stitch(tf.dynamic_partition(tf.range(5), p, 3), tf.dynamic_partition(x, p, 3)),
    ],
    f(5, 2),
    np.int32([2, 0, 0, 1, 2]),
)
for t in ("float32", "int32"):
    case(
        f"segments-{t}",
        lambda x, s: [
            *each("SegmentSum SegmentProd SegmentMax SegmentMin SegmentMean")(x, s),
            *each("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin")(
                x, s[::-1] - 1, 4
            ),
            raw.Bincount(arr=s, size=3, weights=x[:, 0]),
            raw.Bincount(arr=s, size=5, weights=tf.zeros([0], x.dtype)),
        ],
        i(5, 2, dtype=t),
        np.int32([0, 0, 1, 3, 3]),
    )
case(
    "sparse-segments",
    lambda x: [
        *each("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN")(x, [3, 0, 1], [0, 0, 2]),
        tf.sparse.segment_mean(x, [3, 0, 1], [0, 0, 2], 5),
    ],
    f(4, 2),
)

# Matrices

for t, a, b in (("float32", False, True), ("float64", True, False), ("int32", True, True)):
    case(
        f"products-{t}",
        lambda x, y, a=a, b=b: [
            tf.matmul(x[0], y, a, b),
            tf.matmul(x, y, a, b),
            raw.BatchMatMul(x=x, y=x, adj_x=a, adj_y=b),
            tf.einsum("bij,kj->bki", x, y),
            tf.tensordot(x, y, 1),
        ],
        i(2, 3, 3, dtype=t),
        i(3, 3, dtype=t),
    )
case(
    "diagonals",
    lambda x: [
        tf.linalg.band_part(x, 1, 0),
        tf.linalg.band_part(x, -1, 1),
        tf.linalg.diag(x),
        tf.linalg.diag_part(x),
        raw.MatrixDiag(diagonal=x),
        tf.linalg.set_diag(x, -x[:, 0]),
        tf.linalg.tensor_diag(x[0]),
        tf.linalg.tensor_diag_part(x[0, :3]),
        tf.linalg.trace(x),
        tf.linalg.det(x[:, :3]),
        tf.linalg.cross(x, x[::-1]),
    ],
    f(2, 4, 3),
)

# Layers

for layout, padding, stride, dilation in (
    ("NHWC", "SAME", 2, 1),
    ("NHWC", "VALID", 1, 2),
    ("NHWC", "SAME", 1, 2),
    ("NCHW", "SAME", 2, 1),
    ("NHWC", "EXPLICIT", 2, 1),
):

    def along(n, layout=layout):
        return [1, n, n, 1] if layout == "NHWC" else [1, 1, n, n]

    window = {"strides": along(stride), "padding": padding, "data_format": layout}
    window |= {"explicit_paddings": [0, 0, 1, 0, 1, 1, 0, 0]} if padding == "EXPLICIT" else {}
    label, dilated = (
        f"{layout}-{padding}-{stride}-{dilation}",
        window | {"dilations": along(dilation)},
    )

    def convolutions(x, w=f(3, 2, 6, 4), bias=f(4), s=dilated, plain=dilation == 1):
        y = raw.Conv2D(input=x, filter=w, **s)
        results = [raw.BiasAdd(value=y, bias=bias, data_format=s["data_format"])]
        if plain:
            results.append(
                raw.Conv2DBackpropInput(input_sizes=tf.shape(x), filter=w, out_backprop=y, **s)
            )
            results.append(raw.DepthwiseConv2dNative(input=x, filter=w[..., :2], **s))
        return results

    case(f"convolutions-{label}", convolutions, f(2, 6, 7, 6))
    if dilation == 1:
        case(
            f"pools-{label}",
            lambda x, s=window, k=along(3): each(
                "MaxPool" if "explicit_paddings" in s else "MaxPool AvgPool", ksize=k, **s
            )(x),
            f(2, 6, 7, 6),
        )
case(
    "grouped-convolution",
    lambda x, w=f(2, 2, 2, 6): tf.nn.conv2d(
        tf.ensure_shape(x, [None, None, None, 4]), w, 1, "SAME"
    ),
    f(1, 4, 4, 4),
)
case(
    "convolution-float64",
    lambda x, w: tf.nn.conv2d(x, w, 2, "SAME"),
    f(1, 5, 4, 2, dtype="float64"),
    f(2, 3, 2, 3, dtype="float64"),
)
case(
    "atrous",
    lambda x, w=f(3, 3, 2, 2): [
        tf.nn.atrous_conv2d(x, w, 2, "SAME"),
        tf.nn.depthwise_conv2d(x, w, [1] * 4, "SAME", dilations=[2, 3]),
        tf.nn.conv1d(x[0], w[0], 2, "SAME"),
        tf.nn.conv2d_transpose(x, w, [1, 13, 11, 2], 2, "SAME"),
    ],
    f(1, 7, 6, 2),
)
for padding in ("SAME", "VALID"):

    def volumes(x, w=f(2, 3, 2, 2, 3), p=padding):
        y = tf.nn.conv3d(x, w, [1, 2, 1, 2, 1], p)
        back = tf.nn.conv3d_transpose(y, w, tf.shape(x), [1, 2, 1, 2, 1], p)
        return [
            y,
            back,
            tf.nn.max_pool3d(x, 3, 2, p),
            tf.nn.avg_pool3d(x, 3, 2, p),
            tf.extract_volume_patches(x, [1, 2, 2, 1, 1], [1, 1, 2, 2, 1], p),
        ]

    case(f"volumes-{padding}", volumes, f(2, 5, 4, 5, 2))
    case(
        f"windows-{padding}",
        lambda x, w=f(2, 3, 2), p=padding: [
            tf.image.extract_patches(x, [1, 2, 3, 1], [1, 2, 1, 1], [1, 2, 1, 1], p),
            tf.nn.dilation2d(x, w, [1, 1, 2, 1], p, "NHWC", [1, 2, 1, 1]),
            *tf.nn.max_pool_with_argmax(x, 2, 2, p),
            *tf.nn.max_pool_with_argmax(x, 3, 1, p, include_batch_in_index=True),
            raw.MaxPoolV2(input=x, ksize=[1, 2, 2, 1], strides=[1, 1, 2, 1], padding=p),
        ],
        f(2, 5, 7, 2),
    )
for layout, training in itertools.product(("NHWC", "NCHW"), (False, True)):
    case(
        f"batch-norm-{layout}-{training}",
        lambda x, s=abs(f(4, 3)), d=layout, t=training: v1.nn.fused_batch_norm(
            x, *s[: 2 if t else 4], data_format=d, is_training=t
        )[: 3 if t else 1],
        f(2, 3, 4, 3),
    )
case(
    "norms",
    lambda x: [
        tf.nn.lrn(x),
        tf.nn.lrn(x, 1, 2.0, 0.3, 0.75),
        *tf.nn.moments(x, [1, 2]),
        tf.math.l2_normalize(x, -1),
        tf.nn.leaky_relu(x, 0.5),
        tf.nn.gelu(x),
        tf.nn.silu(x),
        tf.nn.softmax(x, 1),
    ],
    f(2, 3, 2, 7),
)
case(
    "losses",
    lambda x: [
        *raw.SoftmaxCrossEntropyWithLogits(features=x, labels=tf.nn.softmax(-x)),
        *raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=[2, 0]),
    ],
    f(2, 3),
)
for peephole, clip in ((False, -1.0), (True, 0.4)):
    cell = {
        "w": f(5, 12),
        "b": f(12),
        "wci": f(3),
        "wcf": f(3),
        "wco": f(3),
        "use_peephole": peephole,
        "cell_clip": clip,
    }
    case(
        f"block-lstm-{peephole}",
        lambda x, h, s=cell: [
            *raw.LSTMBlockCell(x=x[0], cs_prev=-h, h_prev=h, forget_bias=2.0, **s),
            *(
                y[:3]
                for op in (raw.BlockLSTM, raw.BlockLSTMV2)
                for y in op(seq_len_max=3, x=x, cs_prev=-h, h_prev=h, **s)
            ),
        ],
        f(4, 2, 2),
        f(2, 3),
    )
case("block-gru", each("GRUBlockCell"), f(2, 2), f(2, 3), f(5, 6), f(5, 3), f(6), f(3))

# Images

for corners, centres in ((False, False), (True, False), (False, True)):

    def resizes(x, size, corners=corners, centres=centres):
        ops = each(
            "ResizeBilinear ResizeNearestNeighbor ResizeBicubic",
            align_corners=corners,
            half_pixel_centers=centres,
        )
        sizes = [9, 21], [3, 1], tf.reshape(size, [2])
        return [
            [*ops(x, s), raw.ResizeArea(images=x, size=s, align_corners=corners)] for s in sizes
        ]

    case(f"resizes-{corners}-{centres}", resizes, f(1, 6, 14, 2), np.int32([5, 46]))
case(
    "resizes-uint8",
    lambda x: each("ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea")(x, [4, 7]),
    i(2, 3, 3, 1, low=0, high=255, dtype="uint8"),
)
case(
    "crops",
    lambda x, b: [
        tf.image.crop_and_resize(x, b, [1, 0, 1], size, method, 7.0)
        for size in ([3, 4], [1, 1])
        for method in ("bilinear", "nearest")
    ],
    f(2, 5, 6, 2),
    np.float32([[0, 0, 1, 1], [0.8, 0.1, 0.2, 0.7], [-0.3, 0.4, 0.6, 1.4]]),
)
_corners = _rng.uniform(-0.1, 0.6, (2, 12, 3, 2))
_boxes = np.concatenate([_corners, _corners + _rng.uniform(0.3, 0.6, _corners.shape)], -1).astype(
    "float32"
)
_scores = _rng.uniform(0, 1, (2, 12, 3)).astype("float32")
case(
    "suppression",
    lambda b, s: [
        raw.NonMaxSuppression(boxes=b, scores=s, max_output_size=4),
        raw.NonMaxSuppressionV2(boxes=b, scores=s - 1, max_output_size=20, iou_threshold=0.3),
        tf.image.non_max_suppression(b, s, 9, 0.3, 0.4),
        *each("NonMaxSuppressionV4", pad_to_max_output_size=True)(b, s, 9, 0.3, 0.4),
        *(
            raw.NonMaxSuppressionV5(
                boxes=b,
                scores=s,
                max_output_size=9,
                iou_threshold=0.3,
                score_threshold=0.2,
                soft_nms_sigma=sigma,
            )
            for sigma in (0.0, 0.5, 0 * s[0])
        ),
    ],
    _boxes[0, :, 0],
    _scores[0, :, 0],
)
case(
    "combined-suppression",
    lambda b, s: [
        tf.image.combined_non_max_suppression(b, s, 3, 7, 0.3, 0.2),
        tf.image.combined_non_max_suppression(
            b[:, :, :1],
            tf.ensure_shape(s, [None, None, 3]),
            2,
            9,
            0.4,
            0.6,
            pad_per_class=True,
            clip_boxes=False,
        ),
    ],
    _boxes,
    _scores,
)

case(
    "suppression-by-overlaps",
    lambda overlaps, s: tf.image.non_max_suppression_overlaps(overlaps, s, 5, 0.7, 0.1),
    _rng.uniform(0, 1, (12, 12)).astype("float32"),
    _scores[0, :, 0],
)
case(
    "filtered-resizes",
    lambda x: [
        raw.ScaleAndTranslate(
            images=x,
            size=[4, 9],
            scale=[0.43, 1.7],
            translation=[0.3, -1.0],
            kernel_type=kernel,
            antialias=kernel != "lanczos5",
        )
        for kernel in (
            "box",
            "triangle",
            "gaussian",
            "lanczos3",
            "lanczos5",
            "keyscubic",
            "mitchellcubic",
        )
    ],
    f(2, 8, 5, 2),
)
case(
    "colours",
    lambda x: [
        *each("RGBToHSV HSVToRGB")(x),
        *each("AdjustHue AdjustSaturation AdjustContrastv2")(x, 0.7),
        *each("AdjustHue AdjustSaturation")(x, -0.4),
        tf.image.adjust_saturation(x, 3.0),
    ],
    i(2, 5, 5, 3, low=0, high=5, dtype="float32") / 4,
)

# Rarer operators

for t in ("float32", "float64"):
    case(
        f"special-functions-{t}",
        lambda x: [*each("Lgamma Digamma")(x), tf.math.ndtri(tf.sigmoid(x / 100))],
        np.array([-7.3, -2, -0.5, 0, 1e-3, 0.5, 1, 2, 3.7, 150], t),
    )
    case(
        f"spectra-{t}",
        lambda x: [
            *(tf.signal.irfft(tf.signal.rfft(x, [n]), [m]) for n, m in ((8, 8), (5, 5), (12, 7))),
            tf.math.angle(tf.math.conj(tf.signal.fft(tf.complex(x, x[::-1])))),
            tf.math.real(tf.math.squared_difference(tf.complex(x, x), 1j)),
            tf.abs(tf.signal.ifft(tf.complex(x, x[::-1]))),
        ],
        f(2, 8, dtype=t),
    )
case(
    "quantize-and-dequantize",
    lambda x: [
        raw.QuantizeAndDequantizeV2(input=x, input_min=low, input_max=high, **options)
        for low, high, options in (
            (0, 0, {}),
            (-1, 0.6, {"range_given": True, "num_bits": 4, "narrow_range": True}),
            (0, 1, {"range_given": True, "signed_input": False, "round_mode": "HALF_UP"}),
        )
    ],
    f(2, 3, 4),
)
for align in ("RIGHT_LEFT", "LEFT_RIGHT"):

    def bands(x, k, align=align):
        x = tf.ensure_shape(x, [2, 3, 4])
        part = tf.linalg.diag_part(x, k=k, padding_value=9, align=align)
        return [
            part,
            tf.linalg.set_diag(x, -part, k=k, align=align),
            tf.linalg.diag(part, k=k, padding_value=7, align=align),
            tf.linalg.diag(part, k=k, num_cols=6, align=align),
        ]

    case(
        f"bands-{align}",
        lambda x, bands=bands: [bands(x, k) for k in (1, -2, (-2, 3), (1, 2))],
        i(2, 3, 4),
    )
case(
    "counts",
    lambda x, w: [
        tf.math.bincount(x, axis=-1),
        tf.math.bincount(x, w, maxlength=3, axis=-1),
        tf.math.bincount(x, binary_output=True),
        tf.histogram_fixed_width(w, [-1.0, 0.5], 4),
        raw.PopulationCount(x=x - 2),
        tf.unravel_index(x[0] * 3, [2, 3, 4]),
        *raw.ListDiff(x=x[0], y=x[1, :2]),
        tf.roll(w, x[0, :3], x[1, :3] % 4 - 2),
    ],
    i(2, 7, low=0, high=5),
    f(2, 7),
)

# Control flow


def nested_conditions(x, p):
    def positive():
        return tf.cond(x[0] > 0, lambda: (x * 2, x[:1]), lambda: (x - 1, x[1:]))

    a, b = tf.cond(p, positive, lambda: (tf.ones([2]), x))
    return tf.cond(p, lambda: a + 1, lambda: -a), b


def loop_with_condition(x, n):
    def body(k, total):
        inner = tf.while_loop(lambda j, _: j < k, lambda j, y: (j + 1, y * 0.5 + x), (0, total))[1]
        return k + 1, tf.cond(k % 2 > 0, lambda: inner, lambda: total - x)

    return tf.cond(n > 0, lambda: tf.while_loop(lambda k, _: k < n, body, (0, x))[1], lambda: -x)


def growing(x):
    invariants = [tf.TensorShape([None])]
    doubled = tf.while_loop(
        lambda y: tf.size(y) < 9, lambda y: [tf.concat([y, y + 1], 0)], [x], invariants
    )
    return tf.nest.flatten(doubled)


def checked(x):
    with tf.control_dependencies([tf.debugging.assert_less(x, 9.0)]):
        return tf.debugging.check_numerics(x + 1, "x")


def dynamic_array(x, n):
    def body(k, items):
        return k + 1, tf.cond(
            k > 0, lambda: items.write(k, x * tf.cast(k, x.dtype)), lambda: items.write(k, x)
        )

    items = tf.while_loop(
        lambda k, _: k < n, body, (0, tf.TensorArray(x.dtype, 0, dynamic_size=True))
    )[1]
    return items.stack(), items.size()


def arrays(x):
    def new(size, **options):
        return tf.TensorArray(x.dtype, size, clear_after_read=False, **options)

    written = new(3, element_shape=[2]).write(2, x[0]).write(0, x[1])
    ragged = new(2, infer_shape=False).split(x, [1, 3])
    scattered = new(4).scatter([3, 1, 0, 2], x)
    return (
        written.stack(),
        written.concat(),
        ragged.read(1),
        ragged.concat(),
        scattered.gather([0, 3]),
        new(4).unstack(x).read(2),
        new(0, dynamic_size=True).unstack(x).write(4, -x[0]).stack(),
    )


for p in (False, True):
    flow(f"conditions-{p}", nested_conditions, f(3), p)
for n in (0, 4):
    flow(f"loops-{n}", loop_with_condition, f(3), np.int32(n))
    flow(
        f"case-{n}",
        lambda x, k: tf.switch_case(k, [lambda: x + 1, lambda: x * 2, lambda: -x]),
        f(3),
        np.int32(n),
        forms=("lowered", "functional"),
    )
flow(
    "no-turn",
    lambda x: tf.while_loop(lambda k, _: k < 0, lambda k, y: (k + 1, y * 2), (tf.size(x), x)),
    f(3),
)
flow("growing", growing, f(2))
flow("dynamic-array", dynamic_array, f(2), np.int32(3))
flow("arrays", arrays, f(4, 2), forms=("functional", "v1"))
flow(
    "map-and-scan",
    lambda x: [
        tf.map_fn(tf.nn.softmax, x),
        tf.scan(lambda a, b: a * 0.5 + b, x, reverse=True),
        tf.foldl(tf.maximum, x),
        tf.map_fn(lambda row: tf.map_fn(tf.abs, row), x),
    ],
    f(4, 3),
)
flow(
    "outputs-by-name",
    lambda x: tf.while_loop(
        lambda k, _: k < 2,
        lambda k, y: (
            k + 1,
            tf.cast(tf.math.top_k(y, 4).indices, y.dtype) + tf.concat(tf.split(y, 2)[::-1], 0),
        ),
        (0, x),
        (tf.TensorShape([]), tf.TensorShape([None])),
    ),
    f(4),
)
flow("assertion", checked, f(3))
case(
    "call",
    lambda x: tf.function(lambda y: tf.math.top_k(tf.function(tf.abs)(y), 2))(x * 2),
    f(4),
    form="v1",
)

if __name__ == "__main__":
    save_recordings({name: record(name) for name in CASES})
