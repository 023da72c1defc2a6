"""The known labels at the end of a path, such that no node sees its own.

A path may return to its start in many ways. So the labels are dealt into folds, which are spread
apart, and a labelled node is told only of the folds that it is not in.
"""

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.models.paths.blocks import Path
from nodelabel.models.paths.store import Store
from nodelabel.support.hashing import uniform

FOLDS = 5
_SMOOTHING = 0.1  # of the labels that reach a node on average; so many are added, at the prior


def spread_width(classes: int) -> int:
    """For each fold, the classes and a count."""
    return FOLDS * (classes + 1)


class Votes:
    def __init__(
        self, keys: np.ndarray, labels: Labels, classes: np.ndarray, prior: np.ndarray, seed: int
    ) -> None:
        self._labelled = labels.nodes
        folds = (FOLDS * uniform(keys[labels.nodes], seed + 2)).astype(int)
        self._others = (folds[:, None] != np.arange(FOLDS)).astype(np.float32)
        shown = np.zeros((len(keys), FOLDS, len(classes) + 1), np.float32)
        shown[labels.nodes, folds, :-1] = labels.target.matrix(labels.values, classes) - prior
        shown[labels.nodes, folds, -1] = 1
        self._shown = shown.reshape(len(keys), -1)

    def along(self, store: Store, path: Path) -> np.ndarray:
        """For each node and class, how much commoner than the `prior` it is at the path's end."""
        by_fold = store.along(path, self._shown).reshape(len(self._shown), FOLDS, -1)
        sums = np.einsum("ijk->ik", by_fold) * np.float32(1 - 1 / FOLDS)
        # A sum, as a subtraction would leave a trace of the node's own label in its rounding.
        sums[self._labelled] = np.einsum("ijk,ij->ik", by_fold[self._labelled], self._others)
        counts = sums[:, -1:]
        return sums[:, :-1] / (counts + np.float32(_SMOOTHING * counts.mean(dtype=float) + 1e-12))
