"""From a graph to an ONNX model. `ge.onnx_plugin.exporting` has the public names."""
