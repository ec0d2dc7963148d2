"""Loading and running compiled models; what engines share; what custom operators see."""

from ge.runtime._arena import ArenaPlan, Block, plan_arena
from ge.runtime._descriptors import (
    ExpandDimsType,
    Shape,
    StorageFormat,
    StorageShape,
    TensorDesc,
    TensorPlacement,
)
from ge.runtime._kernel_tensor import Tensor
from ge.runtime._loading import load
from ge.runtime._memory import aligned_bytes, aligned_copy
from ge.runtime._model import Model
from ge.runtime._partition import sizes_given_to
from ge.runtime._state import StatefulModel
from ge.runtime._threads import default_threads

__all__ = [
    "ArenaPlan",
    "Block",
    "ExpandDimsType",
    "Model",
    "Shape",
    "StatefulModel",
    "StorageFormat",
    "StorageShape",
    "Tensor",
    "TensorDesc",
    "TensorPlacement",
    "aligned_bytes",
    "aligned_copy",
    "default_threads",
    "load",
    "plan_arena",
    "sizes_given_to",
]
