"""The Keras 3 engine. Keras fixes its back end at import, so `start_keras` must come first.

The module `on_<back end>` holds what differs between the three: the sparse product with
its gather (that of `keras.ops` checks every index), and how a step is compiled and placed.
"""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from nodelabel.engines.base import Engine
from nodelabel.errors import InputError

BACKENDS = ("torch", "jax", "tensorflow")
_VARIABLE = "KERAS_BACKEND"


def create(name: str) -> Engine:
    start_keras(name)
    from nodelabel.engines.keras.engine import KerasEngine

    return KerasEngine()


def start_keras(name: str = "keras") -> ModuleType:
    """Import Keras on the named back end, and return that back end's module.

    The name "keras" stands for KERAS_BACKEND or, without it, for Keras's own choice.
    """
    wanted = os.environ.get(_VARIABLE, "") if name == "keras" else name
    if wanted:
        _check_supported(wanted)
    if not sys.modules.get("keras"):
        _import_keras(name, wanted)
    keras = sys.modules["keras"]
    if not hasattr(keras, "ops"):
        raise _not_installed(name, "keras>=3", wanted)
    running = keras.backend.backend()
    if wanted and running != wanted:
        raise InputError(
            f"engine={name!r} needs Keras on {wanted}, but Keras is already imported on {running}, "
            f"and cannot change within a process. Use engine={running!r}, or restart Python and "
            f"set {_VARIABLE}={wanted} before anything imports Keras."
        )
    _check_supported(running)
    return import_module(f"{__name__}.on_{running}")


def _import_keras(name: str, backend: str) -> None:
    """On this back end, or on Keras's own choice for "". The environment is left as it was."""
    for package in (backend, "keras"):
        if package and not find_spec(package):
            raise _not_installed(name, package, backend)
    before = os.environ.get(_VARIABLE)
    os.environ[_VARIABLE] = backend
    try:
        import_module("keras")
    except ModuleNotFoundError as error:
        raise _not_installed(name, str(error.name), backend) from error
    finally:
        os.environ.pop(_VARIABLE)
        if before is not None:
            os.environ[_VARIABLE] = before


def _check_supported(backend: str) -> None:
    if backend not in BACKENDS:
        raise InputError(
            f"nodelabel does not run on Keras's back end {backend!r}. Set {_VARIABLE} to one of: "
            f"{', '.join(BACKENDS)}."
        )


def _not_installed(name: str, package: str, extra: str) -> InputError:
    advice = f"Install nodelabel with its {extra!r} extra: pip install '.[{extra}]' in its folder."
    if not extra:
        advice = (
            f"Install nodelabel with one of its extras {', '.join(BACKENDS)}, as in "
            f"pip install '.[torch]' in its folder, and set {_VARIABLE} to the same name."
        )
    return InputError(f"engine={name!r} needs {package}, which is not installed. {advice}")
