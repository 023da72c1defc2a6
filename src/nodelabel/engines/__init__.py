"""Engines hold the arrays and do the arithmetic. They know no model."""

from importlib import import_module
from typing import TYPE_CHECKING

from nodelabel.errors import InputError

if TYPE_CHECKING:
    from nodelabel.engines.base import Engine

# The module in this package whose ``create(name)`` makes each, imported on use.
MODULES = {"numba": "numba.engine"} | dict.fromkeys(
    ("torch", "jax", "tensorflow", "keras"), "keras"
)
NAMES = tuple(MODULES)


def create_engine(name: str) -> "Engine":
    """A fresh engine, for one fit or prediction."""
    if name == "spark":
        raise InputError(
            "Spark has its own ways in: nodelabel.spark for DataFrames, and --engine spark with "
            "the commands predict, apply and compare."
        )
    if name not in NAMES:
        raise InputError(f"engine={name!r} is not known. Choose from: {', '.join(NAMES)}, spark.")
    engine: Engine = import_module(f"{__name__}.{MODULES[name]}").create(name)
    return engine
