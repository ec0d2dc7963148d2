"""The one observer that serves `--verify`, `--explain`, `--time_passes` and `--report`."""

import os
import time

from ge._testing_plugin import TIME_PASSES
from ge.files import user_path
from ge.hooks import Compilation, Event, ModelBuilt, Observer, RewriteApplied, StageEnded
from ge.testing._explaining import Explainer
from ge.testing._report import Report
from ge.testing._timing import PassTimer
from ge.testing._verdicts import VerificationError
from ge.testing._verifier import LAST_STAGE, Verifier


def observer_for(compilation: Compilation) -> Observer | None:
    options = compilation.options
    given, explained, page = (
        options.get(key, "").strip() for key in ("ge.verifyInputs", "ge.explain", "ge.report")
    )
    verifier = explainer = timer = report = None
    if options.flag("ge.verify", default=bool(given)):
        verifier = Verifier(options, given or {}, user_path(os.environ.get("ASCEND_WORK_PATH", "")))
    if explained:
        explainer = Explainer(explained)
    if TIME_PASSES.is_on(options):
        timer = PassTimer(compilation, given)
    if page:
        report = Report(user_path(page), compilation, verifier, timer)
    observers: list[Observer] = [each for each in (explainer, report, verifier, timer) if each]
    notes: list[str] = []

    def conclude(verified: bool) -> None:
        """At the portable graph, where `optimize` stops, and again if a model is built."""
        shared = compilation.facts.setdefault("notes", [])
        shared[:] = [note for note in shared if note not in notes]
        notes[:] = verifier.summary() if verifier and verified else []
        notes.extend(timer.summary() if timer else [])
        if report is not None:
            report.write()
            notes.append(f"The report is in {page}.")
        shared += notes

    def observe(event: Event) -> None:
        start = time.perf_counter()
        try:
            for observer in observers:
                observer(event)
        except VerificationError as error:
            if report is not None:
                report.failure = str(error)
            conclude(verified=False)
            raise
        if isinstance(event, RewriteApplied) and report is not None:
            report.overhead += time.perf_counter() - start
        elif isinstance(event, ModelBuilt) or _is_last_stage(event):
            conclude(verified=True)

    return observe if observers else None


def _is_last_stage(event: Event) -> bool:
    return isinstance(event, StageEnded) and event.name == LAST_STAGE
