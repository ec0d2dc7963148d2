"""From JPEG files to pictures."""

import contextlib
import io
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PIL import ExifTags, ImageOps
from PIL.JpegImagePlugin import JpegImageFile

from acl._process import get_soc_name
from acl._status import AclError, Code, gives_code, gives_numbers, gives_pair
from acl.media._channels import submit
from acl.media._layouts import Layout, layout_of, round_up
from acl.media._pictures import Picture, Pixels, pictures
from acl.media._resampling import fill
from ge.graph import Array
from ge.runtime import _addresses

# By the columns and rows of pixels that share a chroma sample.
_SAMPLINGS = {(1, 1): 0, (2, 1): 1, (2, 2): 2, (1, 2): 4, (4, 1): 5}
_GREY, _UNKNOWN_SAMPLING = 3, 1000
_SIDEWAYS = (5, 6, 7, 8)  # the orientation tags that swap the width and the height


@gives_numbers(3)
def dvpp_jpeg_get_image_info(ptr: int, size: int) -> tuple[int, int, int]:
    """The width and height that decoding gives, and the number of components.

    Returns them, and then `ret`.
    """
    with _opened(_addresses.view(ptr, size)) as image:
        return *_upright_size(image), image.layers


@gives_numbers(4)
def dvpp_jpeg_get_image_info_v2(ptr: int, size: int) -> tuple[int, int, int, int]:
    """As `dvpp_jpeg_get_image_info`, and the sampling. It fails if the file does not decode.

    Returns them, and then `ret`.
    """
    with _opened(_addresses.view(ptr, size)) as image:
        info = *_upright_size(image), image.layers, _sampling(image)
        image.draft(None, (1, 1))  # reads all the data, but makes few pixels of it
        image.load()
        return info


@gives_pair(int)
def dvpp_jpeg_predict_dec_size(ptr: int, size: int, format: int) -> int:
    """The bytes that decoding into `format` needs. Returns `(result, ret)`."""
    with _opened(_addresses.view(ptr, size)) as image:
        return _decoded(image, Picture(format=format)).size


@gives_code
def dvpp_jpeg_decode_async(channel: int, ptr: int, size: int, target: int, stream: int) -> None:
    """Decode into the memory and format of `target`, and write its sizes and strides into it.

    Returns `ret`.
    """
    picture = pictures[target]
    file, memory = _addresses.view(ptr, size), picture.memory("output picture")
    layout, asked = _output_layout(picture.format), replace(picture)

    def work() -> None:
        picture.ret_code = 1
        with _opened(file) as image:
            result = _decoded(image, asked)
            strides = result.width_stride, result.height_stride
            if result.size > memory.size:
                raise ValueError(
                    f"a JPEG of {result.width} x {result.height} decodes to {result.size} bytes at "
                    f"strides {strides}, but the output picture has {memory.size}; "
                    "dvpp_jpeg_predict_dec_size gives the size"
                )
            planes = _samples(image, file, layout)
        # Programs round an odd size up to even, so the edge is repeated into the padding.
        height, width = planes[0].shape
        even = ((0, height % 2), (0, width % 2))
        planes = [np.pad(p, even, "edge") if p.shape == (height, width) else p for p in planes]
        height, width = planes[0].shape
        used = memory[: layout.size(height, *strides)]
        fill(Pixels(layout, layout.planes(used, height, width, *strides)), planes)
        picture.width, picture.height, picture.size = result.width, result.height, result.size
        picture.width_stride, picture.height_stride = strides
        picture.ret_code = 0

    submit(channel, stream, work)


@contextlib.contextmanager
def _opened(file: Array) -> Iterator[JpegImageFile]:
    try:
        with JpegImageFile(io.BytesIO(file.tobytes())) as image:
            yield image
    except (SyntaxError, OSError) as error:  # Pillow's, for a bad header and for bad data
        problem = f"the {file.size} bytes do not decode as a JPEG file: {error}"
        raise AclError(Code.UNPARSABLE_FILE, problem) from error


def _output_layout(format: int) -> Layout:
    layout = layout_of(format)
    if not layout.has_luma_plane and layout.channels != "Y":
        raise ValueError(f"the decoder gives the formats 0 to 6, not {format} ({layout.name})")
    return layout


def _decoded(image: JpegImageFile, asked: Picture) -> Picture:
    """The description of the result. As on a device, the strides asked for do not count."""
    width, height = _upright_size(image)
    strides = round_up(width, 64 if "310P" in get_soc_name() else 128), round_up(height, 16)
    size = _output_layout(asked.format).size(strides[1], *strides)
    return Picture(asked.data, size, asked.format, width, height, *strides)


def _upright_size(image: JpegImageFile) -> tuple[int, int]:
    is_sideways = image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
    return (image.height, image.width) if is_sideways else image.size


def _sampling(image: JpegImageFile) -> int:
    if image.layers != 3:
        return _GREY if image.layers == 1 else _UNKNOWN_SAMPLING
    (_, columns, rows, _), *chroma = image.layer
    steps = {(columns / across, rows / down) for _, across, down, _ in chroma}
    return next((code for step, code in _SAMPLINGS.items() if steps == {step}), _UNKNOWN_SAMPLING)


def _samples(image: JpegImageFile, file: Array, layout: Layout) -> list[Array]:
    """The upright Y, Cb and Cr planes, or Y alone. The chroma may have half the resolution."""
    if image.mode == "L":
        return _planes(image, "L")
    if image.mode != "RGB" or image.info.get("adobe_transform") == 0:  # it holds no YCbCr
        upright = ImageOps.exif_transpose(image).convert("RGB")
        return [*map(np.asarray, upright.convert("YCbCr").split())]
    if layout.chroma_step != (2, 2) or min(image.size) < 2:
        return _planes(image, "YCbCr")
    # At full size libjpeg interpolates the chroma. At half size it gives the file's own samples.
    with _opened(file) as again:
        _, *chroma = _planes(again, "YCbCr", (image.width // 2, image.height // 2))
    return [*_planes(image, "L"), *chroma]


def _planes(image: JpegImageFile, mode: str, size: tuple[int, int] | None = None) -> list[Array]:
    image.draft(mode, size)
    return [*map(np.asarray, ImageOps.exif_transpose(image).split())]
