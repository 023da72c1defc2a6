"""Finds columns that give the label away on their own, and asks the graph if they are true.

Such a column may be a fine feature. Or it was set from the label where that is known, and means
something else on the other nodes; held-out labels cannot tell the two apart.
"""

from collections.abc import Iterator
from enum import Enum, auto

import numpy as np
import scipy.sparse as sp

from nodelabel.core.labels import Labels
from nodelabel.features.encoder import Blocks, Encoder
from nodelabel.features.witnesses import Implied, Testimony
from nodelabel.tables.reader import Input

_FEWEST_LABELS, _SAMPLE = 10, 5000
_MISTAKES = 0.02  # of those that guessing the commonest class would make
_EVIDENCE = 9  # a G statistic of three deviations
# How much of the labelled nodes' agreement with their neighbours the other nodes must show.
_CONFIRMING, _REFUTING = 0.85, 0.5


class Verdict(Enum):
    CONFIRMED = auto()
    REFUTED = auto()
    OPEN = auto()


def giveaways(
    encoder: Encoder, blocks: Blocks, data: Input, labels: Labels, others: np.ndarray
) -> dict[str, Verdict]:
    """`labels` are a sample of the known ones, and `others` are the rows of unlabelled nodes."""
    if labels.size < _FEWEST_LABELS or labels.frequencies.max() == 1:
        return {}
    columns = _single_values(encoder, blocks, labels.nodes)
    found = {name for name, ordered, values in columns if _predicts(values, labels, ordered)}
    if not found or not len(others):
        return dict.fromkeys(found, Verdict.CONFIRMED)
    everywhere = _single_values(encoder, blocks, np.arange(data.listed), found)
    return {name: _verdict(values, data, labels, others) for name, _, values in everywhere}


def _single_values(
    encoder: Encoder, blocks: Blocks, rows: np.ndarray, only: set[str] | None = None
) -> Iterator[tuple[str, bool, np.ndarray]]:
    """Each column that has one value a node: its name, whether it is ordered, and the values."""
    for encodings, matrix in encoder.parts(blocks):
        matrix, end = sp.csc_array(matrix[rows]), 0
        for encoding in encodings:
            start, end = end, end + encoding.size
            ordered = encoding.role != "category"
            if ordered and (encoding.size > 1 or encoding.role in ("text", "tags")):
                continue
            if only is None or encoding.name in only:
                entries = slice(matrix.indptr[start], matrix.indptr[end])
                terms = np.repeat(np.arange(end - start), np.diff(matrix.indptr[start : end + 1]))
                values = np.zeros(len(rows))
                values[matrix.indices[entries]] = matrix.data[entries] if ordered else 1 + terms
                yield encoding.name, ordered, values


def _predicts(values: np.ndarray, labels: Labels, ordered: bool) -> bool:
    """Whether a node's label is almost always that of the nodes with the same or the next value."""
    order = np.argsort(values, kind="stable")
    tied, changes = np.diff(values[order]) == 0, np.diff(labels.values[order]) != 0
    slack = _MISTAKES * (1 - labels.frequencies.max()) * len(values)
    if changes[tied].sum() > slack:
        return False
    classes = np.count_nonzero(labels.frequencies)
    return bool(
        tied.mean() > 0.7
        or (ordered and len(values) >= 5 * classes and changes.sum() < classes + slack)
    )


def _verdict(values: np.ndarray, data: Input, labels: Labels, others: np.ndarray) -> Verdict:
    """Whether the classes that the column implies fit their labelled neighbours, as labels do."""
    order = np.argsort(values[labels.nodes], kind="stable")
    known = values[labels.nodes][order]
    implied = labels.values[order][np.searchsorted((known[1:] + known[:-1]) / 2, values)]
    given = data.labels.among(data.labels.names)
    others = others[others < data.listed][:_SAMPLE]
    testimony = Testimony.of(
        data.graph, given, Implied(labels.nodes, labels.values), Implied(others, implied[others])
    )
    if testimony.kept < _CONFIRMING and testimony.evidence_against > _EVIDENCE:
        refuted = testimony.kept < _REFUTING and not testimony.unreliable
        return Verdict.REFUTED if refuted else Verdict.OPEN
    return Verdict.CONFIRMED if testimony.found.evidence > _EVIDENCE else Verdict.OPEN
