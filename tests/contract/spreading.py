"""Lets the tests of operations hand plain arrays to Spark, which then works on two blocks."""

from itertools import pairwise

import numpy as np

from nodelabel.engines.spark.blocks import Spread
from nodelabel.engines.spark.engine import SparkEngine
from nodelabel.engines.spark.scatter import scatter_matrix


def halves(count):
    return np.array([0, count // 2, count])


class SpreadingEngine(SparkEngine):
    def _spread(self, array):
        if isinstance(array, Spread):
            return array
        return self.cluster.scatter([array[a:b] for a, b in pairwise(halves(array.shape[0]))])

    def rows(self, array):
        return super().rows(self._spread(array))

    def vector(self, array):
        return super().vector(self._spread(array))

    def features(self, matrix):
        return super().features(self._spread(matrix))

    def weights(self, array):
        return super().rows(array)

    def operator(self, matrix):
        return scatter_matrix(self.cluster, matrix, halves(matrix.shape[0]))

    def index(self, rows, count):
        """Each block's own rows, counted from its start."""
        own = [rows[(a <= rows) & (rows < b)] - a for a, b in pairwise(halves(count))]
        return super().vector(self.cluster.scatter(own))
