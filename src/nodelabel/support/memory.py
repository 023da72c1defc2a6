"""Refuses a job that cannot fit in memory before it starts."""

from nodelabel.errors import InputError
from nodelabel.support import cgroups

_ALWAYS_FITS = 256 * 2**20  # bytes; a small job is not worth asking the system about
_GIGABYTE = 1e9


def available() -> int:
    """The bytes that this process can still take."""
    import psutil

    process = psutil.Process()
    limits = [psutil.virtual_memory().available]
    if limit := cgroups.memory_limit():
        limits.append(limit - process.memory_info().rss)
    if hasattr(psutil, "RLIMIT_AS"):
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space > 0:
            limits.append(address_space - process.memory_info().vms)
    return max(int(min(limits)), 0)


def require(needed: float, job: str, advice: str) -> None:
    if needed > _ALWAYS_FITS and needed > (free := available()):
        raise InputError(
            f"{job} needs about {needed / _GIGABYTE:,.1f} GB of memory, but "
            f"{free / _GIGABYTE:,.1f} GB is available. {advice}, or use a larger machine."
        )
