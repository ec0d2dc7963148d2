"""What ge-engine-cpu offers through hooks."""

from pathlib import Path

from ge.hooks import Command, Engine, Registry, Template, hookimpl


@hookimpl
def ge_register_engines(registry: Registry[Engine]) -> None:
    from ge_engine_cpu._engine import CpuEngine

    registry.add(CpuEngine())


@hookimpl
def ge_register_commands(registry: Registry[Command]) -> None:
    from ge_engine_cpu._listing.command import Kernels

    registry.add(Kernels())


@hookimpl
def ge_register_templates(registry: Registry[Template]) -> None:
    folder = Path(__file__).parent / "_op_template"
    registry.add(Template("op", "native operators, by expansion and with a kernel", folder))
