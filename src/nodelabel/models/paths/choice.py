"""Judges blocks by how well their columns predict labels that were held out."""

import numpy as np

from nodelabel.core.labels import Labels

_MOST_LABELS = 4000
_BINS = 8  # of a column, at most: each should have some labels of the rarer classes
_LABELS_A_BIN = 20
_BEST_COLUMNS = 2  # of a block, which stand for it, so that a wide one has no advantage
_MOST_CLASSES = 32


class Judge:
    def __init__(self, keys: np.ndarray, labels: Labels) -> None:
        """It takes labels from each class in turn, so that a rare one keeps all that it has."""
        labels = labels.sample(keys, labels.size)
        strata = labels.target.strata(labels.values)
        order = np.argsort(strata, kind="stable")
        turns = np.arange(labels.size) - np.searchsorted(strata[order], strata[order])
        labels = labels.subset(order[np.argsort(turns, kind="stable")[:_MOST_LABELS]])
        classes = np.argsort(-labels.counts, kind="stable")[:_MOST_CLASSES]
        truth = labels.target.matrix(labels.values, classes)
        self._rows, self._truth = labels.nodes, truth - truth.mean(0)
        self._bins = int(np.clip(labels.size // _LABELS_A_BIN, 2, _BINS))

    def use(self, block: np.ndarray) -> float:
        """The share of the labels' variance that its best columns each explain, summed."""
        gains = [self._gain(column) for column in block[self._rows].T]
        return float(np.sort(gains)[-_BEST_COLUMNS:].sum())

    def _gain(self, values: np.ndarray) -> float:
        """Each label is held out in turn, and predicted by the others in its bin of the values."""
        ranked = np.sort(values)
        edges = np.unique(ranked[len(ranked) * np.arange(1, self._bins) // self._bins])
        # A value that many nodes share gets a bin of its own.
        bins = edges.searchsorted(values, "left") + edges.searchsorted(values, "right")
        members = (bins == np.arange(bins.max() + 1)[:, None]).astype(np.float32)
        sums, counts = members @ self._truth, members.sum(1)
        others = (sums[bins] - self._truth) / (counts[bins, None] - 1 + _LABELS_A_BIN / 2)
        return float(1 - ((self._truth - others) ** 2).sum() / max((self._truth**2).sum(), 1e-9))
