"""Label every node of a graph from a few known labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nodelabel.errors import InputError

if TYPE_CHECKING:
    from nodelabel.estimators import (
        GCN,
        MLP,
        OGC,
        AutoClassifier,
        AutoRegressor,
        LabelPropagation,
        ResNet,
        SmoothedLinear,
    )
    from nodelabel.estimators.transductive import TransductiveClassifier
    from nodelabel.workflows.classify import classify
    from nodelabel.workflows.comparison import compare
    from nodelabel.workflows.labeller import load

__version__ = "0.1.0"
__all__ = [
    "GCN",
    "MLP",
    "OGC",
    "AutoClassifier",
    "AutoRegressor",
    "InputError",
    "LabelPropagation",
    "ResNet",
    "SmoothedLinear",
    "TransductiveClassifier",
    "classify",
    "compare",
    "load",
]

# Names load on first use, so that the command line starts without the numeric libraries.
_HOMES = dict.fromkeys(__all__, "estimators") | {
    "classify": "workflows.classify",
    "compare": "workflows.comparison",
    "load": "workflows.labeller",
    "TransductiveClassifier": "estimators.transductive",
}


def __getattr__(name: str) -> Any:
    if name in ("datasets", "layers", "spark"):
        return import_module(f"nodelabel.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'nodelabel' has no attribute {name!r}")
    return getattr(import_module(f"nodelabel.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
