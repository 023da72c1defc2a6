"""Finds columns that give the label away on their own."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.problem import Labels
from nodelabel.tables.reader import Input
from nodelabel.tables.workspace import Workspace

_SAMPLE, _FEWEST = 1000, 10


def giveaways(space: Workspace, data: Input, labels: Labels) -> list[str]:
    labels = labels.subset(labels.nodes < data.listed)
    labels = labels.subset(np.sort(np.argsort(data.id_hashes[labels.nodes])[:_SAMPLE]))
    if len(labels.nodes) < _FEWEST or labels.shares.max() == 1:
        return []
    names, chosen = [], ", ".join(map(str, labels.nodes))
    for column in data.columns:
        if column.role in ("category", "text"):
            texts = space.rows(
                f"select folded({column.text}) from {data.relation} where rowid in ({chosen}) "
                f"order by rowid"
            )
            values = np.unique([text or "" for (text,) in texts], return_inverse=True)[1]
        elif column.values is not None and column.values.shape[1] == 1:
            matrix: Any = column.values
            if sp.issparse(matrix) and labels.count > 2 and (matrix.data == 1).all():
                continue  # two values cannot tell three classes apart
            dense = matrix.toarray() if sp.issparse(matrix) else matrix
            values = dense[labels.nodes, 0]
        else:
            continue
        if _predicts(values, labels, ordered=column.values is not None):
            names.append(column.name)
    return names


def _predicts(values: np.ndarray, labels: Labels, ordered: bool) -> bool:
    """Whether a node's label is almost always that of the nodes with the same or the next value."""
    order = np.argsort(values, kind="stable")
    tied, changes = np.diff(values[order]) == 0, np.diff(labels.codes[order]) != 0
    slack = 0.02 * (1 - labels.shares.max()) * len(values)
    if changes[tied].sum() > slack:
        return False
    classes = np.count_nonzero(labels.shares)
    return bool(
        tied.mean() > 0.7
        or (ordered and len(values) >= 5 * classes and changes.sum() < classes + slack)
    )
