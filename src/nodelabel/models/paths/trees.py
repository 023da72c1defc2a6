"""Boosted trees on what lies along paths of links."""

from typing import Any, ClassVar

import numpy as np

from nodelabel.core.boosting import boost
from nodelabel.core.labels import Labels
from nodelabel.core.trees import Trees
from nodelabel.models.paths.base import Columns, PathModel

ROUNDS = 150
_SETTINGS = {"num_iterations": ROUNDS, "feature_fraction": 0.3, "lambda_l2": 3, "max_bin": 63}
# More labels bear larger trees and longer steps.
_FEWEST_LEAVES, _MOST_LEAVES, _LABELS_A_LEAF = 15, 63, 600
_SLOW_RATE, _FAST_RATE, _MANY_LABELS = 0.05, 0.08, 10_000
_SMALLEST_LEAF, _LEAST_LEAVES = 10, 8  # labels in a leaf, unless so many leaves could not be filled
_LARGEST_SEED = 2**31 - 1


class PathTreesModel(PathModel):
    saved = (*PathModel.saved, "trees_")
    directions = 16
    variation: ClassVar[dict[str, Any]] = {}

    def _learn(self, columns: Columns, labels: Labels) -> None:
        count = labels.size
        settings = _SETTINGS | {
            "num_leaves": int(np.clip(count // _LABELS_A_LEAF, _FEWEST_LEAVES, _MOST_LEAVES)),
            "learning_rate": _SLOW_RATE if count < _MANY_LABELS else _FAST_RATE,
            "min_data_in_leaf": int(np.clip(count // _LEAST_LEAVES, 1, _SMALLEST_LEAF)),
            "seed": self.seed_ % _LARGEST_SEED,
        }
        weights = self.label_weights(labels) if self.class_weight else None
        matrix = np.hstack(columns)
        self.trees_ = vars(
            boost(matrix, labels.values, weights, labels.width, settings | self.variation)
        )

    def _predict(self, columns: Columns, width: int) -> np.ndarray:
        return Trees(**self.trees_).predict(np.hstack(columns), width)


class LabelFreePathTreesModel(PathTreesModel):
    """It labels tables that come without labels. Its splits are random, so it errs differently."""

    reads_labels = spreads_labels = False
    variation: ClassVar[dict[str, Any]] = {"extra_trees": True, "learning_rate": _FAST_RATE}
