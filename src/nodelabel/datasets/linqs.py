"""A data set from the LINQS files."""

from pathlib import Path

import numpy as np

from nodelabel.core.adjacency import from_edges
from nodelabel.datasets.dataset import Dataset
from nodelabel.errors import InputError
from nodelabel.tables.formats.linqs import member, parse_content


def read(path: Path) -> Dataset:
    """An id that only the edges name becomes a node without features or label."""
    content = parse_content(*member(path, ".content"))
    source, text = member(path, ".cites")
    rows = {node: row for row, node in enumerate(content.ids)}
    if len(rows) < len(content.ids):
        twice = next(node for row, node in enumerate(content.ids) if rows[node] != row)
        raise InputError(f"{path}: the id {twice!r} has more than one row.")
    pairs = []
    for number, line in enumerate(text.splitlines(), 1):
        if len(ends := line.split()) == 2:
            pairs.append([rows.setdefault(end, len(rows)) for end in ends])
        elif ends:
            raise InputError(f"{source}, line {number}: expected two ids, found {len(ends)}.")
    given = np.array(content.labels + [""] * (len(rows) - len(content.ids)))
    labels = np.full(len(rows), -1)
    known = given != ""
    names, codes = np.unique(given[known], return_inverse=True)
    labels[known] = codes
    content.features.resize((len(rows), content.features.shape[1]))
    sources, targets = np.array(pairs, int).reshape(-1, 2).T
    adjacency = from_edges(sources, targets, size=len(rows))
    ids = np.array(list(rows))
    return Dataset(path.stem, content.features, adjacency, labels, class_names=names, ids=ids)
