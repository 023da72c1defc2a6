"""Runs a kernel's parts on ordinary threads, with a hand-over of microseconds.

Most products here take 10 to 200 µs, about what it costs to wake a sleeping thread. So helper
threads wait for the next job by spinning without the GIL, and end when none comes within a few
milliseconds. Numba's own layers are no option: OpenMP kills forked children, and the workqueue
aborts when two Python threads use it.

A kernel takes a `turn` first and loops ``for part in claim(turn)``. The number of parts
depends on the job alone, so results are the same for any number of threads.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np

from nodelabel.kernels.compiler import helper, kernel
from nodelabel.kernels.vector import atomic_add, atomic_load, pointer
from nodelabel.support import cgroups

Turn = tuple[np.ndarray, bool]  # the job's counters, and whether this thread posted the job

PART_WORK = 12_000  # vector operations that are worth a part of their own
_MOST_PARTS = 256
_PATIENCE = 4_000_000  # reads of a counter: two or three milliseconds
_STALL, _SHORTEST_PAUSE, _LONGEST_PAUSE = 0.001, 0.005, 0.5  # seconds
_PARTS, _CLAIMED, _BACK, _HELPING = range(4)


@helper
def _claims(counters: Any, poster: bool) -> Iterator[int]:
    """The poster works from the front and helpers from the back, so that a core meets the same
    rows in successive jobs. The poster leaves last, so the threads never queue for the GIL.
    """
    front = 0
    while atomic_add(counters, _CLAIMED, 1) < counters[_PARTS]:
        yield front if poster else counters[_PARTS] - 1 - atomic_add(counters, _BACK, 1)
        front += 1
    for _ in range(_PATIENCE // 16 if poster else 0):
        if not atomic_load(counters, _HELPING):
            break


@numba.njit(inline="always")
def claim(turn: Turn) -> Iterator[int]:
    """The parts that fall to this thread."""
    return _claims(pointer(turn[0], 0), turn[1])  # Numba's generators leak an array argument


@helper
def span(turn: Turn, part: int, count: int) -> tuple[int, int]:
    """The bounds of one part of `count` items."""
    parts = turn[0][_PARTS]
    return count * part // parts, count * (part + 1) // parts


@kernel
def _move_on(finished: np.ndarray, upcoming: np.ndarray) -> bool:
    atomic_add(finished, _HELPING, -1)
    for _ in range(_PATIENCE):
        if atomic_load(upcoming, _CLAIMED):
            atomic_add(upcoming, _HELPING, 1)
            return True
    return False


class _Job:
    __slots__ = ("call", "counters", "error")

    def __init__(self) -> None:
        self.counters = np.zeros(4, np.int64)
        self.call: tuple[Callable[..., Any], tuple[Any, ...]] | None = None
        self.error: Exception | None = None


def _most_threads() -> int:
    """As the user asks, or else one for each core that a CPU quota lets the process use."""
    count: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return count if "NUMBA_NUM_THREADS" in os.environ else cgroups.within_cpu_quota(count)


class _Team:
    def __init__(self) -> None:
        self.most = self.size = _most_threads()
        self.in_use = threading.Lock()
        self.helpers: set[threading.Thread] = set()
        self.upcoming = _Job()
        self.alone_until, self.pause = 0.0, _SHORTEST_PAUSE

    def run(self, function: Callable[..., Any], parts: int, arguments: tuple[Any, ...]) -> None:
        called = time.perf_counter()
        for _ in range(min(self.size, parts) - 1 - len(self.helpers)):
            thread = threading.Thread(target=self._help, name="nodelabel")
            self.helpers.add(thread)
            thread.start()
        job, self.upcoming = self.upcoming, _Job()
        job.counters[_PARTS], job.call = parts, (function, arguments)
        started = time.perf_counter()
        try:
            function((job.counters, True), *arguments)
        finally:
            worked = time.perf_counter() - started
            while job.counters[_HELPING]:
                time.sleep(0)
            job.call = None
        # On a busy machine a helper loses its core in mid-job, and waiting for it costs far more
        # than it saves. The pause doubles while such stalls keep coming.
        now = time.perf_counter()
        if now - called - worked > _STALL + worked:
            again = now < self.alone_until + _SHORTEST_PAUSE * 10
            self.pause = min(2 * self.pause, _LONGEST_PAUSE) if again else _SHORTEST_PAUSE
            self.alone_until = now + self.pause
        if job.error:
            raise job.error

    def _help(self) -> None:
        finished, job = _Job(), self.upcoming
        try:
            while _move_on(finished.counters, job.counters):
                if call := job.call:
                    try:
                        call[0]((job.counters, False), *call[1])
                    except Exception as error:
                        job.error = error
                finished, job, call = job, self.upcoming, None
        finally:
            self.helpers.discard(threading.current_thread())


_team = _Team()


def _replace_team() -> None:
    global _team
    _team = _Team()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_replace_team)


def thread_count() -> int:
    return int(_team.size)


def use_at_most(count: int | None) -> None:
    """Limit this process's threads, or lift the limit."""
    _team.size = min(count or _team.most, _team.most)


def parts_for(work: int, most: int = _MOST_PARTS) -> int:
    """The parts for a job of about `work` vector operations: one, or an even count."""
    return min(work // PART_WORK, most) & ~1 or 1


def run(function: Callable[..., Any], parts: int, *arguments: Any) -> None:
    """Call a kernel on every part. If the helpers are in use or stalling, it runs alone."""
    team = _team
    together = parts > 1 and team.size > 1 and time.perf_counter() > team.alone_until
    if together and team.in_use.acquire(blocking=False):
        try:
            team.run(function, parts, arguments)
        finally:
            team.in_use.release()
    else:
        counters = np.zeros(4, np.int64)
        counters[_PARTS] = parts
        function((counters, True), *arguments)
