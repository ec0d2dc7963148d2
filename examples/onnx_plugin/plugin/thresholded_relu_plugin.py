"""Teaches atc `example.domain::1::ThresholdedRelu`: x where it exceeds alpha, otherwise 0."""

from ge.es import GraphBuilder
from ge.es.math import Mul
from ge.es.nn import Threshold
from ge.onnx_plugin import onnx_plugin

thresholded_relu = onnx_plugin(
    source="ThresholdedRelu", domain="example.domain", opsets=[1], target="PartitionedCall"
)


@thresholded_relu.parse_node
def parse(node, target):
    """PartitionedCall is an empty shell, so give it the node's ports and attribute."""
    target.register_input("x")
    target.register_output("y")
    target.set_attr("alpha", node.attrs.get("alpha", 1.0))


@thresholded_relu.decompose
def decompose(source):
    """Threshold is 1 where x exceeds its threshold and 0 elsewhere, so it serves as a mask."""
    builder = GraphBuilder("thresholded_relu")
    x = builder.create_input(0)
    return builder.build_and_reset([Mul(x, Threshold(x, threshold=source.get_attr("alpha")))])
