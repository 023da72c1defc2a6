"""Rough seconds that each kind of model takes on two cores.

They depend on sizes alone, so the plan is reproducible. The rates are rounded timings of the
default engine.
"""

from typing import NamedTuple

import scipy.sparse as sp

from nodelabel.core.labels import Labels
from nodelabel.core.nearest import CELL, MOST_EXACT, PROBES
from nodelabel.core.nearest_graph import BASIS_SAMPLE, NEIGHBOURS, directions_for
from nodelabel.core.nodes import Nodes
from nodelabel.engines.base import NARROWEST, ROW_COST
from nodelabel.models import embedding, walks
from nodelabel.models.boosted import ROUNDS
from nodelabel.models.feedback.model import runs_needed
from nodelabel.models.feedback.rounds import MOST_PAIRED
from nodelabel.models.reduction import affordable_columns

# Seconds for one multiplication and addition
_DENSE_PRODUCT, _SPARSE_PRODUCT = 3e-11, 6e-11
_UNCACHED_PRODUCT = 2e-10  # a sparse one, whose operand has more than `_CACHED_FLOATS`
_CACHED_FLOATS = 6e6

# Seconds for each number in a pass over an array
_NUMPY_PASS, _WEIGHT_PASS, _LAYER_PASS = 1e-8, 1e-9, 1e-10
_LAYER_OVERHEAD = 10  # passes over a hidden layer, beside one for each class

# Fixed seconds: of a linear fit, a fit on aggregates, an epoch, and an iteration of OGC
_LINEAR_FIT, _AGGREGATE_FIT, _EPOCH, _ITERATION = 0.01, 0.05, 2e-4, 5e-4

# Seconds of the search for nearest neighbours, which has one thread: for each pair of nodes, for
# each of its dimensions, and for a multiplication and addition in a sparse product
_PAIR, _PAIR_DIMENSION, _SEARCH_PRODUCT = 3e-9, 2.5e-11, 2e-10
_CELL_OVERHEAD = 3  # a pair within k-means cells costs as much as so many of an exact search
_BASIS_PRODUCTS = 5  # with the sample, to find the principal directions

_AGGREGATES_A_NODE = 1.6e-6
TREES_A_LABEL, PERCEPTRON_A_LABEL = 7e-5, 8e-5
A_TREE, GROWING, DESCENDING = 3e-4, 1e-7, 1e-8  # boosted: fixed; for a label; for a node scored
_EMBEDDING_SWEEPS, _EMBEDDING_PRODUCTS = 14, 10  # with the graph, and with a square matrix
_EMBEDDING_PASSES = 10
_CLASSES_A_LAYER = 128  # outputs, which cost a perceptron as much as its hidden layer
_STACKING = 0.1  # seconds to fit a few weights
_MOST_LABELS = 30_000  # between the samples that those two learners take


class Cost(NamedTuple):
    setup: float  # seconds, once
    fit: float  # and for each fit


