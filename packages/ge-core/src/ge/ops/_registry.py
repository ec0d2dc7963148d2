"""The operators that this process knows, by type."""

from __future__ import annotations

import difflib
import threading
from collections.abc import Mapping
from types import MappingProxyType
from typing import TypeVar

from ge import hooks
from ge.error import GeError
from ge.graph import Node
from ge.ops._declaration import check_declaration
from ge.ops._operator import Operator
from ge.ops._prototype import Prototype

OperatorT = TypeVar("OperatorT", bound=type[Operator])

_operators: dict[str, type[Operator]] = {}
built_in_operators: dict[str, type[Operator]] = {}
_lock = threading.RLock()
_asking: int | None = None  # the thread that is calling the plugins
_asked = False
_last_asked: hooks.Plugins | None = None


def operator(cls: OperatorT) -> OperatorT:
    """Declare an operator whose type is the class's name. A later declaration replaces it.

    Use it as a decorator on a subclass of `Operator`. Raises `TypeError` for a malformed class.
    """
    cls.built_in = cls.__module__.startswith("ge.ops.")
    if not cls.built_in:
        check_declaration(cls)
        hooks.note_registration(cls.__name__)
        _ask_plugins()  # first, so that the built-in declaration is the earlier one
    cls.prototype = Prototype.of(cls)
    earlier = _operators.get(cls.prototype.type)
    by_default = earlier.published if earlier else _is_published_module(cls.__module__)
    cls.published = vars(cls).get("published", by_default)
    _operators[cls.prototype.type] = cls
    if cls.built_in:
        built_in_operators[cls.prototype.type] = cls
    return cls


def operators() -> Mapping[str, type[Operator]]:
    """Every declared operator, by type. Plugins are asked for theirs first."""
    _ask_plugins()
    return MappingProxyType(_operators)


def find(type: str) -> type[Operator] | None:
    """The class of the operator `type`; None if none is declared."""
    _ask_plugins()
    return _operators.get(type)


def lookup(type: str, where: str = "") -> type[Operator]:
    """As `find`, but an unknown type raises `GeError`, whose message starts with `where`."""
    if (found := find(type)) is None:
        similar = difflib.get_close_matches(type, _operators, n=1)
        raise GeError(
            f"{where}no operator {type!r} is installed. "
            + (f"Did you mean {similar[0]!r}? " if similar else "")
            + "If a plugin declares it, run `ge plugins` to see whether that failed to load.",
            code="E10501",
        )
    return found


def bind(node: Node) -> Operator:
    """An instance of the operator of `node`, on which its ports and attributes are read by name.

    Raises `GeError` if the node's type is not declared.
    """
    return (find(node.type) or lookup(node.type, f"node {node.name!r}: "))(node)


def _is_published_module(module: str) -> bool:
    package, _, topic = module.rpartition(".")
    return package == "ge.ops._library" and not topic.startswith("onnx_")


def _ask_plugins() -> None:
    global _asking, _asked, _last_asked
    if _asked or _asking == threading.get_ident():  # a plugin's own declarations
        return
    plugins = hooks.plugins()  # a plugin may look an operator up while this imports it
    with _lock:  # another thread must not see the table half filled
        if _asked or plugins is _last_asked:
            return
        _asking = threading.get_ident()
        try:
            plugins.collect("ge_register_operators")
            _asked, _last_asked = plugins.is_complete, plugins
        finally:
            _asking = None
