"""Ridge regression on smoothed features, sharpened by self-training."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nodelabel.core.calibration import fit_sharpness, modest_sharpness, softmax
from nodelabel.core.folds import FEWEST_HIDDEN
from nodelabel.core.nodes import Labels, Nodes
from nodelabel.engines.base import Engine, Features, Rows
from nodelabel.models.base import ALL, Callback, Model, Some, Step, check_shapes
from nodelabel.models.components import anchors_of, without_strays
from nodelabel.models.reduction import affordable_columns, principal_basis, reduced
from nodelabel.support import blas, memory
from nodelabel.support.buffers import allocate
from nodelabel.support.hashing import lowest
from nodelabel.support.settings import Rule, number, whole

_BLOCK = 64  # columns smoothed at a time
_PSEUDO_SHARPNESS = 3.0  # on scores in units of their deviation
_MOST_PSEUDO_LABELS = 500  # what all the guesses together weigh
_CALIBRATION_LABELS = 512
_CROWD = 20_000  # nodes whose guesses are used


@dataclass(frozen=True)
class _View:
    """The smoothed features H."""

    matrix: np.ndarray
    held: Features
    offset: np.ndarray  # what was subtracted before smoothing
    stretch: np.ndarray  # what the smoothed rows were multiplied by, unless it is empty
    reached: np.ndarray  # the nodes whose row is not zero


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
        The number of rounds.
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

    saved = (*Model.saved, "basis_", "offset_", "stretch_", "anchors_", "weights_", "intercept_")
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

    def smoothed(self, nodes: Nodes) -> np.ndarray:
        """H, in which nodes that are alike lie close. It needs no labels."""
        self._meet(nodes)
        return self._fitted_view(nodes.engine(self.engine), nodes).matrix

    def _fitted_view(self, engine: Engine, nodes: Nodes) -> _View:
        size, columns = nodes.graph.size, affordable_columns(nodes, self.columns)

        def basis() -> np.ndarray:
            needed = 12 * size * min(columns, nodes.features.shape[1])
            memory.require(needed, f"A linear model on {size:,} nodes", "Use fewer columns")
            if nodes.features.shape[1] <= columns and not nodes.featureless:
                return np.empty(0, np.float32)
            return principal_basis(engine, nodes, nodes.scaled(self.scaler_), columns, self.seed_)

        key = (self.engine, self.scaling, columns, self.seed_)
        self.basis_ = nodes.shared(("basis", *key), basis)
        return nodes.shared(
            ("view", *key, self.hops, self.restart, self.emphasis),
            lambda: self._view(engine, nodes),
        )

    def _train(
        self, engine: Engine, nodes: Nodes, labels: Labels, callback: Callback | None
    ) -> Rows:
        return engine.rows(self._train_for(engine, nodes, labels, callback, ALL))

    def _train_for(
        self, engine: Engine, nodes: Nodes, labels: Labels, callback: Callback | None, rows: Some
    ) -> np.ndarray:
        job = f"A linear model on {nodes.graph.size:,} nodes and {labels.count:,} classes"
        memory.require(20 * nodes.graph.size * labels.count, job, "Use fewer classes")
        view = self._fitted_view(engine, nodes)
        self.offset_, self.stretch_, self.n_fitted_ = view.offset, view.stretch, len(labels.nodes)
        known, weights = view.matrix[labels.nodes], self.label_weights(labels).astype(np.float32)
        self.anchors_ = anchors_of(nodes, labels)
        targets = np.eye(labels.count, dtype=np.float32)[labels.codes]

        def crowd() -> tuple[np.ndarray, np.ndarray, np.ndarray, _View]:
            rows = view.matrix[nodes.sample(_CROWD)]
            return rows, rows.mean(0, np.float64), rows.T @ rows / len(rows), view

        with blas.one_thread():
            weighted = known.T * weights
            sums = [
                weights.sum(),
                weighted.sum(1),
                weighted @ known,
                weights @ targets,
                weighted @ targets,
            ]
            self._solve(*sums)
            spare = np.flatnonzero(labels.spare)  # no other label can be predicted when left out
            if len(spare) < FEWEST_HIDDEN:
                some = nodes.sample(_CALIBRATION_LABELS)
                self.sharpness_ = modest_sharpness(view.matrix[some] @ self.weights_)
            else:
                some = spare[lowest(nodes.keys[labels.nodes[spare]], _CALIBRATION_LABELS)]
                self.sharpness_ = self._held_out_sharpness(known[some], targets[some], sums)
            pseudo, total = min(len(known), _MOST_PSEUDO_LABELS), self.self_training + 1
            for step in range(1, total + 1):
                self.n_iter_ = step
                if (
                    callback
                    and callback(
                        Step(step, total, lambda: self._scores(engine, view, nodes, labels))
                    )
                ) or step == total:
                    break
                crowded, mean, square, _ = nodes.shared(("crowd", id(view)), crowd)
                scores = crowded @ self.weights_ + self.intercept_
                guess = softmax(scores * np.float32(_PSEUDO_SHARPNESS / max(scores.std(), 1e-9)))
                means: list[Any] = [
                    1,
                    mean,
                    square,
                    guess.mean(0, np.float64),
                    crowded.T @ guess / len(crowded),
                ]
                self._solve(*(a + pseudo * b for a, b in zip(sums, means, strict=True)))
        return self._scores(engine, view, nodes, labels, rows)

    def _solve(self, count: Any, x: Any, xx: Any, y: Any, xy: Any) -> None:
        """Fit from weighted sums over the rows x and their targets y."""
        x, y = x.astype(np.float64), y.astype(np.float64)
        gram = xx - np.outer(x, x) / count + self.ridge * np.eye(len(x))
        weights = np.linalg.solve(gram, xy - np.outer(x, y) / count)
        self.weights_ = weights.astype(np.float32)
        self.intercept_ = ((y - x @ weights) / count - 1 / len(y)).astype(np.float32)

    def _held_out_sharpness(self, known: np.ndarray, targets: np.ndarray, sums: list[Any]) -> float:
        """Calibrate on leave-one-out scores, which ridge regression gives in closed form."""
        count, x, xx = sums[:3]
        centred, gram = known - x / count, xx - np.outer(x, x) / count + self.ridge * np.eye(len(x))
        leverage = (np.linalg.solve(gram, centred.T).T * centred).sum(1) + 1 / count
        errors = known @ self.weights_ + self.intercept_ + 1 / targets.shape[1] - targets
        return fit_sharpness(
            targets + errors / (1 - leverage[:, None]).clip(0.05), targets.argmax(1)
        )

    def _scores(
        self, engine: Engine, view: _View, nodes: Nodes, labels: Labels, rows: Some = ALL
    ) -> np.ndarray:
        held = view.held if rows is ALL else engine.features(view.matrix[rows], training=False)
        scores = engine.collect(engine.project(held, engine.weights(self.weights_)))
        scores += self.intercept_
        scores[~view.reached[rows]] = 0
        return without_strays(scores, nodes, labels, self.anchors_, rows)

    def _score(self, engine: Engine, nodes: Nodes, labels: Labels) -> Rows:
        view = self._view(engine, nodes, self.offset_, self.stretch_)
        check_shapes([self.weights_], [(view.matrix.shape[1], labels.count)])
        return engine.rows(self._scores(engine, view, nodes, labels))

    def _view(
        self,
        engine: Engine,
        nodes: Nodes,
        offset: np.ndarray | None = None,
        stretch: np.ndarray | None = None,
    ) -> _View:
        """Compute H. Where `offset` and `stretch` are not given, they are fitted."""
        features = nodes.scaled(self.scaler_)
        start = reduced(engine, features, self.basis_)
        if offset is None:
            offset = start.mean(0, np.float64).astype(np.float32) * (not nodes.featureless)
        # Rows of length 1 even out the degrees. But a few columns are coordinates, in which
        # length carries the meaning; a constant beside them keeps it.
        level = np.float32(start.shape[1] <= 32 and not nodes.featureless)
        matrix = allocate(start.shape)
        graph = engine.operator(nodes.graph.normalised) if self.hops else None
        for first in range(0, start.shape[1], _BLOCK):
            block = slice(first, first + _BLOCK)
            state = source = engine.rows(start[:, block] - offset[block])
            for _ in range(self.hops):
                state = engine.propagate(graph, state, 1 - self.restart, source, self.restart)
            matrix[:, block] = engine.collect(state)
        reached = _to_unit_rows(matrix, level)
        if stretch is None:
            stretch = _stretch(matrix[nodes.sample(_CROWD)], 0 if level else self.emphasis)
        if stretch.size:
            for block_of_rows in np.array_split(matrix, len(matrix) // _CROWD + 1):
                block_of_rows[:] = reduced(engine, block_of_rows, stretch)
            _to_unit_rows(matrix, level)
        return _View(matrix, engine.features(matrix, training=False), offset, stretch, reached)


def _to_unit_rows(matrix: np.ndarray, level: np.float32) -> np.ndarray:
    """Scale in place, and return which rows are not zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix) + level)
    matrix /= np.maximum(lengths, 1e-12)[:, None]
    return lengths > 0


def _stretch(rows: np.ndarray, power: float) -> np.ndarray:
    if not power:
        return np.empty(0, np.float32)
    with blas.one_thread():
        variances, directions = np.linalg.eigh((rows.T @ rows).astype(np.float64))
    return (directions * variances.clip(0) ** power).astype(np.float32)
