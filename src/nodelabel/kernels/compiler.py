"""How kernels are compiled: on first call, without the GIL, and cached on disk."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

# Numba's cache notices edits to a kernel's own file only. Naming each cache entry after all the
# sources that kernels are built from also retires it when a helper changes.
_FOLDER = Path(__file__).parent
_SOURCES = [*sorted(_FOLDER.glob("*.py")), _FOLDER.parent / "hashing.py"]
_EDITION = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls."""
    function.__qualname__ += f"_{_EDITION:08x}"
    try:
        return njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # no directory is writable
        return njit(function, nogil=True, **_OPTIONS)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return njit(function, no_cpython_wrapper=True, **_OPTIONS)  # type: ignore[call-overload]
