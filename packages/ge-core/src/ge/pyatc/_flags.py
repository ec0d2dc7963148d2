"""Every flag of `atc`, and what becomes of it. Parsing, checks and help all read this table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ge.pyatc._values import FILE, TRUE_OR_FALSE, ZERO_OR_ONE, Values, matching, one_of

COMPILE, TO_JSON, CHECK, DUMP_TO_JSON, INFO = MODES = "0", "1", "3", "5", "6"


@dataclass(frozen=True)
class Flag:
    name: str
    values: Values
    help: str
    option: str | None = None
    """The compiler option that gets the value. `atc` reads a flag with none itself."""
    modes: tuple[str, ...] = (COMPILE, CHECK)
    acts: Callable[[str], bool] = lambda value: True
    """A value that does not act is accepted, and named in a notice."""
    refusals: Mapping[str, str] = field(default_factory=dict)
    """Values that the vendor supports and we do not, each with the reason."""
    bare: str | None = None
    """The value of the flag when it is given without one."""


_NO_READER = "{} models cannot be read; convert the model to ONNX{} and use --framework=5"
_BFLOAT16 = ("allow_mix_precision_bf16", "allow_fp32_to_bf16")
_NO_STRONGER_PROMISE = "results repeat bit for bit at equal shapes, which is level 1"

# fmt: off
SECTIONS: dict[str, list[Flag]] = {
    "General": [
        Flag("model", FILE, "the model to compile: .onnx or .air"),
        Flag("framework", one_of("0", "1", "3", "5"), "5 ONNX, 1 AIR (default: by the suffix)",
             "ge.framework", (COMPILE, CHECK, TO_JSON),
             refusals={"0": _NO_READER.format("Caffe", ""),
                       "3": _NO_READER.format("TensorFlow", " with tf2onnx")}),
        Flag("output", Values("PATH"), "where to write; .om is appended", modes=(COMPILE,)),
        Flag("soc_version", Values("NAME"), "recorded in the model, which is built for this CPU",
             "ge.socVersion"),
        Flag("mode", one_of(*MODES, "30"),
             "0 compile (default), 1 model to JSON, 3 only check, 5 graph dump to JSON, "
             "6 describe an .om", modes=MODES,
             refusals={"30": ".exeom files are for one Ascend chip; --mode=0 writes an .om"}),
        Flag("om", FILE, "the input of modes 1, 5 and 6", modes=(TO_JSON, DUMP_TO_JSON, INFO)),
        Flag("json", FILE, "the output of modes 1 and 5", modes=(TO_JSON, DUMP_TO_JSON)),
        Flag("dump_mode", ZERO_OR_ONE, "1: the JSON of a source model has inferred shapes",
             modes=(TO_JSON,)),
        Flag("raw_ge_options", FILE, "compiler options as JSON; the command line beats them"),
        Flag("raw_ge_options_ignore_unsupported", TRUE_OR_FALSE,
             "true: an unknown key in that file only warns"),
    ],
    "Inputs and outputs": [
        Flag("input_shape", Values('"NAME:1,3,-1,8~64;..."'),
             "the inputs' shapes; -1 is any size, and low~high a range", "ge.inputShape",
             (COMPILE, CHECK, TO_JSON)),
        Flag("input_shape_range", Values('"NAME:[1~8,3,-1];..."'), "the older form of ranges",
             "ge.inputShapeRange"),
        Flag("input_format", one_of("NCHW", "NHWC", "ND", "NCDHW", "NDHWC"),
             "where H and W are, for image gears and AIPP (default: NCHW); no data is moved",
             "input_format"),
        Flag("dynamic_batch_size", Values("1,2,4"), "the sizes that -1 on axis 0 may take",
             "ge.dynamicBatchSize"),
        Flag("dynamic_image_size", Values('"H,W;H,W"'), "the sizes that -1 on H and W may take",
             "ge.dynamicImageSize"),
        Flag("dynamic_dims", Values('"A,B;A,B"'), "the sizes that all the -1 axes may take",
             "ge.dynamicDims"),
        Flag("input_fp16_nodes", Values('"NAME;..."'), "inputs that the caller feeds as float16",
             "ge.inputFp16Nodes"),
        Flag("insert_op_conf", FILE, "static AIPP: the caller feeds uint8 pixels",
             "ge.insertOpConf"),
        Flag("out_nodes", Values('"NODE:INDEX;TENSOR;..."'),
             "the outputs, in order; any node or tensor will do", "ge.outNodes"),
        Flag("output_type", Values('TYPE|"NODE:INDEX:TYPE;..."'),
             "FP32, FP16, DOUBLE, INT8 to INT64, or UINT8 to UINT64", "ge.outputDatatype"),
        Flag("external_weight", one_of("0", "1", "2"),
             "keep the weights in weight/ beside the .om: 1 a file each, 2 one file",
             "ge.externalWeight", (COMPILE,)),
        Flag("host_env_os", matching("NAME", r"\w+"),
             "for the second name of a dynamic model, OUTPUT_<os>_<cpu>.om", modes=(COMPILE,)),
        Flag("host_env_cpu", matching("NAME", r"\w+"), "likewise", modes=(COMPILE,)),
    ],
    "Optimisation": [
        Flag("fusion_switch_file", FILE, "passes to switch on or off: lines or JSON",
             "ge.fusionSwitchFile"),
        Flag("optimization_switch", Values('"PASS:on;PASS:off"'), "the same; it beats the file",
             "ge.optimizationSwitch"),
        Flag("oo_level", one_of("O1", "O3"), "O1: no fusion (default: O3)", "ge.oo.level"),
        Flag("oo_constant_folding", TRUE_OR_FALSE, "default: true", "ge.oo.constantFolding"),
        Flag("oo_dead_code_elimination", TRUE_OR_FALSE,
             "drop the branch that a constant condition never takes (default: true)",
             "ge.oo.deadCodeElimination"),
        Flag("precision_mode",
             one_of("force_fp16", "allow_fp32_to_fp16", "force_fp32", "allow_mix_precision",
                    "must_keep_origin_dtype", "cube_fp16in_fp32out", "allow_mix_precision_fp16",
                    *_BFLOAT16),
             "the two bf16 values compute products in bfloat16 where the CPU can; the rest have "
             "no effect", "ge.exec.precision_mode", acts=lambda value: value in _BFLOAT16),
        Flag("precision_mode_v2",
             one_of("fp16", "origin", "cube_fp16in_fp32out", "mixed_float16", "mixed_bfloat16",
                    "mixed_hif8", "cube_hif8"),
             "likewise, for mixed_bfloat16", "ge.exec.precision_mode_v2",
             acts=lambda value: value == "mixed_bfloat16"),
    ],
    "Execution": [
        Flag("disable_reuse_memory", ZERO_OR_ONE, "1: intermediates share no buffers",
             "ge.exec.disableReuseMemory"),
        Flag("topo_sorting_mode", one_of("0", "1", "2", "3"),
             "the order of nodes: 0 breadth first, 1 depth first, 2 back from the outputs, "
             "3 the model's own (default)", "ge.topoSortingMode"),
        Flag("enable_single_stream", TRUE_OR_FALSE, "true: run operators one after another",
             "ge.enableSingleStream"),
        Flag("multi_stream_parallel_mode",
             matching("LoadBalance:N|MainStream:N|cv",
                      r"cv|(LoadBalance|MainStream):([1-9]|[1-5][0-9]|6[0-4])"),
             "at most N independent branches, 1 to 64, run side by side",
             "ge.multiStreamParallelMode", acts=lambda value: value != "cv"),
        Flag("deterministic", ZERO_OR_ONE, "equal inputs give equal bits, as they always do",
             "ge.deterministic"),
        Flag("deterministic_level", one_of("0", "1", "2", "3"), "likewise, for 0 and 1",
             "ge.deterministicLevel",
             refusals={"2": _NO_STRONGER_PROMISE, "3": _NO_STRONGER_PROMISE}),
    ],
    "Reports": [
        Flag("log", one_of("debug", "info", "warning", "error", "null", code="E10010"),
             "log to ~/ascend/log, or to the terminal with ASCEND_SLOG_PRINT_TO_STDOUT=1", "log",
             MODES),
        Flag("check_report", FILE,
             "written in mode 3, and when parsing fails (default: check_result.json)"),
        Flag("export_compile_stat", one_of("0", "1", "2"),
             "write fusion_result.json: 0 never, 1 once built (default), 2 once optimised",
             "ge.exportCompileStat"),
        Flag("display_model_info", ZERO_OR_ONE, "1: print what mode 6 would", modes=(COMPILE,)),
    ],
    "Additions of this engine": [
        Flag("engine", Values("cpu|host"), "host: run every node with NumPy", "ge.engine"),
        Flag("verify", TRUE_OR_FALSE, "check that the passes and the engine keep the results",
             "ge.verify", bare="true"),
        Flag("verify_inputs", Values("FILE.npz"), "inputs for that check, in place of seeded ones",
             "ge.verifyInputs"),
        Flag("explain", Values("PASS"), "say what a pass matched, and why it refused the rest",
             "ge.explain"),
        Flag("report", Values("FILE.html"), "write a page that shows each rewrite", "ge.report"),
        Flag("export", matching("FILE.onnx|FILE.air", r".+\.\w+"),
             "also write the optimised graph", modes=(COMPILE,)),
    ],
}

_HARDWARE_TUNING = [
    "ac_parallel_enable", "aicore_num", "allow_hf32", "atomic_clean_policy", "auto_tune_mode",
    "buffer_optimize", "compress_weight_conf", "core_type", "customize_dtypes", "debug_dir",
    "enable_attr_compression", "enable_compress_weight", "enable_scope_fusion_passes",
    "enable_small_channel", "h2d_overlapped_with_compute", "head_stream", "is_weight_clip",
    "jit_compile", "keep_dtype", "mdl_bank_path", "modify_mixlist", "op_bank_path",
    "op_compiler_cache_dir", "op_compiler_cache_mode", "op_debug_config", "op_debug_level",
    "op_precision_mode", "op_select_implmode", "optypelist_for_implmode", "quant_dumpable",
    "save_original_model", "shape_generalized_build_mode", "sparsity",
    "static_model_ops_lower_limit", "status_check", "tiling_schedule_optimize", "virtual_type",
]
# fmt: on

DEVICE_LAYOUTS = {
    "is_input_adjust_hw_layout": "input_fp16_nodes",
    "is_output_adjust_hw_layout": "out_nodes",
}
"""Each asks for NC1HWC0 data, for the tensors that its partner names; alone it does nothing."""

ACCEPTED = [
    Flag(name, Values("VALUE"), "", acts=lambda value: False)
    for name in sorted([*_HARDWARE_TUNING, *DEVICE_LAYOUTS])
]

REFUSED = {
    "weight": _NO_READER.format("Caffe", ""),
    "op_name_map": _NO_READER.format("Caffe", ""),
    "singleop": "acl.op is not provided; build a one-node graph with ge.es and compile that",
    "compression_optimize_conf": "atc does not quantise; give it an ONNX model that is quantised",
    "cluster_config": "there are no collectives across devices on one CPU",
    "hccl_sub_comm_config": "there are no collectives across devices on one CPU",
}

EXCLUSIVE = [("precision_mode", "precision_mode_v2")]

REQUIRED = {
    COMPILE: ("model", "output"),
    TO_JSON: ("om", "json"),
    CHECK: ("model",),
    DUMP_TO_JSON: ("om", "json"),
    INFO: ("om",),
}

FLAGS = {flag.name: flag for flags in (*SECTIONS.values(), ACCEPTED) for flag in flags}
