"""The text of `atc --help`."""

import textwrap
from collections.abc import Iterator

from ge.formats._registry import readers
from ge.options._variables import VARIABLES
from ge.pyatc._flags import ACCEPTED, REFUSED, flag_table

_SECTIONS = {
    "General": "model framework output soc_version mode om json dump_mode raw_ge_options "
    "raw_ge_options_ignore_unsupported",
    "Inputs and outputs": "input_shape input_shape_range input_format dynamic_batch_size "
    "dynamic_image_size dynamic_dims input_fp16_nodes insert_op_conf out_nodes output_type "
    "external_weight host_env_os host_env_cpu",
    "Optimisation": "fusion_switch_file optimization_switch oo_level oo_constant_folding "
    "oo_dead_code_elimination precision_mode precision_mode_v2",
    "Execution": "disable_reuse_memory topo_sorting_mode enable_single_stream "
    "multi_stream_parallel_mode deterministic deterministic_level",
    "Reports": "log check_report export_compile_stat display_model_info",
}


def help_lines(program: str) -> Iterator[str]:
    flags = flag_table()
    accepted = [flags.pop(flag.name) for flag in ACCEPTED if flags[flag.name] is flag]
    sections = {title: [*map(flags.pop, names.split())] for title, names in _SECTIONS.items()}
    sections["Additions of this engine and its plugins"] = list(flags.values())
    yield f"usage: {program} <args>"
    yield ""
    yield f"Compile a model ({', '.join(format.name for format in readers())}) for this CPU:"
    yield f"  {program} --model=model.onnx --framework=5 --output=model"
    for title, members in sections.items():
        yield f"\n{title}:"
        for flag in members:
            value = f"[={flag.values.shown}]" if flag.bare else f"={flag.values.shown}"
            yield f"  --{flag.name}{value}"
            yield _wrapped(flag.help, indent=6)
    yield "\nAccepted with a notice, as they tune Ascend hardware:"
    yield _wrapped(" ".join(f"--{flag.name}" for flag in accepted), indent=2)
    yield "\nNot supported:"
    for name, reason in REFUSED.items():
        if name not in flags:
            yield _wrapped(f"--{name}: {reason}", indent=2)
    yield "\nEnvironment variables:"
    for variable in VARIABLES:
        yield f"  {variable.name}={variable.values}"
        default = f" (default: {variable.default})" * bool(variable.default)
        yield _wrapped(variable.help + default, indent=6)


def _wrapped(text: str, indent: int) -> str:
    margin = " " * indent
    return textwrap.fill(
        text, 100, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
    )
