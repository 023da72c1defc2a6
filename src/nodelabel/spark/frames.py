"""Opens a DataFrame, or Parquet or CSV on any of Spark's file systems, as a `Frame`."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import RDD, TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import UserDefinedType

from nodelabel.engines.spark import internals
from nodelabel.engines.spark.blocks import Cluster, Spread
from nodelabel.engines.spark.program import addressed
from nodelabel.errors import InputError
from nodelabel.spark.parts import Part, Parts, column_places, names_columns
from nodelabel.tables.delimited import not_text, read_text
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.sources import from_frame, is_path
from nodelabel.tables.table import Table, shortlist
from nodelabel.tables.workspace import Workspace, workspace

_HEAD_LINES = 200  # of a text file, which the driver fetches to find its layout
_CHUNK_BYTES = 32 << 20  # of rows that a task sorts at a time, which bounds its memory
_CHUNK_BITS = 32  # a sender's number is its partition's, followed by so many bits for its chunk
# How files of other formats start.
_PARQUET_MARK = b"PAR1"
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx or any zip, and xls


class Frame(NamedTuple):
    """`rows` has the columns ``c0``, ``c1``, …, which `table` describes but cannot scan."""

    rows: DataFrame
    table: Table
    reread: Callable[[Table], "Frame"] | None = None  # for a text file

    def without_header(self) -> "Frame":
        return self.reread(self.table.without_header()) if self.reread else self

    def only(self, *columns: int | None) -> "Frame":
        """With the other columns blank, so that they are never read."""
        cells = (
            F.col(name) if index in columns else F.lit("").alias(name)
            for index, name in enumerate(self.rows.columns)
        )
        return Frame(self.rows.select(*cells), self.table)


def opened(space: Workspace, table: Table, rows: pa.Table) -> Table:
    """Some rows of the table, ready for the local readers."""
    found = from_frame(space, rows, table.name)
    return replace(table, types=found.types, scan=found.scan, numbered=False)


def portable(table: Table) -> Table:
    """Without its hold on the driver's workspace, so that it can go to a task."""
    return replace(table, scan=str, verify=Table.verify)


def open_frame(
    spark: SparkSession, space: Workspace, source: Any, kind: str, options: ReadOptions
) -> Frame:
    if isinstance(source, DataFrame):
        return _described(source, f"the {kind} table")
    if not is_path(source):
        raise InputError(
            f"On Spark, the {kind} must be a Spark DataFrame or a path, not "
            f"{type(source).__name__}."
        )
    parts = Parts(spark, source)
    start = parts.first_bytes(len(_PARQUET_MARK))
    if start == _PARQUET_MARK:
        return _described(parts.read_parquet(space.notes), parts.name)
    if start in _WORKBOOK_MARKS or options.encoding:
        raise InputError(f"Spark reads Parquet and UTF-8 CSV. Convert {source} to one of them.")
    return _delimited(space, parts, options, kind)


def _described(rows: DataFrame, name: str) -> Frame:
    # pandas stores an index that has no name as __index_level_0__.
    names = [
        "" if column.startswith("__index_level_") else column.strip() for column in rows.columns
    ]
    rows = rows.toDF(*(f"c{index}" for index in range(len(names))))
    cells = (
        F.unwrap_udt(field.name).alias(field.name)
        if isinstance(field.dataType, UserDefinedType)
        else field.name
        for field in rows.schema
    )
    return Frame(rows.select(*cells), Table(name, names, [], str))


