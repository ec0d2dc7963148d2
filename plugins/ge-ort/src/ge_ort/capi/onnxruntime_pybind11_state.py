"""ONNX Runtime's exceptions. Each is also a `GeError`."""

from ge.error import GeError

__all__ = [
    "EPFail",
    "EngineError",
    "Fail",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "ModelLoaded",
    "NoModel",
    "NoSuchFile",
    "NotFound",
    "NotImplemented",
    "RuntimeException",
]


class Fail(GeError):
    """A failure of no more specific kind."""


class InvalidArgument(GeError):
    """The inputs, or the names of the outputs, do not fit the model."""


class NoSuchFile(GeError):
    """The model's file, or its external data, does not exist."""


class InvalidProtobuf(GeError):
    """The file is no ONNX model, or is damaged."""


class InvalidGraph(GeError):
    """The model is not valid, or has an operator that is not known."""


class NotImplemented(GeError):
    """What was asked for is not supported."""


class RuntimeException(GeError):
    """An operator failed during a run."""


class NoModel(GeError):
    """Never raised here; programs may name it in `except`."""


class EngineError(GeError):
    """Never raised here; programs may name it in `except`."""


class ModelLoaded(GeError):
    """Never raised here; programs may name it in `except`."""


class EPFail(GeError):
    """Never raised here; programs may name it in `except`."""


class NotFound(GeError):
    """Never raised here; programs may name it in `except`."""
