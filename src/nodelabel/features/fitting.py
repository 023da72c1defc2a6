"""Fits the encoder for training, and leaves out what the labels show to be misleading."""

from dataclasses import replace
from typing import NamedTuple

from nodelabel.core.nodes import Nodes
from nodelabel.errors import InputError
from nodelabel.features.codes import with_codes_as_categories
from nodelabel.features.embeddings import NO_TEXT
from nodelabel.features.encoder import Encoder
from nodelabel.features.link_leaks import find_link_leaks
from nodelabel.features.linked import LinkedEncoder
from nodelabel.features.peers import Peers
from nodelabel.features.screening import Groups, confined, counted, misleading
from nodelabel.features.terms import MOST_NGRAMS, MOST_NGRAMS_BESIDE_EDGES, fit_terms, ids_are_wordy
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import ID_COLUMN, Input
from nodelabel.tables.workspace import Workspace


class Encoded(NamedTuple):
    encoder: Encoder
    linked: LinkedEncoder | None
    nodes: Nodes
    doubt: str | None  # why held-out labels may say nothing of the other nodes


def fit_features(
    space: Workspace, data: Input, options: ReadOptions, guess_id_text: bool = False
) -> Encoded:
    groups = Groups.of(data)
    data = with_codes_as_categories(space, data, groups.sample, list(options.roles))
    most_ngrams = MOST_NGRAMS_BESIDE_EDGES if data.edges else MOST_NGRAMS
    encoder = Encoder.fit(space, data, options.embed, most_ngrams)
    embeds = encoder.embedding is not None
    if guess_id_text and options.id_as_text is None and encoder.roles and ids_are_wordy(space):
        space.notes.append(
            "The ids share words, so they were used as text too (see --no-id-as-text)."
        )
        data = replace(data, columns=[*data.columns, ID_COLUMN])
        encoder.terms = fit_terms(space, [ID_COLUMN], data.relation, data.listed) + encoder.terms

    if kept := counted(encoder, data, space.notes):
        encoder = encoder.keeping(space, data, kept)
    blocks = encoder.blocks(space, data)
    if kept := confined(encoder, blocks, groups, space.notes):
        encoder = encoder.keeping(space, data, kept)
        blocks = encoder.blocks(space, data)
    peers = Peers(data, groups)
    kept, doubts = misleading(encoder, blocks, peers.apart_from(), groups, space.notes)
    if kept:
        encoder = encoder.keeping(space, data, kept)
        blocks = encoder.blocks(space, data)

    linked = LinkedEncoder.fit(space, data, encoder, options.embed)
    if options.embed and not (embeds or (linked and linked.embeddings)):
        raise InputError(NO_TEXT)
    if linked:
        others = linked.blocks(space, data)
        encoded = {name: (linked.tables[name].columns, others[name]) for name in others}
        leaks = find_link_leaks(data, encoded, groups, peers, space.notes)
        others |= linked.leave_out(space, data, leaks.kept, leaks.cuts)
        doubts += leaks.doubts
        linked = linked if linked.is_needed(data) else None
    if linked:
        nodes = linked.join(space, data, {data.name: blocks, **others})
    else:
        nodes = encoder.join(space, data, blocks)
    if not (encoder.roles or (linked and linked.describe())):
        space.notes.append("There are no features, so the labels come from the edges alone.")
    return Encoded(encoder, linked, nodes, doubt=doubts[0] if doubts else None)
