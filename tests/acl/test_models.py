import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import acl
from acl.mdl._loading import models
from tests.acl.client import (
    GEAR_INPUT,
    Net,
    address,
    allocated,
    build,
    dataset_of,
    describe,
    from_device,
    holding,
    ok,
    shape_in,
    to_device,
)

STATIC = """g (float[1,3,2,2] x, int64[5] n) => (float[1,3,2,2] y, int64[5] m) {
    y = Relu(x)
    m = Add(n, n)
}"""
NEGATE = "g (float[n,2] x) => (float[n,2] y) { y = Neg(x) }"
NON_ZERO = "g (float[6] x) => (int64[1,k] y) { y = NonZero(x) }"


def test_unloading_releases_the_graph_at_once():
    model_id = ok(acl.mdl.load_from_file(build(STATIC)))
    graph = weakref.ref(models[model_id].model.graph)
    gc.collect()  # so that no automatic collection is due
    ok(acl.mdl.unload(model_id))
    assert graph() is None


def test_a_description(caplog):
    net = Net(build(STATIC))
    desc, mdl = net.desc, acl.mdl
    ok(mdl.unload(net.id))
    assert net.input_sizes == net.output_sizes == [48, 40]
    assert ok(mdl.get_input_dims(desc, 0)) == {"name": "x", "dimCount": 4, "dims": [1, 3, 2, 2]}
    for getter in (mdl.get_output_dims, mdl.get_cur_output_dims):
        ok(getter(desc, 1))["dims"].clear()
        assert ok(getter(desc, 1)) == {"name": "Add_1:0:m", "dimCount": 1, "dims": [5]}
    assert (mdl.get_input_data_type(desc, 1), mdl.get_output_data_type(desc, 0)) == (9, 0)
    assert [mdl.get_input_format(desc, i) for i in (0, 1)] == [0, 2]
    assert (mdl.get_input_name_by_index(desc, 1), mdl.get_output_format(desc, 1)) == ("n", 2)
    assert mdl.get_input_index_by_name(desc, "n") == mdl.get_output_index_by_name(desc, "m")
    assert mdl.get_output_index_by_name(desc, "Add_1:0:m") == (1, 0)
    assert mdl.get_tensor_real_name(desc, "x") == "x"
    assert mdl.get_input_index_by_name(desc, GEAR_INPUT)[1] == mdl.get_input_dims(desc, 2)[1] != 0
    assert caplog.text == ""
    ok(mdl.destroy_desc(desc))
    assert mdl.get_num_inputs(desc) == mdl.get_num_inputs(mdl.create_desc()) == 0


def test_out_nodes_and_input_format_show():
    net = Net(build(STATIC, {"ge.outNodes": "Relu_0:0", "input_format": "NHWC"}))
    assert acl.mdl.get_output_name_by_index(net.desc, 0) == "Relu_0:0"
    assert acl.mdl.get_input_format(net.desc, 0) == 1


def test_every_way_of_loading_runs(rng):
    path = build(STATIC)
    image = np.fromfile(path, np.uint8)
    ptr = to_device(image)
    work, weight = ok(acl.mdl.query_size(path))
    memory = (ok(acl.rt.malloc(work, 0)), work, ok(acl.rt.malloc(weight, 0)), weight)
    ids = [
        ok(acl.mdl.load_from_file(path)),
        ok(acl.mdl.load_from_mem(ptr, image.size)),
        ok(acl.mdl.load_from_file_with_mem(path, *memory)),
        ok(acl.mdl.load_from_mem_with_mem(ptr, image.size, *memory)),
    ]
    ok(acl.rt.memset(ptr, image.size, 0, image.size))
    for net in (Net(model_id=model_id) for model_id in ids):
        x = rng.standard_normal((1, 3, 2, 2), np.float32)
        np.testing.assert_array_equal(net.run(x, np.arange(5)), np.maximum(x, 0))
        assert net.result(1, np.int64).tolist() == [0, 2, 4, 6, 8]


