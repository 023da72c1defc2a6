"""Carries out a `Plan`: from the tables to a problem in blocks, by the local readers' rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter, getitem
from typing import Any, NamedTuple

import numpy as np
from pyspark.sql import functions as F

from nodelabel.engines.spark.blocks import Cluster, Spread
from nodelabel.engines.spark.engine import BlockFeatures
from nodelabel.engines.spark.operators import BlockMatrix, Part
from nodelabel.engines.spark.program import Given
from nodelabel.errors import InputError
from nodelabel.hashing import scramble
from nodelabel.spark import wiring
from nodelabel.spark.frames import route
from nodelabel.spark.node_blocks import Roll, read_block, sort_nodes
from nodelabel.spark.plan import Plan
from nodelabel.spark.problem import BlockGraph, SpreadLabels, SpreadNodes
from nodelabel.tables.edge_list import LOOPS, NO_EDGES, ZEROS, mismatch, mismatched
from nodelabel.tables.labels import check_learnable, classes_among
from nodelabel.tables.nodes import ADDED
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import shortlist
from nodelabel.tables.workspace import summed


@dataclass(frozen=True)
class Reading:
    nodes: SpreadNodes
    rolls: Spread
    given: SpreadLabels  # with any classes that a saved model does not know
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
    listed_with_edges: int
    in_label_table: int
    labelled: int
    labelled_with_edges: int
    blanks: int
    signed: int
    widths: list[int]
    entries: int
    ours: list[str]
    strangers: list[str]
    spellings: list[tuple[Any, ...]]
    notes: list[str]

    @classmethod
    def of(cls, roll: Roll) -> "_Census":
        return cls(
            len(roll.ids), roll.in_table, roll.listed, int(roll.touched[: roll.listed].sum()),
            roll.in_label_table, len(roll.labelled), int(roll.touched[roll.labelled].sum()),
            roll.blanks, roll.signed, [roll.width], roll.entries,
            roll.ids[: min(roll.in_table, 3)].to_pylist(),
            roll.ids[roll.listed :][:3].to_pylist(), roll.spellings, roll.notes,
        )  # fmt: skip

    def __add__(self, other: Any) -> "_Census":
        return _Census._make(a + b for a, b in zip(self, other, strict=True))


def read(
    cluster: Cluster, plan: Plan, options: ReadOptions, classes: Sequence[str] = ()
) -> Reading:
    """Read for training or, given a model's `classes`, for applying it."""
    (frame, layout), blocks = plan.nodes, plan.blocks
    placed = frame.rows.withColumn("position", F.monotonically_increasing_id())
    rows = route(cluster, placed, blocks, partial(sort_nodes, layout, blocks))
    label_rows: Any = {}
    if plan.labels:
        label_rows = route(
            cluster, plan.labels[0].rows, blocks, partial(sort_nodes, plan.labels[1], blocks)
        )
    if plan.edges:
        sort = partial(wiring.sort_edges, plan.edges[1], options, blocks)
        wires = cluster.map(wiring.wire, route(cluster, plan.edges[0].rows, blocks, sort))
    else:
        wires = cluster.scatter([wiring.wire({})] * blocks)
    both = cluster.map(
        read_block, (layout, plan.labels and plan.labels[1]), options, plan.encoder, Given.BLOCK,
        rows, label_rows, cluster.exchange(attrgetter("others"), wires),
    )  # fmt: skip
    del rows, label_rows
    rolls = both[1]
    census = cluster.sum(_Census.of, rolls)
    shape = census.nodes, census.widths[0]
    features = BlockFeatures(cluster.part(both, getitem, 0), shape, census.entries)
    counts, weights = zip(*cluster.gather(attrgetter("counts", "weights"), wires), strict=True)
    total, loops, zeros, kept = (np.sum(counts, 0) // 2).tolist()

    notes = plan.notes + summed(census.notes)
    names, codes, unknown = classes_among(
        census.spellings, bool(census.blanks), options.unknown, classes, notes
    )
    given = SpreadLabels.of_pairs(cluster.map(_labels, rolls, codes), len(names))
    source = plan.labels[1] if plan.labels else layout
    id_name = layout.table.columns[layout.id]
    label_name = None if source.label is None else source.table.columns[source.label]
    _check_match(plan, census, training=not classes)
    if not classes:
        where = f"The column {label_name!r} of {source.table.name}"
        check_learnable(given.counts, names, census.nodes, where)
    if plan.edges:
        merged = "merged {:,} edges that are repeated or listed both ways"
        done = {
            ADDED: census.nodes - census.listed,
            LOOPS: loops,
            ZEROS: zeros,
            merged: total - kept,
        }
        done[merged] -= loops + zeros
        name = plan.edges[1].table.name
        notes += [f"{name}: {what.format(count)}." for what, count in done.items() if count > 0]
    notes += [NO_EDGES] * (not kept)

    graph = _normalised(wires, rolls, np.concatenate(weights), 2 * kept + census.nodes)
    nodes = SpreadNodes(
        features, BlockGraph(graph, census.nodes), cluster.map(_keys, rolls), bool(census.signed),
        plan.encoder.ids is not None,
    )  # fmt: skip
    cluster.forget_depth()
    facts = {
        "nodes": {
            "name": layout.table.name,
            "rows": census.in_table,
            "id": id_name,
            "label": label_name,
        },
        "edges": plan.edges and plan.edges[1].facts(total),
    }
    options = replace(options, id=id_name, label=label_name, unknown=unknown)
    return Reading(nodes, rolls, given, names, options, kept, facts, notes)


def _check_match(plan: Plan, census: _Census, training: bool) -> None:
    table, id_column, *_ = plan.nodes[1]
    if plan.labels and census.listed - census.in_table == census.in_label_table:
        raise InputError(
            f"No id of {plan.labels[1].table.name} is in the column {table.columns[id_column]!r} "
            f"of {table.name} ({shortlist(census.ours[:3])}). Name the id column with --id."
        )
    share = census.listed_with_edges / census.listed
    if training and census.labelled:
        share = census.labelled_with_edges / census.labelled
    if plan.edges and mismatched(share, census.nodes - census.listed, census.listed_with_edges):
        name = plan.edges[1].table.name
        raise mismatch(name, census.strangers[:3], table, id_column, census.ours[:3])


def _normalised(wires: Spread, rolls: Spread, weights: np.ndarray, entries: int) -> BlockMatrix:
    cluster, weights = wires.cluster, wiring.some_weights(weights)
    plain = cluster.map(_unscaled, wires, rolls, weights, Given.BLOCK, wires.blocks)
    wanted = cluster.map(attrgetter("wanted"), rolls)
    theirs = cluster.exchange(wiring.scales_for_others, plain, wanted)
    return BlockMatrix(cluster.map(wiring.normalised, plain, theirs), wanted, entries)


def _unscaled(wires: wiring.Wires, roll: Roll, *rest: Any) -> Part:
    return wiring.unscaled(wires, roll.keys, *rest)


def _keys(roll: Roll) -> np.ndarray:
    return scramble(roll.hashes)


def _labels(roll: Roll, codes: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    found = np.array([codes.get(it[0], -1) for it in roll.spellings], np.int64)[roll.spelled]
    return roll.labelled[found >= 0].astype(np.int64), found[found >= 0]
