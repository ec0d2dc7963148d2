"""Files that cannot be compiled get one clear error, and leave nothing behind."""

import contextlib
from pathlib import Path

import numpy as np
import pytest

from ge.compiler import optimize
from ge.error import GeError
from tests.atc.running import atc
from tests.hooks.distributions import write
from tests.tensorflow_plugin.graphs import Function, const, node, placeholder, save
from tests.tensorflow_plugin.recorded import load_recordings

X = placeholder("x", 2)


def refusal(flags="--model=model.pb"):
    result = atc(f"--output=out {flags}")
    assert result.status == 255 and result.code and not Path("out.om").exists()
    return result.out


def test_one_error_lists_every_unsupported_operator_that_the_outputs_need():
    save(
        X,
        node("fine", "Neg", "x"),
        node("first", "Mfcc", "fine"),
        node("second", "Mfcc", "first"),
        node("call", "f", "second"),
        node("weights", "VariableV2"),
        node("y", "Add", "call", "weights"),
        functions={"f": ([node("inner", "Zeta", "x", "x")], "inner:z:0")},
    )
    message = refusal()
    assert (
        "Mfcc (2 nodes, such as 'first')" in message and "Zeta (1 node, such as 'inner')" in message
    )
    assert "VariableV2" in message and "not frozen" in message
    assert optimize("model.pb", {"ge.outNodes": "fine"}).output_names == ["fine:0"]


@pytest.mark.parametrize("framework", ["", "--framework=3"])
@pytest.mark.parametrize(
    "file, content, model, words",
    [
        ("m/saved_model.pb", b"\x08\x01\x12\x00", "m", "tf.saved_model.load('m')"),
        ("m/saved_model.pb", b"\x08\x01\x12\x00", "m/saved_model.pb", "tf.saved_model.load('m')"),
        ("m.keras", b"PK\x03\x04", "m.keras", "load_model('m.keras'"),
        ("m.H5", b"\x89HDF\r\n", "m.H5", "load_model('m.H5'"),
        ("m.pbtxt", b'\xef\xbb\xbf# a graph\r\n\r\nnode {\r\n name: "x"', "m.pbtxt", "text_format"),
        ("m.pb", b'node {\n name: "x"', "m.pb", "text_format"),
        ("run/checkpoint", b"model_checkpoint_path", "run", "latest_checkpoint('run')"),
        ("m.ckpt-7.meta", b"\x0a\x01\x02", "m.ckpt-7.meta", "prefix = 'm.ckpt-7'"),
        ("m.data-00000-of-00001", b"\x00", "m.data-00000-of-00001", "prefix = 'm'"),
    ],
)
def test_other_files_get_the_lines_that_freeze_them(file, content, model, words, framework):
    write(Path(file)).write_bytes(content)
    message = refusal(f"--model={model} {framework}")
    assert words in message and "frozen.pb" in message


def _huge_constant():
    huge = const("c", [1.0])
    huge.attr["value"].tensor.tensor_content = b""
    huge.attr["value"].tensor.tensor_shape.dim[0].size = 2**36
    return huge


@pytest.mark.parametrize(
    "nodes, flags, words",
    [
        ([X, node("y", "Neg", "z")], "", "node 'y' reads 'z', which is not in the graph"),
        ([X, node("y", "Neg", "x:1")], "", "node 'x' (Placeholder) gives no output 1"),
        ([X, node("y", "Neg", "x"), node("y", "Abs", "x")], "", "two nodes are named 'y'"),
        ([node("y", "Neg", "z"), node("z", "Abs", "y")], "--out_nodes=y", "depends on itself"),
        ([X], "", "it has no outputs"),
        ([X, node("y", "Cast", "x")], "", "node 'y' (Cast): its attribute 'DstT' is missing"),
        ([X, const("c", [1, 2, 3]), node("y", "Add", "x", "c")], "", "node 'y' (Add) is invalid"),
        ([X, _huge_constant(), node("y", "Add", "x", "c")], "", "the limit is"),
        ([placeholder("x", dtype=object), node("y", "Identity", "x")], "", "element type string"),
        ([placeholder("x"), node("y", "Diag", "x")], "", "shape of 'x' with --input_shape"),
        ([X, node("head", "Neg", "x")], "--out_nodes=haed:0", "Did you mean 'head'?"),
        ([X, node("y", "Neg", "x")], "--out_nodes=y:1", "gives no output 1"),
        ([X, node("y", "Neg", "x")], "--input_shape=y:2", "not a Placeholder. The inputs are 'x'"),
        ([X, node("y", "Neg", "x")], "--input_shape=x:2,2", "2 axes"),
        (
            [X, placeholder("p", dtype=bool), node("y", "Switch", "x", "p")],
            "--out_nodes=y:1",
            "lies in a branch",
        ),
        ([X, node("y", "Merge", "x", "x")], "", "Merge (1 node, such as 'y')"),
        ([X, node("y", "PartitionedCall", "x", f=Function("g"))], "", "'g' is not in its library"),
    ],
)
def test_a_wrong_graph_or_flag_is_explained(nodes, flags, words):
    save(*nodes)
    assert words in refusal(f"--model=model.pb {flags}")


@pytest.mark.parametrize(
    "count, calls, words",
    [
        (0, 1, "calls itself"),
        (2000, 1, "levels of calls"),
        (40, 2, "once its functions are inlined"),
    ],
)
def test_functions_without_end_are_refused(count, calls, words):
    def body(callee):
        steps = [node("a", callee, "x"), node("b", callee, "a:y:0")][:calls]
        return steps, f"{steps[-1].name}:y:0"

    functions = {f"f{n}": body(f"f{n + 1}") for n in range(count)}
    functions[f"f{count}"] = ([], "x") if count else body("f0")
    save(X, node("y", "f0", "x"), functions=functions)
    assert words in refusal()


def test_a_long_chain_needs_no_recursion():
    chain = [node(f"n{n}", "Identity", f"n{n + 1}") for n in range(5000)]
    assert optimize(save(*chain, node("n5000", "Neg", "x"), X)).output_names == ["n0:0"]


def test_a_file_that_is_cut_short_says_so():
    Path("model.pb").write_bytes(Path(save(X, const("c", np.ones(99)))).read_bytes()[:-50])
    assert "cut short" in refusal()


@pytest.mark.parametrize("name", ["loops-4-v1", "dynamic-array-functional", "atrous"])
def test_damage_never_ends_in_another_exception(name, rng):
    intact = np.frombuffer(load_recordings()[name].graph, np.uint8)
    for _ in range(20):
        damaged = intact.copy()
        damaged[rng.integers(len(intact))] ^= 1 << rng.integers(7)
        damaged.tofile("model.pb")
        with contextlib.suppress(GeError):
            assert optimize("model.pb", passes=[]).outputs
