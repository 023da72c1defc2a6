"""Boosted trees on neighbourhood aggregates."""

from functools import partial

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.targets import Target
from nodelabel.core.trees import Trees
from nodelabel.models.aggregates.trees import AggregateTreesModel
from nodelabel.models.boosted import boosted_trees


class AggregateBoostingModel(AggregateTreesModel):
    """It reads no labels once it is trained."""

    reads_labels = spreads_labels = False
    most_labels = 100_000

    def _grow(
        self, nodes: NodeData, columns: np.ndarray, labels: Labels, weights: np.ndarray | None
    ) -> Trees:
        """A model that corrects these trees grows the same ones, so the two share them."""
        key = "boosted trees", labels.fingerprint, self.scaling, self.class_weight, self.seed_
        return nodes.shared(key, partial(boosted_trees, columns, labels, weights, self.seed_, {}))

    @staticmethod
    def _scores(trees: Trees, columns: np.ndarray, target: Target) -> np.ndarray:
        return trees.predict(columns, target.width)
