"""Refuses a job that cannot fit in memory before it starts."""

from pathlib import Path

from nodelabel.errors import InputError

_ALWAYS_FITS = 256 << 20
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available() -> int:
    """The bytes that this process can still take."""
    import psutil

    process, limits = psutil.Process(), [psutil.virtual_memory().available]
    if _CONTAINER_LIMIT.exists() and (text := _CONTAINER_LIMIT.read_text().strip()).isdecimal():
        limits.append(int(text) - process.memory_info().rss)
    if hasattr(psutil, "RLIMIT_AS") and (most := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(most - process.memory_info().vms)
    return int(min(limits))


def require(needed: float, job: str, advice: str) -> None:
    if needed > _ALWAYS_FITS and needed > (free := available()):
        raise InputError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is "
            f"available. {advice}, or use a larger machine."
        )
