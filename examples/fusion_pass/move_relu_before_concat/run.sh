#!/bin/sh
# Compiles the sample model with the pass, in the folder given (default: out, beside this script).
set -eu
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:-$here/out}"
cd "${1:-$here/out}"

python "$here/data/es_gen_air.py"
export ASCEND_GE_PY_PASS_PATH="$here/move_relu_before_concat_pass.py"
export DUMP_GE_GRAPH=1 DUMP_GRAPH_FORMAT="onnx|readable"
atc --model=graph.air --framework=1 --output=model --soc_version=Ascend910B1
