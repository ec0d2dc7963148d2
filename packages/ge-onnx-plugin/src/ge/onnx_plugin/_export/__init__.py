"""From a graph to a standard ONNX model. Importing the rule modules registers their rules."""

from ge.onnx_plugin._export import (  # noqa: F401
    control_flow,
    elementwise,
    images,
    movement,
    networks,
    own_operators,
)
from ge.onnx_plugin._export.model import export

__all__ = ["export"]
