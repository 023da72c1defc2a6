"""Nodes that are in memory: a user's features and graph, checked once and brought into one form."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.core.adjacency import size_of
from nodelabel.core.graph import Graph
from nodelabel.core.hetero.graph import HeteroGraph
from nodelabel.core.labels import Labels
from nodelabel.core.matrices import (
    Matrix,
    checked_csr,
    checked_dense,
    finite_range,
    without_empty_columns,
)
from nodelabel.core.nearest_graph import nearest_adjacency
from nodelabel.core.node_data import Neighbourhood, NodeData
from nodelabel.core.place import IN_MEMORY, Index, Place
from nodelabel.core.scaling import Scaler
from nodelabel.errors import InputError
from nodelabel.support import memory
from nodelabel.support.hashing import scramble

MOST_VALUE = 1e100  # of a feature, so that its square can be summed


@dataclass(frozen=True)
class Nodes(NodeData):
    features: Matrix
    graph: Graph
    signed: bool = False  # whether any feature is negative
    featureless: bool = False
    id_hashes: np.ndarray | None = None
    hetero: HeteroGraph | None = None
    place: Place = field(default=IN_MEMORY, init=False, repr=False)
    cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, X: Any, graph: Any, size: int | None = None) -> "Nodes":
        """Check and convert. `size` is the number of labels, where they are given."""
        if X is None:
            size = size_of(graph) if size is None else size
            if size is None:
                raise InputError(
                    "With X=None, pass y or a graph that knows its size (SciPy or NetworkX)."
                )
            identity = sp.eye_array(size, dtype=np.float32, format="csr")
            return cls(identity, Graph.of(graph, size), featureless=True)
        features = checked_csr(X, "X") if sp.issparse(X) else checked_dense(X, "X")
        for count, noun in zip(features.shape, ("sample", "feature"), strict=True):
            if not count:
                raise InputError(
                    f"X has 0 {noun}(s) (shape={features.shape}) while a minimum of 1 is required. "
                    "For a graph without features, pass X=None."
                )
        if size is not None and size != features.shape[0]:
            raise InputError(f"X has {features.shape[0]:,} rows, but y has {size:,}.")
        low, high = finite_range(features, "X")
        if max(-low, high) > MOST_VALUE:
            raise InputError(
                f"X holds {max(low, high, key=abs):.3g}; the limit is ±{MOST_VALUE:g}."
            )
        return cls(features, Graph.of(graph, features.shape[0]), signed=low < 0)

    @property
    def _hashes(self) -> np.ndarray:
        return np.arange(self.graph.size) if self.id_hashes is None else self.id_hashes

    @cached_property
    def keys(self) -> np.ndarray:
        return scramble(self._hashes)

    @property
    def union(self) -> "Nodes":
        if self.hetero is None or len(self.hetero.encoded_kinds) == 1:
            return self
        return self.shared("union", partial(_union, self.hetero, self.graph))

    def scaler(self, kind: str) -> Scaler:
        return self.shared(("scaler", kind), lambda: Scaler.fit(self.features, kind, self.signed))

    def scaled(self, scaler: Scaler, constant: bool = False) -> Matrix:
        if not sp.issparse(self.features):
            return scaler.transform(self.features, constant)
        # Sparse ones are slow to make and small, so fits share them. The scaler is kept beside
        # them, so that no other object takes its id.
        has_bias = constant and scaler.kind == "standard"
        features, _ = self.shared(
            ("scaled", id(scaler), has_bias),
            lambda: (scaler.transform(self.features, constant), scaler),
        )
        return features

    def neighbourhood(
        self, labels: Labels, features: Matrix, hops: int, columns: np.ndarray | None = None
    ) -> Neighbourhood:
        blocks, rings = self.graph.rings(labels.nodes, hops)
        if len(rings[0]) < features.shape[0]:
            features = features[rings[0]]
        if columns is not None:
            features = features[:, columns]
        elif sp.issparse(features) and features.size:
            features, columns = without_empty_columns(features)
        else:
            columns = np.arange(features.shape[1])
        return Neighbourhood(
            features=features,
            columns=columns,
            blocks=blocks,
            transposes=[block.T.tocsr() for block in blocks],
            keys=[self.keys[ring] for ring in rings],
            values=labels.values,
        )

    def unlinked(self, rows: Index, features: np.ndarray, width: int) -> "Nodes":
        no_edges = Graph.of(None, len(features))
        return Nodes(features, no_edges, signed=True, id_hashes=self._hashes[rows])

    def linked_to_nearest(self, scaling: str) -> "Nodes":
        def link() -> Nodes:
            rows = np.lexsort((self._hashes, self.keys))
            rows = rows[((self.features != 0).sum(1) > 0)[rows]]  # an empty row is like no other
            graph = Graph(nearest_adjacency(self.scaled(self.scaler(scaling)), rows))
            return Nodes(self.features, graph, self.signed, id_hashes=self.id_hashes)

        return self.shared(("nearest", scaling), link)

    def require_memory(self, needed: float, job: str, advice: str) -> None:
        memory.require(needed, job, advice)


def _union(hetero: HeteroGraph, among_labelled: Graph) -> Nodes:
    """Each kind has columns of its own in the features, and hashes of its own."""
    kinds = [records.nodes for records in hetero.kinds if isinstance(records.nodes, Nodes)]
    hashes = [kinds[0]._hashes]
    hashes += [kind._hashes ^ scramble(number) for number, kind in enumerate(kinds[1:], 1)]
    return Nodes(
        features=sp.block_diag([sp.csr_array(kind.features) for kind in kinds], "csr", np.float32),
        graph=Graph(hetero.union(among_labelled.undirected)),
        signed=any(kind.signed for kind in kinds),
        featureless=all(kind.featureless for kind in kinds),
        id_hashes=np.concatenate(hashes),
    )
