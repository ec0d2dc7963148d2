"""What plugins fill when a registration hook calls them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from ge.error import PluginError

if TYPE_CHECKING:
    from ge.hooks._compilation import PassRun
    from ge.hooks._discovery import Plugin


@dataclass(frozen=True)
class Origin:
    """Where something comes from: a distribution with its version, or a file."""

    name: str
    version: str = ""

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()


class Named(Protocol):
    @property
    def name(self) -> str: ...


T = TypeVar("T", bound=Named)


class Registry(Generic[T]):
    """Things with unique names, in the order added, each with its origin."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.origin = Origin("this program")  # of the plugin that is being called
        self.origins: dict[str, Origin] = {}
        self.failures: list[Plugin] | None = None  # a list, to collect failures and not raise them
        self._items: dict[str, T] = {}

    def report(self, plugin: Plugin) -> None:
        """Raise `PluginError` if `plugin` failed to load, unless failures are being collected."""
        if self.failures is None:
            plugin.check()
        elif plugin.error is not None:
            self.failures.append(plugin)

    def add(self, item: T, origin: Origin | None = None) -> None:
        """Add an item under its `name`. Raises `PluginError` if another has that name."""
        origin = origin or self.origin
        if item.name in self._items:
            raise PluginError(
                f"the {self.kind} name {item.name!r} is used by {self.origins[item.name]} and "
                f"by {origin}. Rename one, or leave a distribution out with "
                "GE_DISABLE_PLUGINS=NAME.",
                code="E13029",
            )
        self._items[item.name], self.origins[item.name] = item, origin

    def get(self, name: str) -> T | None:
        """The item of this name, or None."""
        return self._items.get(name)

    def __iter__(self) -> Iterator[T]:
        return iter(self._items.values())


class PassStage(Enum):
    """When a pass runs, in order."""

    BEFORE_INFER_SHAPE = "BeforeInferShape"
    AFTER_INFER_SHAPE = "AfterInferShape"
    AFTER_BUILTIN_FUSION_PASS = "AfterBuiltinFusionPass"
    AFTER_ORIGIN_GRAPH_OPTIMIZE = "AfterOriginGraphOptimize"


@dataclass(frozen=True)
class PassSpec:
    """A pass as the compiler sees it."""

    name: str
    stage: PassStage | None  # None: with folding and the built-in fusions, between stages 2 and 3
    apply: Callable[[PassRun], None]
    origin: Origin
    cls: type | None = None

    def __str__(self) -> str:
        return f"pass {self.name!r} (from {self.origin})"


class PassRegistry(Registry[PassSpec]):
    """Takes pass classes: any class with a class method `__ge_apply__(run)`, as `ge.passes` has."""

    def __init__(self) -> None:
        super().__init__("pass")

    def add(self, item: Any, origin: Origin | None = None) -> None:
        """Add a class that `register_fusion_pass` or `register_decompose_pass` decorated."""
        descriptor = getattr(item, "__ge_pass_descriptor__", None)
        if descriptor is None or descriptor.cls is not item:
            raise TypeError(f"{item!r} has no name or stage; decorate it with register_fusion_pass")
        self._add(item, descriptor.pass_name, descriptor.stage, origin)

    def add_fusion(self, cls: type, origin: Origin | None = None) -> None:
        """Add an undecorated class, under its own name, to the built-in fusion step."""
        self._add(cls, cls.__name__, None, origin)

    def _add(self, cls: Any, name: str, stage: PassStage | None, origin: Origin | None) -> None:
        known = self.get(name)
        if known is None or known.cls is not cls:  # one class may be found by several routes
            origin = origin or self.origin
            super().add(PassSpec(name, stage, cls.__ge_apply__, origin, cls), origin)
