"""MatMul+Add to GEMM over a long chain, against onnxscript's rewriter.

    python tests/benchmarks/rewriting.py [--nodes 30000] [--repeats 3]

Both sides are timed from a graph in memory to the rewritten graph. Ours is the whole pass stage:
matching, rewriting, inferring the new nodes, and the compiler's check of what the pass left.
The exit status is 1 if we are the slower, or if ten times the nodes take over twelve times as long.
"""

import argparse
import gc
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from onnx import TensorProto, helper
from onnxscript import ir, rewriter

from ge.compiler import optimize
from ge.es import GraphBuilder
from ge.es.all import GEMM, MatMul
from ge.hooks import StageEnded
from ge.passes import PassStage, PatternFusionPass, pattern, register_fusion_pass

SIZE = 16


@register_fusion_pass(name="MatMulAddToGemm", stage=PassStage.BEFORE_INFER_SHAPE)
class MatMulAddToGemm(PatternFusionPass):
    @pattern
    def matmul_add(self, inputs):
        return MatMul(inputs[0], inputs[1]) + inputs[2]

    def replacement(self, inputs):
        return GEMM(*inputs[:3], 1.0, 1.0)


class StageDone(Exception):
    """Ends a compilation once the timed stage is over."""


def time_ours(nodes):
    builder = GraphBuilder("chain")
    x, weight, bias = (builder.create_input(i, shape=[SIZE, SIZE]) for i in range(3))
    for _ in range(nodes // 2):
        x = MatMul(x, weight) + bias
    graph = builder.build_and_reset([x])
    times = []

    def observe(event):
        if not isinstance(event, StageEnded):
            return
        if event.name == "PreRunBegin":
            gc.collect()
        times.append(time.perf_counter())
        if len(times) == 2:
            assert [node.type for node in event.graph.ops] == ["GEMM"] * (nodes // 2)
            raise StageDone

    try:
        optimize(graph, passes=[MatMulAddToGemm], observers=[observe])
    except StageDone:
        return times[1] - times[0]
    raise AssertionError("the stage did not run")


def time_onnxscript(nodes):
    chain = []
    for i in range(nodes // 2):
        chain.append(helper.make_node("MatMul", [f"x{i}", "weight"], [f"product{i}"]))
        chain.append(helper.make_node("Add", [f"product{i}", "bias"], [f"x{i + 1}"]))
    *inputs, output = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [SIZE, SIZE])
        for name in ("x0", "weight", "bias", f"x{nodes // 2}")
    )
    proto = helper.make_model(helper.make_graph(chain, "chain", inputs, [output]))
    model = ir.serde.deserialize_model(proto)
    rule = rewriter.pattern.RewriteRule(
        lambda op, a, b, c: op.Add(op.MatMul(a, b), c), lambda op, a, b, c: op.Gemm(a, b, c)
    )
    gc.collect()
    start = time.perf_counter()
    rewriter.pattern.RewriteRuleSet([rule]).apply_to_model(model)
    seconds = time.perf_counter() - start
    assert [node.op_type for node in model.graph] == ["Gemm"] * (nodes // 2)
    return seconds


def in_fresh_process(function, nodes):
    """What one side leaves on the heap must not slow the other."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return pool.submit(function, nodes).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nodes", type=int, default=30_000)
    parser.add_argument("--repeats", type=int, default=3, help="the best of these counts")
    args = parser.parse_args()

    pairs = [
        [in_fresh_process(side, args.nodes) for side in (time_ours, time_onnxscript)]
        for _ in range(args.repeats)
    ]
    ours, theirs = map(min, zip(*pairs, strict=True))
    print(
        f"{args.nodes:>9,} nodes: {ours:6.2f} s, {ours / theirs:.2f}x onnxscript ({theirs:.2f} s)"
    )
    large = min(in_fresh_process(time_ours, 10 * args.nodes) for _ in range(args.repeats))
    print(f"{10 * args.nodes:>9,} nodes: {large:6.2f} s, {large / ours:.1f}x our time above")
    return int(ours > theirs or large > 12 * ours)


if __name__ == "__main__":
    sys.exit(main())
