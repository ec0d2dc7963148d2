"""A match: which real nodes and tensors a pattern's stand for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from ge.graph import Node, Value, expect
from ge.passes._context import context_of
from ge.passes._region import Region
from ge.passes.pattern import NodeIo

if TYPE_CHECKING:
    from ge.passes._matcher import Matcher
    from ge.passes._search import Binding


class MatchResult:
    """One place where a pattern matched: the real nodes and tensors that it stands for.

    `meet_requirements` and `replacement` are given one. It is valid only until they return.
    """

    def __init__(self, matcher: Matcher, binding: Binding, region: Region) -> None:
        self._matcher, self._binding, self._region = matcher, binding, region
        self._stale = False

    def get_matched_nodes(self) -> list[Node]:
        """The real nodes, in the pattern's order, with its constants but without its inputs."""
        return [self._binding[node] for node in self._matcher.body if node in self._binding]

    def get_captured_tensor(self, capture_index: int) -> NodeIo:
        """The real tensor for the pattern's capture number `capture_index`.

        Raises `RuntimeError` if there is no such capture, or it is in an alternative that did not
        match.
        """
        captures = self._matcher.captures
        if not 0 <= expect(capture_index, int, "capture_index") < len(captures):
            raise RuntimeError(
                f"pattern {self._matcher.name!r} has no capture {capture_index}; "
                f"it has {len(captures)}"
            )
        if (value := self._binding.get(captures[capture_index])) is None:
            raise RuntimeError(f"capture {capture_index} is in an alternative that did not match")
        return NodeIo(value.node, value.index)

    def get_pattern_graph_name(self) -> str:
        """The name of the pattern that matched: `<class>_<method>_pattern` for a `@pattern`."""
        return self._matcher.name

    # Our additions

    @property
    def inputs(self) -> Sequence[Value]:
        """What each placeholder is bound to, with its `shape`, `dtype` and `constant`."""
        return self._region.inputs  # type: ignore[return-value]  # None only if the pattern skips it

    @property
    def outputs(self) -> Sequence[Value]:
        """The real tensors that the replacement's outputs will take the place of."""
        return self._region.outputs

    def nodes(self, key: str) -> list[Node]:
        """The real nodes for the pattern's nodes of this type or name, in the pattern's order."""
        named = (node for node in self._matcher.body if key in (node.type, node.name))
        return [self._binding[node] for node in named if node in self._binding]

    def __getitem__(self, name: str) -> Any:
        """What a name of the pattern stands for: a number, array, size, attribute or tensor.

        Raises `KeyError` if there is no such name, or it is in an alternative that did not match.
        """
        if expect(name, str, "name") not in self._binding:
            known = sorted(key for key in self._binding if isinstance(key, str))
            raise KeyError(f"{self!r} has no {name!r}; it has {known}")
        return self._binding[name]

    def __contains__(self, name: str) -> bool:
        return isinstance(name, str) and name in self._binding

    def get(self, name: str, default: Any = None) -> Any:
        """`match[name]`, or `default` if that part of the pattern did not match."""
        return self._binding.get(expect(name, str, "name"), default)

    def node(self, key: str) -> Node:
        """The one node that `nodes(key)` gives. Raises `RuntimeError` if it gives more or none."""
        found = self.nodes(key)
        if len(found) != 1:
            raise RuntimeError(
                f"pattern {self._matcher.name!r} has {len(found)} nodes of type or name {key!r}"
            )
        return found[0]

    def refuse(self, reason: str) -> Literal[False]:
        """Record `reason` for `--explain`, and give False for `meet_requirements` to return."""
        return context_of(self._region.graph).refuse(self.get_matched_nodes(), reason)

    def __repr__(self) -> str:
        return f"match of {self._matcher.name!r} at {self._region}"
