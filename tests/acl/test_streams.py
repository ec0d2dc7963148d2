import multiprocessing
import sys
import threading
import time

import numpy as np
import pytest

import acl
from tests.acl.client import Net, address, allocated, build, describe, ok


@pytest.fixture
def reporter(stream):
    """The id of a thread that serves the callbacks of `stream`, as the samples start one."""
    stopped = []

    def serve(args):
        ok(acl.rt.set_context(args[0]))
        while not stopped:
            acl.rt.process_report(-1)

    thread_id = ok(acl.util.start_thread(serve, [ok(acl.rt.get_context())]))
    ok(acl.rt.subscribe_report(thread_id, stream))
    yield thread_id
    ok(acl.rt.unsubscribe_report(thread_id, stream))
    stopped.append(True)
    ok(acl.util.stop_thread(thread_id))


def test_work_is_queued_and_runs_in_order(stream, gate):
    a, b = ok(acl.rt.malloc(4, 0)), ok(acl.rt.malloc(4, 0))
    ok(acl.rt.memset_async(a, 4, 1, 4, stream))
    ok(acl.rt.memcpy_async(b, 4, a, 4, 3, stream))
    ok(acl.rt.memset_async(a, 4, 2, 4, stream))
    assert acl.util.ptr_to_bytes(b, 4) == bytes(4)
    gate.set()
    ok(acl.rt.synchronize_device())
    assert (acl.util.ptr_to_bytes(a, 1), acl.util.ptr_to_bytes(b, 1)) == (b"\2", b"\1")


def test_a_queued_run_reads_its_input_in_turn_and_survives_every_release(stream, gate):
    net = Net(build("g (float[3] x) => (float[3] y) { y = Neg(x) }"))
    x, y = np.float32([1, 2, 3]), np.zeros(3, np.float32)
    ok(acl.rt.memcpy_async(address(net.inputs), 12, x.ctypes.data, 12, 1, stream))
    ok(acl.mdl.execute_async(net.id, net.inputs, net.outputs, stream))
    ok(acl.rt.memcpy_async(y.ctypes.data, 12, address(net.outputs), 12, 2, stream))
    for dataset in (net.inputs, net.outputs):
        ok(acl.rt.free(address(dataset)))
        ok(acl.mdl.destroy_dataset(dataset))
    ok(acl.mdl.unload(net.id))
    gate.set()
    ok(acl.rt.synchronize_stream(stream))
    assert y.tolist() == [-1, -2, -3]


def test_a_failure_is_reported_once_by_the_next_synchronise(stream):
    net = Net(build("g (float[n] x) => (float[n] y) { y = Neg(x) }"))
    describe(net.inputs, 0, [100])
    ok(acl.mdl.execute_async(net.id, net.inputs, allocated(4), stream))
    assert acl.rt.synchronize_stream(stream) == 100018
    assert "400 bytes" in acl.get_recent_err_msg()
    ok(acl.rt.synchronize_stream(stream))


def test_stream_0_always_exists_and_a_destroyed_one_does_not(stream):
    ptr = ok(acl.rt.malloc(1, 0))
    assert acl.rt.destroy_stream(0) == 107017
    ok(acl.rt.memset_async(ptr, 1, 9, 1, 0))
    ok(acl.rt.synchronize_stream(0))
    assert acl.util.ptr_to_bytes(ptr, 1) == b"\t"
    ok(acl.rt.destroy_stream(stream))
    assert acl.rt.synchronize_stream(stream) == acl.rt.memset_async(ptr, 1, 0, 1, stream) == 107017


