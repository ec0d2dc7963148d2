"""Turning ATen nodes, one at a time, into a GE graph."""

import functools
import inspect
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import fx

from ge.error import GeError
from ge.graph import Array, Graph, TensorType, Value, dims
from ge.graph.dims import Unknown
from ge_torch._builder import AtenBuilder, Unsupported
from ge_torch._rules import RULES
from ge_torch._rules.movement import permute
from ge_torch._sizes import shape_of, symbol_names, to_dim
from ge_torch._tensors import DTYPES, to_array

_NUMBER_TYPES = {torch.SymInt: np.int64, torch.SymFloat: np.float64, torch.SymBool: np.bool_}


@dataclass(frozen=True)
class Feed:
    """An input of the GE graph, and the node outside that it is made from."""

    value: Value
    source: fx.Node
    convert: Callable[[Any], Array]


class Translation:
    """A node that `add` was not given, but that one of them reads, becomes an input.

    `numbers` has the nodes outside whose results are numbers, and are there before the graph runs.
    """

    def __init__(
        self, names: Mapping[fx.Node, str], numbers: Collection[fx.Node], sizes: Collection[str]
    ) -> None:
        self.nodes: dict[fx.Node, None] = {}
        self._names, self._numbers, self._sizes = names, numbers, sizes
        self._graph = Graph()
        self._values: dict[fx.Node, Value] = {}
        self._feeds: list[Feed] = []
        self._shown: dict[str, tuple[Value, int]] = {}  # for each symbol, an input and its axis

    def add(self, node: fx.Node) -> None:
        """Lower `node`, and the nodes that pick from its results; or raise `Unsupported`."""
        if node.target not in RULES:
            raise Unsupported
        several = not isinstance(node.meta["val"], torch.Tensor)
        wanted: dict[fx.Node, Any] = {u: u.args[1] for u in node.users} if several else {node: 0}
        builder = self._builder(node)
        for result in wanted:
            _check_kind(result.meta["val"])
        try:
            found = self._call_rule(builder, node)
            results = [found] if isinstance(found, Value) else found
            if any(index >= len(results) for index in wanted.values()):
                raise Unsupported("with its further results in use")
            values = {n: _conformed(builder, results[i], n.meta["val"]) for n, i in wanted.items()}
        except Unknown as error:
            raise Unsupported("with these symbolic sizes") from error
        except GeError as error:
            raise Unsupported(f"with these operands ({error.__cause__ or error})") from error
        self._values.update(values)
        self.nodes.update(dict.fromkeys([node, *wanted]))

    def value(self, node: fx.Node) -> Value:
        if node not in self._values:
            self._values[node] = self._import(node)
        return self._values[node]

    def in_order(self, node: fx.Node, axes: Sequence[int]) -> Value:
        value = self.value(node)
        return value if list(axes) == sorted(axes) else permute(self._builder(node), value, axes)

    def finish(self, outputs: Sequence[Value]) -> list[Feed]:
        """Drop what `outputs` do not need. Gives the inputs that remain."""
        self._graph.set_outputs(outputs)
        self._graph.remove_unused(self._graph.nodes)
        used = {feed.value for feed in self._feeds if feed.value.uses}
        alone = {dims.symbol_name(size) for value in used for size in value.shape}
        hidden = dims.symbols(size for value in used for size in value.shape) - alone
        used.update(self._shown[symbol][0] for symbol in hidden)
        return [feed for feed in self._feeds if feed.value in used]

    def instantiate(
        self,
        name: str,
        inputs: Sequence[Value],
        constants: Mapping[Value, Array],
        output_names: Sequence[str] = (),
    ) -> Graph:
        """The finished graph, with `inputs` in this order, and `constants` for the other inputs."""
        graph = Graph(name)
        twins = {value: graph.add_input(value.type, value.node.name) for value in inputs}
        for value, array in constants.items():
            twins[value] = graph.add_constant(array, value.node.name)
        _, outputs = graph.inline(self._graph, [twins.get(value) for value in self._graph.inputs])
        graph.set_outputs(outputs, output_names)
        return graph

    def _builder(self, node: fx.Node) -> AtenBuilder:
        return AtenBuilder(self._graph, node, self._find_size)

    def _call_rule(self, builder: AtenBuilder, node: fx.Node) -> Value | Sequence[Value]:
        rule, target = RULES.find(node.target), node.target
        assert rule is not None and isinstance(target, torch._ops.OpOverload)
        args, kwargs = [], {}
        for position, parameter in enumerate(target._schema.arguments):
            if parameter.kwarg_only and parameter.name not in _parameter_names(rule):
                continue
            given = node.kwargs.get(parameter.name, parameter.default_value)
            given = node.args[position] if position < len(node.args) else given
            converted = fx.map_arg(given, functools.partial(self._argument, str(parameter.type)))
            if parameter.kwarg_only:
                kwargs[parameter.name] = converted
            else:
                args.append(converted)
        return rule(builder, *args, **kwargs)

    def _argument(self, declared_type: str, node: fx.Node) -> Any:
        example = node.meta.get("val")
        if type(example) not in _NUMBER_TYPES:
            return example if isinstance(example, int | float) else self.value(node)
        is_operand = "Tensor" in declared_type or "number" in declared_type
        if isinstance(example, torch.SymInt):
            try:
                if not is_operand or symbol_names(example) <= {*self._sizes}:
                    return to_dim(example)
            except Unknown:
                pass
        if not is_operand or node not in self._numbers:
            raise Unsupported("with an argument that varies")
        return self.value(node)

    def _import(self, node: fx.Node) -> Value:
        if node.op == "get_attr":
            tensor = operator.attrgetter(str(node.target))(node.graph.owning_module)
            _check_kind(tensor)
            with torch._subclasses.fake_tensor.unset_fake_temporarily():
                # A copy, since no call checks that this tensor is still where it was.
                return self._graph.add_constant(to_array(tensor).copy(), node.name)
        example = node.meta["val"]
        if dtype := _NUMBER_TYPES.get(type(example)):
            to_scalar = functools.partial(np.array, dtype=dtype)
            return self._feed(node, TensorType(np.dtype(dtype), ()), to_scalar)
        _check_kind(example)
        shape = shape_of(example)
        for symbol in sorted(dims.symbols(shape) - {*map(dims.symbol_name, shape)}):
            self._find_size(symbol)  # a run learns `n` from an axis of `n`, not from one of `2 * n`
        return self._feed(node, TensorType(DTYPES[example.dtype], shape), to_array)

    def _feed(self, node: fx.Node, type: TensorType, convert: Callable[[Any], Array]) -> Value:
        value = self._graph.add_input(type, self._names.get(node, node.name))
        self._feeds.append(Feed(value, node, convert))
        for axis, size in enumerate(value.shape):
            if symbol := dims.symbol_name(size):
                self._shown.setdefault(symbol, (value, axis))
        return value

    def _find_size(self, symbol: str) -> tuple[Value, int]:
        """If no input shows the size, an empty tensor of that length brings it in."""
        if symbol not in self._shown:
            source = next((n for n in self._numbers if str(n.meta["val"]) == symbol), None)
            if source is None:
                raise Unknown(f"the size {symbol}")
            type = TensorType(np.dtype(np.bool_), (dims.symbol(symbol), 0))
            self._feed(source, type, lambda size: np.empty((size, 0), np.bool_))
        return self._shown[symbol]


