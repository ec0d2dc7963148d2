"""Import and export of the com.microsoft operators, which ONNX Runtime's tools write."""

from typing import Any

from ge.hooks import Registry, hookimpl

__all__: list[str] = []


@hookimpl
def ge_register_operators() -> None:
    from ge_onnx_contrib import _operators  # noqa: F401


@hookimpl
def ge_register_onnx_export_rules(registry: Registry[Any]) -> None:
    from ge_onnx_contrib._export import RULES

    for rule in RULES:
        registry.add(rule)


@hookimpl
def ge_register_onnx_converters(registry: Registry[Any]) -> None:
    from ge_onnx_contrib import _blocked_layout, _variants  # noqa: F401
    from ge_onnx_contrib._delegating import CONVERTERS

    for converter in CONVERTERS:
        registry.add(converter)
