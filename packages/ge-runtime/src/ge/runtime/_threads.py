"""How many threads a model uses."""

import contextlib
import math
import os
from pathlib import Path

from ge.error import GeError

_MOST = 1024


def default_threads() -> int:
    """`GE_NUM_THREADS`, else the CPUs that affinity and the cgroup's quota allow."""
    if text := os.environ.get("GE_NUM_THREADS", "").strip():
        if not text.isdecimal() or not 1 <= int(text) <= _MOST:
            raise GeError(f"GE_NUM_THREADS is {text!r}; use 1 to {_MOST}", code="E13024")
        return int(text)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([allowed or 1, *cgroup_limits(Path("/"))])


def checked_threads(threads: int | None) -> int:
    if threads is None:
        return default_threads()
    if isinstance(threads, bool) or not isinstance(threads, int):
        raise TypeError(f"threads must be int, not {type(threads).__name__}")
    if not 1 <= threads <= _MOST:
        raise ValueError(f"threads is {threads}; use 1 to {_MOST}")
    return threads


def cgroup_limits(root: Path) -> list[int]:
    """The CPU quotas, rounded up, of this process's cgroup and those above it."""
    top = root / "sys/fs/cgroup"
    sources = [[top / "cpu/cpu.cfs_quota_us", top / "cpu/cpu.cfs_period_us"], [top / "cpu.max"]]
    with contextlib.suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text(encoding="utf-8").splitlines():
            if line.startswith("0::/"):
                own = Path(line.removeprefix("0::/"))
                sources += ([top / folder / "cpu.max"] for folder in (own, *own.parents[:-1]))
    limits = []
    for files in sources:
        with contextlib.suppress(OSError, ValueError):  # no such file, or the quota is "max"
            quota, period = map(int, " ".join(f.read_text(encoding="utf-8") for f in files).split())
            if quota > 0:
                limits.append(math.ceil(quota / period))
    return limits
