"""Samples of Spark's tables, so that the driver settles their layout by the local rules."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from nodelabel.spark.frames import Frame, opened, portable
from nodelabel.tables.samples import MOST_SEARCHED, Sampler, texts
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace


class SparkSampler(Sampler):
    def __init__(self, space: Workspace) -> None:
        super().__init__(space)
        self._frames: dict[Any, Frame] = {}  # by their table's `scan`, which its copies share
        self._ids: list[DataFrame] = []
        self._is_listed: dict[str, bool] = {}  # each look-up reads the nodes, so none is repeated

    def add(self, frame: Frame) -> Table:
        """The frame's table, in a form that this sampler can draw from."""
        table = replace(frame.table, scan=lambda _: "")
        self._frames[table.scan] = frame._replace(table=table)
        return table

    def frame_of(self, table: Table) -> Frame:
        frame = self._frames[table.scan]
        return frame if table.has_header == frame.table.has_header else frame.without_header()

    def list_ids(self, frame: Frame, id_column: int) -> None:
        """Count the ids of this frame as listed from now on."""
        key = F.regexp_replace(_text(id_column), r"^(-?\d+)\.0+$", "$1")  # 7.0 is the id 7
        self._ids.append(frame.rows.select(key.alias("key")))
        self._is_listed.clear()

    def listed(self, keys: Iterable[str]) -> set[str]:
        keys = set(keys)
        if new := keys - self._is_listed.keys():
            self._is_listed |= dict.fromkeys(new, False)
            for ids in self._ids:
                wanted = ids.sparkSession.createDataFrame(pa.table({"key": list(new)}))
                found = ids.join(F.broadcast(wanted), "key", "semi").toArrow()
                self._is_listed |= dict.fromkeys(found["key"].to_pylist(), True)
        return {key for key in keys if self._is_listed[key]}

    def count(self, table: Table) -> int:
        return self.frame_of(table).rows.count()

    def mentions(self, table: Table, cells: Sequence[str]) -> bool:
        columns = range(min(len(table.columns), MOST_SEARCHED))
        found = F.arrays_overlap(F.array(*map(_text, columns)), F.array(*map(F.lit, cells)))
        return not self.frame_of(table).rows.where(found).isEmpty()

    def _first(self, table: Table, columns: Sequence[int], most: int) -> str:
        return self._fetched(table, columns, self.frame_of(table).only(*columns).rows.limit(most))

    def _spread(self, table: Table, most: int) -> str:
        rows, columns = self.frame_of(table).rows, range(len(table.columns))
        picked = rows.orderBy(F.xxhash64(*map(_text, columns))).limit(most)
        return self._fetched(table, columns, picked)

    def _fetched(self, table: Table, columns: Sequence[int], rows: DataFrame) -> str:
        here = opened(self.space, portable(table), rows.toArrow())
        return here.load(self.space, texts(here, columns, here.sql))


def _text(index: int) -> Any:
    return F.trim(F.col(f"c{index}").cast("string"))
