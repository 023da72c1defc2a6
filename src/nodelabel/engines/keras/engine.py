"""Runs each operation, and each step that a model asks for, as one compiled call."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import count
from types import FunctionType
from typing import Any

import numpy as np

from nodelabel.engines.keras.operations import TOP_BIT, Draw, Operations, signed
from nodelabel.engines.keras.sparse import SparseFeatures, backend
from nodelabel.errors import InputError
from nodelabel.support.hashing import NO_DROPOUT, Dropout

_ROUND = 12  # lists are padded to a multiple of this, so that few lengths are compiled
_MOST_COMPILED = 512  # steps that are kept, which bounds the memory of a long process


@contextmanager
def _within_memory() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not backend.is_out_of_memory(error):
            raise
        raise InputError(
            f"The job does not fit in the memory of the device ({backend.DEVICE}). Use the default "
            "engine, which runs in main memory, or a smaller model."
        ) from error


@_within_memory()
def _run(step: Callable[..., Any], *arguments: Any) -> Any:
    """Split the arguments into tensors, numbers, and an outline that picks the compiled step."""
    tensors: list[Any] = []
    numbers: list[float] = []
    draws: list[int] = []

    def outline(value: Any) -> tuple[Any, ...]:
        if value is None or isinstance(value, int | np.integer | FunctionType):
            return "fixed", value
        if isinstance(value, float | np.floating):
            numbers.append(float(value))
            return ("number",)
        if isinstance(value, Dropout):
            if not value.threshold:
                return "fixed", NO_DROPOUT
            draws.extend([signed(value.salt), value.threshold - TOP_BIT])
            numbers.append(value.scale)
            return ("draw",)
        if isinstance(value, list | tuple):
            return type(value), *map(outline, value)
        if isinstance(value, np.ndarray):
            value = backend.tensor(value.astype(np.float32))
        tensors.append(value)
        return "tensor", value.dtype, *value.shape

    compiled = _compiled(step, outline(arguments))
    return compiled(tensors, np.array(numbers, np.float32), np.array(draws, np.int32))


@lru_cache(maxsize=_MOST_COMPILED)
def _compiled(step: Callable[..., Any], outline: tuple[Any, ...]) -> Callable[..., Any]:
    def flat(*lists: Any) -> Any:
        tensors, numbers, draws = map(_one_by_one, lists)

        def rebuild(kind: Any, *parts: Any) -> Any:
            match kind:
                case "fixed":
                    return parts[0]
                case "number":
                    return next(numbers)
                case "draw":
                    return Draw(next(draws), next(draws), next(numbers))
                case "tensor":
                    return next(tensors)
            items = [rebuild(*part) for part in parts]
            is_named_tuple = hasattr(kind, "_make")
            return kind._make(items) if is_named_tuple else kind(items)

        return step(Operations(), *rebuild(*outline))

    compiled: Callable[..., Any] = backend.compile_step(flat)
    return compiled


def _one_by_one(items: Any) -> Iterator[Any]:
    """By index, as not every back end can iterate over a tensor that is being traced."""
    return (items[index] for index in count())


def _alone(operation: Callable[..., Any]) -> Any:
    """A method that runs one operation as a compiled step of its own."""
    return staticmethod(partial(_run, operation))


def _padded(items: Sequence[Any]) -> list[Any]:
    """With the first item repeated, up to a multiple of `_ROUND`. A single one stays alone."""
    missing = -len(items) % _ROUND if len(items) > 1 else 0
    return list(items) + [items[0]] * missing


def _padded_coefficients(coefficients: np.ndarray) -> np.ndarray:
    wider = np.zeros([len(_padded(range(size))) for size in coefficients.shape], np.float32)
    wider[: len(coefficients), : coefficients.shape[1]] = coefficients
    return wider


class KerasEngine(Operations):
    # A device may work ahead, so that its failure shows only when a result is collected.
    features = _within_memory()(Operations.features)
    operator = _within_memory()(Operations.operator)
    vector = _within_memory()(Operations.vector)
    rows = _within_memory()(Operations.rows)
    collect = _within_memory()(Operations.collect)

    run = staticmethod(_run)
    densify = _alone(Operations.densify)
    propagate = _alone(Operations.propagate)
    project = _alone(Operations.project)
    inner = _alone(Operations.inner)
    transpose = _alone(Operations.transpose)
    combine = _alone(Operations.combine)
    take = _alone(Operations.take)
    add_at = _alone(Operations.add_at)
    zeros = _alone(Operations.zeros)
    argmax = _alone(Operations.argmax)
    softmax = _alone(Operations.softmax)
    sigmoid = _alone(Operations.sigmoid)
    activate = _alone(Operations.activate)
    gate = _alone(Operations.gate)
    normalise = _alone(Operations.normalise)
    normalise_gradient = _alone(Operations.normalise_gradient)
    loss_gradient = _alone(Operations.loss_gradient)
    adam = _alone(Operations.adam)

    def drop(self, features: Any, keys: Any, dropout: Dropout) -> Any:
        dropped = _run(Operations.drop, features, keys, dropout)
        if isinstance(features, SparseFeatures):  # shapes come out of a compiled call as tensors
            pairs = zip(features, dropped, strict=True)
            return SparseFeatures(*(old._replace(values=new.values) for old, new in pairs if old))
        return dropped

    @_within_memory()
    def squared_norm(self, matrix: Any) -> float:
        return float(_run(Operations.squared_norm, matrix))

    @_within_memory()
    def agreement(self, classes: Any, others: Any) -> float:
        return int(_run(Operations.agreement, classes, others)) / classes.shape[0]

    def mix(self, history: Sequence[Any], factors: Any, coefficients: np.ndarray) -> list[Any]:
        terms = _run(Operations.mix, _padded(history), factors, _padded_coefficients(coefficients))
        return list(terms[: coefficients.shape[1]])

    def unmix(self, history: Sequence[Any], others: Sequence[Any], coefficients: np.ndarray) -> Any:
        return _run(
            Operations.unmix, _padded(history), _padded(others), _padded_coefficients(coefficients)
        )
