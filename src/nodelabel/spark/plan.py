"""What the driver settles before any block is read: the columns, the encoder and the blocks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from nodelabel.engines.spark.blocks import PARTITIONS
from nodelabel.engines.spark.nodes import SAMPLE_BYTES, SAMPLE_ROWS
from nodelabel.errors import InputError
from nodelabel.features.encoder import Encoder
from nodelabel.features.fitting import fit_features
from nodelabel.spark.frames import Frame, open_frame, portable
from nodelabel.spark.node_blocks import Layout, read_nodes
from nodelabel.spark.sampling import SparkSampler
from nodelabel.spark.tasks import check_asked_task, other_task
from nodelabel.tables.adjacency import Matrix, find_layout
from nodelabel.tables.edge_columns import EdgeColumns, find_edge_columns, unused_note
from nodelabel.tables.expected import Expected
from nodelabel.tables.false_nodes import MOST_COMPARED, refuse_lost_zeros
from nodelabel.tables.graphs import Sources
from nodelabel.tables.label_files import label_file_columns, with_first_row, without_saved_id
from nodelabel.tables.labels import read_labels
from nodelabel.tables.node_columns import find_node_columns
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.rows import feature_roles
from nodelabel.tables.several import column_keys, each_source, have_same_columns, joint_name
from nodelabel.tables.table import Table
from nodelabel.tables.targets.positive_ids import is_list_of_ids
from nodelabel.tables.unknown import Gaps
from nodelabel.tables.workspace import Counted, workspace

_BLOCK_BYTES = 400 << 20  # of input for a block, as one task holds it whole
_EDGE_BYTES = 48  # what an edge is counted as: it goes to the blocks of both its ends
_FEWEST_ROWS = 30  # of a block on average, so that hashing leaves none empty
_DRAWS = 1 << 40  # values that an id's hash is reduced to: enough to draw a tiny share
_MEASURED_ROWS = 100  # which stand for the size of all rows


class Plan(NamedTuple):
    nodes: tuple[Frame, Layout]
    labels: tuple[Frame, Layout] | None
    edges: list[tuple[Frame, EdgeColumns]]
    encoder: Encoder
    blocks: int
    notes: list[str]


def refuse_embedding(encoder: Encoder | None) -> None:
    if encoder and encoder.embedding:
        raise InputError(
            "The model was trained with --embed, which is not available on Spark. Apply it with "
            "the default engine."
        )


def make_plan(
    spark: SparkSession,
    inputs: Sequence[Any],
    options: ReadOptions,
    partitions: int | None,
    encoder: Encoder | None,
) -> Plan:
    """For the nodes, edges and labels. Without a saved model's `encoder`, one is fitted."""
    PARTITIONS.check("partitions", partitions)
    refuse_embedding(encoder)
    check_asked_task(options)
    if inputs[0] is None:
        raise InputError("Give the nodes (--nodes). On Spark, they need a table of their own.")
    with workspace() as space:
        sampler = SparkSampler(space)
        node_sources, edge_sources, label_sources = inputs
        node_tables = _open_tables(spark, sampler, node_sources, "nodes", options)
        edge_tables = _open_tables(spark, sampler, edge_sources, "edges", options)
        label_tables = _open_tables(spark, sampler, label_sources, "labels", options)
        if lists := list(filter(is_list_of_ids, label_tables)):
            raise other_task(f"{lists[0].name}, a list of ids,", "positive")
        if not options.header:
            node_tables = [table.without_header() for table in node_tables]
            label_tables = [table.without_header() for table in label_tables]
        table = _node_table(sampler, node_tables, edge_tables, options)
        nodes = sampler.frame_of(table)
        sources = Sources(table, None)
        expected = Expected(encoder.roles, ()) if encoder else None
        id_column, label = find_node_columns(
            sampler, sources, edge_tables, label_tables, options, expected
        )
        if id_column is None:
            raise InputError(
                f"{table.name} seems to have no id column, and on Spark its rows have no numbers "
                "to stand in. Name the ids with --id, or add a column of them."
            )
        sampler.list_ids(nodes, id_column)
        id_name = table.columns[id_column]
        asked = without_saved_id(options, id_name) if expected else options
        labels = _labels(sampler, label_tables, table, id_name, asked) if label_tables else None
        edges = _edges(sampler, edge_tables, id_name, options)

        if not (count := nodes.rows.count()):
            raise InputError(f"{table.name} has no rows below its header.")
        if not encoder:
            roles = feature_roles(space, table, {id_column, label}, options, None)
            layout = Layout(portable(table), id_column, label, roles)
            used = nodes.only(id_column, label, *roles)
            encoder = _fit_encoder((used, layout), labels, count, options, space.notes)
        roles = feature_roles(space, table, set(), options, encoder.roles)
    nodes = nodes.only(id_column, label, *roles)
    if partitions is None:
        edge_count = sum(frame.rows.count() for frame, _ in edges)
        size = _row_bytes(nodes) * count + _EDGE_BYTES * edge_count
        partitions = max(int(size / _BLOCK_BYTES) + 1, spark.sparkContext.defaultParallelism)
    blocks = max(min(partitions, count // _FEWEST_ROWS), 1)
    layout = Layout(portable(table), id_column, label, roles)
    return Plan((nodes, layout), labels, edges, encoder, blocks=blocks, notes=space.notes)


def _open_tables(
    spark: SparkSession, sampler: SparkSampler, sources: Any, kind: str, options: ReadOptions
) -> list[Table]:
    return [
        sampler.add(open_frame(spark, sampler.space, source, kind, options))
        for source in each_source(sources)
    ]


def _node_table(
    sampler: SparkSampler, tables: list[Table], edges: list[Table], options: ReadOptions
) -> Table:
    tables = [with_first_row(sampler, table, options, edges) for table in tables]
    if len(tables) == 1:
        return tables[0]
    keys = [column_keys(table) for table in tables]
    if not have_same_columns(tables) or len(set(map(len, keys))) > 1:
        raise InputError(
            f"{joint_name(tables)} have different columns, and on Spark only tables with the same "
            "columns are combined. Join them first, or use the default engine."
        )
    places = [[own.index(key) for key in keys[0]] for own in keys]
    return sampler.add(_stacked([sampler.frame_of(table) for table in tables], places))


def _stacked(frames: list[Frame], places: list[list[int]]) -> Frame:
    """The rows of each frame in turn, with the columns at its `places`."""
    names = [f"c{index}" for index in range(len(places[0]))]
    parts = [
        frame.rows.select(*(f"c{index}" for index in own)).toDF(*names)
        for frame, own in zip(frames, places, strict=True)
    ]
    for name in names:
        if len({part.schema[name].dataType for part in parts}) > 1:
            parts = [part.withColumn(name, F.col(name).cast("string")) for part in parts]
    first = frames[0].table
    table = replace(
        first,
        name=joint_name([frame.table for frame in frames]),
        columns=[first.columns[index] for index in places[0]],
        head=[[row[index] for index in places[0]] for row in first.head],
    )
    return Frame(reduce(lambda one, other: one.union(other), parts), table)


def _labels(
    sampler: SparkSampler, tables: list[Table], nodes: Table, id_name: str, options: ReadOptions
) -> tuple[Frame, Layout]:
    found = [label_file_columns(sampler, table, nodes, id_name, options) for table in tables]
    frames, places = [], []
    for table, id_column, label_column in found:
        _check_zeros(sampler, table, [id_column])
        frames.append(sampler.frame_of(table))
        places.append([id_column, label_column])
    frame = _stacked(frames, places)
    layout = Layout(portable(frame.table), id=0, label=1, roles={})
    sampler.list_ids(frame, layout.id)
    return frame, layout


def _edges(
    sampler: SparkSampler, tables: list[Table], id_name: str, options: ReadOptions
) -> list[tuple[Frame, EdgeColumns]]:
    files: list[tuple[Frame, EdgeColumns]] = []
    for table in tables:
        if layout := find_layout(sampler, table, options):
            form = "an adjacency matrix" if isinstance(layout, Matrix) else "edges as long rows"
            raise _not_edge_rows(table, form)
        ends = find_edge_columns(sampler, table, id_name, options, files[0][1] if files else None)
        sampler.space.notes += unused_note(ends)
        if ends.lists:
            raise _not_edge_rows(table, "lists of neighbours")
        _check_zeros(sampler, ends.table, [ends.source, ends.target])
        frame = sampler.frame_of(ends.table).only(ends.source, ends.target, ends.weight)
        files.append((frame, ends._replace(table=portable(ends.table))))
    return files


def _check_zeros(sampler: SparkSampler, table: Table, id_columns: list[int]) -> None:
    """By the first rows, as no block sees both spellings of an id."""
    ids = set(filter(str.isdecimal, sampler.first_rows(table, id_columns).values()))
    strangers = sorted(ids - sampler.listed(ids), key=int)
    refuse_lost_zeros(table.name, strangers[:MOST_COMPARED], sampler.listed)


def _not_edge_rows(table: Table, form: str) -> InputError:
    return InputError(
        f"{table.name} holds {form}, but Spark needs a row for each edge. Convert it, or use the "
        "default engine."
    )


def _row_bytes(frame: Frame) -> float:
    first = frame.rows.limit(_MEASURED_ROWS).toArrow()
    return float(first.nbytes / len(first))


def _fit_encoder(
    nodes: tuple[Frame, Layout],
    labels: tuple[Frame, Layout] | None,
    count: int,
    options: ReadOptions,
    notes: list[str],
) -> Encoder:
    """On a sample that the ids pick, so that it does not depend on the partitions."""
    frame, layout = nodes
    share = min(SAMPLE_BYTES / _row_bytes(frame), SAMPLE_ROWS) / count

    def sample(frame: Frame, layout: Layout) -> Any:
        draws = F.pmod(F.xxhash64(F.col(f"c{layout.id}").cast("string")), F.lit(_DRAWS))
        return frame.rows.where(draws < share * _DRAWS).toArrow()

    given = None
    if labels:
        label_frame, label_layout = labels
        if len(label_rows := sample(label_frame, label_layout)):
            given = label_layout, label_rows
    with workspace() as space:
        data, query = read_nodes(space, layout, options, sample(frame, layout), labels=given)
        cells, filled = space.one(f"select count(*), count(label) from ({query})")
        gaps = Gaps(empty=cells - filled, absent=data.graph.size - cells)
        data = replace(data, labels=read_labels(space, query, gaps, options))
        space.notes.clear()  # each block will tell of its own rows
        encoder = fit_features(space, data, options).encoder
        if not encoder.roles:
            raise InputError(
                f"{layout.table.name} has no usable feature column. Without features, a model has "
                f"weights for every node, which Spark's driver cannot hold. Add a column, or use "
                f"the default engine."
            )
    if share < 1:
        encoder.ngrams = []  # they would make a full block several times as large
        notes.append(f"Columns were typed, and words chosen, on a sample of {data.listed:,} rows.")
    notes += [note for note in space.notes if not isinstance(note, Counted)]
    return encoder
