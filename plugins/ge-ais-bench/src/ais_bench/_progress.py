"""Progress over a data set, on standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress


@contextlib.contextmanager
def progress(total: int) -> Iterator[Callable[[int], None]]:
    """Give a function to call with the number of samples done.

    A terminal gets a bar with the time left, and a log a line for each tenth.
    """
    console = Console(stderr=True)
    if console.is_terminal:
        # Drawn seldom, since the thread that draws competes with the runs that are being timed.
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, refresh_per_second=2) as bar:
            task = bar.add_task("Inference", total=total)
            yield lambda done: bar.update(task, completed=done)
        return
    tenths = 0

    def log(done: int) -> None:
        nonlocal tenths
        if done * 10 // total > tenths:
            tenths = done * 10 // total
            print(f"[INFO] Inference: {done}/{total} ({done * 100 // total}%)", file=sys.stderr)

    yield log
