"""The published ways for a kernel to reach its call."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Any

from ge import graph
from ge.custom_op._annotations import Kind
from ge.custom_op._call import Call, checked_index
from ge.graph import DataType, Format, expect, to_dtype
from ge.runtime import StorageFormat, Tensor, aligned_bytes
from ge.runtime._descriptors import AnyShape, storage_shape
from ge.runtime._streams import DEFAULT_STREAM


class _OfCall:
    def __init__(self, call: Call) -> None:
        self._lasting = call

    @property
    def _call(self) -> Call:
        if self._lasting.has_ended:
            raise RuntimeError(f"this {type(self).__name__} expired when its callback returned")
        return self._lasting


def _attribute_getter(wanted: Any) -> Callable[[_OfCall, int], Any]:
    def get(self: _OfCall, index: int) -> Any:
        """The attribute at `index`. Raises `RuntimeError` if it is of another type."""
        attrs = self._call.op.prototype.attrs
        attr = attrs[checked_index(index, len(attrs), "attribute")]
        if attr.type != wanted:
            raise RuntimeError(f"attribute {index}, {attr.name!r}, is {attr.type}, not {wanted}")
        return self._call.attrs[attr.name]

    return get


class RuntimeAttrs(_OfCall):
    """The attributes, by their position in the prototype."""

    def get_attr_num(self) -> int:
        """The number of attributes."""
        return len(self._call.attrs)

    get_int = _attribute_getter(int)
    get_float = _attribute_getter(float)
    get_bool = _attribute_getter(bool)
    get_str = _attribute_getter(str)
    get_data_type = _attribute_getter(DataType)
    get_tensor = _attribute_getter(graph.Tensor)
    get_list_int = _attribute_getter(list[int])
    get_list_float = _attribute_getter(list[float])
    get_list_bool = _attribute_getter(list[bool])
    get_list_str = _attribute_getter(list[str])
    get_list_data_type = _attribute_getter(list[DataType])
    get_list_list_int = _attribute_getter(list[list[int]])


class _ExecutionContext(_OfCall):
    def malloc_output_tensor(
        self, index: int, shape: AnyShape, format: StorageFormat | Format, dtype: DataType
    ) -> Tensor:
        """Make an output, full of zeros. Its shape may be one that inference left as -1."""
        if isinstance(format, StorageFormat):
            format = format.origin_format
        return self._call.allocate(
            index,
            storage_shape(shape).origin_shape.dims,
            expect(format, Format, "format"),
            to_dtype(expect(dtype, DataType, "dtype")),
        )

    def make_output_ref_input(self, output_index: int, input_index: int) -> Tensor:
        """Make an output of an input, which may then be changed in place."""
        return self._call.alias(output_index, input_index)

    def get_output_tensor(self, index: int) -> Tensor:
        """The output that was made; failing that, a new one of the inferred shape and type."""
        return self._call.output(index)


class HostCpuOpExecutionContext(_ExecutionContext):
    """The context of a kernel for `OpBackend.HOST`."""


class EagerOpExecutionContext(_ExecutionContext):
    """`index` counts the tensors that are given; `ir_index`, the inputs of the prototype."""

    def get_input_num(self) -> int:
        """The number of input tensors, without the optional ones that are left out."""
        return sum(loan is not None for loan in self._call.inputs)

    def get_input_tensor(self, index: int) -> Tensor:
        """The tensor with this number among those that are given."""
        given = [tensor for tensor in self._call.input_tensors() if tensor is not None]
        return given[checked_index(index, len(given), "input")]

    def get_required_input_tensor(self, ir_index: int) -> Tensor:
        """A required input. Raises `RuntimeError` if that input is of another kind."""
        return self._input(ir_index, "required")

    def get_optional_input_tensor(self, ir_index: int) -> Tensor | None:
        """An optional input, or None. Raises `RuntimeError` if that input is of another kind."""
        return self._input(ir_index, "optional")

    def get_dynamic_input_num(self, ir_index: int) -> int:
        """The length of a dynamic input. Raises `RuntimeError` if that is of another kind."""
        return len(self._input(ir_index, "dynamic"))

    def get_dynamic_input_tensor(self, ir_index: int, relative_index: int) -> Tensor:
        """One tensor of a dynamic input. Raises `RuntimeError` if that is of another kind."""
        tensors = self._input(ir_index, "dynamic")
        return tensors[checked_index(relative_index, len(tensors), "tensor")]

    def get_attrs(self) -> RuntimeAttrs:
        """The node's attributes."""
        return RuntimeAttrs(self._call)

    def malloc_workspace(self, size: int) -> int:
        """The address of `size` bytes that last until the kernel returns."""
        if expect(size, int, "size") < 0:
            raise ValueError(f"size cannot be negative; got {size}")
        return self._call.lend(aligned_bytes(size)).tensor().addr

    def get_stream(self) -> int:
        """The default stream. Synchronise what you queue there before the kernel returns."""
        return DEFAULT_STREAM

    def _input(self, ir_index: int, kind: Kind) -> Any:
        op = self._call.op
        field = op.prototype.inputs[checked_index(ir_index, len(op.prototype.inputs), "input")]
        if field.kind != kind:
            raise RuntimeError(f"input {ir_index}, {field.name!r}, is {field.kind}, not {kind}")
        return field.select(op, self._call.input_tensors())


Context = HostCpuOpExecutionContext | EagerOpExecutionContext

_current = contextvars.ContextVar[Context]("the context of the running kernel")


def get_execute_ctx() -> Context:
    """The context of the running kernel. Raises `RuntimeError` outside an `execute`."""
    try:
        return _current.get()
    except LookupError:
        raise RuntimeError("there is a context only inside a kernel's `execute`") from None


@contextlib.contextmanager
def made_current(context: Context) -> Iterator[None]:
    token = _current.set(context)
    try:
        yield
    finally:
        _current.reset(token)
