"""Pixel formats: where in a picture's memory the samples of each channel lie."""

from dataclasses import dataclass

from ge.graph import Array


@dataclass(frozen=True)
class Layout:
    """A pixel format. Its channels are Y, U and V; R, G and B; or Y alone."""

    name: str
    interleaved: str  # the repeating bytes of a row: of the only plane, or of the chroma plane
    has_luma_plane: bool = False
    chroma_step: tuple[int, int] = (1, 1)  # the rows and columns that share one chroma sample

    @property
    def channels(self) -> str:
        return "RGB" if "R" in self.interleaved else "YUV" if "U" in self.interleaved else "Y"

    @property
    def steps(self) -> list[tuple[int, int]]:
        """For each channel, the rows and columns of pixels that one sample covers."""
        return [self.chroma_step if channel in "UV" else (1, 1) for channel in self.channels]

    def row_bytes(self, width: int) -> int:
        """The least width stride."""
        columns = self.chroma_step[1]
        if self.has_luma_plane:
            return round_up(width, columns)
        return ceil_div(width, columns) * len(self.interleaved)

    def size(self, height: int, width_stride: int, height_stride: int) -> int:
        """The bytes up to the end of the last row in use."""
        if not self.has_luma_plane:
            return height * width_stride
        rows, columns = self.chroma_step
        return width_stride * height_stride + ceil_div(height, rows) * (2 * width_stride // columns)

    def planes(
        self, memory: Array, height: int, width: int, width_stride: int, height_stride: int
    ) -> list[Array]:
        """A view of each channel, without the padding. `memory` has exactly `size` bytes."""
        if self.has_luma_plane:
            luma = memory[: width_stride * height_stride].reshape(height_stride, width_stride)
            mixed = memory[luma.size :].reshape(ceil_div(height, self.chroma_step[0]), -1)
            found = {"Y": luma[:height]}
        else:
            mixed, found = memory.reshape(height, width_stride), {}
        order = self.interleaved
        found |= {c: mixed[:, order.index(c) :: len(order) // order.count(c)] for c in order}
        return [
            found[channel][:, : ceil_div(width, columns)]
            for channel, (_, columns) in zip(self.channels, self.steps, strict=True)
        ]


_LAYOUTS = [  # by their numbers
    Layout("grey", "Y"),
    Layout("NV12", "UV", True, (2, 2)),
    Layout("NV21", "VU", True, (2, 2)),
    Layout("YUV422SP", "UV", True, (1, 2)),
    Layout("YVU422SP", "VU", True, (1, 2)),
    Layout("YUV444SP", "UV", True),
    Layout("YVU444SP", "VU", True),
    *(Layout(order, order, chroma_step=(1, 2)) for order in ("YUYV", "UYVY", "YVYU", "VYUY")),
    *(Layout(order, order) for order in ("YUV", "RGB", "BGR", "ARGB", "ABGR", "RGBA", "BGRA")),
]


def layout_of(format: int) -> Layout:
    if not 0 <= format < len(_LAYOUTS):
        raise ValueError(f"{format} is not one of the pixel formats 0 to {len(_LAYOUTS) - 1}")
    return _LAYOUTS[format]


def ceil_div(number: int, divisor: int) -> int:
    return -(-number // divisor)


def round_up(number: int, multiple: int) -> int:
    return ceil_div(number, multiple) * multiple
