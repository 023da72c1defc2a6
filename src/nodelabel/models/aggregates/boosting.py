"""Boosted trees on neighbourhood aggregates."""

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.targets import Target
from nodelabel.core.trees import Trees
from nodelabel.models.aggregates.trees import AggregateTreesModel
from nodelabel.models.boosted import boosted_trees


class AggregateBoostingModel(AggregateTreesModel):
    """It reads no labels once it is trained."""

    reads_labels = spreads_labels = False
    most_labels = 100_000

    def _grow(self, columns: np.ndarray, labels: Labels, weights: np.ndarray | None) -> Trees:
        return boosted_trees(columns, labels, weights, self.seed_, variation={})

    @staticmethod
    def _scores(trees: Trees, columns: np.ndarray, target: Target) -> np.ndarray:
        return trees.predict(columns, target.width)
