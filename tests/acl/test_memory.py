import ctypes
import weakref

import numpy as np
import pytest

import acl
from tests.acl.client import Net, address, build, dataset_of, from_device, ok, to_device


def test_pointers_are_real_aligned_addresses():
    ptr = to_device(np.arange(8, dtype=np.int32))
    assert ptr % 64 == 0
    assert ctypes.c_int32.from_address(ptr + 12).value == 3
    assert from_device(ptr + 16, 4, np.int32).tolist() == [4, 5, 6, 7]


def test_addresses_from_elsewhere_work():
    source, target = np.arange(4.0), np.zeros(4)
    ok(acl.rt.memcpy(target.ctypes.data, 32, source.ctypes.data, np.int64(32), 0))
    assert target.tolist() == [0, 1, 2, 3]


def test_a_huge_buffer_costs_only_what_is_touched_and_an_impossible_one_is_a_code():
    ptr = ok(acl.rt.malloc(500 << 20, 2))
    ok(acl.rt.memset(ptr + (500 << 20) - 1, 1, 7, 1))
    ok(acl.rt.free(ptr))
    assert acl.rt.malloc(2**60, 0) == acl.rt.malloc(2**80, 0) == (0, 207001)
    assert acl.rt.malloc(0, 0) == acl.rt.malloc_host(-4) == (0, 100000)


@pytest.mark.parametrize("size", [100, 4096])
@pytest.mark.parametrize(("offset", "extra"), [(0, 1), (50, -49), (None, None)])
def test_nothing_passes_the_end_of_a_buffer(size, offset, extra):
    ptr, roomy = ok(acl.rt.malloc_host(size)), ok(acl.rt.malloc(1 << 16, 0))
    start, count = (ptr + size, 1) if offset is None else (ptr + offset, size + extra)
    assert acl.rt.memcpy(start, count, roomy, count, 3) == 107000
    assert acl.rt.memcpy(roomy, count, start, count, 3) == 107000
    assert acl.rt.memcpy_async(start, count, roomy, count, 3, 0) == 107000
    assert acl.rt.memset(start, count, 1, count) == 107000
    assert acl.util.ptr_to_bytes(start, count) == b""
    assert "pass the end" in acl.get_recent_err_msg()
    assert acl.util.ptr_to_bytes(ptr, size) == bytes(size)


def test_a_count_above_the_stated_room_fails():
    ptr = ok(acl.rt.malloc(16, 0))
    assert acl.rt.memcpy(ptr, 4, ptr + 8, 8, 3) == acl.rt.memset(ptr, 4, 0, 8) == 100000


def test_freed_and_wild_addresses_are_codes():
    good, freed = ok(acl.rt.malloc(8, 0)), ok(acl.rt.malloc(8, 0))
    ok(acl.rt.free(freed))
    for bad in (freed, 0, 64, -8, 2**47 - 4096, 2**64):
        assert acl.rt.memcpy(good, 8, bad, 8, 0) == acl.rt.memcpy(bad, 8, good, 8, 0) == 107000
        assert acl.rt.free(bad) == 107000
    assert acl.rt.free(good + 4) == 107000


