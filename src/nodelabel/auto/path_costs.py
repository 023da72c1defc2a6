"""Rough seconds that the models on paths take on two cores, beside the blocks that they share."""

from nodelabel.auto.costs import Cost
from nodelabel.core.labels import Labels
from nodelabel.models.paths.base import MOST_LABELS
from nodelabel.models.paths.choice import MOST_COLUMNS
from nodelabel.models.paths.linear import ITERATIONS
from nodelabel.models.paths.trees import ROUNDS

_A_TREE, _GROWING, _DESCENDING = 3e-4, 1e-7, 1e-8  # fixed; for each label; for each node scored
_PRODUCT = 1e-10  # for each number that the linear model reads, and each of a few classes
_FEW_CLASSES = 8
_GATHERING = 1e-9  # each column of each node


class PathCosts:
    def __init__(self, nodes: int, labels: Labels) -> None:
        self.nodes, self.labels = nodes, min(labels.size, MOST_LABELS)
        self.classes = 1 if labels.width == 2 else labels.width
        self.gathering = _GATHERING * self.nodes * MOST_COLUMNS

    def linear(self) -> Cost:
        products = 2 * ITERATIONS * self.labels * MOST_COLUMNS * max(self.classes / _FEW_CLASSES, 1)
        return Cost(self.gathering, _PRODUCT * products)

    def trees(self) -> Cost:
        trees = ROUNDS * self.classes
        scoring = self.gathering + trees * _DESCENDING * self.nodes
        return Cost(scoring, trees * (_A_TREE + _GROWING * self.labels))
