"""The API of ONNX parser plugins. See also the modules `backend` and `conversion`."""

from ge.onnx_plugin._node import OnnxNode
from ge.onnx_plugin._parser_plugins import OnnxPlugin, onnx_plugin

__all__ = ["OnnxNode", "OnnxPlugin", "onnx_plugin"]
