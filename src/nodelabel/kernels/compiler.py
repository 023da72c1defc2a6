"""How kernels are compiled: on first call, without the GIL, and cached on disk."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _edition() -> str:
    """A checksum of all the sources that kernels are built from."""
    folder = Path(__file__).parent
    sources = [*sorted(folder.glob("*.py")), folder.parent / "support" / "hashing.py"]
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in sources)):08x}"


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls."""
    # Within a zip, as from spark-submit's --py-files, there is no folder for the cache.
    if Path(__file__).is_file():
        # Numba's cache notices edits to a kernel's own file only. Naming each entry after all the
        # sources also retires it when a helper changes.
        function.__qualname__ += f"_{_edition()}"
        with suppress(RuntimeError):  # no directory is writable
            return njit(function, nogil=True, cache=True, **_OPTIONS)
    return njit(function, nogil=True, **_OPTIONS)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return njit(function, no_cpython_wrapper=True, **_OPTIONS)  # type: ignore[call-overload]
