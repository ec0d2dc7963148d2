"""The options that every installation knows: the published ones, and this engine's additions.

Read one with its record, as in `standard.OUT_NODES.value(compilation.options)`.
"""

from collections.abc import Mapping

from ge.options._option import Option
from ge.options._values import FILE, TEXT, TRUE_OR_FALSE, ZERO_OR_ONE, Values, matching, one_of

_BFLOAT16 = ("allow_mix_precision_bf16", "allow_fp32_to_bf16")
_NO_STRONGER_PROMISE = "results repeat bit for bit at equal shapes, which is level 1"
_LOG_LEVELS = ("debug", "info", "warning", "error", "null")
_LEVEL_NAMED = {text: level for n, level in enumerate(_LOG_LEVELS) for text in (level, str(n))}

# fmt: off
FRAMEWORK = Option(
    "ge.framework", Values("NUMBER|NAME"),
    "the model's format (default: by the file's suffix and content)", flag="framework")
SOC_VERSION = Option(
    "ge.socVersion", Values("NAME"), "recorded in the model, which is built for this CPU",
    flag="soc_version")

INPUT_SHAPE = Option(
    "ge.inputShape", Values('"NAME:1,3,-1,8~64;..."'),
    "the inputs' shapes; -1 is any size, and low~high a range",
    flag="input_shape", aliases=("input_shape",))
INPUT_SHAPE_RANGE = Option(
    "ge.inputShapeRange", Values('"NAME:[1~8,3,-1];..."'),
    "another way to write ranges; for an input that both name, it overrides --input_shape",
    flag="input_shape_range")
INPUT_FORMAT = Option(
    "input_format", one_of("NCHW", "NHWC", "ND", "NCDHW", "NDHWC"),
    "where H and W are, for image gears and AIPP; no data is moved (default: NCHW, unless the "
    "model or its format says otherwise)", flag="input_format", strict=False)
DYNAMIC_BATCH_SIZE = Option(
    "ge.dynamicBatchSize", Values("1,2,4"), "the sizes that -1 on axis 0 may take",
    flag="dynamic_batch_size")
DYNAMIC_IMAGE_SIZE = Option(
    "ge.dynamicImageSize", Values('"H,W;H,W"'), "the sizes that -1 on H and W may take",
    flag="dynamic_image_size")
DYNAMIC_DIMS = Option(
    "ge.dynamicDims", Values('"A,B;A,B"'), "the sizes that all the -1 axes may take",
    flag="dynamic_dims")
INPUT_FP16_NODES = Option(
    "ge.inputFp16Nodes", Values('"NAME;..."'), "inputs that the caller feeds as float16",
    flag="input_fp16_nodes")
INSERT_OP_CONF = Option(
    "ge.insertOpConf", FILE, "static AIPP: the caller feeds uint8 pixels", flag="insert_op_conf")
OUT_NODES = Option(
    "ge.outNodes", Values('"NODE:INDEX;TENSOR;..."'),
    "the outputs, in order; any node or tensor will do", flag="out_nodes")
OUTPUT_TYPE = Option(
    "ge.outputDatatype", Values('TYPE|"NODE:INDEX:TYPE;..."'),
    "FP32, FP16, DOUBLE, INT8 to INT64, or UINT8 to UINT64", flag="output_type")
EXTERNAL_WEIGHT = Option(
    "ge.externalWeight", one_of("0", "1", "2"),
    "keep the weights in weight/ beside the .om: 1 a file each, 2 one file",
    default="0", flag="external_weight")
VALUE_BINS = Option(
    "ge.exec.value_bins", Values("JSON"), "the path of each FileConstant's weights, by its file_id")

FUSION_SWITCH_FILE = Option(
    "ge.fusionSwitchFile", FILE, "passes to switch on or off: lines or JSON",
    flag="fusion_switch_file")
OPTIMIZATION_SWITCH = Option(
    "ge.optimizationSwitch", Values('"PASS:on;PASS:off"'),
    "passes to switch on or off; it overrides --fusion_switch_file", flag="optimization_switch")
OO_LEVEL = Option(
    "ge.oo.level", one_of("O1", "O3"), "O1 runs no fusion pass", default="O3", flag="oo_level")
CONSTANT_FOLDING = Option(
    "ge.oo.constantFolding", TRUE_OR_FALSE, "compute what depends only on constants",
    default="true", flag="oo_constant_folding")
DEAD_CODE_ELIMINATION = Option(
    "ge.oo.deadCodeElimination", TRUE_OR_FALSE,
    "drop the branch that a constant condition never takes",
    default="true", flag="oo_dead_code_elimination")
PRECISION_MODE = Option(
    "ge.exec.precision_mode",
    one_of("force_fp16", "allow_fp32_to_fp16", "force_fp32", "allow_mix_precision",
           "must_keep_origin_dtype", "cube_fp16in_fp32out", "allow_mix_precision_fp16", *_BFLOAT16),
    "the two bf16 values compute products in bfloat16 where the CPU can; the rest have no effect",
    flag="precision_mode", acts=lambda value: value in _BFLOAT16, strict=False)
