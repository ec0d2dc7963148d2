"""Streams: independent branches, too small for threads to share, run side by side."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from ge_engine_cpu._kernels.step import Step
from ge_engine_cpu._tensors.buffers import Buffer

Wave: TypeAlias = list[list[Step]]
"""Streams that start together, each a list of steps. The next wave waits for them all."""

_SMALL = 30_000  # cycles; a larger step is better shared among all the threads
_WORTH_A_WAVE = 12_000
_LOOKAHEAD = 400  # steps
_SKIPPED_SHARE = 8


def schedule(steps: Sequence[Step], most_streams: int) -> list[Wave]:
    """Group the steps into waves, in an order that respects their dependencies.

    Among the small steps that come next, it looks for independent chains. If those are worth
    sharing and can be balanced they make one wave. Any other step is a wave by itself.
    """
    links = _links(steps)
    forks = _forks(links)
    costs = {step: step.cycles for step in steps}
    # A step whose size varies may be large.
    small = {
        step: cost + 1 for step, cost in costs.items() if isinstance(cost, int) and cost < _SMALL
    }
    pending = list(reversed(steps))
    waves: list[Wave] = []
    while pending:
        upcoming = itertools.takewhile(small.__contains__, reversed(pending))
        streams, passed_over = _branches(itertools.islice(upcoming, _LOOKAHEAD), links, forks)
        wave, loads = _balanced(streams, small, most_streams)
        if sum(loads) >= _WORTH_A_WAVE and max(loads) <= 0.75 * sum(loads):
            waves.append(wave)
            del pending[-sum(map(len, streams)) - len(passed_over) :]
            pending += reversed(passed_over)
        else:
            # One step on, a long look would give much the same answer, so skip a share of it.
            skipped = 1 + sum(map(len, streams)) // _SKIPPED_SHARE
            waves += ([[pending.pop()]] for _ in range(skipped))
    return waves


class _Links(NamedTuple):
    """A step needs each earlier step that provides something that it awaits.

    Going through buffers keeps the links linear where many steps write one that many read.
    """

    awaits: set[Buffer | Step]
    provides: list[Buffer | Step]


def _links(steps: Sequence[Step]) -> dict[Step, _Links]:
    """Each step's dependencies.

    Besides what it reads, a fill waits for the last writer of its buffer, and a step that may
    overwrite an element waits for all of them.
    """
    last_writer: dict[Buffer, Step] = {}
    links = {}
    for step in steps:
        written = [view.buffer for view in step.writes]
        awaits: set[Buffer | Step] = {view.buffer for view in step.reads}
        if not awaits and step.out.buffer in last_writer:
            awaits.add(last_writer[step.out.buffer])
        if not step.writes_each_element_once:
            awaits.update(written)
        links[step] = _Links(awaits, [step, *written])
        last_writer.update(dict.fromkeys(written, step))
    return links


def _forks(links: dict[Step, _Links]) -> set[Step]:
    """The steps that more than one later step needs."""
    awaited_by: dict[Buffer | Step, list[Step]] = defaultdict(list)
    forks = set()
    for step, (awaits, provides) in reversed(links.items()):
        if len({later for link in provides for later in awaited_by[link][:2]}) > 1:
            forks.add(step)
        for link in awaits:
            awaited_by[link].append(step)
    return forks


def _branches(
    upcoming: Iterable[Step], links: dict[Step, _Links], forks: set[Step]
) -> tuple[Wave, list[Step]]:
    """The chains among the small steps that come next, and the steps that must wait for them."""
    streams: Wave = []
    stream_of: dict[Step, list[Step]] = {}
    provided_by: dict[Buffer | Step, list[Step]] = {}  # of the steps in `streams`
    waiting: list[Step] = []
    delayed: set[Buffer | Step] = set()  # what the steps in `waiting` provide
    for step in upcoming:
        awaits, provides = links[step]
        inside = {earlier for link in awaits for earlier in provided_by.get(link, ())[:2]}
        if len(inside) > 1 or not forks.isdisjoint(inside) or not delayed.isdisjoint(awaits):
            waiting.append(step)
            delayed.update(provides)
            continue
        if not inside:
            streams.append([])
        stream_of[step] = stream_of[inside.pop()] if inside else streams[-1]
        stream_of[step].append(step)
        for link in dict.fromkeys(provides):
            provided_by.setdefault(link, []).append(step)
    return streams, waiting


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
