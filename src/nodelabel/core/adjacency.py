"""The ways from a user's graph object to a checked adjacency matrix."""

from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.core.column_names import usual_ends
from nodelabel.core.matrices import (
    checked_csr,
    checked_dense,
    finite_range,
    first_place,
    with_values,
)
from nodelabel.errors import InputError
from nodelabel.support.tensors import from_tensor, geometric_edges, geometric_size, is_geometric

MOST_WEIGHT = float(np.finfo(np.float32).max)  # weights are kept in 32 bits


def adjacency_of(graph: Any, size: int) -> sp.csr_array:
    """From a sparse matrix, a NetworkX graph, PyG's `Data`, an edge array, or None.

    `size` is the number of nodes, for the forms that do not tell it.
    """
    graph = from_tensor(graph)
    if graph is None:
        return sp.csr_array((size, size), dtype=np.float32)
    if is_geometric(graph):
        return _from_geometric(graph)
    if hasattr(graph, "is_directed"):
        _check_numbers_in_order(graph)
        return _from_networkx(graph)
    if sp.issparse(graph):
        return _checked_adjacency(graph)
    return from_edges(*_edge_columns(graph, size), size=size)


def from_edges(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None, *, size: int
) -> sp.csr_array:
    """From valid row numbers. A repeated edge counts once, with its greatest weight."""
    matrix = merged_edges(sources, targets, weights, (size, size))
    return matrix if weights is None else _checked_adjacency(matrix)


def merged_edges(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, shape: tuple[int, int]
) -> sp.csr_array:
    sources = sources.astype(np.int32, copy=False)
    targets = targets.astype(np.int32, copy=False)
    if weights is None:
        pattern = sp.csr_array((np.ones(len(sources), bool), (sources, targets)), shape)
        return with_values(pattern, np.ones(pattern.nnz, np.float32))
    pairs = sources.astype(np.int64) * shape[1] + targets
    order = np.argsort(pairs)
    firsts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    greatest = np.maximum.reduceat(weights[order], firsts)
    kept = order[firsts]
    return sp.csr_array((greatest, (sources[kept], targets[kept])), shape)


def size_of(graph: Any) -> int | None:
    """The number of nodes, if the graph's form tells it."""
    if is_geometric(graph):
        return geometric_size(graph)
    if sp.issparse(graph := from_tensor(graph)):
        return int(graph.shape[0])
    return len(graph) if hasattr(graph, "is_directed") else None


def _checked_adjacency(matrix: Any) -> sp.csr_array:
    adjacency = checked_csr(matrix, "graph")
    if adjacency.shape[0] != adjacency.shape[1]:
        raise InputError(f"graph must be square, but its shape is {adjacency.shape}.")
    low, high = finite_range(adjacency, "graph")
    if low < 0 or high > MOST_WEIGHT:
        row, column = first_place(adjacency, (adjacency.data < 0) | (adjacency.data > MOST_WEIGHT))
        raise InputError(
            f"graph has a negative or huge weight on the edge from {row} to {column}; "
            f"weights run from 0 to {MOST_WEIGHT:.0e}."
        )
    adjacency = with_values(adjacency, adjacency.data.astype(np.float32, copy=False))
    if not adjacency.has_canonical_format or not adjacency.data.all():
        adjacency = adjacency.copy()
        adjacency.sum_duplicates()
        adjacency.eliminate_zeros()
    return adjacency


def _from_geometric(data: Any) -> sp.csr_array:
    size, edges = geometric_size(data), geometric_edges(data)
    return adjacency_of(None, size) if edges is None else from_edges(*edges, size=size)


