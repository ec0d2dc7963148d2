"""Saving a failure as a few small files, and `ge replay`, which runs them again."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ge import ops, samples
from ge.error import GeError, GeWarning
from ge.files import read_text, user_path, write_atomically
from ge.graph import Graph, OptionalType, SequenceType
from ge.hooks import Model, Options, PassRegistry, PassSpec, plugins
from ge.testing._checking import apply_alone, declared_tolerance
from ge.testing._judging import Judge, Mismatch
from ge.testing._seeding import Trial

_PASS_PATH = "ASCEND_GE_PY_PASS_PATH"
_CASE, _INPUTS = "case.json", "inputs.npz"


class Saved(NamedTuple):
    folder: Path | None
    lines: list[str]
    """For the error message."""


def save_rewrite_case(
    parent: Path, spec: PassSpec, options: Options, before: Graph, after: Graph, trial: Trial
) -> Saved:
    folder = _folder(parent, spec.name)
    paths = filter(None, os.environ.get(_PASS_PATH, "").split(os.pathsep))
    case: dict[str, Any] = {
        "pass": spec.name,
        "origin": str(spec.origin),
        "pass_path": [str(user_path(path).resolve()) for path in paths],
        "options": dict(options),
        "tolerance": declared_tolerance(spec),
        "trial": {key: value for key, value in trial._asdict().items() if key != "inputs"},
    }
    try:
        before.save_to_air(folder / "before.air")
        after.save_to_air(folder / "after.air")
        _save_inputs(folder, before, trial.inputs)
        case["stands_alone"] = _fails_again(spec, options, _load(folder / "before.air"), trial)
        with write_atomically(folder / _CASE) as file:
            file.write(json.dumps(case, indent=2).encode())
    except GeError as error:
        return Saved(None, [f"No reproducer was saved: {error}"])
    return _saved(folder, "ge", "replay", str(folder))


def save_model_case(parent: Path, model: Model, trial: Trial) -> Saved:
    folder = _folder(parent, "model")
    try:
        model.graph.save_to_air(folder / "model.air")
        _save_inputs(folder, model.graph, trial.inputs)
    except GeError as error:
        return Saved(None, [f"No reproducer was saved: {error}"])
    return _saved(folder, "ge", "compare", str(folder / "model.air"), "-i", str(folder / _INPUTS))


def replay(folder: Path) -> int:
    """Run the pass as it is today on the saved nodes and inputs. Gives the exit status."""
    try:
        case = json.loads(read_text(folder / _CASE, "the reproducer"))
        name, tolerance, options = case["pass"], case["tolerance"], Options(case["options"])
        spec = _find_pass(name, case["pass_path"]) if case["stands_alone"] else None
        before = _load(folder / "before.air")
        trial = Trial(inputs=_load_inputs(folder, before), **case["trial"])
    except (ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise GeError(f"{folder} is not a whole reproducer: {error!r}") from error
    if spec is None:
        print(f"Pass {name!r} is not found, or needs the whole model; this is its saved rewrite.")
        after: Graph | None = _load(folder / "after.air")
    else:
        after, tolerance = _rewritten(spec, options, before), declared_tolerance(spec)
    if after is None:
        print(f"Passed: {spec} now leaves these nodes alone.")
        return 0
    print(before, after.dump_to_stream().replace("before", "after", 1), sep="\n")
    judge = Judge(before, after, tolerance)
    return _conclude(spec or f"pass {name!r}", judge, judge.attempt(trial))


def _rewritten(spec: PassSpec, options: Options, before: Graph) -> Graph | None:
    if not apply_alone(spec, after := before.clone(), options):
        return None
    after.sort()
    ops.infer_graph(after)
    return after


def _fails_again(spec: PassSpec, options: Options, before: Graph, trial: Trial) -> bool:
    """A pass that counts its matches, say, may do something else when it sees only these nodes."""
    try:
        after = _rewritten(spec, options, before)
    except GeError:
        return False
    return bool(after and Judge(before, after, declared_tolerance(spec)).attempt(trial))


def _conclude(culprit: object, judge: Judge, mismatch: Mismatch | None) -> int:
    if mismatch is not None:
        where = "" if mismatch.output is None else f"output {mismatch.output} differs: "
        print(f"Failed: {culprit} changed the results: {where}{mismatch.problem}")
        return 1
    if judge.fault is not None:
        raise judge.fault
    print(f"Passed: {culprit} now keeps the results (largest error {judge.error:.1e}).")
    return 0


def _find_pass(name: str, paths: Sequence[str]) -> PassSpec | None:
    if _PASS_PATH not in os.environ:
        os.environ[_PASS_PATH] = os.pathsep.join(path for path in paths if Path(path).exists())
    registry = PassRegistry()
    plugins().collect("ge_register_passes", registry)
    return registry.get(name)


def _folder(parent: Path, name: str) -> Path:
    return parent / ("ge_verify_" + re.sub(r"[^\w.-]", "_", name)[:80].rstrip("."))


def _saved(folder: Path, *command: str) -> Saved:
    line = subprocess.list2cmdline(command) if os.name == "nt" else shlex.join(command)
    return Saved(folder, [f"The reproducer is in {folder}. Replay it with:", f"  {line}"])


def _load(path: Path) -> Graph:
    graph = Graph()
    graph.load_from_air(path)
    graph.sort()
    ops.infer_graph(graph)
    return graph


def _save_inputs(folder: Path, graph: Graph, inputs: Sequence[Any]) -> None:
    names = [value.node.name for value in graph.inputs]
    with warnings.catch_warnings():  # that a name was encoded; our own reader undoes it
        warnings.simplefilter("ignore", GeWarning)
        samples.write_arrays(folder / _INPUTS, dict(zip(names, inputs, strict=True)))


def _load_inputs(folder: Path, graph: Graph) -> list[Any]:
    arrays = samples.read_arrays(folder / _INPUTS)
    inputs: list[Any] = []
    for value in graph.inputs:
        name, kind = value.node.name, value.type
        items = [a for key, a in arrays.items() if re.fullmatch(rf"{re.escape(name)}\.\d+", key)]
        if isinstance(kind, OptionalType) and name not in arrays and not items:
            inputs.append(None)
        elif isinstance(kind.element if isinstance(kind, OptionalType) else kind, SequenceType):
            inputs.append([item.astype(value.dtype) for item in items])
        else:
            inputs.append(arrays[name].astype(value.dtype))
    return inputs
