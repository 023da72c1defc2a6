"""Engines hold the arrays and do the arithmetic. They know no model."""

from importlib import import_module
from typing import TYPE_CHECKING

from nodelabel.errors import InputError

if TYPE_CHECKING:
    from nodelabel.core.place import Place
    from nodelabel.engines.base import Engine

DEFAULT_ENGINE, SPARK = "numba", "spark"
# The module in this package whose ``create`` makes each, imported on use.
MODULES = {
    DEFAULT_ENGINE: "numba.engine",
    "torch": "keras",
    "jax": "keras",
    "tensorflow": "keras",
    "keras": "keras",
    SPARK: "spark.engine",
}
NAMES = tuple(MODULES)


def create_engine(name: str, place: "Place | None" = None) -> "Engine":
    """A fresh engine, for one fit or prediction on arrays in this `place`, or else in memory."""
    if name not in NAMES:
        raise InputError(f"engine={name!r} is not known. Choose from: {', '.join(NAMES)}.")
    spread = place is not None and not place.in_memory
    if spread != (name == SPARK):
        raise InputError(
            "Spark has its own ways in: nodelabel.spark for DataFrames, and --engine spark with "
            "the commands predict, apply and compare."
        )
    module = import_module(f"{__name__}.{MODULES[name]}")
    engine: Engine = module.create(place if spread else name)
    return engine
