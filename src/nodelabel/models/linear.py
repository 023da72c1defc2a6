"""Ridge regression on smoothed features, sharpened by self-training."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from nodelabel.core.calibration import modest_inverse_temperature, softmax
from nodelabel.core.folds import FEWEST_HELD_OUT
from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL, Index, NodeArray
from nodelabel.core.targets import Regression, Target
from nodelabel.engines import create_engine
from nodelabel.engines.base import Engine
from nodelabel.models.base import Model, check_shapes
from nodelabel.models.components import (
    labelled_components,
    within_labelled_components,
    zero_outside,
)
from nodelabel.models.fit import Fit, Request, Step
from nodelabel.models.reduction import affordable_columns, principal_basis, reduced
from nodelabel.models.ridge import Moments
from nodelabel.models.smoothing import SAMPLE, Smoothed, Smoothing
from nodelabel.support import blas
from nodelabel.support.settings import Rule, number, whole

_GUESS_INVERSE_TEMPERATURE = 3.0  # on scores in units of their deviation
_MOST_PSEUDO_LABELS = 500  # what all guesses together weigh; many labels need no such help
_CALIBRATION_LABELS = 512  # which pin one factor well enough
_BYTES_A_COLUMN, _BYTES_A_CLASS = 12, 20  # for each node: three and five arrays of floats


class _Crowd(NamedTuple):
    """A sample of all nodes' rows, whose guessed labels self-training adds."""

    rows: np.ndarray
    mean: np.ndarray
    square: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "_Crowd":
        return cls(rows, rows.mean(0, np.float64), rows.T @ rows / len(rows))

    def moments(self, scores: np.ndarray) -> Moments:
        """With sharpened `scores` as the targets, and a weight of 1 in all."""
        guesses = softmax(scores * np.float32(_GUESS_INVERSE_TEMPERATURE / max(scores.std(), 1e-9)))
        products = self.rows.T @ guesses / len(self.rows)
        return Moments(1, self.mean, self.square, guesses.mean(0, np.float64), products)


