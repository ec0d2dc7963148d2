from pathlib import Path

import numpy as np
import pytest

import acl
from tests.acl.client import GEAR_INPUT, Net, address, allocated, build, from_device, ok

IMAGE = "g (float[n,3,h,w] x) => (float[n,3,h,w] y) { y = Neg(x) }"
PAIR = "g (float[1,k] a, float[m,4] b) => (float[1,k] p, float[m,4] q) { p = Neg(a) q = Abs(b) }"
BATCHES = {"ge.inputShape": "x:-1,3,2,2", "ge.dynamicBatchSize": "1,4,2"}
PICTURES = {"ge.inputShape": "x:1,3,-1,-1", "ge.dynamicImageSize": "2,4;6,8"}


def aipp(input_format):
    Path("aipp.cfg").write_text(f"aipp_op {{ aipp_mode: static input_format: {input_format} }}")
    return {"ge.insertOpConf": "aipp.cfg"}


def test_the_gear_input_comes_last_and_sizes_are_the_largest_gears():
    net = Net(build(IMAGE, BATCHES))
    assert ok(acl.mdl.get_input_index_by_name(net.desc, GEAR_INPUT)) == 1
    assert (net.input_sizes, net.output_sizes) == ([192, 8], [192])
    assert acl.mdl.get_input_data_type(net.desc, 1) == 9
    assert ok(acl.mdl.get_input_dims(net.desc, 0))["dims"] == [-1, 3, 2, 2]
    assert ok(acl.mdl.get_output_dims(net.desc, 0))["dims"] == [4, 3, 2, 2]
    assert ok(acl.mdl.get_dynamic_batch(net.desc)) == {"batchCount": 3, "batch": [1, 4, 2]}


def test_the_largest_gear_runs_until_another_is_chosen(rng):
    net, x = Net(build(IMAGE, BATCHES)), rng.standard_normal((4, 3, 2, 2), np.float32)
    np.testing.assert_array_equal(net.run(x), -x)
    ok(acl.mdl.set_dynamic_batch_size(net.id, net.inputs, 1, 2))
    assert net.current_shape() == [2, 3, 2, 2]
    assert from_device(address(net.inputs, 1), 1, np.int64) == 2
    np.testing.assert_array_equal(net.run(x[2:]), -x[2:])
    np.testing.assert_array_equal(net.run(x[:2], np.zeros(1, np.int64)), -x[:2])


def test_each_queued_run_keeps_the_gear_that_it_was_queued_with(stream, gate):
    net, outputs = Net(build(IMAGE, BATCHES)), {1: allocated(192), 2: allocated(192)}
    net.feed(np.ones(48, np.float32))
    for batch, dataset in outputs.items():
        ok(acl.mdl.set_dynamic_batch_size(net.id, net.inputs, 1, batch))
        ok(acl.mdl.execute_async(net.id, net.inputs, dataset, stream))
    gate.set()
    ok(acl.rt.synchronize_stream(stream))
    assert [from_device(address(dataset), 48).sum() for dataset in outputs.values()] == [-12, -24]


def test_wrong_choices_have_their_codes():
    net = Net(build(IMAGE, BATCHES))
    choose = acl.mdl.set_dynamic_batch_size
    assert choose(net.id, net.inputs, 1, 3) == 145013
    assert "[[1], [4], [2]]" in acl.get_recent_err_msg()
    assert choose(net.id, net.inputs, 0, 2) == 100000
    assert choose(net.id, allocated(192), 1, 2) == 145011
    assert choose(net.id, allocated(192, 4), 1, 2) == 145012
    assert acl.mdl.set_dynamic_hw_size(net.id, net.inputs, 1, 2, 2) == 100019


@pytest.mark.parametrize("options", [BATCHES, None])
def test_asking_for_another_kind_of_gear_succeeds_with_none(options):
    desc = Net(build(IMAGE, options)).desc
    assert ok(acl.mdl.get_dynamic_hw(desc, -1)) == {"hwCount": 0, "hw": []}
    assert ok(acl.mdl.get_input_dynamic_gear_count(desc, -1)) == 0
    assert ok(acl.mdl.get_input_dynamic_dims(desc, -1, 0)) == []


