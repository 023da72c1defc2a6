"""The scores of all nodes from round to round, given some of the labels."""

import numpy as np
import scipy.sparse as sp

from nodelabel.core.labels import Labels
from nodelabel.core.matrices import with_values
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL, Index
from nodelabel.engines.base import Engine, Operator, Rows

MOST_PAIRED = 256  # classes, for which it pays to count how each pair is linked
_SCORES_AT_A_TIME = 1 << 22
_DOUBT = 5  # edges that each pair of classes is given, both as found and as expected


def without_loops(nodes: NodeData, rows: Index = ALL) -> sp.csr_array:
    """Rows of N with a diagonal of 0, or a node with few neighbours would convince itself."""
    edges = nodes.graph.normalised if rows is ALL else nodes.graph.normalised[rows]
    values = edges.data.copy()
    values[edges.indptr[:-1]] = 0  # each row starts with its diagonal entry
    return with_values(edges, values)


def affinities(nodes: NodeData, labels: Labels) -> np.ndarray:
    """H: for each pair of classes, the logarithm of how much more than by chance it is linked."""
    if labels.width > MOST_PAIRED:
        return np.empty((0, 0), np.float32)
    edges = without_loops(nodes, labels.nodes).tocoo()
    theirs = labels.on_all_nodes(nodes.graph.size).astype(np.int32)[edges.col]
    kept = (theirs >= 0) & (edges.data > 0)
    pairs = theirs[kept] * labels.width + labels.values[edges.row[kept]]
    counts = np.bincount(pairs, minlength=labels.width**2).reshape(labels.width, -1)
    expected = np.outer(counts.sum(1), counts.sum(0)) / max(counts.sum(), 1)
    return np.log((counts + _DOUBT) / (expected + _DOUBT)).astype(np.float32)


class Rounds:
    """Holds the scores S that the nodes have on their `own`, and the latest beliefs P."""

    def __init__(
        self, engine: Engine, own: Rows, shown: Labels, prior: np.ndarray, affinities: np.ndarray
    ) -> None:
        self.engine, self.own = engine, own
        count = shown.size * shown.width // _SCORES_AT_A_TIME + 1
        parts = (np.array_split(array, count) for array in (shown.nodes, shown.values))
        self._shown = [
            list(map(engine.vector, (nodes, values, np.full(len(nodes), -1.0))))
            for nodes, values in zip(*parts, strict=True)
        ]
        self._prior, self._affinities = prior.astype(np.float32), affinities
        self._believe(own)

    def _believe(self, scores: Rows) -> None:
        """Turn the scores into probabilities, with certainty on the labels that are shown."""
        engine = self.engine
        self._beliefs = engine.softmax(scores)
        for nodes, values, minus_ones in self._shown:
            # With a weight of -1, the loss's gradient is what a probability lacks of its label.
            missing = engine.loss_gradient(engine.take(scores, nodes), values, minus_ones)
            self._beliefs = engine.add_at(self._beliefs, nodes, missing)

    def votes(self, rows: np.ndarray, edges: Operator) -> np.ndarray:
        """The terms that `scores` weighs, for some rows. `edges` are those rows of N."""
        engine = self.engine
        own = engine.collect(engine.take(self.own, engine.vector(rows)))
        around = engine.collect(engine.propagate(edges, self._beliefs))
        if not self._affinities.size:
            return np.array([own, around, np.zeros_like(own)])
        return np.array([own, around @ self._mixing(1, 0), around @ self._mixing(0, 1)])

    def scores(self, graph: Operator, weights: np.ndarray) -> Rows:
        """Of all nodes, in the next round. It uses up the beliefs, to spare memory."""
        engine, (of_own, of_same, of_linked) = self.engine, weights.tolist()
        messages = self._beliefs
        del self._beliefs
        if self._affinities.size:
            mixing = engine.weights(self._mixing(of_same, of_linked))
            messages, of_same = engine.project(messages, mixing), 1.0
        return engine.propagate(graph, messages, of_same, self.own, of_own)

    def advance(self, graph: Operator, weights: np.ndarray) -> None:
        self._believe(self.scores(graph, weights))

    def _mixing(self, of_same: float, of_linked: float) -> np.ndarray:
        """Centred, so that a neighbour of whom nothing is known adds nothing."""
        same = np.eye(len(self._prior), dtype=np.float32)
        mixing = of_same * same + of_linked * self._affinities
        return np.asarray(mixing - self._prior @ mixing)