def size_symbols(graph: fx.Graph) -> set[str]:
    """The symbols that are sizes of tensors. Any other is just a number, of any magnitude."""
    examples = (node.meta.get("val") for node in graph.nodes)
    tensors = (example for example in examples if isinstance(example, torch.Tensor))
    return symbol_names(*(size for tensor in tensors for size in tensor.shape))


def describe(node: fx.Node, refusal: Unsupported) -> str:
    name = str(node.target) if hasattr(node.target, "overloadpacket") else node.target.__name__  # type: ignore[union-attr]
    return f"{name} {refusal}".strip()


@functools.cache
def _parameter_names(rule: Callable[..., Any]) -> Collection[str]:
    return inspect.signature(rule).parameters.keys()


def _check_kind(example: object) -> None:
    if not isinstance(example, torch.Tensor):
        raise Unsupported(f"on a {type(example).__name__}")
    if example.device.type != "cpu":
        raise Unsupported(f"on the device {example.device}")
    if example.layout != torch.strided:
        raise Unsupported(f"on {example.layout}")
    if example.dtype not in DTYPES:
        raise Unsupported(f"on {example.dtype}")


def _conformed(builder: AtenBuilder, value: Value, example: torch.Tensor) -> Value:
    """`value` in PyTorch's type. Where the two disagree on a shape, PyTorch keeps the operator."""
    shape = shape_of(example)
    gaps = [ours - theirs for ours, theirs in zip(value.shape, shape, strict=False)]
    if value.rank != len(shape) or any(isinstance(gap, int) and gap for gap in gaps):
        raise Unsupported(f"with a result of shape {dims.show(shape)}")
    return builder.cast(value, DTYPES[example.dtype])
