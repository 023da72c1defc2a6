"""The `GraphData` whose matrices are spread over a cluster in blocks of rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from nodelabel.core.graph import (
    Direction,
    Neighbours,
    degrees_of,
    reciprocal,
    round_trips,
    row_normalised,
)
from nodelabel.core.matrices import with_values
from nodelabel.engines.spark.blocks import Spread
from nodelabel.engines.spark.engine import SparkEngine
from nodelabel.engines.spark.operators import BlockMatrix, Parcels, Part, for_others


@dataclass(frozen=True)
class BlockGraph:
    normalised: BlockMatrix
    size: int
    # Gives the adjacency matrix of a direction. A graph that keeps no directions has none.
    oriented: Callable[[Direction], BlockMatrix] | None = None

    @classmethod
    def without_edges(cls, keys: Spread, size: int) -> "BlockGraph":
        parts = keys.cluster.view(_identity, keys, keys.blocks)
        return cls(BlockMatrix(parts, keys.cluster.view(_nothing, keys), size), size)

    @property
    def directed(self) -> bool:
        return self.oriented is not None

    @property
    def has_edges(self) -> bool:
        return self.normalised.nnz > self.size

    @cached_property
    def _undirected(self) -> BlockMatrix:
        """A, recovered from N, whose diagonal is the square of ``D^-1/2``."""
        parts, cluster = self.normalised.parts, self.normalised.parts.cluster
        scales = cluster.map(_diagonal_roots, parts)
        theirs = cluster.exchange(for_others, scales, self.normalised.wanted)
        unscaled = cluster.map(_unscaled, parts, scales, theirs)
        return replace(self.normalised, parts=unscaled, nnz=self.normalised.nnz - self.size)

    def neighbours(self, direction: Direction) -> Neighbours:
        adjacency = self.oriented(direction) if self.oriented else self._undirected
        cluster = adjacency.parts.cluster
        degrees = cluster.map(_degrees, adjacency.parts)
        returning = _times(adjacency.changed(round_trips), cluster.map(reciprocal, degrees))
        return Neighbours(degrees, adjacency.changed(row_normalised), returning)

    def connected_to(self, rows: Spread) -> Spread:
        cluster = rows.cluster
        reached, count = cluster.map(_marked, self.normalised.parts, rows), -1
        while count < (count := cluster.sum(np.count_nonzero, reached)):
            reached = cluster.map(np.greater, _times(self.normalised, reached), 0)
        return reached


def _times(matrix: BlockMatrix, vector: Spread) -> Spread:
    engine = SparkEngine(vector.cluster)
    return engine.node_array(engine.propagate(matrix, engine.rows(vector[:, None])))[:, 0]


def _identity(keys: np.ndarray, blocks: int) -> Part:
    size = len(keys)
    return Part(sp.eye_array(size, dtype=np.float32, format="csr"), np.full(blocks + 1, size))


def _nothing(_keys: np.ndarray) -> Parcels:
    return {}


def _diagonal_roots(part: Part) -> np.ndarray:
    return np.sqrt(part.matrix.diagonal())


def _unscaled(part: Part, own: np.ndarray, theirs: Parcels) -> Part:
    matrix = part.matrix
    rows = np.repeat(np.arange(len(own)), np.diff(matrix.indptr))
    scales = own[rows] * np.concatenate([own, *theirs.values()])[matrix.indices]
    unscaled = with_values(matrix, matrix.data / scales * (rows != matrix.indices)).copy()
    unscaled.eliminate_zeros()
    return Part(unscaled, part.bounds)


def _degrees(part: Part) -> np.ndarray:
    return degrees_of(part.matrix)


def _marked(part: Part, rows: np.ndarray) -> np.ndarray:
    return np.isin(np.arange(part.matrix.shape[0]), rows)
