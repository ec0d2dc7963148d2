#!/bin/sh
# Compiles the sample model with the pass, in the folder given (default: out, beside this script).
set -eu
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:-$here/out}"
cd "${1:-$here/out}"

python "$here/data/gen_onnx.py"
export ASCEND_CUSTOM_OPP_PATH="$here/operator"
export ASCEND_GE_PY_PASS_PATH="$here/custom_add_zero_pass.py"
export DUMP_GE_GRAPH=1 DUMP_GRAPH_FORMAT="onnx|readable"
atc --model=model.onnx --framework=5 --output=model --soc_version=Ascend910B1
