"""Keeps BLAS on one thread: its threads would fight the kernels', and could change the rounding."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

_lock = threading.Lock()
_holders: list[Any] = []  # the first holds the limit, for as long as any fit needs it


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded by now)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _in_own_thread(function: Callable[[], Any]) -> Any:
    """Call it in a thread that then ends.

    threadpoolctl lets one living thread own a process-wide limit and ignores the others, but the
    fit that ends last need not be the one that began first.
    """
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@contextmanager
def one_thread() -> Iterator[None]:
    limit = partial(_controller().limit, limits=1, user_api="blas")
    with _lock:
        is_first = not _holders
        _holders.append(_in_own_thread(limit) if is_first else None)
    try:
        with limit():  # for the libraries whose limit is each thread's own
            yield
    finally:
        with _lock:
            if shared := _holders.pop():
                _in_own_thread(shared.restore_original_limits)
