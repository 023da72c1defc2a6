"""The known labels at the ends of short walks, with a learned weight for each length."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nodelabel.core.folds import Folds
from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL, Index
from nodelabel.core.stacking import Belief, enough_rows, rows_needed, stack
from nodelabel.engines.base import Engine, Operator
from nodelabel.models.base import Model, check_shapes, rows_of
from nodelabel.models.fit import Fit, Request
from nodelabel.models.propagation import masses_on_nodes, scores_of_masses

LENGTHS = (1, 2, 4, 8)
_FOLDS = 5
# Two steps find the nodes that share neighbours with a label, which serves most graphs. The last
# weight is that of the degree.
_BELIEF = Belief(weights=np.array([0, 1, 0, 0, 0]), penalty=10)


class WalksModel(Model):
    """All columns of the target share the weights, so one rare label learns from the others.

    The weights are fitted on labels that were hidden from the walks. It runs in memory.
    """

    scaling = "none"
    uses_features = False
    reads_labels = spreads_labels = True
    saved = (*Model.saved, "weights_", "usual_degree_")

    def __init__(
        self, *, class_weight: str | None = None, engine: str = "numba", random_state: Any = 0
    ) -> None:
        self.class_weight = class_weight
        self.engine = engine
        self.random_state = random_state

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        self.n_iter_, self.n_fitted_ = 1, labels.size
        self.usual_degree_ = float(_steps(engine, nodes).log_degrees[labels.nodes].mean())
        self.weights_ = _BELIEF.weights.astype(np.float32)
        folds = Folds.of(nodes.keys, labels, _FOLDS, self.seed_ + 1, folds_needed(labels))
        if folds.used:
            self.weights_ = self._fit_weights(engine, nodes, labels, folds).astype(np.float32)
        return Fit(self._scores(engine, nodes, labels, request.rows))

    def _fit_weights(
        self, engine: Engine, nodes: NodeData, labels: Labels, folds: Folds
    ) -> np.ndarray:
        held = labels.subset(folds.held_out)
        chosen = np.flatnonzero(folds.held_out)[enough_rows(held)]
        chosen = chosen[np.argsort(folds.numbers[chosen], kind="stable")]
        terms = []
        for fold in np.unique(folds.numbers[chosen]):
            rest, rows = labels.hiding(folds.numbers == fold), chosen[folds.numbers[chosen] == fold]
            terms.append(list(self._terms(engine, nodes, rest, labels.nodes[rows])))
        votes, no_guess = np.concatenate(terms, axis=1), np.zeros(labels.width)
        return stack(votes, no_guess, labels.subset(chosen), np.ones(len(chosen)), _BELIEF)[0]

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> np.ndarray:
        check_shapes([self.weights_], [_BELIEF.weights.shape])
        return self._scores(engine, nodes, labels, ALL)

    def _scores(self, engine: Engine, nodes: NodeData, labels: Labels, rows: Index) -> np.ndarray:
        scores = np.zeros((len(nodes.keys[rows]), labels.width), np.float32)
        for weight, term in zip(
            self.weights_, self._terms(engine, nodes, labels, rows), strict=True
        ):
            scores += weight * term
        return scores

    def _terms(
        self, engine: Engine, nodes: NodeData, labels: Labels, rows: Index
    ) -> Iterator[np.ndarray]:
        """The scores of these rows by each length of walk, and then by their degree."""
        steps = _steps(engine, nodes)
        weights = 1 / steps.roots[labels.nodes]
        state = engine.rows(masses_on_nodes(nodes, labels, weights, "Walks"))
        for length in range(1, max(LENGTHS) + 1):
            state = engine.propagate(steps.mean, state)
            if length in LENGTHS:
                masses = rows_of(engine, state, rows) * steps.roots[rows, None]
                yield scores_of_masses(nodes, labels, masses)
        degrees = steps.log_degrees[rows] - np.float32(self.usual_degree_)
        yield np.broadcast_to(degrees[:, None], (len(degrees), labels.width))


def folds_needed(labels: Labels) -> int:
    """To fit the weights. With many labels or many columns, one is enough."""
    return min(math.ceil(_FOLDS * rows_needed(labels) / max(labels.given, 1)), _FOLDS)


class _Steps(NamedTuple):
    """A step is ``D^-1/2 A D^-1/2``, without loops. Between two steps the roots cancel."""

    mean: Operator
    roots: np.ndarray  # of the degrees
    log_degrees: np.ndarray


def _steps(engine: Engine, nodes: NodeData) -> _Steps:
    def compute() -> _Steps:
        degrees, mean, _ = nodes.neighbours()
        roots = np.sqrt(np.where(degrees > 0, degrees, 1))
        return _Steps(
            engine.operator(mean), roots, np.log1p(np.diff(mean.indptr), dtype=np.float32)
        )

    return nodes.shared(("walks' steps", type(engine)), compute)
