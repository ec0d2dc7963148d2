"""Operators written in Python: a prototype with its inference, and a kernel."""

from ge.custom_op._contexts import (
    EagerOpExecutionContext,
    HostCpuOpExecutionContext,
    RuntimeAttrs,
    get_execute_ctx,
)
from ge.custom_op._kernels import BaseCustomOp, EagerExecuteOp, OpBackend, register_kernel
from ge.custom_op._registration import register_op, register_op_impl

__all__ = [
    "BaseCustomOp",
    "EagerExecuteOp",
    "EagerOpExecutionContext",
    "HostCpuOpExecutionContext",
    "OpBackend",
    "RuntimeAttrs",
    "get_execute_ctx",
    "register_kernel",
    "register_op",
    "register_op_impl",
]
