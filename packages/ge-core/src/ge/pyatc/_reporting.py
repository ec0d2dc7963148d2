"""Modes 1, 5 and 6: a model or a dump as JSON, and facts about an `.om` file."""

from pathlib import Path

import importlib_metadata

from ge import ops
from ge.cli import open_model
from ge.compiler import apply_input_shapes
from ge.compiler._pipeline import Pipeline
from ge.error import GeError
from ge.files import check_decoded, read_text, user_path
from ge.formats import format_of
from ge.hooks import Model
from ge.options import standard
from ge.pyatc._paths import output_path, write_json
from ge.pyatc._request import Request

_PUBLISHED_SPELLING = {"ONNX": "Onnx"}


def model_to_json(request: Request) -> None:
    from ge.formats import _air

    target, source = output_path(request, "json"), request.flags["om"]
    if "framework" in request.flags or _is_source(source):
        pipeline = Pipeline(source, request.options, passes=())
        graph = pipeline.read()
        apply_input_shapes(graph, pipeline.compilation.options)
        if shapes := request.flags.get("dump_mode") == "1":
            ops.infer_graph(graph)
    else:
        graph, shapes = open_model(source).graph, True
    write_json(target, _air.to_json(_air.encode(graph, weights=False, inner_types=shapes)))
    print(f"Wrote {target}")


def dump_to_json(request: Request) -> None:
    from ge.formats import _air

    target, source = output_path(request, "json"), request.flags["om"]
    text = check_decoded(read_text(source, "the dump"), source)
    write_json(target, _air.to_json(_air.from_text(text, source)))
    print(f"Wrote {target}")


def describe_model(request: Request) -> None:
    path = request.flags["om"]
    if _is_source(path):
        raise GeError(f"--mode=6 describes an .om file; compile {path} first", code="E10041")
    print_model_info(open_model(path), user_path(path))


def print_model_info(model: Model, path: Path) -> None:
    summary = model.summary()
    weights, native = summary["weight_bytes"], summary["native_bytes"]
    inside = weights if standard.EXTERNAL_WEIGHT.value(model.options) == "0" else 0
    framework = model.facts.get("framework", "")
    lines = {
        "system info": {
            "atc_version": importlib_metadata.version("ge-core"),
            "soc_version": standard.SOC_VERSION.value(model.options),
            "framework_type": _PUBLISHED_SPELLING.get(framework, framework),
        },
        "resource info": {
            "memory_size": f"{summary['arena_bytes']} B",
            "weight_size": f"{weights} B",
            "stream_num": summary["streams"],
            "event_num": "0",
        },
        "om info": {
            "modeldef_size": f"{max(path.stat().st_size - inside - native, 0)} B",
            "weight_data_size": f"{inside} B",
            "tbe_kernels_size": f"{native} B",
            **dict.fromkeys(("cust_aicpu_kernel_store_size", "task_info_size"), "0 B"),
            "so_store_size": "0 B",
        },
    }
    print(" Display Model Info start ".center(50, "="))
    print(f"Original Atc command line: {model.facts.get('command_line', '')}")
    for title, fields in lines.items():
        print(f"{title}: {', '.join(f'{name}[{value}]' for name, value in fields.items())}")
    print(" Display Model Info end ".center(50, "="))


def _is_source(path: str) -> bool:
    return Path(path).suffix.lower() != ".om" and format_of(path) is not None
