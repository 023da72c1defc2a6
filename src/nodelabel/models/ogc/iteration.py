"""The state of OGC's iteration, and its updates of W and U."""

import math
from dataclasses import dataclass

from nodelabel.engines.base import Engine, Rows, Vector, Weights
from nodelabel.models.ogc.embedding import Embedding


@dataclass
class Iteration:
    """The iteration's state, and its two updates. Training and replay differ only in the steps."""

    engine: Engine
    embedding: Embedding
    known: Vector
    corrected: Vector  # positions among the known nodes
    targets: Rows  # Y, on the known nodes
    offset: Rows | None  # the intercept, on every node
    weights: Weights

    def __post_init__(self) -> None:
        self.residual = self.engine.combine(-1, self.targets, 0, self.targets)

    def move(self, step: float, direction: Weights, response: Rows) -> None:
        """``W ← W + step * direction``, where `response` is ``U[known] @ direction``."""
        self.step = step
        self.weights, self.residual, self.gram = self.engine.run(
            _move, self.weights, self.residual, step, direction, response
        )

    def correct(self, eta: float) -> None:
        """``U ← P U − 2 eta S (U W − Y) Wᵀ``."""
        engine = self.engine
        correction = engine.run(_scaled_part, self.residual, self.corrected, -2 * eta)
        scores = self.embedding.advance(self.step, self.weights, self.gram, correction)
        self.residual, self.scores = engine.run(
            _residual_and_scores, scores, self.known, self.targets, self.offset
        )


def _move(
    engine: Engine,
    weights: Weights,
    residual: Rows,
    step: float,
    direction: Weights,
    response: Rows,
) -> tuple[Weights, Rows, Weights]:
    weights = engine.combine(1, weights, step, direction)
    return weights, engine.combine(1, residual, step, response), engine.inner(weights, weights)


def _scaled_part(engine: Engine, rows: Rows, index: Vector, factor: float) -> Rows:
    part = engine.take(rows, index)
    return engine.combine(factor, part, 0, part)


def _residual_and_scores(
    engine: Engine, scores: Rows, known: Vector, targets: Rows, offset: Rows | None
) -> tuple[Rows, Rows]:
    residual = engine.combine(1, engine.take(scores, known), -1, targets)
    return residual, scores if offset is None else engine.combine(1, scores, 1, offset)


def first_curvature(engine: Engine, embedding: Embedding, start: Rows) -> float:
    """The largest eigenvalue of ``Xᵀ M X``, from below, by two rounds of power iteration."""
    for _ in range(2):
        direction = embedding.pull(start)
        size = math.sqrt(engine.squared_norm(direction)) or 1
        start = embedding.push(engine.combine(1 / size, direction, 0, direction))
    return engine.squared_norm(start)


def curvature_along(engine: Engine, response: Rows, direction: Weights) -> float:
    """Of ``Uᵀ M U``, where `response` is ``U[known] @ direction``."""
    size = engine.squared_norm(direction)
    return engine.squared_norm(response) / size if size else 0
