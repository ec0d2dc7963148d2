"""How distributions meet: hook specifications, protocols, trace events and discovery."""

from ge.hooks._calling import Plugins, plugins
from ge.hooks._compilation import Compilation, Facts, PassError, PassRun
from ge.hooks._discovery import Plugin, load_entry_points
from ge.hooks._events import (
    Event,
    MatchRefused,
    ModelBuilt,
    Observer,
    PassEnded,
    Progress,
    RewriteApplied,
    StageEnded,
)
from ge.hooks._formats import ModelFormat
from ge.hooks._paths import load_paths
from ge.hooks._protocols import (
    Artifact,
    Command,
    Engine,
    EngineUnavailable,
    KernelTiming,
    LoadContext,
    Model,
    Runnable,
    Segment,
    TensorInfo,
)
from ge.hooks._registries import Origin, PassRegistry, PassSpec, PassStage, Registry
from ge.hooks._specs import hookimpl
from ge.hooks._templates import Template
from ge.hooks._tracebacks import describe_exception
from ge.hooks._weight_layout import WeightLayout
from ge.options import Option, Options

__all__ = [
    "Artifact",
    "Command",
    "Compilation",
    "Engine",
    "EngineUnavailable",
    "Event",
    "Facts",
    "KernelTiming",
    "LoadContext",
    "MatchRefused",
    "Model",
    "ModelBuilt",
    "ModelFormat",
    "Observer",
    "Option",
    "Options",
    "Origin",
    "PassEnded",
    "PassError",
    "PassRegistry",
    "PassRun",
    "PassSpec",
    "PassStage",
    "Plugin",
    "Plugins",
    "Progress",
    "Registry",
    "RewriteApplied",
    "Runnable",
    "Segment",
    "StageEnded",
    "Template",
    "TensorInfo",
    "WeightLayout",
    "describe_exception",
    "hookimpl",
    "load_entry_points",
    "load_paths",
    "plugins",
]
