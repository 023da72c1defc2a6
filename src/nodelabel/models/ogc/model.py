"""Optimized simple graph convolution."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np

from nodelabel.core.assurance import Assurance
from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import NodeArray
from nodelabel.core.targets import Target
from nodelabel.engines.base import Engine, Rows, Vector
from nodelabel.models.base import Model, check_shapes, rows_of
from nodelabel.models.fit import Fit, Request, Step
from nodelabel.models.ogc.embedding import (
    Direct,
    Embedding,
    Factored,
    Setting,
    Sizes,
    cheaper_representation,
)
from nodelabel.models.ogc.iteration import Iteration, curvature_along, first_curvature
from nodelabel.support.hashing import uniform
from nodelabel.support.settings import Rule, number, one_of, whole

# The paper corrects 140 of Cora's 640 labels. The other 500 keep W's errors honest.
_LEAST_CORRECTED, _UNCORRECTED = 0.25, 500  # a share, and labels
_CALIBRATION_LABELS = 512  # which pin one factor well enough
_SAFE_STEP = 0.9  # times 1 / curvature, under which a step on W always lowers the loss
_SAFE_CORRECTION = 0.5  # times 1 / ‖WᵀW‖, under which a correction cannot overshoot
_FEATURELESS_HOPS = 2  # over which labels must spread first, as nothing else reaches a node


class OGCModel(Model):
    """Optimized simple graph convolution (Wang et al. 2023, arXiv 2309.13599).

    From ``U = X`` and ``W = 0``, with ``P = β N + (1 − β) I``, each iteration does::

        W ← W − 2 η_W Uᵀ M (U W − Y)
        U ← P U − 2 η_sup S (U W − Y) Wᵀ

    and predicts ``argmax(U W)``. M selects the labelled nodes and S those that are corrected:
    the ones outside `validation_mask` or, without a mask, all but about 500, picked by the seed,
    and at least a quarter.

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

    reads_labels = carries_state = True
    saved = (*Model.saved, "corrected_share_", "heights_", "intercept_", "gradients_", "steps_")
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

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        target = labels.target
        # Least squares estimates each class's probability times the height of its target.
        self.heights_ = self.class_prior_ / labels.frequencies.clip(1e-9)
        self.intercept_ = self.class_prior_ * (self.scaler_.kind == "standard")
        if not target.exclusive:
            self.heights_, self.intercept_ = np.ones(labels.width), self.class_prior_
        self.n_fitted_ = labels.size
        self.corrected_share_ = max(1 - _UNCORRECTED / labels.size, _LEAST_CORRECTED)
        corrected = self._corrected(nodes, labels)
        state = self._start(engine, nodes, labels, corrected)
        truth = engine.vector(labels.values) if target.exclusive else None

        def snapshot(fitted: Rows) -> np.ndarray:
            return target.scores_of_fitted(engine.collect(fitted))

        for _ in self._iterate(state, truth, labels.frequencies.max()):
            step = Step(self.n_iter_, self.max_iter, partial(snapshot, state.scores))
            if request.stops_after(step):
                break
        # Corrected nodes have been pulled towards their labels, so the others are the fairer test.
        fair = labels.subset(~corrected)
        fair = (fair if fair.size else labels).sample(nodes.keys, _CALIBRATION_LABELS)
        inverse_temperature = target.fit_inverse_temperature(
            snapshot(engine.take(state.scores, engine.vector(fair.nodes))),
            nodes.place.collect(fair.values),
        )
        fitted = rows_of(engine, state.scores, request.rows)
        return Fit(target.scores_of_fitted(fitted), inverse_temperature)

    def _iterate(self, state: Iteration, truth: Vector | None, guessing: float) -> Iterator[None]:
        """Train until the predictions settle. `guessing` is the commonest class's share.

        Only classes can settle, so without their `truth` every iteration runs.
        """
        engine, embedding = state.engine, state.embedding
        self.gradients_: list[np.ndarray] = []
        self.steps_: list[tuple[float, float]] = []
        curvature, previous, calm = first_curvature(engine, embedding, state.residual), None, 0
        hops = _FEATURELESS_HOPS if self.featureless_ else 0
        for iteration in range(1, self.max_iter + 1):
            self.n_iter_ = iteration
            gradient = embedding.pull(state.residual)
            response = embedding.push(gradient)
            curvature = max(curvature, curvature_along(engine, response, gradient))
            step = min(self.eta_w, _SAFE_STEP / curvature) if curvature else 0
            state.move(-2 * step, gradient, response)

            # The greatest row sum bounds the eigenvalues of WᵀW, by which a correction acts.
            reach = float(np.abs(engine.collect(state.gram)).sum(1).max())
            eta = self.eta_sup * self.decline ** (self.n_iter_ - 1)
            eta = min(eta, _SAFE_CORRECTION / reach) if reach else eta
            state.correct(eta)
            self.gradients_.append(engine.collect(gradient))
            self.steps_.append((float(step), float(eta)))
            yield

            if truth is None:
                continue
            predicted = engine.argmax(state.scores)
            if (
                previous is not None
                and self.n_iter_ * self.beta >= hops
                and engine.agreement(predicted, previous) > 1 - self.tolerance
            ):
                on_labelled = engine.argmax(engine.take(state.scores, state.known))
                calm += engine.agreement(on_labelled, truth) >= (1 + guessing) / 2
            if calm == self.patience:
                return
            previous = predicted

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> NodeArray:
        state = self._start(engine, nodes, labels, self._corrected(nodes, labels))
        check_shapes(self.gradients_, [engine.collect(state.weights).shape] * len(self.steps_))
        for stored, (step, eta) in zip(self.gradients_, self.steps_, strict=True):
            gradient = engine.weights(stored)
            state.move(-2 * step, gradient, state.embedding.push(gradient))
            state.correct(eta)
        return labels.target.scores_of_fitted(engine.node_array(state.scores))

    def restore(self, state: dict[str, Any], assurance: Assurance | None = None) -> None:
        """Version 1 of the format always corrected the least share."""
        super().restore({"corrected_share_": _LEAST_CORRECTED} | state, assurance)

    def _corrected(self, nodes: NodeData, labels: Labels) -> NodeArray:
        """A mask of the labels that S selects."""
        if labels.set_aside is not None:
            return ~labels.set_aside
        return nodes.place.map(_picked, nodes.keys[labels.nodes], self.seed_, self.corrected_share_)

    def _start(
        self, engine: Engine, nodes: NodeData, labels: Labels, corrected: NodeArray
    ) -> Iteration:
        """The state before the first iteration."""
        place, features, chosen = nodes.place, nodes.scaled(self.scaler_), labels.subset(corrected)
        representation = self._representation(engine, nodes, features, chosen)
        known = engine.vector(labels.nodes)
        setting = Setting(
            features=engine.features(features),
            graph=engine.operator(nodes.graph.normalised),
            beta=self.beta,
            keep=1 - self.beta,
            classes=labels.width,
            known=known,
            corrected=engine.vector(chosen.nodes),
        )
        targets = place.map(_targets, labels.target, labels.values, self.heights_, self.intercept_)
        offset = None
        if self.intercept_.any():
            offset = engine.rows(place.map(_repeated, self.intercept_, nodes.keys))
        return Iteration(
            engine=engine,
            embedding=representation(engine, setting),
            known=known,
            corrected=engine.vector(place.map(np.flatnonzero, corrected)),
            targets=engine.rows(targets),
            offset=offset,
            weights=engine.weights(np.zeros((features.shape[1], labels.width))),
        )

    def _representation(
        self, engine: Engine, nodes: NodeData, features: NodeArray, corrected: Labels
    ) -> type[Embedding]:
        """The one to hold U in, if it fits in memory."""
        sizes = Sizes(
            nodes=nodes.graph.size,
            graph_entries=nodes.graph.normalised.nnz,
            columns=features.shape[1],
            feature_entries=features.size,
            classes=corrected.width,
            corrected=corrected.size,
            iterations=self.max_iter,
        )
        if self.representation == "auto":
            representation = cheaper_representation(sizes, self.beta, engine.latency)
        else:
            representation = Direct if self.representation == "direct" else Factored
        nodes.require_memory(
            4 * representation.floats(sizes),
            f"OGC on {sizes.nodes:,} nodes, {sizes.columns:,} columns and {sizes.classes:,} "
            f"classes",
            "Use fewer classes or columns, or a lower max_iter",
        )
        return representation


def _picked(keys: np.ndarray, seed: int, share: float) -> np.ndarray:
    return uniform(keys, seed) < share


def _targets(
    target: Target, values: np.ndarray, heights: np.ndarray, intercept: np.ndarray
) -> np.ndarray:
    """Y: the target's rows at these heights, less the intercept."""
    ideal, base = target.matrix(values), -intercept.astype(np.float32)
    if not target.exclusive:
        return ideal + base
    return np.where(ideal, (base + heights).astype(np.float32), base)


def _repeated(row: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return np.broadcast_to(row.astype(np.float32), (len(keys), len(row)))
