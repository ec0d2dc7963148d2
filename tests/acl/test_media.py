"""acl.media against Pillow, ONNX Runtime's Resize, and layouts that are written out here."""

import io

import numpy as np
import onnx.parser
import onnxruntime
import pytest
from PIL import ExifTags, Image, ImageOps

import acl
from acl import media
from tests.acl.client import ok, to_device

GREY, NV12, NV21, YUV422SP, YUV444SP, YUYV, UYVY, RGB, BGR, ARGB = 0, 1, 2, 3, 5, 7, 8, 12, 13, 14
FIELDS = ("width", "height", "width_stride", "height_stride", "size", "ret_code")


@pytest.fixture
def channel():
    handle = media.dvpp_create_channel_desc()
    ok(media.dvpp_create_channel(handle))
    yield handle
    ok(media.dvpp_destroy_channel(handle))
    ok(media.dvpp_destroy_channel_desc(handle))


def described(rows, width, height, format=NV12, height_stride=None, pic=None):
    """A description of a copy of `rows`, and a view of that copy."""
    pic, data = pic or media.dvpp_create_pic_desc(), to_device(rows.astype(np.uint8))
    fields = {"data": data, "size": rows.size, "format": format, "width": width, "height": height}
    fields |= {"width_stride": rows.shape[1], "height_stride": height_stride or height}
    for name, value in fields.items():
        ok(getattr(media, f"dvpp_set_pic_desc_{name}")(pic, value))
    return pic, acl.util.ptr_to_numpy(data, rows.shape, 2)


