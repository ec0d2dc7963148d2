"""How distributions meet: hook specifications, what they pass, trace events and discovery.

So that a plugin needs only this import, it also has names from `ge.engines` and `ge.options`.
"""

from ge.engines import (
    Artifact,
    Engine,
    EngineUnavailable,
    KernelTiming,
    LoadContext,
    Runnable,
    Segment,
    WeightLayout,
)
from ge.error import describe_exception
from ge.hooks._calling import Plugins, plugins
from ge.hooks._commands import Command, Template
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
from ge.hooks._models import Model, TensorInfo
from ge.hooks._paths import load_paths
from ge.hooks._provenance import note_registration
from ge.hooks._registries import Origin, PassRegistry, PassSpec, PassStage, Registry
from ge.hooks._specs import hookimpl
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
    "note_registration",
    "plugins",
]
