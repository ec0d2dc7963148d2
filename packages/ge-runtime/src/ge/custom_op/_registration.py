"""The two decorators. Either may come first; the later one checks that they agree."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ge import ops
from ge.custom_op._kernels import check_signature, read_kernels
from ge.custom_op._operator import CustomOperator, declare, kernels
from ge.custom_op._prototypes import OpProtoDescriptor, read_prototype
from ge.error import PluginError
from ge.hooks import note_registration

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)


def register_op(
    *,
    op_type: str,
    mutates_args: Sequence[str] | Sequence[tuple[str, int]] = (),
    expand: Callable[..., Any] | None = None,
) -> Callable[[F], F]:
    """Declare an operator by a function whose signature is its prototype, and body its inference.

    `mutates_args` names the inputs that the kernel changes in place, each of which is then an
    output: in the order of the outputs, or as `(name, output_index)` pairs.

    `expand(op, *inputs, **attributes)` says what the operator is made of, as `Operator.expand`
    does. The operator is then native, exports, and needs no kernel.
    """
    _check_op_type(op_type)
    if expand is not None and not callable(expand):
        raise TypeError(f"expand must be a function, not {expand!r}")

    def register(function: F) -> F:
        prototype = replace(read_prototype(function, op_type, mutates_args), expand=expand)
        if (earlier := prototype_of(op_type)) is None:
            for kernel in kernels.get(op_type, ()):
                check_signature(kernel, prototype)
            declare(prototype)
        elif earlier != prototype:
            code = earlier.infer.__code__
            raise ValueError(
                f"{op_type} already has a prototype, at {code.co_filename}, "
                f"line {code.co_firstlineno}"
            )
        function.__ge_op_proto_descriptor__ = earlier or prototype  # type: ignore[attr-defined]
        return function

    return register


def register_op_impl(*, op_type: str) -> Callable[[C], C]:
    """Give an operator its kernel: a class with a method `execute`."""
    _check_op_type(op_type)

    def register(cls: C) -> C:
        own, prototype = read_kernels(cls, op_type), prototype_of(op_type)
        if op_type in kernels:
            raise ValueError(
                f"{op_type} already has a kernel, {kernels[op_type][0].descriptor_key}"
            )
        if prototype is not None:
            for kernel in own:
                check_signature(kernel, prototype)
        kernels[op_type] = own
        note_registration(op_type)
        cls.__ge_op_impl_descriptor__ = own[0]  # type: ignore[attr-defined]
        return cls

    return register


def prototype_of(op_type: str) -> OpProtoDescriptor | None:
    declared = ops.find(op_type)
    return declared.descriptor if declared and issubclass(declared, CustomOperator) else None


def check_kernels_have_prototypes(module_name: str) -> None:
    """Those that a module, or a package's modules, registered."""
    for op_type, (kernel, *_) in kernels.items():
        if f"{kernel.module_name}.".startswith(f"{module_name}.") and not prototype_of(op_type):
            raise PluginError(
                f"the kernel {kernel.class_name} in {inspect.getfile(kernel.cls)} has no "
                f"prototype; declare one with @register_op(op_type={op_type!r})",
                code="E13029",
            )


def _check_op_type(op_type: object) -> None:
    if not isinstance(op_type, str) or not op_type.strip():
        raise TypeError(f"op_type must be a non-empty str, not {op_type!r}")