def test_a_large_freed_buffer_gets_no_new_tenant():
    size = 100 << 20
    freed = ok(acl.rt.malloc(size, 0))
    ok(acl.rt.free(freed))
    tenant = np.zeros(size, np.uint8)
    assert acl.rt.memset(freed + size // 2, 1, 7, 1) == 107000
    assert not tenant.any()


def test_a_data_buffer_knows_that_its_memory_was_freed_long_ago():
    net = Net(build("g (float[3] x) => (float[3] y) { y = Neg(x) }"))
    ok(acl.rt.free(address(net.outputs)))
    for _ in range(2000):
        ok(acl.rt.free(ok(acl.rt.malloc(12, 0))))
    assert acl.mdl.execute(net.id, net.inputs, net.outputs) == 107000
    assert "was freed" in acl.get_recent_err_msg()


def test_a_data_buffer_keeps_a_temporary_alive():
    net = Net(build("g (float[300] x) => (float[300] y) { y = Neg(x) }"))
    batches = [
        dataset_of((acl.util.numpy_to_ptr(np.full(300, n, np.float32)), 1200)) for n in range(100)
    ]
    for n, batch in enumerate(batches):
        ok(acl.mdl.execute(net.id, batch, net.outputs))
        assert set(net.result()) == {-n}


def test_a_queued_copy_keeps_a_view_of_a_foreign_buffer_alive(stream, gate):
    source, target = np.frombuffer(bytearray(b"abcd"), np.uint8), ok(acl.rt.malloc(4, 0))
    ok(acl.rt.memcpy_async(target, 4, acl.util.numpy_to_ptr(source), 4, 1, stream))
    source = weakref.ref(source)
    for _ in range(100):
        acl.util.bytes_to_ptr(bytes(4))
    assert source() is not None
    gate.set()
    ok(acl.rt.synchronize_stream(stream))
    assert acl.util.ptr_to_bytes(target, 4) == b"abcd"


def test_overlapping_copies_and_memset():
    ptr = to_device(np.arange(6, dtype=np.uint8))
    ok(acl.rt.memcpy(ptr + 1, 5, ptr, 4, 3))
    ok(acl.rt.memset(ptr + 5, 1, -1, 1))
    assert list(acl.util.ptr_to_bytes(ptr, 6)) == [0, 0, 1, 2, 3, 255]


def test_a_copy_into_a_bytes_object_changes_it_and_stays_inside_it():
    data, source = bytes(8), to_device(np.full(16, 5, np.uint8))
    ptr = acl.util.bytes_to_ptr(data)
    ok(acl.rt.memcpy(ptr, 8, source, 8, 2))
    assert data == b"\5" * 8
    assert acl.rt.memcpy(ptr, 16, source, 16, 2) == 107000


def test_temporaries_outlive_the_call_that_took_their_address():
    pointers = [acl.util.bytes_to_ptr(bytes([n]) * 300_000) for n in range(8)]
    assert [acl.util.ptr_to_bytes(ptr, 1)[0] for ptr in pointers] == list(range(8))


def test_the_address_of_a_row_reaches_the_rest_of_its_array():
    array = np.arange(6, dtype=np.uint8).reshape(3, 2)
    assert list(acl.util.ptr_to_bytes(acl.util.numpy_to_ptr(array[1]), 4)) == [2, 3, 4, 5]


def test_lending_part_of_a_foreign_buffer_does_not_shorten_it():
    foreign = (ctypes.c_uint8 * 4)(1, 2, 3, 4)
    acl.util.numpy_to_ptr(np.frombuffer(foreign, np.uint8, count=2))
    assert list(acl.util.ptr_to_bytes(ctypes.addressof(foreign), 4)) == [1, 2, 3, 4]


def test_a_strided_array_is_read_in_row_major_order():
    array = np.arange(6, dtype=np.uint8).reshape(2, 3).T
    ptr, contiguous = acl.util.numpy_contiguous_to_ptr(array)
    assert contiguous.ctypes.data == ptr
    for each in (ptr, acl.util.numpy_to_ptr(array)):
        assert acl.util.ptr_to_bytes(each, 6) == array.tobytes()


@pytest.mark.parametrize(
    ("number", "dtype"), [(1, "i1"), (5, "i4"), (7, "i8"), (10, "u8"), (11, "f4"), (23, "f2")]
)
def test_ptr_to_numpy_is_a_window_that_survives_free(number, dtype):
    ptr = to_device(np.arange(6).astype(dtype))
    window = acl.util.ptr_to_numpy(ptr, (2, 3), number)
    ok(acl.rt.memset(ptr, 2 * window.itemsize, 0, 2 * window.itemsize))
    for each in [ptr] + [ok(acl.rt.malloc(8, 0)) for _ in range(100)]:
        ok(acl.rt.free(each))
    assert (window.dtype, window.tolist()) == (dtype, [[0, 0, 2], [3, 4, 5]])


def test_data_buffers_and_datasets_own_nothing():
    ptr = ok(acl.rt.malloc(8, 0))
    dataset = dataset_of((ptr, 8))
    buffer = acl.mdl.get_dataset_buffer(dataset, 0)
    ok(acl.update_data_buffer(buffer, ptr + 2, 6))
    assert acl.mdl.get_dataset_num_buffers(dataset) == 1
    assert acl.mdl.get_dataset_buffer(dataset, 1) == 0
    assert acl.mdl.add_dataset_buffer(dataset, dataset) == (dataset, 100000)
    assert acl.destroy_data_buffer(dataset) == 100000
    ok(acl.mdl.destroy_dataset(dataset))
    assert acl.get_data_buffer_addr(buffer) == ptr + 2
    assert acl.get_data_buffer_size(buffer) == acl.get_data_buffer_size_v2(buffer) == 6
    ok(acl.destroy_data_buffer(buffer))
    ok(acl.rt.free(ptr))
    assert acl.destroy_data_buffer(buffer) == acl.mdl.destroy_dataset(dataset) == 100000


def test_tensor_descriptors():
    desc = acl.create_tensor_desc(1, [2, 3], 2)
    assert (acl.get_tensor_desc_type(desc), acl.get_tensor_desc_format(desc)) == (1, 2)
    assert (acl.get_tensor_desc_size(desc), acl.get_tensor_desc_element_count(desc)) == (12, 6)
    assert acl.get_tensor_desc_dim(desc, 1) == 3
    assert acl.get_tensor_desc_dim_v2(desc, 2)[1] == 100000


def test_a_copy_from_a_short_python_object_takes_what_exists_and_warns_once(caplog, monkeypatch):
    monkeypatch.setattr("acl.rt._copying._has_warned_of_short_source", False)
    target = np.full(8, 9, np.uint8)
    for data in (b"\1\2\3\4", b"\5\6"):
        ok(acl.rt.memcpy(target.ctypes.data, 8, acl.util.bytes_to_ptr(data), 8, 1))
    assert target.tolist() == [5, 6, 3, 4, 9, 9, 9, 9]
    (warning,) = caplog.messages
    assert "8 bytes of a Python object that has 4" in warning
    assert acl.rt.memcpy(target.ctypes.data, 8, ok(acl.rt.malloc(4, 0)), 8, 2) == 107000
