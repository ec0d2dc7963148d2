"""Finding the `execute` method of an implementation, and checking it against its prototype."""

import contextlib
import inspect
import sys
import typing
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeVar

from ge.custom_op._annotations import attribute_type, port_kind
from ge.custom_op._prototypes import OpProtoDescriptor
from ge.runtime import Tensor

F = TypeVar("F")

_BY_BACKEND = "__ge_kernels__"
_MIXED = "either every `execute` of a class has @register_kernel, or there is one, without it"


class OpBackend(Enum):
    """Both run on the CPU; where a class has both, `HOST` is the one that runs."""

    HOST = "host"
    DEVICE = "device"


class BaseCustomOp:
    """An optional base of implementations."""


class EagerExecuteOp(BaseCustomOp, ABC):
    """An optional base of implementations, which insists on an `execute`."""

    @abstractmethod
    def execute(self, *inputs: Any, **attributes: Any) -> None:
        """Compute the outputs, which `get_execute_ctx` allocates, from the input tensors."""


@dataclass(frozen=True)
class OpImplDescriptor:
    op_type: str
    cls: type
    backend: OpBackend | None
    method: Any  # as the class holds it: a function, or a static or class method

    @property
    def module_name(self) -> str:
        return self.cls.__module__

    @property
    def class_name(self) -> str:
        return self.cls.__name__

    @property
    def descriptor_key(self) -> str:
        return f"{self.module_name}:{self.class_name}:{self.op_type}"

    @property
    def interfaces(self) -> list[str]:
        return ["execute"]

    @property
    def parameters(self) -> list[inspect.Parameter]:
        """Those after `self`."""
        listed = list(inspect.signature(_function(self.method)).parameters.values())
        return listed if isinstance(self.method, staticmethod) else listed[1:]

    @property
    def takes_context(self) -> bool:
        """Whether it has the older form, `execute(self, ctx)`."""
        return [parameter.name for parameter in self.parameters] == ["ctx"]

    def instantiate(self) -> Callable[..., object]:
        return self.method.__get__(self.cls(), self.cls)


def register_kernel(*, backend: OpBackend) -> Callable[[F], F]:
    """Mark one of several methods that are all named `execute`. It is the outermost decorator."""
    if not isinstance(backend, OpBackend):
        raise TypeError(f"backend must be an OpBackend, not {backend!r}")

    def register(method: F) -> F:
        # The next `def execute` replaces this one, so the class body must keep it another way.
        body = sys._getframe(1).f_locals
        if "__qualname__" not in body or getattr(_function(method), "__name__", "") != "execute":
            raise TypeError("register_kernel decorates a method named `execute`, inside its class")
        kernels = body.setdefault(_BY_BACKEND, {})
        if "execute" in body and body["execute"] not in kernels.values():
            raise TypeError(f"{body['__qualname__']}: {_MIXED}")
        if backend in kernels:
            raise ValueError(f"{body['__qualname__']} has two kernels for {backend}")
        kernels[backend] = method
        return method

    return register


def read_kernels(cls: Any, op_type: str) -> list[OpImplDescriptor]:
    """One for each backend, the one that runs first."""
    if not inspect.isclass(cls) or inspect.isabstract(cls):
        raise TypeError(f"register_op_impl decorates a concrete class, not {cls!r}")
    body = next((vars(base) for base in cls.__mro__ if "execute" in vars(base)), None)
    if body is None or not inspect.isfunction(_function(body["execute"])):
        raise TypeError(
            f"{cls.__name__} has no method `execute`, the only kind of kernel that runs on a CPU"
        )
    kernels = body.get(_BY_BACKEND) or {None: body["execute"]}
    if body["execute"] not in kernels.values():
        raise TypeError(f"{cls.__name__}: {_MIXED}, and it is the outermost decorator")
    backends = [backend for backend in (*OpBackend, None) if backend in kernels]
    return [OpImplDescriptor(op_type, cls, backend, kernels[backend]) for backend in backends]


def check_signature(kernel: OpImplDescriptor, prototype: OpProtoDescriptor) -> None:
    if not kernel.takes_context and (problem := _disagreement(kernel, prototype)):
        names = ["self", *prototype.inputs, *["*"] * bool(prototype.attrs), *prototype.attrs]
        raise TypeError(
            f"{kernel.class_name}.execute disagrees with the prototype of {kernel.op_type}: "
            f"{problem}. Write execute({', '.join(names)})"
        )


def _disagreement(kernel: OpImplDescriptor, prototype: OpProtoDescriptor) -> str | None:
    inputs = [p.name for p in kernel.parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    attrs = [p.name for p in kernel.parameters if p.kind is p.KEYWORD_ONLY]
    if len(inputs) + len(attrs) < len(kernel.parameters):
        return "it takes *args or **kwargs"
    if len(inputs) != len(prototype.inputs):
        return f"it takes {len(inputs)} inputs, not {len(prototype.inputs)}"
    if set(attrs) != prototype.attrs.keys():
        return f"it takes the attributes {attrs}, not {list(prototype.attrs)}"
    hints = {}
    with contextlib.suppress(NameError):  # a kernel's annotations are optional
        hints = typing.get_type_hints(_function(kernel.method))
    for name, kind in zip(inputs, prototype.inputs.values(), strict=True):
        if hints.get(name, Any) is not Any and port_kind(hints[name], Tensor) != kind:
            return f"{name!r} is a {kind} input of ge.runtime.Tensor, not {hints[name]}"
    for name, attr in prototype.attrs.items():
        if hints.get(name, Any) is not Any and attribute_type(hints[name]) != attr.type:
            return f"{name!r} is {attr.type}, not {hints[name]}"
    return None


def _function(method: Any) -> Any:
    return getattr(method, "__func__", method)
