"""The flags that change what a model takes and gives."""

import json
from pathlib import Path

import numpy as np
import pytest

from ge import runtime
from ge.error import InputError
from tests.atc.running import atc, attempt, compiled, node, save_model, save_negation, shapes
from tests.graph.graphs import chain


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.fixture
def tokens():
    inputs = {"ids": ["batch", "length"], "mask": ["batch", "length"], "bias": [1]}
    save_model([node("Mul", "ids mask", "t"), node("Add", "t bias", "y")], inputs, ["y"])


@pytest.fixture
def detector():
    nodes = [
        node("Neg", "x", "negated", "head/Neg"),
        node("TopK", "negated k", "scores labels", "TopK_1"),
        node("Conv", "x w", "filtered", "Conv_2"),
        node("Abs", "scores", "dets", "Abs_3"),
    ]
    constants = {"k": [1], "w": np.float32([[[1, 10]]])}
    save_model(nodes, {"x": [1, 1, 3]}, ["dets", "labels", "filtered"], constants)


def run(model):
    return [result.ravel().tolist() for result in model.run([np.float32([[[3, 1, 2]]])])]


def acl_names(model):
    output = model.graph.net_output
    return [output.get_input_attr("_acl_name", port) for port in range(len(output.inputs))]


def test_a_size_holds_for_inputs_that_share_it_and_minus_one_keeps_the_name(tokens):
    model = compiled("--input_shape=mask:2,-1")
    assert [str(entry.type) for entry in model.inputs[:2]] == ["float32[2, length]"] * 2
    assert model.run([ones(2, 5), ones(2, 5), ones(1)])[0].tolist() == [[2] * 5] * 2


def test_inputs_keep_the_models_order(tokens):
    model = compiled('--input_shape="bias:1;mask:1,4;ids:3,4"')
    assert list(shapes(model.inputs).items()) == [("ids", [3, 4]), ("mask", [1, 4]), ("bias", [1])]


def test_a_size_of_0_that_the_model_has_may_be_repeated():
    save_negation([0, 3])
    assert compiled("--input_shape=x:0,4").run([ones(0, 4)])[0].shape == (0, 4)


def test_a_fixed_size_can_be_changed_or_freed():
    save_negation([1, 3])
    assert compiled("--input_shape=x:-1,4").run([ones(5, 4)])[0].shape == (5, 4)


@pytest.mark.parametrize("flag", ["--input_shape=ids:1~4,-1", "--input_shape_range=ids:[1~4,0~-1]"])
def test_a_range_is_checked_at_each_run(tokens, flag):
    model = compiled(flag)
    assert model.run([ones(4, 9), ones(4, 9), ones(1)])[0].shape == (4, 9)
    with pytest.raises(InputError, match="1~4"):
        model.run([ones(5, 9), ones(5, 9), ones(1)])


def test_only_a_fully_dynamic_model_gets_the_second_name(tokens):
    host = "--host_env_os=linux --host_env_cpu=aarch64"
    compiled(f"--input_shape=ids:1,2 {host}")
    compiled(f"--input_shape=ids:-1,2 --dynamic_batch_size=1,2 {host}")
    assert [path.name for path in Path().glob("*.om")] == ["model.om"]
    compiled(host)
    assert Path("model_linux_aarch64.om").read_bytes() == Path("model.om").read_bytes()


@pytest.mark.parametrize(
    "flags, allowed, refused",
    [
        ("--input_shape=x:-1,3,2,2 --dynamic_batch_size=1,4,", (4, 3, 2, 2), (2, 3, 2, 2)),
        ('--input_shape=x:1,3,-1,-1 --dynamic_image_size="2,4;6,8"', (1, 3, 6, 8), (1, 3, 2, 8)),
        (
            '--input_shape=x:1,-1,-1,3 --input_format=NHWC --dynamic_image_size="2,2;6,6"',
            (1, 6, 6, 3),
            (1, 2, 6, 3),
        ),
        ('--input_shape=x:-1,3,-1,2 --dynamic_dims="1,5; 2,7;"', (2, 3, 7, 2), (1, 3, 7, 2)),
    ],
)
def test_a_model_runs_at_its_gears_only(flags, allowed, refused):
    save_negation([1, 1, 1, 1])
    model = compiled(flags)
    np.testing.assert_array_equal(model.run([ones(*allowed)])[0], -ones(*allowed))
    with pytest.raises(InputError, match="gears"):
        model.run([ones(*refused)])


def test_gear_values_go_left_to_right_across_the_entries(tokens):
    model = compiled('--input_shape="mask:1,-1;ids:-1,-1" --dynamic_dims="4,2,4;6,3,6"')
    gears = json.loads(model.graph.attrs["gears"])
    assert (gears["kind"], gears["symbols"]) == ("dims", ["length", "batch", "length"])
    assert model.run([ones(3, 6), ones(1, 6), ones(1)])[0].shape == (3, 6)