PRECISION_MODE_V2 = Option(
    "ge.exec.precision_mode_v2",
    one_of("fp16", "origin", "cube_fp16in_fp32out", "mixed_float16", "mixed_bfloat16",
           "mixed_hif8", "cube_hif8"),
    "mixed_bfloat16 computes products in bfloat16 where the CPU can; the rest have no effect",
    flag="precision_mode_v2", acts=lambda value: value == "mixed_bfloat16", strict=False)

DISABLE_REUSE_MEMORY = Option(
    "ge.exec.disableReuseMemory", ZERO_OR_ONE, "1: intermediates share no buffers",
    default="0", flag="disable_reuse_memory")
TOPO_SORTING_MODE = Option(
    "ge.topoSortingMode", one_of("0", "1", "2", "3"),
    "the order of nodes: 0 breadth first, 1 depth first, 2 from the outputs, 3 the model's own",
    default="3", flag="topo_sorting_mode")
SINGLE_STREAM = Option(
    "ge.enableSingleStream", TRUE_OR_FALSE,
    "true: run operators one after another, and no small independent branches side by side",
    default="false", flag="enable_single_stream")
MULTI_STREAM_MODE = Option(
    "ge.multiStreamParallelMode",
    matching("LoadBalance:N|MainStream:N|cv",
             r"cv|(LoadBalance|MainStream):([1-9]|[1-5][0-9]|6[0-4])"),
    "at most N independent branches, 1 to 64, run side by side; cv has no effect",
    flag="multi_stream_parallel_mode", acts=lambda value: value != "cv", strict=False)
DETERMINISTIC = Option(
    "ge.deterministic", ZERO_OR_ONE, "equal inputs give equal bits, as they always do",
    flag="deterministic", strict=False)
DETERMINISTIC_LEVEL = Option(
    "ge.deterministicLevel", one_of("0", "1", "2", "3"),
    "results are always those of level 1: equal inputs give equal bits",
    flag="deterministic_level", refusals=dict.fromkeys("23", _NO_STRONGER_PROMISE), strict=False)

LOG = Option(
    "log", Values("|".join(_LOG_LEVELS), lambda t: _LEVEL_NAMED.get(t.strip().lower()), "E10010"),
    "log to ~/ascend/log, or to the terminal with ASCEND_SLOG_PRINT_TO_STDOUT=1",
    flag="log", aliases=("log_level",))
EXPORT_COMPILE_STAT = Option(
    "ge.exportCompileStat", one_of("0", "1", "2"),
    "write fusion_result.json: 0 never, 1 once built (atc's default), 2 once optimised",
    flag="export_compile_stat")

CACHE_DIR = Option(
    "ge.graph_compiler_cache_dir", FILE, "use the compile cache, and keep it under this folder")

ENGINE = Option(
    "ge.engine", Values("cpu|host"), "host runs every node with NumPy; cpu asks for native code",
    flag="engine")
VERIFY = Option(
    "ge.verify", TRUE_OR_FALSE, "check that the passes and the engine keep the results",
    flag="verify", bare="true")
VERIFY_INPUTS = Option(
    "ge.verifyInputs", Values("FILE.npz"), "inputs for --verify, in place of seeded ones",
    flag="verify_inputs")
EXPLAIN = Option(
    "ge.explain", Values("PASS"), "say what a pass matched, and why it refused the rest",
    flag="explain")
REPORT = Option(
    "ge.report", Values("FILE.html"), "write a page that shows each rewrite", flag="report")
TRACE_NEAR_MISSES = Option(
    "ge.traceNearMisses", TRUE_OR_FALSE, "trace where a pattern almost matched", default="false")

SESSION_ID = Option("ge.sessionId", TEXT, "set by `Session`, for reports", default="0")
GRAPH_ID = Option("ge.graphId", TEXT, "set by `Session`, for dumps and reports", default="0")
DEVICE_ID = Option(
    "ge.exec.deviceId", TEXT, "only names the folder of dumps",
    default="0", aliases=("ge.execDeviceId",), acts=lambda value: False)

_WITHOUT_EFFECT = [
    "ge.dynamicNodeType", "ge.exec.rankId", "ge.exec.rankTableFile", "ge.exec.reuseZeroCopyMemory",
    "ge.exec.static_model_ops_lower_limit", "ge.graphRunMode", "ge.graph_key",
    "ge.jit_compile", "ge.session_device_id",
]
# fmt: on

ALL = (
    *(item for item in list(vars().values()) if isinstance(item, Option)),
    *(Option(key, acts=lambda value: False) for key in _WITHOUT_EFFECT),
)
"""Each of the above, and the published keys that have no effect here."""


def allows_bfloat16(options: Mapping[str, str]) -> bool:
    """Whether either precision mode lets an engine compute products in bfloat16."""
    return any(mode.acts(mode.value(options)) for mode in (PRECISION_MODE, PRECISION_MODE_V2))
