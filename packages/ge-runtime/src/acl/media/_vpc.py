"""Resizing, cropping and pasting: the work of a device's vision preprocessing core (VPC)."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

from acl._handles import Handles
from acl._status import gives_bare, gives_code, gives_pair, natural
from acl.media._channels import submit
from acl.media._pictures import Pixels, batches, pictures
from acl.media._resampling import Interpolation, draw


@dataclass(frozen=True)
class _Region:
    """Both ends are inclusive."""

    left: int
    right: int
    top: int
    bottom: int

    def __post_init__(self) -> None:
        left, right, top, bottom = (natural(end, "a region's edge") for end in astuple(self))
        if left > right or top > bottom:
            raise ValueError(f"{self} is empty; the order is left, right, top, bottom")

    def __str__(self) -> str:
        return f"the region of columns {self.left}..{self.right} and rows {self.top}..{self.bottom}"


@dataclass
class _ResizeConfig:
    interpolation: Interpolation = Interpolation.DEFAULT


_regions = Handles[_Region]("region")
_configs = Handles[_ResizeConfig]("resize configuration")


@gives_bare(0)
def dvpp_create_roi_config(left: int, right: int, top: int, bottom: int) -> int:
    """A region that includes both ends: a whole picture is `0, w - 1, 0, h - 1`.

    On failure, `0`.
    """
    return _regions.add(_Region(left, right, top, bottom))


@gives_code
def dvpp_set_roi_config(roi: int, left: int, right: int, top: int, bottom: int) -> None:
    """Move a region. Work that is queued keeps the old one. Returns `ret`."""
    _regions[roi]
    _regions.objects[roi] = _Region(left, right, top, bottom)


@gives_code
def dvpp_destroy_roi_config(roi: int) -> None:
    """Release a region. Returns `ret`."""
    _regions.remove(roi)


def dvpp_create_resize_config() -> int:
    """Settings with the default interpolation, which is bilinear."""
    return _configs.add(_ResizeConfig())


@gives_code
def dvpp_destroy_resize_config(config: int) -> None:
    """Release the settings. Returns `ret`."""
    _configs.remove(config)


@gives_code
def dvpp_set_resize_config_interpolation(config: int, mode: int) -> None:
    """0 and 1 are OpenCV's bilinear, 2 its nearest; 3 and 4 are those of TensorFlow 1.

    Returns `ret`.
    """
    _configs[config].interpolation = Interpolation(mode)


@gives_bare(0)
def dvpp_get_resize_config_interpolation(config: int) -> int:
    """The mode that was set, or 0. On failure, `0`."""
    return _configs[config].interpolation.value


@gives_code
def dvpp_vpc_resize_async(channel: int, source: int, target: int, config: int, stream: int) -> None:
    """Stretch the whole of `source` over the whole of `target`. Returns `ret`."""
    _queue(channel, stream, [(source, None, target, None)], _configs[config].interpolation)


@gives_code
def dvpp_vpc_crop_async(channel: int, source: int, target: int, crop: int, stream: int) -> None:
    """Stretch the region `crop` over the whole of `target`. Returns `ret`."""
    _queue(channel, stream, [(source, _regions[crop], target, None)])


@gives_code
def dvpp_vpc_crop_and_paste_async(
    channel: int, source: int, target: int, crop: int, paste: int, stream: int
) -> None:
    """Stretch the region `crop` over the region `paste`, and leave the rest of `target` alone.

    Returns `ret`.
    """
    _queue(channel, stream, [(source, _regions[crop], target, _regions[paste])])


@gives_code
def dvpp_vpc_crop_resize_paste_async(
    channel: int, source: int, target: int, crop: int, paste: int, config: int, stream: int
) -> None:
    """As `dvpp_vpc_crop_and_paste_async`, with the interpolation of `config`. Returns `ret`."""
    mode = _configs[config].interpolation
    _queue(channel, stream, [(source, _regions[crop], target, _regions[paste])], mode)


@gives_pair(int)
def dvpp_vpc_batch_crop_async(
    channel: int,
    sources: int,
    counts: Sequence[int],
    targets: int,
    crops: Sequence[int],
    stream: int,
) -> int:
    """Crop `counts[i]` regions from source i, each into the next target. The result is `targets`.

    Returns `(result, ret)`.
    """
    _queue(channel, stream, _batch_jobs(sources, counts, targets, crops, [None] * len(crops)))
    return targets


@gives_pair(int)
def dvpp_vpc_batch_crop_and_paste_async(
    channel: int,
    sources: int,
    counts: Sequence[int],
    targets: int,
    crops: Sequence[int],
    pastes: Sequence[int],
    stream: int,
) -> int:
    """As `dvpp_vpc_batch_crop_async`, into one region of each target. Returns `(result, ret)`."""
    places = [_regions[paste] for paste in pastes]
    _queue(channel, stream, _batch_jobs(sources, counts, targets, crops, places))
    return targets


_Job = tuple[int, _Region | None, int, _Region | None]
"""A source and a target, each with its region, or None for the whole picture."""


def _batch_jobs(
    sources: int,
    counts: Sequence[int],
    targets: int,
    crops: Sequence[int],
    pastes: Sequence[_Region | None],
) -> list[_Job]:
    inputs, outputs = batches[sources], batches[targets]
    if len(counts) != len(inputs):
        raise ValueError(f"there are {len(counts)} counts for {len(inputs)} input pictures")
    total = sum(natural(count, "a count") for count in counts)
    for what, items in (("output pictures", outputs), ("crops", crops), ("pastes", pastes)):
        if len(items) != total:
            raise ValueError(f"the counts add up to {total}, but there are {len(items)} {what}")
    repeated = [pic for pic, count in zip(inputs, counts, strict=True) for _ in range(count)]
    return list(zip(repeated, [_regions[crop] for crop in crops], outputs, pastes, strict=True))


def _queue(
    channel: int, stream: int, jobs: Sequence[_Job], mode: Interpolation = Interpolation.DEFAULT
) -> None:
    pairs = [
        (_part(source, crop, "input picture"), _part(target, paste, "output picture"))
        for source, crop, target, paste in jobs
    ]
    for _, target in pairs:
        if "A" in target.layout.interleaved:
            raise ValueError(f"{target.layout.name} is a format for inputs only")

    def work() -> None:
        for source, target in pairs:
            draw(source, target, mode)

    submit(channel, stream, work)


def _part(pic: int, region: _Region | None, role: str) -> Pixels:
    layout, planes = whole = pictures[pic].pixels(role)
    if region is None:
        return whole
    height, width = planes[0].shape
    if region.right >= width or region.bottom >= height:
        raise ValueError(f"{region} leaves the {role} of {width} x {height}; both ends count")
    left, right, top, bottom = astuple(region)
    parts = [
        plane[top // rows : bottom // rows + 1, left // columns : right // columns + 1]
        for plane, (rows, columns) in zip(planes, layout.steps, strict=True)
    ]
    return Pixels(layout, parts)
