#!/bin/sh
# Export a custom operator from PyTorch, compile it with the parser plugin, and run it.
set -eu
cd "$(dirname "$0")"

python3 export_onnx.py --output output/thresholded_relu.onnx

ASCEND_CUSTOM_OPP_PATH="$PWD/plugin:${ASCEND_CUSTOM_OPP_PATH:-}" atc \
    --model=output/thresholded_relu.onnx \
    --framework=5 \
    --output=output/thresholded_relu \
    --soc_version="${SOC_VERSION:-Ascend910B1}"

python3 run_model.py --model output/thresholded_relu.om
