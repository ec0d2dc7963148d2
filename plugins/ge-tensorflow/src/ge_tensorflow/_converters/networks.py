"""Biases, normalisations and softmax."""

from ge.graph import Format
from ge.ops import Term
from ge_tensorflow._converters._common import (
    data_format,
    direct,
    main_outputs,
    port_format,
    positions,
)
from ge_tensorflow.conversion import Conversion, Results, converter

direct({"Softmax": "SoftmaxV2", "LogSoftmax": "LogSoftmaxV2", "BiasAddV1": "BiasAdd"})
direct("BiasAdd", "data_format")

_STATISTICS = ["batch_mean", "batch_variance", *(f"reserve_space_{n}" for n in (1, 2, 3))]


@converter("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3", outputs=["y", *_STATISTICS])
def batch_norm(c: Conversion) -> Results:
    x, scale, offset, *statistics = c.inputs
    layout, is_training = data_format(c), c.attrs.get("is_training", True)
    factor = c.attrs.get("exponential_avg_factor", 1.0)
    return main_outputs(
        c,
        "BatchNorm",
        [x, scale, offset, *([] if is_training and factor == 1 else statistics)],
        epsilon=c.attrs.get("epsilon", 1e-4),
        data_format=layout,
        is_training=is_training,
        exponential_avg_factor=factor,
        formats={0: port_format(layout)},
    )


@converter("BatchNormWithGlobalNormalization")
def early_batch_norm(c: Conversion) -> Term:
    x, mean, variance, offset, scale = c.inputs
    scale = scale if c.attrs["scale_after_normalization"] else c.OnesLike(scale)
    attrs = {"epsilon": c.attrs["variance_epsilon"], "formats": {0: Format.FORMAT_NHWC}}
    return main_outputs(c, "BNInfer", [x, scale, offset, mean, variance], **attrs)[0]


@converter("LRN")
def local_response_norm(c: Conversion) -> Term:
    attrs = {n: c.attrs[n] for n in ("depth_radius", "bias", "alpha", "beta") if n in c.attrs}
    return main_outputs(c, "LRN", [c.x], formats={0: Format.FORMAT_NHWC}, **attrs)[0]


@converter("SoftmaxCrossEntropyWithLogits", outputs=["loss", "backprop"])
def cross_entropy(c: Conversion) -> Results:
    logits, labels = c.inputs
    return -(labels * c.LogSoftmaxV2(logits)).sum(-1), c.SoftmaxV2(logits) - labels


@converter("SparseSoftmaxCrossEntropyWithLogits", outputs=["loss", "backprop"])
def sparse_cross_entropy(c: Conversion) -> Results:
    logits, labels = c.inputs
    chosen = positions(c, logits.shape[1], labels.dtype) == labels[:, None]
    loss = -c.GatherV2(c.LogSoftmaxV2(logits), labels, 1, batch_dims=1)
    return loss, c.SoftmaxV2(logits) - chosen.astype(logits.dtype)
