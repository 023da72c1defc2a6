"""Finds columns that tell much of the known labels, and checks that they tell as much elsewhere.

A mean of the known labels by group, a word that was written once the label was known, or a label
that is spread over several columns gives no single value away. But the classes that such a column
implies fit the labelled neighbours on the labelled nodes alone.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nodelabel.core.labels import Labels
from nodelabel.features.encoder import Blocks, Encoder
from nodelabel.features.terms import TermEncoding
from nodelabel.features.witnesses import Implied, Testimony
from nodelabel.support.proportions import g_statistic
from nodelabel.tables.reader import Input

_FEWEST_LABELS, _SAMPLE = 60, 5000  # of labelled nodes, and of the others
_BINS = 10  # of a number
_STRONG, _NEAR_CERTAIN = 0.4, 0.9  # a column's gain over guessing, as a share of what is possible
_EVIDENCE = 12  # a G statistic that chance gives one column in three thousand
# How much of the labelled nodes' agreement with their neighbours the others must show, for the
# column to be beyond doubt and for it to be kept. One that is near certain is more suspect.
_LIMITS, _NEAR_CERTAIN_LIMITS = (0.6, 0.4), (0.85, 0.65)
_SLIPS = 0.02  # of the labels, on which a column that follows from the label may not
_MANY_GAPS, _GAP_RATIO, _GAP_EVIDENCE = 0.1, 5, 25  # more empty cells: in points, times, and as G
_NO_TERM = -1


class Findings(NamedTuple):
    """Names of columns."""

    refuted: list[str]  # they imply classes that do not fit the neighbours
    doubted: list[str]  # the same, less clearly
    gappy: list[str]  # they are empty on many unlabelled nodes, and on next to no labelled one


class _Terms(NamedTuple):
    """Columns as terms: words, categories and bins of numbers. An entry is a term on a node."""

    names: list[list[str]]  # for each column here, the user's columns that it stands for
    rows: np.ndarray
    columns: np.ndarray
    terms: np.ndarray  # numbered across all columns


def check_strong_columns(
    encoder: Encoder, blocks: Blocks, data: Input, labels: Labels, others: np.ndarray
) -> Findings:
    """`labels` are a sample of the known ones, and `others` are the rows of unlabelled nodes."""
    found, others = Findings([], [], []), others[others < data.listed][:_SAMPLE]
    if min(labels.size, len(others)) < _FEWEST_LABELS or labels.frequencies.max() == 1:
        return found
    first_look = _terms(encoder, blocks, labels, labels.nodes)
    gains = _gains(_implied(first_look, labels, labels.size), labels)
    strong = [first_look.names[column] for column in np.flatnonzero(gains > _STRONG)]
    if not strong:
        return found
    only = {name for names in strong for name in names}
    terms = _terms(encoder, blocks, labels, np.r_[labels.nodes, others], only)
    implied = _implied(terms, labels, labels.size + len(others))
    gains = _gains(implied, labels)
    given = data.labels.among(data.labels.names)
    for column in np.flatnonzero(gains > _STRONG):
        names, (ours, theirs) = terms.names[column], np.split(implied[:, column], [labels.size])
        testimony = Testimony.of(
            data.graph, given, Implied(labels.nodes, ours), Implied(others, theirs)
        )
        near_certain = gains[column] > _NEAR_CERTAIN
        # A column that is often wrong tells less among other classes, with no fault of its own.
        comparable = (near_certain or testimony.same_classes) and not testimony.unreliable
        if comparable and min(testimony.expected.evidence, testimony.evidence_against) > _EVIDENCE:
            doubt, refute = _NEAR_CERTAIN_LIMITS if near_certain else _LIMITS
            if testimony.kept < refute and testimony.reliable:
                found.refuted.extend(names)
            elif testimony.kept < doubt:
                found.doubted.extend(names)
    found.gappy.extend(
        column.name
        for column in data.columns
        if [column.name] in strong and _has_more_gaps(column.values, labels.nodes, others)
    )
    return found


def _terms(
    encoder: Encoder, blocks: Blocks, labels: Labels, rows: np.ndarray, only: set[str] | None = None
) -> _Terms:
    """Of these rows, which start with the labelled ones. Embeddings are passed over."""
    names: list[list[str]] = []
    entries: list[tuple[np.ndarray, np.ndarray]] = []  # each column's rows, and their terms
    following: dict[str, np.ndarray] = {}  # the columns that follow from the label
    example = np.zeros(labels.width, int)
    example[labels.values] = np.arange(labels.size)
    for encodings, matrix in encoder.parts(blocks):
        matrix, end = sp.csc_array(matrix[rows]), 0
        for encoding in encodings:
            start, end = end, end + encoding.size
            has_terms = isinstance(encoding, TermEncoding)
            if (only and encoding.name not in only) or not (has_terms or encoding.size == 1):
                continue
            stored = slice(matrix.indptr[start], matrix.indptr[end])
            places, values = matrix.indices[stored], np.zeros(len(rows))
            if has_terms:
                terms = np.repeat(np.arange(end - start), np.diff(matrix.indptr[start : end + 1]))
                values[places] = 1 + terms
            else:
                values[places] = matrix.data[stored]
                places, terms = np.arange(len(rows)), _binned(values, labels.size)
            names.append([encoding.name])
            entries.append((places, terms))
            known = values[: labels.size]
            if min(np.mean(known != known[0]), _SLIPS) > np.mean(
                known != known[example[labels.values]]
            ):
                following[encoding.name] = values
    if len(following) > 1:  # together, they may spell the label out
        joint = np.unique(np.stack(list(following.values()), 1), axis=0, return_inverse=True)[1]
        names.append(list(following))
        entries.append((np.arange(len(rows)), joint.ravel()))
    if not entries:
        return _Terms([], *np.empty((3, 0), int))
    counts = [len(places) for places, _ in entries]
    firsts = np.cumsum([0, *(terms.max(initial=0) + 1 for _, terms in entries[:-1])])
    places, terms = map(np.concatenate, zip(*entries, strict=True))
    columns = np.repeat(np.arange(len(entries)), counts)
    return _Terms(names, places, columns, terms + firsts[columns])


def _binned(values: np.ndarray, labelled: int) -> np.ndarray:
    """By the quantiles of the first so many. A value that many share gets a bin of its own."""
    edges = np.unique(np.sort(values[:labelled])[labelled // _BINS :: labelled // _BINS])
    return edges.searchsorted(values, "left") + edges.searchsorted(values, "right")


def _implied(terms: _Terms, labels: Labels, count: int) -> np.ndarray:
    """For `count` rows × the columns, the class that the row's most telling term stands for.

    Every other row is judged by the other half of the labels, so that none sees its own.
    """
    best = np.full(count * len(terms.names), _NO_TERM)
    shape = terms.terms.max(initial=0) + 1, labels.width
    for half in range(2):
        judged = terms.rows % 2 == half
        taught = ~judged & (terms.rows < labels.size)
        classes = labels.values[terms.rows[taught]]
        # All classes weigh alike, or a rare one would never be implied.
        table = sp.csr_array((1 / labels.counts[classes], (terms.terms[taught], classes)), shape)
        table = table.tocoo()
        seen = np.bincount(terms.terms[taught], minlength=shape[0])[table.row]
        purity = table.data / np.bincount(table.row, table.data)[table.row] * seen / (seen + 2)
        # One whole number holds both, and sorts by the purity.
        votes = np.full(shape[0], _NO_TERM)
        np.maximum.at(votes, table.row, (1000 * purity).astype(int) * labels.width + table.col)
        cells = terms.rows[judged] * len(terms.names) + terms.columns[judged]
        np.maximum.at(best, cells, votes[terms.terms[judged]])
    implied = np.where(best == _NO_TERM, labels.counts.argmax(), best % labels.width)
    return implied.reshape(count, -1)


def _gains(implied: np.ndarray, labels: Labels) -> np.ndarray:
    """Each column's mean recall beyond guessing, on a scale where 1 is perfect."""
    classes = np.count_nonzero(labels.counts)
    right = implied[: labels.size] == labels.values[:, None]
    recall = np.einsum("i,ij->j", 1 / (classes * labels.counts[labels.values]), right)
    return np.asarray((recall - 1 / classes) / (1 - 1 / classes))


def _has_more_gaps(values: np.ndarray | None, labelled: np.ndarray, others: np.ndarray) -> bool:
    if not isinstance(values, np.ndarray):
        return False
    ours, theirs = (np.isnan(values[rows]).mean() for rows in (labelled, others))
    evidence = g_statistic(ours, len(labelled), theirs, len(others))
    return bool(theirs > max(ours + _MANY_GAPS, _GAP_RATIO * ours) and evidence > _GAP_EVIDENCE)
