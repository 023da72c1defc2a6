"""Engines hold the arrays and do the arithmetic. They know no model."""

from typing import TYPE_CHECKING

from nodelabel.errors import InputError

if TYPE_CHECKING:
    from nodelabel.engines.base import Engine

NAMES = ("numba", "torch", "jax", "tensorflow", "keras")


def create_engine(name: str) -> "Engine":
    """A fresh engine, for one fit or prediction."""
    if name == "spark":
        raise InputError(
            "Spark takes DataFrames or files, not arrays. Use nodelabel.spark, or "
            "'nodelabel predict --engine spark'."
        )
    if name not in NAMES:
        raise InputError(f"engine={name!r} is not known. Choose from: {', '.join(NAMES)}.")
    if name == "numba":
        from nodelabel.engines.cpu import CpuEngine

        return CpuEngine()
    from nodelabel.engines.keras import start_keras

    start_keras(name)
    from nodelabel.engines.keras.engine import KerasEngine

    return KerasEngine()
