"""Features smoothed over the graph and scaled to rows of length 1, for the linear model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nodelabel.core.matrices import FEW_COLUMNS
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import NodeArray
from nodelabel.engines.base import Engine, Features
from nodelabel.models.base import check_shapes
from nodelabel.support import blas
from nodelabel.support.buffers import allocate

_BLOCK = 64  # columns worked on at a time, which bounds the engine's memory
SAMPLE = 20_000  # nodes, which stand for all in a mean or a covariance


@dataclass(frozen=True)
class Smoothed:
    """H, with what was fitted to make it."""

    matrix: NodeArray
    in_engine: Features
    offset: np.ndarray  # what was subtracted before smoothing
    stretch: np.ndarray  # what the smoothed rows were multiplied by, unless it is empty
    reached: NodeArray  # a mask of the nodes whose row is not zero


class Smoothing(NamedTuple):
    """`hops` steps of personalised PageRank. See `LinearModel` for the settings."""

    hops: int
    restart: float
    emphasis: float
    unit_rows: bool = True

    def of(
        self,
        engine: Engine,
        nodes: NodeData,
        start: NodeArray,
        width: int,
        offset: np.ndarray | None = None,
        stretch: np.ndarray | None = None,
    ) -> Smoothed:
        """From dense features of this width. An `offset` or `stretch` that is None is fitted."""
        place = nodes.place
        if offset is None:
            mean = place.sum(np.sum, start, 0, np.float64) / nodes.graph.size
            offset = mean.astype(np.float32) * (not nodes.featureless)
        # Rows of length 1 even out the degrees. But a few columns are coordinates, in which
        # length carries the meaning; a constant beside them keeps it.
        level = np.float32(width <= FEW_COLUMNS and not nodes.featureless)
        matrix = self._propagated(engine, nodes, start, width, offset)
        del start
        lengths = place.map(_lengths, matrix, level)
        if self.unit_rows:
            matrix = place.map(_divided, matrix, lengths)
        if stretch is None:
            stretch = np.empty(0, np.float32)
            if self.emphasis and not level:
                stretch = _stretch(place.collect(matrix[nodes.sample(SAMPLE)]), self.emphasis)
        if stretch.size:
            matrix = _multiplied(engine, nodes, matrix, width, stretch)
            matrix = place.map(_divided, matrix, place.map(_lengths, matrix, level))
        reached = place.map(np.greater, lengths, 0)
        return Smoothed(matrix, engine.features(matrix, training=False), offset, stretch, reached)

    def _propagated(
        self, engine: Engine, nodes: NodeData, start: NodeArray, width: int, offset: np.ndarray
    ) -> NodeArray:
        place = nodes.place
        graph = engine.operator(nodes.graph.normalised) if self.hops else None
        matrix = place.map(_empty_like, start)
        for block in _blocks(width):
            state = source = engine.rows(place.map(_centred, start, block, offset))
            for _ in range(self.hops):
                state = engine.propagate(graph, state, 1 - self.restart, source, self.restart)
            matrix = place.map(_with_columns, matrix, block, engine.node_array(state))
        return matrix


def _multiplied(
    engine: Engine, nodes: NodeData, matrix: NodeArray, width: int, square: np.ndarray
) -> NodeArray:
    check_shapes([square], [(width, width)])
    rows, product = engine.features(matrix, training=False), nodes.place.map(_empty_like, matrix)
    for block in _blocks(width):
        columns = engine.node_array(engine.project(rows, engine.weights(square[:, block])))
        product = nodes.place.map(_with_columns, product, block, columns)
    return product


def _stretch(rows: np.ndarray, power: float) -> np.ndarray:
    with blas.one_thread():
        variances, directions = np.linalg.eigh((rows.T @ rows).astype(np.float64))
    return (directions * variances.clip(0) ** power).astype(np.float32)


def _blocks(width: int) -> list[slice]:
    return [slice(first, first + _BLOCK) for first in range(0, width, _BLOCK)]


def _empty_like(matrix: np.ndarray) -> np.ndarray:
    return allocate(matrix.shape)


def _centred(matrix: np.ndarray, block: slice, offset: np.ndarray) -> np.ndarray:
    return matrix[:, block] - offset[block]


def _with_columns(matrix: np.ndarray, block: slice, columns: np.ndarray) -> np.ndarray:
    matrix[:, block] = columns
    return matrix


def _lengths(matrix: np.ndarray, level: np.float32) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", matrix, matrix) + level)


def _divided(matrix: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    matrix /= np.maximum(lengths, 1e-12)[:, None]
    return matrix
