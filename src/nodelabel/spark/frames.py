"""Opens a DataFrame, or Parquet or CSV on any of Spark's file systems, as a `Frame`."""

import pickle
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import RDD, TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import UserDefinedType

from nodelabel.engines.spark.blocks import Cluster, Spread
from nodelabel.engines.spark.program import addressed
from nodelabel.errors import InputError
from nodelabel.files import real_path
from nodelabel.tables.delimited import not_text, read_text
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.sources import existing, from_frame, is_path
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace, workspace

_HEAD_LINES, _CHUNK_BYTES = 200, 32 << 20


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


def is_url(path: Any) -> bool:
    return isinstance(path, str) and bool(re.match(r"[A-Za-z][\w+.-]+:/", path))


def hadoop_path(spark: SparkSession, path: Any) -> tuple[Any, Any]:
    """Its file system and itself. A plain path is one of this machine."""
    name = path if is_url(path) else f"file:{real_path(path)}"
    found = spark.sparkContext._jvm.org.apache.hadoop.fs.Path(name)  # type: ignore[union-attr]
    return found.getFileSystem(spark.sparkContext._jsc.hadoopConfiguration()), found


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
    if not is_url(source):
        existing(source)
    system, path = hadoop_path(spark, source)
    pattern = re.sub(r"([*?\[\]{}\\])", r"\\\1", path.toString())
    files = system.listFiles(path, True)
    while files.hasNext():
        if (file := files.next()).getLen() and (
            file.getPath().getName()[0] not in "._" or system.isFile(path)
        ):
            break
    else:
        raise InputError(f"{source} is empty.")
    stream = system.open(file.getPath())
    start = bytes(stream.readNBytes(4))
    stream.close()
    if start == b"PAR1":
        return _described(spark.read.parquet(pattern), str(source))
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0") or options.encoding:
        raise InputError(f"Spark reads Parquet and UTF-8 CSV. Convert {source} to one of them.")
    return _delimited(spark, space, pattern, str(source), options, kind == "nodes")


def _described(rows: DataFrame, name: str) -> Frame:
    names = ["" if it.startswith("__index_level_") else it.strip() for it in rows.columns]
    rows = rows.toDF(*(f"c{index}" for index in range(len(names))))
    cells = (
        F.unwrap_udt(it.name).alias(it.name)
        if isinstance(it.dataType, UserDefinedType)
        else it.name
        for it in rows.schema
    )
    return Frame(rows.select(*cells), Table(name, names, [], str))


def _delimited(
    spark: SparkSession,
    space: Workspace,
    pattern: str,
    name: str,
    options: ReadOptions,
    texts: bool,
) -> Frame:
    """The layout is found as on one machine, from the first lines.

    A file with `texts` may have line breaks in its cells, so one task reads all of it.
    """
    lines = spark.read.text(pattern).select(F.col("value").cast("binary")).take(_HEAD_LINES)
    head, notes = space.folder / space.new_name(), len(space.notes)
    head.write_bytes(b"".join(bytes(line[0]) + b"\n" for line in lines))
    table = read_text(space, head, name, options)
    if space.notes[notes:]:
        raise InputError(
            f"{name} has a title or comment lines, which Spark cannot skip safely. Remove them."
        )

    def reread(table: Table) -> Frame:
        cells = [f"c{index}" for index in range(len(table.columns))]
        rows = spark.read.csv(
            pattern, ", ".join(f"{cell} string" for cell in cells), sep=table.delimiter,
            escape='"', header=table.has_header, mode="FAILFAST", multiLine=texts,
            ignoreLeadingWhiteSpace=table.delimiter not in (" ", "\t"),
        )  # fmt: skip
        line = F.trim(F.concat_ws("", *cells))
        if not texts:  # Spark puts this mark for any byte that is not UTF-8, which would merge ids
            complaint = F.raise_error(f"nodelabel.errors.InputError: {not_text(name, None)}")
            line = F.when(line.contains("\ufffd"), complaint).otherwise(line)
        return Frame(rows.where(line != ""), table, reread)

    return reread(table)


def route(
    cluster: Cluster, rows: DataFrame, blocks: int,
    sort: Callable[[Workspace, pa.Table], dict[int, pa.Table]],
) -> Spread:  # fmt: skip
    """Send the rows to the blocks that `sort` picks. Each gets a dictionary of tables."""

    def make(serial: int) -> RDD:
        def pack(batches: Any) -> Iterator[pa.RecordBatch]:
            task = TaskContext.get()
            assert task
            for sender, chunk in enumerate(_chunks(batches), task.partitionId() << 32):
                with workspace(threads=task.cpus()) as space:
                    parcels = sort(space, chunk)
                for record in addressed(serial, sender, parcels):
                    yield pa.record_batch([[pickle.dumps([record])]], ["data"])

        # `DataFrame.rdd` would have the JVM pickle these pickles again, which takes far longer.
        context, packed = cluster.context, rows.mapInArrow(pack, "data binary")._jdf
        binary = context._jvm.org.apache.spark.sql.Encoders.BINARY()  # type: ignore[union-attr]
        return RDD(getattr(packed, "as")(binary).javaRDD(), context, context.serializer)

    return cluster.receive(make, blocks)


def _chunks(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.nbytes) > _CHUNK_BYTES:
            yield pa.Table.from_batches(held).combine_chunks()
            held, size = [], 0
    if size:
        yield pa.Table.from_batches(held).combine_chunks()


def home_of(key: str, blocks: int) -> str:
    """SQL for the block of a node."""
    return f"(hash({key}::varchar) % {blocks})::usmallint"


def by_home(rows: pa.Table, homes: Any) -> dict[int, pa.Table]:
    homes = np.asarray(homes)
    runs = np.split(np.argsort(homes, kind="stable"), np.cumsum(np.bincount(homes))[:-1])
    return {block: rows.take(run) for block, run in enumerate(runs) if len(run)}
