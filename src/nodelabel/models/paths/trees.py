"""Boosted trees on what lies along paths of links."""

from typing import Any, ClassVar

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.trees import Trees
from nodelabel.models.boosted import RANDOM_SPLITS, boosted_trees
from nodelabel.models.paths.base import Columns, PathModel


class PathTreesModel(PathModel):
    saved = (*PathModel.saved, "trees_")
    directions = 16
    variation: ClassVar[dict[str, Any]] = {}

    def _learn(self, columns: Columns, labels: Labels) -> None:
        weights = self.label_weights(labels) if self.class_weight else None
        trees = boosted_trees(np.hstack(columns), labels, weights, self.seed_, self.variation)
        self.trees_ = vars(trees)

    def _predict(self, columns: Columns, labels: Labels) -> np.ndarray:
        return Trees(**self.trees_).predict(np.hstack(columns), labels.width)


class LabelFreePathTreesModel(PathTreesModel):
    """It labels tables that come without labels."""

    reads_labels = spreads_labels = False
    variation = RANDOM_SPLITS
