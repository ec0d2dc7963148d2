"""What ge-passes offers through hooks.

It lies outside `ge.passes`, so that loading a model, which imports every plugin, imports no pass.
"""

from ge.hooks import PassRegistry, hookimpl


@hookimpl
def ge_register_passes(registry: PassRegistry) -> None:
    from ge.passes._fusions import FUSIONS
    from ge.passes.bootstrap import offer_passes

    for fusion in FUSIONS:
        registry.add_fusion(fusion)
    offer_passes(registry)