def test_image_gears(rng):
    net, x = Net(build(IMAGE, PICTURES)), rng.standard_normal((1, 3, 2, 4), np.float32)
    assert ok(acl.mdl.get_dynamic_hw(net.desc, 1)) == {"hwCount": 2, "hw": [[2, 4], [6, 8]]}
    assert ok(acl.mdl.get_dynamic_batch(net.desc)) == {"batchCount": 0, "batch": []}
    ok(acl.mdl.set_dynamic_hw_size(net.id, net.inputs, 1, 2, 4))
    np.testing.assert_array_equal(net.run(x), -x)


def test_dims_gears_speak_of_every_size_and_each_buffer_fits_every_gear():
    net = Net(build(PAIR, {"ge.inputShape": "a:1,-1;b:-1,4", "ge.dynamicDims": "8,2;3,5"}))
    assert (net.input_sizes, net.output_sizes) == ([32, 80, 16], [32, 80])
    count = ok(acl.mdl.get_input_dynamic_gear_count(net.desc, -1))
    gears = ok(acl.mdl.get_input_dynamic_dims(net.desc, -1, count))
    assert [(g["dimCount"], g["dims"]) for g in gears] == [(4, [1, 8, 2, 4]), (4, [1, 3, 5, 4])]
    ok(acl.mdl.set_input_dynamic_dims(net.id, net.inputs, 2, gears[0]))
    assert (net.current_shape(0), net.current_shape(1)) == ([1, 8], [2, 4])
    assert net.run(np.ones(8, np.float32), np.full(8, -2, np.float32)).tolist() == [[-1] * 8]
    assert net.result(1).tolist() == [[2] * 4] * 2
    assert acl.mdl.set_input_dynamic_dims(net.id, net.inputs, 2, {"dims": [8, 2]}) == 145013


def test_aipp_makes_the_input_a_picture(rng):
    net = Net(build(IMAGE, {"ge.inputShape": "x:1,3,2,4"} | aipp("RGB888_U8")))
    pixels = rng.integers(0, 256, (1, 2, 4, 3), np.uint8)
    assert net.input_sizes == [24]
    assert (acl.mdl.get_input_data_type(net.desc, 0), acl.mdl.get_input_format(net.desc, 0)) == (
        4,
        1,
    )
    assert ok(acl.mdl.get_input_dims(net.desc, 0))["dims"] == [1, 2, 4, 3]
    np.testing.assert_array_equal(net.run(pixels), -pixels.transpose(0, 3, 1, 2).astype(float))


def test_yuv_has_two_sets_of_dims():
    net = Net(build(IMAGE, {"ge.inputShape": "x:1,3,2,4"} | aipp("YUV420SP_U8")))
    assert net.input_sizes == [12]
    assert ok(acl.mdl.get_input_dims(net.desc, 0))["dims"] == [1, 2, 4, 3]
    assert ok(acl.mdl.get_input_dims_v2(net.desc, 0))["dims"] == [1, 3, 4, 1]


def test_yuv_gears_are_chosen_by_the_pictures_height():
    net = Net(build(IMAGE, PICTURES | aipp("YUV420SP_U8")))
    assert ok(acl.mdl.get_dynamic_hw(net.desc, -1))["hw"] == [[2, 4], [6, 8]]
    assert ok(acl.mdl.get_input_dims(net.desc, 0))["dims"] == [1, -1, -1, 3]
    ok(acl.mdl.set_dynamic_hw_size(net.id, net.inputs, 1, 2, 4))
    assert net.current_shape() == [1, 3, 2, 4]
    assert net.run(np.arange(12, dtype=np.uint8))[0, 0].ravel().tolist() == [*range(0, -8, -1)]
