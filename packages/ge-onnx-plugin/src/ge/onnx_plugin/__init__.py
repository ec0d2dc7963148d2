"""ONNX import and export. Here is the API of parser plugins; see also `backend` and `conversion`."""

from ge.onnx_plugin._node import OnnxNode
from ge.onnx_plugin._parser_plugins import OnnxPlugin, onnx_plugin

__all__ = ["OnnxNode", "OnnxPlugin", "onnx_plugin"]
