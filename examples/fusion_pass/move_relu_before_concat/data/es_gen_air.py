"""Writes graph.air: Relu of the concatenation of three inputs."""

from ge.es import GraphBuilder
from ge.es.all import ConcatV2, Relu

builder = GraphBuilder("concat_relu")
parts = [builder.create_input(i, shape=[2, width]) for i, width in enumerate([3, 4, 5])]
builder.build_and_reset([Relu(ConcatV2(parts, 1, N=3))]).save_to_air("graph.air")