class LinearModel(Model):
    """A linear classifier on features smoothed over the graph.

    The features are reduced to their leading `columns` principal directions Z, smoothed by `hops`
    steps of personalised PageRank, ``H ← (1 − restart) N H + restart Z``, and scaled to rows of
    length 1. Ridge regression then fits the known labels. Each round of self-training fits again,
    with the model's own sharpened predictions for the other nodes beside the labels.

    Parameters
    ----------
    hops : int, default=10
        0 ignores the graph.
    restart : float, default=0.1
    emphasis : float, default=0
        Stretches each direction of H by its variance to this power, which mutes the noisy ones.
    ridge : float, default=2.0
    self_training : int, default=3
        The number of rounds. It is for classes only.
    columns : int, default=256
        At most; graphs of over half a million nodes get fewer.
    class_weight : None or "balanced", default=None
    scaling : {"unit", "auto", "rows", "tfidf", "standard", "none"}, default="unit"
        "unit" gives TF-IDF for non-negative counts, and standardises other features.
    engine : str, default="numba"
    random_state : int, NumPy generator or None, default=0

    Examples
    --------
    >>> from nodelabel import SmoothedLinear
    >>> edges = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)]
    >>> SmoothedLinear().fit(None, [0, -1, -1, -1, -1, 1], graph=edges).transduction_
    array([0, 0, 0, 1, 1, 1])
    """

    saved = (
        *Model.saved,
        "basis_",
        "offset_",
        "stretch_",
        "labelled_components_",
        "weights_",
        "intercept_",
    )
    rules: ClassVar[dict[str, Rule]] = Model.rules | {
        "hops": whole(0, 1000),
        "restart": number(0, 1),
        "emphasis": number(0, 1),
        "ridge": number(1e-6),
        "self_training": whole(0, 1000),
        "columns": whole(1, 4096),
    }

    def __init__(
        self,
        *,
        hops: int = 10,
        restart: float = 0.1,
        emphasis: float = 0,
        ridge: float = 2.0,
        self_training: int = 3,
        columns: int = 256,
        class_weight: str | None = None,
        scaling: str = "unit",
        engine: str = "numba",
        random_state: Any = 0,
    ) -> None:
        self.hops = hops
        self.restart = restart
        self.emphasis = emphasis
        self.ridge = ridge
        self.self_training = self_training
        self.columns = columns
        self.class_weight = class_weight
        self.scaling = scaling
        self.engine = engine
        self.random_state = random_state

    def view(self, nodes: NodeData) -> NodeData:
        return super().view(nodes) if self.hops else nodes

    def smoothed(self, nodes: NodeData) -> NodeArray:
        """H, in which nodes that are alike lie close. It needs no labels."""
        count, nodes = nodes.graph.size, self.view(nodes)
        self._fit_without_labels(nodes)
        return self._fit_smoothing(create_engine(self.engine, nodes.place), nodes).matrix[:count]

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        size, place = nodes.graph.size, nodes.place
        job = f"A linear model on {size:,} nodes and {labels.width:,} classes"
        nodes.require_memory(_BYTES_A_CLASS * size * labels.width, job, "Use fewer classes")
        smoothed = self._fit_smoothing(engine, nodes, labels.target)
        self.labelled_components_ = labelled_components(nodes, labels)
        self.n_fitted_ = labels.size

        def snapshot() -> np.ndarray:
            return place.collect(self._scores(engine, smoothed, nodes, labels))

        def crowd() -> _Crowd:
            return _Crowd.of(place.collect(smoothed.matrix[nodes.sample(SAMPLE)]))

        with blas.one_thread():
            targets = place.map(labels.target.matrix, labels.values)
            known = place.sum(
                Moments.of, smoothed.matrix[labels.nodes], targets, self.label_weights(labels)
            )
            self._solve(known, labels.target)
            inverse_temperature, rounds = 1.0, 1
            if labels.target.exclusive:
                inverse_temperature = self._left_out_calibration(smoothed, nodes, labels, known)
                rounds += self.self_training
            for self.n_iter_ in range(1, rounds + 1):
                stop = request.stops_after(Step(self.n_iter_, rounds, snapshot))
                if stop or self.n_iter_ == rounds:
                    break
                others = nodes.shared(("crowd", id(smoothed)), crowd)
                guessed = others.moments(others.rows @ self.weights_ + self.intercept_)
                self._solve(known + min(labels.size, _MOST_PSEUDO_LABELS) * guessed, labels.target)
        scores = self._scores(engine, smoothed, nodes, labels, request.rows)
        return Fit(scores, inverse_temperature)

    def _solve(self, moments: Moments, target: Target) -> None:
        weights, intercept = moments.solve(self.ridge)
        self.weights_ = weights.astype(np.float32)
        even = 1 / len(intercept) if target.exclusive else 0  # the scores of classes sum to 0
        self.intercept_ = (intercept - even).astype(np.float32)

    def _left_out_calibration(
        self, smoothed: Smoothed, nodes: NodeData, labels: Labels, moments: Moments
    ) -> float:
        """The inverse temperature, from leave-one-out scores."""
        collect, target = nodes.place.collect, labels.target
        predictable = labels.subset(labels.has_peer)
        if predictable.size < FEWEST_HELD_OUT:
            rows = collect(smoothed.matrix[nodes.sample(_CALIBRATION_LABELS)])
            return modest_inverse_temperature(rows @ self.weights_)
        sample = predictable.sample(nodes.keys, _CALIBRATION_LABELS)
        rows, values = collect(smoothed.matrix[sample.nodes]), collect(sample.values)
        fitted = rows @ self.weights_ + self.intercept_ + 1 / labels.width
        left_out = moments.left_out(rows, target.matrix(values), fitted, self.ridge)
        return target.fit_inverse_temperature(left_out, values)

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> NodeArray:
        smoothed = self._smooth(engine, nodes, labels.target, self.offset_, self.stretch_)
        check_shapes([self.weights_], [(self._width(nodes), labels.width)])
        return self._scores(engine, smoothed, nodes, labels)

    def _scores(
        self, engine: Engine, smoothed: Smoothed, nodes: NodeData, labels: Labels, rows: Index = ALL
    ) -> NodeArray:
        matrix = smoothed.in_engine
        if rows is not ALL:
            matrix = engine.features(smoothed.matrix[rows], training=False)
        scores = engine.node_array(engine.project(matrix, engine.weights(self.weights_)))
        scores = nodes.place.map(
            _finished, scores, self.intercept_, smoothed.reached[rows], labels.target
        )
        return within_labelled_components(scores, nodes, labels, self.labelled_components_, rows)

    def _fit_smoothing(
        self, engine: Engine, nodes: NodeData, target: Target | None = None
    ) -> Smoothed:
        """It does not depend on the labels, so all fits on these nodes share it."""
        size, columns = nodes.graph.size, affordable_columns(nodes, self.columns)

        def basis() -> np.ndarray:
            needed = _BYTES_A_COLUMN * size * min(columns, nodes.features.shape[1])
            nodes.require_memory(needed, f"A linear model on {size:,} nodes", "Use fewer columns")
            if nodes.features.shape[1] <= columns and not nodes.featureless:
                return np.empty(0, np.float32)
            return principal_basis(engine, nodes, nodes.scaled(self.scaler_), columns, self.seed_)

        key = (self.engine, self.scaling, columns, self.seed_)
        self.basis_ = nodes.shared(("basis", *key), basis)
        smoothed = nodes.shared(
            ("smoothed", *key, self._smoothing(nodes, target)),
            lambda: self._smooth(engine, nodes, target),
        )
        self.offset_, self.stretch_ = smoothed.offset, smoothed.stretch
        return smoothed

    def _smoothing(self, nodes: NodeData, target: Target | None) -> Smoothing:
        """A number may well grow with the features, so for one their rows keep their length."""
        unit_rows = nodes.featureless or not isinstance(target, Regression)
        return Smoothing(self.hops, self.restart, self.emphasis * unit_rows, unit_rows)

    def _smooth(
        self,
        engine: Engine,
        nodes: NodeData,
        target: Target | None,
        offset: np.ndarray | None = None,
        stretch: np.ndarray | None = None,
    ) -> Smoothed:
        return self._smoothing(nodes, target).of(
            engine,
            nodes,
            reduced(engine, nodes, nodes.scaled(self.scaler_), self.basis_),
            self._width(nodes),
            offset,
            stretch,
        )

    def _width(self, nodes: NodeData) -> int:
        return int(self.basis_.shape[-1] or nodes.features.shape[1])


def _finished(
    fitted: np.ndarray, intercept: np.ndarray, reached: np.ndarray, target: Target
) -> np.ndarray:
    fitted += intercept
    return zero_outside(target.scores_of_fitted(fitted), reached)
