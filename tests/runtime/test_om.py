import contextlib
import gc
import itertools
import json
import os
import pickle
import struct
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st

import ge.compiler
from ge.error import GeError, GeWarning
from ge.graph import DataType, Format, Graph, Tensor, TensorDesc, TensorType
from ge.hooks import WeightLayout
from ge.runtime import _checksum, load
from ge_engine_cpu._engine import CpuEngine
from tests.runtime.models import F32, WEIGHT, assert_computes_layer, layer, layer_inputs, op

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture(scope="module")
def image():
    return layer().to_bytes()


@pytest.fixture
def builds(monkeypatch):
    """The segments that the cpu engine generates code for from now on."""
    seen, build = [], CpuEngine.build
    monkeypatch.setattr(CpuEngine, "build", lambda *args: seen.append(args[1]) or build(*args))
    return seen


def test_one_file_serves_every_size_with_no_new_code(image, builds):
    model = load(image)
    for batch in (1, 7, 0, 300):
        assert_computes_layer(model, layer_inputs(batch))
    assert builds == []


def test_each_weight_is_stored_once_and_comes_back_whole(image):
    model = load(image)
    np.testing.assert_array_equal(model.graph.get_node("weight").get_attr("value"), WEIGHT)
    assert len(image) - model.summary()["native_bytes"] < 1.5 * WEIGHT.nbytes + 4000
    assert model.to_bytes() == image


def test_untrusted_code_is_made_anew(image, builds):
    assert_computes_layer(load(image, trust_native_code=False))
    assert len(builds) == 1


def test_code_for_another_cpu_is_made_anew(image, builds, monkeypatch):
    if "x86_64" not in CpuEngine().cache_key():
        pytest.skip("only x86 has narrower targets")
    monkeypatch.setenv("GE_CPU_TARGET", "sse2")
    model = load(image)
    assert_computes_layer(model)
    assert model.summary()["targets"]["cpu"].startswith("sse2")
    assert len(builds) == 1


def test_a_file_opens_without_the_engine_that_built_it_and_the_reverse(image, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("GE_DISABLE_PLUGINS", "ge-engine-cpu")
        with pytest.warns(GeWarning, match="cpu engine"):
            plain = load(image)
        assert_computes_layer(plain)
    assert load(plain.to_bytes()).summary()["engines"] == {"cpu": 4}


@pytest.mark.parametrize("path", sorted(DATA.glob("om/version-*.om")), ids=lambda path: path.name)
def test_every_released_format_opens(path):
    assert_computes_layer(load(path))


def test_attributes_labels_and_control_edges_survive():
    graph = Graph("名前")
    x = graph.add_input(TensorType(F32, (2,)), "a:b")
    first, second = op(graph, "Relu", x).node, op(graph, "Neg", x).node
    plain = {"i": -(2**63), "f": float("inf"), "b": b"\xff", "t": DataType.DT_INT8, "l": [[1], []]}
    for key, value in plain.items():
        first.set_attr(key, value)
    first.set_attr("words", Tensor.from_numpy(np.array(["é", ""])))
    first.set_attr("desc", TensorDesc([1, -1], Format.FORMAT_NHWC).set_origin_shape([3]))
    first.label_input(0, format=Format.FORMAT_NCHW, attrs={"k": True})
    graph.add_control_edge(second, first)
    graph.set_outputs(first.outputs, ["out"])

    loaded = load(ge.compiler.compile(graph).to_bytes()).graph
    node = loaded.get_node("Relu")
    assert (loaded.name, loaded.output_names) == ("名前", ["out"])
    assert repr({key: node.get_attr(key) for key in plain}) == repr(plain)
    assert node.get_attr("words").data == ["é", ""]
    assert (node.get_attr("desc").shape, node.get_attr("desc").origin_shape) == ([1, -1], [3])
    assert (node.input_format(0), node.get_input_attr("k", 0)) == (Format.FORMAT_NCHW, True)
    assert [earlier.name for earlier in node.get_in_control_nodes()] == ["Neg"]


def test_any_damage_is_refused(image, rng):
    places = [*range(64), *rng.integers(len(image), size=700).tolist()]
    for place in places:
        changed = bytearray(image)
        changed[place] ^= int(rng.integers(1, 256))
        for damaged in (changed, image[:place], image + image[: place + 1]):
            with pytest.raises(GeError, match="cannot load"):
                load(damaged)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"IMOD" + bytes(300), "vendor's .om"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ((DATA / "onnx-cases/pool_ceil_mode/model.onnx").read_bytes(), "Compile it first"),
        (b"", "not an .om file"),
        (None, "No such file|cannot find"),
    ],
    ids=["vendor", "lfs", "onnx", "empty", "missing"],
)
def test_other_files_are_explained(content, message):
    if content is not None:
        Path("m.om").write_bytes(content)
    with pytest.raises(GeError, match=rf"'m\.om'.*({message})"):
        load("m.om")


@pytest.mark.parametrize("large_from", [0, 2**30])
def test_a_loaded_model_no_longer_needs_its_file(image, large_from, monkeypatch):
    monkeypatch.setattr("ge.runtime._memory._STREAMED", large_from)
    Path("m.om").write_bytes(image)
    model = load("m.om")
    Path("m.om").write_bytes(bytes(len(image)))
    assert_computes_layer(model)


