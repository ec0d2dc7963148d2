"""`DUMP_GE_GRAPH`: the graph as text files, at each stage of a compilation."""

import os
from collections.abc import Callable
from pathlib import Path

from ge.error import GeError
from ge.formats._dumps import KINDS, Detail, write_dumps
from ge.graph import Graph
from ge.hooks import Event, Observer, PassEnded, StageEnded
from ge.options import Options, standard

_PASS = "AfterPass_"
_LEVELS: dict[str, Callable[[str], bool]] = {
    "1": lambda stage: True,
    "2": lambda stage: not stage.startswith(_PASS),
    "3": lambda stage: stage == "Build",
    "4": lambda stage: stage == "PreRunBegin",
}


def dump_observer(options: Options) -> Observer | None:
    setting = _variable("DUMP_GE_GRAPH") or "0"
    if setting == "0":
        return None
    if setting not in ("1", "2", "3"):
        raise _bad("DUMP_GE_GRAPH", "1 (everything), 2 (no weights) or 3 (only nodes and edges)")
    by_name = {name: format for format, (name, *_) in KINDS.items()}
    names = _parts(_variable("DUMP_GRAPH_FORMAT") or "ge_proto|onnx")
    if not names or not by_name.keys() >= set(names):
        raise _bad("DUMP_GRAPH_FORMAT", f"any of {', '.join(by_name)}, joined by |")
    formats, wanted, folder = [by_name[name] for name in names], _stage_filter(), _folder(options)
    label = f"graph_{standard.GRAPH_ID.value(options)}"
    graph: Graph | None = None

    def observe(event: Event) -> None:
        nonlocal graph
        if isinstance(event, StageEnded):
            graph, stage = event.graph, event.name
        elif isinstance(event, PassEnded) and event.rewrites:
            stage = _PASS + event.spec.name
        else:
            return
        if graph is not None and wanted(stage):
            write_dumps(graph, formats, Detail(int(setting)), folder, label, stage)

    return observe


def _stage_filter() -> Callable[[str], bool]:
    level = _variable("DUMP_GRAPH_LEVEL") or "2"
    if level in _LEVELS:
        return _LEVELS[level]
    if level.isdigit():
        raise _bad("DUMP_GRAPH_LEVEL", "1 to 4, or parts of stage names joined by |")
    return lambda stage: any(part in stage.lower() for part in _parts(level))


def _folder(options: Options) -> Path:
    device = standard.DEVICE_ID.value(options)
    for variable in ("ASCEND_DUMP_PATH", "DUMP_GRAPH_PATH", "ASCEND_WORK_PATH"):
        if root := _variable(variable):
            return Path(root, f"pid_{os.getpid()}_deviceid_{device if device.isdigit() else 0}")
    return Path()


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _parts(text: str) -> list[str]:
    return [word for part in text.lower().split("|") if (word := part.strip())]


def _bad(name: str, wanted: str) -> GeError:
    return GeError(f"{name} is {_variable(name)!r}; use {wanted}", code="E13024")
