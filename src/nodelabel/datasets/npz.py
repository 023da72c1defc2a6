"""Graphs in the gnn-benchmark layout: CSR parts ``adj_*`` and ``attr_*``, and ``labels``."""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import checked_csr
from nodelabel.datasets.dataset import Dataset, Split
from nodelabel.errors import InputError


def read(path: Path) -> Dataset:
    try:
        with path.open("rb") as file:
            return _dataset(path.stem, np.lib.npyio.NpzFile(file, allow_pickle=False))
    except KeyError as error:
        raise InputError(
            f"{path}: {error.args[0]}. It needs adj_data, adj_indices, adj_indptr, adj_shape and "
            f"labels."
        ) from error
    except (ValueError, BadZipFile) as error:
        raise InputError(f"{path} is not a readable .npz graph: {error}") from error


def _dataset(name: str, arrays: Any) -> Dataset:
    def matrix(prefix: str) -> sp.csr_array:
        parts = tuple(arrays[f"{prefix}_{part}"] for part in ("data", "indices", "indptr"))
        return checked_csr(sp.csr_array(parts, tuple(arrays[f"{prefix}_shape"])), prefix)

    adjacency, given = matrix("adj"), arrays["labels"]
    features = matrix("attr") if "attr_data" in arrays else arrays.get("attr_matrix")
    size = adjacency.shape[0]
    if given.shape != (size,):
        raise ValueError(f"labels has shape {given.shape}, but there are {size:,} nodes.")
    known, labels = (given != -1) & (given == given), np.full(size, -1)
    names, labels[known] = np.unique(given[known], return_inverse=True)

    splits, nothing = {}, np.zeros(size, bool)
    if "idx_train" in arrays:
        splits["public"] = [Split.of(size, *(arrays[f"idx_{p}"] for p in ("train", "val", "test")))]
    elif "train_masks" in arrays:
        masks = (arrays[f"{part}_masks"].astype(bool) for part in ("train", "val", "test"))
        splits["public"] = list(map(Split, *masks))
    for kind in ("few", "many"):
        if f"known_{kind}" in arrays:
            splits[kind] = [Split(m, nothing, ~m) for m in arrays[f"known_{kind}"].astype(bool)]
    return Dataset(name, features, adjacency, labels, splits, names)
