"""Loading and running compiled models, and the memory planning that engines share."""

from ge.runtime._arena import ArenaPlan, Block, plan_arena
from ge.runtime._loading import load
from ge.runtime._memory import ALIGNMENT, aligned_bytes
from ge.runtime._model import Model
from ge.runtime._threads import default_threads

__all__ = [
    "ALIGNMENT",
    "ArenaPlan",
    "Block",
    "Model",
    "aligned_bytes",
    "default_threads",
    "load",
    "plan_arena",
]
