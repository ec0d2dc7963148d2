"""What `ge.testing` offers through hooks. It stands apart, so that loading a model imports none."""

from __future__ import annotations

from ge.hooks import Command, Compilation, Observer, Registry, hookimpl
from ge.options import TRUE_OR_FALSE, Option

TIME_PASSES = Option(
    "ge.timePasses",
    TRUE_OR_FALSE,
    "time the model with and without each third-party pass",
    flag="time_passes",
    bare="true",
)
_OPTIONS = ("ge.verify", "ge.verifyInputs", "ge.explain", "ge.report", TIME_PASSES.key)


@hookimpl
def ge_observe_compilation(compilation: Compilation) -> Observer | None:
    from ge._testing_plugin._host_watch import HostWatch

    # Not returned, which would turn the compile cache off: a cached model keeps its warnings.
    compilation.observers.append(HostWatch(compilation))
    if not any(compilation.options.get(key, "").strip() for key in _OPTIONS):
        return None
    from ge.testing._observing import observer_for

    compilation.facts.setdefault("observed_options", []).extend(_OPTIONS)
    return observer_for(compilation)


@hookimpl
def ge_register_options(registry: Registry[Option]) -> None:
    registry.add(TIME_PASSES)


@hookimpl
def ge_register_commands(registry: Registry[Command]) -> None:
    from ge._testing_plugin._commands import Compare, PatternCode, Replay

    registry.add(Compare())
    registry.add(PatternCode())
    registry.add(Replay())
