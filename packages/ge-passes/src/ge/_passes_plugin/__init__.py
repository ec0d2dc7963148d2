"""What ge-passes offers through hooks.

It lies outside `ge.passes`, so that loading a model, which imports every plugin, imports no pass.
"""

from ge.hooks import PassRegistry, Registry, hookimpl
from ge.options import WHOLE_NUMBER, Option

MAX_PASS_EDITS = Option("ge.maxPassEdits", WHOLE_NUMBER, "the edits after which a pass is stopped")


@hookimpl
def ge_register_options(registry: Registry[Option]) -> None:
    registry.add(MAX_PASS_EDITS)


@hookimpl
def ge_register_passes(registry: PassRegistry) -> None:
    from ge.passes._fusions import FUSIONS
    from ge.passes.bootstrap import offer_passes

    for fusion in FUSIONS:
        registry.add_fusion(fusion)
    offer_passes(registry)
