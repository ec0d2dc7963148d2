"""Whether GE's fused operators are as fast as the nodes that a fusion pass replaces with them.

    python -m tests.benchmarks.fused_operators

A Llama-like and a BERT-like stack are built twice: written out as PyTorch exports them, and with
fused operators. Both run on one thread, in turns, and the figure is the ratio of the best times.
"""

import time

import numpy as np

from ge import ops
from ge.compiler import compile
from ge.graph import Graph, TensorType, dims

LAYERS, HEADS, GROUPS, WIDTH = 4, 8, 2, 64
HIDDEN = HEADS * WIDTH
STEPS, PAST = dims.symbol("steps"), dims.symbol("past")


class Stack:
    """Builds a model, with the fused operators of the kinds in `fused`."""

    def __init__(self, fused):
        self.fused, self.op = fused, ops.Builder(Graph(), "model")
        self.rng, self.outputs = np.random.default_rng(0), []

    def input(self, *shape, dtype="f4"):
        return self.op.term(self.op.graph.add_input(TensorType(np.dtype(dtype), shape)))

    def weight(self, *shape):
        return self.rng.standard_normal(shape, np.float32) / np.float32(shape[0] ** 0.5)

    def projections(self, x, *widths, kind):
        weights = [self.weight(x.shape[-1], width) for width in widths]
        if kind not in self.fused:
            return [x @ weight for weight in weights]
        parts = {"size_splits": widths, "num_split": len(widths), "outputs": len(widths)}
        return self.op.SplitVD(x @ np.concatenate(weights, 1), split_dim=-1, **parts)

    def rms_norm(self, x, residual):
        op, gamma = self.op, self.weight(HIDDEN) + 1
        if "norm" in self.fused:
            y, _, total = op.AddRmsNorm(x, residual, gamma)
            return y, total
        x = x + residual
        return x * (1 / op.Sqrt((x**2).mean(-1, keepdims=True) + 1e-6)) * gamma, x

    def layer_norm(self, x, residual):
        gamma, beta = self.weight(HIDDEN) + 1, self.weight(HIDDEN)
        if "norm" in self.fused:
            return self.op.AddLayerNorm(x, residual, gamma, beta)[0]
        return self.op.LayerNormV3(x + residual, gamma, beta, begin_norm_axis=-1)[0]

    def rotated(self, x, cos, sin):
        if "rotary" in self.fused:
            return self.op.RotaryMul(x, cos, sin)
        return x * cos + self.op.concat([-x[..., WIDTH // 2 :], x[..., : WIDTH // 2]], -1) * sin

    def attention(self, query, key, value, hidden):
        op = self.op
        if "attention" in self.fused:
            attrs = {"num_heads": HEADS, "scale_value": WIDTH**-0.5, "input_layout": "BNSD"}
            y = op.PromptFlashAttention(query, key, value, None, hidden, **attrs)
        else:
            _, groups, keys, _ = key.shape
            key, value = (
                x[:, :, None]
                .broadcast_to(1, groups, HEADS // groups, keys, WIDTH)
                .reshape(1, HEADS, keys, WIDTH)
                for x in (key, value)
            )
            bias = op.SelectV2(hidden, np.finfo("f4").min, np.float32(0))
            y = op.SoftmaxV2(query @ key.moveaxis(2, 3) * WIDTH**-0.5 + bias) @ value
        return y.moveaxis(1, 2).reshape(1, STEPS, HIDDEN) @ self.weight(HIDDEN, HIDDEN)

    def gated(self, x):
        gate, up = self.weight(HIDDEN, 1408), self.weight(HIDDEN, 1408)
        if "swiglu" in self.fused:
            y = self.op.SwiGlu(x @ np.concatenate([gate, up], 1))
        else:
            y = (opened := x @ gate) * self.op.Sigmoid(opened) * (x @ up)
        return y @ self.weight(1408, HIDDEN)

    def llama(self):
        x = change = self.input(1, STEPS, HIDDEN)
        hidden = self.input(1, 1, STEPS, PAST + STEPS, dtype=bool)
        angles = self.input(STEPS, WIDTH), self.input(STEPS, WIDTH)
        for _ in range(LAYERS):
            normed, x = self.rms_norm(change, x)
            widths = HIDDEN, GROUPS * WIDTH, GROUPS * WIDTH
            query, key, value = map(by_head, self.projections(normed, *widths, kind="qkv"))
            cache = [
                self.op.concat([self.input(1, GROUPS, PAST, WIDTH), new], 2)
                for new in (self.rotated(key, *angles), value)
            ]
            self.outputs += cache
            normed, x = self.rms_norm(
                self.attention(self.rotated(query, *angles), *cache, hidden), x
            )
            change = self.gated(normed)
        return self.compiled(x + change)

    def bert(self):
        x, hidden = self.input(1, STEPS, HIDDEN), self.input(1, 1, 1, STEPS, dtype=bool)
        for _ in range(LAYERS):
            heads = map(by_head, self.projections(x, HIDDEN, HIDDEN, HIDDEN, kind="qkv"))
            x = self.layer_norm(self.attention(*heads, hidden), x)
            inner = self.op.GeluV2(x @ self.weight(HIDDEN, 4 * HIDDEN))
            x = self.layer_norm(inner @ self.weight(4 * HIDDEN, HIDDEN), x)
        return self.compiled(x)

    def compiled(self, y):
        self.op.graph.set_outputs([term.value for term in (y, *self.outputs)])
        model = compile(self.op.graph)
        model.threads = 1
        assert not model.summary()["host_nodes"]
        return model


def by_head(x):
    return x.reshape(1, STEPS, x.shape[-1] // WIDTH, WIDTH).moveaxis(1, 2)


def feeds_for(model, sizes):
    rng, feeds = np.random.default_rng(1), []
    for entry in model.inputs:
        shape = [dims.evaluate(size, sizes) for size in entry.type.shape]
        is_mask = entry.dtype == bool
        feeds.append(rng.random(shape) < 0.1 if is_mask else rng.standard_normal(shape, np.float32))
    return feeds


def best_times(models, feeds, turns=25):
    best = dict.fromkeys(models, np.inf)
    for _ in range(turns):
        for name, model in models.items():
            start = time.perf_counter()
            model.run(feeds)
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def main():
    for architecture, kinds, lengths in [
        ("llama", ["norm", "rotary", "attention", "swiglu", "qkv"], [(64, 0), (1, 256)]),
        ("bert", ["norm", "attention", "qkv"], [(128, 0)]),
    ]:
        variants = {"none": [], **{kind: [kind] for kind in kinds}, "all": kinds}
        models = {name: getattr(Stack(fused), architecture)() for name, fused in variants.items()}
        for steps, past in lengths:
            feeds = feeds_for(models["none"], {"steps": steps, "past": past})
            expected = models["none"].run(feeds)[0]
            np.testing.assert_allclose(models["all"].run(feeds)[0], expected, atol=2e-3)
            times = best_times(models, feeds)
            ratios = ", ".join(f"{name} {t / times['none']:.2f}" for name, t in times.items())
            print(f"{architecture} {past}+{steps}: {times['none'] * 1e3:.1f} ms; {ratios}")


if __name__ == "__main__":
    main()