def _delimited(space: Workspace, parts: Parts, options: ReadOptions, kind: str) -> Frame:
    """The layout is found as on one machine, from the first lines of one part."""
    starts = [
        (part, lines) for part, lines in zip(parts.files, parts.first_lines(), strict=True) if lines
    ]
    if not starts:
        raise InputError(f"{parts.name} is empty.")
    first, (header, *_) = max(starts, key=lambda start: len(start[1]))  # one with rows, if any has
    table = _layout_of(space, parts, first, options)
    delimiter = table.delimiter if table.delimiter else ","

    # By where they have the header's columns. None is for the parts that start otherwise.
    groups: dict[tuple[int, ...] | None, list[str]] = defaultdict(list)
    for part, (line, *_) in starts:
        places = column_places(header, line, delimiter)
        groups[places].append(part.pattern)
        if places is not None:
            continue
        has_header = kind == "nodes" and options.header
        if has_header or any(names_columns(text, delimiter, options) for text in (header, line)):
            raise InputError(
                f"The parts of {parts.name} have different headers: {first.name} starts with "
                f"{shortlist([header])}, and {part.name} with {shortlist([line])}. Give every part "
                f"the same columns, or pass --no-header if none has a header."
            )
    if any("=" in str(part.name.parent) for part in parts.files):
        space.notes.append(f"{parts.name}: the values in its folders' names were not read.")

    def reread(table: Table) -> Frame:
        tables = [
            _read_csv(parts.spark, patterns, table, places if table.has_header else None, kind)
            for places, patterns in groups.items()
        ]
        return Frame(reduce(lambda one, other: one.union(other), tables), table, reread)

    return reread(table)


def _layout_of(space: Workspace, parts: Parts, part: Part, options: ReadOptions) -> Table:
    lines = parts.spark.read.text(part.pattern).select(F.col("value").cast("binary"))
    head = space.folder / space.new_name()
    notes_before = len(space.notes)
    head.write_bytes(b"".join(bytes(line[0]) + b"\n" for line in lines.take(_HEAD_LINES)))
    table = read_text(space, head, parts.name, options)
    if len(space.notes) > notes_before:
        raise InputError(
            f"{parts.name} has a title or comment lines, which Spark cannot skip safely. "
            f"Remove them."
        )
    return table


def _read_csv(
    spark: SparkSession,
    patterns: list[str],
    table: Table,
    places: tuple[int, ...] | None,
    kind: str,
) -> DataFrame:
    """Files whose header has the table's columns at `places`, or else that have no header."""
    texts = kind == "nodes"  # these may have line breaks in their cells, so one task reads each
    cells = [f"c{index}" for index in range(len(table.columns))]
    rows = spark.read.csv(
        patterns,
        ", ".join(f"{cell} string" for cell in cells),
        sep=table.delimiter,
        escape='"',
        header=places is not None,
        mode="FAILFAST",
        multiLine=texts,
        ignoreLeadingWhiteSpace=table.delimiter not in (" ", "\t"),
    )
    if places and list(places) != sorted(places):
        rows = rows.select([cells[place] for place in places]).toDF(*cells)
    line = F.trim(F.concat_ws("", *cells))
    if not texts:  # Spark puts this mark for any byte that is not UTF-8, which would merge ids
        complaint = F.raise_error(f"nodelabel.errors.InputError: {not_text(table.name, None)}")
        line = F.when(line.contains("\ufffd"), complaint).otherwise(line)
    return rows.where(line != "")


def route(
    cluster: Cluster,
    rows: DataFrame,
    blocks: int,
    sort: Callable[[Workspace, pa.Table], dict[int, pa.Table]],
) -> Spread:
    """Send the rows to the blocks that `sort` picks. Each gets a dictionary of tables."""

    def make(serial: int) -> RDD:
        def pack(batches: Any) -> Iterator[pa.RecordBatch]:
            task = TaskContext.get()
            assert task
            for sender, chunk in enumerate(_chunks(batches), task.partitionId() << _CHUNK_BITS):
                with workspace(threads=task.cpus()) as space:
                    parcels = sort(space, chunk)
                for record in addressed(serial, sender, parcels):
                    yield pa.record_batch([[pickle.dumps([record])]], ["data"])

        return internals.rdd_of_pickles(cluster.context, rows.mapInArrow(pack, "data binary"))

    return cluster.receive(make, blocks)


def _chunks(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        size += batch.nbytes
        if size > _CHUNK_BYTES:
            yield pa.Table.from_batches(waiting).combine_chunks()
            waiting, size = [], 0
    if size:
        yield pa.Table.from_batches(waiting).combine_chunks()


def home_of(key: str, blocks: int) -> str:
    """SQL for the block of a node."""
    return f"(hash({key}::varchar) % {blocks})::usmallint"


def by_home(rows: pa.Table, homes: Any) -> dict[int, pa.Table]:
    homes = np.asarray(homes)
    runs = np.split(np.argsort(homes, kind="stable"), np.cumsum(np.bincount(homes))[:-1])
    return {block: rows.take(run) for block, run in enumerate(runs) if len(run)}
