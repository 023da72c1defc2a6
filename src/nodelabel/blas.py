"""Keeps BLAS on one thread: its threads would fight the kernels', and could change the rounding."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_holders: list[Any] = []  # the first holds the limit, for as long as any fit needs it


@cache
def _controller() -> Any:
    import scipy.optimize  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded by now)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    with _lock:
        _holders.append(None if _holders else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            if limit := _holders.pop():
                limit.restore_original_limits()
