"""A custom operator as the `ge.ops` declaration that the rest of the engine works with."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

from ge import ops
from ge.custom_op._call import Call, Loans
from ge.custom_op._contexts import EagerOpExecutionContext, HostCpuOpExecutionContext, made_current
from ge.custom_op._kernels import OpBackend, OpImplDescriptor
from ge.custom_op._prototypes import REQUIRED, OpProtoDescriptor
from ge.custom_op._sizes import SizeTracer
from ge.graph import Array, TensorType, Value, to_data_type, to_dtype
from ge.graph.dims import Unknown
from ge.hooks import describe_exception
from ge.runtime import TensorDesc

kernels: dict[str, list[OpImplDescriptor]] = {}
"""By operator type: one for each backend, the one that runs first."""


class CustomOperator(ops.Operator):
    descriptor: ClassVar[OpProtoDescriptor]
    overridden: ClassVar[type[ops.Operator] | None]  # whose reference serves if there is no kernel

    pure = False  # a kernel may draw, count or log: it is neither folded nor merged

    def infer_types(self) -> Sequence[TensorType]:
        return self.declared_types()

    def declared_types(self) -> Sequence[TensorType]:
        return self._infer([None if v is None else _tensor_type(v) for v in self.node.inputs])

    def refusal(self) -> str | None:
        if self.node.type in kernels or self.is_composite:
            return None
        if self.overridden is not None:
            return self.overridden(self.node).refusal()
        return (
            f"{self.descriptor.infer.__module__} declares it, but no class with "
            f"@register_op_impl(op_type={self.node.type!r}) is loaded. Install its kernel, or put "
            "that on ASCEND_CUSTOM_OPP_PATH"
        )

    def reference(self, *arrays: Array | None) -> Any:
        if self.node.type not in kernels and self.is_composite:
            return self._reference_by_expansion(*arrays)
        if self.node.type not in kernels and self.overridden is not None:
            built_in = self.overridden(self.node)
            return built_in.call(built_in.reference, arrays)
        kernel, aliases = kernels[self.node.type][0], self._aliased_ports
        with Call(self, arrays, aliases.values(), self._expected(arrays)) as call:
            for output, port in aliases.items():
                call.outputs[output] = call.inputs[port]
            is_host = kernel.backend is OpBackend.HOST and not self._takes_context
            context = HostCpuOpExecutionContext(call) if is_host else EagerOpExecutionContext(call)
            with made_current(context), _blamed_on("kernel"):
                if self._takes_context:
                    self._execute(context)
                else:
                    self._execute(*self._by_input(call.input_tensors()), **call.attrs)
            return call.results()

    @functools.cached_property
    def _execute(self) -> Callable[..., object]:
        """Each node of a loaded model has an instance of its own."""
        return kernels[self.node.type][0].instantiate()

    @functools.cached_property
    def _takes_context(self) -> bool:
        return kernels[self.node.type][0].takes_context

    @functools.cached_property
    def _aliased_ports(self) -> dict[int, int]:
        """For each output port that `mutates_args` covers, the input port that it is."""
        fields = self.prototype.output_fields(self.node)
        found: dict[int, int] = {}
        for index, name in self.descriptor.aliases.items():
            outputs = [
                n for n, field in enumerate(fields) if field is self.prototype.outputs[index]
            ]
            found.update(zip(outputs, self.ports(name), strict=False))
        return found

    def _expected(self, arrays: Sequence[Array | None]) -> list[TensorType]:
        if all(value is None or _tensor_type(value).is_static for value in self.node.inputs):
            return [*map(_tensor_type, self.node.outputs)]
        return self._infer([None if a is None else TensorType(a.dtype, a.shape) for a in arrays])

    def _infer(self, types: Sequence[TensorType | None]) -> list[TensorType]:
        tracer = SizeTracer()
        descs = [t and TensorDesc(tracer.public(t.shape), to_data_type(t.dtype)) for t in types]
        with Loans() as loans:
            attrs = loans.attributes(self)
            with _blamed_on("inference"):
                returned = self.descriptor.infer(*self._by_input(descs), **attrs)
        groups = _by_output(returned, self.descriptor)
        for field, group in zip(self.prototype.outputs, groups, strict=True):
            if len(group) != (count := self.prototype.output_count(self.node, field)):
                problem = f"it gives {len(group)} outputs for {field.name!r}"
                raise ValueError(f"{problem}, but the node has {count}")
        return [
            TensorType(to_dtype(desc.data_type), tracer.symbolic(desc.shape.origin_shape.dims))
            for group in groups
            for desc in group
        ]

    def _by_input(self, by_port: Sequence[Any]) -> list[Any]:
        return [field.select(self, by_port) for field in self.prototype.inputs]


class CompositeCustomOperator(CustomOperator):
    """One with an expansion. A Python kernel, if it has one too, is its reference."""

    pure = True

    @ops.keeps_meaning
    def expand(self, op: ops.Builder, *terms: ops.Term | None) -> Any:
        assert self.descriptor.expand is not None
        attrs = {attr.name: getattr(self, attr.python_name) for attr in self.prototype.attrs}
        with _blamed_on("expansion"):
            returned = self.descriptor.expand(op, *self._by_input(terms), **attrs)
        groups = returned if self.descriptor.returns_tuple else [returned]
        return [
            term
            for group in groups
            for term in (group if isinstance(group, list | tuple) else [group])
        ]


def declare(descriptor: OpProtoDescriptor) -> None:
    """Fields get Python names of our own, since the user's could be those of `Operator`."""
    inputs = {name: _input_field(name, kind) for name, kind in descriptor.inputs.items()}
    attrs = [
        ops.Attr(
            attr.type, name=name, **({} if attr.default is REQUIRED else {"default": attr.default})
        )
        for name, attr in descriptor.attrs.items()
    ]
    outputs = [_output_field(index, descriptor, inputs) for index in range(len(descriptor.outputs))]
    members = {
        "__doc__": descriptor.infer.__doc__,
        "descriptor": descriptor,
        "overridden": ops.find(descriptor.op_type),
        "has_effects": not outputs,
        **{f"field_{n}": field for n, field in enumerate([*inputs.values(), *attrs, *outputs])},
    }
    base = CustomOperator if descriptor.expand is None else CompositeCustomOperator
    ops.operator(type(descriptor.op_type, (base,), members))


