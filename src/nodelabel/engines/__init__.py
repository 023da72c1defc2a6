"""Engines hold the arrays and do the arithmetic. They know no model."""

from nodelabel.engines.base import Engine
from nodelabel.errors import InputError

NAMES = ("numba",)


def create_engine(name: str) -> Engine:
    """A fresh engine, for one fit or prediction."""
    if name not in NAMES:
        raise InputError(f"engine={name!r} is not known. Choose from: {', '.join(NAMES)}.")
    from nodelabel.engines.cpu import CpuEngine

    return CpuEngine()
