"""A data set, with its splits, from a file in the gnn-benchmark layout."""

from pathlib import Path
from typing import Any

import numpy as np

from nodelabel.datasets.dataset import Dataset, Split
from nodelabel.tables.formats.npz import graph_in, opened

_PARTS = ("train", "val", "test")  # as the arrays' names have them, in the order of `Split`


def read(path: Path) -> Dataset:
    with opened(path) as arrays:
        adjacency, features, labels, names = graph_in(arrays)
        splits = _splits(arrays, len(labels))
        return Dataset(path.stem, features, adjacency, labels, splits=splits, class_names=names)


def _splits(arrays: Any, size: int) -> dict[str, list[Split]]:
    splits = {}
    if "idx_train" in arrays:
        indices = [arrays[f"idx_{part}"] for part in _PARTS]
        splits["public"] = [Split.of(size, *indices)]
    elif "train_masks" in arrays:
        masks = [arrays[f"{part}_masks"].astype(bool) for part in _PARTS]  # each splits × nodes
        splits["public"] = list(map(Split, *masks))
    nothing = np.zeros(size, bool)
    for kind in ("few", "many"):
        if f"known_{kind}" in arrays:
            known = arrays[f"known_{kind}"].astype(bool)
            splits[kind] = [Split(train=mask, validation=nothing, test=~mask) for mask in known]
    return splits