class Costs:
    def __init__(self, nodes: Nodes, labels: Labels) -> None:
        self.nodes, self.columns = nodes.features.shape
        self.entries, self.edges = nodes.features.size, nodes.graph.normalised.nnz
        self.labels, self.width = labels.size, labels.width
        self.classes = max(labels.width, NARROWEST)
        self.reduced = min(affordable_columns(nodes, 256), self.columns)
        self.walk_folds = walks.folds_needed(labels)
        self.feedback_runs = runs_needed(self.nodes, labels)
        self.embedded = embedding.columns_for(nodes)
        rate = _SPARSE_PRODUCT if sp.issparse(nodes.features) else _DENSE_PRODUCT
        self.projection = rate * self.entries  # of the features, for each column of the result
        self.scoring = _NUMPY_PASS * self.nodes * self.classes

    def sweep(self, width: int, edges: int | None = None) -> float:
        """One product with the graph, or with another that has so many edges."""
        edges = self.edges if edges is None else edges
        rate = _SPARSE_PRODUCT if self.nodes * width < _CACHED_FLOATS else _UNCACHED_PRODUCT
        return (edges + ROW_COST * self.nodes) * width * rate

    def propagation(self, steps: int = 30) -> Cost:
        return Cost(0, steps * self.sweep(self.classes) + 2 * self.scoring)

    @property
    def search(self) -> float:
        """Finding every node's nearest neighbours."""
        directions = directions_for(self.nodes, self.columns)
        compared = self.nodes if self.nodes <= MOST_EXACT else _CELL_OVERHEAD * CELL * PROBES
        search = self.nodes * compared * (_PAIR + _PAIR_DIMENSION * directions)
        if directions < self.columns:
            products = 1 + _BASIS_PRODUCTS * min(BASIS_SAMPLE / self.nodes, 1)
            search += products * _SEARCH_PRODUCT * self.entries * directions
        return float(search)

    def nearest(self, steps: int, beside: float = 0) -> Cost:
        """Steps of propagation among the nearest neighbours, `beside` other seconds of a fit."""
        sweep = self.sweep(self.classes, 2 * NEIGHBOURS * self.nodes)
        return Cost(self.search, beside + steps * sweep + 2 * self.scoring)

    def linear(self, hops: int) -> Cost:
        dense = _DENSE_PRODUCT * self.reduced
        basis = 3 * self.projection * self.reduced
        rows = self.nodes * self.reduced * (_NUMPY_PASS + dense)
        scored = self.nodes + 6 * min(self.nodes, 20_000)  # self-training's sample, twice a round
        solving = dense * (scored * self.classes + self.labels * self.reduced)
        setup = hops * self.sweep(self.reduced) + rows + basis
        return Cost(setup, _LINEAR_FIT + solving + self.scoring)

    def aggregates(self, seconds_a_label: float) -> Cost:
        learning = seconds_a_label * min(self.labels, _MOST_LABELS)
        fit = _AGGREGATE_FIT + _AGGREGATES_A_NODE * self.nodes + learning + self.scoring
        return Cost(4 * self.sweep(16), fit)

    def boosting(self) -> Cost:
        trees, columns = ROUNDS * self.width, self.aggregates(0)
        learning = trees * (A_TREE + GROWING * self.labels + DESCENDING * self.nodes)
        return Cost(columns.setup, columns.fit + learning)

    def walks(self) -> Cost:
        spreading = max(walks.LENGTHS) * self.sweep(self.classes)
        return Cost(
            0, (self.walk_folds + 1) * spreading + len(walks.LENGTHS) * self.scoring + _STACKING
        )

    def embedding(self) -> Cost:
        """With the linear model on it."""
        columns = self.embedded
        products = columns * (_EMBEDDING_PRODUCTS * columns + 2 * embedding.LANDMARKS)
        passes = _EMBEDDING_PASSES * columns + embedding.LANDMARKS / 2
        setup = _EMBEDDING_SWEEPS * self.sweep(columns)
        setup += self.nodes * (_DENSE_PRODUCT * products + _NUMPY_PASS * passes)
        solving = _DENSE_PRODUCT * self.labels * 2 * columns * (2 * columns + self.classes)
        return Cost(setup, _AGGREGATE_FIT + solving + self.scoring)

    def perceptron(self) -> Cost:
        """On aggregates or an embedding, for a target with any number of columns."""
        return self.aggregates(PERCEPTRON_A_LABEL * (1 + self.classes / _CLASSES_A_LAYER))

    def network(self, width: int, hops: int, epochs: int) -> Cost:
        spread = 2 * self.edges / self.nodes if hops else 1
        # The shares of all nodes that lie within one and two hops of a label.
        near, far = (min(self.labels * spread**hop / self.nodes, 1) for hop in (1, 2))
        first = 2 * far * self.projection * width
        weights = _WEIGHT_PASS * min(self.columns, far * self.entries) * width
        hidden = _LAYER_PASS * self.nodes * width * (self.classes + _LAYER_OVERHEAD)
        epoch = first + weights + near * (hidden + hops * self.sweep(width))
        return Cost(0, epochs * (epoch + _EPOCH) + self.projection * width + self.scoring)

    def feedback(self, rounds: int) -> Cost:
        dense = _DENSE_PRODUCT * self.nodes * self.classes * min(self.classes, MOST_PAIRED)
        run = rounds * (self.sweep(self.classes) + dense) + self.projection * self.classes
        ridge = _DENSE_PRODUCT * self.labels * self.reduced * (self.reduced + self.classes)
        fit = self.feedback_runs * (run + ridge + _AGGREGATE_FIT) + self.scoring
        return Cost(3 * self.projection * self.reduced, fit)

    def resnet(self, width: int, layers: int, epochs: int) -> Cost:
        """A layer has six small products an epoch, which stay in the cache and so count half."""
        dense = self.nodes * width * (3 * _DENSE_PRODUCT * width + _LAYER_PASS * _LAYER_OVERHEAD)
        first = 2 * self.projection * width + _WEIGHT_PASS * self.columns * width
        last = _LAYER_PASS * self.labels * width * self.classes
        epoch = first + layers * (dense + 2 * self.sweep(width) + _EPOCH) + last
        return Cost(0, epochs * epoch + self.scoring)

    def ogc(self, iterations: int) -> Cost:
        mixing = _WEIGHT_PASS * self.classes**2 * (self.columns + self.labels / 4)
        # There and back through a polynomial of about the tenth degree.
        factored = 20 * self.sweep(self.classes) + 2 * self.projection * self.classes + mixing
        direct = self.sweep(self.columns) + self.scoring
        return Cost(0, iterations * (min(factored, direct) + _ITERATION))
