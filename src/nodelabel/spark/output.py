"""Each block's rows of the output table, and the ways for them to leave the cluster."""

import pickle
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from nodelabel.core.targets import Columns, Given, Target
from nodelabel.engines.spark.blocks import Spread
from nodelabel.engines.spark.sessions import cancel_jobs
from nodelabel.errors import InputError
from nodelabel.models.base import Model
from nodelabel.spark.node_blocks import Roll
from nodelabel.spark.parts import hadoop_path, is_url
from nodelabel.support.files import check_outputs, input_paths
from nodelabel.tables.table import path_literal
from nodelabel.tables.workspace import workspace
from nodelabel.tables.writer import check_format, write_query

_BATCH_ROWS = 20_000  # so that the JVM never holds a large record
_SORT_MEMORY = "256MB"  # of the driver, beyond which DuckDB sorts on disk


class Extras(NamedTuple):
    """Which optional columns the table has."""

    columns: Columns
    scores: bool = False


def block_table(
    model: Model,
    target: Target,
    extras: Extras,
    names: list[str],
    roll: Roll,
    rows: np.ndarray,
    values: np.ndarray,
    scores: np.ndarray,
) -> tuple[pa.Table, np.ndarray]:
    """The table, with each node's position last; and how often each class was predicted.

    `rows` were given the labels `values`, among the classes `names`.
    """
    probabilities = model.probabilities(scores, target)
    columns = target.output_columns(probabilities, Given(rows, values, names), extras.columns)
    arrays = {"id": roll.ids}
    for name, column in columns.items():
        # Arrow cannot tell the type of an empty column of objects.
        arrays[name] = pa.array(column, pa.string() if column.dtype.kind == "O" else None)
    table = pa.table(arrays)
    if extras.scores:
        bounds = np.arange(len(scores) + 1) * scores.shape[1]
        table = table.append_column("scores", pa.ListArray.from_arrays(bounds, scores.ravel()))
    predicted = np.bincount(np.delete(probabilities.argmax(1), rows), minlength=len(names))
    return table.append_column("position", pa.array(roll.positions)), predicted


def as_data_frame(spark: SparkSession, tables: Spread) -> DataFrame:
    """It reads from shuffle files, so it needs none of the run's caches."""
    cluster = tables.cluster
    schema = from_arrow_schema(cluster.gather(_schema, tables)[0])
    packed = spark.createDataFrame(cluster.park(_packed, tables), "data binary", verifySchema=False)
    return packed.mapInArrow(_unpacked, schema)


def _schema(table: pa.Table) -> pa.Schema:
    return table.drop_columns("position").schema


def _packed(table: pa.Table) -> Iterator[tuple[bytes]]:
    for batch in table.drop_columns("position").to_batches(_BATCH_ROWS):
        yield (pickle.dumps(pa.concat_batches([batch])),)  # a slice would pickle its whole table


def _unpacked(batches: Any) -> Iterator[pa.RecordBatch]:
    return (pickle.loads(data) for batch in batches for data in batch[0].to_pylist())


def is_folder(out: Any) -> bool:
    return is_url(out) or str(out).endswith("/")


def check_destination(spark: SparkSession, out: Any, inputs: list[Any]) -> None:
    destination = _full_name(spark, out)
    for source in input_paths(inputs):  # as Spark names them, since they may be URLs
        if destination.is_relative_to(_full_name(spark, source)):
            raise InputError(
                f"{out} is within {source}, which is an input of this run. Choose another path."
            )
    if not is_folder(out):
        check_format(Path(out))
        return
    system, path = hadoop_path(spark, out)
    if system.exists(path):
        raise InputError(f"{out} exists, and a folder is never overwritten. Choose another path.")
    check_outputs([None if is_url(out) else out], [])


def _full_name(spark: SparkSession, name: Any) -> PurePosixPath:
    system, path = hadoop_path(spark, name)
    return PurePosixPath(system.makeQualified(path).toString())


def _write_folder(spark: SparkSession, table: DataFrame, out: Any) -> None:
    system, path = hadoop_path(spark, out)
    try:
        table.write.parquet(path.toString())
    except AnalysisException:  # nothing was written, and a folder that is there is not ours
        raise
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt):
            cancel_jobs(spark)
        system.delete(path, True)
        raise


def write(spark: SparkSession, tables: Spread, out: Any) -> None:
    """A folder of Parquet, which the executors write; or one file, through the driver's disk."""
    if is_folder(out):
        _write_folder(spark, as_data_frame(spark, tables), out)
        return
    with workspace() as space:
        count = 0
        for number, table in enumerate(tables.cluster.one_by_one(tables)):
            pq.write_table(table, space.folder / f"{number}.parquet")
            count += len(table)
        check_format(Path(out), count)
        space.db.execute(f"set memory_limit = '{_SORT_MEMORY}'; set threads = 2")
        parts = f"read_parquet({path_literal(space.folder)} || '/*.parquet')"
        names = table.column_names[:-1]
        cells = ", ".join(f"c{index}" for index in range(len(names)))
        query = f"select {cells} from {parts} as parts({cells}, place) order by place, c0"
        write_query(space, query, names, Path(out))
