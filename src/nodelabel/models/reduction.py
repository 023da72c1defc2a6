"""Features reduced to a few dense columns, which are cheap to smooth and to fit."""

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import Matrix
from nodelabel.core.nodes import Nodes
from nodelabel.engines.base import Engine
from nodelabel.models.base import check_shapes
from nodelabel.support import blas

_MOST_FLOATS = 2**27  # in one array of nodes × columns
_SAMPLE = 20_000


def affordable_columns(nodes: Nodes, wanted: int) -> int:
    return min(wanted, max(_MOST_FLOATS // max(nodes.features.shape) // 16 * 16, 16))


def principal_basis(
    engine: Engine, nodes: Nodes, features: Matrix, columns: int, seed: int
) -> np.ndarray:
    """About the leading right singular vectors of the features, by subspace iteration.

    Without features they are those of the graph, so that each node gets a place near its community.
    """
    width = features.shape[1]
    if nodes.featureless:
        graph = engine.operator(nodes.graph.normalised)
    else:
        if isinstance(features, np.ndarray):  # a sample tells dense columns' directions as well
            features = features[nodes.sample(_SAMPLE)]
        matrix = engine.features(features)
    start = (
        np.eye(width)
        if width <= columns
        else np.random.default_rng(seed).standard_normal((width, columns), np.float32)
    )
    basis = engine.weights(start)
    for _ in range(1 if width <= columns and not nodes.featureless else 3):
        if nodes.featureless:
            for _ in range(4):
                basis = engine.propagate(graph, basis, 0.6, basis, 0.4)
        else:
            basis = engine.inner(matrix, engine.project(matrix, basis))
        with blas.one_thread():
            energy, turn = np.linalg.eigh(
                engine.collect(engine.inner(basis, basis)).astype(np.float64)
            )
        energy, turn = energy[::-1], turn[:, ::-1]
        # The floor leaves directions that are only rounding error short, where they do no harm.
        lengths = np.sqrt(np.maximum(energy, max(1e-7 * energy[0], 1e-30)))
        basis = engine.project(basis, engine.weights(turn / lengths))
    return engine.collect(basis)


def reduced(engine: Engine, features: Matrix, basis: np.ndarray) -> np.ndarray:
    """``features @ basis``. An empty basis stands for the identity."""
    if not basis.size:
        return features.toarray() if isinstance(features, sp.csr_array) else features
    check_shapes([basis], [(features.shape[1], basis.shape[-1])])
    held = engine.features(features, training=False)
    return engine.collect(engine.project(held, engine.weights(basis)))
