"""The base of all operators: what a declaration can override, and the tools that it can use."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from ge.graph import (
    Array,
    Dim,
    Dims,
    DType,
    Graph,
    Node,
    TensorType,
    Value,
    ValueType,
    dims,
    is_float,
)
from ge.graph.dims import Requirement, Unknown
from ge.ops._fields import Field, InputField
from ge.ops._prototype import Prototype

LITERAL = "_literal"
"""The attribute of a `Const` that was written as a Python number, and so has no type of its own."""

IMPLICIT = "_implicit"
"""The attribute of a `Cast` that only narrows an expansion's result. It need not round."""

F = TypeVar("F", bound=Callable[..., Any])


def keeps_meaning(method: F) -> F:
    """Mark an overriding `reference` or `expand` as computing the same result as its base class.

    The rules of the base class or family then still apply to the class that defines the method.
    """
    method.keeps_meaning = True  # type: ignore[attr-defined]
    return method


class Operator:
    """The base class of operators. A subclass declares one; an instance is bound to one node.

    Declare fields (`Input`, `Attr`, `Output`, ...), then either `expand`, or `infer` and
    `reference`. On an instance, a field gives the node's value: `self.x.shape`, `self.epsilon`.
    Raise `ValueError` from any method when the operands are wrong; the caller adds the node's name.
    The class attributes are traits: facts about the operator that passes and engines read.
    """

    prototype: ClassVar[Prototype]
    """The fields in order. `@operator` sets it."""

    published: ClassVar[bool]
    """The vendor's GE has this type too. A built-in operator does unless it is in an `onnx_*`
    module or sets this itself."""
    built_in: ClassVar[bool]
    """It comes with ge-core, so every installation can run it."""
    is_composite: ClassVar[bool] = False
    """It is defined by its `expand`. A subclass that overrides only `reference` is not."""

    pure: ClassVar[bool] = True
    """Equal inputs give equal outputs, so constant folding and CSE may apply."""
    folds: ClassVar[bool] = True
    """Constant folding may replace it. False keeps a pure node, such as a dequantisation."""
    has_effects: ClassVar[bool] = False
    """It must run even if nothing uses its outputs."""
    widens: ClassVar[bool] = False
    """`reference` and `expand` get float16 and bfloat16 as float32; results are rounded once."""
    symbolic: ClassVar[bool] = False
    """`reference` also works on object arrays of `Dim`, so inference can follow sizes through."""
    keeps_format: ClassVar[bool] = False
    """The first output has the format of the first input."""
    device_only: ClassVar[tuple[str, ...]] = ()
    """Inputs and attributes that need an Ascend device. A node that uses one cannot run here."""
    extra_attrs: ClassVar[tuple[str, ...]] = ()
    """Attributes that it honours although its published prototype does not list them."""
    commutative: ClassVar[bool] = False
    """Its first two inputs may change places."""
    moves_values: ClassVar[bool] = False
    """Each element of its outputs is an element of an input, perhaps in another type."""
    why_not_native: ClassVar[str] = ""
    """Why no engine is expected to make native code for it, for the operator reference."""
    defining_methods: ClassVar[tuple[str, ...]] = ("reference", "expand")
    """A subclass that overrides one of these computes something else, so rules for its bases do
    not apply to it, unless the method is marked with `keeps_meaning`."""

    expand: Callable[..., Any]
    """Say what the operator is made of: `expand(self, op, x)` gives `op.Tanh(x / 2) * 2`.

    It takes a `Builder` and then the parameters that `reference` would, with a `Term` for each
    input, and gives one term or a tuple. It may read attributes, shapes and small constants.
    Inference, the reference, constant folding, native code and export all default to it.
    """

    reference: Callable[..., Any]
    """Compute the outputs with NumPy, leaving the inputs unchanged: one result, or a tuple.

    Each parameter gets the input or attribute of its name, so one method serves operators that
    take an operand either way. `*inputs` gets every port in order. Results are cast as inferred.
    """

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        own = vars(cls)
        if "expand" in own:
            cls.is_composite = True
            if "reference" not in own and not getattr(cls.expand, "keeps_meaning", False):
                cls.reference = Operator._reference_by_expansion
        elif "reference" in own and not getattr(cls.reference, "keeps_meaning", False):
            cls.is_composite = False

    def __init__(self, node: Node) -> None:
        self.node = node
        self._ports = self.prototype.input_ports(node)
        self.requirements: list[Requirement] = []
        self.variables: MutableMapping[str, Array] = {}  # state that outlives a run
        self.built_subgraphs: Mapping[Graph, Callable[[Sequence[Any]], list[Any]]] = {}

    # What a declaration overrides

    def infer(self) -> Dims | Sequence[Dims | None] | None:
        """The output's shape as a tuple, or a list of the shapes of several outputs.

        Reading a rank or an operand that is unknown raises `Unknown`, which leaves the outputs'
        ranks unknown. By default the expansion tells the shapes. Without one, each output is
        shaped like the input that gives it its type.
        """
        if self.is_composite:
            raise Unknown("the shapes of the expansion")
        fields = self.prototype.output_fields(self.node)
        return [getattr(self, f.like.python_name).shape if f.like else None for f in fields]

    def infer_dtypes(self) -> Sequence[DType]:
        """The element type of each output. By default, as its `Output` field declares."""
        return [field.element_type(self) for field in self.prototype.output_fields(self.node)]

    def infer_types(self) -> Sequence[ValueType]:
        """The type of each output. Override it where outputs may be sequences or optionals."""
        if self.is_composite and type(self).infer is Operator.infer and self.refusal() is None:
            from ge.ops._expansion import build_expansion  # which builds on this module

            with contextlib.suppress(Unknown):
                body = build_expansion(self)
                self.requirements += (need for node in body.ops for need in node.requirements)
                return [value.type for value in body.outputs]
        return self.declared_types()

    def declared_types(self) -> Sequence[ValueType]:
        """The outputs' types as `infer_dtypes` and `infer` give them, without the expansion."""
        dtypes = self.infer_dtypes()
        try:
            found = self.infer()
        except Unknown:
            found = None
        shapes: Any = found if isinstance(found, list) else [found] * len(dtypes)
        if found and isinstance(found, list) and isinstance(found[0], int | dims.Expr):
            raise ValueError("infer must give a shape as a tuple; a list is for several outputs")
        if len(shapes) != len(dtypes):
            raise ValueError(f"it gives {len(shapes)} outputs, but the node has {len(dtypes)}")
        return [
            TensorType(dtype, None if shape is None else tuple(shape))
            for dtype, shape in zip(dtypes, shapes, strict=True)
        ]

    def infer_content(self) -> Any:
        """The elements of small outputs, which may be symbolic sizes, as `reference` gives them.

        Raises `Unknown` if they cannot be known at compile time.
        """
        contents = [None if value is None else self.known(value) for value in self.node.inputs]
        if not self.symbolic:
            raise Unknown(f"the result of {self.node}")
        return self.call(self.reference, contents)

    def refusal(self) -> str | None:
        """Why this node cannot be evaluated, if it cannot. It may still be inferred and matched."""
        if not hasattr(self, "reference"):
            return "it has no kernel"
        for name in self.device_only:
            field, given = getattr(type(self), name, None), getattr(self, name, None)
            if given not in (None, [], getattr(field, "default", None)):
                return f"its {name} has a meaning only on the device"
        return None

    def argument_for(self, parameter: Value) -> Value | None:
        """The input of this node that is passed to `parameter`, an input of a subgraph; or None."""
        return None

    # Operands

    def ports(self, input_name: str) -> range:
        """The numbers of the node's ports that an input covers. A dynamic one may have many."""
        return self._ports[input_name]

    def operand(self, name: str) -> Array | None:
        """The elements of the input or attribute `name`; None if it is left out.

        Raises `Unknown` for an input whose elements only the run knows, as do the next methods.
        """
        found = getattr(self, name, None)
        if found is None:
            return None
        return self.known(found) if isinstance(found, Value) else np.asarray(found)

    def sizes(self, name: str) -> list[Dim]:
        """The operand `name` as a flat list of possibly symbolic integers; [] if left out."""
        operand = self.operand(name)
        items = [] if operand is None else operand.ravel().tolist()
        return [item if isinstance(item, dims.Expr) else int(item) for item in items]

    def sizes_or_fresh(self, name: str) -> list[Dim]:
        """As `sizes`, with new symbols where only the operand's length is known."""
        try:
            return self.sizes(name)
        except Unknown:
            length = dims.product(getattr(self, name).shape)
            if not isinstance(length, int):
                raise
            return [dims.fresh() for _ in range(length)]

    def ints(self, name: str) -> list[int]:
        """The operand `name` as a flat list of integers; [] if it is left out."""
        sizes = self.sizes(name)
        if not all(isinstance(size, int) for size in sizes):
            raise Unknown(f"{name} of {self.node}")
        return [size for size in sizes if isinstance(size, int)]

    def integer(self, name: str) -> int:
        """The operand `name`, of rank 0 or of shape [1]."""
        values = self.ints(name)
        if len(values) != 1:
            raise ValueError(f"{name} must be one integer, not {values}")
        return values[0]

    @staticmethod
    def known(value: Value) -> Array:
        """The elements of `value`. Raises `Unknown` if only the run knows them."""
        if (content := value.content) is None:
            raise Unknown(f"the elements of {value}")
        return content

    @staticmethod
    def shape_at_rank(value: Value, rank: int) -> Dims:
        """The shape of a value that must have this rank. Raises `Unknown` as `Value.shape` does."""
        if value.rank != rank:
            raise ValueError(f"{value} must have rank {rank}, not {value.rank}")
        return value.shape

    def partners(self, input_name: str) -> list[int]:
        """The connected ports that share an element type with the input `input_name`."""
        inputs, ports = self.node.inputs, self._ports
        return [
            port
            for name in self.prototype.partners[input_name]
            for port in ports[name]
            if inputs[port] is not None
        ]

    def element_type(self, input_name: str) -> DType:
        """The element type of the inputs that are tied to `input_name` by `like`.

        It is that of a computed value among them, else of a constant, else of a Python number.
        """
        values: list[Any] = [self.node.inputs[port] for port in self.partners(input_name)]
        if not values:
            raise ValueError(f"it needs at least one input {input_name!r}")
        return min(values, key=_readiness_to_adapt).dtype

    # Relations between sizes. One that is false raises `ValueError`, which starts with `what`.
    # One that depends on symbolic sizes becomes a requirement, which each run checks.

    def same(self, a: Dim, b: Dim, what: str) -> Dim:
        """Require that `a` equals `b`, and give the simpler of the two."""
        if a != b:
            self._require(Requirement("equal", a, b, what), refuted=isinstance(a - b, int))
        return b if isinstance(b, int) else a

    def same_shape(self, a: Dims, b: Dims, what: str) -> Dims:
        """Require that two shapes are equal, and give the simpler size for each axis."""
        if len(a) != len(b):
            raise ValueError(f"{what}: {dims.show(a)} does not match {dims.show(b)}")
        return tuple(self.same(x, y, what) for x, y in zip(a, b, strict=True))

    def at_most(self, a: Dim, b: Dim, what: str) -> None:
        """Require that `a <= b`."""
        if not dims.is_at_most(a, b):
            self._require(Requirement("at most", a, b, what), refuted=dims.is_at_most(b + 1, a))

    def non_negative(self, shape: Iterable[Dim]) -> Dims:
        """Require that no size is negative, and give the shape as a tuple."""
        shape = tuple(shape)
        for size in shape:
            if dims.is_at_most(size, -1):
                raise ValueError(f"the shape {dims.show(shape)} has a negative size")
            self.at_most(0, size, f"the size {size} is negative")
        return shape

    def stretches(self, shape: Dims, target: Dims, what: str) -> Dims:
        """Require that `shape` broadcasts to `target` without enlarging it, and give `target`."""
        if len(shape) > len(target):
            raise ValueError(f"{what}: {dims.show(shape)} does not fit {dims.show(target)}")
        for size, wanted in zip(reversed(shape), reversed(target), strict=False):
            if isinstance(size, dims.Expr):
                self.same(self.broadcast([(size,), (wanted,)])[0], wanted, what)
            elif size != 1:
                self.same(size, wanted, what)
        return target

    def scalar(self, *values: Value | None) -> None:
        """Require that each of `values` has one element."""
        for value in values:
            if value is not None:
                with contextlib.suppress(Unknown):
                    self.same(dims.product(value.shape), 1, f"{value} must have one element")

    def broadcast(self, shapes: Iterable[Dims]) -> Dims:
        """The shape that `shapes` broadcast to, as in NumPy."""
        shapes, result = list(shapes), []
        if shapes and shapes.count(shapes[0]) == len(shapes):
            return tuple(shapes[0])
        for column in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
            size: Dim = 1
            for other in column:
                if size != other and 1 not in (size, other):
                    fixed = isinstance(size, int) and isinstance(other, int)
                    need = Requirement("broadcast", size, other, "the shapes do not broadcast")
                    self._require(need, refuted=fixed)
                size = dims.broadcast(size, other)
            result.append(size)
        return tuple(reversed(result))

    def call(self, method: Callable[..., Any], arrays: Sequence[Any], *leading: Any) -> Any:
        """Call `method` as `reference` is called, with `leading` first.

        `arrays` has an item for each port. A parameter gets the input or attribute of its name.
        """
        arguments, keywords = list(leading), {}
        for parameter in _parameters(getattr(method, "__func__", method))[len(leading) :]:
            if parameter.kind is parameter.VAR_POSITIONAL:
                arguments += arrays
            elif parameter.kind is parameter.KEYWORD_ONLY:
                keywords[parameter.name] = self._argument(parameter.name, arrays)
            else:
                arguments.append(self._argument(parameter.name, arrays))
        return method(*arguments, **keywords)

    def _argument(self, name: str, arrays: Sequence[Any]) -> Any:
        """None for an operand that only other members of the family have."""
        field = getattr(type(self), name, None)
        if isinstance(field, InputField):
            return field.select(self, arrays)
        return getattr(self, name) if isinstance(field, Field) else None

    def _reference_by_expansion(self, *inputs: Any) -> tuple[Any, ...]:
        return tuple(self._evaluate_expansion(inputs))

    @functools.cached_property
    def _evaluate_expansion(self) -> Callable[[Sequence[Any]], list[Any]]:
        from ge.ops._expansion import evaluate_expansion  # which builds on this module

        return evaluate_expansion(self)

    def _require(self, need: Requirement, refuted: bool) -> None:
        if refuted:
            verb = "exceeds" if need.relation == "at most" else "does not match"
            raise ValueError(f"{need.what}: {need.left} {verb} {need.right}")
        self.requirements.append(need)


def _readiness_to_adapt(value: Value) -> int:
    if not value.is_constant:
        return 0
    return 1 if LITERAL not in value.node.attrs else 2 if is_float(value.dtype) else 3


@functools.cache
def _parameters(method: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(inspect.signature(method).parameters.values())[1:]


class Elementwise(Operator):
    """Each output element depends on the inputs' elements at its place; inputs broadcast."""

    widens = True
    keeps_format = True

    def infer(self) -> Dims:
        return self.broadcast(value.shape for value in self.node.inputs if value is not None)
