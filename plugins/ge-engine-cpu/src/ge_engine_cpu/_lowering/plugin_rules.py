"""The lowering rules that plugins' kernels become."""

from collections.abc import Callable, Iterable
from typing import Any

from ge import ops
from ge.error import PluginError
from ge.hooks import Plugins, plugins


class PluginRules:
    def __init__(self) -> None:
        self._rules = ops.Rules[Callable[..., Any]]()
        self._authors: dict[type | str, str] = {}
        self._collected_from: Plugins | None = None

    def add(
        self, operators: Iterable[type | str], rule: Callable[..., Any], planner: Callable[..., Any]
    ) -> None:
        author = f"{planner.__module__}.{planner.__qualname__}"
        for operator in operators:
            if (other := self._authors.setdefault(operator, author)) != author:
                name = getattr(operator, "__name__", operator)
                raise PluginError(f"{name} has two kernels, {other} and {author}", code="E13029")
            self._rules.add(operator, rule)

    def find(self, operator: type[ops.Operator]) -> Callable[..., Any] | None:
        if (installed := plugins()) is not self._collected_from:
            installed.collect("ge_register_kernels")
            self._collected_from = installed
        return self._rules.find(operator.__name__) or self._rules.find(operator)


plugin_rules = PluginRules()
