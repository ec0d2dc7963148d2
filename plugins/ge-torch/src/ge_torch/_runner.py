"""Running a translation, with the weights of the moment as its constants."""

import functools
import threading
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx

from ge import compiler
from ge.hooks import Model, Options
from ge_torch._options import HASH_WEIGHTS
from ge_torch._tensors import to_array, to_tensor
from ge_torch._translation import Feed, Translation
from ge_torch._weights import Snapshot, stamp

_STEADY_CALLS = 16  # a weight that lasts this long was worth packing
_PATIENCE = 3  # packings in a row that were not, after which the weight becomes an input


@dataclass
class _Build:
    model: Model
    inputs: list[int]  # slots
    packed: Snapshot
    calls: int = 0


class Runner:
    """Dynamo passes weights as arguments, and uses one graph for all modules of a class.

    So there is a model for each set of weights, which lasts until one of them changes or is freed.
    """

    def __init__(
        self,
        name: str,
        options: Options,
        weights: Collection[fx.Node],
        translation: Translation,
        feeds: Sequence[Feed],
    ) -> None:
        self._name, self._options = name, options
        self._translation, self._feeds = translation, feeds
        self._trusts_versions = not HASH_WEIGHTS.is_on(options)
        self._weights = [
            slot
            for slot, feed in enumerate(feeds)
            if feed.source in weights and all(isinstance(size, int) for size in feed.value.shape)
        ]
        self._builds: dict[tuple[int, ...], _Build] = {}
        self._wasted: Counter[int] = Counter()  # packings in a row, by slot
        self._restless: list[int] = []  # weights that are inputs until they settle
        self._last_seen: list[tuple[int, ...]] = []
        self._calm_calls, self._calm_needed = 0, _STEADY_CALLS
        self._lock = threading.RLock()

    def __call__(self, *args: Any) -> list[torch.Tensor]:
        with self._lock:
            build = self._build_for(args)
            if build.model.threads != (threads := torch.get_num_threads()):
                build.model.threads = threads
        arrays = [self._feeds[slot].convert(args[slot]) for slot in build.inputs]
        return [*map(to_tensor, build.model.run(arrays))]

    def _build_for(self, args: Sequence[Any]) -> _Build:
        if self._restless:
            self._watch_restless(args)
        build = self._builds.get(key := self._key(args))
        if build is not None and (changed := build.packed.changed(args)):
            self._discard(key, *changed)
            build = None
        if build is None:
            self._reconsider()
            key = self._key(args)
            build = self._builds[key] = self._compile(key, args)
        build.calls += 1
        return build

    def _key(self, args: Sequence[Any]) -> tuple[int, ...]:
        return tuple([id(args[slot]) for slot in self._weights])

    def _discard(self, key: tuple[int, ...], *slots: int) -> None:
        if build := self._builds.pop(key, None):
            for slot in slots:
                self._wasted[slot] = self._wasted[slot] + 1 if build.calls < _STEADY_CALLS else 0

    def _reconsider(self) -> None:
        if restless := [slot for slot in self._weights if self._wasted[slot] >= _PATIENCE]:
            self._weights = [slot for slot in self._weights if slot not in restless]
            self._restless += restless
            self._builds.clear()

    def _watch_restless(self, args: Sequence[Any]) -> None:
        seen = [stamp(args[slot]) for slot in self._restless]
        self._calm_calls = self._calm_calls + 1 if seen == self._last_seen else 0
        self._last_seen = [*seen]
        if self._calm_calls >= self._calm_needed:
            self._weights, self._restless = sorted(self._weights + self._restless), []
            self._calm_calls = 0
            self._calm_needed *= 2  # some writes leave no trace here, so this may be a mistake
            self._wasted.clear()
            self._builds.clear()

    def _compile(self, key: tuple[int, ...], args: Sequence[Any]) -> _Build:
        weights = {slot: args[slot] for slot in self._weights}
        snapshot = Snapshot(weights, functools.partial(self._discard, key), self._trusts_versions)
        inputs = [slot for slot in range(len(args)) if slot not in weights]
        constants = {self._feeds[slot].value: to_array(tensor) for slot, tensor in weights.items()}
        values = [self._feeds[slot].value for slot in inputs]
        graph = self._translation.instantiate(self._name, values, constants)
        return _Build(compiler.compile(graph, self._options, cache=True), inputs, snapshot)
