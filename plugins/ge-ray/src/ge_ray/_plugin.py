"""What ge-ray offers through hooks."""

from ge.hooks import Command, Registry, hookimpl


@hookimpl
def ge_register_commands(registry: Registry[Command]) -> None:
    from ge_ray._command import Batch

    registry.add(Batch())
