"""Modes 0 and 3: compiling a model, and only checking that it compiles."""

import contextlib
import os
import platform
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ge.cli._console import print_table, progress
from ge.cli._describing import byte_size, summary_of, summary_rows, under
from ge.compiler._pipeline import Pipeline
from ge.error import GeError
from ge.files import user_path, write_atomically
from ge.formats._registry import suffixes, writers
from ge.graph import Graph
from ge.hooks import Compilation, Event, Model, PassEnded, Progress, plugins
from ge.pyatc._paths import host_named, output_path, write_json
from ge.pyatc._reporting import print_model_info
from ge.pyatc._request import Request, with_framework_code


def compile_model(request: Request) -> None:
    target = output_path(request, "output", ".om")
    export = output_path(request, "export") if "export" in request.flags else None
    start = time.perf_counter()
    with _pipeline(request) as pipeline:
        try:
            graph = _read(pipeline, request)
        except GeError as error:
            if error.code != "E10410":  # there is nothing to report on a file that is not there
                with contextlib.suppress(GeError):
                    _write_check_report(request, error=error)
            raise
        model = pipeline.build(pipeline.optimize(graph))
        pipeline.compilation.emit(Progress(f"Writing {target.name}"))
        exported = [_export(model.graph, export, pipeline.compilation)] if export else []
        written = _save(model, target, request) + exported
        seconds = time.perf_counter() - start
    _print_summary(model, request, written, seconds)
    if request.flags.get("display_model_info") == "1":
        print_model_info(model, target)


def check_model(request: Request) -> None:
    operators: Counter[str] = Counter()
    try:
        with _pipeline(request) as pipeline:
            graph = _read(pipeline, request)
            operators.update(node.type for level in graph.walk() for node in level.ops)
            pipeline.build(pipeline.optimize(graph))
    except GeError as error:
        _write_check_report(request, operators, error)
        raise
    path = _write_check_report(request, operators)
    print(f"{request.flags['model']} can be compiled. The report is in {path}.")


@contextlib.contextmanager
def _pipeline(request: Request) -> Iterator[Pipeline]:
    """A compilation that shows its progress, and ends with what observers have to say."""
    notes: list[str] = []

    def note_idle_pass(event: Event) -> None:
        if isinstance(event, PassEnded) and event.spec.stage is not None and not event.rewrites:
            outcome = "matched, but changed nothing" if event.matches else "matched nothing"
            notes.append(f"Note: {event.spec} {outcome}; --explain={event.spec.name} says why.")

    pipeline = None
    try:
        with progress(sys.stdout) as show_progress:
            pipeline = Pipeline(
                request.flags["model"], request.options, observers=[show_progress, note_idle_pass]
            )
            pipeline.compilation.facts["command_line"] = request.command_line
            yield pipeline
    finally:
        for note in (*notes, *(pipeline.compilation.facts.get("notes", ()) if pipeline else ())):
            print(note)


def _read(pipeline: Pipeline, request: Request) -> Graph:
    try:
        return pipeline.read()
    except GeError as error:
        if "framework" not in request.flags:
            with_framework_code(error)
        raise


def _export(graph: Graph, path: Path, compilation: Compilation) -> Path:
    if not plugins().first("ge_export_graph", graph=graph, path=path, compilation=compilation):
        raise GeError(
            f"--export: nothing installed writes {path.suffix} files; use {suffixes(writers())}",
            code="E10001",
        )
    return path


def _save(model: Model, target: Path, request: Request) -> list[Path]:
    model.save(target)
    varies = any(size < 0 for entry in model.inputs for size in entry.shape)
    if not varies or model.graph.size_limits.gears:
        return [target]
    twin = host_named(target, request)
    with target.open("rb") as original, write_atomically(twin) as copy:
        shutil.copyfileobj(original, copy)
    return [target, twin]


def _print_summary(model: Model, request: Request, written: list[Path], seconds: float) -> None:
    print(f"Compiled {request.flags['model']} in {seconds:.1f} s")
    files = [f"{path} ({byte_size(path.stat().st_size)})" for path in written]
    print_table([*summary_rows(summary_of(model), brief=True), *under("Written", files)])
    chip = request.flags.get("soc_version")
    print(
        f"The model was built for this CPU ({platform.machine()}), not for an Ascend chip"
        + (f"; --soc_version={chip} is only recorded." if chip else ".")
    )


def _write_check_report(
    request: Request, operators: Counter[str] | None = None, error: GeError | None = None
) -> Path:
    path = user_path(os.environ.get("ASCEND_WORK_PATH", "")) / "check_result.json"
    if "check_report" in request.flags:
        path = output_path(request, "check_report")
    report = {
        "name": request.flags["model"],
        "result": "failed" if error else "success",
        "errors": [{"code": error.code, "message": str(error)}] if error else [],
        "operators": dict(operators.most_common()) if operators else {},
    }
    write_json(path, report)
    return path
