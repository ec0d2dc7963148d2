"""Fusing steps: a buffer with one writer and one reader that sees it whole need not exist.

A `Map` moves into the formula that reads it. The other steps take a following `Map` as their
epilogue. Copies are maps too, so results go straight into a concatenation, a padded image or the
caller's array.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ge_engine_cpu._codegen.values import I8, U8
from ge_engine_cpu._kernels.step import Map, Step
from ge_engine_cpu._tensors.buffers import Boundary, Buffer, Temporary
from ge_engine_cpu._tensors.formulas import Formula, Load, cast
from ge_engine_cpu._tensors.sizes import typical
from ge_engine_cpu._tensors.views import View, moved_view

_MOST_TERMS = 96  # in one formula; beyond that, compiling costs more than fusing saves


def without_dead_steps(steps: Sequence[Step]) -> list[Step]:
    """Remove the steps whose results nothing reads."""
    needed: set[Buffer] = set()
    kept = []
    for step in reversed(steps):
        if any(v.buffer in needed or not isinstance(v.buffer, Temporary) for v in step.writes):
            needed.update(view.buffer for view in step.reads)
            kept.append(step)
    return kept[::-1]


def without_output_copies(steps: Sequence[Step]) -> list[Step]:
    """A result that other steps read too, such as a grown cache, can lie in the caller's array."""
    homes: dict[Buffer, Buffer] = {}
    kept = []
    for step in steps:
        out, copied = step.out, step.epilogue
        if isinstance(step, Map) and isinstance(out.buffer, Boundary) and isinstance(copied, Load):
            source = copied.view.buffer
            alike = source.dtype == out.dtype and copied.view == replace(out, buffer=source)
            movable = isinstance(source, Temporary) and source not in homes
            if alike and movable and out.is_whole and copied.view.is_whole:
                homes[source] = out.buffer
                continue
        kept.append(step)

    def at_home(view: View) -> View:
        return replace(view, buffer=homes.get(view.buffer, view.buffer))

    return [
        step.with_views(at_home)
        if any(v.buffer in homes for v in (*step.writes, *step.reads))
        else step
        for step in kept
    ]


def with_borders(steps: Sequence[Step]) -> list[Step]:
    """The step that writes the middle of a padded tensor fills its borders too.

    Alone they are too small to share among threads, and all but one would wait for them.
    """
    writers: dict[Buffer, list[Step]] = defaultdict(list)
    for step in steps:
        for view in step.writes:
            writers[view.buffer].append(step)
    merged: dict[Step, Step | None] = {}
    for middle, *borders in writers.values():
        fills = all(isinstance(step, Map) and not step.reads for step in borders)
        if not (borders and fills and middle.writes_each_element_once and len(middle.writes) == 1):
            continue
        if sum(typical(step.out.size) for step in borders) <= typical(middle.out.size):
            nodes = list(dict.fromkeys(name for step in (middle, *borders) for name in step.nodes))
            merged |= dict.fromkeys(borders, None)
            merged[middle] = replace(middle, borders=borders, nodes=nodes)
    return [kept for step in steps if (kept := merged.get(step, step))]


def fuse(steps: Sequence[Step]) -> list[Step]:
    return _Fuser(steps).fused()


