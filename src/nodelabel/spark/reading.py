"""Carries out a `Plan`: from the tables to a problem in blocks, by the local readers' rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter, getitem
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from nodelabel.core.labels import Labels
from nodelabel.core.targets import Multiclass
from nodelabel.engines.spark.blocks import Cluster, Spread, SpreadMatrix
from nodelabel.engines.spark.graph import BlockGraph
from nodelabel.engines.spark.nodes import SpreadNodes, labels_from_pairs
from nodelabel.engines.spark.operators import BlockMatrix, Part
from nodelabel.engines.spark.program import Given
from nodelabel.errors import InputError
from nodelabel.spark import edge_blocks
from nodelabel.spark.frames import route
from nodelabel.spark.node_blocks import Layout, Roll, read_block, sort_nodes
from nodelabel.spark.plan import Plan
from nodelabel.spark.sampling import SparkSampler
from nodelabel.spark.tasks import plain_classes
from nodelabel.support.hashing import scramble
from nodelabel.tables.all_pairs import refuse_all_pairs
from nodelabel.tables.edge_columns import EdgeColumns, unread_columns
from nodelabel.tables.edge_list import LOOPS, NO_EDGES, ZEROS, mismatch, mismatched, repeats_note
from nodelabel.tables.edges import facts_of, unweighted_note
from nodelabel.tables.labels import check_learnable
from nodelabel.tables.matching import MOST_SUSPECTS, SUSPECT, check_new_ids
from nodelabel.tables.nodes import ADDED
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import shortlist
from nodelabel.tables.targets.spellings import LabelColumn
from nodelabel.tables.unknown import Gaps
from nodelabel.tables.workspace import summed, workspace

_EXAMPLES = 3  # ids that an error shows


@dataclass(frozen=True)
class Reading:
    nodes: SpreadNodes
    rolls: Spread
    given: Labels  # with any classes that a saved model does not know
    names: list[str]
    options: ReadOptions  # with what was found filled in
    edges: int
    facts: dict[str, Any]
    notes: list[str]


class _Census(NamedTuple):
    """Counts of nodes, and examples of ids. Those of the blocks add up."""

    nodes: int
    in_table: int
    listed: int
    with_edges: int
    listed_with_edges: int
    in_label_table: int
    labelled: int
    labelled_with_edges: int
    blanks: int
    signed: int  # blocks with a negative feature
    widths: list[int]
    entries: int
    ours: list[str]
    strangers: list[str]
    suspects: list[str]  # strangers that may be no ids at all
    spellings: list[tuple[Any, ...]]
    notes: list[str]

    @classmethod
    def of(cls, roll: Roll) -> "_Census":
        strangers = roll.ids[roll.listed :]
        suspects = strangers.filter(pc.match_substring_regex(strangers, SUSPECT))
        return cls(
            nodes=len(roll.ids),
            in_table=roll.in_table,
            listed=roll.listed,
            with_edges=int(roll.touched.sum()),
            listed_with_edges=int(roll.touched[: roll.listed].sum()),
            in_label_table=roll.in_label_table,
            labelled=len(roll.labelled),
            labelled_with_edges=int(roll.touched[roll.labelled].sum()),
            blanks=roll.blanks,
            signed=roll.signed,
            widths=[roll.width],
            entries=roll.entries,
            ours=roll.ids[: min(roll.in_table, _EXAMPLES)].to_pylist(),
            strangers=strangers[:_EXAMPLES].to_pylist(),
            suspects=suspects[:MOST_SUSPECTS].to_pylist(),
            spellings=roll.spellings,
            notes=roll.notes,
        )

    def __add__(self, other: Any) -> "_Census":
        return _Census._make(ours + theirs for ours, theirs in zip(self, other, strict=True))


def read(
    cluster: Cluster, plan: Plan, options: ReadOptions, classes: Sequence[str] = ()
) -> Reading:
    """Read for training or, given a model's `classes`, for applying it."""
    features_and_rolls, block_edges = _read_blocks(cluster, plan, options)
    rolls = features_and_rolls[1]
    census = cluster.sum(_Census.of, rolls)
    shape = census.nodes, census.widths[0]
    features = SpreadMatrix(cluster.part(features_and_rolls, getitem, 0), shape, census.entries)
    by_block, weights, entries = zip(*cluster.gather(_totals, block_edges), strict=True)
    counts = edge_blocks.EdgeCounts._make(np.sum(by_block, 0).tolist())

    _check_labels_match(plan, census)
    edge_facts = None
    if files := _edge_files(plan):
        edge_facts = facts_of(files, counts.rows)
        name, unread = edge_facts["name"], unread_columns(files, options)
        _check_edges_match(plan, name, census, training=not classes)
        refuse_all_pairs(name, unread, counts.rows, counts.different, census.with_edges)

    notes = plan.notes + summed(census.notes)
    gaps = Gaps(empty=census.blanks, absent=census.nodes - census.labelled - census.blanks)
    layout = _label_layout(plan)
    column = LabelColumn(layout.table, layout.label)
    names, codes, unknown = plain_classes(census.spellings, column, gaps, options, classes, notes)
    given = labels_from_pairs(cluster.map(_labels, rolls, codes), Multiclass(names))
    node_facts = _node_facts(plan, census)
    if not classes:
        check_learnable(given.counts, names, census.nodes, column.where, options.task)
    if edge_facts:
        notes += _edge_notes(files, edge_facts["name"], census, counts)
    if not counts.different:
        notes.append(NO_EDGES)

    graph = _normalised(block_edges, rolls, np.concatenate(weights), sum(entries) + census.nodes)
    nodes = SpreadNodes(
        features=features,
        graph=BlockGraph(graph, census.nodes),
        keys=cluster.map(_keys, rolls),
        signed=bool(census.signed),
        featureless=plan.encoder.ids is not None,
    )
    cluster.forget_depth()
    return Reading(
        nodes=nodes,
        rolls=rolls,
        given=given,
        names=names,
        options=replace(options, id=node_facts["id"], label=node_facts["label"], unknown=unknown),
        edges=counts.different,
        facts={"nodes": node_facts, "edges": edge_facts},
        notes=notes,
    )


