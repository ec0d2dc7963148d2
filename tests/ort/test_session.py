"""ge_ort beside ONNX Runtime: the same calls give the same answers."""

import queue
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import numpy_helper

import ge_ort
from ge.error import GeWarning
from ge_ort import _program

X = np.array([[1, -2], [3, 4]], np.float32)
BOTH = pytest.mark.parametrize("ort", [onnxruntime, ge_ort], ids=["onnxruntime", "ge_ort"])
errors = ge_ort.capi.onnxruntime_pybind11_state


def build(text, ir=8, **weights):
    model = onnx.parser.parse_model(f'<ir_version: {ir}, opset_import: ["" : 17]>' + text)
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in weights.items())
    return model


def scaled(ir=8):
    model = build(
        "g (float[n, 2] x, float[2] w) => (float[n, 2] y, float[a, b] z, float[?, ?] q) "
        "{ y = Mul(x, w) z = Relu(x) q = Neg(x) }",
        ir,
        w=np.array([2, 3], np.float32),
    )
    model.producer_name, model.doc_string, model.domain = "maker", "what it does", "org.example"
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    onnx.helper.set_model_props(model, {"labels": "a\nb"})
    return model.SerializeToString()


def sessions(model):
    data = model if isinstance(model, bytes) else model.SerializeToString()
    return onnxruntime.InferenceSession(data), ge_ort.InferenceSession(data)


def assert_same_runs(model, *feeds, names=None):
    theirs, ours = sessions(model)
    for feed in feeds:
        for expected, found in zip(theirs.run(names, feed), ours.run(names, feed), strict=True):
            np.testing.assert_array_equal(found, expected, strict=True)


def described(entries):
    return [(entry.name, entry.type, entry.shape) for entry in entries]


@pytest.fixture
def compilations(monkeypatch):
    calls, real = [], _program.compile
    monkeypatch.setattr(_program, "compile", lambda *a, **k: calls.append(a[1]) or real(*a, **k))
    return calls


