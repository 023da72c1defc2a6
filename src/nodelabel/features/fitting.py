"""Fits the encoder for training, and leaves out what the labels show to be misleading."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.errors import InputError
from nodelabel.features.codes import with_codes_as_categories
from nodelabel.features.embeddings import NO_TEXT
from nodelabel.features.encoder import Blocks, Encoder
from nodelabel.features.giveaways import Verdict, giveaways
from nodelabel.features.leaks import confined_to_labels
from nodelabel.features.strong import check_strong_columns
from nodelabel.features.terms import MOST_NGRAMS, MOST_NGRAMS_BESIDE_EDGES, fit_terms, ids_are_wordy
from nodelabel.support.hashing import lowest
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import ID_COLUMN, Input
from nodelabel.tables.table import MANY_NAMES, shortlist
from nodelabel.tables.workspace import Workspace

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


class Encoded(NamedTuple):
    encoder: Encoder
    nodes: Nodes
    doubt: str | None  # why held-out labels may say nothing of the other nodes


def fit_features(
    space: Workspace, data: Input, options: ReadOptions, guess_id_text: bool = False
) -> Encoded:
    labels = data.labels.among(data.labels.names)
    labels = labels.subset(labels.nodes < data.listed)
    sample = labels.subset(lowest(data.id_hashes[labels.nodes], _LABEL_SAMPLE))
    others = _to_be_predicted(data)

    data = with_codes_as_categories(space, data, sample, list(options.roles))
    most_ngrams = MOST_NGRAMS_BESIDE_EDGES if data.graph.has_edges else MOST_NGRAMS
    encoder = Encoder.fit(space, data, options.embed, most_ngrams)
    if options.embed and not encoder.embedding:
        raise InputError(NO_TEXT)
    if guess_id_text and options.id_as_text is None and encoder.roles and ids_are_wordy(space):
        space.notes.append(
            "The ids share words, so they were used as text too (see --no-id-as-text)."
        )
        data = replace(data, columns=[*data.columns, ID_COLUMN])
        encoder.terms = fit_terms(space, [ID_COLUMN], data.relation, data.listed) + encoder.terms

    blocks = encoder.blocks(space, data)
    if kept := _without_leaks(space, encoder, blocks, labels=labels, others=others):
        encoder = encoder.keeping(space, data, kept)
        blocks = encoder.blocks(space, data)
    verdicts = giveaways(encoder, blocks, data, labels=sample, others=others)
    strong = check_strong_columns(encoder, blocks, data, labels=sample, others=others)
    verdicts |= dict.fromkeys(strong.refuted, Verdict.REFUTED)

    def columns_with(verdict: Verdict) -> list[str]:
        return [column.name for column in data.columns if verdicts.get(column.name) is verdict]

    refuted = columns_with(Verdict.REFUTED)
    unchecked = columns_with(Verdict.OPEN)
    confirmed = columns_with(Verdict.CONFIRMED)
    if refuted:
        space.notes.append(
            f"Left out as made from the label: {shortlist(refuted, MANY_NAMES)}. What is there "
            "tells of the known labels, but on the other nodes does not fit the neighbours as "
            "labels do."
        )
        kept = {
            encoding.name: np.zeros(encoding.size, bool)
            for encoding in encoder.encodings
            if encoding.name in refuted
        }
        encoder = encoder.keeping(space, data, kept)
        blocks = encoder.blocks(space, data)
    space.notes += [
        f"The column {name!r} alone gives the label away. If it was made from the label, leave it "
        f"out with --ignore {name!r}."
        for name in unchecked + confirmed
    ]
    doubts = [_UNCHECKED.format(name) for name in unchecked]
    doubts += [_DOUBTED.format(name) for name in strong.doubted if name not in refuted]
    doubts += [_GAPPY.format(name) for name in strong.gappy if name not in refuted]
    return Encoded(encoder, encoder.join(space, data, blocks), doubt=doubts[0] if doubts else None)


def _to_be_predicted(data: Input) -> np.ndarray:
    """The unlabelled nodes whose columns count, by their hashes: those with a row, if any has."""
    rows = np.delete(np.arange(data.graph.size), data.labels.rows)
    if (rows < data.listed).any() or len(rows) < _DANGLING * data.graph.size:
        rows = rows[rows < data.listed]
    return rows[np.argsort(data.id_hashes[rows])]


def _without_leaks(
    space: Workspace, encoder: Encoder, blocks: Blocks, labels: Labels, others: np.ndarray
) -> dict[str, np.ndarray]:
    """For each column that leaks, a mask of the features to keep."""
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
            space.notes.append(
                f"Left out as found only on labelled nodes, like a column made from the label: "
                f"{what}{shortlist(names, MANY_NAMES)}."
            )
    return kept
