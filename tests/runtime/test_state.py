"""`Model.stateful`, and a run's choice of outputs, against ONNX Runtime and plain runs."""

import numpy as np
import onnx.parser
import onnxruntime
import pytest

import ge.compiler
from ge.error import InputError

HEADER = '<ir_version: 10, opset_import: ["" : 23, "com.microsoft" : 1]>'

GROUPED = """
g (int64[b, n] ids, int64[b, total] mask, float[b, 2, past, size] past_key,
   float[b, 2, past, size] past_value) => (float[b, n, 96] y, present_key, present_value) {
    x = Gather(table, ids)
    counts = ReduceSum <keepdims = 0> (mask, ones)
    places = Sub(counts, ones)
    last = Cast <to = 6> (places)
    length = Shape <start = 1> (mask)
    longest = Cast <to = 6> (length)
    y, present_key, present_value = com.microsoft.GroupQueryAttention
        <num_heads = 6, kv_num_heads = 2, local_window_size = WINDOW>
        (x, "", "", past_key, past_value, last, longest)
}"""
STANDARD = """
g (int64[b, n] ids, float[b, 2, past, 16] past_key, float[b, 2, past, 16] past_value)
    => (float[b, n, 96] y, present_key, present_value) {
    x = Gather(table, ids)
    widths = Constant <value_ints = [96, 32, 32]> ()
    q, k, v = Split <axis = 2> (x, widths)
    y, present_key, present_value = Attention <q_num_heads = 6, kv_num_heads = 2, is_causal = 1>
        (q, k, v, "", past_key, past_value)
}"""
CARRIED = {"present_key": "past_key", "present_value": "past_value"}


def source(text, **weights):
    model = onnx.parser.parse_model(HEADER + text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(a, n) for n, a in weights.items())
    return model


def decoder(text):
    table = np.random.default_rng(0).standard_normal((50, 160), np.float32)
    return source(text, table=table, ones=np.int64([1]))


def step_inputs(model, ids, total):
    given = {"ids": ids, "mask": np.ones((len(ids), total), np.int64)}
    return {entry.name: given[entry.name] for entry in model.inputs if entry.name in given}


@pytest.mark.parametrize("engine", ["cpu", "host"])
@pytest.mark.parametrize(
    "text", [GROUPED.replace("WINDOW", "-1"), GROUPED.replace("WINDOW", "9"), STANDARD], ids=len
)
def test_a_decoder_follows_onnx_runtime_while_its_cache_outgrows_its_room(
    text, engine, rng, monkeypatch
):
    monkeypatch.setenv("GE_CHECK_MEMORY", "1")
    model = ge.compiler.compile(decoder(text), {"ge.engine": engine})
    session = onnxruntime.InferenceSession(decoder(text).SerializeToString())
    state = model.stateful(CARRIED)
    for batch, lengths in (2, [7, 1, 1]), (1, [3, 1, 250, 1, 1, 1, 2, 300, 1]):
        cache = dict.fromkeys(CARRIED.values(), np.zeros((batch, 2, 0, 16), np.float32))
        for length, total in zip(lengths, np.cumsum(lengths), strict=True):
            inputs = step_inputs(model, rng.integers(0, 50, (batch, length)), total)
            expected = session.run(None, inputs | cache)
            for found, wanted in zip(model.run(inputs | cache), expected, strict=True):
                np.testing.assert_allclose(found, wanted, atol=2e-5)
            np.testing.assert_allclose(state.run(inputs), expected[:1], atol=2e-5)
            cache = dict(zip(cache, expected[1:], strict=True))
        state.reset()


@pytest.mark.parametrize("text", [GROUPED.replace("WINDOW", "-1"), STANDARD], ids=len)
def test_the_cache_stays_where_it_is_and_survives_a_failed_step(text):
    model = ge.compiler.compile(decoder(text))
    state, witness = model.stateful(CARRIED), model.stateful(CARRIED)
    for each in (state, witness):
        each.run(step_inputs(model, np.int64([[3, 4, 5]]), 3))
    addresses = [array.ctypes.data for array in state._state.values()]
    for ids in ([[50]], [[1], [2]]):  # a token that does not exist, and another batch
        with pytest.raises(InputError):
            state.run(step_inputs(model, np.int64(ids), 4))
    inputs = step_inputs(model, np.int64([[6]]), 4)
    np.testing.assert_array_equal(state.run(inputs), witness.run(inputs))
    assert [array.ctypes.data for array in state._state.values()] == addresses


RECURRENT = """g (float[b, 3] x, float[b, 3] past_key_values) => (y, present) {
    present = Add(x, past_key_values)
    y = Identity(present)
}"""


def test_a_state_of_fixed_size_starts_as_zeros_and_is_not_the_caller_s():
    state, x = ge.compiler.compile(source(RECURRENT)).stateful(), np.ones((2, 3), np.float32)
    state.run([x])[0].fill(9)
    np.testing.assert_array_equal(state.run({"x": x}), [2 * x])
    state.reset()
    np.testing.assert_array_equal(state.run([x[:1]]), [x[:1]])


def test_the_recurrent_states_of_hybrid_decoders_are_carried_too():
    text = RECURRENT.replace("past_key_values", '"past.0.conv"')
    model = source(text.replace("present", '"present.0.conv"'))
    state, x = ge.compiler.compile(model, {"ge.engine": "host"}).stateful(), np.ones((1, 3), "f4")
    assert [state.run([x])[0][0, 0] for _ in range(2)] == [1, 2]


@pytest.mark.parametrize(
    ("carried", "complaint"),
    [
        (None, "no output `present...`"),
        ({"presnt": "past_key"}, "there is no output 'presnt'"),
        ({"y": "past_key"}, "which input 'past_key'.*cannot carry"),
        ({"present_key": "past_key", "present_value": "past_key"}, "two outputs"),
    ],
)
def test_a_wrong_pairing_is_refused(carried, complaint):
    with pytest.raises(InputError, match=complaint):
        ge.compiler.compile(decoder(STANDARD), {"ge.engine": "host"}).stateful(carried)


TWO = "g (float[n, 2] x) => (a, b, x) { a = Neg(x)  b = Mul(x, x) }"


@pytest.mark.parametrize("engine", ["cpu", "host"])
def test_outputs_are_chosen_and_written_into_the_caller_s_arrays(engine):
    model = ge.compiler.compile(source(TWO), {"ge.engine": engine})
    x = np.float32([[1, 2], [3, 4]])
    np.testing.assert_array_equal(model.run([x], outputs=["b", "a"]), [x * x, -x])
    out = {"a": np.empty_like(x), "b": np.empty_like(x).T, "x": np.empty_like(x)}
    assert [*map(id, model.run([x], out=out))] == [*map(id, out.values())]
    np.testing.assert_array_equal([*out.values()], [-x, x * x, x])
    mine = x.copy()  # the input itself
    np.testing.assert_array_equal(model.run([mine], out={"a": mine}), [-x, x * x, x])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"outputs": ["c"]}, "there is no output 'c'"),
        ({"out": {"a": np.empty((2, 2))}}, "writable array of float32"),
        (
            {"out": {"a": np.empty((1, 2), "f4")}},
            r"has shape \[1, 2\], but the output has \[2, 2\]",
        ),
        ({"out": dict.fromkeys("ab", np.empty((2, 2), "f4"))}, "overlap"),
    ],
)
def test_wrong_outputs_are_refused(arguments, complaint):
    with pytest.raises(InputError, match=complaint):
        ge.compiler.compile(source(TWO)).run([np.ones((2, 2), "f4")], **arguments)
