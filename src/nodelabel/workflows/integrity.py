"""Checks on a saved model that has no checksum, and so may have been changed unnoticed.

They follow the type annotations of the restored objects, and know the layout of none.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from nodelabel.errors import InputError
from nodelabel.models.base import Model
from nodelabel.support.archive import damaged

_ITERATION_SETTINGS = ("epochs", "max_iter", "steps")  # each model's limit on its iterations


def check_restored(value: Any, name: str) -> None:
    """Raise a ValueError for a number that is not finite, or an attribute of the wrong type."""
    if isinstance(value, float | np.ndarray):
        if np.asarray(value).dtype != object and not np.isfinite(value).all():
            raise ValueError(f"{name} is not finite")
    elif isinstance(value, list | tuple):
        for item in value:
            check_restored(item, name)
    elif isinstance(value, dict):
        for key, item in value.items():
            check_restored(item, key)
    elif hasattr(value, "__dict__"):
        for attribute, annotation in get_type_hints(type(value)).items():
            if attribute in vars(value) and not _has_type(vars(value)[attribute], annotation):
                raise ValueError(f"{attribute} has the wrong type")
        check_restored(vars(value), name)
        if isinstance(value, Model):
            _check_iterations(value)


def _has_type(value: Any, annotation: Any) -> bool:
    container, parts = get_origin(annotation), get_args(annotation)
    if container in (UnionType, Union):
        return any(_has_type(value, part) for part in parts)
    if container in (list, Sequence):
        return isinstance(value, list | tuple) and all(_has_type(item, parts[0]) for item in value)
    if annotation in (int, float):  # an int will do for a float, but a bool for neither
        return type(value) in (int, annotation)
    kind = annotation if container is None else container
    if annotation is not Any and isinstance(kind, type):
        return isinstance(value, kind)
    return True


def _check_iterations(model: Model) -> None:
    """Prediction may repeat the iterations of the fit, so a wrong count could make it endless."""
    for setting in _ITERATION_SETTINGS:
        if setting in model.settings and not 0 <= model.n_iter_ <= model.settings[setting]:
            raise ValueError(f"it ran {model.n_iter_} iterations, with {setting} set otherwise")


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Report a failure in applying a model as damage to its file."""
    try:
        with np.errstate(over="raise", invalid="raise"):
            yield
    except (InputError, OSError):
        raise
    except Exception as error:  # parts that do not fit together fail in many ways
        raise damaged(path, error) from error
