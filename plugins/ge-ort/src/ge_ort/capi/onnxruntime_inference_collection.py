"""Where ONNX Runtime defines these classes. Libraries import them from here for annotations."""

from ge_ort import InferenceSession, IOBinding, OrtValue

Session = InferenceSession

__all__ = ["IOBinding", "InferenceSession", "OrtValue", "Session"]