class _Fuser:
    """Merges each step with the writers of the buffers that only it reads.

    It goes from the last step to the first. So where a buffer has two readers that join again, as
    in `x * sigmoid(x)`, they have become one by the time that its writer is looked at.
    """

    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = dict(enumerate(steps))
        self._writers: dict[Buffer, list[int]] = defaultdict(list)
        self._readers: dict[Buffer, set[int]] = defaultdict(set)
        for number, step in self._steps.items():
            for view in step.writes:
                self._writers[view.buffer].append(number)
            for view in step.reads:
                self._readers[view.buffer].add(number)

    def fused(self) -> list[Step]:
        # Quantisations go first, so that if a buffer must remain, it is the one of bytes.
        narrowing = [number for number, step in self._steps.items() if step.out.dtype in (I8, U8)]
        for number in [*narrowing, *reversed(self._steps)]:
            while number in self._steps and self._absorb_one(number):
                pass
        return list(self._steps.values())

    def _absorb_one(self, number: int) -> bool:
        """Merge one writer into step `number`. False if none can be."""
        step, offers = self._steps[number], []
        for view in dict.fromkeys(step.reads):
            writers = self._writers[view.buffer]
            private = self._readers[view.buffer] == {number} and len(writers) == 1
            if private and isinstance(view.buffer, Temporary) and view.is_whole:
                offers.append((writers[0], view))
        # Maps first, as they may uncover more; then the latest step, whose result is the warmest.
        offers.sort(key=lambda offer: (not isinstance(self._steps[offer[0]], Map), -offer[0]))
        for earlier, view in offers:
            writer = self._steps[earlier]
            merge = _inlined if isinstance(writer, Map) else _as_epilogue
            # A step with further results stays in its place, as others may be waiting for those.
            place, gone = (earlier, number) if len(writer.writes) > 1 else (number, earlier)
            fusable = writer.out.buffer is view.buffer and writer.out.is_whole
            if not fusable or (place == earlier and not self._could_run_at(step, earlier, view)):
                continue
            merged = merge(writer, step, view)
            if merged is None or any(read.buffer is view.buffer for read in merged.reads):
                continue
            merged.nodes = list(dict.fromkeys(writer.nodes + step.nodes))
            self._steps[place] = merged
            for read in self._steps.pop(gone).reads:
                self._readers[read.buffer] = self._readers[read.buffer] - {gone} | {place}
            if place == earlier:
                writers = self._writers[merged.out.buffer]
                writers[writers.index(number)] = earlier
            return True
        return False

    def _could_run_at(self, step: Step, place: int, fused: View) -> bool:
        """Whether all that `step` reads, `fused` aside, is written before `place`."""
        others = (view.buffer for view in step.reads if view.buffer is not fused.buffer)
        return all(max(self._writers[buffer], default=-1) < place for buffer in others)


def _inlined(writer: Step, reader: Step, view: View) -> Step | None:
    """`reader` with the formula of the `Map` `writer` in place of its loads of `view`."""
    moved = _moved(writer.epilogue, writer.out, view)
    if moved is None:
        return None
    if fused_step := reader.with_loads(view, lambda formula: _substituted(formula, view, moved)):
        return fused_step
    if view not in reader.epilogue.views:
        return None
    if reader.lane_axis is not None and not _is_quick_along(reader.lane_axis, moved.views):
        return None
    fused = _substituted(reader.epilogue, view, moved)
    return replace(reader, epilogue=fused) if fused else None


def _as_epilogue(writer: Step, reader: Step, view: View) -> Step | None:
    """`writer` with the `Map` `reader`, which loads its result as `view`, as its epilogue."""
    if not isinstance(reader, Map) or not writer.takes_epilogue:
        return None
    out, moved = (
        moved_view(reader.out, view, writer.out),
        _moved(reader.epilogue, view, writer.out),
    )
    if out is None or moved is None:
        return None
    if writer.lane_axis is not None and not _is_quick_along(writer.lane_axis, [out, *moved.views]):
        return None
    fused = _substituted(moved, moved_view(view, view, writer.out), writer.epilogue)
    return replace(writer, out=out, epilogue=fused) if fused else None


def _is_quick_along(axis: int, views: Sequence[View]) -> bool:
    return all(view.is_contiguous_along(axis) or view.strides[axis] == 0 for view in views)


def _substituted(formula: Formula, view: View | None, value: Formula) -> Formula | None:
    """`formula` with `value`, rounded as storing it would, wherever it loads `view`."""
    assert view is not None
    if len(formula.terms) + len(value.terms) > _MOST_TERMS:
        return None
    stored = cast(value, view.dtype) if view.dtype.itemsize == 2 else value
    return formula.rewritten(lambda t: stored if isinstance(t, Load) and t.view == view else t)


def _moved(formula: Formula, source: View, target: View) -> Formula | None:
    """`formula` indexed like `target` instead of `source`; see `moved_view`."""
    views = {view: moved_view(view, source, target) for view in formula.views}
    found = {old: new for old, new in views.items() if new is not None}
    return formula.with_views(found.__getitem__) if len(found) == len(views) else None