def _edge_files(plan: Plan) -> list[EdgeColumns]:
    return [columns for _, columns in plan.edges]


def _any_weighted(files: list[EdgeColumns]) -> bool:
    return any(columns.weight is not None for columns in files)


def _send_edges(cluster: Cluster, plan: Plan, options: ReadOptions) -> Spread:
    """Each edge goes to the blocks of both its ends."""
    files, blocks = _edge_files(plan), plan.blocks
    if files:
        alone = len(files) == 1
        how = alone, _any_weighted(files), options, blocks
        routes = (
            route(cluster, edges.rows, blocks, partial(edge_blocks.sort_edges, columns, *how))
            for edges, columns in plan.edges
        )
        block_edges = cluster.map(edge_blocks.edge_block, *routes)
    else:
        block_edges = cluster.scatter([edge_blocks.edge_block()] * blocks)
    return block_edges


def _send_nodes(cluster: Cluster, rows: DataFrame, layout: Layout, blocks: int) -> Spread:
    return route(cluster, rows, blocks, partial(sort_nodes, layout, blocks))


def _read_blocks(cluster: Cluster, plan: Plan, options: ReadOptions) -> tuple[Spread, Spread]:
    """Each block's features with its `Roll`, and each block's edges."""
    frame, layout = plan.nodes
    placed = frame.rows.withColumn("position", F.monotonically_increasing_id())
    rows = _send_nodes(cluster, placed, layout, plan.blocks)
    label_rows: Any = {}
    label_layout = None
    if plan.labels:
        label_frame, label_layout = plan.labels
        label_rows = _send_nodes(cluster, label_frame.rows, label_layout, plan.blocks)
    block_edges = _send_edges(cluster, plan, options)
    features_and_rolls = cluster.map(
        read_block,
        (layout, label_layout),
        options,
        plan.encoder,
        Given.BLOCK,
        rows,
        label_rows,
        cluster.exchange(attrgetter("others"), block_edges),
    )
    return features_and_rolls, block_edges


