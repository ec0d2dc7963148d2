"""How many threads a model uses."""

import contextlib
import math
import os
import re
from pathlib import Path, PurePosixPath

from ge.error import GeError

_MOST = 1024

_GROUP = re.compile(r"^\d+:([^:\n]*):(.*)$", re.MULTILINE)
_MOUNT = re.compile(r"^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S+ (\S+)$", re.MULTILINE)
_USUAL_MOUNTS = [
    ("/", "/sys/fs/cgroup", "cgroup2", ""),
    ("/", "/sys/fs/cgroup/cpu", "cgroup", "cpu"),
    ("/", "/sys/fs/cgroup/cpu,cpuacct", "cgroup", "cpu"),
]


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
    """The CPU quotas, rounded up, of this process's cgroups and those above them (v1 and v2)."""
    limits = []
    for folder in _cgroup_folders(root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(ValueError):  # no such file, or the quota is "max"
                quota, period = (int(word) for n in names for word in _read(folder / n).split())
                if quota > 0 and period > 0:
                    limits.append(math.ceil(quota / period))
    return limits


def _cgroup_folders(root: Path) -> set[Path]:
    """Where the groups that may limit this process's CPU time are mounted."""
    groups = {"cgroup2": PurePosixPath("/"), "cgroup": PurePosixPath("/")}  # by file system type
    for controllers, group in _GROUP.findall(_read(root / "proc/self/cgroup")):
        if not controllers or "cpu" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(group)
    # A container's mount shows only its own part of the tree, which starts at `top`.
    mounts = _MOUNT.findall(_read(root / "proc/self/mountinfo")) or _USUAL_MOUNTS
    folders = set()
    for top, mount_point, kind, options in mounts:
        if kind == "cgroup2" or "cpu" in options.split(","):
            inner = groups[kind].relative_to(top) if groups[kind].is_relative_to(top) else Path()
            folders |= {root / mount_point[1:] / group for group in (inner, *inner.parents)}
    return folders


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
