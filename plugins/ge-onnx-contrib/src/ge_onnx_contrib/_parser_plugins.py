"""Importing this module registers the parser plugins."""

from ge_onnx_contrib import _activations, _attention, _norms, _products, _quantised, _rotary  # noqa: F401
