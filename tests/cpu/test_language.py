"""Kernels as a plugin's author meets them."""

import copy
import json
import operator
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ge.cli
import ge.compiler
from ge import ops
from ge.error import GeError, PluginError
from ge.graph import Graph, TensorType
from ge.ops import library
from ge.testing import check_operator
from ge_engine_cpu._lowering import plugin_rules
from ge_engine_cpu.language import exp, kernel_for, reduce_lanes
from tests.cpu.harness import kernels, sample

F32 = np.dtype("f4")


@ops.operator
class RowExpSums(ops.Operator):
    """The sum of exp over each row."""

    x = ops.Input(ops.FLOATS)
    y = ops.Output(like=x)

    def infer(self):
        return self.x.shape[:1]

    def reference(self, x):
        return np.exp(x).sum(1)


@pytest.fixture
def with_body(monkeypatch):
    """Gives RowExpSums a kernel with the body `body(k, x, y)`, for this test."""
    from ge_engine_cpu import _provenance

    ge.compiler.compile(between_neighbours(RowExpSums))  # installed plugins register first
    for table in ("_rules", "_authors"):
        kept = getattr(plugin_rules.plugin_rules, table)
        monkeypatch.setattr(plugin_rules.plugin_rules, table, copy.deepcopy(kept))
    monkeypatch.setattr(_provenance, "_kernel_packages", set(_provenance._kernel_packages))

    def register(body):
        @kernel_for(RowExpSums)
        def plan_sums(op, plan):
            x, y = plan.input(op.x), plan.output(op.y)

            @plan.kernel(cycles=x.size, read_once=[x])
            def sum_rows(k):
                body(k, x, y)

            return y

    return register


def sums(k, x, y, masked=True, length=None):
    for (row,) in k.parallel(x.shape[0]):
        total = k.variable(0.0, vector=True)
        for lanes in k.vectors(length or x.shape[1]):
            total.value += lanes.live(exp(x[row, lanes]), 0) if masked else exp(x[row, lanes])
        y[row] = reduce_lanes(operator.add, total.value)


def between_neighbours(middle):
    graph = Graph()
    value = graph.add_input(TensorType(F32, (6, 19)))
    for type in ("Tanh", middle.__name__, "Sqrt"):
        value = ops.add_op(graph, type, [value], name=type.lower()).outputs[0]
    graph.set_outputs([value])
    return graph


def test_a_kernel_is_right_and_its_neighbours_fuse_into_it(target, with_body):
    with_body(sums)
    model, x = ge.compiler.compile(between_neighbours(RowExpSums)), sample((6, 19))
    assert kernels(model) == ["sum_rows"]
    np.testing.assert_allclose(model.run([x])[0], np.sqrt(np.exp(np.tanh(x)).sum(1)), rtol=1e-5)


def test_check_operator_finds_a_forgotten_mask(with_body):
    with_body(lambda k, x, y: sums(k, x, y, masked=False))
    with pytest.raises(AssertionError, match=r"output 0 of RowExpSums at .* is wrong"):
        check_operator(RowExpSums, ("m", "n"))


def test_check_operator_finds_an_overrun(with_body):
    with_body(lambda k, x, y: sums(k, x, y, length=x.shape[1] + 1))
    with pytest.raises(GeError, match="the sum_rows kernel of 'RowExpSums"):
        check_operator(RowExpSums, ("m", "n"))


def test_check_operator_wants_native_code():
    with pytest.raises(AssertionError, match="no engine has native code for RowExpSums"):
        check_operator(RowExpSums, ("m", "n"))


@pytest.mark.parametrize(
    ("reference", "complaint"),
    [
        (lambda self, x: np.negative(x, out=x), "changes its inputs"),
        (lambda self, x: np.concatenate([x, x]), r"shape \(34,\), but infer gives float32\[n\]"),
    ],
)
def test_check_operator_finds_a_faulty_reference(reference, complaint, monkeypatch):
    monkeypatch.setattr(library.Softsign, "reference", reference)
    with pytest.raises(AssertionError, match=complaint):
        check_operator("Softsign", ("n",))


def test_a_kernel_may_decline(with_body):
    def declines(k, x, y):
        raise NotImplementedError

    with_body(declines)
    assert ge.compiler.compile(between_neighbours(RowExpSums)).summary()["host_ops"] == {
        "RowExpSums": 1
    }


def breaks_out(k, x, y):
    for row in k.range(6):
        y[row] = 0
        break


def uses_a_value_after_its_loop(k, x, y):
    for row in k.range(6):
        last = x[row, 0]
    y[0] = last


def writes_its_input(k, x, y):
    x[0, 0] = 1


