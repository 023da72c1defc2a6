"""A data set, with its splits, from a file in the gnn-benchmark layout."""

from pathlib import Path
from typing import Any

import numpy as np

from nodelabel.datasets.dataset import Dataset, Split
from nodelabel.tables.formats.npz import graph_in, opened


def read(path: Path) -> Dataset:
    with opened(path) as arrays:
        adjacency, features, labels, names = graph_in(arrays)
        return Dataset(path.stem, features, adjacency, labels, _splits(arrays, len(labels)), names)


def _splits(arrays: Any, size: int) -> dict[str, list[Split]]:
    splits, nothing = {}, np.zeros(size, bool)
    if "idx_train" in arrays:
        splits["public"] = [
            Split.of(size, *(arrays[f"idx_{part}"] for part in ("train", "val", "test")))
        ]
    elif "train_masks" in arrays:
        masks = (arrays[f"{part}_masks"].astype(bool) for part in ("train", "val", "test"))
        splits["public"] = list(map(Split, *masks))
    for kind in ("few", "many"):
        if f"known_{kind}" in arrays:
            splits[kind] = [
                Split(mask, nothing, ~mask) for mask in arrays[f"known_{kind}"].astype(bool)
            ]
    return splits
