"""Rule tables: what a converter, an exporter or an engine does for each operator."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any, Generic, TypeVar

from ge.ops._operator import Operator

R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])


class Rules(Generic[R]):
    """A table of rules, keyed by operator class, by family, or by another framework's name.

        exports = Rules[Callable[[Writer, Any], str]]()

        @exports(library.Cumsum)
        def running_sum(writer: Writer, op: library.Cumsum) -> str: ...

    A rule for a class also applies to its subclasses, unless they override what it computes: see
    `Operator.defining_methods`. Built-in and third-party classes are treated alike.
    """

    def __init__(self) -> None:
        self._rules: dict[Hashable, list[R]] = {}

    def __call__(self, *keys: Any) -> Callable[[F], F]:
        """A decorator that makes a function the rule for each of `keys`."""

        def register(rule: Any) -> Any:
            for key in keys:
                self.add(key, rule)
            return rule

        return register

    def add(self, key: Any, rule: R) -> None:
        """Add a rule, which is preferred to earlier ones for the same key."""
        self._rules.setdefault(key, []).insert(0, rule)

    def candidates(self, subject: Any) -> Iterator[R]:
        """The rules for an operator, an operator class or a foreign name, the best first."""
        cls = type(subject) if isinstance(subject, Operator) else subject
        is_operator = isinstance(cls, type) and issubclass(cls, Operator)
        for key in _bases_of_one_meaning(cls) if is_operator else [subject]:
            yield from self._rules.get(key, ())

    def find(self, subject: Any) -> R | None:
        """The first of `candidates`; None if there is none."""
        return next(self.candidates(subject), None)

    def __contains__(self, subject: object) -> bool:
        return self.find(subject) is not None

    def __iter__(self) -> Iterator[Any]:
        """The keys, in the order in which they were first added."""
        return iter(self._rules)


def _bases_of_one_meaning(cls: type[Operator]) -> Iterator[type]:
    for base in cls.__mro__:
        yield base
        methods = (vars(base).get(name) for name in cls.defining_methods)
        if any(method and not getattr(method, "keeps_meaning", False) for method in methods):
            return
