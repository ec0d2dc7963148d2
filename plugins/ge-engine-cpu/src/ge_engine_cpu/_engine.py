"""The cpu engine, as the runtime sees it."""

import os
import warnings
from typing import TYPE_CHECKING

from ge.error import GeError, GeWarning
from ge.graph import Node
from ge.hooks import Artifact, EngineUnavailable, LoadContext, Options, Runnable, Segment
from ge.options import standard
from ge_engine_cpu._provenance import generator_digest

if TYPE_CHECKING:
    from ge_engine_cpu._target import Target


class CpuEngine:
    """Its methods import what they need: loading a model does without the code generator."""

    name = "cpu"
    priority = 100

    def cache_key(self) -> str:
        return f"{self._target()}, generator {generator_digest()}"

    def takes(self, node: Node) -> bool:
        return self.refusal(node) is None

    def refusal(self, node: Node) -> str | None:
        target = self._target()
        from ge_engine_cpu._lowering import refusal

        return refusal(node, target)

    def build(self, segment: Segment, options: Options) -> Artifact:
        from ge_engine_cpu._assembly import build

        bfloat16 = standard.allows_bfloat16(options)
        if bfloat16 and not self._target().has("avx512bf16"):
            notice = "this CPU has no bfloat16 products, so they are computed in float32"
            warnings.warn(notice, GeWarning, stacklevel=1)
        return build(segment, self._target(), bfloat16, options)

    def load(self, segment: Segment, artifact: Artifact, context: LoadContext) -> Runnable:
        from ge_engine_cpu._execution.runner import Runner

        checked = _checks_memory()
        try:
            if checked:
                from ge_engine_cpu._execution.memory_check import CheckedRunner

                return CheckedRunner(artifact, context, segment)
            return Runner(artifact, context, len(segment.inputs))
        except (RuntimeError, OSError) as error:  # executable memory is denied, or libm is missing
            raise EngineUnavailable(self.name, f"its code did not load: {error}") from error

    def _target(self) -> "Target":
        try:
            from ge_engine_cpu._target import host_target
        except (ImportError, OSError) as error:
            raise EngineUnavailable(self.name, f"llvmlite did not load: {error}") from error
        if (target := host_target()) is None:
            raise EngineUnavailable(self.name, "it makes code only for x86-64 and AArch64")
        return target


def _checks_memory() -> bool:
    setting = os.environ.get("GE_CHECK_MEMORY", "").strip()
    if setting not in ("", "0", "1"):
        raise GeError(f"GE_CHECK_MEMORY is {setting!r}; use 1 or 0", code="E13024")
    return setting == "1"
