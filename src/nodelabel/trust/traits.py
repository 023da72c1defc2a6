"""What makes a node easy or hard to label, measured alike for held-out and for predicted nodes."""

import numpy as np

from nodelabel.core.folds import Folds
from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.scaling import Scaler
from nodelabel.engines import create_engine
from nodelabel.support.hashing import lowest
from nodelabel.trust.likeness import Points
from nodelabel.trust.shift import Trait

# The walk that measures how near the labels are. Most walks have restarted by its last step.
_STEPS = 8
_FEWEST_STEPS, _MOST_ENTRIES = 3, 300_000_000  # over all steps; a dense graph is crossed in few
_RESTART = 0.2
_MOST_PAIRS = 100_000_000  # of a node and a label whose features are compared


def traits_of(
    nodes: Nodes, labels: Labels, folds: Folds, predicted: np.ndarray, scaler: Scaler | None
) -> list[Trait]:
    """For the labels that were held out, and the rows `predicted`. No class plays a part.

    A held-out node does not see the labels of its own fold, so each predicted node is dealt to a
    fold too. Without a `scaler`, the features are left out.
    """
    rows = np.r_[labels.nodes[folds.held_out], predicted]
    row_folds = np.r_[folds.numbers[folds.held_out], np.arange(len(predicted)) % folds.used]
    traits = []

    def add(name: str, lower: str, higher: str, values: np.ndarray) -> None:
        of_held, of_predicted = np.split(values, [len(rows) - len(predicted)])
        traits.append(Trait(name, lower, higher, held=of_held, predicted=of_predicted))

    if (union := nodes.union).graph.has_edges:
        degrees = np.diff(union.graph.normalised.indptr)[rows]
        add("number of edges", "have fewer edges", "have more edges", degrees)
        add(
            "nearness to labels",
            "have fewer labels near them in the graph",
            "have more labels near them in the graph",
            _labelled_share(union, labels, folds, rows, row_folds),
        )
    if scaler and not nodes.featureless:
        add(
            "likeness to labels",
            "have features more like a label's",
            "have features less like any label's",
            _distance_to_label(nodes, labels, folds, rows, row_folds, scaler),
        )
    return traits


def _labelled_share(
    nodes: Nodes, labels: Labels, folds: Folds, rows: np.ndarray, row_folds: np.ndarray
) -> np.ndarray:
    """The share of short walks from each row that end at a label outside the row's fold."""
    # A column for each fold marks the labels outside it, and a last one marks all nodes.
    ends = np.zeros((nodes.graph.size, folds.used + 1), np.float32)
    ends[labels.nodes, :-1] = folds.numbers[:, None] != np.arange(folds.used)
    ends[:, -1] = 1
    engine = create_engine("numba")
    graph = engine.operator(nodes.graph.normalised)
    state = source = engine.rows(ends)
    for _ in range(np.clip(_MOST_ENTRIES // nodes.graph.normalised.nnz, _FEWEST_STEPS, _STEPS)):
        state = engine.propagate(graph, state, scale=1 - _RESTART, plus=source, times=_RESTART)
    walks = engine.collect(state)
    return walks[rows, row_folds] / walks[rows, -1]


def _distance_to_label(
    nodes: Nodes,
    labels: Labels,
    folds: Folds,
    rows: np.ndarray,
    row_folds: np.ndarray,
    scaler: Scaler,
) -> np.ndarray:
    """How far each row's features lie from the nearest label outside the row's fold."""
    sample = lowest(nodes.keys[labels.nodes], _MOST_PAIRS // len(rows))
    known, known_folds = labels.nodes[sample], folds.numbers[sample]
    points = Points(nodes, scaler, np.r_[rows, known])
    distances = np.empty(len(rows))
    for fold in np.unique(row_folds):
        inside = row_folds == fold
        distances[inside] = points.nearest(rows[inside], known[known_folds != fold])
    return distances
