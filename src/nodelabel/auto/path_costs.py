"""Rough seconds that the models on paths take on two cores, beside the blocks that they share."""

from nodelabel.auto.costs import A_TREE, DESCENDING, GROWING, Cost
from nodelabel.core.labels import Labels
from nodelabel.models.boosted import ROUNDS
from nodelabel.models.paths.base import MOST_LABELS
from nodelabel.models.paths.choice import MOST_COLUMNS
from nodelabel.models.paths.linear import ITERATIONS

_PRODUCT = 1e-10  # for each number that the linear model reads, and each of a few classes
_FEW_CLASSES = 8
_GATHERING = 1e-9  # each column of each node


class PathCosts:
    def __init__(self, nodes: int, labels: Labels) -> None:
        self.nodes, self.labels = nodes, min(labels.size, MOST_LABELS)
        self.classes = len(labels.target.commonest(labels.frequencies, labels.width))
        self.iterations = ITERATIONS if labels.target.exclusive else 1
        self.gathering = _GATHERING * self.nodes * MOST_COLUMNS

    def linear(self) -> Cost:
        products = (
            2 * self.iterations * self.labels * MOST_COLUMNS * max(self.classes / _FEW_CLASSES, 1)
        )
        return Cost(self.gathering, _PRODUCT * products)

    def trees(self) -> Cost:
        trees = ROUNDS * self.classes
        scoring = self.gathering + trees * DESCENDING * self.nodes
        return Cost(scoring, trees * (A_TREE + GROWING * self.labels))