def documented_checksum(data):
    pieces = (data[start : start + 2**19] for start in range(0, len(data), 2**19))
    return xxhash.xxh32_intdigest(b"".join(map(xxhash.xxh3_64_digest, pieces)))


@pytest.mark.parametrize("readers", [1, 2] if hasattr(os, "preadv") else [1])
@pytest.mark.parametrize("size", [0, 5, 2**19, 2**19 + 1, 17 * 2**19 - 1])
def test_the_checksum_is_the_documented_one(size, readers, monkeypatch):
    monkeypatch.setattr(_checksum, "_READERS", readers)
    data, read = np.random.default_rng(0).bytes(size), np.empty(size, np.uint8)
    in_portions = _checksum.Checksum()
    for start in range(0, size, 700_001):
        in_portions.add(memoryview(data)[start : start + 700_001])
    Path("file").write_bytes(b"abc" + data)
    with Path("file").open("rb", buffering=0) as file:
        assert _checksum.read_summed(file, 3, read) == documented_checksum(data)
        assert (read.tobytes(), in_portions.value) == (data, documented_checksum(data))
        with pytest.raises(EOFError):
            _checksum.read_summed(file, 3, np.empty(size + 1, np.uint8))


def test_a_failed_save_leaves_the_old_file(image, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    Path("m.om").write_bytes(b"old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(GeError, match=r"m\.om: No space left"):
        load(image).save("m.om")
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("m.om", b"old")]


@pytest.mark.parametrize(("mode", "pattern"), [("1", "weight_*"), ("2", "m_weight_combined")])
def test_external_weights(mode, pattern):
    layer({"ge.externalWeight": mode}).save("out/m.om")
    (weights,) = Path("out/weight").glob(pattern)
    model = load("out/m.om")
    assert_computes_layer(pickle.loads(pickle.dumps(model)))
    weights.write_bytes(weights.read_bytes()[::-1])
    with pytest.raises(GeError, match="not the weight file"):
        load("out/m.om")
    weights.unlink()
    with pytest.raises(GeError, match="Keep the folder 'weight'"):
        load("out/m.om")


class Killed(BaseException):
    pass


@pytest.mark.parametrize("mode", ["1", "2"])
@pytest.mark.parametrize("stops", [*itertools.product(range(3), repeat=2)], ids=str)
def test_a_save_that_dies_at_any_rename_leaves_a_whole_model(mode, stops, monkeypatch):
    def save(value, renames):
        graph, left, replace = Graph(), iter(range(renames)), os.replace
        x = graph.add_input(TensorType(F32, (300,)), "x")
        graph.set_outputs(
            [op(graph, "Add", x, graph.add_constant(np.arange(300, dtype=F32) * value))]
        )

        def rename(source, target):
            if next(left, None) is None:
                raise Killed
            replace(source, target)

        model = ge.compiler.compile(graph, {"ge.externalWeight": mode, "ge.engine": "host"})
        with monkeypatch.context() as patch, contextlib.suppress(Killed):
            patch.setattr(os, "replace", rename)
            model.save("m.om")
        return load("m.om").run([np.zeros(300, F32)])[0][1]

    current = save(1, renames=9)
    for value, renames in enumerate(stops, 2):
        current = value if renames >= 2 else current  # the weights' rename, then the model's
        assert save(value, renames) == current
    assert save(7, renames=9) == 7
    assert mode == "1" or [path.name for path in Path("weight").iterdir()] == ["m_weight_combined"]


def test_loading_and_running_import_neither_onnx_nor_a_pass(image):
    Path("m.om").write_bytes(image)
    script = (
        "import sys, ge.runtime; ge.runtime.load('m.om').run([[[0.0] * 40], [[0.0]]]);"
        "print([m for m in ('onnx', 'ge.passes', 'ge.testing') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@given(
    shape=st.tuples(*[st.integers(1, 4)] * 3),
    axes=st.permutations(range(3)),
    extra=st.integers(0, 3),
)
def test_weight_layouts_invert(shape, axes, extra):
    weight = np.arange(np.prod(shape)).reshape(shape)
    rows, columns = shape[axes[0]], weight.size // shape[axes[0]]
    layout = (
        WeightLayout()
        .transpose(*axes)
        .reshape(rows, columns)
        .pad(rows, columns + extra)
        .transpose(1, 0)
    )
    stored = layout.apply(weight).ravel()
    np.testing.assert_array_equal(
        WeightLayout.from_json(layout.to_json()).invert(stored, shape), weight
    )


def test_an_untrusted_manifest_cannot_make_a_kernel_read_past_a_weight(image):
    start = int.from_bytes(image[16:24], "little")
    manifest = json.loads(image[start:])
    manifest["tensors"][0]["block"][1] //= 2
    body = image[32:start] + json.dumps(manifest).encode()
    header = image[:12] + struct.pack(
        "<IQQ", documented_checksum(body), start, len(body) + 32 - start
    )
    with pytest.raises(GeError, match=r"damaged.*'weight'"):
        load(header + body, trust_native_code=False)


def test_loading_frees_the_weights_of_dropped_models():
    graph = Graph()
    graph.set_outputs([graph.add_constant(np.ones(5 << 20, F32))])
    large = ge.compiler.compile(graph).to_bytes()
    gc.disable()
    try:
        dropped = weakref.ref(load(large).graph)
        load(large)
        assert dropped() is None
    finally:
        gc.enable()
