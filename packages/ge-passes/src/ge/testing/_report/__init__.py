"""The observer behind `--report`: one page with its data inside, which draws only what is shown."""

from __future__ import annotations

import json
import math
from collections import Counter
from importlib import resources
from pathlib import Path
from typing import Any

from ge.error import GeError
from ge.files import write_atomically
from ge.hooks import (
    Compilation,
    Event,
    MatchRefused,
    Model,
    ModelBuilt,
    PassEnded,
    PassSpec,
    RewriteApplied,
    StageEnded,
)
from ge.testing._near_misses import NearMisses
from ge.testing._report._drawings import drawings
from ge.testing._report._history import History
from ge.testing._report._source_code import source_of
from ge.testing._timing import PassTimer
from ge.testing._verdicts import Verdict
from ge.testing._verifier import FIRST_STAGE, LAST_STAGE, Verifier

_INFERRED = "AfterInfershape"
_MOST_MISSES = 200  # of one pass
_SCRIPTS = ("elements.js", "drawing.js", "walking.js", "page.js")


class Report:
    """It must get each event before `verifier` does."""

    def __init__(
        self,
        path: Path,
        compilation: Compilation,
        verifier: Verifier | None,
        timer: PassTimer | None,
    ) -> None:
        if path.suffix.lower() not in (".html", ".htm"):
            raise GeError(f"--report: {str(path)!r} must end in .html", code="E10001")
        self._path, self._compilation, self._verifier = path, compilation, verifier
        self._timer, self._history = timer, History()
        self._near_misses: list[dict[str, Any]] = []
        self._passes: dict[str, dict[str, Any]] = {}
        self._rewrites: list[dict[str, Any]] = []
        self._checks: list[int] = []  # where the verdict on each rewrite will be
        self._misses = NearMisses()
        self._operators: dict[str, Counter[str]] = {}
        self._model: Model | None = None
        self.overhead = 0.0
        """The seconds of the running pass that were spent on observing it."""
        self.failure = ""

    def __call__(self, event: Event) -> None:
        if isinstance(event, RewriteApplied):
            self._entry(event.spec)
            self._rewrites.append(
                {"pass": event.spec.name, **drawings(event.edits, self._history.id_of)}
            )
            self._history.apply(event.edits, len(self._rewrites))
            self._checks.append(len(self._verifier.checks) if self._verifier else 0)
        elif isinstance(event, MatchRefused):
            self._misses.add(event)
        elif isinstance(event, PassEnded):
            entry = self._entry(event.spec)
            entry["refused"] += self._take_near_misses(event.spec)
            entry["matches"] += event.matches
            entry["rewrites"] += event.rewrites
            entry["seconds"] += max(event.seconds - self.overhead, 0.0)
            self.overhead = 0.0
        elif isinstance(event, StageEnded) and event.name in (FIRST_STAGE, _INFERRED, LAST_STAGE):
            self._history.catch_up(event.graph, len(self._rewrites))
            types = (node.type for level in event.graph.walk() for node in level.ops)
            self._operators[event.name] = Counter(types)
        elif isinstance(event, ModelBuilt):
            self._model = event.model

    def write(self) -> None:
        folder = resources.files(__name__)
        page, style, *scripts = (
            (folder / name).read_text("utf-8") for name in ("page.html", "page.css", *_SCRIPTS)
        )
        # With no "<" in it, no name in the data can end its script element.
        data = json.dumps(self._data(), separators=(",", ":")).replace("<", "\\u003c")
        page = page.replace("/*style*/", style).replace("/*script*/", "\n".join(scripts))
        with write_atomically(self._path) as file:
            file.write(page.replace("/*data*/", data).encode())

    def _take_near_misses(self, spec: PassSpec) -> int:
        """Gives the number of places; misses that differ only in their place share an entry."""
        misses, self._misses = self._misses.ranked(), NearMisses()
        self._near_misses += [
            {
                "pass": spec.name,
                "title": miss.nodes[-1].type + f" (×{miss.count})" * (miss.count > 1),  # noqa: RUF001
                "place": miss.nodes[-1].name,
                "reason": str(miss),
                "nodes": [*map(self._history.id_of, miss.nodes)],
                "time": len(self._rewrites),
            }
            for miss in misses[:_MOST_MISSES]
            if miss.nodes
        ]
        return sum(miss.count for miss in misses)

    def _entry(self, spec: PassSpec) -> dict[str, Any]:
        if spec.name not in self._passes:
            self._passes[spec.name] = {
                "name": spec.name,
                "origin": str(spec.origin),
                "stage": spec.stage.value if spec.stage else "built in",
                "source": source_of(spec),
                **{"matches": 0, "rewrites": 0, "refused": 0, "seconds": 0.0},
            }
        return self._passes[spec.name]

    def _data(self) -> dict[str, Any]:
        checks = self._verifier.checks if self._verifier else []
        ending = self._verifier.final if self._verifier else None
        for rewrite, position in zip(self._rewrites, self._checks, strict=True):
            unasked = Verdict("unchecked", "it left loose ends" if checks else "add --verify")
            rewrite["verdict"] = _verdict(
                checks[position].verdict if position < len(checks) else unasked
            )
        return {
            "source": self._compilation.facts.get("source", "model"),
            "failure": self.failure,
            "verified": self._verifier is not None,
            "ending": ending and _verdict(ending.verdict) | {"unchecked": list(ending.unchecked)},
            "operators": [self._operators.get(stage) for stage in (FIRST_STAGE, LAST_STAGE)],
            "passes": list(self._passes.values()),
            "rewrites": self._rewrites,
            "near_misses": self._near_misses,
            "history": self._history.records,
            "speeds": self._timer and list(self._timer.verdicts.items()),
            "coverage": self._verifier.coverage() if self._verifier else [],
            "model": self._model and _built(self._model),
        }


def _verdict(verdict: Verdict) -> dict[str, Any]:
    error = verdict.error if math.isfinite(verdict.error) else None
    return {"status": verdict.status, "detail": verdict.detail, "error": error}


def _built(model: Model) -> dict[str, Any]:
    summary = model.summary(detailed=True)
    engines = summary["node_engines"]
    return {
        "nodes": [
            [node.name, node.type, ", ".join(str(v.type) for v in node.outputs), engines[node.name]]
            for node in model.graph.ops
        ],
        "host_reasons": [[entry["name"], entry["reason"]] for entry in summary["host_nodes"]],
        "timeline": [[step["live_bytes"], step["nodes"]] for step in summary["arena_timeline"]],
        **{key: summary[key] for key in ("engines", "arena_bytes", "weight_bytes")},
    }
