"""`fusion_result.json`: how often each pass matched, and how often it rewrote."""

import json
import os
import warnings
from collections import Counter
from pathlib import Path

from ge.error import GeError, GeWarning
from ge.files import write_atomically
from ge.hooks import Event, ModelBuilt, Observer, PassEnded, StageEnded
from ge.options import Options, standard

_OPTIMISED = "PreRunAfterOptimizeGraphBeforeBuild"


def fusion_result_observer(options: Options) -> Observer | None:
    """`atc` asks for the file by default; a library call leaves none unless it is asked to."""
    when = standard.EXPORT_COMPILE_STAT.value(options) or "0"
    matches: Counter[str] = Counter()
    rewrites: Counter[str] = Counter()

    def observe(event: Event) -> None:
        if isinstance(event, PassEnded) and event.spec.cls is not None:  # not folding and its like
            matches[event.spec.name] += event.matches
            rewrites[event.spec.name] += event.rewrites
        optimised = isinstance(event, StageEnded) and event.name == _OPTIMISED
        if optimised if when == "2" else isinstance(event, ModelBuilt):
            _write(matches, rewrites, options)

    return None if when == "0" else observe


def _write(matches: Counter[str], rewrites: Counter[str], options: Options) -> None:
    result = {
        "session_and_graph_id": "_".join(
            option.value(options) for option in (standard.SESSION_ID, standard.GRAPH_ID)
        ),
        "graph_fusion": {
            name: {"match_times": str(count), "effect_times": str(rewrites[name])}
            for name, count in matches.items()
        },
    }
    work = os.environ.get("ASCEND_WORK_PATH")
    folder = Path(work, "FE", str(os.getpid())) if work else Path()
    try:
        with write_atomically(folder / "fusion_result.json") as file:
            file.write(json.dumps([result], indent=4, sort_keys=True).encode() + b"\n")
    except GeError as error:  # a read-only working folder must not cost the model
        warnings.warn(str(error), GeWarning, stacklevel=1)