def mixes_types(k, x, y):
    for row in k.range(6):
        y[row] = x[row, 0] + row


def stores_a_vector_in_a_scalar(k, x, y):
    for lanes in k.vectors(19):
        y[0] = x[0, lanes]


def nests_parallel_loops(k, x, y):
    for _ in k.range(2):
        for (row,) in k.parallel(6):
            y[row] = 0


def branches_in_python(k, x, y):
    y[0] = 1 if x[0, 0] > 0 else 0


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (breaks_out, "leaves a loop by `break`"),
        (uses_a_value_after_its_loop, "used after the loop"),
        (writes_its_input, "writes a read-only tensor"),
        (mixes_types, r"float32 meets int64.*test_language.py, line"),
        (stores_a_vector_in_a_scalar, "a vector is stored at one index"),
        (nests_parallel_loops, "only outermost loop"),
        (branches_in_python, "use k.when"),
        (lambda k, x, y: k.when(x[0, 0] == 0).__enter__(), r"a.equals\(b\)"),
        (lambda k, x, y: k.size(3) * 0.5, "0.5 is no int64"),
        (lambda k, x, y: k.size(3) / 2, "not defined for int64"),
        (lambda k, x, y: x[0, 0] + k.variable(0.0), r"variable's `value`"),
        (lambda k, x, y: x[0, -1], "does not count from the end"),
        (lambda k, x, y: [x[row, 0] for row in k.parallel(6)], r"for \(i,\) in"),
        (lambda k, x, y: x[0], "needs 2 indexes, not 1"),
    ],
)
def test_a_mistake_is_an_error_at_compile_time(with_body, body, complaint):
    with_body(body)
    with pytest.raises(PluginError, match=f"plan_sums failed on .*rowexpsums.*{complaint}"):
        ge.compiler.compile(between_neighbours(RowExpSums))


def test_a_second_kernel_for_an_operator_is_refused(with_body):
    with_body(sums)
    with pytest.raises(PluginError, match="RowExpSums has two kernels"):
        kernel_for(RowExpSums)(lambda op, plan: None)


def status_of(*arguments):
    with pytest.raises(SystemExit) as ended:
        ge.cli.main(arguments)
    return ended.value.code


def test_ge_kernels_prints_each_level_under_the_user_s_names(with_body, capsys):
    with_body(sums)
    ge.compiler.compile(between_neighbours(RowExpSums)).save("m.om")
    command = ["kernels", "m.om", "--node=sqrt", "--json", "--show", "steps", "llvm", "asm"]
    assert status_of(*command) == 0
    (kernel,) = json.loads(capsys.readouterr().out)
    assert (kernel["kind"], kernel["nodes"]) == ("sum_rows", ["tanh", "rowexpsums", "sqrt"])
    assert "Tanh(input" in kernel["steps"] and "Sqrt(result)" in kernel["steps"]
    assert "llvm.sqrt.f32" in kernel["llvm"] and "sqrt" in kernel["asm"]
    assert status_of("kernels", "m.om", "--node=sqr") != 0
    assert "Did you mean 'sqrt'?" in capsys.readouterr().err


def test_a_new_package_passes_its_tests_and_a_changed_kernel_is_compiled_anew():
    assert status_of("new", "op", "my-ops") == 0
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd="my-ops", check=True)

    site = Path("my-ops/src")
    (site / "my_ops-0.1.dist-info").mkdir()
    (site / "my_ops-0.1.dist-info/METADATA").write_text("Name: my-ops\nVersion: 0.1\n")
    (site / "my_ops-0.1.dist-info/entry_points.txt").write_text("[ge.plugins]\nmy_ops = my_ops\n")
    build = """
from ge import compiler, graph, ops
g = graph.Graph()
x = g.add_input(graph.TensorType(np.dtype("f4"), (3, 1)))
g.set_outputs(ops.add_op(g, "MyOpsRunningMax", [x]).outputs)
compiler.compile(g).save("m.om")
"""
    run = """
import ge.runtime
y = ge.runtime.load("m.om").run([np.float32([[2], [1], [3]])])[0]
print(y.ravel().tolist(), "my_ops.kernels" in sys.modules)
"""

    def printed(script):
        command = [sys.executable, "-B", "-c", f"import sys, numpy as np\n{script}"]
        return subprocess.check_output(command, cwd=site, text=True).strip()

    printed(build)
    assert printed(run) == "[2.0, 2.0, 3.0] False"
    source = site / "my_ops/kernels.py"
    source.write_text(source.read_text().replace("lanes] = best.value", "lanes] = -best.value"))
    assert printed(run) == "[-2.0, -2.0, -3.0] True"
