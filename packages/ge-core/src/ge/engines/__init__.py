"""The interface of an engine, which runs segments of a graph. `ge.hooks` has these names too."""

from ge.engines._interface import (
    Artifact,
    Engine,
    EngineUnavailable,
    KernelTiming,
    LoadContext,
    Runnable,
    RunsLoops,
    Segment,
    WritesInPlace,
)
from ge.engines._weight_layout import WeightLayout

__all__ = [
    "Artifact",
    "Engine",
    "EngineUnavailable",
    "KernelTiming",
    "LoadContext",
    "Runnable",
    "RunsLoops",
    "Segment",
    "WeightLayout",
    "WritesInPlace",
]
