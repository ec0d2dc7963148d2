"""Importing this module registers the parser plugins."""

from ge_onnx_contrib import (  # noqa: F401
    _activations,
    _experts,
    _fused,
    _norms,
    _products,
    _quantised,
    _rotary,
)