def test_an_event_orders_two_streams(stream, gate):
    other, ptr = ok(acl.rt.create_stream()), ok(acl.rt.malloc(2, 0))
    start, end = ok(acl.rt.create_event()), ok(acl.rt.create_event())
    ok(acl.rt.memset_async(ptr, 1, 7, 1, stream))
    ok(acl.rt.record_event(start, stream))
    ok(acl.rt.stream_wait_event(other, start))
    ok(acl.rt.memcpy_async(ptr + 1, 1, ptr, 1, 3, other))
    ok(acl.rt.record_event(end, other))
    assert ok(acl.rt.query_event_status(end)) == 0
    assert acl.rt.event_elapsed_time(start, end) == (0.0, 107000)
    gate.set()
    ok(acl.rt.synchronize_event(end))
    assert (ok(acl.rt.query_event_status(end)), acl.util.ptr_to_bytes(ptr, 2)) == (1, b"\7\7")
    assert ok(acl.rt.event_elapsed_time(start, end)) > 0
    ok(acl.rt.destroy_event(end))
    assert acl.rt.synchronize_event(end) == 107017


def test_blocking_callbacks_run_on_their_thread_between_the_work_around_them(stream, reporter):
    ptr, seen = ok(acl.rt.malloc(1, 0)), []

    def callback(args):
        seen.append((args, acl.util.ptr_to_bytes(ptr, 1)[0], threading.get_native_id()))

    for n in range(20):
        ok(acl.rt.memset_async(ptr, 1, n, 1, stream))
        ok(acl.rt.launch_callback(callback, [n], 1, stream))
    ok(acl.rt.synchronize_stream(stream))
    assert seen == [([n], n, reporter) for n in range(20)]


def test_a_callback_that_does_not_block_lets_the_stream_go_on(stream):
    seen = []
    ok(acl.rt.subscribe_report(threading.get_ident(), stream))
    ok(acl.rt.launch_callback(seen.append, ["late"], 0, stream))
    ok(acl.rt.synchronize_stream(stream))
    assert seen == []
    ok(acl.rt.process_report(1000))
    assert seen == [["late"]]


def test_a_callback_that_raises_or_waits_for_its_own_stream_hangs_nothing(stream, reporter, caplog):
    codes = []
    ok(acl.rt.launch_callback(lambda _: 1 / 0, [], 1, stream))
    ok(
        acl.rt.launch_callback(
            lambda _: codes.append(acl.rt.synchronize_stream(stream)), [], 1, stream
        )
    )
    ok(acl.rt.synchronize_stream(stream))
    assert codes == [107000]
    assert "ZeroDivisionError" in caplog.text


def test_a_stream_does_not_wait_for_a_thread_that_is_gone(stream):
    leave = threading.Event()
    thread_id = ok(acl.util.start_thread(lambda _: leave.wait(), []))
    ok(acl.rt.subscribe_report(thread_id, stream))
    ok(acl.rt.launch_callback(print, [], 1, stream))
    leave.set()
    assert acl.rt.synchronize_stream(stream) == 107015


def test_subscriptions_are_checked(stream):
    me = threading.get_ident()
    assert acl.rt.launch_callback(print, [], 1, stream) == 107015
    assert acl.rt.unsubscribe_report(me, stream) == 107011
    assert acl.rt.subscribe_report(-5, stream) == 107012
    ok(acl.rt.subscribe_report(me, stream))
    assert acl.rt.subscribe_report(me, stream) == 107011
    assert acl.rt.unsubscribe_report(-5, stream) == 107012


def test_process_report_blocks_until_its_timeout():
    start = time.monotonic()
    assert acl.rt.process_report(50) == 507012
    assert time.monotonic() - start > 0.03


@pytest.mark.skipif(sys.platform != "linux", reason="fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_working_streams_and_memory_of_its_own(stream, gate):
    ptr = ok(acl.rt.malloc(1, 0))

    def child():
        ok(acl.rt.memset_async(ptr, 1, 3, 1, stream))
        ok(acl.rt.synchronize_stream(stream))
        sys.exit(acl.util.ptr_to_bytes(ptr, 1)[0])

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(30)
    assert (process.exitcode, acl.util.ptr_to_bytes(ptr, 1)) == (3, b"\0")


def test_synchronize_device_waits_also_when_given_an_id(stream, gate):
    data = np.zeros(4, np.uint8)
    ok(acl.rt.memset_async(data.ctypes.data, 4, 7, 4, stream))
    threading.Timer(0.02, gate.set).start()
    ok(acl.rt.synchronize_device(0))
    assert data.tolist() == [7] * 4
