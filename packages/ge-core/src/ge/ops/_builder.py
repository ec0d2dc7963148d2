"""The builder, with which expansions, model converters and `ge.es` add nodes to a graph."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import numpy.typing as npt

from ge.error import GeError
from ge.graph import (
    STRUCTURAL_TYPES,
    DataType,
    Dim,
    DType,
    Format,
    Graph,
    Node,
    TensorType,
    Value,
    dims,
    is_float,
    is_integer,
    to_data_type,
)
from ge.graph.dims import Unknown
from ge.ops._building import add_op
from ge.ops._inference import infer_node
from ge.ops._operator import Operator
from ge.ops._prototype import Prototype
from ge.ops._registry import bind, lookup
from ge.ops._term import Term
from ge.ops._validation import misfits

T = TypeVar("T", Value, Term)

_SIZE_FUNCTIONS = {"floordiv": "FloorDiv", "min": "Minimum", "max": "Maximum"}


class BaseBuilder(Generic[T]):
    """Adds inferred nodes to `graph`, on behalf of the source node called `name`.

    Every operator is a method: `builder.SoftmaxV2(x, axes=[1])` takes its inputs in order or by
    name, and its attributes by name. An input is a value, a term, None, an array, or Python numbers
    and symbolic sizes, alone or in a list. Numbers take the element type of the other operands. A
    node that is invalid raises `GeError`.

    Use `Builder`, whose results are terms, or `ValueBuilder`, whose results are plain values.
    """

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name
        self.added: list[Node] = []
        self._sizes: dict[Dim, Value] = {}

    # Nodes

    def __getattr__(self, type: str) -> Callable[..., Any]:
        """The function that adds an operator. It gives one result, or a tuple of several.

        Besides the attributes it takes `outputs`, `subgraphs` and `formats`, as `node` does.
        """
        if not type[:1].isupper():
            raise AttributeError(
                f"{self.__class__.__name__} has no attribute {type!r}; operators have a capital"
            )
        try:
            prototype = lookup(type).prototype
        except GeError as error:
            raise AttributeError(str(error)) from None

        def add(*operands: Any, **attrs: Any) -> Any:
            options = {k: attrs.pop(k) for k in ("outputs", "subgraphs", "formats") if k in attrs}
            node = self.node(type, _with_named(prototype, operands, attrs), attrs, **options)
            results = tuple(map(self._result, node.outputs))
            return results[0] if len(results) == 1 and not prototype.dynamic_outputs else results

        return add

    def op(self, type: str, /, *operands: Any, **attrs: Any) -> T:
        """Add an operator by its type, and give its first output."""
        return self._result(self.node(type, operands, attrs).outputs[0])

    def main(self, type: str, /, *operands: Any, **attrs: Any) -> T:
        """As `op`, for the node that stands for the source node and bears its name."""
        return self._result(self.node(type, operands, attrs, main=True).outputs[0])

    def node(
        self,
        type: str,
        operands: Sequence[Any],
        attrs: Mapping[str, Any] | None = None,
        *,
        main: bool = False,
        outputs: int | Sequence[int] = 1,
        subgraphs: Sequence[Graph] = (),
        formats: Mapping[int, Format] | None = None,
    ) -> Node:
        """Add an operator, and give its node.

        `outputs` is the length of every dynamic output, or of each in turn, and `formats` has the
        format of input ports by their number.
        """
        node = add_op(
            self.graph,
            type,
            self._values(lookup(type).prototype, operands),
            attrs,
            dynamic_outputs=outputs,
            subgraphs=subgraphs,
            name=self.name if main else self.name_for(type),
        )
        for port, format in (formats or {}).items():
            node.label_input(port, format=format)
        self.adopt(node)
        return node

    def subgraph(self, function: Callable[..., Any], like: Sequence[Value | Term]) -> Graph:
        """The graph that `function(builder, *inputs)` builds, for a branch or a loop.

        Its inputs are terms with the types of `like`, and it returns one result or several. It must
        use only its own builder and inputs: a subgraph sees nothing of the graph around it.
        """
        inner = Builder(Graph(f"{self.name}/{function.__name__}"), self.name)
        inputs = [inner.term(inner.graph.add_input(item.type)) for item in like]
        try:
            results = function(inner, *inputs)
        except RuntimeError as error:  # from `Graph`, for an edge between two graphs
            hint = "a subgraph sees only its own inputs, and has its own builder"
            raise ValueError(f"{error}: {hint}").with_traceback(error.__traceback__) from None
        results = results if isinstance(results, tuple | list) else [results]
        inner.graph.set_outputs([inner.term(result).value for result in results])
        return inner.graph

    # Constants and element types

    def term(self, operand: Any, dtype: npt.DTypeLike | None = None) -> Term:
        """Any operand as a term, which has Python's operators; cast if `dtype` is given."""
        wanted = None if dtype is None else np.dtype(dtype)
        value = self.value_of(operand, wanted)
        if wanted is not None and value.dtype != wanted:
            if to_data_type(wanted) is DataType.DT_UNDEFINED:
                value = self._add("OnnxCast", value, to=wanted.name, saturate=False)
            else:
                value = self._add("Cast", value, dst_type=to_data_type(wanted))
        return Term(self, value)

    def constant(self, elements: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> T:
        """A `Const` of `elements`, in `dtype` or in the type that NumPy gives them."""
        return self._result(self._constant(np.asarray(elements, dtype)))

    def cast(self, x: Any, dtype: npt.DTypeLike) -> T:
        """Any operand as `dtype`, which it may be already."""
        return self._result(self.term(x, dtype).value)

    def widened(self, x: Value | Term) -> T:
        """A narrow float as float32, so that a formula of several steps rounds only once."""
        return self.cast(x, np.float32 if is_float(x.dtype) and x.dtype.itemsize < 4 else x.dtype)

    # Shapes

    def shape(self, x: Value | Term, start: int = 0, end: int | None = None) -> T:
        """`x.shape[start:end]`, as an int64 vector that is right whatever the sizes are."""
        shape = self.op("Shape", x, dtype=DataType.DT_INT64)
        if (start, end) == (0, None):
            return shape
        return self.op("StridedSliceV2", shape, [start], [dims.MAX_SIZE if end is None else end])

    def size(self, x: Value | Term, axis: int) -> T:
        """`x.shape[axis]`, likewise, as a scalar."""
        return self.op("GatherV2", self.shape(x), axis, 0, negative_index_support=True)

    def concat(self, parts: Sequence[Any], axis: int = 0) -> T:
        """`parts`, joined along `axis`."""
        return self.op("ConcatD", parts, concat_dim=axis, N=len(parts))

    @staticmethod
    def has_rank(x: Value | Term) -> bool:
        """Whether `x` is a tensor whose number of axes is known."""
        return isinstance(x.type, TensorType) and x.type.shape is not None

    @staticmethod
    def is_static(x: Value | Term) -> bool:
        """Whether `x` is a tensor whose sizes are all plain integers."""
        return isinstance(x.type, TensorType) and x.type.is_static

    # What a subclass may override

    def adopt(self, node: Node) -> None:
        """Infer a new node, and note where it comes from. Call it for one added by other means."""
        self.added.append(node)
        if node.name != self.name:
            node.sources = (self.name,)
        infer_node(node)

    def name_for(self, type: str) -> str:
        """The name of the next node of this type. The graph adds a suffix if it is taken."""
        return f"{self.name}/{type}"

    def value_of(self, operand: Any, partner: DType | None = None) -> Value:
        """An operand as a value. Python numbers and symbolic sizes take the type `partner`."""
        if isinstance(operand, Value):
            return operand
        if isinstance(operand, Term):
            return operand.value
        if isinstance(operand, np.ndarray | np.generic):
            return self._constant(np.asarray(operand))
        if isinstance(operand, dims.Expr):
            return self.term(self._size(operand), partner).value
        if isinstance(operand, list | tuple) and any(map(_is_computed, operand)):
            items = [self.term(item, np.int64 if partner is None else partner) for item in operand]
            return self._add("Pack", items, N=len(items))
        array = np.asarray(operand)
        if partner is None:
            fractional = array.dtype.kind == "f" and array.size
            partner = np.dtype(np.float32 if fractional else np.int64)
        with np.errstate(over="ignore", invalid="ignore"):
            return self._constant(array.astype(partner))

    def find_size(self, size: Dim) -> tuple[Value, int] | None:
        """A value that has an axis of exactly this size, and that axis; None if there is none."""
        made = (value for node in self.added if not node.is_removed for value in node.outputs)
        for value in itertools.chain(self.graph.inputs, made):
            if self.has_rank(value) and size in value.shape:
                return value, value.shape.index(size)
        return None

    def _result(self, value: Value) -> T:
        raise NotImplementedError

    def _add(self, type: str, /, *operands: Any, **attrs: Any) -> Value:
        return self.node(type, operands, attrs).outputs[0]

    def _constant(self, array: npt.ArrayLike) -> Value:
        value = self.graph.add_constant(array, self.name_for("Const"))
        self.adopt(value.node)
        return value

    def _values(self, prototype: Prototype, operands: Sequence[Any]) -> list[Any]:
        values, partners = list(operands), self._partner_types(prototype, operands)
        for port, field in enumerate(prototype.inputs[: len(values)]):
            if (operand := values[port]) is None:
                continue
            dtype = partners.get(field.leader) if partners else None
            if field.kind == "dynamic":
                values[port] = [self.value_of(item, dtype) for item in operand]
            else:
                values[port] = self.value_of(operand, dtype)
        return values

    def _partner_types(self, prototype: Prototype, operands: Sequence[Any]) -> dict[Any, DType]:
        """For each group of inputs that have one element type, the type that its literals take."""
        return {
            field.leader: item.dtype
            for field, operand in zip(prototype.inputs, operands, strict=False)
            for item in (operand or () if field.kind == "dynamic" else [operand])
            if isinstance(item, Value | Term)
        }

    def _size(self, size: Dim) -> Value:
        """The int64 scalar that a size is, computed from the tensors that show its symbols."""
        if size not in self._sizes or self._sizes[size].node.is_removed:
            self._sizes[size] = self._computed_size(size)
        return self._sizes[size]

    def _computed_size(self, size: Dim) -> Value:
        if isinstance(size, int):
            return self._constant(np.int64(size))
        if place := self.find_size(size):
            return self.value_of(self.size(*place))
        for value in self.graph.inputs:
            if value.content is not None and size in (items := value.content.ravel().tolist()):
                flat = self._add("Reshape", self.cast(value, np.int64), [-1])
                return self._add("GatherV2", flat, items.index(size), 0)
        if dims.symbol_name(size):
            raise Unknown(f"a tensor that shows the size {size}")
        return self._folded("Add", [*map(self._product, dims.to_json(size))])

    def _product(self, factors: list[Any]) -> Value:
        """One term of a size's JSON form: a whole number, and then its other factors."""
        operands: list[Any] = [*map(self._factor, factors[1:])]
        return self._folded(
            "Mul", operands if operands and factors[0] == 1 else [*operands, factors[0]]
        )

    def _factor(self, factor: Any) -> Value:
        if isinstance(factor, str):
            return self._size(dims.symbol(factor))
        function, *arguments = factor
        operands = [self._size(dims.from_json(argument)) for argument in arguments]
        if function in _SIZE_FUNCTIONS:
            return self._folded(_SIZE_FUNCTIONS[function], operands)
        stretched = self.value_of(np.False_)  # nothing reads it, so only its shape is computed
        for operand in operands:
            stretched = self._add("Expand", stretched, [operand])
        return self.value_of(self.size(stretched, 0))

    def _folded(self, type: str, operands: Sequence[Any]) -> Value:
        return self.value_of(functools.reduce(functools.partial(self._add, type), operands))


class ValueBuilder(BaseBuilder[Value]):
    """The builder whose results are the graph's own values. `term` gives one Python's operators."""

    def _result(self, value: Value) -> Value:
        return value


class Builder(BaseBuilder[Term]):
    """The builder whose results are terms: `op.Tanh(x / 2) * 2`. `Operator.expand` gets one."""

    checks_attributes = True
    """An attribute that the operator lacks raises `TypeError`, unless its name starts with `_`."""

    def adopt(self, node: Node) -> None:
        """As in the base class. Constants take the element type of the other operands."""
        super().adopt(node)
        if node.type in STRUCTURAL_TYPES:
            return
        op = bind(node)
        if self.checks_attributes:
            self._check_attributes(op)
        for port, value, dtype in list(misfits(op)):
            with np.errstate(all="ignore"):
                node.set_input(port, self._constant(op.known(value).astype(dtype)))

    def _check_attributes(self, op: Operator) -> None:
        known = [*(attr.name for attr in op.prototype.attrs), *op.extra_attrs]
        for name in op.node.attrs:
            if name not in known and not name.startswith("_"):
                listed = ", ".join(known) or "none"
                raise TypeError(f"{op.node.type} has no attribute {name!r}; it has: {listed}")

    def value_of(self, operand: Any, partner: DType | None = None) -> Value:
        """As in the base class, but a fraction never silently becomes an integer."""
        holds_integers = partner is not None and (is_integer(partner) or partner.kind == "b")
        if holds_integers and type(operand) is float and not operand.is_integer():
            raise ValueError(f"{operand} does not fit {partner}; cast the tensor to floats first")
        return super().value_of(operand, partner)

    def _result(self, value: Value) -> Term:
        return Term(self, value)


def _with_named(prototype: Prototype, operands: Sequence[Any], named: dict[str, Any]) -> list[Any]:
    """`operands`, and then the inputs that are given by name, which are taken out of `named`."""
    if len(operands) > len(prototype.inputs):
        inputs = ", ".join(prototype.input_named) or "none"
        raise TypeError(
            f"{prototype.type} got {len(operands)} inputs, but has: {inputs}. Attributes go by name"
        )
    later = [named.pop(field.name, None) for field in prototype.inputs[len(operands) :]]
    return [*operands, *later]


def _is_computed(item: object) -> bool:
    return isinstance(item, dims.Expr | Value | Term)
