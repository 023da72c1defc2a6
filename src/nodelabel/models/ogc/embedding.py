"""Two representations of OGC's embedding U, behind the same three operations.

Both start at ``U = X`` and follow ``U ← P U + R Wᵀ``, where ``P = β N + (1 − β) I`` and the
correction R is zero outside the corrected nodes.
"""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nodelabel.engines.base import (
    NARROWEST,
    ROW_COST,
    Engine,
    Features,
    Operator,
    Rows,
    Vector,
    Weights,
)

_TRUNCATION = 2e-6  # the error allowed in a power of P
_MOST_TERMS, _MOST_SUM = 48, 8  # of a short polynomial's coefficients, which cancel in float32
_USUAL_ITERATIONS = 32  # most runs have settled by then
_DENSE_GAIN = 4  # how many floats a dense product handles in the time of a sparse one's one


class Sizes(NamedTuple):
    nodes: int
    graph_entries: int
    columns: int
    feature_entries: int
    classes: int
    corrected: int  # nodes
    iterations: int  # at most


class Setting(NamedTuple):
    """What stays fixed while U changes."""

    features: Features
    graph: Operator  # N
    beta: float
    keep: float  # 1 − β
    classes: int
    known: Vector  # the labelled nodes
    corrected: Vector  # the nodes on which R is not zero

    def advance(self, engine: Engine, rows: Rows, change: Rows) -> Rows:
        """``P @ rows``, plus `change` on the corrected nodes."""
        smoothed = engine.propagate(self.graph, rows, self.beta, rows, self.keep)
        return engine.add_at(smoothed, self.corrected, change)


class Embedding(ABC):
    def __init__(self, engine: Engine, setting: Setting) -> None:
        self.engine, self.setting = engine, setting

    @staticmethod
    @abstractmethod
    def floats(sizes: Sizes) -> int:
        """About how many numbers a whole run holds at most."""

    @abstractmethod
    def pull(self, residual: Rows) -> Weights:
        """``U[known].T @ residual``."""

    @abstractmethod
    def push(self, direction: Weights) -> Rows:
        """``U[known] @ direction``."""

    @abstractmethod
    def advance(self, step: float, weights: Weights, gram: Weights, correction: Rows) -> Rows:
        """Update U, and return the new ``U @ weights``.

        `weights` has moved by `step` times the last direction pushed; `gram` is its ``Wᵀ W``.
        """


class Direct(Embedding):
    """U as a dense matrix of nodes × columns: best for few columns and many classes."""

    def __init__(self, engine: Engine, setting: Setting) -> None:
        super().__init__(engine, setting)
        self.state = engine.densify(setting.features)
        self.labelled = engine.take(self.state, setting.known)

    @staticmethod
    def floats(sizes: Sizes) -> int:
        path = sizes.iterations * sizes.columns * sizes.classes
        return sizes.nodes * (3 * sizes.columns + 6 * sizes.classes) + path

    def pull(self, residual: Rows) -> Weights:
        return self.engine.inner(self.labelled, residual)

    def push(self, direction: Weights) -> Rows:
        return self.engine.project(self.labelled, direction)

    def advance(self, step: float, weights: Weights, gram: Weights, correction: Rows) -> Rows:
        self.state, self.labelled, scores = self.engine.run(
            _advance_matrix, self.setting, self.state, weights, correction
        )
        return scores


def _advance_matrix(
    engine: Engine, setting: Setting, state: Rows, weights: Weights, correction: Rows
) -> tuple[Rows, Rows, Rows]:
    state = setting.advance(engine, state, engine.project(correction, engine.transpose(weights)))
    return state, engine.take(state, setting.known), engine.project(state, weights)


class Factored(Embedding):
    """``U_k = P^k X + Σ_j P^(k−1−j) R_j W_jᵀ``, never formed.

    Every array is nodes × classes and X stays sparse. Each power of P is a polynomial in N of low
    degree, so a product with U is one sweep of Horner's rule.
    """

    def __init__(self, engine: Engine, setting: Setting) -> None:
        super().__init__(engine, setting)
        self.corrections: list[Rows] = []
        self.weights: list[Weights] = []
        self.scores = self.change = engine.zeros(setting.features, setting.classes)

    @staticmethod
    def floats(sizes: Sizes) -> int:
        corrections = (sizes.iterations + 30) * sizes.corrected  # and a term for each power of N
        path = 2 * sizes.iterations * sizes.columns
        return sizes.classes * (10 * sizes.nodes + corrections + path)

    def _coefficients(self) -> tuple[list[float], np.ndarray]:
        """The coefficients of N's powers: those for X, and a row of them for each correction."""
        table = lazy_powers(self.setting.beta, len(self.weights))
        return table[-1].tolist(), table[-2::-1]

    def pull(self, residual: Rows) -> Weights:
        engine, setting, (own, coefficients) = self.engine, self.setting, self._coefficients()
        power, total, first = engine.run(_start_out, setting, residual, own[0])
        met = [first]  # each power of N times the residual, on the corrected nodes
        for coefficient in own[1:]:
            power, total, part = engine.run(
                _hop_out, setting.graph, setting.corrected, power, total, coefficient
            )
            met.append(part)
        through_features = engine.inner(setting.features, total)
        if not self.weights:
            return through_features
        factors = engine.unmix(self.corrections, met, coefficients)
        (through_corrections,) = engine.mix(self.weights, factors, np.ones((len(coefficients), 1)))
        return engine.combine(1, through_features, 1, through_corrections)

    def push(self, direction: Weights) -> Rows:
        engine, setting = self.engine, self.setting
        self.change = base = engine.project(setting.features, direction)
        if self.weights:
            own, coefficients = self._coefficients()
            factors = engine.unmix(self.weights, [direction], np.ones((len(coefficients), 1)))
            terms, self.change = engine.mix(self.corrections, factors, coefficients), None
            while terms:
                self.change = engine.run(
                    _hop_in,
                    setting.graph,
                    setting.corrected,
                    self.change,
                    base,
                    own.pop(),
                    terms.pop(),
                )
        return engine.take(self.change, setting.known)

    def advance(self, step: float, weights: Weights, gram: Weights, correction: Rows) -> Rows:
        self.corrections.append(correction)
        self.weights.append(weights)
        self.scores = self.engine.run(
            _advance_scores, self.setting, self.scores, step, self.change, correction, gram
        )
        return self.scores