@pytest.mark.parametrize(
    "flags, code, words",
    [
        ("--input_shape=ids", "E10002", "'ids'"),
        ("--input_shape=ids:1.5,2", "E10002", "1.5"),
        ('--input_shape="ids:1,2;ids:1,3"', "E10002", "two shapes"),
        ("--input_shape_range=ids:[1~,2]", "E10048", "1~"),
        ("--input_shape=ids:0,2", "E10011", "size 0"),
        ("--input_shape=ids:-2,2", "E10011", "size -2"),
        ("--input_shape=ids:5~2,2", "E10011", "5~2"),
        ("--input_shape=ids:9999999999,2", "E10013", "limit"),
        ("--input_shape=ids:2000000000,2000000000", "E10013", "1 TiB"),
        ("--input_shape=idz:1,2", "E10016", "Did you mean 'ids'"),
        ("--input_shape=ids:1,2,3", "E10049", "[batch, length]"),
        ("--dynamic_batch_size=1,2", "E10040", "--input_shape"),
        ("--input_shape=ids:1~2,-1 --dynamic_dims='1;2'", "E10040", "ranges"),
        ("--input_shape=bias:-1 --dynamic_dims='1;2'", "E10040", "'ids'"),
        ("--input_shape=ids: --dynamic_batch_size=1,2", "E10012", "-1"),
        ("--input_shape=ids:1,2 --dynamic_batch_size=1,2", "E10031", "-1"),
        ("--input_shape=ids:1,-1 --dynamic_batch_size=1,2", "E10018", "axis 0"),
        ("--input_shape=ids:-1,-1 --dynamic_image_size='1,2;3,4'", "E10019", "H and W"),
        ("--input_shape=ids:-1,-1 --dynamic_image_size='1x2;3x4'", "E10020", "1x2"),
        ("--input_shape=ids:-1,2 --dynamic_batch_size=1", "E10035", "2 to 256"),
        (f"--input_shape=ids:-1,2 --dynamic_batch_size={'1,' * 257}", "E10036", "257"),
        ("--input_shape=ids:-1,-1 --dynamic_dims='1,2;3'", "E10037", "gear 3"),
        ("--input_shape=ids:-1,2 --dynamic_batch_size=0,1", "E10038", "gear 0"),
        ("--input_shape=ids:-1,2 --dynamic_batch_size=2,1,2", "E10039", "gear 2"),
        ("--input_shape=ids:-1,-1 --dynamic_dims='1;2'", "E10045", "2 axes"),
        ("--input_shape_range=ids:[-1,2] --dynamic_batch_size=1,2", "E10009", "exclude"),
        ("--input_fp16_nodes=nope", "E10016", "'nope'"),
        ("--out_nodes=nope:0", "E10016", "'nope:0'"),
        ("--output_type=FP8E5M2", "E10055", "not supported"),
        ("--output_type=FLOAT", "E10001", "FP32"),
        ("--output_type=t:FP16", "E10016", "--out_nodes"),
    ],
    ids=lambda value: value[:50],
)
def test_a_slip_has_its_code_and_is_named(tokens, flags, code, words):
    result = attempt(flags)
    assert (result.code, words in result.out) == (code, True), result.out
    assert not Path("model.om").exists()


def test_outputs_are_known_to_acl_by_node_index_and_tensor(detector):
    assert acl_names(compiled()) == ["Abs_3:0:dets", "TopK_1:1:labels", "Conv_2:0:filtered"]


def test_out_nodes_selects_and_orders_outputs_by_name(detector):
    model = compiled('--out_nodes="labels;dets"')
    assert (run(model), list(shapes(model.outputs))) == ([[1], [1]], ["labels", "dets"])
    assert acl_names(model) == ["TopK_1:1:labels", "Abs_3:0:dets"]


def test_out_nodes_cuts_at_source_nodes_whatever_they_became(detector):
    wanted = ["Conv_2:0", "x:0", "TopK_1:1", "TopK_1:0", "x:0"]
    model = compiled(f'--out_nodes="{";".join(wanted)}"')
    assert run(model) == [[13, 21], [3, 1, 2], [1], [-1], [3, 1, 2]]
    assert (model.outputs[0].shape, model.outputs[2].dtype) == ((1, 1, 2), np.int64)
    assert acl_names(model) == wanted
    assert "Abs" not in model.summary()["op_counts"]


def test_out_nodes_takes_any_tensor(detector):
    model = compiled("--out_nodes=negated")
    assert (run(model), model.summary()["op_counts"]) == ([[-3, -1, -2]], {"Neg": 1})


@pytest.mark.parametrize(
    "name, dtype", [("FP16", "f2"), ("double", "f8"), ("UINT8", "u1"), ("INT64", "i8")]
)
def test_one_output_type_casts_every_output(detector, name, dtype):
    model = compiled(f"--output_type={name}")
    assert {entry.dtype for entry in model.outputs} == {np.dtype(dtype)}
    assert (run(model), list(shapes(model.outputs))) == (
        [[1], [1], [13, 21]],
        ["dets", "labels", "filtered"],
    )


def test_an_output_type_for_one_output(detector):
    model = compiled('--out_nodes="head/Neg:0;Abs_3:0" --output_type=head/Neg:0:INT8')
    assert [entry.dtype for entry in model.outputs] == [np.int8, np.float32]
    assert run(model) == [[-3, -1, -2], [1]]


def test_a_half_input_is_widened_before_any_arithmetic(tokens):
    model = compiled('--input_fp16_nodes="ids;mask"')
    large = np.float16([[1000]])
    assert [entry.dtype for entry in model.inputs] == [np.float16, np.float16, np.float32]
    assert model.run([large, large, ones(1)])[0].tolist() == [[1000001]]


def test_an_inner_node_is_no_input(detector):
    assert attempt("--input_fp16_nodes=Abs_3").code == "E10017"


def test_names_that_an_air_file_lacks_only_warn():
    chain().save_to_air("model.air")
    result = atc(
        "--model=model.air --output=m --input_shape=x:1 --out_nodes=y:0 --input_fp16_nodes=z"
    )
    assert (result.status, result.out.count("Warning: ")) == (0, 3)
    assert shapes(runtime.load("m.om").inputs) == {"input_0": [2, 3]}
    assert atc("--model=model.air --output=m --input_shape=input_0:5,3").status == 0
    assert shapes(runtime.load("m.om").outputs) == {"Add_2:0": [5, 3]}
