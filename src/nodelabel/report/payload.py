"""The data behind the report's charts and its search, as plain lists."""

from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.core.labels import Labels
from nodelabel.core.matrices import with_values
from nodelabel.core.metrics import reliability
from nodelabel.report.scene import COLOURS, OTHER, Scene
from nodelabel.trust.trained import Trained

# These keep a report on any graph under 10 MB, half of which is the plotting library.
_MOST_NODES, _MOST_ID_BYTES, _MOST_NUMBERS = 100_000, 2_000_000, 400_000
_MOST_NEIGHBOURS, _CONFUSION_CLASSES = 8, 20


def searchable(trained: Trained, ids: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """The nodes that the search knows: all, or else those `needed` and a sample."""
    rows = trained.nodes.sample(_MOST_NODES)
    size = sum(len(node.encode()) for node in ids[rows])
    if size > _MOST_ID_BYTES:
        rows = trained.nodes.sample(len(rows) * _MOST_ID_BYTES // size)
    return np.union1d(rows, needed)


def node_facts(trained: Trained, ids: np.ndarray, rows: np.ndarray) -> dict[str, Any]:
    nodes, labels, given = trained.nodes, trained.labels, trained.given
    probabilities = trained.probabilities[rows]
    best = np.argsort(-probabilities, axis=1, kind="stable")[
        :, : np.clip(_MOST_NUMBERS // len(rows), 3, 10)
    ]
    around = nodes.graph.undirected[rows]
    around = with_values(around, np.ones(around.nnz, np.int32))
    one_hot = sp.csr_array(
        (np.ones(len(labels.nodes), np.int32), (labels.nodes, labels.values)),
        (len(given), labels.width),
    )
    counts, named = around @ one_hot, np.flatnonzero(given[rows] >= 0)
    listed = around[:, rows[named]]
    most = min(max(_MOST_NUMBERS // len(rows), 2), _MOST_NEIGHBOURS)
    return {
        "ids": ids[rows].tolist(),
        "given": given[rows].tolist(),
        "degree": np.diff(around.indptr).tolist(),
        "best": best.tolist(),
        "permille": (1000 * np.take_along_axis(probabilities, best, 1))
        .round()
        .astype(int)
        .tolist(),
        "labelled": counts.sum(1).tolist(),
        "around": [
            sorted(zip(*pair, strict=True), key=lambda it: -it[1])[:most]
            for pair in zip(
                _split(counts, counts.indices), _split(counts, counts.data), strict=True
            )
        ],
        "neighbours": [row[:most] for row in _split(listed, named[listed.indices])],
    }


def _split(matrix: sp.csr_array, values: np.ndarray) -> list[list[int]]:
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
        "tracks": [
            {
                "name": track.name,
                "unit": track.unit,
                "captions": [track.caption(frame) for frame in range(len(track.steps))],
                "places": (1000 * track.places.transpose(0, 2, 1)).round().astype(int).tolist(),
                "curve": [list(track.curve), list(track.curve.values())],
            }
            for track in scene.tracks
        ],
    }
    if scored is None:
        return data
    predicted, shown = probabilities.argmax(1), scene.order[:_CONFUSION_CLASSES]
    place = np.full(scored.width, len(shown))
    place[shown] = np.arange(len(shown))
    confusion = np.zeros((place.max() + 1,) * 2, int)
    np.add.at(confusion, (place[scored.values], place[predicted]), 1)
    names = [scene.names[code] for code in shown] + ["all others"] * (len(shown) < scored.width)
    return data | {
        "confusion": {"names": names, "counts": confusion.tolist()},
        "calibration": reliability(probabilities.max(1), predicted == scored.values),
    }
