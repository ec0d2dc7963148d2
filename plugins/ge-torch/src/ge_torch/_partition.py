"""Dividing an ATen graph between GE and PyTorch."""

import operator
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ge_torch._builder import Unsupported
from ge_torch._sizes import SYMBOLIC, memory_order
from ge_torch._translation import Feed, Translation, describe, size_symbols

MakeRunner = Callable[[Translation, Sequence[Feed]], Callable[..., Sequence[torch.Tensor]]]

_aten = torch.ops.aten
_SIZE_QUERIES = {_aten.sym_size, _aten.sym_numel, _aten.sym_stride, _aten.sym_storage_offset}
_CHECKS = {
    _aten._assert_async,
    _aten._assert_scalar,
    _aten.sym_constrain_range,
    _aten.sym_constrain_range_for_size,
}
_READ_STORAGE = {_aten.as_strided, _aten.as_strided_copy, _aten.as_strided_scatter}


class Partition:
    """Steps in order: nodes for PyTorch, and translations, each as long as it can be.

    A translation ends only where PyTorch needs one of its results. PyTorch's nodes keep their
    order, so random numbers are drawn as in eager mode.
    """

    def __init__(self, module: fx.GraphModule, names: Mapping[fx.Node, str]) -> None:
        self.refused: dict[str, fx.Node] = {}  # the first node of each kind
        self._module = module
        self._steps: list[fx.Node | Translation] = []
        numbers: dict[fx.Node, None] = {}
        sizes = size_symbols(module.graph)
        current = Translation(names, numbers, sizes)
        waiting: dict[fx.Node, None] = {}  # bookkeeping on the current one's results
        for node in module.graph.nodes:
            if node in current.nodes:
                continue
            if node.op == "call_function" and not is_bookkeeping(node):
                try:
                    _check_storage_is_unseen(node)
                    current.add(node)
                    continue
                except Unsupported as refusal:
                    self.refused.setdefault(describe(node, refusal), node)
            ready = [node]
            if any(read in current.nodes or read in waiting for read in node.all_input_nodes):
                if is_bookkeeping(node):
                    waiting[node] = None
                    continue
                self._steps.append(current)
                ready = [*waiting, node]
                current, waiting = Translation(names, numbers, sizes), {}
            self._steps += ready
            numbers.update({n: None for n in ready if isinstance(n.meta.get("val"), SYMBOLIC)})

    def assemble(self, make_runner: MakeRunner) -> fx.GraphModule:
        """A module like the original, which calls a runner in place of each translation."""
        needed: set[fx.Node] = set()
        plan: list[fx.Node | _Call] = []
        for step in reversed(self._steps):
            if isinstance(step, Translation):
                views, results = _boundary(step, needed)
                plan += reversed(views)
                needed.update(read for view in views for read in view.all_input_nodes)
                if results:
                    plan.append(call := _Call(step, results))
                    needed.update(feed.source for feed in call.feeds)
            elif step in needed or not _is_removable(step):
                plan.append(step)
                needed.update(step.all_input_nodes)
        graph = fx.Graph()
        twins: dict[fx.Node, fx.Node] = {}
        for item in reversed(plan):
            if isinstance(item, _Call):
                item.emit(graph, twins, make_runner)
            else:
                twins[item] = graph.node_copy(item, twins.__getitem__)
        return fx.GraphModule(self._module, graph)


class _Call:
    """GE writes each result in the order of PyTorch's strides, on which later code may rely."""

    def __init__(self, translation: Translation, results: Sequence[fx.Node]) -> None:
        self._translation = translation
        self._orders = {node: memory_order(node.meta["val"]) or [] for node in results}
        self.feeds = translation.finish([translation.in_order(*i) for i in self._orders.items()])

    def emit(self, graph: fx.Graph, twins: dict[fx.Node, fx.Node], make_runner: MakeRunner) -> None:
        runner = make_runner(self._translation, self.feeds)

        def run_in_ge(*args: Any) -> Sequence[torch.Tensor]:  # FX calls only what has a name
            return runner(*args)

        call = graph.call_function(run_in_ge, tuple(twins[feed.source] for feed in self.feeds))
        for index, (node, order) in enumerate(self._orders.items()):
            twins[node] = graph.call_function(operator.getitem, (call, index))
            if order != sorted(order):
                inverse = [order.index(axis) for axis in range(len(order))]
                twins[node] = graph.call_method("permute", (twins[node], inverse))


def _boundary(
    translation: Translation, needed: set[fx.Node]
) -> tuple[list[fx.Node], list[fx.Node]]:
    """The views for PyTorch to take afterwards, and the results for GE to give.

    GE's results share no memory. So a view comes from GE only if nobody could tell it from a copy.
    """
    inside = translation.nodes
    leaving = [node for node in inside if node in needed]
    sharers = Counter(map(_owner, leaving))
    views: set[fx.Node] = set()
    results: set[fx.Node] = set()
    for node in leaving:
        owner = _owner(node)
        if not (owner in inside and sharers[owner] == 1 and _covers(node, owner)):
            while node in inside and (base := _base(node)):
                views.add(node)
                node = base
        results.add(node)
    return [node for node in inside if node in views], [node for node in inside if node in results]


def _base(node: fx.Node) -> fx.Node | None:
    """What `node` is a view of."""
    source: Any = node.args[0] if node.args else None
    viewer = source if node.target is operator.getitem else node
    return source if getattr(viewer.target, "is_view", False) else None


def _owner(node: fx.Node) -> fx.Node:
    while base := _base(node):
        node = base
    return node


def _covers(view: fx.Node, owner: fx.Node) -> bool:
    part, whole = view.meta["val"], owner.meta["val"]
    return memory_order(part) is not None and statically_known_true(part.numel() == whole.numel())


def _check_storage_is_unseen(node: fx.Node) -> None:
    """GE cannot give a result with gaps, which `as_strided` could look into."""
    if _base(node) is None and any(_packet(user) in _READ_STORAGE for user in node.users):
        example = node.meta["val"]
        if memory_order(example) is None or not statically_known_true(
            example.storage_offset() == 0
        ):
            raise Unsupported("before as_strided")


def _packet(node: fx.Node) -> Any:
    return getattr(node.target, "overloadpacket", None)


def is_bookkeeping(node: fx.Node) -> bool:
    """Checks, and work on sizes and tuples: no operator in the user's eyes."""
    if node.target is operator.getitem or _packet(node) in _SIZE_QUERIES | _CHECKS:
        return True
    reads_tensor = any(isinstance(n.meta.get("val"), torch.Tensor) for n in node.all_input_nodes)
    return isinstance(node.meta.get("val"), (*SYMBOLIC, int, float)) and not reads_tensor


def _is_removable(node: fx.Node) -> bool:
    return node.op == "get_attr" or (
        node.op == "call_function" and is_bookkeeping(node) and _packet(node) not in _CHECKS
    )
