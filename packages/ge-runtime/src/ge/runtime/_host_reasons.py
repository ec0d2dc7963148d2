"""Why a node runs on the host, and not on a faster engine."""

from collections.abc import Sequence

from ge import ops
from ge.engines import Engine
from ge.graph import Node


def host_reason(node: Node, engines: Sequence[Engine]) -> str:
    """`engines` are in order of preference. Those with a method `refusal` give their reasons."""
    others = [engine for engine in engines if engine.name != "host"]
    if others and engines[0].name == "host":
        return "the host engine was asked for"
    if any(engine.takes(node) for engine in others):
        return "it needs a size that no tensor has as a whole axis"
    answers = {e.name: e.refusal(node) for e in others if hasattr(e, "refusal")}
    reasons = [f"{name}: {answer}" for name, answer in answers.items() if answer]
    if others and ops.lookup(node.type).is_composite and not ops.has_effects(node):
        reasons.append("its expansion does not cover this form, or needs what only the run knows")
    return "; ".join(reasons) or "no other installed engine takes it"
