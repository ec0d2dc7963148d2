import json
from pathlib import Path

import numpy as np
import pytest

from tests.atc.running import atc, ge, node, save_conv_norm, save_model
from tests.testing.building import weights
from tests.testing.engines import faulty_engine  # noqa: F401


def save_chain():
    nodes = [
        node("Abs", "x", "a", "first"),
        node("Sin", "a", "b", "sine"),
        node("Neg", "b", "c", "reader"),
        node("Exp", "c", "d", "later"),
        node("Sqrt", "d", "y", "last"),
    ]
    save_model(nodes, {"x": ["batch", 8]}, ["y"])


def report(line):
    result = ge(f"compare {line} --json")
    return result.status, json.loads(result.out)


@pytest.mark.parametrize("model", ["model.onnx", "model.om"])
def test_the_cpu_engine_agrees_with_the_host(rng, model):
    save_conv_norm(rng)
    atc("--model=model.onnx --output=model")

    result = ge(f"compare {model} --all")

    assert result.status == 0 and "The runs agree" in result.out and "Conv2D" in result.out


def test_the_first_tensor_that_differs_is_named(faulty_engine):  # noqa: F811
    save_chain()

    status, found = report("model.onnx --size batch=3")

    assert status == 1 and found["first"]["node"] == "sine"
    assert found["first"]["error"] == pytest.approx(0.01, rel=1e-3)


def test_a_fault_that_needs_fusion_is_found_by_cutting_the_model_short(faulty_engine):  # noqa: F811
    faulty_engine["only_fused"] = True
    save_chain()

    status, found = report("model.onnx")

    assert status == 1 and found["first"]["node"] == "reader"


def test_bfloat16_parts_at_the_product_if_this_cpu_has_it():
    nodes = [node("Abs", "x", "a"), node("MatMul", "a w", "y", "product")]
    save_model(nodes, {"x": [64, 256]}, ["y"], {"w": weights(256, 256)})

    status, found = report("model.onnx --mode=bfloat16 --tolerance=1e-5")

    if not status:
        pytest.skip("this CPU has no bfloat16 products")
    assert found["first"]["node"] == "product" and found["first"]["error"] < 2e-2


def test_each_node_that_overflows_in_float16_goes_into_the_keep_dtype_file():
    nodes = [
        node("Mul", "x scale", "large", "grow"),
        node("Mul", "large large", "square", "square"),
        node("Sqrt", "square", "root", "root"),
        node("Tanh", "root", "unit", "bounded"),
        node("Sub", "unit unit", "zero", "nothing"),
        node("Add", "zero tiny", "least", "guard"),
        node("Mul", "unit fill", "y", "mask"),
    ]
    constants = {"scale": np.float32(1000), "tiny": np.float32(1e-12), "fill": np.float32(-1e9)}
    save_model(nodes, {"x": [4, 8]}, ["y", "least"], constants)

    result = ge("compare model.onnx --mode=float16 --keep_dtype=keep.txt")

    assert result.status == 1 and "3 nodes must stay in float32" in result.out
    assert Path("keep.txt").read_text().split() == ["square", "root", "mask"]
    assert atc("--model=model.onnx --output=model --keep_dtype=keep.txt").status == 0


def test_a_tame_model_is_fit_for_float16():
    save_chain()

    status, found = report("model.onnx --mode=float16")

    assert status == 0 and found["keep_dtype"] == []
    assert 1e-5 < found["outputs"][0]["error"] < 2e-3


def test_keep_dtype_is_refused_in_another_mode():
    save_chain()

    assert "add --mode=float16" in ge("compare model.onnx --keep_dtype=keep.txt").err


def test_one_huge_element_is_judged_by_its_own_size():
    save_model([node("Mul", "x scale", "y")], {"x": [3]}, ["y"], {"scale": np.float32(1.0003)})
    np.savez("x.npz", x=np.float32([1.5, 2.5, 34958]))

    status, found = report("model.onnx --mode=float16 -i x.npz")

    assert status == 0 and found["outputs"][0]["error"] < 1e-3
