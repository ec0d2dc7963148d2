"""ONNX Runtime's older name for its exceptions, options and functions."""

from ge_ort import *  # noqa: F403
from ge_ort.capi.onnxruntime_pybind11_state import *  # noqa: F403
