"""Parser plugins: declaring them, and finding those of this process."""

from __future__ import annotations

import contextvars
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ge.hooks import Origin, Registry, load_entry_points, load_paths, note_registration

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(eq=False)
class Claim:
    """A plugin's hold on its origin types, with the callbacks that it has bound."""

    plugin: OnnxPlugin
    callbacks: dict[str, Callable[..., Any]] = field(default_factory=dict)
    distribution: Origin | None = None  # of one that an entry point loaded

    @property
    def first_callback(self) -> Callable[..., Any]:
        return next(iter(self.callbacks.values()))

    @property
    def origin_types(self) -> list[str]:
        plugin = self.plugin
        return [f"{plugin.domain}::{opset}::{plugin.source}" for opset in plugin.opsets]

    @property
    def name(self) -> str:
        plugin, opsets = self.plugin, self.plugin.opsets
        unbroken = len(opsets) > 2 and opsets[-1] - opsets[0] == len(opsets) - 1
        shown = f"{opsets[0]}-{opsets[-1]}" if unbroken else ",".join(map(str, opsets))
        return f"{plugin.domain}::{shown}::{plugin.source}"


# The user's own plugins are kept apart from installed ones, which they may stand in for.
_own: list[Claim] = []
_installed: list[Claim] = []
_loading_installed = contextvars.ContextVar("loading_installed", default=False)


class OnnxPlugin:
    """Says how one ONNX operator becomes GE operators. It counts once a callback is bound."""

    def __init__(self, *, source: str, domain: str, opsets: Collection[int], target: str) -> None:
        for name, text in (("source", source), ("domain", domain)):
            if not isinstance(text, str) or not text or ":" in text:
                hint = ' (the default domain is "ai.onnx")' * (name == "domain")
                raise TypeError(f"{name} must be a non-empty str without ':', not {text!r}{hint}")
        if not isinstance(target, str) or not target:
            raise TypeError(f"target must be a non-empty str, not {target!r}")
        if (
            not isinstance(opsets, Collection)
            or isinstance(opsets, str | bytes | Mapping)
            or any(isinstance(opset, bool) or not isinstance(opset, int) for opset in opsets)
        ):
            raise TypeError(f"opsets must be a collection of int, not {opsets!r}")
        if min(opsets, default=0) <= 0:
            raise ValueError(f"opsets must be one or more positive numbers, not {opsets!r}")
        self._source, self._domain, self._target = source, domain, target
        self._opsets = tuple(sorted(set(opsets)))
        self._claim = Claim(self)

    @property
    def source(self) -> str:
        """The type of the ONNX operator."""
        return self._source

    @property
    def domain(self) -> str:
        """Its domain, which is `ai.onnx` for the default one."""
        return self._domain

    @property
    def opsets(self) -> tuple[int, ...]:
        """The versions of the domain that the plugin takes, in ascending order."""
        return self._opsets

    @property
    def target(self) -> str:
        """The type of the GE operator that the node becomes."""
        return self._target

    def parse_node(self, function: F) -> F:
        """Bind `function(node: OnnxNode, target: Operator)`, which sets attributes and ports."""
        return self._bind("parse_node", function)

    def parse_operator(self, function: F) -> F:
        """Bind `function(source: Operator, target: Operator)`, which does so from JSON."""
        return self._bind("parse_operator", function)

    def decompose(self, function: F) -> F:
        """Bind `function(source: Operator) -> Graph`, whose graph replaces the node."""
        return self._bind("decompose", function)

    def _bind(self, kind: str, function: F) -> F:
        if not inspect.isfunction(function):
            raise TypeError(f"{kind} takes a Python function, not {function!r}")
        claim = self._claim
        if kind in claim.callbacks:
            raise ValueError(f"the plugin for {claim.name} already has a {kind} callback")
        if not claim.callbacks:
            _register(claim, function)
        claim.callbacks[kind] = function
        note_registration(claim.name)
        return function


def onnx_plugin(*, source: str, domain: str, opsets: Collection[int], target: str) -> OnnxPlugin:
    """Declare that the ONNX operator `source` becomes the GE operator `target`."""
    return OnnxPlugin(source=source, domain=domain, opsets=opsets, target=target)


def offer_parser_plugins(registry: Registry[Any]) -> None:
    """Load those that are installed or on ASCEND_CUSTOM_OPP_PATH; add the user's own first."""
    enabled, token = set(), _loading_installed.set(True)
    try:
        for module in load_entry_points("ge.onnx.plugins"):  # imported as the loop reaches it
            enabled.add(module.origin)
            for claim in _installed:
                claim.distribution = claim.distribution or module.origin
            registry.report(module)
    finally:
        _loading_installed.reset(token)
    for module in load_paths("ASCEND_CUSTOM_OPP_PATH", "_ge_py_opp"):
        registry.report(module)
    for claim in _own:
        registry.add(claim, Origin(claim.first_callback.__code__.co_filename))
    for claim in _installed:
        if claim.distribution in enabled and registry.get(claim.name) is None:
            registry.add(claim, claim.distribution)


def _register(claim: Claim, callback: Callable[..., Any]) -> None:
    claims = _installed if _loading_installed.get() else _own
    for other in list(claims):
        if not (shared := set(other.origin_types).intersection(claim.origin_types)):
            continue
        earlier, code = other.first_callback, other.first_callback.__code__
        same_file = code.co_filename == callback.__code__.co_filename
        if not same_file or earlier.__globals__ is callback.__globals__:
            raise ValueError(
                f"{min(shared)} already has a parser plugin, at {code.co_filename}, "
                f"line {code.co_firstlineno}"
            )
        claims.remove(other)  # its file is being run again, as after an import that failed
    claims.append(claim)
