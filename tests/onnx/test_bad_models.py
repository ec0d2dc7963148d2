"""Files and models that cannot be imported, and external data."""

import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from ge.compiler import compile
from ge.error import GeError, GeWarning
from tests.atc.running import atc
from tests.onnx.oracle import HOST, node_model, text_model

WEIGHTS = np.arange(6000, dtype=np.float32)


def refusal(source, options=HOST):
    with pytest.raises(GeError) as caught:
        compile(source, options)
    return caught.value


def adder():
    return node_model("Add", [WEIGHTS, WEIGHTS], constants=[1])[0]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (adder().SerializeToString()[:1000], "cut short"),
        (b"PK\x03\x04" + bytes(60), "PyTorch checkpoint"),
        (b"\x18\0\0\0ORTM" + bytes(60), "ONNX Runtime's own format"),
        (b"<!DOCTYPE html><html></html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "LFS"),
        (onnx.ModelProto(ir_version=8).SerializeToString(), "no graph"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_model(content, words):
    Path("model.onnx").write_bytes(content)
    result = atc("--model=model.onnx --framework=5 --output=m")
    assert result.code in ("E10041", "E16004") and words in result.out
    assert not Path("m.om").exists()


def test_any_damage_gives_a_model_or_a_clear_error(rng):
    source = Path(__file__).parents[1] / "data/onnx-cases/if_captures_outer_values/model.onnx"
    data, refused = source.read_bytes(), 0
    for _ in range(100):
        damaged = bytearray(data)
        damaged[rng.integers(len(data))] = rng.integers(256)
        Path("model.onnx").write_bytes(damaged)
        try:
            compile("model.onnx", HOST)
        except GeError:
            refused += 1
    assert 0 < refused < 100


def test_one_error_lists_every_unsupported_operator():
    model = text_model(
        """g (float[2] x, bool c) => (y) {
            [first] a = acme.Swirl(x)
            b = acme.Swirl(a)
            y = If(c) <then_branch = t () => (p) { [inner] p = Frobnicate(b) },
                       else_branch = e () => (q) { q = Relu(b) }>
        }""",
        imports='"acme": 2',
    )
    error = refusal(model)
    assert error.code == "E16002"
    assert "acme::2::Swirl (2 nodes, such as 'first')" in str(error)
    assert "ai.onnx::21::Frobnicate (1 node, such as 'inner')" in str(error)
    assert "ge new onnx-plugin" in str(error)


def test_out_nodes_cuts_off_an_unsupported_tail():
    text = "g (float[2] x) => (y) { [body] t = Neg(x)\n y = acme.Swirl(t) }"
    for entry in ("body:0", "t"):
        model = compile(text_model(text, imports='"acme": 1'), {"ge.outNodes": entry})
        assert model.run([np.float32([1, 2])])[0].tolist() == [-1, -2]


@pytest.mark.parametrize("opset", [6, onnx.defs.onnx_opset_version() + 1])
def test_an_opset_whose_meaning_is_not_known(opset):
    error = refusal(text_model("g (float[2] x) => (y) { y = Add(x, x) }", opset))
    assert f"ai.onnx::{opset}::Add" in str(error) and "version_converter" in str(error)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("y = Relu(missing)", "nothing produces the tensor 'missing'"),
        ("y = Relu(t)\n t = Relu(y)", "cycle"),
        ("y = Relu(x)\n y = Neg(x)", "two nodes produce the tensor 'y'"),
        ("[bad] y = Relu(x, x)", "node 'bad' (ai.onnx::21::Relu)"),
        ("y = Relu<alpha = 1.0>(x)", "no attribute 'alpha'"),
        ("y = Softmax<axis = 1.0>(x)", "must be of type INT"),
        ("y = Concat(x, x)", "'axis' is missing"),
        ("[product] y = MatMul(x, x)", "'product'"),
        ("y = other.Relu(x)", "other::1::Relu"),
    ],
)
def test_a_malformed_graph(body, words):
    assert words in str(refusal(text_model(f"g (float[2, 3] x) => (y) {{ {body} }}")))


