"""Graphs in the gnn-benchmark layout: CSR parts ``adj_*`` and ``attr_*``, and ``labels``."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import Matrix, checked_csr
from nodelabel.errors import InputError


class LabelledGraph(NamedTuple):
    adjacency: sp.csr_array
    features: Matrix | None
    labels: np.ndarray  # a position in `class_names` for each node, or -1
    class_names: np.ndarray


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Its arrays by name. One that is missing or malformed is reported as the file's fault."""
    try:
        with path.open("rb") as file:
            yield np.lib.npyio.NpzFile(file, allow_pickle=False)
    except KeyError as error:
        raise InputError(
            f"{path}: {error.args[0]}. It needs adj_data, adj_indices, adj_indptr, adj_shape and "
            f"labels."
        ) from error
    except (ValueError, BadZipFile) as error:
        raise InputError(f"{path} is not a readable .npz graph: {error}") from error


def graph_in(arrays: Any) -> LabelledGraph:
    def matrix(prefix: str) -> sp.csr_array:
        parts = tuple(arrays[f"{prefix}_{part}"] for part in ("data", "indices", "indptr"))
        return checked_csr(sp.csr_array(parts, tuple(arrays[f"{prefix}_shape"])), prefix)

    adjacency = matrix("adj")
    given = arrays["labels"]
    features = matrix("attr") if "attr_data" in arrays else arrays.get("attr_matrix")
    size = adjacency.shape[0]
    if given.shape != (size,):
        raise ValueError(f"labels has shape {given.shape}, but there are {size:,} nodes.")
    known = (given != -1) & (given == given)  # only NaN differs from itself; labels may be text
    names, codes = np.unique(given[known], return_inverse=True)
    labels = np.full(size, -1)
    labels[known] = codes
    return LabelledGraph(adjacency, features, labels, names)
