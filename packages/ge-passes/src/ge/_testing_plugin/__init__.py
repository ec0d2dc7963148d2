"""What `ge.testing` offers through hooks. It stands apart, so that loading a model imports none."""

from __future__ import annotations

from ge.hooks import Command, Compilation, Observer, Registry, hookimpl

_OPTIONS = ("ge.verify", "ge.verifyInputs", "ge.explain", "ge.report")


@hookimpl
def ge_observe_compilation(compilation: Compilation) -> Observer | None:
    if not any(compilation.options.get(key, "").strip() for key in _OPTIONS):
        return None
    from ge.testing._observing import observer_for

    compilation.facts.setdefault("observed_options", []).extend(_OPTIONS)
    return observer_for(compilation)


@hookimpl
def ge_register_commands(registry: Registry[Command]) -> None:
    from ge._testing_plugin._commands import Compare, PatternCode, Replay

    registry.add(Compare())
    registry.add(PatternCode())
    registry.add(Replay())
