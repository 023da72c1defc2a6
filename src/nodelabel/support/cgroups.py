"""The limits that Linux's control groups put on this process, as in a container or a batch job.

A group is bound by the limits of all groups above it. Numba reads none of them, joblib only those
of the topmost group, and DuckDB only those of the process's own.
"""

import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")
_NO_MEMORY_LIMIT = 2**60  # version 1 writes "none" as a number near 2**63


def memory_limit() -> int | None:
    """The bytes that the process may hold, if they are limited."""
    limits = []
    for folder in _folders("memory"):
        words = _words(folder / "memory.max")
        if not words:  # version 1
            words = _words(folder / "memory.limit_in_bytes")
        if words and words[0].isdecimal() and int(words[0]) < _NO_MEMORY_LIMIT:
            limits.append(int(words[0]))
    return min(limits, default=None)


def within_cpu_quota(cores: int) -> int:
    """How many of so many cores the process may keep busy."""
    for folder in _folders("cpu"):
        words = _words(folder / "cpu.max")
        if not words:  # version 1
            words = _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdecimal():  # no quota is written as "max" or "-1"
            quota, period = map(int, words)
            cores = min(cores, math.ceil(quota / period))
    return cores


def _folders(controller: str) -> Iterator[Path]:
    """The process's group and those above it, in version 1 and in version 2 of cgroups."""
    groups = {}  # by the type of file system
    for line in _text(_PROCESS / "cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(group)
        elif controller in controllers.split(","):
            groups["cgroup"] = PurePosixPath(group)
    for line in _text(_PROCESS / "mountinfo").splitlines():
        fields = line.split(" ")
        top, mount_point = fields[3:5]
        kind, _, options = fields[-3:]
        if kind not in groups or (kind == "cgroup" and controller not in options.split(",")):
            continue
        # A container sees the groups from its own downwards.
        own = groups[kind]
        below = own.relative_to(top) if own.is_relative_to(top) else PurePosixPath()
        for step in (below, *below.parents):
            yield Path(mount_point, step)


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="surrogateescape")
    except OSError:  # another system, or a group without this controller
        return ""
