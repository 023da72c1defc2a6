"""Label propagation: the known labels spread along the edges, and features play no part."""

import math
from functools import partial
from typing import Any, ClassVar

import numpy as np

from nodelabel.core.nodes import Labels, Nodes
from nodelabel.engines.base import Engine, Rows
from nodelabel.models.base import Callback, Model, Step
from nodelabel.support import memory
from nodelabel.support.settings import Rule, number, whole

_FLOOR = 0.01
_FEW_CLASSES = 10  # the floors of more would outweigh the labels, unless the scores are sharpened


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
    reads_labels = spreads_labels = True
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

    def _train(
        self, engine: Engine, nodes: Nodes, labels: Labels, callback: Callback | None
    ) -> Rows:
        self.n_fitted_ = len(labels.nodes)
        self.sharpness_ = 1 + math.log(max(labels.count / _FEW_CLASSES, 1), 1 / _FLOOR)
        scores, self.n_iter_ = self._spread(engine, nodes, labels, self.steps, callback)
        return scores

    def _score(self, engine: Engine, nodes: Nodes, labels: Labels) -> Rows:
        return self._spread(engine, nodes, labels, self.n_iter_, None)[0]

    def _spread(
        self, engine: Engine, nodes: Nodes, labels: Labels, steps: int, callback: Callback | None
    ) -> tuple[Rows, int]:
        shape = nodes.graph.size, labels.count
        job = f"Label propagation on {shape[0]:,} nodes and {shape[1]:,} classes"
        memory.require(28 * shape[0] * shape[1], job, "Use fewer classes")
        start = np.zeros(shape, np.float32)
        start[labels.nodes, labels.codes] = self.label_weights(labels)
        graph, source = engine.operator(nodes.graph.normalised), engine.rows(start)
        state = source
        for step in range(1, steps + 1):
            state = engine.propagate(graph, state, 1 - self.restart, source, self.restart)
            if callback and callback(Step(step, steps, partial(_log_shares, engine, state))):
                break
        return engine.rows(_log_shares(engine, state)), step


def _log_shares(engine: Engine, state: Rows) -> np.ndarray:
    mass = engine.collect(state)
    return np.log(mass / np.maximum(np.einsum("ij->i", mass), 1e-30)[:, None] + _FLOOR)
