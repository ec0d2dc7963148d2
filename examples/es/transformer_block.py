"""A pre-norm transformer block, compiled once for every length."""

import numpy as np

from ge.es import GraphBuilder
from ge.es.all import (
    BatchMatMulV2,
    Const,
    LayerNorm,
    MatMul,
    Relu,
    Reshape,
    SoftmaxV2,
    Split,
    Transpose,
)
from ge.ge_global import GeApi
from ge.graph import Tensor
from ge.session import Session

WIDTH, HEADS, HIDDEN, EPSILON = 64, 4, 256, 1e-5
HEAD = WIDTH // HEADS

rng = np.random.default_rng(0)
SHAPES = {
    "qkv": (WIDTH, 3 * WIDTH),
    "out": (WIDTH, WIDTH),
    "up": (WIDTH, HIDDEN),
    "down": (HIDDEN, WIDTH),
}
WEIGHTS = {name: rng.standard_normal(s, np.float32) / s[0] ** 0.5 for name, s in SHAPES.items()}


def build():
    builder = GraphBuilder("transformer_block")

    def project(x, name):
        return MatMul(x, Const(value=Tensor.from_numpy(WEIGHTS[name]), owner_builder=builder))

    def norm(x):
        gamma, beta = [1.0] * WIDTH, [0.0] * WIDTH
        return LayerNorm(x, gamma, beta, begin_norm_axis=1, begin_params_axis=1, epsilon=EPSILON).y

    x = builder.create_input(0, name="tokens", shape=[-1, WIDTH])
    parts = Split(1, project(norm(x), "qkv"), 3, num_split=3)
    q, k, v = (Transpose(Reshape(part, [-1, HEADS, HEAD]), [1, 0, 2]) for part in parts)
    attention = SoftmaxV2(BatchMatMulV2(q, k, adj_x2=True) / HEAD**0.5, axes=[-1])
    x += project(Reshape(Transpose(BatchMatMulV2(attention, v), [1, 0, 2]), [-1, WIDTH]), "out")
    x += project(Relu(project(norm(x), "up")), "down")
    return builder.build_and_reset([x])


def with_numpy(x):
    def norm(x):
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + EPSILON)

    q, k, v = (norm(x) @ WEIGHTS["qkv"]).reshape(-1, 3, HEADS, HEAD).transpose(1, 2, 0, 3)
    scores = np.exp(q @ k.mT / HEAD**0.5)
    mixed = (scores / scores.sum(-1, keepdims=True)) @ v
    x = x + mixed.transpose(1, 0, 2).reshape(-1, WIDTH) @ WEIGHTS["out"]
    return x + np.maximum(norm(x) @ WEIGHTS["up"], 0) @ WEIGHTS["down"]


GeApi.ge_initialize({"ge.graphRunMode": "0"})
session = Session()
session.add_graph(0, build())
for length in (1, 7, 50):
    tokens = rng.standard_normal((length, WIDTH), np.float32)
    (result,) = session.run_graph(0, [Tensor.from_numpy(tokens)])
    np.testing.assert_allclose(result, with_numpy(tokens.astype(np.float64)), atol=1e-4)
    print(f"length {length}: {result} matches NumPy")
GeApi.ge_finalize()
