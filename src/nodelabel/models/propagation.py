"""Label propagation: the known labels spread along the edges, and features play no part."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL, Index, NodeArray
from nodelabel.core.targets import Target
from nodelabel.core.targets.independent import Independent
from nodelabel.engines.base import Engine, Rows
from nodelabel.models.base import Model, rows_of
from nodelabel.models.fit import Fit, Request, Step
from nodelabel.support.settings import Rule, number, whole

_FLOOR = 0.01  # added to a class's share, so that its logarithm is finite
_FEW_CLASSES = 10  # the floors of more would outweigh the labels, unless the scores are sharpened
_DOUBT = 0.1  # of the weight that reaches a node on average; so much is added at the mean
_LEAST_WEIGHT = 1e-30
_BYTES_A_SCORE = 28  # seven arrays of floats


class PropagationModel(Model):
    """Label propagation by personalised PageRank (Zhou et al., NIPS 2003).

    From the one-hot known labels Y, it repeats ``F ← (1 − restart) N F + restart Y``. A node's
    probabilities are its row of F, scaled to sum 1. Nothing is learned, so `predict` needs the
    known labels as `y`.

    Parameters
    ----------
    steps : int, default=30
    restart : float, default=0.05
        Larger values keep each label nearer its node.
    class_weight : None or "balanced", default=None
    engine : str, default="numba"
    random_state : int, NumPy generator or None, default=0
        Unused: nothing here is random.

    Examples
    --------
    >>> from nodelabel import LabelPropagation
    >>> edges = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)]
    >>> LabelPropagation().fit(None, [0, -1, -1, -1, -1, 1], graph=edges).transduction_
    array([0, 0, 0, 1, 1, 1])
    """

    scaling = "none"
    uses_features = False
    reads_labels = spreads_labels = carries_state = True
    rules: ClassVar[dict[str, Rule]] = Model.rules | {
        "steps": whole(1, 100_000),
        "restart": number(0, 1),
    }

    def __init__(
        self,
        *,
        steps: int = 30,
        restart: float = 0.05,
        class_weight: str | None = None,
        engine: str = "numba",
        random_state: Any = 0,
    ) -> None:
        self.steps = steps
        self.restart = restart
        self.class_weight = class_weight
        self.engine = engine
        self.random_state = random_state

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        def snapshot(state: Rows) -> np.ndarray:
            return nodes.place.collect(_scores(engine, nodes, labels, state))

        self.n_fitted_ = labels.size
        states = islice(self._states(engine, nodes, labels), self.steps)
        for self.n_iter_, state in enumerate(states, 1):
            if request.stops_after(Step(self.n_iter_, self.steps, partial(snapshot, state))):
                break
        inverse_temperature = 1 + math.log(max(labels.rivals / _FEW_CLASSES, 1), 1 / _FLOOR)
        return Fit(_scores(engine, nodes, labels, state, request.rows), inverse_temperature)

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> NodeArray:
        states = self._states(engine, nodes, labels)
        return _scores(engine, nodes, labels, next(islice(states, self.n_iter_ - 1, None)))

    def _states(self, engine: Engine, nodes: NodeData, labels: Labels) -> Iterator[Rows]:
        """F after each step, without end."""
        masses = masses_on_nodes(nodes, labels, self.label_weights(labels), "Label propagation")
        state = source = engine.rows(masses)
        del masses
        graph = engine.operator(nodes.graph.normalised)
        while True:
            state = engine.propagate(graph, state, 1 - self.restart, source, self.restart)
            yield state


def masses_on_nodes(nodes: NodeData, labels: Labels, weights: NodeArray, method: str) -> NodeArray:
    """What is spread: the weighted `masses` of the labelled nodes, and zeros for the others."""
    size, width = nodes.graph.size, labels.width
    job = f"{method} on {size:,} nodes and {width:,} classes"
    nodes.require_memory(_BYTES_A_SCORE * size * width, job, "Use fewer classes")
    return nodes.place.map(_start, nodes.keys, labels.nodes, labels.values, weights, labels.target)


def scores_of_masses(nodes: NodeData, labels: Labels, masses: NodeArray) -> NodeArray:
    """Classes are drawn together by their floor. Other targets are drawn to their mean."""
    doubt = 0 if labels.target.exclusive else _DOUBT * labels.size / nodes.graph.size
    return nodes.place.map(_scores_of_masses, masses, labels.target, doubt)


def _start(
    keys: np.ndarray, rows: np.ndarray, values: np.ndarray, weights: np.ndarray, target: Target
) -> np.ndarray:
    masses = target.masses(values) * weights.astype(np.float32)[:, None]
    start = np.zeros((len(keys), masses.shape[1]), np.float32)
    start[rows] = masses
    return start


def _scores(
    engine: Engine, nodes: NodeData, labels: Labels, state: Rows, rows: Index = ALL
) -> NodeArray:
    return scores_of_masses(nodes, labels, rows_of(engine, state, rows))


def _scores_of_masses(masses: np.ndarray, target: Target, doubt: float) -> np.ndarray:
    sums, totals = target.totals(masses)
    if isinstance(target, Independent):
        doubt = max(doubt, _LEAST_WEIGHT)
        sums, totals = sums + (doubt * target.means).astype(np.float32), totals + doubt
    return target.scores_of(sums / np.maximum(totals, _LEAST_WEIGHT), _FLOOR)