def blank(width, height, pic=None):
    return described(np.full((height * 3 // 2, width), 7), width, height, pic=pic)


def nv12(y, u, v, pic=None):
    """With padding that would show if it were read."""
    height, width = y.shape
    rows = np.full(((height + 6) * 3 // 2, width + 16), 255)
    chroma = rows[height + 6 :][: len(u)]
    rows[:height, :width] = y
    chroma[:, 0 : 2 * u.shape[1] : 2], chroma[:, 1 : 2 * u.shape[1] : 2] = u, v
    return described(rows, width, height, height_stride=height + 6, pic=pic)[0]


def planes_of(rows):
    height = len(rows) * 2 // 3
    return rows[:height], rows[height:, 0::2], rows[height:, 1::2]


def noise(width, height, seed=0):
    half = (height + 1) // 2, (width + 1) // 2
    rng = np.random.default_rng(seed)
    return [rng.integers(0, 256, shape, np.uint8) for shape in ((height, width), half, half)]


def photo(width, height):
    y, x = np.indices((height, width))
    return Image.fromarray(np.dstack([40 + 2 * x, 200 - 3 * y, 60 + x + y]).astype(np.uint8))


def jpeg(image, **settings):
    file = io.BytesIO()
    image.save(file, "JPEG", **{"quality": 95} | settings)
    return file.getvalue()


def decode(channel, file, format=NV12, room=None):
    source = acl.util.bytes_to_ptr(file)
    room = room or ok(media.dvpp_jpeg_predict_dec_size(source, len(file), format))
    pic, memory = described(np.zeros((1, room)), 0, 0, format)
    ok(media.dvpp_jpeg_decode_async(channel, source, len(file), pic, 0))
    code = acl.rt.synchronize_stream(0)
    return code, [getattr(media, f"dvpp_get_pic_desc_{name}")(pic) for name in FIELDS], memory[0]


def resized(plane, shape, mode="linear", coordinates="half_pixel"):
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["": 18]>
        m (float[h, w] x, int64[2] size) => (float[a, b] y) {{ y = Resize <mode = "{mode}",
        nearest_mode = "floor", coordinate_transformation_mode = "{coordinates}">
        (x, , , size) }}""")
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {"x": np.float32(plane), "size": np.int64(shape)})[0]


def assert_near(found, expected, tolerance=0.51):
    np.testing.assert_allclose(np.float32(found), np.float32(expected), atol=tolerance, rtol=0)


def fails(code, words):
    assert code != 0
    assert words in acl.get_recent_err_msg()


def test_memory_is_aligned_zeroed_and_padded():
    address = ok(media.dvpp_malloc(33))
    assert address % 128 == 0
    assert acl.util.ptr_to_bytes(address, 96) == bytes(96)
    ok(media.dvpp_free(address))
    fails(media.dvpp_free(address), "freed already")


@pytest.mark.parametrize("size", [(72, 40), (45, 33), (1, 1)])
@pytest.mark.parametrize(
    ("mode", "settings", "components", "sampling"),
    [
        ("RGB", {"subsampling": "4:2:0"}, 3, 2),
        ("RGB", {"subsampling": "4:2:2"}, 3, 1),
        ("RGB", {"subsampling": "4:4:4", "progressive": True}, 3, 0),
        ("RGB", {"keep_rgb": True}, 3, 0),
        ("L", {}, 1, 3),
        ("CMYK", {}, 4, 1000),
    ],
)
def test_any_jpeg_decodes_to_nv12(channel, size, mode, settings, components, sampling):
    file, (width, height) = jpeg(photo(*size).convert(mode), **settings), size
    info = media.dvpp_jpeg_get_image_info_v2(acl.util.bytes_to_ptr(file), len(file))
    assert info == (width, height, components, sampling, 0)

    code, fields, memory = decode(channel, file)
    rows = -(-height // 16) * 16
    assert (code, fields) == (0, [width, height, 128, rows, 128 * rows * 3 // 2, 0])
    expected = np.asarray(Image.open(io.BytesIO(file)).convert("RGB").convert("YCbCr"))
    y, u, v = planes_of(memory.reshape(-1, 128))
    assert_near(y[:height, :width], expected[..., 0], 2)
    for plane, channel in ((u, 1), (v, 2)):
        assert_near(plane.repeat(2, 0).repeat(2, 1)[:height, :width], expected[..., channel], 5)
    if width % 2:  # programs read the size rounded up
        assert (y[:height, width] == y[:height, width - 1]).all()


@pytest.mark.parametrize(("format", "rows"), [(GREY, 16), (NV21, 24), (YUV422SP, 32), (5, 48)])
def test_the_decoders_other_formats(channel, format, rows):
    flat = Image.new("YCbCr", (20, 10), (150, 90, 200))
    code, _, memory = decode(channel, jpeg(flat), format)
    assert (code, memory.size) == (0, 128 * rows)
    assert_near(memory[:20], 150, 1)
    if format != GREY:
        assert_near(memory[128 * 16 :][:20], ([200, 90] if format == NV21 else [90, 200]) * 10, 1)


def test_the_decoder_takes_its_stride_from_the_chips_name(channel, monkeypatch):
    monkeypatch.setenv("GE_SOC_NAME", "Ascend310P3")
    assert decode(channel, jpeg(photo(40, 20)))[1][:5] == [40, 20, 64, 32, 64 * 48]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_orientation_tag_is_applied(channel, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    file = jpeg(photo(48, 32), exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("YCbCr"))
    _, (width, height, *_), memory = decode(channel, file)
    y, u, _ = planes_of(memory.reshape(-1, 128))
    assert_near(y[:height, :width], expected[..., 0], 2)
    assert_near(u[: height // 2, : width // 2], expected[::2, ::2, 1], 5)


def test_a_failed_decode_writes_nothing_and_says_why(channel):
    file = jpeg(photo(72, 40))
    for data, room, words in [
        (file, 72 * 60, "decodes to 9216 bytes"),
        (file[:-200], 9216, "truncated"),
        (b"\x89PNG" + file, 9216, "not a JPEG"),
    ]:
        code, fields, memory = decode(channel, data, room=room)
        fails(code, words)
        assert fields[-1] != 0 and not memory.any()
    assert media.dvpp_jpeg_get_image_info(acl.util.bytes_to_ptr(b"no"), 2) == (0, 0, 0, 100006)
    assert media.dvpp_jpeg_get_image_info_v2(acl.util.bytes_to_ptr(file), len(file) - 200)[-1]


@pytest.mark.parametrize("size", [(16, 10), (98, 74)])
@pytest.mark.parametrize(
    ("mode", "oracle"),
    [
        (0, ("linear", "half_pixel")),
        (1, ("linear", "half_pixel")),
        (2, ("nearest", "asymmetric")),
        (3, ("linear", "asymmetric")),
        (4, ("nearest", "asymmetric")),
    ],
)
def test_resizing(channel, stream, size, mode, oracle):
    planes, (target, rows) = noise(45, 33), blank(*size)
    config = media.dvpp_create_resize_config()
    ok(media.dvpp_set_resize_config_interpolation(config, mode))
    assert media.dvpp_get_resize_config_interpolation(config) == mode
    ok(media.dvpp_vpc_resize_async(channel, nv12(*planes), target, config, stream))
    ok(acl.rt.synchronize_stream(stream))
    for found, plane in zip(planes_of(rows), planes, strict=True):
        assert_near(found, resized(plane, found.shape, *oracle))


@pytest.mark.parametrize(
    ("format", "pixels"),
    [
        (YUYV, [76, 85, 76, 255]),
        (UYVY, [85, 76, 255, 76]),
        (11, [76, 85, 255] * 2),
        (RGB, [255, 0, 0] * 2),
        (BGR, [0, 0, 255] * 2),
        (ARGB, [9, 255, 0, 0] * 2),
    ],
)
def test_red_in_a_packed_format_becomes_red_in_nv12(channel, format, pixels):
    source, _ = described(np.tile(pixels, (6, 8)), 16, 6, format)
    target, rows = blank(8, 4)
    ok(media.dvpp_vpc_resize_async(channel, source, target, media.dvpp_create_resize_config(), 0))
    ok(acl.rt.synchronize_stream(0))
    for found, level in zip(planes_of(rows), (76, 85, 255), strict=True):
        assert_near(found, level, 1)


def test_a_paste_takes_its_settings_at_once_and_its_pixels_in_turn(channel, stream, gate):
    planes, (target, rows) = noise(32, 16), blank(48, 20)
    source = nv12(*planes)
    crop, paste = (
        media.dvpp_create_roi_config(4, 19, 2, 9),
        media.dvpp_create_roi_config(0, 1, 0, 1),
    )
    ok(media.dvpp_set_roi_config(paste, 16, 31, 6, 13))
    ok(media.dvpp_vpc_crop_and_paste_async(channel, source, target, crop, paste, stream))
    ok(media.dvpp_set_roi_config(paste, 0, 1, 0, 1))
    ok(media.dvpp_free(media.dvpp_get_pic_desc_data(source)))
    ok(media.dvpp_destroy_pic_desc(source))
    assert (rows == 7).all()
    gate.set()
    ok(acl.rt.synchronize_stream(stream))
    for found, plane, step in zip(planes_of(rows), planes, (1, 2, 2), strict=True):
        expected = np.full(found.shape, 7)
        part = plane[2 // step : 10 // step, 4 // step : 20 // step]
        expected[6 // step : 14 // step, 16 // step : 32 // step] = part
        assert_near(found, expected)


@pytest.mark.parametrize("pastes", [False, True])
def test_a_batch_crops_each_input_as_often_as_its_count_says(channel, pastes):
    sources, targets = media.dvpp_create_batch_pic_desc(2), media.dvpp_create_batch_pic_desc(3)
    images = [noise(32, 16, seed) for seed in range(2)]
    for index, planes in enumerate(images):
        nv12(*planes, pic=media.dvpp_get_pic_desc(sources, index))
    results = [blank(16, 8, media.dvpp_get_pic_desc(targets, i))[1] for i in range(3)]
    regions = [[media.dvpp_create_roi_config(left, left + 15, 0, 7) for left in (0, 16, 8)]]
    regions += [[media.dvpp_create_roi_config(0, 15, 0, 7)] * 3] * pastes
    call = media.dvpp_vpc_batch_crop_and_paste_async if pastes else media.dvpp_vpc_batch_crop_async
    fails(call(channel, sources, [1, 1], targets, *regions, 0)[1], "add up to 2")
    assert ok(call(channel, sources, [2, 1], targets, *regions, 0)) == targets
    ok(acl.rt.synchronize_stream(0))
    for rows, (image, left) in zip(results, [(0, 0), (0, 16), (1, 8)], strict=True):
        assert_near(rows[:8], images[image][0][:8, left : left + 16])
    ok(media.dvpp_destroy_batch_pic_desc(targets))
    assert media.dvpp_get_pic_desc(targets, 0) == 0


def test_bad_descriptions_are_refused_before_anything_is_queued(channel):
    whole = media.dvpp_create_roi_config(0, 15, 0, 7)

    def crop(region=whole, through=channel, **changes):
        source, target = blank(16, 8)[0], blank(16, 8)[0]
        for name, value in changes.items():
            ok(getattr(media, f"dvpp_set_pic_desc_{name}")(source, value))
        return media.dvpp_vpc_crop_async(through, source, target, region, 0)

    fails(crop(width_stride=8), "needs strides of at least (16, 8)")
    fails(crop(size=100), "needs 192 bytes")
    fails(crop(height_stride=64, size=10**6), "but has 192")
    fails(crop(data=0), "has no memory")
    fails(crop(width=0), "is empty")
    fails(crop(format=99), "pixel formats")
    fails(crop(media.dvpp_create_roi_config(0, 16, 0, 8)), "both ends count")
    fails(crop(through=media.dvpp_create_channel_desc()), "not open")
    assert media.dvpp_create_roi_config(8, 0, 0, 7) == 0
    ok(crop())


def encode(channel, source, level, room=None):
    config = media.dvpp_create_jpege_config()
    ok(media.dvpp_set_jpege_config_level(config, level))
    length = np.int32([room or ok(media.dvpp_jpeg_predict_enc_size(source, config))])
    address = ok(media.dvpp_malloc(length[0]))
    ok(media.dvpp_jpeg_encode_async(channel, source, address, length.ctypes.data, config, 0))
    return acl.rt.synchronize_stream(0), acl.util.ptr_to_bytes(address, length[0])


def test_noise_fits_the_predicted_size_and_survives_the_round_trip(channel):
    planes = [plane // 128 * 255 for plane in noise(128, 48)]
    code, file = encode(channel, nv12(*planes), 100)
    assert code == 0
    for found, plane in zip(
        planes_of(decode(channel, file)[2].reshape(-1, 128)), planes, strict=True
    ):
        assert_near(found, plane, 2)
    assert len(encode(channel, nv12(*planes), 30)[1]) < len(file) / 2
    fails(encode(channel, nv12(*planes), 100, room=500)[0], "room for 500")


def test_packed_422_is_encoded(channel):
    source, _ = described(np.tile([85, 76, 255, 76], (32, 16)), 32, 32, UYVY)
    assert_near(Image.open(io.BytesIO(encode(channel, source, 0)[1])), [[[254, 0, 0]] * 32] * 32, 2)
