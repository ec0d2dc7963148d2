"""From pictures to JPEG files."""

import io
from dataclasses import dataclass

import numpy as np

from acl._handles import Handles
from acl._status import gives_code, gives_pair, natural
from acl.media._channels import submit
from acl.media._layouts import Layout, layout_of, round_up
from acl.media._pictures import pictures
from acl.media._resampling import as_image
from ge.runtime import _addresses

_BEST = 100
_SUBSAMPLINGS = {(2, 2): "4:2:0", (1, 2): "4:2:2", (1, 1): "4:4:4"}
# The bound that libjpeg-turbo gives for its own output. Noise at the best quality needs about 1.6.
_BYTES_PER_SAMPLE, _HEADER_BYTES = 2, 2048


@dataclass
class _EncoderConfig:
    quality: int = _BEST


_configs = Handles[_EncoderConfig]("encoder configuration")


def dvpp_create_jpege_config() -> int:
    """Encoder settings, with the quality 100."""
    return _configs.add(_EncoderConfig())


@gives_code
def dvpp_destroy_jpege_config(config: int) -> None:
    """Release the settings. Returns `ret`."""
    _configs.remove(config)


@gives_code
def dvpp_set_jpege_config_level(config: int, level: int) -> None:
    """Set the quality, from 1 to 100. 0 means 100. Returns `ret`."""
    if natural(level, "the level") > _BEST:
        raise ValueError(f"the level is {level}, but can be {_BEST} at most")
    _configs[config].quality = int(level) or _BEST


@gives_pair(int)
def dvpp_jpeg_predict_enc_size(source: int, config: int) -> int:
    """Bytes that are enough for the file, whatever the pixels and the quality.

    Returns `(result, ret)`.
    """
    _configs[config]
    picture = pictures[source]
    if not picture.width or not picture.height:
        raise ValueError("the input picture is empty; set its width and its height")
    area = round_up(picture.width, 16) * round_up(picture.height, 16)
    steps = _encodable(layout_of(picture.format)).steps
    samples = sum(area // (rows * columns) for rows, columns in steps)
    return samples * _BYTES_PER_SAMPLE + _HEADER_BYTES


@gives_code
def dvpp_jpeg_encode_async(
    channel: int, source: int, ptr: int, size_ptr: int, config: int, stream: int
) -> None:
    """Write a baseline JPEG file at `ptr`.

    `size_ptr` is the address of a 32-bit integer: the room going in, the file's length coming out.
    Returns `ret`.
    """
    pixels, quality = pictures[source].pixels("input picture"), _configs[config].quality
    subsampling = _SUBSAMPLINGS[_encodable(pixels.layout).chroma_step]
    length = _addresses.view(size_ptr, 4).view(np.uint32)
    memory = _addresses.view_up_to(ptr, int(length[0]))

    def work() -> None:
        file = io.BytesIO()
        as_image(pixels).save(file, "JPEG", quality=quality, subsampling=subsampling)
        if (size := file.tell()) > memory.size:
            raise ValueError(
                f"the JPEG file has {size} bytes, but there is room for {memory.size}; "
                "dvpp_jpeg_predict_enc_size gives enough"
            )
        memory[:size], length[0] = np.frombuffer(file.getvalue(), np.uint8), size

    submit(channel, stream, work)


def _encodable(layout: Layout) -> Layout:
    if layout.channels != "YUV":
        raise ValueError(f"the encoder takes the YUV formats 1 to 11, not {layout.name}")
    return layout
