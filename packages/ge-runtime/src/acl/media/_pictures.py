"""Descriptions of pictures, alone and in batches. A description owns no pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from acl._handles import Handles
from acl._status import gives_bare, gives_code, item_at, natural
from acl.media._layouts import Layout, layout_of
from ge.graph import Array
from ge.runtime import _addresses


class Pixels(NamedTuple):
    """A picture's memory, as one view for each channel. The views keep the memory alive."""

    layout: Layout
    planes: list[Array]


@dataclass
class Picture:
    data: int = 0
    size: int = 0
    format: int = 1
    width: int = 0
    height: int = 0
    width_stride: int = 0
    height_stride: int = 0
    ret_code: int = 0

    def memory(self, role: str) -> Array:
        """The described buffer, or as much of it as exists. `role` names it in errors."""
        if not self.data or not self.size:
            raise ValueError(f"the {role} has no memory; set its data and its size")
        return _addresses.view_up_to(self.data, self.size)

    def pixels(self, role: str) -> Pixels:
        """The picture as it is described now. Raises `ValueError` if that is inconsistent."""
        layout, memory = layout_of(self.format), self.memory(role)
        height, width = self.height, self.width
        what = f"the {role}, {layout.name} of {width} x {height},"
        if not width or not height:
            raise ValueError(f"{what} is empty; set its width and its height")
        least = layout.row_bytes(width), height if layout.has_luma_plane else 0
        strides = self.width_stride, self.height_stride
        if strides[0] < least[0] or strides[1] < least[1]:
            raise ValueError(f"{what} needs strides of at least {least}, but has {strides}")
        if (needed := layout.size(height, *strides)) > memory.size:
            raise ValueError(
                f"{what} needs {needed} bytes at strides {strides}, but has {memory.size}"
            )
        return Pixels(layout, layout.planes(memory[:needed], height, width, *strides))


pictures = Handles[Picture]("picture description")
batches = Handles[list[int]]("batch of picture descriptions")


def dvpp_create_pic_desc() -> int:
    """An empty description of an NV12 picture."""
    return pictures.add(Picture())


@gives_code
def dvpp_destroy_pic_desc(pic: int) -> None:
    """The pixels stay. Returns `ret`."""
    pictures.remove(pic)


@gives_bare(0)
def dvpp_create_batch_pic_desc(count: int) -> int:
    """A batch that owns `count` empty descriptions. On failure, `0`."""
    if natural(count, "the count") == 0:
        raise ValueError("a batch needs at least one picture")
    return batches.add([dvpp_create_pic_desc() for _ in range(count)])


@gives_code
def dvpp_destroy_batch_pic_desc(batch: int) -> None:
    """Its descriptions go with it. Returns `ret`."""
    for pic in batches.remove(batch):
        pictures.objects.pop(pic, None)


@gives_bare(0)
def dvpp_get_pic_desc(batch: int, index: int) -> int:
    """One of a batch's descriptions, which is the same each time. On failure, `0`."""
    return item_at(batches[batch], index, "picture")


def _getter(field: str, blank: int = 0) -> Callable[[int], int]:
    def get(pic: int) -> int:
        return getattr(pictures[pic], field)

    get.__name__ = get.__qualname__ = f"dvpp_get_pic_desc_{field}"
    get.__doc__ = f"The `{field}` of a picture description; {blank} for a bad handle."
    return gives_bare(blank)(get)


def _setter(field: str) -> Callable[[int, int], int]:
    def set(pic: int, value: int) -> None:
        setattr(pictures[pic], field, natural(value, f"the {field}"))

    set.__name__ = set.__qualname__ = f"dvpp_set_pic_desc_{field}"
    set.__doc__ = f"Set the `{field}` of a picture description, and give a code."
    return gives_code(set)


dvpp_get_pic_desc_data = _getter("data")
dvpp_get_pic_desc_size = _getter("size")
dvpp_get_pic_desc_format = _getter("format")
dvpp_get_pic_desc_width = _getter("width")
dvpp_get_pic_desc_height = _getter("height")
dvpp_get_pic_desc_width_stride = _getter("width_stride")
dvpp_get_pic_desc_height_stride = _getter("height_stride")
dvpp_get_pic_desc_ret_code = _getter("ret_code", blank=1)

dvpp_set_pic_desc_data = _setter("data")
dvpp_set_pic_desc_size = _setter("size")
dvpp_set_pic_desc_format = _setter("format")
dvpp_set_pic_desc_width = _setter("width")
dvpp_set_pic_desc_height = _setter("height")
dvpp_set_pic_desc_width_stride = _setter("width_stride")
dvpp_set_pic_desc_height_stride = _setter("height_stride")
