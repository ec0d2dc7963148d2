"""Parser plugins for the operators that ONNX Runtime's optimisers write."""

from ge_onnx_contrib import _activations, _attention, _norms, _products, _quantised, _rotary  # noqa: F401

__all__: list[str] = []
