"""For graphs without features: learners on an embedding of the graph itself."""

from typing import Any, ClassVar

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.matrices import by_column
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import Index
from nodelabel.engines.base import Engine
from nodelabel.models.aggregates.base import StandardisingModel
from nodelabel.models.aggregates.columns import Fixed
from nodelabel.models.aggregates.linear import AggregateLinearModel
from nodelabel.models.aggregates.mlp import AggregateMLPModel
from nodelabel.models.base import check_shapes
from nodelabel.models.reduction import affordable_columns, orthonormal, principal_basis

_COLUMNS = 256
_WINDOW = 10  # steps of the walks whose co-occurrence NetMF factorises, as in DeepWalk
LANDMARKS = 2048  # nodes that stand for all as contexts
_SAMPLE, _ROUNDS = 4096, 2  # rows that tell the leading directions, and rounds to find them
_ROWS_AT_A_TIME = 1024
_LENGTH = 2  # of a row, for the learners


class _OnEmbedding(StandardisingModel):
    """Two embeddings side by side, each averaged over the node and its neighbours.

    The graph's leading eigenvectors tell a node's communities. NetMF (Qiu et al. 2018) tells which
    nodes walks from it reach oftener than by chance. The average places new nodes too.
    """

    reads_labels = spreads_labels = False

    def _choose_columns(self, engine: Engine, nodes: NodeData, labels: Labels) -> None:
        key = "embedding", self.engine, self.seed_
        self.basis_ = nodes.shared(key, lambda: _embed(engine, nodes, self.seed_))
        self.directed_, self.counted_ = False, np.empty(0, int)

    def _aggregates(self, engine: Engine, nodes: NodeData, labels: Labels) -> Fixed:
        def average() -> np.ndarray:
            check_shapes([self.basis_], [(nodes.features.shape[1], self.basis_.shape[-1])])
            own = engine.rows(nodes.features @ self.basis_)
            near = engine.collect(engine.propagate(engine.operator(nodes.graph.normalised), own))
            return np.hstack([_unit_rows(part) for part in np.split(near, 2, axis=1)])

        return Fixed(nodes.shared(("embedded", self.engine, self.seed_), average))

    def _factors(self, sample: np.ndarray) -> np.ndarray:
        """The columns keep their proportions, which say how much each matters."""
        return np.full(sample.shape[1], _LENGTH / 2**0.5)


class EmbeddingLinearModel(_OnEmbedding, AggregateLinearModel):
    saved = AggregateLinearModel.saved


class EmbeddingMLPModel(_OnEmbedding, AggregateMLPModel):
    saved = AggregateMLPModel.saved
    variation: ClassVar[dict[str, Any]] = {
        "epochs": 50
    }  # its columns are few steps from the labels


def columns_for(nodes: NodeData) -> int:
    """Of each of the two parts."""
    return min(affordable_columns(nodes, 2 * _COLUMNS) // 2, nodes.graph.size)


def _embed(engine: Engine, nodes: NodeData, seed: int) -> np.ndarray:
    """A row for each column of the features, which are the nodes' ids."""
    columns = columns_for(nodes)
    span = nodes.features @ principal_basis(engine, nodes, nodes.features, columns, seed)
    moved = engine.propagate(engine.operator(nodes.graph.normalised), engine.rows(span))
    values, rotation = np.linalg.eigh(span.T @ engine.collect(moved))
    vectors, values = span @ rotation, values.clip(0, 1)
    parts = vectors * values, _netmf(engine, nodes, vectors, values, seed)
    return np.asarray(
        by_column(nodes.features, np.hstack(list(map(_unit_rows, parts)))), np.float32
    )


def _netmf(
    engine: Engine, nodes: NodeData, vectors: np.ndarray, values: np.ndarray, seed: int
) -> np.ndarray:
    """From eigenpairs of N. Landmarks stand for the contexts, so that the cost is linear."""
    degrees = 1 / nodes.graph.normalised.diagonal().clip(1e-30)
    window = np.mean([values**steps for steps in range(1, _WINDOW + 1)], axis=0)
    factors = vectors * np.sqrt(window) * np.sqrt(degrees.sum() / degrees)[:, None]
    contexts = factors[nodes.sample(LANDMARKS)].T

    def information(rows: Index) -> np.ndarray:
        return np.log(np.maximum(factors[rows] @ contexts, 1))

    sample = information(nodes.sample(_SAMPLE))
    basis = np.random.default_rng(seed).standard_normal((sample.shape[1], len(values)), np.float32)
    for _ in range(_ROUNDS):
        basis = engine.collect(orthonormal(engine, engine.rows(sample.T @ (sample @ basis))))
    basis /= np.sqrt(np.linalg.norm(sample @ basis, axis=0)).clip(1e-6)
    starts = range(0, len(factors), _ROWS_AT_A_TIME)
    return np.vstack([information(slice(at, at + _ROWS_AT_A_TIME)) @ basis for at in starts])


def _unit_rows(matrix: np.ndarray) -> np.ndarray:
    return np.asarray(matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-12))
