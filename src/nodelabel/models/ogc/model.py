"""Optimized simple graph convolution."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from nodelabel.core.calibration import fit_sharpness
from nodelabel.core.nodes import Labels, Nodes
from nodelabel.engines.base import Engine, Rows, Vector, Weights
from nodelabel.models.base import Callback, Model, Step, check_shapes
from nodelabel.models.ogc.embedding import (
    Direct,
    Embedding,
    Factored,
    Setting,
    cheaper_representation,
)
from nodelabel.support.hashing import uniform
from nodelabel.support.settings import Rule, number, one_of, whole

_CORRECTED_SHARE = 0.25  # the paper corrects 140 of Cora's 640 labels
_CALIBRATION_LABELS = 512


class OGCModel(Model):
    """Optimized simple graph convolution (Wang et al. 2023, arXiv 2309.13599).

    From ``U = X`` and ``W = 0``, with ``P = β N + (1 − β) I``, each iteration does::

        W ← W − 2 η_W Uᵀ M (U W − Y)
        U ← P U − 2 η_sup S (U W − Y) Wᵀ

    and predicts ``argmax(U W)``. M selects the labelled nodes and S those that are corrected:
    the ones outside `validation_mask` or, without a mask, a quarter picked by the seed.

    It departs from the paper where the paper's iteration fails on real graphs. Both steps are
    capped so that neither can diverge. The stopping rule waits until the labelled nodes are
    fitted clearly better than by guessing and, without features, until labels have spread over
    two hops. Standardised features, which cannot express how
    common each class is, get the class shares as an intercept.

    Parameters
    ----------
    beta : float, default=0.1
        How far each iteration smooths U over the graph.
    eta_w : float, default=0.5
        The step on W, at most: it is capped at 0.9 over the curvature of the loss.
    eta_sup : float, default=0.001
        The first step on U, at most: a correction never overshoots its label.
    decline : float, default=0.9
        The factor on `eta_sup` after each iteration.
    tolerance : float, default=0.005
        An iteration is calm if less than this share of predictions changed. 0 never stops early.
    patience : int, default=3
        Stop at this many calm iterations.
    max_iter : int, default=64
    representation : {"auto", "factored", "direct"}, default="auto"
        Whether U is held as factors or as a matrix. It affects time and memory only.
    class_weight : None or "balanced", default=None
    scaling : {"auto", "unit", "rows", "tfidf", "standard", "none"}, default="auto"
        "auto" scales non-negative counts to row sum 1, and standardises other features.
    engine : str, default="numba"
    random_state : int, NumPy generator or None, default=0

    Attributes
    ----------
    transduction_ : array of shape (nodes,)
    label_distributions_ : array of shape (nodes, classes)
    classes_ : array of shape (classes,)
    gradients_ : list of arrays of shape (columns, classes)
    steps_ : list of (η_W, η_sup)
        With `gradients_`, the path of W. `predict` replays it, with the labels given as `y`.
    n_iter_ : int

    Examples
    --------
    >>> from nodelabel import OGC
    >>> edges = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)]
    >>> OGC().fit(None, [0, -1, -1, -1, -1, 1], graph=edges).transduction_
    array([0, 0, 0, 1, 1, 1])
    """

    reads_labels = True
    saved = (*Model.saved, "heights_", "intercept_", "gradients_", "steps_")
    rules: ClassVar[dict[str, Rule]] = Model.rules | {
        "beta": number(0, 1),
        "eta_w": number(0),
        "eta_sup": number(0),
        "decline": number(0, 1),
        "tolerance": number(0, 1),
        "patience": whole(1, 1_000_000),
        "max_iter": whole(1, 1000),
        "representation": one_of("auto", "factored", "direct"),
    }

    def __init__(
        self,
        *,
        beta: float = 0.1,
        eta_w: float = 0.5,
        eta_sup: float = 0.001,
        decline: float = 0.9,
        tolerance: float = 0.005,
        patience: int = 3,
        max_iter: int = 64,
        representation: str = "auto",
        class_weight: str | None = None,
        scaling: str = "auto",
        engine: str = "numba",
        random_state: Any = 0,
    ) -> None:
        self.beta = beta
        self.eta_w = eta_w
        self.eta_sup = eta_sup
        self.decline = decline
        self.tolerance = tolerance
        self.patience = patience
        self.max_iter = max_iter
        self.representation = representation
        self.class_weight = class_weight
        self.scaling = scaling
        self.engine = engine
        self.random_state = random_state

    def _train(
        self, engine: Engine, nodes: Nodes, labels: Labels, callback: Callback | None
    ) -> Rows:
        # Least squares estimates each class's probability times the height of its target.
        self.heights_ = self.class_prior_ / labels.shares.clip(1e-9)
        self.intercept_ = self.class_prior_ * (self.scaler_.kind == "standard")
        run, corrected = self._start(engine, nodes, labels)
        guessing = labels.shares.max()
        for _ in self._iterate(run, engine.vector(labels.codes), guessing):
            snapshot = partial(engine.collect, run.scores)
            if callback and callback(Step(self.n_iter_, self.max_iter, snapshot)):
                break
        # Corrected nodes have been pulled towards their labels, so the others are the fairer test.
        fair = labels.subset(~corrected)
        fair = (fair if fair.size else labels).sample(nodes, _CALIBRATION_LABELS)
        sample = engine.collect(engine.take(run.scores, engine.vector(fair.nodes)))
        self.sharpness_, self.n_fitted_ = fit_sharpness(sample, np.asarray(fair.codes)), labels.size
        return run.scores

    def _iterate(self, run: "Run", truth: Vector, guessing: float) -> Iterator[None]:
        """Train until the predictions settle. `guessing` is the commonest class's share."""
        engine, embedding = run.engine, run.embedding
        self.gradients_: list[np.ndarray] = []
        self.steps_: list[tuple[float, float]] = []
        curvature, previous, calm = first_curvature(engine, embedding, run.residual), None, 0
        hops = 2 * self.featureless_  # without features, nothing else reaches a node
        for iteration in range(1, self.max_iter + 1):
            self.n_iter_ = iteration
            gradient = embedding.pull(run.residual)
            response = embedding.push(gradient)
            # A step under 1 / (curvature along the gradient) always lowers the loss.
            curvature = max(curvature, _ratio(engine, response, gradient))
            step = min(self.eta_w, 0.9 / curvature) if curvature else 0
            run.move(-2 * step, gradient, response)

            # The greatest row sum bounds the eigenvalues of WᵀW, by which a correction acts.
            reach = float(np.abs(engine.collect(run.gram)).sum(1).max())
            eta = self.eta_sup * self.decline ** (self.n_iter_ - 1)
            eta = min(eta, 0.5 / reach) if reach else eta
            run.correct(eta)
            self.gradients_.append(engine.collect(gradient))
            self.steps_.append((float(step), float(eta)))
            yield

            predicted = engine.argmax(run.scores)
            if (
                previous is not None
                and self.n_iter_ * self.beta >= hops
                and engine.agreement(predicted, previous) > 1 - self.tolerance
            ):
                fit = engine.agreement(engine.argmax(engine.take(run.scores, run.known)), truth)
                calm += fit >= (1 + guessing) / 2
            if calm == self.patience:
                return
            previous = predicted

    def _score(self, engine: Engine, nodes: Nodes, labels: Labels) -> Rows:
        run, _ = self._start(engine, nodes, labels)
        shape = engine.collect(run.weights).shape
        check_shapes(self.gradients_, [shape] * len(self.steps_))
        for stored, (step, eta) in zip(self.gradients_, self.steps_, strict=True):
            gradient = engine.weights(stored)
            run.move(-2 * step, gradient, run.embedding.push(gradient))
            run.correct(eta)
        return run.scores

    def _start(self, engine: Engine, nodes: Nodes, labels: Labels) -> tuple["Run", np.ndarray]:
        """The state before the first iteration, and which labels are corrected."""
        if labels.set_aside is None:
            corrected = nodes.each(_picked, nodes.keys[labels.nodes], self.seed_, _CORRECTED_SHARE)
        else:
            corrected = ~labels.set_aside
        features, graph = nodes.scaled(self.scaler_), nodes.graph.normalised
        (size, columns), chosen = features.shape, labels.subset(corrected)
        kind = {"direct": Direct, "factored": Factored}.get(self.representation)
        kind = kind or cheaper_representation(
            size,
            graph.nnz,
            columns,
            features.size,
            labels.count,
            chosen.size,
            self.beta,
            self.max_iter,
            engine.latency,
        )
        floats = kind.floats(size, columns, labels.count, chosen.size, self.max_iter)
        job = f"OGC on {size:,} nodes, {columns:,} columns and {labels.count:,} classes"
        nodes.require(4 * floats, job, "Use fewer classes or columns, or a lower max_iter")
        known = engine.vector(labels.nodes)
        setting = Setting(
            engine.features(features),
            engine.operator(graph),
            self.beta,
            1 - self.beta,
            labels.count,
            known,
            engine.vector(chosen.nodes),
        )
        targets = nodes.each(_targets, labels.codes, self.heights_, self.intercept_)
        offset = None
        if self.intercept_.any():
            offset = engine.rows(nodes.each(_repeated, self.intercept_, nodes.keys))
        places = nodes.each(np.flatnonzero, corrected)
        run = Run(
            engine,
            kind(engine, setting),
            known,
            engine.vector(places),
            engine.rows(targets),
            offset,
            engine.weights(np.zeros((columns, labels.count))),
        )
        return run, corrected


def _picked(keys: np.ndarray, seed: int, share: float) -> np.ndarray:
    return uniform(keys, seed) < share


def _targets(codes: np.ndarray, heights: np.ndarray, intercept: np.ndarray) -> np.ndarray:
    targets = np.tile(-intercept.astype(np.float32), (len(codes), 1))
    targets[np.arange(len(codes)), codes] += heights[codes]
    return targets


def _repeated(row: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return np.broadcast_to(row.astype(np.float32), (len(keys), len(row)))


@dataclass
class Run:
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
            _judge, scores, self.known, self.targets, self.offset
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


def _judge(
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


def _ratio(engine: Engine, response: Rows, direction: Weights) -> float:
    size = engine.squared_norm(direction)
    return engine.squared_norm(response) / size if size else 0