def test_the_later_of_two_imports_counts():
    model = text_model("g (float[2] x) => (y) { y = Gelu(x) }", 13, imports='"ai.onnx": 20')
    with pytest.warns(GeWarning, match="imported twice"):
        compile(model, HOST)


def test_stale_value_info_is_not_believed():
    model = text_model("g (float[n] x) => (int64[7] y) <float[9, 9] t> { t = Neg(x)\n y = Abs(t) }")
    assert str(compile(model, HOST).outputs[0].type) == "float32[n]"


def test_names_that_are_not_utf_8_are_escaped():
    data = text_model("g (float[2] xx) => (y) { y = Neg(xx) }").SerializeToString()
    Path("model.onnx").write_bytes(data.replace(b"xx", "\u8f93".encode("gbk")))
    assert compile("model.onnx", HOST).inputs[0].name == r"\xca\xe4"


def test_nameless_sizes_are_independent():
    model = compile(text_model("g (float[?] a, float[?] b) => (y) { y = Concat<axis = 0>(a, b) }"))
    assert model.run([WEIGHTS[:2], WEIGHTS[:3]])[0].shape == (5,)


def test_a_sparse_initializer():
    model = text_model("g (float[2, 2] x) => (y) { y = Add(x, w) }")
    parts = (
        numpy_helper.from_array(np.float32([5, 7]), "w"),
        numpy_helper.from_array(np.array([1, 2])),
    )
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2, 2]))
    assert compile(model).run([np.zeros((2, 2), np.float32)])[0].tolist() == [[0, 5], [7, 0]]


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, ml_dtypes.int4, np.bool_])
def test_a_large_weight_is_read_from_its_place_in_the_file(rng, dtype):
    weights = rng.integers(-8, 8, 40_001).astype(dtype)
    model = text_model("g () => (y) { y = Cast<to = 1>(w) }")
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    onnx.save(model, "model.onnx")
    np.testing.assert_array_equal(compile("model.onnx", HOST).run([])[0], weights.astype("f4"))


@pytest.fixture
def external():
    Path("folder").mkdir()
    onnx.save(adder(), "folder/model.onnx", save_as_external_data=True, location="weights.bin")
    return Path("folder/model.onnx")


def test_external_data_may_be_overwritten_once_it_is_read(external):
    model = compile(external, HOST)
    Path("folder/weights.bin").write_bytes(b"")
    np.testing.assert_array_equal(model.run([WEIGHTS])[0], 2 * WEIGHTS)
    assert "cut short" in str(refusal(external))


def test_external_data_that_is_not_there(external):
    assert "in memory" in str(refusal(onnx.load(external, load_external_data=False)))
    Path("folder/weights.bin").unlink()
    error = refusal(external)
    assert error.code == "E10410" and "weights.bin" in str(error)


@pytest.mark.parametrize("location", ["../outside.bin", "absolute", "link.bin"])
def test_external_data_cannot_leave_the_folder(external, location):
    outside = Path(shutil.copy("folder/weights.bin", "outside.bin")).resolve()
    if location == "link.bin":
        Path("folder/link.bin").symlink_to(outside)
    model = onnx.load(external, load_external_data=False)
    entry = next(e for e in model.graph.initializer[0].external_data if e.key == "location")
    entry.value = str(outside) if location == "absolute" else location
    external.write_bytes(model.SerializeToString())
    assert "no file in the model's folder" in str(refusal(external))


def test_a_cache_may_link_a_model_and_its_data_into_one_folder(external):
    Path("snapshot").mkdir()
    for name in ("model.onnx", "weights.bin"):
        Path("snapshot", name).symlink_to(Path("folder", name).resolve())
    np.testing.assert_array_equal(compile("snapshot/model.onnx").run([WEIGHTS])[0], 2 * WEIGHTS)
