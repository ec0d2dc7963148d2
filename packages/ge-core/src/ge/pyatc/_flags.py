"""Every flag of `atc`: its own, and those of the declared options. Parsing and help read this."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from ge.compiler._options import declared_options
from ge.error import PluginError
from ge.formats._registry import (
    PUBLISHED,
    format_named,
    framework_of,
    frameworks,
    readers,
    suffixes,
    writers,
)
from ge.options import (
    FILE,
    TEXT,
    TRUE_OR_FALSE,
    ZERO_OR_ONE,
    Option,
    Values,
    matching,
    one_of,
    standard,
)

COMPILE, TO_JSON, CHECK, DUMP_TO_JSON, INFO = MODES = "0", "1", "3", "5", "6"


@dataclass(frozen=True)
class Flag:
    """The fields that `Option` also has mean the same."""

    name: str
    values: Values
    help: str
    option: str | None = None
    """The key of the option that gets the value. `atc` reads a flag with none itself."""
    modes: tuple[str, ...] = (COMPILE, CHECK)
    acts: Callable[[str], bool] = lambda value: True
    refusals: Mapping[str, str] = field(default_factory=dict)
    bare: str | None = None


def flag_table() -> dict[str, Flag]:
    """By name. Raises `PluginError` if a plugin's option takes a flag that is in use."""
    flags = {flag.name: flag for flag in (*_own_flags(), *ACCEPTED)}
    options = declared_options()
    for option in options:
        if (name := option.flag) is None:
            continue
        # A plugin may give an effect to a flag that is only accepted.
        if name in flags and flags[name] not in ACCEPTED:
            raise PluginError(
                f"option {option.key} of {options.origins[option.key]} has the flag --{name}, "
                "which is in use. Rename it, or leave it out with GE_DISABLE_PLUGINS=NAME.",
                code="E13029",
            )
        flags[name] = _flag_of(option, name)
    flags["framework"] = _with_formats(flags["framework"])
    return flags


def _flag_of(option: Option, name: str) -> Flag:
    help = option.help + f" (default: {option.default})" * bool(option.default)
    modes = _OTHER_MODES.get(option, (COMPILE, CHECK))
    return Flag(
        name, option.values, help, option.key, modes, option.acts, option.refusals, option.bare
    )


def _with_formats(flag: Flag) -> Flag:
    """`--framework` takes the registered formats, and the published numbers."""
    choices = one_of(*sorted({*"0135", *map(framework_of, readers())}))

    def read(text: str) -> str | None:
        format = format_named(text)
        return framework_of(format) if format else choices.read(text)

    refusals = {n: reason for n, (_, reason) in PUBLISHED.items() if format_named(n) is None}
    values = Values(choices.shown, read)
    return replace(flag, values=values, help=f"{flag.help}: {frameworks()}", refusals=refusals)


# fmt: off
def _own_flags() -> list[Flag]:
    return [
        Flag("model", FILE, f"the model to compile: {suffixes(readers())}"),
        Flag("output", Values("PATH"), "where to write; .om is appended, and folders are made",
             modes=(COMPILE,)),
        Flag("mode", one_of(*MODES, "30"),
             "0 compile (default), 1 model to JSON, 3 only check, 5 graph dump to JSON, "
             "6 describe an .om", modes=MODES,
             refusals={"30": ".exeom files are for one Ascend chip; --mode=0 writes an .om"}),
        Flag("om", FILE, "the input of modes 1, 5 and 6", modes=(TO_JSON, DUMP_TO_JSON, INFO)),
        Flag("json", FILE, "the output of modes 1 and 5", modes=(TO_JSON, DUMP_TO_JSON)),
        Flag("dump_mode", ZERO_OR_ONE, "1: the JSON of a source model has inferred shapes",
             modes=(TO_JSON,)),
        Flag("raw_ge_options", FILE, "compiler options as JSON; the command line overrides them"),
        Flag("raw_ge_options_ignore_unsupported", TRUE_OR_FALSE,
             "true: an unknown key in --raw_ge_options only warns"),
        Flag("host_env_os", matching("NAME", r"\w+"),
             "the OS in a dynamic model's second name, OUTPUT_OS_CPU.om", modes=(COMPILE,)),
        Flag("host_env_cpu", matching("NAME", r"\w+"),
             "the CPU in a dynamic model's second name, OUTPUT_OS_CPU.om", modes=(COMPILE,)),
        Flag("check_report", FILE,
             "written in mode 3, and when parsing fails (default: check_result.json)"),
        Flag("display_model_info", ZERO_OR_ONE, "1: print what mode 6 would", modes=(COMPILE,)),
        Flag("export", matching("FILE.SUFFIX", r".+\.\w+"),
             f"also write the optimised graph, as {suffixes(writers())}", modes=(COMPILE,)),
    ]


_OTHER_MODES = {
    standard.FRAMEWORK: (COMPILE, CHECK, TO_JSON),
    standard.INPUT_SHAPE: (COMPILE, CHECK, TO_JSON),
    standard.EXTERNAL_WEIGHT: (COMPILE,),
    standard.LOG: MODES,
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
    Flag(name, TEXT, "", acts=lambda value: False)
    for name in sorted([*_HARDWARE_TUNING, *DEVICE_LAYOUTS])
]

REFUSED = {
    "weight": PUBLISHED["0"][1],
    "op_name_map": PUBLISHED["0"][1],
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
