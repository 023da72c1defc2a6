"""The data behind the report's charts and its search, as plain lists."""

from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.core.labels import Labels
from nodelabel.core.matrices import with_values
from nodelabel.core.metrics import reliability
from nodelabel.core.targets import Binary, Multiclass
from nodelabel.report.scene import COLOURS, OTHER, Scene
from nodelabel.report.snapshots import Track
from nodelabel.trust.trained import Trained

# These keep a report on any graph under 10 MB, half of which is the plotting library.
_MOST_NODES = 100_000
_MOST_ID_BYTES = 2_000_000
_MOST_NUMBERS = 400_000  # in each kind of list, over all nodes
# The fewest and the most items in a node's lists, which shorten as the nodes grow in number.
_CLASSES_LISTED = (3, 10)
_NEIGHBOURS_LISTED = (2, 8)
_CURVE_POINTS = 200  # of recall, at each of which the precision is drawn
_CONFUSION_CLASSES = 20  # more would make the cells too small to read


def searchable(trained: Trained, ids: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """The nodes that the search knows: all, or else those `needed` and a sample."""
    rows = trained.nodes.sample(_MOST_NODES)
    size = sum(len(node.encode()) for node in ids[rows])
    if size > _MOST_ID_BYTES:
        rows = trained.nodes.sample(len(rows) * _MOST_ID_BYTES // size)
    return np.union1d(rows, needed)


def node_facts(trained: Trained, ids: np.ndarray, rows: np.ndarray) -> dict[str, Any]:
    """What the search shows of each of these nodes."""
    given = trained.given[rows]
    probabilities = trained.probabilities[rows]
    most_classes = np.clip(_MOST_NUMBERS // len(rows), *_CLASSES_LISTED)
    most_neighbours = int(np.clip(_MOST_NUMBERS // len(rows), *_NEIGHBOURS_LISTED))
    best = np.argsort(-probabilities, axis=1, kind="stable")[:, :most_classes]

    weighted = trained.nodes.graph.undirected[rows]
    edges = with_values(weighted, np.ones(weighted.nnz, np.int32))
    class_counts = edges @ _one_hot(trained.labels, trained.nodes.graph.size)
    return {
        "ids": ids[rows].tolist(),
        "given": given.tolist(),
        "degree": np.diff(edges.indptr).tolist(),
        "best": best.tolist(),
        "permille": _thousandths(np.take_along_axis(probabilities, best, 1)),
        "labelled": class_counts.sum(1).tolist(),
        "around": _commonest_classes(class_counts, most_neighbours),
        "neighbours": _labelled_neighbours(edges, rows, given, most_neighbours),
    }


def _one_hot(labels: Labels, size: int) -> sp.csr_array:
    """Nodes × classes. It is sparse, as `Target.matrix` would be too large with many classes."""
    ones = np.ones(len(labels.nodes), np.int32)
    return sp.csr_array((ones, (labels.nodes, labels.values)), (size, labels.width))


def _commonest_classes(counts: sp.csr_array, most: int) -> list[list[tuple[int, int]]]:
    """For each row, pairs of a class and its count, the highest count first."""
    rows = zip(_split(counts, counts.indices), _split(counts, counts.data), strict=True)
    commonest = []
    for classes, numbers in rows:
        pairs = sorted(zip(classes, numbers, strict=True), key=lambda pair: -pair[1])
        commonest.append(pairs[:most])
    return commonest


def _labelled_neighbours(
    edges: sp.csr_array, rows: np.ndarray, given: np.ndarray, most: int
) -> list[list[int]]:
    """For each of the `rows`, its neighbours that have a `given` class, as positions in `rows`."""
    labelled = np.flatnonzero(given >= 0)
    to_labelled = edges[:, rows[labelled]]
    return [row[:most] for row in _split(to_labelled, labelled[to_labelled.indices])]


def _thousandths(values: np.ndarray) -> list[Any]:
    """Whole numbers, which are shorter in JSON than fractions."""
    return list((1000 * values).round().astype(int).tolist())


def _split(matrix: sp.csr_array, values: np.ndarray) -> list[list[int]]:
    """A value for each entry of the matrix, as a list for each row."""
    flat, bounds = values.tolist(), matrix.indptr.tolist()
    return [flat[start:end] for start, end in pairwise(bounds)]


def chart_data(
    scene: Scene, rows: np.ndarray, scored: Labels | None, probabilities: np.ndarray
) -> dict[str, Any]:
    """`probabilities` are those of the `scored` labels, from a fit that did not see them."""
    data = {
        "names": scene.names,
        "order": scene.order.tolist(),
        "styles": scene.styles,
        "other": OTHER,
        "colours": COLOURS,
        "map": {
            "nodes": np.searchsorted(rows, scene.rows).tolist(),
            "classes": scene.classes.tolist(),
        },
        "tracks": [_track_data(track) for track in scene.tracks],
    }
    if scored is None:
        return data
    target = scored.target
    assert isinstance(target, Multiclass)
    right = target.is_right(probabilities, scored.values)
    data["confusion"] = _confusion(scene, scored, target.predicted(probabilities))
    data["calibration"] = reliability(target.confidence(probabilities), right)
    if isinstance(target, Binary):
        data["ranking"] = _precision_and_recall(target, scored, probabilities)
    return data


def _precision_and_recall(
    target: Binary, scored: Labels, probabilities: np.ndarray
) -> dict[str, Any]:
    positive = target.positive(scored.values)
    precision, recall = target.ranking(probabilities, scored.values, positive).curve()
    points = np.unique(np.searchsorted(recall, np.linspace(0, 1, _CURVE_POINTS)[1:] - 1e-9))
    points = points.clip(max=len(recall) - 1)
    return {
        "positive": positive,
        "precision": precision[points].tolist(),
        "recall": recall[points].tolist(),
        "guessing": float(precision[-1]),
    }


def _track_data(track: Track) -> dict[str, Any]:
    return {
        "name": track.name,
        "unit": track.unit,
        "captions": [track.caption(frame) for frame in range(len(track.steps))],
        "places": _thousandths(track.places.transpose(0, 2, 1)),
        "curve": [list(track.curve), list(track.curve.values())],
    }


def _confusion(scene: Scene, scored: Labels, predicted: np.ndarray) -> dict[str, Any]:
    """Counts of true × predicted classes. The rarer classes share a last row and column."""
    shown = scene.order[:_CONFUSION_CLASSES]
    names = [scene.names[code] for code in shown]
    if len(shown) < scored.width:
        names.append("all others")
    position = np.full(scored.width, len(shown))
    position[shown] = np.arange(len(shown))
    size = position.max() + 1
    counts = np.zeros((size, size), int)
    np.add.at(counts, (position[scored.values], position[predicted]), 1)
    return {"names": names, "counts": counts.tolist()}