def test_a_file_that_does_not_load_is_explained(caplog):
    Path("vendor.om").write_bytes(b"IMOD" + bytes(300))
    assert acl.mdl.load_from_file("absent.om") == (0, 100003)
    assert acl.mdl.load_from_file("vendor.om") == (0, 100006)
    assert "vendor's .om" in caplog.text
    assert acl.mdl.unload(5) == acl.mdl.execute(5, 0, 0) == 100011


def test_buffers_may_be_larger_or_unaligned_but_never_too_small():
    net = Net(build("g (float[4] x) => (float[4] y) { y = Neg(x) }"))
    odd = to_device(np.frombuffer(b"\0" + np.float32([1, 2, 3, 4]).tobytes(), np.uint8), 99) + 1
    ok(acl.mdl.execute(net.id, dataset_of((odd, 98)), dataset_of((odd + 16, 50))))
    assert from_device(odd + 16, 4).tolist() == [-1, -2, -3, -4]
    overstated = dataset_of((ok(acl.rt.malloc(8, 0)), 16))
    for small in (allocated(15), overstated, allocated(), allocated(16, 16)):
        assert acl.mdl.execute(net.id, small, net.outputs) == 100017
        assert acl.mdl.execute(net.id, net.inputs, small) == 100018
        assert acl.mdl.execute_async(net.id, net.inputs, small, 0) == 100018
    ok(acl.rt.free(address(net.inputs)))
    assert acl.mdl.execute(net.id, net.inputs, net.outputs) == 107000


def test_strings_are_refused():
    net = Net(build("g (string[2] x) => (string[2] y) { y = Identity(x) }"))
    assert acl.mdl.execute(net.id, net.inputs, net.outputs) == 100026


def test_threads_share_a_model():
    model_id = ok(acl.mdl.load_from_file(build(NEGATE, {"ge.inputShape": "x:64,2"})))

    def work(n):
        net = Net(model_id=model_id)
        return all((net.run(np.full((64, 2), n, np.float32)) == -n).all() for _ in range(30))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(8)))


@pytest.mark.parametrize("rows", [0, 1, 7])
def test_a_dynamic_model_takes_its_shapes_from_the_dataset(rng, rows):
    net, x = Net(build(NEGATE)), rng.standard_normal((rows, 2), np.float32)
    assert net.input_sizes == net.output_sizes == [0]
    assert ok(acl.mdl.get_input_dims(net.desc, 0))["dims"] == [-1, 2]
    assert acl.mdl.execute(net.id, net.inputs, net.outputs) == 145021
    assert "set_dataset_tensor_desc" in acl.get_recent_err_msg()
    describe(net.inputs, 0, x.shape)
    np.testing.assert_array_equal(net.run(x), -x)
    assert shape_in(net.outputs) == [rows, 2]
    assert acl.get_tensor_desc_size(acl.mdl.get_dataset_tensor_desc(net.outputs, 0)) == x.nbytes


def test_a_range_gives_sizes_and_limits():
    net = Net(build(NEGATE, {"ge.inputShape": "x:2~8,2"}))
    assert net.input_sizes == net.output_sizes == [64]
    assert ok(acl.mdl.get_output_dims(net.desc, 0))["dims"] == [-1, 2]
    for shape, code in [([8, 2], 0), ([1, 2], 145021), ([2, 4], 145021), ([9, 2], 100017)]:
        describe(net.inputs, 0, shape)
        assert acl.mdl.execute(net.id, net.inputs, net.outputs) == code


def test_an_output_that_is_too_small_says_what_it_needs():
    net = Net(build(NON_ZERO))
    assert acl.mdl.execute(net.id, holding(np.ones(6, np.float32)), allocated(40)) == 100018
    assert "needs 48 bytes" in acl.get_recent_err_msg()


@pytest.mark.parametrize("found", [[], [1, 4]])
def test_execute_allocates_an_output_that_has_no_memory(found):
    net, x, outputs = Net(build(NON_ZERO)), np.zeros(6, np.float32), dataset_of((0, 0))
    x[found] = 1
    ok(acl.mdl.execute(net.id, holding(x), outputs))
    assert from_device(address(outputs), shape_in(outputs), np.int64).tolist() == [found]
    assert acl.get_data_buffer_size(acl.mdl.get_dataset_buffer(outputs, 0)) == 8 * len(found)
    ok(acl.rt.free(address(outputs)))
