"""Where the batch, channel and spatial axes of an image lie."""

from collections.abc import Sequence
from typing import TypeVar

from ge.graph import Array, Format
from ge.ops import Operator

T = TypeVar("T")

_CHANNELS_LAST = {
    Format.FORMAT_NCHW: False,
    Format.FORMAT_NCDHW: False,
    Format.FORMAT_NHWC: True,
    Format.FORMAT_NDHWC: True,
}


def image_axes(op: Operator, rank: int, port: int = 0) -> tuple[int, ...]:
    """The positions of batch, channel and the spatial axes of an input.

    The port's format decides; failing that the attribute `data_format`; else channels are first.
    """
    if rank < 2:
        raise ValueError(f"it needs a batch axis and a channel axis, but the rank is {rank}")
    last = _CHANNELS_LAST.get(op.node.input_format(port))
    if last is None:
        last = names_channels_last(getattr(op, "data_format", "NCHW"))
    return (0, rank - 1, *range(1, rank - 1)) if last else tuple(range(rank))


def image_format(axes: Sequence[int]) -> Format:
    """The format that makes `image_axes` give `axes`."""
    return Format.FORMAT_NCHW if axes[1] == 1 else Format.FORMAT_NHWC


def names_channels_last(data_format: str) -> bool:
    if data_format not in ("NCHW", "NCDHW", "ND", "NHWC", "NDHWC"):
        raise ValueError(f"data_format {data_format!r} is none of NCHW, NHWC, NCDHW and NDHWC")
    return data_format.endswith("C")


def picked(items: Sequence[T], axes: Sequence[int]) -> tuple[T, ...]:
    """`items`, one for each axis, in the order of `axes`."""
    if len(items) != len(axes):
        raise ValueError(f"{list(items)} must have {len(axes)} entries")
    return tuple(items[axis] for axis in axes)


def placed(items: Sequence[T], axes: Sequence[int]) -> tuple[T, ...]:
    """The inverse of `picked`."""
    return tuple(items[axes.index(position)] for position in range(len(axes)))


def restored(array: Array, axes: Sequence[int]) -> Array:
    """The inverse of `array.transpose(axes)`."""
    return array.transpose(placed(range(array.ndim), axes))