def _start_out(
    engine: Engine, setting: Setting, residual: Rows, coefficient: float
) -> tuple[Rows, Rows, Rows]:
    power = engine.add_at(engine.zeros(setting.features, setting.classes), setting.known, residual)
    return (
        power,
        engine.combine(coefficient, power, 0, power),
        engine.take(power, setting.corrected),
    )


def _hop_out(
    engine: Engine, graph: Operator, corrected: Vector, power: Rows, total: Rows, coefficient: float
) -> tuple[Rows, Rows, Rows]:
    power = engine.propagate(graph, power)
    return power, engine.combine(1, total, coefficient, power), engine.take(power, corrected)


def _hop_in(
    engine: Engine,
    graph: Operator,
    corrected: Vector,
    total: Rows | None,
    base: Rows,
    coefficient: float,
    term: Rows,
) -> Rows:
    if total is None:
        return engine.add_at(engine.combine(coefficient, base, 0, base), corrected, term)
    return engine.add_at(engine.propagate(graph, total, 1, base, coefficient), corrected, term)


def _advance_scores(
    engine: Engine,
    setting: Setting,
    scores: Rows,
    step: float,
    change: Rows,
    correction: Rows,
    gram: Weights,
) -> Rows:
    moved = engine.combine(1, scores, step, change)
    return setting.advance(engine, moved, engine.project(correction, gram))


@lru_cache(maxsize=256)
def lazy_powers(beta: float, last: int) -> np.ndarray:
    """Row k holds the coefficients of ``P^k`` as a polynomial in N, for k from 0 to `last`.

    N's spectrum lies in [−1, 1], so dropping small Chebyshev terms bounds the error: for β = 0.1,
    degree 9 stands for ``P^22`` and degree 14 for ``P^64``. Where the short form would need large
    coefficients, which cancel badly in float32, the exact binomial ones are used.
    """
    exact, series, basis = np.zeros((3, last + 1, last + 2))
    exact[0, 0] = series[0, 0] = basis[0, 0] = 1
    for k in range(1, last + 1):
        exact[k] = (1 - beta) * exact[k - 1]
        exact[k, 1:] += beta * exact[k - 1, :-1]
        half = beta / 2 * series[k - 1]  # x T_m = (T_(m+1) + T_|m−1|) / 2
        series[k] = (1 - beta) * series[k - 1]
        series[k, 1:] += half[:-1]
        series[k, :-1] += half[1:]
        series[k, 1] += half[0]
    terms = int((series[:, ::-1].cumsum(1).max(0) > _TRUNCATION).sum())
    if terms <= _MOST_TERMS:
        for m in range(1, terms):  # row m of `basis` is T_m in powers of x
            basis[m, 1:] = min(m, 2) * basis[m - 1, :-1]
            basis[m] -= basis[m - 2] if m > 1 else 0
        short = series[:, :terms] @ basis[:terms, :terms]
        if np.abs(short).sum(1).max() < _MOST_SUM:
            return short
    return exact[:, : last + 1]


def cheaper_representation(sizes: Sizes, beta: float, latency: float) -> type[Embedding]:
    """Compare the floats that a middling iteration touches."""
    nodes, graph_entries, columns, feature_entries, classes, corrected, iterations = sizes
    middle = min(iterations, _USUAL_ITERATIONS) // 2
    degree, narrow = lazy_powers(beta, middle).shape[1], max(classes, NARROWEST)
    sweep = graph_entries + ROW_COST * nodes
    direct = sweep * max(columns, NARROWEST) + nodes * columns * narrow / _DENSE_GAIN
    history = middle * (corrected * (classes + degree) + columns * classes) / _DENSE_GAIN
    factored = 2 * ((degree * sweep + feature_entries + history) * narrow + degree * latency)
    return Direct if direct < factored else Factored