def _input_field(name: str, kind: str) -> ops.InputField[Any]:
    if kind == "dynamic":
        return ops.DynamicInput(mixed=True, name=name)
    return ops.Input(name=name) if kind == "required" else ops.OptionalInput(name=name)


def _output_field(index: int, descriptor: OpProtoDescriptor, inputs: dict[str, Any]) -> ops.Output:
    name = "y" if len(descriptor.outputs) == 1 else f"y{index}"
    if descriptor.outputs[index] == "dynamic":
        return ops.DynamicOutput(name=name)
    aliased = inputs.get(descriptor.aliases.get(index, ""))
    has_fixed_port = "dynamic" not in descriptor.outputs[:index]
    updates = aliased if isinstance(aliased, ops.Input) and has_fixed_port else None
    return ops.Output(updates=updates, name=name)


def _tensor_type(value: Value) -> TensorType:
    if not isinstance(value.type, TensorType):
        raise ValueError(f"a custom operator takes tensors, but {value} is a {value.type}")
    return value.type


def _by_output(returned: Any, descriptor: OpProtoDescriptor) -> list[Sequence[TensorDesc]]:
    kinds = descriptor.outputs
    items = returned if descriptor.returns_tuple else [returned] * len(kinds)
    if isinstance(items, list | tuple) and len(items) == len(kinds):
        groups = [x if kind == "dynamic" else [x] for x, kind in zip(items, kinds, strict=True)]
        if all(
            isinstance(group, list | tuple) and all(isinstance(desc, TensorDesc) for desc in group)
            for group in groups
        ):
            return groups
    raise ValueError(f"its inference returned {returned!r:.100}, not what its annotation says")


@contextlib.contextmanager
def _blamed_on(part: str) -> Iterator[None]:
    """The evaluator and inference add the node's name to a `ValueError`."""
    try:
        yield
    except (MemoryError, Unknown):
        raise
    except Exception as error:
        raise ValueError(f"its {part} raised {describe_exception(error)}") from error
