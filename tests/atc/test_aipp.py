"""Static AIPP, against the published integer formulas."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.atc.running import attempt, compiled, node, save_model

FLAG = "--insert_op_conf=aipp.cfg"
YUV_TO_RGB = np.array([[298, 0, 409], [298, -100, -208], [298, 516, 0]])
NORMALISE = """\
aipp_op {
  aipp_mode: static
  input_format : RGB888_U8
  rbuv_swap_switch: true
  mean_chn_0: 100
  min_chn_0: 23.675
  min_chn_2: 3
  var_reci_chn_0: 0.5
  var_reci_chn_1: 2
}
"""


def save(shape, config, dtype=np.float32):
    """A model that gives back what AIPP hands it."""
    save_model([node("Identity", "x", "y")], {"x": (dtype, shape)}, ["y"])
    text = config if "aipp_op" in config else f"aipp_op {{\naipp_mode: static\n{config}\n}}"
    Path("aipp.cfg").write_text(text, encoding="utf-8")


def matrix(rows):
    return " ".join(f"matrix_r{r}c{c}: {value}" for (r, c), value in np.ndenumerate(rows))


def pixels(rng, *shape):
    return rng.integers(0, 256, shape, np.uint8)


def channels_last(model, image):
    return model.run([image])[0].transpose(0, 2, 3, 1)


def normalised(image):
    return (image[..., ::-1] - np.array([123.675, 0, 3])) * [0.5, 2, 1]


def planes_to_pixels(buffer):
    count, height, width = buffer.shape[0], buffer.shape[1] * 2 // 3, buffer.shape[2]
    uv = buffer[:, height:].reshape(count, height // 2, width // 2, 2)
    return np.concatenate([buffer[:, :height], uv.repeat(2, 1).repeat(2, 2)], 3).astype(int)


def test_swapping_comes_before_normalising(rng):
    save([2, 3, 4, 5], NORMALISE)
    image = pixels(rng, 2, 4, 5, 3)
    np.testing.assert_allclose(channels_last(compiled(FLAG), image), normalised(image), atol=1e-4)


def test_a_channels_last_model_gets_its_own_layout(rng):
    save([1, 4, 5, 3], NORMALISE, np.float16)
    image = pixels(rng, 1, 4, 5, 3)
    (result,) = compiled(f"{FLAG} --input_format=NHWC").run([image])
    assert result.dtype == np.float16
    np.testing.assert_allclose(result, normalised(image), rtol=1e-3)


def test_a_uint8_model_is_not_normalised(rng):
    save([1, 3, 2, 2], NORMALISE, np.uint8)
    image = pixels(rng, 1, 2, 2, 3)
    np.testing.assert_array_equal(channels_last(compiled(FLAG), image), image[..., ::-1])


@pytest.mark.parametrize("swap", [False, True])
def test_yuv_is_cropped_and_converted(rng, swap):
    sizes = "src_image_size_h: 8 src_image_size_w: 6 crop: true load_start_pos_h: 2"
    colour = f"csc_switch: true rbuv_swap_switch: {swap} {matrix(YUV_TO_RGB)}"
    save([2, 3, 5, 4], f"input_format: YUV420SP_U8 {sizes} {colour}")
    buffer = pixels(rng, 2, 12, 6, 1)
    yuv = planes_to_pixels(buffer)[:, 2:7, :4, [0, 2, 1] if swap else [0, 1, 2]]
    expected = np.clip((yuv - [16, 128, 128]) @ YUV_TO_RGB.T >> 8, 0, 255)
    np.testing.assert_array_equal(channels_last(compiled(FLAG), buffer), expected)


@pytest.mark.parametrize("first", [False, True])
def test_xrgb_to_grey(rng, first):
    grey = matrix([[76, 150, 30], [0, 0, 0], [0, 0, 0]])
    config = f"input_format: XRGB8888_U8 ax_swap_switch: {first} csc_switch: true output_bias_0: 9"
    save([1, 1, 3, 3], f"{config} {grey}")
    image = pixels(rng, 1, 3, 3, 4)
    expected = np.minimum(
        (image[..., first : first + 3] @ np.array([[76], [150], [30]]) >> 8) + 9, 255
    )
    np.testing.assert_array_equal(channels_last(compiled(FLAG), image), expected)


def test_padding_is_in_output_units(rng):
    sides = "padding: true top_padding_size: 1 right_padding_size: 2 padding_value: -7"
    save(
        [1, 1, 3, 5],
        f"input_format: YUV400_U8 src_image_size_h: 2 src_image_size_w: 3 mean_chn_0: 9 {sides}",
    )
    image = pixels(rng, 1, 2, 3, 1)
    expected = np.pad(image[0, ..., 0] - 9.0, ((1, 0), (0, 2)), constant_values=-7)
    np.testing.assert_array_equal(compiled(FLAG).run([image])[0][0, 0], expected)


def test_yuv_with_image_gears(rng):
    save([1, 3, "h", "w"], "input_format: YUV420SP_U8")
    model = compiled(f'{FLAG} --input_shape=x:1,3,-1,-1 --dynamic_image_size="2,4;8,6"')
    assert json.loads(model.graph.attrs["gears"])["labels"] == [[2, 4], [8, 6]]
    for buffer in (pixels(rng, 1, 3, 4, 1), pixels(rng, 1, 12, 6, 1)):
        np.testing.assert_array_equal(channels_last(model, buffer), planes_to_pixels(buffer))


def test_the_second_input_with_batch_gears(rng):
    save([1], NORMALISE.replace("static", "static related_input_rank: 1"))
    save_model([node("Add", "s x", "y")], {"s": [], "x": ["n", 3, 2, 2]}, ["y"])
    model, image = (
        compiled(f"{FLAG} --input_shape=x:-1,3,2,2 --dynamic_batch_size=1,3"),
        pixels(rng, 3, 2, 2, 3),
    )
    result = model.run([np.float32(1), image])[0].transpose(0, 2, 3, 1)
    np.testing.assert_allclose(result, normalised(image) + 1, atol=1e-4)


@pytest.mark.parametrize(
    "content",
    [
        NORMALISE.replace("\n", "\r\n").encode("utf-8-sig"),
        NORMALISE.replace("\n", "\r").encode(),
        NORMALISE.replace(" ", "\t").encode("utf-16"),
        NORMALISE.replace("\n", " # 均值 aipp_op { 'x\n").encode("gbk"),
        NORMALISE.replace(":", "\N{FULLWIDTH COLON}").replace(" ", "\N{NO-BREAK SPACE}").encode(),
        NORMALISE.upper().encode(),
        NORMALISE.lower().replace("\n", " ").replace("aipp_op {", "aipp_op: {").encode(),
    ],
    ids=["windows", "old mac", "utf-16", "comments", "full width", "upper", "one line"],
)
def test_files_as_people_save_them(rng, content):
    save([1, 3, 2, 2], NORMALISE)
    Path("预处理 1.cfg").write_bytes(content)
    model, image = compiled("'--insert_op_conf=预处理 1.cfg'"), pixels(rng, 1, 2, 2, 3)
    np.testing.assert_allclose(channels_last(model, image), normalised(image), atol=1e-4)


@pytest.mark.parametrize(
    "config, code, words",
    [
        (
            "mean_chn0: 1",
            "E10052",
            "line 4: there is no field 'mean_chn0'. Did you mean 'mean_chn_0'",
        ),
        ("mean_chn_0: 123.5", "E10052", "line 4"),
        ("mean_chn_0: 256", "E10052", "line 4: mean_chn_0 is 256"),
        ("min_chn_0: 0,5", "E10052", "line 4"),
        ("mean_chn_0: 017", "E10052", "line 4"),
        ("crop: true\ncrop: false", "E10052", "line 5"),
        ("crop: true", "E10052", "src_image_size_h"),
        ("src_image_size_h: 6", "E10052", "line 4: the result's H is 6, but the model's is 4"),
        ("src_image_size_h: 6 crop: true load_start_pos_h: 3", "E10052", "passes the source"),
        ("related_input_rank: 1", "E10052", "line 4"),
        ("resize: true", "E10055", "line 4: resize is not supported"),
        ("aipp_op { aipp_mode: dynamic }", "E10055", "line 1: dynamic"),
        ("aipp_op { aipp_mode: static }", "E10052", "input_format is missing"),
        ("aipp_op {\naipp_mode: static", "E10052", "line 2"),
        (NORMALISE * 2, "E10052", "line 11: input 0 has two blocks"),
        ("# aipp_op", "E10052", "no aipp_op block"),
    ],
)
def test_a_bad_file_is_refused_by_line(config, code, words):
    save([1, 3, 4, 4], config if "aipp_op" in config else f"input_format: RGB888_U8\n{config}")
    result = attempt(FLAG)
    assert (result.code, words in result.out) == (code, True), result.out


@pytest.mark.parametrize(
    "flags, code",
    [
        ("--input_fp16_nodes=x", "E10034"),
        ("--input_format=ND", "E10052"),
        ("--input_shape=x:1~2,3,4,4", "E10052"),
        ("--input_shape=x:-1,3,4,4 --dynamic_dims='1;2'", "E10047"),
        ("--insert_op_conf=missing.cfg", "E10410"),
    ],
)
def test_flags_that_do_not_go_with_it(flags, code):
    save([1, 3, 4, 4], NORMALISE)
    assert attempt(f"{FLAG} {flags}").code == code
