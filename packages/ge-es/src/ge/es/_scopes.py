"""Scopes: attributes and control edges for every node that is made inside a `with` block."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from ge.es.tensor_holder import TensorHolder
from ge.graph import Node, expect


class _Scope(NamedTuple):
    attrs: Mapping[str, Any]
    awaited: tuple[Node, ...]


_current: ContextVar[_Scope | None] = ContextVar("scope", default=None)


def attr_scope(attr_maps: dict[str, Any]) -> AbstractContextManager[None]:
    """Set these attributes on each new node. Of nested scopes, the inner value wins."""
    return _entered(_Scope(dict(expect(attr_maps, dict, "attr_maps")), ()))


def control_dependency_scope(tensors: Sequence[TensorHolder]) -> AbstractContextManager[None]:
    """Make each new node wait for the producers of `tensors`. Nested scopes accumulate."""
    awaited = tuple(expect(tensor, TensorHolder, "a dependency").node for tensor in tensors)
    return _entered(_Scope({}, awaited))


def apply_scopes(node: Node) -> None:
    if (scope := _current.get()) is None:
        return
    for key, value in scope.attrs.items():
        node.set_attr(key, value)
    for earlier in scope.awaited:
        if earlier.graph is node.graph:  # a branch built inside the scope waits with its parent
            node.graph.add_control_edge(earlier, node)


@contextmanager
def _entered(inner: _Scope) -> Iterator[None]:
    outer = _current.get() or _Scope({}, ())
    token = _current.set(_Scope({**outer.attrs, **inner.attrs}, outer.awaited + inner.awaited))
    try:
        yield
    finally:
        _current.reset(token)
