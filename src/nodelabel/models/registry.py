"""The methods that can be chosen by name."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from nodelabel.errors import InputError

if TYPE_CHECKING:
    from nodelabel.models.base import Model

# Title, then module and class in `nodelabel.models`, imported on use so that `--help` stays light.
METHODS = {
    "auto": ("Auto", "auto.model", "AutoModel"),
    "ogc": ("OGC", "models.ogc.model", "OGCModel"),
    "gcn": ("GCN", "models.gcn", "GCNModel"),
    "mlp": ("MLP", "models.gcn", "MLPModel"),
    "linear": ("Smoothed linear", "models.linear", "LinearModel"),
    "propagation": ("Label propagation", "models.propagation", "PropagationModel"),
}
TITLES = {method: title for method, (title, *_) in METHODS.items()}
DEFAULT_METHOD = "auto"


def chosen_settings(seed: int, balance: bool, settings: Mapping[str, Any] | None) -> dict[str, Any]:
    """The settings that a command's options stand for."""
    return {
        "random_state": seed,
        "class_weight": "balanced" if balance else None,
        **(settings or {}),
    }


def create_model(method: str, settings: Mapping[str, Any]) -> "Model":
    """An unfitted model, with its settings checked."""
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. Choose from: {', '.join(METHODS)}.")
    _, module, name = METHODS[method]
    kind = getattr(import_module(f"nodelabel.{module}"), name)
    known = kind().settings
    if strange := [setting for setting in settings if setting not in known]:
        raise InputError(f"{method} has no setting {strange[0]!r}. It has: {', '.join(known)}.")
    model: Model = kind(**settings)
    model.check_settings()
    return model
