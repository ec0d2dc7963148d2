import numpy as np
import pytest

import aclruntime
from ais_bench.infer.interface import InferSession, MemorySummary, MultiDeviceSession
from ais_bench.infer.summary import Summary


def feeds(n=2, w=3):
    return [np.arange(n * w, dtype=np.float32).reshape(n, w), np.arange(n, dtype=np.int32)]


def assert_right(results, given):
    assert isinstance(results, list)
    np.testing.assert_array_equal(results[0], given[0] * 2, strict=True)
    np.testing.assert_array_equal(results[1], -given[1], strict=True)


def test_descriptions_leave_out_the_gear_input(models):
    session = InferSession(device_id=1, model_path=models["batches"])
    session.set_dynamic_batchsize(2)
    a, b = session.get_inputs()
    assert (a.name, a.shape, a.datatype.name, a.size, a.realsize) == (
        "a",
        [-1, 3],
        "float32",
        48,
        24,
    )
    assert {aclruntime.dtype.int32: "found"}[b.datatype] == "found"
    assert session.outputs_names == ["Add_0:0:twice", "Neg_1:0:negated"]
    assert [desc.realsize for desc in session.get_outputs()] == [24, 8]
    assert InferSession(0, models["images"]).get_inputs()[0].format == 0


def test_feeds_count_only_as_bytes(models):
    session, (a, b) = InferSession(0, models["static"]), feeds()
    assert_right(session.infer([a.ravel().view(np.float64), b.view(np.int64)[0]]), [a, b])
    assert_right(session.infer([np.asfortranarray(a), aclruntime.Tensor(b)]), [a, b])
    for wrong, words in [
        ([a.astype(np.float64), b], "takes 24 bytes.* has 48"),
        ([a.tolist(), b], "not a list"),
        ([a], "1 feeds"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            session.infer(wrong)


@pytest.mark.models
def test_a_pytorch_tensor_is_a_feed(models):
    import torch

    a, b = map(torch.from_numpy, feeds())
    assert_right(InferSession(0, models["static"]).infer([a.requires_grad_(), b]), feeds())


@pytest.mark.parametrize(
    ("model", "mode", "sizes"),
    [
        ("free", "dymshape", [(5, 7), (0, 2), (1, 1)]),
        ("dims", "dymdims", [(2, 5), (1, 3)]),
        ("batches", "dynbatch", [(1, 3), (4, 3)]),
        ("static", "dymshape", [(2, 3)]),
    ],
)
def test_a_mode_takes_shapes_from_the_feeds(models, model, mode, sizes):
    session = InferSession(0, models[model])
    for size in sizes:
        assert_right(session.infer(feeds(*size), mode, 1), feeds(*size))


def test_shapes_that_are_open_or_do_not_fit_are_refused(models):
    session = InferSession(0, models["dims"])
    for call, words in [
        (lambda: session.infer(feeds(1, 3)), 'mode="dymdims"'),
        (lambda: session.infer(feeds(1, 5), "dymdims"), "use 1,3;1 or 2,5;2"),
        (lambda: session.infer(feeds(1, 3), "dynamic"), "the mode is"),
        (lambda: session.set_dynamic_batchsize(1), "--dynamic_batch_size"),
        (lambda: session.set_dynamic_dims("a:1,3;c:1"), "no input 'c'"),
        (lambda: session.set_dynamic_dims("a:1,3"), "no shape is given for input 'b'"),
        (lambda: session.set_dynamic_dims("a:1,3,1;b:1"), "cannot be"),
        (lambda: session.set_dynamic_dims("a:1,x;b:1"), "whole numbers"),
        (lambda: InferSession(0, "absent.om"), "absent.om"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            call()
    session.set_dynamic_dims(" b:2 ; a:2, 5;")
    assert_right(session.infer(feeds(2, 5)), feeds(2, 5))


def test_each_run_is_timed(models):
    session = InferSession(0, models["static"], loop=3)
    MemorySummary.reset()
    session.infer_pipeline([feeds(), feeds()])
    assert len(session.summary().exec_time_list) == 6 and min(session.sumary().exec_time_list) > 0
    assert len(MemorySummary.get_H2D_time_list()) == len(MemorySummary.get_d2h_time_list()) == 2
    session.reset_summaryinfo()
    assert session.sumary().exec_time_list == []
    session.free_resource()
    with pytest.raises(RuntimeError, match="unloaded"):
        session.infer(feeds())


def test_iteration_feeds_outputs_back(models):
    twice, negated = InferSession(0, models["static"]).infer_iteration(feeds(), [0, -1], 4)
    assert (twice == feeds()[0] * 16).all() and (negated == -feeds()[1]).all()


def test_several_devices(models):
    results = MultiDeviceSession(models["static"]).infer({0: [feeds()], 3: [feeds(), feeds()]})
    assert {device: len(found) for device, found in results.items()} == {0: 1, 3: 2}
    assert_right(results[3][1], feeds())


def test_aclruntime_runs_tensors_by_name_and_takes_its_outputs_back(models):
    session = aclruntime.InferenceSession(models["static"], 2, aclruntime.session_options())
    a, b = arrays = feeds()
    tensors = [*map(aclruntime.Tensor, arrays)]
    a[:] = b[:] = 0
    names = [desc.name for desc in session.get_outputs()]
    negated, twice = session.run(names[::-1], {"b": tensors[1], "a": tensors[0]})
    (again,) = session.run(names[:1], [twice, negated])
    assert (again.shape, again.dtype, again.device) == ([2, 3], aclruntime.dtype.float32, 2)
    again.to_host()
    np.testing.assert_array_equal(np.array(again), feeds()[0] * 4)


def test_the_printed_summary(capsys):
    Summary(npu_compute_time_list=[2.0, 3.0]).report(1, None, False)
    assert capsys.readouterr().out.splitlines() == [
        "[INFO] -----------------Performance Summary------------------",
        "[INFO] NPU_compute_time (ms): min = 2.0, max = 3.0, mean = 2.5, median = 2.5, "
        "percentile(99%) = 2.99",
        "[INFO] throughput 1000*batchsize.mean(1)/NPU_compute_time.mean(2.5): 400.0",
        "[INFO] ------------------------------------------------------",
    ]
