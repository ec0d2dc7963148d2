import ctypes
import threading

import numpy as np
import pytest

import acl
from ge.allocator import Allocator, MemBlock
from ge.error import GeError
from ge.es import GraphBuilder
from ge.es.all import Assign, GatherV2, NonZero
from ge.ge_global import GeApi
from ge.graph import DataType, Placement, Tensor
from ge.runtime._streams import streams
from ge.session import Session


class Pool(Allocator):
    def __init__(self, limit=99):
        self.limit, self.given, self.freed, self._memory = limit, [], [], []

    def malloc(self, size):
        if len(self.given) == self.limit:
            raise MemoryError("the pool is empty")
        self._memory.append(ctypes.create_string_buffer(size))
        self.given.append(MemBlock(ctypes.addressof(self._memory[-1]), size))
        return self.given[-1]

    def free(self, block):
        ctypes.memset(block.addr, 0xFF, block.size)
        self.freed.append(block)


def graph_of(function, shape=(-1,), **described):
    builder = GraphBuilder()
    return builder.build_and_reset(function(builder.create_input(0, shape=[*shape], **described)))


def on_device(*elements, dtype=np.float32):
    return [Tensor.from_numpy(np.array(elements, dtype)).to_device()]


@pytest.fixture
def session():
    GeApi.ge_initialize({"ge.graphRunMode": "0"})
    session = Session()
    session.add_graph(0, graph_of(lambda x: [x + 1.0, x * x]))
    yield session
    GeApi.ge_finalize()


@pytest.fixture
def stream():
    handle, _ = acl.rt.create_stream()
    yield handle
    acl.rt.destroy_stream(handle)


@pytest.fixture
def gate(stream):
    event = threading.Event()
    streams[stream].submit(event.wait)
    yield event
    event.set()


def test_runs_return_before_they_happen_and_feed_each_other(session, stream, gate):
    first = session.run_graph_with_stream_async(0, stream, on_device(1, 2))
    _, square = session.run_graph_with_stream_async(0, stream, first[:1])
    assert (square.placement, square.shape) == (Placement.PLACEMENT_DEVICE, [2])

    gate.set()
    assert acl.rt.synchronize_stream(stream) == 0
    assert square.to_host() is square
    assert (square.placement, square.data) == (Placement.PLACEMENT_HOST, [4, 9])
    with pytest.raises(ValueError, match="already"):
        square.to_host()


@pytest.mark.parametrize("handle", [0, 0xDEAD_BEEF])
def test_reading_waits_on_any_stream_and_host_inputs_serve(session, handle):
    outputs = session.run_graph_with_stream_async(0, handle, [Tensor([3.0], shape=[1])])
    assert [tensor.to_host().data for tensor in outputs] == [[4], [9]]


def test_runs_on_a_stream_see_variables_in_order(session, stream):
    def accumulate(x):
        total = x.get_owner_builder().create_variable(0, "total").set_shape([1])
        return [Assign(total, total * 10.0 + x)]

    session.add_graph(1, graph_of(accumulate, [1]))
    outputs = [session.run_graph_with_stream_async(1, stream, on_device(n)) for n in (1, 2, 3)]
    assert [tensor.data for (tensor,) in outputs] == [[1], [12], [123]]


def test_outputs_live_in_blocks_that_go_back_once(session, stream):
    replaced, pool = Pool(), Pool()
    session.register_external_allocator(stream, replaced)
    session.register_external_allocator(stream, pool)
    moved, dropped = session.run_graph_with_stream_async(0, stream, on_device(1, 2, 3))
    acl.rt.synchronize_stream(stream)
    assert ([block.size for block in pool.given], pool.freed) == ([12, 12], [])
    assert list((ctypes.c_float * 3).from_address(pool.given[1].addr)) == [1, 4, 9]

    session.unregister_external_allocator(stream)
    session.unregister_external_allocator(stream)
    assert (moved.to_host().data, pool.freed) == ([2, 3, 4], pool.given[:1])
    del moved, dropped
    session.run_graph_with_stream_async(0, stream, on_device(1))
    assert (pool.freed, len(pool.given), replaced.given) == (pool.given, 2, [])


def test_a_block_is_not_freed_while_a_run_may_write_it(session, stream, gate):
    session.register_external_allocator(stream, pool := Pool())
    session.run_graph_with_stream_async(0, stream, on_device(1))
    assert pool.freed == []
    gate.set()
    acl.rt.synchronize_stream(stream)
    assert set(pool.freed) == set(pool.given) != set()


def test_sizes_that_the_data_decides(session, stream):
    session.add_graph(1, graph_of(lambda x: [NonZero(x)]))
    session.register_external_allocator(stream, pool := Pool())
    (found,) = session.run_graph_with_stream_async(1, stream, on_device(0, 5, 0, 7))
    assert (np.ravel(found.to_host()).tolist(), pool.given[0].size) == ([1, 3], 16)


def test_an_allocator_that_fails_gets_back_what_it_gave(session, stream):
    session.register_external_allocator(stream, pool := Pool(limit=1))
    with pytest.raises(GeError, match="the pool is empty"):
        session.run_graph_with_stream_async(0, stream, on_device(1))
    assert pool.freed == pool.given != []


@pytest.mark.parametrize("block", [MemBlock(0, 4), MemBlock(4096, 2), None])
def test_a_block_that_is_no_memory_is_refused(session, stream, block):
    methods = {"malloc": lambda self, size: block, "free": lambda self, block: None}
    session.register_external_allocator(stream, type("Bad", (Allocator,), methods)())
    with pytest.raises(GeError, match="allocator"):
        session.run_graph_with_stream_async(0, stream, on_device(1))


def test_a_failed_run_raises_when_read_and_fails_the_stream(session, stream):
    lookup = graph_of(lambda i: [GatherV2([1.0, 2.0], i, 0)], data_type=DataType.DT_INT64)
    session.add_graph(1, lookup)
    (output,) = session.run_graph_with_stream_async(1, stream, on_device(5, dtype=np.int64))
    assert acl.rt.synchronize_stream(stream) != 0
    with pytest.raises(GeError, match="GatherV2"):
        output.to_host()


def test_wrong_arguments_fail_at_once(session, stream):
    run = session.run_graph_with_stream_async
    for arguments in [(0, "s", []), ("0", stream, []), (0, stream, ()), (0, stream, [1.0])]:
        with pytest.raises(TypeError):
            run(*arguments)
    wrong_type, wrong_rank = on_device(1, dtype=np.int8), on_device([1])
    for graph_id, inputs in [(9, []), (0, []), (0, wrong_type), (0, wrong_rank)]:
        with pytest.raises(GeError) as raised:
            run(graph_id, stream, inputs)
        assert raised.value.api_name == "run_graph_with_stream_async"
    with pytest.raises(TypeError):
        session.register_external_allocator(stream, object())
    with pytest.raises(TypeError):
        Allocator()
    with pytest.raises(AttributeError):
        MemBlock(1, 2).size = 3
