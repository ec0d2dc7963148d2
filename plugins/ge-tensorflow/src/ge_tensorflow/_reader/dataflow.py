"""TensorFlow 1's control flow, rewritten as the `While`, `If` and `Case` of TensorFlow 2.

No node moves. A new function shares the graph's nodes, and only says where it starts and ends.
What fits neither form is left as it is, and is reported with the unsupported operators.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ge.error import GeError
from ge_tensorflow._reader.functions import Function, Node, Tensor, in_order, needed_by, origin

_SWITCHES = ("Switch", "_SwitchN")


def with_structured_control_flow(
    nodes: Mapping[str, Node], results: Sequence[Tensor]
) -> Mapping[str, Node]:
    """The nodes, with each loop and condition that `results` need as one node."""
    if not any(node.op in _SWITCHES or node.op == "Merge" for node in nodes.values()):
        return nodes
    rewritten = dict(nodes)
    needed = needed_by(nodes, (tensor.node for tensor in results))
    _rewrite_loops(rewritten, needed)
    _Conditions(rewritten, needed).rewrite(results)
    return rewritten


def _unused_name(nodes: Mapping[str, Node], name: str) -> str:
    while name in nodes:
        name += "_"
    return name


# Loops. A variable runs Enter, Merge, Switch, the body and NextIteration, and leaves through Exit.


class _Variable(NamedTuple):
    enter: Node
    merge: Node
    next_iteration: Node


@dataclass
class _Frame:
    variables: list[_Variable] = field(default_factory=list)
    invariants: list[Node] = field(default_factory=list)  # each is an Enter
    exits: list[tuple[Node, Tensor]] = field(default_factory=list)  # with the variable's Merge
    condition: Tensor | None = None


def _rewrite_loops(nodes: dict[str, Node], needed: set[str]) -> None:
    def source(node: Node | None, port: int, op: str) -> Node | None:
        if node is None or port >= len(node.inputs):
            return None
        found = nodes.get(origin(nodes, node.inputs[port]).node)
        return found if found and found.op == op and found.inputs else None

    frames: dict[str, _Frame] = {}
    frame_of: dict[Node | None, _Frame] = {}
    for node in nodes.values():
        if node.op == "Enter" and node.inputs:
            frame = frame_of[node] = frames.setdefault(str(node.attrs.get("frame_name")), _Frame())
            frame.invariants += [node] * bool(node.attrs.get("is_constant"))
    for merge in (node for node in nodes.values() if node.op == "Merge"):
        for port in (0, 1):
            enter, back = source(merge, port, "Enter"), source(merge, 1 - port, "NextIteration")
            if enter and back:
                frame_of[merge] = frame_of[enter]
                frame_of[merge].variables.append(_Variable(enter, merge, back))
    switches = []
    for node in nodes.values():
        if node.op == "Switch" and (condition := source(node, 1, "LoopCond")):
            switches.append(node)
            if (merge_of := source(node, 0, "Merge")) in frame_of:
                frame_of[merge_of].condition = condition.inputs[0]
        elif node.op == "Exit":
            left = source(source(node, 0, "Switch"), 0, "Merge")
            if left and left in frame_of:
                frame_of[left].exits.append((node, Tensor(left.name)))

    for switch in switches:
        nodes[switch.name] = Node(switch.name, "IdentityN", [switch.inputs[0]] * 2)
    for name, frame in frames.items():
        _rewrite_loop(nodes, needed, name, frame)


def _rewrite_loop(nodes: dict[str, Node], needed: set[str], name: str, frame: _Frame) -> None:
    # Within the loop these are parameters. Cutting their edges leaves the graph without cycles.
    for node in (*(variable.merge for variable in frame.variables), *frame.invariants):
        nodes[node.name] = Node(node.name, node.op)
    variables = [variable for variable in frame.variables if variable.merge.name in needed]
    invariants = [enter for enter in frame.invariants if enter.name in needed]
    if frame.condition is None or not variables:
        return
    fixed = [Tensor(enter.name) for enter in invariants]
    parameters = [*(Tensor(variable.merge.name) for variable in variables), *fixed]
    results = [*(variable.next_iteration.inputs[0] for variable in variables), *fixed]
    enters = [*(variable.enter for variable in variables), *invariants]
    loop = Node(
        _unused_name(nodes, name),
        "While",
        [enter.inputs[0] for enter in enters],
        [control for enter in enters for control in enter.controls],
        {
            "cond": Function(f"{name}/cond", nodes, parameters, [frame.condition]),
            "body": Function(f"{name}/body", nodes, parameters, results),
        },
    )
    nodes[loop.name] = loop
    ports = {parameter: port for port, parameter in enumerate(parameters)}
    for exit, merge in frame.exits:
        if merge in ports:
            nodes[exit.name] = Node(exit.name, "Identity", [Tensor(loop.name, ports[merge])])


# Conditions. A Switch sends its data to one output, and a Merge passes on the input that arrives.


class _Guard(NamedTuple):
    """A tensor exists only if the Switches on `selector` take their output `port`."""

    selector: Tensor
    port: int


class _Condition(NamedTuple):
    """What the Merges of one `If` share. Those of one `depth` cannot depend on each other."""

    depth: int
    selector: Tensor
    branches: int
    guards: frozenset[_Guard]


class _Conditions:
    def __init__(self, nodes: dict[str, Node], needed: set[str]) -> None:
        self._nodes, self._needed = nodes, needed
        self._guards: dict[str, frozenset[_Guard]] = {}
        self._selectors: dict[str, Tensor] = {}  # of each Switch
        self._numbered: set[Tensor] = set()  # the selectors that are no booleans

    def rewrite(self, results: Sequence[Tensor]) -> None:
        conditions = self._find()
        for tensor in results:
            if self._guards_of(tensor):
                problem = f"{str(tensor)!r} lies in a branch, so some runs would not compute it"
                raise GeError(f"{problem}; take the Merge that follows it", code="E16001")
        for name in self._selectors:
            switch = self._nodes[name]
            count = switch.attrs.get("num_outs", 2)
            count = count if isinstance(count, int) and count <= len(self._nodes) else 2
            self._nodes[name] = Node(name, "IdentityN", [switch.inputs[0]] * count)
        for condition in sorted(conditions, key=lambda condition: condition.depth):
            self._rewrite(condition, conditions[condition])

    def _find(self) -> dict[_Condition, dict[str, list[Tensor]]]:
        """For each condition, its Merges, each with its inputs in the order of the branches."""

        def sources(node: Node) -> Iterator[str]:
            names = (*(tensor.node for tensor in node.inputs), *node.controls)
            return (name for name in names if name in self._nodes)

        conditions: dict[_Condition, dict[str, list[Tensor]]] = {}
        depths: dict[str, int] = {}  # the most Merges on any path to a node
        for node in in_order(self._nodes, list(self._nodes), sources):
            depth = max((depths[name] for name in sources(node)), default=0)
            depths[node.name] = depth + (node.op == "Merge")
            guards = [*map(self._guards_of, node.inputs)]
            if node.op == "Merge" and guards:
                shared = self._guards[node.name] = frozenset.intersection(*guards)
                if len(guards) == 1:
                    self._nodes[node.name] = replace(node, op="Identity")
                elif node.name in self._needed and (found := _branches(node.inputs, guards)):
                    condition = _Condition(depth, found[0], len(guards), shared)
                    conditions.setdefault(condition, {})[node.name] = found[1]
                continue
            guards += (self._guards.get(name, frozenset()) for name in node.controls)
            self._guards[node.name] = frozenset().union(*guards)
            if node.op in _SWITCHES and len(node.inputs) == 2:
                selector = self._selectors[node.name] = origin(self._nodes, node.inputs[1])
                self._numbered |= {selector} if node.op == "_SwitchN" else set()
        return conditions

    def _guards_of(self, tensor: Tensor) -> frozenset[_Guard]:
        guards = self._guards.get(tensor.node, frozenset())
        selector = self._selectors.get(tensor.node)
        return guards if selector is None else guards | {_Guard(selector, tensor.port)}

    def _rewrite(self, condition: _Condition, merges: dict[str, list[Tensor]]) -> None:
        nodes, selector = self._nodes, condition.selector
        name = _unused_name(nodes, next(iter(merges)).rpartition("/")[0] or "cond")
        results = list(zip(*merges.values(), strict=True))
        entering = (self._entering(own, _Guard(selector, port)) for port, own in enumerate(results))
        parameters = list(dict.fromkeys(tensor for tensors in entering for tensor in tensors))
        branches = [
            Function(f"{name}/{i}", nodes, parameters, own) for i, own in enumerate(results)
        ]
        inputs = [selector, *parameters]
        if selector in self._numbered:
            nodes[name] = Node(name, "Case", inputs, attrs={"branches": branches})
        else:
            attrs = {"else_branch": branches[0], "then_branch": branches[1]}
            nodes[name] = Node(name, "If", inputs, attrs=attrs)
        self._guards[name] = condition.guards
        for port, merge in enumerate(merges):
            nodes[merge] = Node(merge, "Identity", [Tensor(name, port)])

    def _entering(self, results: Sequence[Tensor], guard: _Guard) -> Iterator[Tensor]:
        """The tensors from outside that the branch with these results reads."""
        pending, seen = list(results), set(results)
        while pending:
            tensor = pending.pop()
            if guard not in self._guards_of(tensor):
                yield tensor
                continue
            unseen = [source for source in self._nodes[tensor.node].inputs if source not in seen]
            seen.update(unseen)
            pending += unseen


def _branches(
    inputs: Sequence[Tensor], guards: Sequence[frozenset[_Guard]]
) -> tuple[Tensor, list[Tensor]] | None:
    """The selector that lets just one of a Merge's inputs arrive, and the input for each port."""
    shared = frozenset.intersection(*guards)
    for selector, _ in sorted(guards[0]):
        by_port = {
            guard.port: tensor
            for tensor, own in zip(inputs, guards, strict=True)
            for guard in (own - shared or own)
            if guard.selector == selector
        }
        if sorted(by_port) == list(range(len(inputs))) and len({*by_port.values()}) == len(inputs):
            return selector, [by_port[port] for port in range(len(inputs))]
    return None