def matched_to_index(graph: Any, **arguments: Any) -> Any:
    """Check a NetworkX graph against the pandas `arguments` whose index holds exactly its nodes.

    If there are any, they settle the order of the nodes, and the graph is converted.
    """
    if is_geometric(graph) or not hasattr(graph, "is_directed"):
        return graph
    nodes = list(graph)
    settled = False
    for name, rows in arguments.items():
        index = list(rows.index) if hasattr(rows, "iloc") else []
        if len(index) == len(nodes) and set(index) == set(nodes):
            if index != nodes:
                raise InputError(
                    f"The index of {name} holds graph's nodes, but out of order. Take the rows of "
                    f"X and y in the graph's order, as in {name}.loc[list(graph)], or pass "
                    "networkx.to_scipy_sparse_array(graph, nodelist=...) with the nodes in the "
                    "order of the rows."
                )
            settled = True
    return _from_networkx(graph) if settled else graph


def _check_numbers_in_order(graph: Any) -> None:
    nodes: list[Any] = list(graph)
    whole = all(isinstance(node, Real) and node % 1 == 0 for node in nodes)
    if whole and nodes != sorted(nodes):
        raise InputError(
            "graph's nodes are whole numbers out of order, so the rows could follow their numbers "
            "or the graph's order. Pass networkx.to_scipy_sparse_array(graph, nodelist=...) with "
            "the nodes in the order of the rows."
        )


def _from_networkx(graph: Any) -> sp.csr_array:
    rows = {node: row for row, node in enumerate(graph)}
    edges = [
        (rows[source], rows[target], weight)
        for source, target, weight in graph.edges(data="weight", default=1)
    ]
    table = checked_dense(edges if edges else np.empty((0, 3)), "graph's edge weights")
    if not graph.is_directed():
        table = np.vstack([table, table[:, [1, 0, 2]]])
    return from_edges(*table.T, size=len(rows))


def _edges_by_name(frame: Any) -> np.ndarray | None:
    """Source, target and perhaps weight, if the names of a frame's columns tell which is which."""
    names = [str(name).strip().casefold() for name in frame.columns]
    weight = [names.index("weight")] if "weight" in names else []
    others = [place for place in range(len(names)) if place not in weight]
    if usual := usual_ends(names):
        ends = list(usual)
    elif weight and len(others) == 2:
        ends = others
    else:
        return None
    if not weight and len(names) == 3:
        weight = [place for place in others if place not in ends]
    columns = [np.asarray(frame[frame.columns[place]]) for place in (*ends, *weight)]
    return checked_dense(np.column_stack(columns), "graph")


def _edges_by_position(graph: Any, size: int) -> np.ndarray:
    edges = np.asarray(graph)
    if edges.size == 0:
        edges = np.empty((0, 2), np.int32)
    if edges.dtype.kind not in "iu":
        edges = checked_dense(edges, "graph")
    if edges.shape == (2, 2) and edges[0, 1] != edges[1, 0]:
        raise InputError(
            "graph is a 2 × 2 array, whose edges could be its rows or its columns. "
            "Add a third column of weights, or pass a SciPy sparse matrix."
        )
    if edges.shape == (2, 3) and edges.dtype.kind in "iu":
        edges = edges.T  # PyTorch Geometric's layout; two weighted edges come as floats
    elif edges.ndim == 2 and edges.shape[0] == 2 and edges.shape[1] not in (2, 3):
        edges = edges.T
    if edges.ndim != 2 or edges.shape[1] not in (2, 3) or edges.shape == (size, size) == (3, 3):
        raise InputError(
            f"graph has shape {edges.shape}. Pass a SciPy sparse matrix, a NetworkX graph, or "
            "an array of edges × 2, edges × 3 (with weights) or 2 × edges."
        )
    return edges


def _edge_columns(graph: Any, size: int) -> tuple[np.ndarray, ...]:
    edges = _edges_by_name(graph) if hasattr(graph, "columns") and len(graph) else None
    if edges is None:
        edges = _edges_by_position(graph, size)
    ends = edges[:, :2]
    wrong = ~((ends >= 0) & (ends < size))
    if ends.dtype.kind == "f":
        wrong |= ends != np.floor(ends)
    if wrong.any():
        edge, side = first_place(ends, wrong)
        raise InputError(
            f"graph: edge {edge} names node {ends[edge, side]}, which is out of range; "
            f"nodes are the whole numbers 0 to {size - 1}."
        )
    return tuple(edges.T)
