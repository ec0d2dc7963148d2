"""Streams: independent branches, too small for threads to share, run side by side."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._tensors.buffers import Buffer

Wave: TypeAlias = list[list[Step]]
"""Streams that start together, each a list of steps. The next wave waits for them all."""

_SMALL = 30_000  # cycles; a larger step is better shared among all the threads
_WORTH_A_WAVE = 12_000
_LOOKAHEAD = 400  # steps


def schedule(steps: Sequence[Step], most_streams: int) -> list[Wave]:
    needs, needed_by = _dependencies(steps)
    costs = {step: step.cycles for step in steps}
    # A step whose size varies may be large.
    small = {
        step: cost + 1 for step, cost in costs.items() if isinstance(cost, int) and cost < _SMALL
    }
    pending = list(reversed(steps))
    waves: list[Wave] = []
    while pending:
        upcoming = itertools.takewhile(small.__contains__, reversed(pending))
        streams, passed_over = _branches(itertools.islice(upcoming, _LOOKAHEAD), needs, needed_by)
        wave, loads = _balanced(streams, small, most_streams)
        if sum(loads) >= _WORTH_A_WAVE and max(loads) <= 0.75 * sum(loads):
            waves.append(wave)
            del pending[-sum(map(len, streams)) - len(passed_over) :]
            pending += reversed(passed_over)
        else:
            waves.append([[pending.pop()]])
    return waves


def _dependencies(steps: Sequence[Step]) -> tuple[dict[Step, set[Step]], dict[Step, set[Step]]]:
    """A fill, which reads nothing, stays behind the last writer of its buffer. A step that may
    write an element again stays behind them all."""
    writers: dict[Buffer, list[Step]] = defaultdict(list)
    needs, needed_by = {}, defaultdict(set)
    for step in steps:
        needs[step] = {writer for view in step.reads for writer in writers[view.buffer]}
        if not step.reads:
            needs[step].update(writers[step.out.buffer][-1:])
        if not step.writes_each_element_once:
            needs[step].update(writer for view in step.writes for writer in writers[view.buffer])
        for earlier in needs[step]:
            needed_by[earlier].add(step)
        for view in step.writes:
            writers[view.buffer].append(step)
    return needs, needed_by


def _branches(
    upcoming: Iterable[Step], needs: dict[Step, set[Step]], needed_by: dict[Step, set[Step]]
) -> tuple[Wave, list[Step]]:
    """The chains among the small steps that come next, and the steps that must wait for them."""
    streams: Wave = []
    stream_of: dict[Step, list[Step]] = {}
    waiting: dict[Step, None] = {}
    for step in upcoming:
        inside = [earlier for earlier in needs[step] if earlier in stream_of]
        forks = any(len(needed_by[earlier]) > 1 for earlier in inside)
        if forks or len(inside) > 1 or not needs[step].isdisjoint(waiting):
            waiting[step] = None
            continue
        if not inside:
            streams.append([])
        stream_of[step] = stream_of[inside[0]] if inside else streams[-1]
        stream_of[step].append(step)
    return streams, list(waiting)


def _balanced(streams: Wave, costs: dict[Step, int], most: int) -> tuple[Wave, list[int]]:
    """At most `most` streams, and their costs. The longest first, each joins the least loaded."""
    merged: Wave = [[] for _ in streams[:most]]
    loads = [0] * len(merged)
    totals = [(sum(costs[step] for step in stream), stream) for stream in streams]
    for total, stream in sorted(totals, key=lambda pair: -pair[0]):
        lightest = loads.index(min(loads))
        merged[lightest] += stream
        loads[lightest] += total
    return merged, loads
