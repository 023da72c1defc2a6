"""Refuses a job that cannot fit in memory before it starts."""

from nodelabel.errors import InputError
from nodelabel.support import cgroups

_ALWAYS_FITS = 256 << 20


def available() -> int:
    """The bytes that this process can still take."""
    import psutil

    process, limits = psutil.Process(), [psutil.virtual_memory().available]
    if limit := cgroups.memory_limit():
        limits.append(limit - process.memory_info().rss)
    if hasattr(psutil, "RLIMIT_AS") and (most := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(most - process.memory_info().vms)
    return max(int(min(limits)), 0)


def require(needed: float, job: str, advice: str) -> None:
    if needed > _ALWAYS_FITS and needed > (free := available()):
        raise InputError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is "
            f"available. {advice}, or use a larger machine."
        )
