"""MatMul+Add to GEMM over a long chain, against onnxscript's rewriter.

    python tests/benchmarks/rewriting.py [--nodes 30000] [--repeats 3]

Both sides are timed, in CPU seconds, from a graph in memory to the rewritten graph. Ours is the
whole pass stage: matching, rewriting, inferring the new nodes, and the compiler's check of what the
pass left. It is timed with the replacement written in each of the two styles.
The exit status is 1 if the expression style, which is also onnxscript's, is the slower, or if in
either style ten times the nodes take over twelve times as long.
"""

import argparse
import gc
import statistics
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


class MatMulAdd(PatternFusionPass):
    @pattern
    def matmul_add(self, inputs):
        return MatMul(inputs[0], inputs[1]) + inputs[2]


@register_fusion_pass(name="ExpressionStyle", stage=PassStage.BEFORE_INFER_SHAPE)
class ExpressionStyle(MatMulAdd):
    def replacement(self, inputs):
        return GEMM(*inputs[:3], 1.0, 1.0)


@register_fusion_pass(name="GraphStyle", stage=PassStage.BEFORE_INFER_SHAPE)
class GraphStyle(MatMulAdd):
    def replacement(self, match_result):
        builder = GraphBuilder("replacement")
        a, b, c = builder.create_inputs(3)
        return builder.build_and_reset([GEMM(a, b, c, 1.0, 1.0)])


def chain_of(nodes):
    builder = GraphBuilder("chain")
    x, weight, bias = (builder.create_input(i, shape=[SIZE, SIZE]) for i in range(3))
    for _ in range(nodes // 2):
        x = MatMul(x, weight) + bias
    return builder.build_and_reset([x])


class StageDone(Exception):
    """Ends a compilation once the timed stage is over."""


def time_stage(style, nodes):
    times = []

    def observe(event):
        if not isinstance(event, StageEnded):
            return
        if event.name == "PreRunBegin":
            gc.collect()
        times.append(time.process_time())
        if len(times) == 2:
            assert [node.type for node in event.graph.ops] == ["GEMM"] * (nodes // 2)
            raise StageDone

    try:
        optimize(chain_of(nodes), passes=[style], observers=[observe])
    except StageDone:
        return times[1] - times[0]
    raise AssertionError("the stage did not run")


def time_all_stages(nodes):
    graph = chain_of(nodes)
    start = time.process_time()
    optimize(graph, passes=[GraphStyle])
    return time.process_time() - start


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
    start = time.process_time()
    rewriter.pattern.RewriteRuleSet([rule]).apply_to_model(model)
    seconds = time.process_time() - start
    assert [node.op_type for node in model.graph] == ["Gemm"] * (nodes // 2)
    return seconds


def in_fresh_process(function, *args):
    """What one side leaves on the heap must not slow the other."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return pool.submit(function, *args).result()


def growth_of(style, nodes):
    """A long run cannot dodge a busy spell as a short one can, so it is set against their mean."""
    times = [in_fresh_process(time_stage, style, n * nodes) for n in (1, 1, 10, 1, 1)]
    large = times.pop(2)
    return large / statistics.mean(times), large


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nodes", type=int, default=30_000)
    parser.add_argument("--repeats", type=int, default=3, help="the best of these counts")
    args = parser.parse_args()

    def best(*sides):
        """The sides take turns, so that a busy spell falls on all of them."""
        rounds = [[in_fresh_process(*side) for side in sides] for _ in range(args.repeats)]
        return [min(times) for times in zip(*rounds, strict=True)]

    styles, few, many = (ExpressionStyle, GraphStyle), args.nodes, 10 * args.nodes
    theirs, *ours = best((time_onnxscript, few), *((time_stage, style, few) for style in styles))
    print(f"{few:>9,} nodes, onnxscript:      {theirs:6.2f} s")
    failed = False
    for style, small in zip(styles, ours, strict=True):
        label = f"{style.__name__}:"
        print(f"{few:>9,} nodes, {label:16} {small:6.2f} s, {small / theirs:.2f}x onnxscript")
        growth, large = statistics.median_low(growth_of(style, few) for _ in range(args.repeats))
        print(f"{many:>9,} nodes, {label:16} {large:6.2f} s, {growth:.1f}x the runs around it")
        failed |= (style is ExpressionStyle and small > theirs) or growth > 12
    print(f"{few:>9,} nodes, every stage:     {best((time_all_stages, few))[0]:6.2f} s")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
