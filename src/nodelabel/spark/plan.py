"""What the driver settles before any block is read: the columns, the encoder and the blocks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from nodelabel.errors import InputError
from nodelabel.features.encoder import Encoder
from nodelabel.models.settings import one_of, whole
from nodelabel.spark.frames import Frame, open_frame, portable
from nodelabel.spark.node_blocks import Layout, read_nodes
from nodelabel.spark.problem import SAMPLE_BYTES, SAMPLE_ROWS
from nodelabel.tables.edges import EdgeColumns, find_edge_columns
from nodelabel.tables.graphs import Sources
from nodelabel.tables.nodes import find_id_column
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import Expected, feature_roles, find_label_column, label_file_columns
from nodelabel.tables.workspace import Counted, Workspace, workspace

PARTITIONS = whole(1, 65_535) | one_of(None)
_BLOCK_BYTES, _EDGE_BYTES = 400 << 20, 48
_FEWEST_ROWS = 30  # of a block on average, so that hashing leaves none empty
_DRAWS = 1 << 40


class Plan(NamedTuple):
    nodes: tuple[Frame, Layout]
    labels: tuple[Frame, Layout] | None
    edges: tuple[Frame, EdgeColumns] | None
    encoder: Encoder
    blocks: int
    notes: list[str]


def make_plan(
    spark: SparkSession, inputs: Sequence[Any], options: ReadOptions, partitions: int | None,
    encoder: Encoder | None,
) -> Plan:  # fmt: skip
    """For the nodes, edges and labels. Without a saved model's `encoder`, one is fitted."""
    PARTITIONS.check("partitions", partitions)
    if inputs[0] is None:
        raise InputError("Give the nodes (--nodes). On Spark, they need a table of their own.")
    with workspace() as space:
        nodes, edges, labels = (
            None if source is None else open_frame(spark, space, source, kind, options)
            for source, kind in zip(inputs, ("nodes", "edges", "labels"), strict=True)
        )
        assert nodes
        if not options.header:
            nodes, labels = nodes.without_header(), labels and labels.without_header()
        table, sources = nodes.table, Sources(nodes.table, None)
        label = find_label_column(table, sources, options, required=not (encoder or labels))
        id_column = find_id_column(table, options.id, label)
        _roster_of_heads(space, nodes, id_column, [edges, labels])
        with_labels = with_edges = None
        if labels:
            other, *columns = label_file_columns(
                space, labels.table, table.columns[id_column], options
            )
            labels = labels if other.has_header else labels.without_header()
            with_labels = labels.only(*columns), Layout(portable(other), columns[0], columns[1], {})
        if edges:
            ends = find_edge_columns(space, edges.table, table.columns[id_column], options)
            edges = edges if ends.table.has_header else edges.without_header()
            with_edges = edges.only(*ends[1:]), ends._replace(table=portable(ends.table))

        if not (count := nodes.rows.count()):
            raise InputError(f"{table.name} has no rows below its header.")
        if not encoder:
            roles = feature_roles(space, sources, {id_column, label}, options, None)
            sample = nodes.only(id_column, *roles), Layout(portable(table), id_column, None, roles)
            encoder = _fit_encoder(*sample, count, options, space.notes)
        roles = feature_roles(space, sources, set(), options, Expected(encoder.roles, ()))
    nodes = nodes.only(id_column, label, *roles)
    if partitions is None:
        size = _row_bytes(nodes) * count + _EDGE_BYTES * (edges.rows.count() if edges else 0)
        partitions = max(int(size / _BLOCK_BYTES) + 1, spark.sparkContext.defaultParallelism)
    blocks = max(min(partitions, count // _FEWEST_ROWS), 1)
    layout = Layout(portable(table), id_column, label, roles)
    return Plan((nodes, layout), with_labels, with_edges, encoder, blocks, space.notes)


def _roster_of_heads(
    space: Workspace, nodes: Frame, id_column: int, others: list[Frame | None]
) -> None:
    """A roster of those nodes that other files name at their start, which tells their headers."""
    cells = {cell for it in others if it for row in it.table.head for cell in row}
    ids = F.trim(F.col(f"c{id_column}").cast("string"))
    found = nodes.rows.select(ids).where(ids.isin(*cells)).distinct().collect() if cells else []
    listed = space.listed([row[0] for row in found])
    space.db.execute(f"create table roster as select keyed(word) as key from {listed}")


def _row_bytes(frame: Frame) -> float:
    first = frame.rows.limit(100).toArrow()
    return float(first.nbytes / len(first))


def _fit_encoder(
    nodes: Frame, layout: Layout, count: int, options: ReadOptions, notes: list[str]
) -> Encoder:
    """On a sample that the ids pick, so that it does not depend on the partitions."""
    share = min(SAMPLE_BYTES / _row_bytes(nodes), SAMPLE_ROWS) / count
    draws = F.pmod(F.xxhash64(F.col(f"c{layout.id}").cast("string")), F.lit(_DRAWS))
    with workspace() as space:
        sample = nodes.rows.where(draws < share * _DRAWS).toArrow()
        data, _ = read_nodes(space, layout, options, sample)
        space.notes.clear()  # each block will tell of its own rows
        encoder = Encoder.fit(space, data)
        if not encoder.roles:
            raise InputError(
                f"{layout.table.name} has no usable feature column. Without features, a model has "
                f"weights for every node, which Spark's driver cannot hold. Add a column, or use "
                f"the default engine."
            )
        encoder.transform(space, data)  # which fits the scale of numbers beside words
    if share < 1:
        notes.append(f"Columns were typed, and words chosen, on a sample of {data.listed:,} rows.")
    notes += [note for note in space.notes if not isinstance(note, Counted)]
    return encoder
