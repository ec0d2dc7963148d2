"""The sliding windows of convolutions and pools, from TensorFlow's attributes."""

import itertools
from collections.abc import Sequence
from typing import Any, TypeVar

from ge.graph import Dim
from ge.ops import Term
from ge.ops.families import Window
from ge_tensorflow.conversion import Conversion

T = TypeVar("T")


def spatial(items: Sequence[T], layout: str) -> tuple[T, ...]:
    """Of one item for each axis, those of the spatial axes."""
    if len(items) != len(layout):
        raise ValueError(f"{list(items)} must have an entry for each axis of {layout}")
    return tuple(item for item, letter in zip(items, layout, strict=True) if letter in "DHW")


def window_of(
    c: Conversion,
    layout: str,
    shape: Sequence[Dim],
    kernel: Sequence[Dim],
    strides: Sequence[int],
    dilations: Sequence[int] | None = None,
) -> Window:
    """The window over an image of this shape, with the node's `padding`."""
    padding, explicit = c.attrs["padding"], [0, 0] * len(layout)
    if padding not in ("SAME", "VALID", "EXPLICIT"):
        raise ValueError(f"its padding is {padding!r}, not SAME, VALID or EXPLICIT")
    if padding == "EXPLICIT":
        explicit = c.attrs["explicit_paddings"]
    pads = spatial(list(zip(explicit[::2], explicit[1::2], strict=True)), layout)
    steps = spatial(strides, layout), spatial(dilations or [1] * len(layout), layout)
    return Window(tuple(kernel), *steps, pads).padded(padding, spatial(shape, layout))


def fixed_pads(window: Window) -> list[Any] | None:
    """[top, bottom, left, right], unless they depend on the size of the image."""
    pads = [amount for pair in window.pads for amount in pair]
    return pads if all(isinstance(amount, int) for amount in pads) else None


def taps(c: Conversion, x: Term, window: Window, filler: Any) -> list[Term]:
    """For each place in the window, what it sees of a channels-last image at every position."""
    counts = window.positions(x.shape[1:-1])
    amounts = [0, 0, *(amount for pair in window.pads for amount in pair), 0, 0]
    padded = c.PadV2(x, c.term(amounts).reshape(x.rank, 2), filler)
    found = []
    kernel: Any = window.kernel
    for place in itertools.product(*map(range, kernel)):
        starts = [tap * step for tap, step in zip(place, window.dilations, strict=True)]
        ends = [a + n * step for a, n, step in zip(starts, counts, window.strides, strict=True)]
        axes = list(range(1, x.rank - 1))
        found.append(c.StridedSliceV2(padded, starts, ends, axes, list(window.strides)))
    return found
