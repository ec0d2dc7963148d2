"""What a child process finds as `onnxruntime`. It replaces itself with `ge_ort`."""

import ge_ort

ge_ort.install()
