"""The observer behind `--time_passes`: the model's speed with and without each third-party pass."""

from __future__ import annotations

import math
import statistics
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ge._testing_plugin._host_watch import is_third_party
from ge.error import GeError
from ge.hooks import Compilation, Event, Model, ModelBuilt, PassEnded, PassSpec, Progress
from ge.samples import read_inputs, sample_inputs
from ge.testing._activations import fitted
from ge.testing._end_to_end import Runner, runner_of
from ge.testing._running import sizes_of

_ROUND_SECONDS = 0.02  # a quicker model runs several times in a round
_SECONDS, _FEWEST_ROUNDS, _MOST_ROUNDS = 3.0, 9, 41
_NEGLIGIBLE = 0.02  # two builds of one graph differ by this much, through where their memory lies


@dataclass(frozen=True)
class Speed:
    """The speed with a pass over the speed without it, and the 95% interval of that ratio."""

    ratio: float
    low: float
    high: float
    seconds_with: float
    seconds_without: float

    @classmethod
    def of(cls, rounds: Sequence[tuple[float, float]]) -> Speed:
        """From the seconds with and without, in each round. No distribution is assumed."""
        ratios = sorted(without / with_pass for with_pass, without in rounds)
        outside = max(int(len(ratios) / 2 - 0.98 * math.sqrt(len(ratios))), 0)
        with_pass, without = (statistics.median(side) for side in zip(*rounds, strict=True))
        median = statistics.median(ratios)
        return cls(median, ratios[outside], ratios[-1 - outside], with_pass, without)

    def __str__(self) -> str:
        is_faster, is_slower = self.low > 1 + _NEGLIGIBLE, self.high < 1 - _NEGLIGIBLE
        word = "faster" if is_faster else "slower" if is_slower else "no clear difference"
        return (
            f"{word}, {self.ratio:.2f}x the speed (noise {self.low:.2f}x to {self.high:.2f}x; "
            f"{self.seconds_with * 1e3:.3g} ms with it, "
            f"{self.seconds_without * 1e3:.3g} ms without)"
        )


class PassTimer:
    """Builds the model again without each pass that rewrote something, and times both in turn.

    `given` is an `.npz` file of inputs, or empty for seeded ones.
    """

    def __init__(self, compilation: Compilation, given: str) -> None:
        self._compilation, self._given = compilation, given
        self._specs: list[PassSpec] = []
        self._heading = ""
        self.verdicts: dict[str, str] = {}
        """By the name of the pass."""

    def __call__(self, event: Event) -> None:
        if isinstance(event, PassEnded) and event.rewrites and is_third_party(event.spec):
            self._specs.append(event.spec)
        elif isinstance(event, ModelBuilt):
            self._time_all(event.model)

    def summary(self) -> list[str]:
        """Lines for the end of the compilation; none before the model is built."""
        lines = [f"  {name}: {verdict}" for name, verdict in self.verdicts.items()]
        return [self._heading, *lines] if self._heading else []

    def _time_all(self, model: Model) -> None:
        if not self._specs:
            self._heading = "No third-party pass rewrote anything, so none was timed."
            return
        graph = model.graph
        names = [value.node.name for value in graph.inputs]
        given = fitted(read_inputs([self._given], names), graph) if self._given else {}
        inputs = list(sample_inputs(graph, given=given).values())
        sizes = sizes_of(zip(graph.inputs, inputs, strict=True))
        setting = [
            *(f"{name} = {size}" for name, size in sizes.items()),
            f"threads: {model.threads}",
        ]
        self._heading = (
            f"Speed with each pass, against the model without it ({', '.join(setting)}):"
        )
        build_without = self._compilation.build_without
        assert build_without is not None
        for spec in self._specs:
            self._compilation.emit(Progress(f"Timing {spec.name}"))
            try:
                with warnings.catch_warnings(action="ignore"):  # the user has seen them once
                    other = build_without(spec.name)
                verdict = str(_measure(runner_of(model), runner_of(other), inputs))
            except GeError as error:
                verdict = f"not timed: {error}"
            self.verdicts[spec.name] = verdict


def _measure(with_pass: Runner, without: Runner, inputs: Sequence[Any]) -> Speed:
    def seconds(run: Callable[[Sequence[Any]], object], repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            run(inputs)
        return (time.perf_counter() - start) / repeats

    warm = [seconds(run, 1) for run in (with_pass, without) * 2][2:]
    repeats = math.ceil(_ROUND_SECONDS / max(warm))
    rounds: list[tuple[float, float]] = []
    end = time.perf_counter() + _SECONDS
    while len(rounds) < (_MOST_ROUNDS if time.perf_counter() < end else _FEWEST_ROUNDS):
        step = -1 if len(rounds) % 2 else 1  # each goes first in every other round
        first, second = [seconds(run, repeats) for run in (with_pass, without)[::step]][::step]
        rounds.append((first, second))
    return Speed.of(rounds)