MODELS = {
    "defaults": scaled(),
    "initializers listed by force": scaled(ir=3),
    "kinds": build(
        "g (string[?] s, seq(int64[2]) l, bool b, double[] u) => "
        "(string[?] t, seq(int64[2]) m, bool c, double[] v) "
        "{ t = Identity(s) m = Identity(l) c = Not(b) v = Neg(u) }"
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_it_describes_a_model_alike(name):
    theirs, ours = sessions(MODELS[name])
    for method in ("get_inputs", "get_outputs", "get_overridable_initializers"):
        assert described(getattr(ours, method)()) == described(getattr(theirs, method)())
    meta = theirs.get_modelmeta()
    assert vars(ours.get_modelmeta()) == {n: getattr(meta, n) for n in dir(meta) if n[0] != "_"}
    assert ours.get_provider_options() == theirs.get_provider_options()


@pytest.mark.parametrize("names", [None, [], ["q", "y", "q"], ("z",)])
def test_it_runs_arrays_and_lists(names):
    assert_same_runs(scaled(), {"x": X}, {"x": X.T}, {"x": [[1, 2]]}, names=names)


def test_text_and_sequences_cross():
    feed = {"s": ["é", ""], "l": [np.arange(2)], "b": np.array(True), "u": np.ones((1, 2))}
    assert_same_runs(MODELS["kinds"], feed)


@pytest.mark.parametrize(("key", "labels"), [("int64", "[7, 3]"), ("string", '["é", "b"]')])
def test_a_final_zip_map_gives_dicts(key, labels):
    model = build(
        f"g (float[n, 2] x) => (float[n, 2] s, seq(map({key}, float)) p) "
        f"{{ s = Neg(x) p = ai.onnx.ml.ZipMap <classlabels_{key}s = {labels}> (s) }}"
    )
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    theirs, ours = sessions(model)
    assert described(ours.get_outputs()) == described(theirs.get_outputs())
    assert ours.run(["p"], {"x": X}) == theirs.run(["p"], {"x": X})


def test_feeding_a_default_compiles_once_more(compilations):
    fed = [{"x": X, "w": np.full(2, w, np.float32)} for w in (5, 6)]
    assert_same_runs(scaled(), {"x": X}, *fed, {"x": X})
    assert len(compilations) == 2


def test_one_name_may_stand_for_several_sizes(compilations):
    model = build(
        "g (float[d, d] a, float[d, d] b) => (float[?, ?] y) { y = Concat<axis = 0>(a, b) }"
    )
    shapes = [((2, 2), (2, 2)), ((1, 3), (4, 3)), ((5, 2), (1, 2))]
    assert_same_runs(model, *({"a": np.ones(a, "f"), "b": np.zeros(b, "f")} for a, b in shapes))
    assert len(compilations) == 2


def test_sizes_of_one_name_may_broadcast():
    model = build("g (int64[n] a, int64[n] b) => (int64[n] y) { y = Add(a, b) }")
    assert_same_runs(model, *({"a": np.arange(3), "b": np.arange(n) + 7} for n in (1, 3, 1)))


def test_a_scalar_input_takes_any_rank():
    model = build(
        "g (float k, float[2, 2] x) => (float[2, 2] y, float z) { y = Mul(k, x) z = Neg(k) }"
    )
    assert_same_runs(model, *({"k": k, "x": X} for k in (X[0, :1], X[0, 1, ...], X[1])))


@BOTH
def test_what_programs_get_away_with(ort):
    options = ort.SessionOptions()
    options.intra_op_num_threads = np.int64(1)
    session = ort.InferenceSession(scaled(), options)
    session.get_inputs()[0].shape[0] = 1
    assert session.get_inputs()[0].shape == ["n", 2]
    assert session.run(["q"], {"x": X, "token_type_ids": None})[0].tolist() == (-X).tolist()


def test_a_changed_file_is_not_compiled_in_the_old_ones_place():
    Path("m.onnx").write_bytes(scaled())
    session = ge_ort.InferenceSession(Path("m.onnx"))
    assert session._model_path == "m.onnx"
    Path("m.onnx").unlink()
    assert session.run(["q"], {"x": X})[0].tolist() == (-X).tolist()
    with pytest.raises(errors.Fail, match="changed or gone"):
        session.run(None, {"x": X, "w": X[0]})


FAULTS = {
    "missing input": lambda ort, s: s.run(None, {}),
    "unknown input": lambda ort, s: s.run(None, {"x": X, "k": X}),
    "unknown output": lambda ort, s: s.run(["k"], {"x": X}),
    "a name for a list": lambda ort, s: s.run("y", {"x": X}),
    "type": lambda ort, s: s.run(None, {"x": X.astype(float)}),
    "rank": lambda ort, s: s.run(None, {"x": X[0]}),
    "size": lambda ort, s: s.run(None, {"x": np.ones((2, 3), "f")}),
    "a default's size": lambda ort, s: s.run(None, {"x": X, "w": np.ones(3, "f")}),
    "no file": lambda ort, s: ort.InferenceSession("absent.onnx"),
    "no model": lambda ort, s: ort.InferenceSession(b"abc"),
    "no source": lambda ort, s: ort.InferenceSession(3),
    "operator": lambda ort, s: ort.InferenceSession(
        build("g (float x) => (float y) { y = Foo(x) }").SerializeToString()
    ),
    "option": lambda ort, s: setattr(ort.SessionOptions(), "intra_op_threads", 1),
    "entry": lambda ort, s: ort.SessionOptions().get_session_config_entry("a"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_raises_the_same_class(fault):
    raised = []
    for ort, session in zip((onnxruntime, ge_ort), sessions(scaled()), strict=True):
        with pytest.raises(Exception) as caught:
            FAULTS[fault](ort, session)
        raised.append(caught.type.__name__)
    assert raised[1] == raised[0]


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_options_have_the_same_defaults(name):
    theirs, ours = getattr(onnxruntime, name)(), getattr(ge_ort, name)()
    for attribute in dir(ours):
        if attribute[0] != "_" and not callable(value := getattr(ours, attribute)):
            expected = getattr(theirs, attribute)
            assert value == getattr(expected, "value", expected), attribute


@BOTH
@pytest.mark.parametrize(("how", "key"), [("name", "n"), ("denotation", "data_batch")])
def test_an_override_fixes_a_size(ort, how, key):
    options = ort.SessionOptions()
    getattr(options, f"add_free_dimension_override_by_{how}")(key, 2)
    session = ort.InferenceSession(scaled(), options)
    assert session.get_inputs()[0].shape == session.get_outputs()[2].shape == [2, 2]
    assert session.run(["q"], {"x": X})[0].tolist() == (-X).tolist()
    with pytest.raises(ort.capi.onnxruntime_pybind11_state.InvalidArgument):
        session.run(None, {"x": X[:1]})


def test_options_reach_the_compiler(compilations):
    options = ge_ort.SessionOptions()
    options.intra_op_num_threads, options.optimized_model_filepath = 3, "better.onnx"
    options.graph_optimization_level = ge_ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("ge.engine", "host")
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = ge_ort.InferenceSession(scaled(), options)
    assert compilations == [{"ge.framework": "ONNX", "ge.oo.level": "O1", "ge.engine": "host"}]
    assert session._InferenceSession__program.model.threads == 3
    exported = onnxruntime.InferenceSession("better.onnx")
    assert exported.run(["y"], {"x": X})[0].tolist() == [[2, -6], [6, 12]]


def test_what_cannot_be_done_is_said():
    with pytest.warns(GeWarning, match="no CUDAExecutionProvider, so the model runs on the CPU"):
        session = ge_ort.InferenceSession(
            scaled(), providers=[("CUDAExecutionProvider", {}), "CPUExecutionProvider"]
        )
    with pytest.warns(GeWarning, match="DmlExecutionProvider"):
        session.set_providers(["DmlExecutionProvider"])
    assert session.get_providers() == ge_ort.get_available_providers()
    with pytest.raises(errors.NotImplemented, match="parser plugin"):
        ge_ort.SessionOptions().register_custom_ops_library("ops.so")
    with pytest.raises(errors.Fail, match="terminate"):
        session.run(None, {"x": X}, ge_ort.RunOptions(terminate=True))
    with pytest.raises(errors.InvalidArgument, match="cuda memory"):
        session.io_binding().bind_input("x", "cuda", 0, np.float32, [2, 2], 4096)


@BOTH
def test_bound_memory_is_read_and_written_at_each_run(ort):
    session = ort.InferenceSession(scaled())
    x, q = X.copy(), np.zeros_like(X)
    z = ort.OrtValue.ortvalue_from_shape_and_type([2, 2], np.float32)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, onnx.TensorProto.FLOAT, x.shape, x.ctypes.data)
    binding.bind_output("q", "cpu", 0, np.float32, q.shape, q.ctypes.data)
    binding.bind_ortvalue_output("z", z)
    binding.bind_output("y")
    for _ in range(2):
        x += 1
        session.run_with_iobinding(binding)
        expected = [-x, np.maximum(x, 0), x * [2, 3]]
        np.testing.assert_array_equal(binding.copy_outputs_to_cpu(), expected)
        np.testing.assert_array_equal([q, z.numpy(), binding.get_outputs()[2].numpy()], expected)
    binding.bind_cpu_input("x", X[:1])
    with pytest.raises(Exception, match=r"(?i)shape|is bound to"):
        session.run_with_iobinding(binding)


@BOTH
def test_values(ort):
    value = ort.OrtValue.ortvalue_from_numpy(array := X.copy())
    facts = (value.shape(), value.data_type(), value.element_type(), value.device_name())
    assert facts == ([2, 2], "tensor(float)", 1, "cpu")
    value.update_inplace(X + 1)
    assert (value.data_ptr(), array[0, 0]) == (array.ctypes.data, 2)
    (result,) = ort.InferenceSession(scaled()).run_with_ort_values(["q"], {"x": value})
    assert result.numpy().tolist() == (-X - 1).tolist()


def test_an_asynchronous_run_calls_back():
    session, calls = ge_ort.InferenceSession(scaled()), queue.Queue()
    session.run_async(["q"], {"x": X}, lambda *arguments: calls.put(arguments), "mine")
    (result,), data, problem = calls.get(timeout=30)
    assert (result.tolist(), data, problem) == ((-X).tolist(), "mine", "")
    session.run_async(None, {}, lambda *arguments: calls.put(arguments), None)
    assert "'x' is missing" in calls.get(timeout=30)[2]
