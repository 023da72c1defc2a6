"""Features reduced to a few dense columns, which are cheap to smooth and to fit."""

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import Matrix, by_column
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import NodeArray
from nodelabel.engines.base import Engine, Rows, Weights
from nodelabel.models.base import check_shapes
from nodelabel.support import blas

_MOST_FLOATS = 2**27  # in one array of nodes × columns: half a gigabyte
_WIDTH_STEP = 16  # the engine pads rows to a multiple of this, so fewer columns save nothing
_SAMPLE = 20_000  # nodes, which tell dense columns' directions as well as all do
_ROUNDS = 3  # of subspace iteration; the directions need only be roughly the leading ones
_WALK_STEPS, _MOVING = 4, 0.6  # of the lazy walk that stands for the features in each round
_NOISE = 1e-7  # of the greatest eigenvalue: float32's rounding error


def affordable_columns(nodes: NodeData, wanted: int) -> int:
    fitting = _MOST_FLOATS // max(nodes.features.shape) // _WIDTH_STEP * _WIDTH_STEP
    return min(wanted, max(fitting, _WIDTH_STEP))


def principal_basis(
    engine: Engine, nodes: NodeData, features: NodeArray, columns: int, seed: int
) -> np.ndarray:
    """About the leading right singular vectors of the features, by subspace iteration.

    Without features they are those of the graph, so that each node gets a place near its community.
    """
    width = features.shape[1]
    start: np.ndarray
    if width <= columns:
        start = np.eye(width)
    else:
        start = np.random.default_rng(seed).standard_normal((width, columns), np.float32)
    basis = engine.weights(start)
    del start
    if nodes.featureless:
        positions = engine.project(engine.features(features, training=False), basis)
        del basis
        return _graph_basis(engine, nodes, positions)
    matrix = engine.features(nodes.place.map(_sample_if_dense, features, nodes.sample(_SAMPLE)))
    for _ in range(1 if width <= columns else _ROUNDS):
        basis = orthonormal(engine, engine.inner(matrix, engine.project(matrix, basis)))
    return engine.collect(basis)


def reduced(engine: Engine, nodes: NodeData, features: NodeArray, basis: np.ndarray) -> NodeArray:
    """``features @ basis``, dense. An empty basis stands for the identity."""
    if not basis.size:
        return nodes.place.map(_dense, features)
    check_shapes([basis], [(features.shape[1], basis.shape[-1])])
    matrix = engine.features(features, training=False)
    return engine.node_array(engine.project(matrix, engine.weights(basis)))


def _graph_basis(engine: Engine, nodes: NodeData, positions: Rows) -> np.ndarray:
    graph = engine.operator(nodes.graph.normalised)
    for _ in range(_ROUNDS):
        for _ in range(_WALK_STEPS):
            positions = engine.propagate(graph, positions, _MOVING, positions, 1 - _MOVING)
        positions = orthonormal(engine, positions)
    return np.asarray(nodes.place.sum(by_column, nodes.features, engine.node_array(positions)))


def orthonormal(engine: Engine, vectors: Rows | Weights) -> Rows | Weights:
    """The same span, with the directions of the greatest length first."""
    gram = engine.collect(engine.inner(vectors, vectors)).astype(np.float64)
    with blas.one_thread():
        energy, rotation = np.linalg.eigh(gram)
    energy, rotation = energy[::-1], rotation[:, ::-1]
    # The floor leaves directions that are only rounding error short, where they do no harm.
    lengths = np.sqrt(np.maximum(energy, max(_NOISE * energy[0], 1e-30)))
    return engine.project(vectors, engine.weights(rotation / lengths))


def _sample_if_dense(matrix: Matrix, rows: np.ndarray) -> Matrix:
    return matrix if sp.issparse(matrix) else matrix[rows]


def _dense(matrix: Matrix) -> np.ndarray:
    return matrix.toarray() if isinstance(matrix, sp.csr_array) else matrix
