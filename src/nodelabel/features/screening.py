"""Puts encoded columns through all the checks for leaks, and says what they found."""

from typing import NamedTuple

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.features.encoder import Blocks, Encoder
from nodelabel.features.giveaways import Verdict, giveaways
from nodelabel.features.label_means import holds_means
from nodelabel.features.leaks import confined_to_labels
from nodelabel.features.strong import check_strong_columns
from nodelabel.support.hashing import lowest
from nodelabel.tables.reader import Input
from nodelabel.tables.table import MANY_NAMES, shortlist

Kept = dict[str, np.ndarray]  # for each column that leaks, a mask of the features to keep

_LABEL_SAMPLE = 2000  # labels that judge a single column; more would cost time for each column
_DANGLING = 0.25  # of all nodes; fewer without a row are loose ends, and not the job
_UNCHECKED = (
    "the column {!r} alone gives the known labels away, and the edges cannot confirm that it is as "
    "true of the other nodes"
)
_DOUBTED = (
    "the column {!r} tells much of the known labels, but fits the neighbours less on the other "
    "nodes, as when it was made from the label (see --ignore)"
)
_GAPPY = (
    "the column {!r} tells much of the known labels, but is empty far more often on the other "
    "nodes (see --ignore)"
)


class Groups(NamedTuple):
    """The nodes that are compared."""

    labels: Labels  # of those that have a row
    sample: Labels
    others: np.ndarray  # the rows of unlabelled ones, of which the first are a fair sample

    @classmethod
    def of(cls, data: Input) -> "Groups":
        labels = data.labels.as_classes()
        labels = labels.subset(labels.nodes < data.listed)
        sample = labels.subset(lowest(data.id_hashes[labels.nodes], _LABEL_SAMPLE))
        return cls(labels, sample, _to_be_predicted(data))


def _to_be_predicted(data: Input) -> np.ndarray:
    """The unlabelled nodes whose columns count, by their hashes: those with a row, if any has."""
    rows = np.delete(np.arange(data.graph.size), data.labels.rows)
    if (rows < data.listed).any() or len(rows) < _DANGLING * data.graph.size:
        rows = rows[rows < data.listed]
    return rows[np.argsort(data.id_hashes[rows])]


def confined(encoder: Encoder, blocks: Blocks, groups: Groups, notes: list[str]) -> Kept:
    """Finds the features that only labelled nodes have."""
    labels, _, others = groups
    if not len(others) or not labels.size:
        return {}
    kept = {}
    for encodings, matrix in encoder.parts(blocks):
        sizes = [encoding.size for encoding in encodings]
        leaks = confined_to_labels(matrix, sizes, labels, others)
        by_column = np.split(leaks, np.cumsum(sizes)[:-1])
        for encoding, mask in zip(encodings, by_column, strict=True):
            if mask.any():
                kept[encoding.name] = ~mask
    whole = [name for name, mask in kept.items() if not mask.any()]
    partly = [name for name, mask in kept.items() if mask.any()]
    for names, what in (whole, ""), (partly, "some values of "):
        if names:
            notes.append(
                f"Left out as found only on labelled nodes, like a column made from the label: "
                f"{what}{shortlist(names, MANY_NAMES)}."
            )
    return kept


def counted(encoder: Encoder, data: Input, notes: list[str]) -> Kept:
    """Finds the columns that hold a mean of the known labels, by some group."""
    labels = data.labels.under(data.labels.target(data.size), data.size)
    labels = labels.subset(labels.nodes < data.listed)
    single = {encoding.name for encoding in encoder.numeric if encoding.width == encoding.size == 1}
    names = [
        column.name
        for column in data.columns
        if column.name in single
        and isinstance(column.values, np.ndarray)
        and holds_means(column.values[labels.nodes, 0], labels)
    ]
    if names:
        notes.append(f"Left out as counted from the known labels: {shortlist(names, MANY_NAMES)}.")
    return {name: np.zeros(1, bool) for name in names}


def misleading(
    encoder: Encoder, blocks: Blocks, data: Input, groups: Groups, notes: list[str]
) -> tuple[Kept, list[str]]:
    """Finds the columns that tell of the known labels, but not so of the others.

    With them come the reasons, if any, why held-out labels may say nothing of the other nodes.
    """
    _, sample, others = groups
    verdicts = giveaways(encoder, blocks, data, labels=sample, others=others)
    strong = check_strong_columns(encoder, blocks, data, labels=sample, others=others)
    verdicts |= dict.fromkeys(strong.refuted, Verdict.REFUTED)

    def columns_with(verdict: Verdict) -> list[str]:
        return [column.name for column in data.columns if verdicts.get(column.name) is verdict]

    refuted = columns_with(Verdict.REFUTED)
    unchecked = columns_with(Verdict.OPEN)
    if refuted:
        notes.append(
            f"Left out as made from the label: {shortlist(refuted, MANY_NAMES)}. What is there "
            "tells of the known labels, but on the other nodes does not fit the neighbours as "
            "labels do."
        )
    notes += [
        f"The column {name!r} alone gives the label away. If it was made from the label, leave it "
        f"out with --ignore {name!r}."
        for name in unchecked + columns_with(Verdict.CONFIRMED)
    ]
    doubts = [_UNCHECKED.format(name) for name in unchecked]
    doubts += [_DOUBTED.format(name) for name in strong.doubted if name not in refuted]
    doubts += [_GAPPY.format(name) for name in strong.gappy if name not in refuted]
    kept = {
        encoding.name: np.zeros(encoding.size, bool)
        for encoding in encoder.encodings
        if encoding.name in refuted
    }
    return kept, doubts
