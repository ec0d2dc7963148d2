"""Loading and running compiled models, and the memory planning that engines share."""

from ge.runtime._arena import ArenaPlan, Block, plan_arena
from ge.runtime._loading import load
from ge.runtime._memory import aligned_bytes, aligned_copy
from ge.runtime._model import Model
from ge.runtime._partition import sizes_given_to
from ge.runtime._threads import default_threads

__all__ = [
    "ArenaPlan",
    "Block",
    "Model",
    "aligned_bytes",
    "aligned_copy",
    "default_threads",
    "load",
    "plan_arena",
    "sizes_given_to",
]
