"""PyTorch's tensors and PyTorch Geometric's `Data` as NumPy and SciPy, without importing either."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nodelabel.errors import InputError

_FLOAT32_BYTES = 4


class Edges(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None


def from_tensor(value: Any) -> Any:
    """A tensor as an array or a sparse matrix. Anything else is returned as it is."""
    if hasattr(value, "sparse_sizes"):  # the SparseTensor of torch_sparse
        rows, columns, values = map(from_tensor, value.coo())
        values = np.ones(len(rows), np.float32) if values is None else values
        return sp.coo_array((values, (rows, columns)), value.sparse_sizes())
    if not (hasattr(value, "detach") and hasattr(value, "layout")):
        return value
    tensor = value.detach().cpu()
    if str(tensor.layout) != "torch.strided":
        entries = tensor.to_sparse_coo().coalesce()
        coordinates = tuple(entries.indices().numpy())
        return sp.coo_array((from_tensor(entries.values()), coordinates), tuple(entries.shape))
    if (
        tensor.is_floating_point() and tensor.element_size() < _FLOAT32_BYTES
    ):  # NumPy has no bfloat16
        tensor = tensor.float()
    return tensor.numpy()


def is_geometric(value: Any) -> bool:
    """Whether it is a `Data` object. Ask this before asking for NetworkX, whose methods it has."""
    if hasattr(type(value), "columns"):  # a frame shows its columns as attributes
        return False
    return any(hasattr(value, name) for name in ("edge_index", "adj_t", "edge_types"))


def geometric_size(data: Any) -> int:
    if hasattr(data, "edge_types"):
        raise InputError(
            "A HeteroData object has several kinds of node. Pass it to classify as tables=, or "
            "pass data.to_homogeneous() instead."
        )
    if (size := getattr(data, "num_nodes", None)) is None:
        raise InputError("The Data object does not tell how many nodes it has. Set its num_nodes.")
    return int(size)


def geometric_edges(data: Any) -> Edges | None:
    size = geometric_size(data)
    return edges_between(data, (size, size), "The Data object")


def edges_between(store: Any, shape: tuple[int, int], name: str) -> Edges | None:
    """From `edge_index`, or else from `adj_t` or `adj`. `shape` counts the nodes at each end."""
    if (index := from_tensor(getattr(store, "edge_index", None))) is not None:
        index = np.asarray(index)
        weights = from_tensor(getattr(store, "edge_weight", None))
        if index.ndim != 2 or len(index) != 2:
            raise InputError(f"{name}'s edge_index has shape {index.shape}, not 2 × edges.")
        sides = [(index, shape[0])] if shape[0] == shape[1] else zip(index, shape, strict=True)
        for ends, size in sides:
            if ends.size and not 0 <= ends.min() <= ends.max() < size:
                raise InputError(
                    f"{name}'s edge_index runs from {ends.min()} to {ends.max()}, but its "
                    f"nodes are 0 to {size - 1}."
                )
        if weights is not None and np.size(weights) != index.shape[1]:
            raise InputError(f"{name}'s edge_weight must hold one number for each edge.")
        return Edges(index[0], index[1], None if weights is None else np.ravel(weights))
    for attribute in ("adj_t", "adj"):
        if (matrix := from_tensor(getattr(store, attribute, None))) is not None:
            adjacency = matrix.T if attribute == "adj_t" else matrix
            if adjacency.shape != shape:
                sizes = " and ".join(f"{size:,}" for size in dict.fromkeys(shape))
                raise InputError(
                    f"{name} has {sizes} nodes, but its {attribute} has shape {matrix.shape}."
                )
            entries = sp.coo_array(adjacency)
            return Edges(entries.row, entries.col, entries.data)
    return None
