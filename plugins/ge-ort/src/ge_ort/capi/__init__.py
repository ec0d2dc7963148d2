"""The modules of `onnxruntime.capi` that libraries import from."""

from ge_ort.capi import onnxruntime_pybind11_state

__all__ = ["onnxruntime_pybind11_state"]
