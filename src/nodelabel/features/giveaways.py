"""Finds columns that give the label away on their own, and asks the graph if they are true.

Such a column may be a fine feature. Or it was set from the label where that is known, and means
something else on the other nodes; held-out labels cannot tell the two apart.
"""

from enum import Enum, auto

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.features.encoded_columns import EncodedColumn, encoded_columns
from nodelabel.features.encoder import Blocks, Encoder
from nodelabel.features.witnesses import Implied, Testimony
from nodelabel.tables.reader import Input

_FEWEST_LABELS = 10  # with fewer, a column may fit them all by chance
_SAMPLE = 5000  # unlabelled nodes whose neighbours are asked; this bounds the time
_MOSTLY_TIED = 0.7  # of the values repeat, so that their agreement is evidence on its own
_LABELS_PER_CLASS = 5  # with fewer, sorted numbers may set the classes apart by chance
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
    found = {
        column.encoding.name
        for column in encoded_columns(encoder, blocks, labels.nodes)
        if _has_single_values(column)
        and _predicts(column.values(), labels, ordered=not column.has_terms)
    }
    if not found or not len(others):
        return dict.fromkeys(found, Verdict.CONFIRMED)
    return {
        column.encoding.name: _verdict(column.values(), data, labels, others)
        for column in encoded_columns(encoder, blocks, np.arange(data.listed), only=found)
        if _has_single_values(column)
    }


def _has_single_values(column: EncodedColumn) -> bool:
    """Whether a node has one category or one number in it, and not a text or a list."""
    if column.has_terms:
        return column.encoding.role == "category"
    return column.encoding.size == 1


def _predicts(values: np.ndarray, labels: Labels, ordered: bool) -> bool:
    """Whether a node's label is almost always that of the nodes with the same or the next value."""
    order = np.argsort(values, kind="stable")
    tied = np.diff(values[order]) == 0
    changes = np.diff(labels.values[order]) != 0
    slack = _MISTAKES * (1 - labels.frequencies.max()) * len(values)
    if changes[tied].sum() > slack:
        return False
    if tied.mean() > _MOSTLY_TIED:
        return True
    classes = np.count_nonzero(labels.frequencies)
    one_run_per_class = changes.sum() < classes + slack
    return bool(ordered and len(values) >= _LABELS_PER_CLASS * classes and one_run_per_class)


def _verdict(values: np.ndarray, data: Input, labels: Labels, others: np.ndarray) -> Verdict:
    """Whether the classes that the column implies fit their labelled neighbours, as labels do."""
    order = np.argsort(values[labels.nodes], kind="stable")
    known = values[labels.nodes][order]
    midpoints = (known[1:] + known[:-1]) / 2
    nearest = np.searchsorted(midpoints, values)  # the labelled node with the closest value
    implied = labels.values[order][nearest]
    given = data.labels.as_classes()
    others = others[others < data.listed][:_SAMPLE]
    testimony = Testimony.of(
        data.graph,
        given,
        labelled=Implied(labels.nodes, labels.values),
        others=Implied(others, implied[others]),
    )
    if testimony.kept < _CONFIRMING and testimony.evidence_against > _EVIDENCE:
        refuted = testimony.kept < _REFUTING and not testimony.unreliable
        return Verdict.REFUTED if refuted else Verdict.OPEN
    return Verdict.CONFIRMED if testimony.found.evidence > _EVIDENCE else Verdict.OPEN