def _label_layout(plan: Plan) -> Layout:
    """Of the table that holds the labels."""
    _, layout = plan.labels if plan.labels else plan.nodes
    return layout


def _node_facts(plan: Plan, census: _Census) -> dict[str, Any]:
    _, layout = plan.nodes
    labels = _label_layout(plan)
    return {
        "name": layout.table.name,
        "rows": census.in_table,
        "id": layout.table.columns[layout.id],
        "label": None if labels.label is None else labels.table.columns[labels.label],
    }


def _edge_notes(
    files: list[EdgeColumns], name: str, census: _Census, counts: edge_blocks.EdgeCounts
) -> list[str]:
    weighted = _any_weighted(files)
    notes = [unweighted_note(columns) for columns in files if weighted and columns.weight is None]
    events = {
        ADDED: census.nodes - census.listed,
        LOOPS: counts.loops,
        ZEROS: counts.zeros,
        repeats_note(weighted): counts.rows - counts.left_out - counts.different,
    }
    notes += [f"{name}: {what.format(count)}." for what, count in events.items() if count > 0]
    return notes


def _totals(block_edges: edge_blocks.EdgeBlock) -> tuple[edge_blocks.EdgeCounts, np.ndarray, int]:
    return block_edges.counts, block_edges.weights, block_edges.matrix.nnz


def _check_labels_match(plan: Plan, census: _Census) -> None:
    table, id_column, *_ = plan.nodes[1]
    only_in_label_table = census.listed - census.in_table
    if plan.labels and only_in_label_table == census.in_label_table:
        raise InputError(
            f"No id of {plan.labels[1].table.name} is in the column {table.columns[id_column]!r} "
            f"of {table.name} ({shortlist(census.ours[:_EXAMPLES])}). Name the id column with --id."
        )


def _check_edges_match(plan: Plan, name: str, census: _Census, training: bool) -> None:
    frame, (table, id_column, *_) = plan.nodes
    if census.suspects:
        with workspace() as space:
            sampler = SparkSampler(space)
            sampler.list_ids(frame, id_column)
            check_new_ids(sampler, name, census.suspects[:MOST_SUSPECTS])
    share = census.listed_with_edges / census.listed
    if training and census.labelled:
        share = census.labelled_with_edges / census.labelled
    if mismatched(share, census.nodes - census.listed, census.listed_with_edges):
        theirs, ours = census.strangers[:_EXAMPLES], census.ours[:_EXAMPLES]
        raise mismatch(name, theirs, table, table.columns[id_column], ours)


def _normalised(
    block_edges: Spread, rolls: Spread, weights: np.ndarray, entries: int
) -> BlockMatrix:
    cluster, weights = block_edges.cluster, edge_blocks.some_weights(weights)
    plain = cluster.map(_unscaled, block_edges, rolls, weights, Given.BLOCK, block_edges.blocks)
    wanted = cluster.map(attrgetter("wanted"), rolls)
    theirs = cluster.exchange(edge_blocks.scales_for_others, plain, wanted)
    return BlockMatrix(cluster.map(edge_blocks.normalised, plain, theirs), wanted, entries)


def _unscaled(block_edges: edge_blocks.EdgeBlock, roll: Roll, *rest: Any) -> Part:
    return edge_blocks.unscaled(block_edges, roll.keys, *rest)


def _keys(roll: Roll) -> np.ndarray:
    return scramble(roll.hashes)


def _labels(roll: Roll, codes: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose label is a class, and its code. Other spellings mean unknown."""
    by_spelling = np.array([codes.get(text, -1) for text, *_ in roll.spellings], np.int64)
    values = by_spelling[roll.spelled]
    known = values >= 0
    return roll.labelled[known].astype(np.int64), values[known]
