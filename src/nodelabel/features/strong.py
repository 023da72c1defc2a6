"""Finds columns that tell much of the known labels, and checks that they tell as much elsewhere.

A mean of the known labels by group, a word that was written once the label was known, or a label
that is spread over several columns gives no single value away. But the classes that such a column
implies fit the labelled neighbours on the labelled nodes alone.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nodelabel.core.labels import Labels
from nodelabel.features.encoded_columns import encoded_columns
from nodelabel.features.encoder import Blocks, Encoder
from nodelabel.features.witnesses import Implied, Testimony
from nodelabel.support.proportions import g_statistic
from nodelabel.tables.reader import Input

_FEWEST_LABELS = 60  # and as many other nodes; each half of the labels must teach the other
_SAMPLE = 5000  # unlabelled nodes whose neighbours are asked; this bounds the time
_BINS = 10  # of a number: its deciles
# A column's gain over guessing, as a fraction of what is possible.
_STRONG = 0.4  # from here on it can sway a fit, and is worth checking
_NEAR_CERTAIN = 0.9  # from here on it is nearly the label itself
_EVIDENCE = 12  # a G statistic that chance gives one column in three thousand
_SLIPS = 0.02  # of the labels, on which a column that follows from the label may not
# A column is empty far more often on the other nodes only if all three say so.
_MANY_GAPS = 0.1  # the difference of the two shares
_GAP_RATIO = 5  # their ratio
_GAP_EVIDENCE = 25  # a G statistic of five deviations
_UNSEEN_ROWS = 2  # added to a term's count, so that a term seen once is not taken for certain
_PURITY_STEPS = 1000  # purities are rounded to whole numbers, to share one with the class
_NO_TERM = -1  # below every vote, so that any term wins over it


class _Limits(NamedTuple):
    """How much of the labelled nodes' agreement with their neighbours the others must show."""

    beyond_doubt: float
    kept: float


_LIMITS = _Limits(beyond_doubt=0.6, kept=0.4)
_NEAR_CERTAIN_LIMITS = _Limits(beyond_doubt=0.85, kept=0.65)  # such a column is more suspect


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
    found = Findings(refuted=[], doubted=[], gappy=[])
    others = others[others < data.listed][:_SAMPLE]
    if min(labels.size, len(others)) < _FEWEST_LABELS or labels.frequencies.max() == 1:
        return found
    first_look = _terms(encoder, blocks, labels, labels.nodes)
    gains = _gains(_implied(first_look, labels, labels.size), labels)
    strong = [first_look.names[column] for column in np.flatnonzero(gains > _STRONG)]
    if not strong:
        return found
    only = {name for names in strong for name in names}
    terms = _terms(encoder, blocks, labels, rows=np.r_[labels.nodes, others], only=only)
    implied = _implied(terms, labels, labels.size + len(others))
    gains = _gains(implied, labels)
    given = data.labels.as_classes()
    for column in np.flatnonzero(gains > _STRONG):
        names = terms.names[column]
        ours, theirs = np.split(implied[:, column], [labels.size])
        testimony = Testimony.of(
            data.graph, given, labelled=Implied(labels.nodes, ours), others=Implied(others, theirs)
        )
        near_certain = gains[column] > _NEAR_CERTAIN
        # A column that is often wrong tells less among other classes, with no fault of its own.
        comparable = (near_certain or testimony.same_classes) and not testimony.unreliable
        if comparable and min(testimony.expected.evidence, testimony.evidence_against) > _EVIDENCE:
            limits = _NEAR_CERTAIN_LIMITS if near_certain else _LIMITS
            if testimony.kept < limits.kept and testimony.reliable:
                found.refuted.extend(names)
            elif testimony.kept < limits.beyond_doubt:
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
    example = np.zeros(labels.width, int)  # one labelled row of each class
    example[labels.values] = np.arange(labels.size)
    for column in encoded_columns(encoder, blocks, rows, only):
        if not column.has_terms and column.encoding.size != 1:
            continue
        values = column.values()
        names.append([column.encoding.name])
        if column.has_terms:
            entries.append((column.rows(), column.terms()))
        else:
            entries.append((np.arange(len(rows)), _binned(values, labels.size)))
        known = values[: labels.size]
        varying = np.mean(known != known[0])
        unlike_their_class = np.mean(known != known[example[labels.values]])
        if unlike_their_class < min(varying, _SLIPS):
            following[column.encoding.name] = values
    if len(following) > 1:  # together, they may spell the label out
        together = np.stack(list(following.values()), axis=1)
        _, combinations = np.unique(together, axis=0, return_inverse=True)
        names.append(list(following))
        entries.append((np.arange(len(rows)), combinations.ravel()))
    return _joined(names, entries)


def _joined(names: list[list[str]], entries: list[tuple[np.ndarray, np.ndarray]]) -> _Terms:
    """From each column's rows and terms, which it numbers from 0."""
    if not entries:
        nothing = np.empty(0, int)
        return _Terms(names=[], rows=nothing, columns=nothing, terms=nothing)
    rows, terms = zip(*entries, strict=True)
    vocabulary_sizes = [own.max(initial=0) + 1 for own in terms]
    first_terms = np.cumsum([0, *vocabulary_sizes[:-1]])
    columns = np.repeat(np.arange(len(entries)), [len(own) for own in rows])
    return _Terms(
        names=names,
        rows=np.concatenate(rows),
        columns=columns,
        terms=np.concatenate(terms) + first_terms[columns],
    )


def _binned(values: np.ndarray, labelled: int) -> np.ndarray:
    """By the quantiles of the first so many. A value that many share gets a bin of its own."""
    per_bin = labelled // _BINS
    edges = np.unique(np.sort(values[:labelled])[per_bin::per_bin])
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
        totals = np.bincount(table.row, weights=table.data)[table.row]
        purity = table.data / totals * seen / (seen + _UNSEEN_ROWS)
        # One whole number holds both, and sorts by the purity.
        votes = np.full(shape[0], _NO_TERM)
        steps = (_PURITY_STEPS * purity).astype(int)
        np.maximum.at(votes, table.row, steps * labels.width + table.col)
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
    ours = np.isnan(values[labelled]).mean()
    theirs = np.isnan(values[others]).mean()
    evidence = g_statistic(ours, len(labelled), theirs, len(others))
    return bool(theirs > max(ours + _MANY_GAPS, _GAP_RATIO * ours) and evidence > _GAP_EVIDENCE)
