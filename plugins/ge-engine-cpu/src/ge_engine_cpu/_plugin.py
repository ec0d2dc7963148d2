"""What ge-engine-cpu offers through hooks."""

from ge.hooks import Engine, Registry, hookimpl


@hookimpl
def ge_register_engines(registry: Registry[Engine]) -> None:
    from ge_engine_cpu._engine import CpuEngine

    registry.add(CpuEngine())
