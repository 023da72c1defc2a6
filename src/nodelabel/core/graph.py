"""The one form that a graph has inside nodelabel."""

from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from nodelabel.core.adjacency import adjacency_of
from nodelabel.core.matrices import with_values, without_empty_columns
from nodelabel.core.place import NodeArray
from nodelabel.errors import InputError
from nodelabel.kernels import prepare
from nodelabel.kernels.threads import parts_for, run

SparseMatrix: TypeAlias = Any  # from nodes to nodes, for `Engine.operator`; it knows its `nnz`
Direction = Literal["both", "outgoing", "incoming"]

_LEAST_DEGREE = 1e-30  # keeps a node without edges from dividing by zero
_WORK_AN_EDGE = 3  # of normalising, in the units of `parts_for`


class Neighbours(NamedTuple):
    """Each node's neighbours along edges of one direction. No node is its own."""

    degrees: NodeArray  # the sums of the edges' weights
    mean: SparseMatrix  # whose product with an array is its weighted mean over the neighbours
    returning: NodeArray  # for "both", the chance that two steps lead back to the start


class Graph:
    """A checked, weighted, directed graph. Treat it as immutable: it may share a user's arrays."""

    def __init__(self, adjacency: sp.csr_array) -> None:
        self.adjacency = adjacency
        self.size: int = adjacency.shape[0]

    @classmethod
    def of(cls, graph: Any, size: int) -> "Graph":
        """From any form that `adjacency_of` takes."""
        if not isinstance(graph, cls):
            graph = cls(adjacency_of(graph, size))
        if graph.size != size:
            raise InputError(f"graph has {graph.size:,} nodes, but X or y has {size:,} rows.")
        return graph

    @cached_property
    def _if_symmetric(self) -> sp.csr_array | None:
        return _normalised_if_symmetric(self.adjacency)

    @property
    def directed(self) -> bool:
        return self._if_symmetric is None

    @property
    def has_edges(self) -> bool:
        return bool(self.adjacency.nnz)

    @cached_property
    def normalised(self) -> sp.csr_array:
        """``N = D^-1/2 (A + I) D^-1/2``, for the `undirected` A."""
        # Many jobs need nothing else of the undirected graph, so it is not kept.
        return _normalised_if_symmetric(self._both_ways()) if self.directed else self._if_symmetric

    @cached_property
    def loopless(self) -> sp.csr_array:
        loops = self.adjacency.diagonal()
        return self.adjacency - sp.diags_array(loops) if loops.any() else self.adjacency

    @cached_property
    def undirected(self) -> sp.csr_array:
        """``max(A, A.T)``, without self-loops."""
        return self._both_ways() if self.directed else self.loopless

    def _both_ways(self) -> sp.csr_array:
        return self.loopless.maximum(self.loopless.T.tocsr())

    def oriented(self, direction: Direction) -> sp.csr_array:
        """The adjacency matrix whose rows list each node's neighbours in this direction."""
        if direction == "both":
            return self.undirected
        return self.loopless if direction == "outgoing" else self.loopless.T.tocsr()

    def neighbours(self, direction: Direction) -> Neighbours:
        adjacency = self.oriented(direction)
        degrees = degrees_of(adjacency)
        returning = round_trips(adjacency) @ reciprocal(degrees)
        return Neighbours(degrees, row_normalised(adjacency), returning)

    @cached_property
    def _components(self) -> np.ndarray:
        from scipy.sparse.csgraph import connected_components  # slow to import

        # N is symmetric, and strong components need no transpose.
        return connected_components(self.normalised, connection="strong")[1]

    def connected_to(self, rows: np.ndarray) -> np.ndarray:
        return np.isin(self._components, self._components[rows])

    def rings(self, nodes: np.ndarray, hops: int) -> tuple[list[sp.csr_array], list[np.ndarray]]:
        """The blocks of N that carry information to `nodes`, outermost first.

        Block `i` maps the nodes of ring `i` to those of ring ``i + 1``; the last ring is `nodes`.
        """
        blocks, rings = [], [nodes]
        for _ in range(hops):
            block, reached = without_empty_columns(self.normalised[rings[-1]])
            blocks.append(block)
            rings.append(reached)
        return blocks[::-1], rings[::-1]


def degrees_of(adjacency: sp.csr_array) -> np.ndarray:
    return np.asarray(adjacency.sum(1), np.float32)


def reciprocal(degrees: np.ndarray) -> np.ndarray:
    return 1 / degrees.clip(_LEAST_DEGREE)


def row_normalised(adjacency: sp.csr_array) -> sp.csr_array:
    divisors = np.repeat(degrees_of(adjacency), np.diff(adjacency.indptr))
    return with_values(adjacency, adjacency.data / divisors)


def round_trips(adjacency: sp.csr_array) -> sp.csr_array:
    """The chance of a step along each edge and back, times the degree of its far end."""
    return with_values(adjacency, row_normalised(adjacency).data * adjacency.data)


def _normalised_if_symmetric(adjacency: sp.csr_array) -> sp.csr_array | None:
    size = adjacency.shape[0]
    parts = parts_for(_WORK_AN_EDGE * adjacency.nnz)
    bounds = adjacency.indptr.astype(np.int64)
    columns = np.require(adjacency.indices, np.int32, ["C", "W"])
    values = np.require(adjacency.data, np.float32, ["C", "W"])
    scales = np.empty(size, np.float32)
    new_bounds = np.zeros(size + 1, np.int64)
    asymmetry = np.zeros(parts, np.uint64)
    run(
        prepare.survey,
        parts,
        bounds,
        columns,
        values,
        values.view(np.uint32),
        scales,
        new_bounds[1:],
        asymmetry,
    )
    if asymmetry.sum():
        return None
    entries = np.cumsum(new_bounds, out=new_bounds)[-1]
    new_columns, new_values = np.empty(entries, np.int32), np.empty(entries, np.float32)
    run(
        prepare.normalise,
        parts,
        bounds,
        columns,
        values,
        scales,
        new_bounds,
        new_columns,
        new_values,
    )
    if entries <= np.iinfo(np.int32).max:  # SciPy would otherwise widen the columns to match
        new_bounds = new_bounds.astype(np.int32)
    return sp.csr_array((new_values, new_columns, new_bounds), adjacency.shape)
