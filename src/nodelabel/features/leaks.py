"""Finds the features that exist only where the label does, as those made from it do.

Such a feature has one value on all the nodes that are to be predicted. It cannot tell them apart,
yet it would draw the fit, and the estimate, away from what can.
"""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from nodelabel.core.labels import Labels
from nodelabel.core.matrices import Matrix
from nodelabel.support.proportions import g_statistic

_STRAYS = 0.02  # unlabelled nodes that may have the feature, for each labelled one that has it
_EVIDENCE = 25  # a G statistic that chance gives one feature in two million
_TYPICAL_ROWS = 15  # whose median is the value that most unlabelled nodes have, if there is one
# A first look takes so many unlabelled rows for each stray that is allowed, and some more.
_ROWS_PER_STRAY, _EXTRA_ROWS = 5, 100


def confined_to_labels(
    matrix: Matrix, sizes: Sequence[int], labels: Labels, others: np.ndarray
) -> np.ndarray:
    """A mask of the matrix's features, which come from columns with so many features each.

    `others` are the rows of the unlabelled nodes, of which the first are a fair sample.
    """
    typical = matrix[others[:_TYPICAL_ROWS]]
    typical = typical if isinstance(typical, np.ndarray) else typical.toarray()
    usual = np.quantile(typical, 0.5, axis=0, method="lower")  # a median that is one of the values
    # Most features soon vary on too many unlabelled nodes, which spares a pass over them all.
    limit = _STRAYS * labels.size
    first_look = others[: int(_ROWS_PER_STRAY * limit) + _EXTRA_ROWS]
    suspects = np.flatnonzero(_unusual(matrix[first_look], usual) <= limit)
    leaks = np.zeros(matrix.shape[1], bool)
    if not len(suspects):
        return leaks
    matrix = matrix[:, suspects]
    usual = usual[suspects]
    on_labelled = _unusual(matrix[labels.nodes], usual)
    on_others = _unusual(matrix[others], usual)
    confined = (on_labelled > 0) & (on_others <= _STRAYS * on_labelled)
    suspects = suspects[confined]
    on_labelled = on_labelled[confined]
    on_others = on_others[confined]
    marks = _marks(matrix[labels.nodes][:, confined], usual[confined])

    def beyond_chance(labelled: np.ndarray, unlabelled: np.ndarray) -> np.ndarray:
        share = labelled / labels.size
        other = unlabelled / len(others)
        return (share > other) & (g_statistic(share, labels.size, other, len(others)) > _EVIDENCE)

    def together(group: np.ndarray) -> bool:
        labelled = np.count_nonzero(marks[:, group].sum(1))
        return bool(beyond_chance(np.asarray(labelled), on_others[group].sum()))

    found = beyond_chance(on_labelled, on_others)
    # Rare features are judged together: those of one column, and those that each mark one class.
    columns = np.repeat(np.arange(len(sizes)), sizes)[suspects]
    whole = np.flatnonzero(np.bincount(columns, minlength=len(sizes)) == sizes)
    for column in whole[np.asarray(sizes)[whole] > 1]:
        found[columns == column] |= together(columns == column)
    indicators = _class_indicators(marks, labels)
    found[indicators] |= together(indicators)
    leaks[suspects[found]] = True
    return leaks


def _marks(matrix: Matrix, usual: np.ndarray) -> sp.csc_array:
    """Ones where a feature differs from its usual value."""
    if isinstance(matrix, np.ndarray):
        return sp.csc_array(matrix != usual, dtype=np.int32)
    filled = np.flatnonzero(usual)  # few, in a sparse matrix
    parts = [matrix[:, usual == 0] != 0, sp.csc_array(matrix[:, filled].toarray() != usual[filled])]
    order = np.argsort(np.r_[np.flatnonzero(usual == 0), filled])
    return sp.hstack(parts, format="csc", dtype=np.int32)[:, order]


def _unusual(matrix: Matrix, usual: np.ndarray) -> np.ndarray:
    """How many rows differ from each feature's usual value."""
    if isinstance(matrix, np.ndarray):
        return np.count_nonzero(matrix != usual, axis=0)
    return np.asarray(_marks(matrix, usual).sum(0))


def _class_indicators(marks: sp.csc_array, labels: Labels) -> np.ndarray:
    """A mask of the features that mark all the labels of one class, and no others."""
    ones = np.ones(labels.size, np.int32)
    classes = sp.csr_array((ones, (labels.values, np.arange(labels.size))))
    hits = (classes @ marks).tocoo()
    exact = (hits.data == labels.counts[hits.row]) & (hits.data == marks.sum(0)[hits.col])
    return np.isin(np.arange(marks.shape[1]), hits.col[exact])
