"""A stand-in for the extension beneath `ais_bench`. Every failure is a `RuntimeError`."""

from aclruntime._session import InferenceSession, session_options, tensor_desc
from aclruntime._tensor import Tensor, dtype

__all__ = ["InferenceSession", "Tensor", "dtype", "session_options", "tensor_desc"]
