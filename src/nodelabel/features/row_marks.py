"""Finds rows that bear a mark of the label: a value that only labelled nodes' rows have.

Such rows were either added once the label was known, as a closing order is, or changed then.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nodelabel.core.labels import Labels
from nodelabel.features.leaks import confined_to_labels
from nodelabel.features.screening import Groups
from nodelabel.support.proportions import g_statistic
from nodelabel.trust.agreement import EXACTLY_KNOWN

_COMMON_VALUES = 8  # of a number, which may be codes
_PURE = 0.9  # of the labelled nodes with a mark are of one class, if it tells of the label
_EVIDENCE = 12  # a G statistic for that share, which chance gives one mark in three thousand
_CHANCE_GAP = 3  # standard errors


class Band(NamedTuple):
    """The numbers from `low` to `high`, or with neither, the empty cells."""

    low: float | None = None
    high: float | None = None

    def holds(self, values: np.ndarray) -> np.ndarray:
        if self.low is None or self.high is None:
            return np.isnan(values)
        return (values >= self.low) & (values <= self.high)


def bands_of(values: np.ndarray, rows: sp.csr_array, groups: Groups) -> list[Band]:
    """The marks that a column of numbers could bear: a gap, a code, or a value beyond all usual."""
    ours, theirs = (values[rows[nodes].indices] for nodes in (groups.sample.nodes, groups.others))
    ours, theirs = ours[~np.isnan(ours)], theirs[~np.isnan(theirs)]
    if not (len(ours) and len(theirs)):
        return [Band()]
    different, counts = np.unique(ours, return_counts=True)
    common = different[np.argsort(-counts, kind="stable")[:_COMMON_VALUES]]
    beyond = ours[ours < theirs.min()], ours[ours > theirs.max()]
    ranges = [(part.min(), part.max()) for part in beyond if len(part)]
    ranges += [(value, value) for value in common]
    return [Band(), *(Band(float(low), float(high)) for low, high in ranges)]


class Marked(NamedTuple):
    marks: np.ndarray  # a mask of those that only labelled nodes have
    rows: np.ndarray  # and of the rows that bear one
    were_added: bool  # if so, cutting these rows mends it; else the column must go


def find_marked(rows: sp.csr_array, marks: sp.csr_array, groups: Groups) -> Marked | None:
    """`rows` is the label's nodes × a table's rows, and `marks` is those × a column's marks."""
    sample, others = groups.sample, groups.others
    if not (len(others) and sample.size):
        return None
    ours = rows[np.r_[sample.nodes, others]]
    by_node = sp.csr_array(ours @ marks > 0, dtype=np.float32)
    labels = Labels(np.arange(sample.size), sample.values, sample.target)
    unlabelled = sample.size + np.arange(len(others))
    found = confined_to_labels(by_node, [1] * marks.shape[1], labels, unlabelled)
    found &= by_node[labels.nodes].sum(0) > by_node[unlabelled].sum(0)
    if not found.any():
        return None
    telling = found & _tell(by_node[labels.nodes], labels)
    found = telling if telling.any() else found
    marked = np.diff(marks[:, found].indptr) > 0
    counts, with_mark = ours.sum(1), ours @ marked
    one_each = np.mean(with_mark[with_mark > 0] == 1) >= _PURE
    if not (telling.any() or one_each):
        return None  # as when only old nodes, or only large ones, have labels
    # Cutting rows that were only changed would leave their nodes with fewer, which tells as much.
    allowed = max(_gap(counts, sample.size), _CHANCE_GAP if one_each else 0)
    were_added = _gap(counts - with_mark, sample.size) <= allowed
    return Marked(found, marked, were_added) if were_added or telling.any() else None


def _gap(counts: np.ndarray, labelled: int) -> float:
    """In standard errors, between the numbers of rows of the first so many nodes and the rest."""
    ours, theirs = np.split(np.log1p(counts), [labelled])
    error = np.sqrt(ours.var() / len(ours) + theirs.var() / len(theirs))
    return float(abs(ours.mean() - theirs.mean()) / max(error, 1e-9))


def _tell(marks: sp.csr_array, labels: Labels) -> np.ndarray:
    """A mask of the marks that are on the labels of one class."""
    ones = np.ones(labels.size)
    hits = (sp.csr_array((ones, (labels.values, labels.nodes))) @ marks).tocoo()
    totals = (ones @ marks)[hits.col]
    shares, usual = hits.data / totals, labels.frequencies[hits.row]
    evidence = g_statistic(shares, totals, usual, EXACTLY_KNOWN)
    telling = (shares >= _PURE) & (shares > usual) & (evidence > _EVIDENCE)
    return np.isin(np.arange(marks.shape[1]), hits.col[telling])
