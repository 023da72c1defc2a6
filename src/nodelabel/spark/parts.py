"""The files of a table that is stored in parts.

Spark takes the columns of all parts from one of them, and reads CSV by position. So parts are
grouped here by the columns that they really have, and the groups are joined by name.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from py4j.protocol import Py4JJavaError
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StringType

from nodelabel.core.column_names import plain
from nodelabel.engines.spark import internals
from nodelabel.errors import InputError
from nodelabel.support.files import real_path
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import shortlist

_OPENED_AT_ONCE = 16  # a remote store is slow to answer for each file
# A line with one of these in it is a header.
_USUAL_NAMES = ("id", "label", "source", "target", "src", "dst", "from", "to", "weight")


def is_url(path: Any) -> bool:
    return isinstance(path, str) and bool(re.match(r"[A-Za-z][\w+.-]+:/", path))


def hadoop_path(spark: SparkSession, path: Any) -> tuple[Any, Any]:
    """Its file system and itself. A plain path is one of this machine."""
    url = path if is_url(path) else f"file:{real_path(path)}"
    return internals.hadoop_path(spark.sparkContext, url)


class Part(NamedTuple):
    path: Any  # Hadoop's
    name: PurePosixPath  # within the folder
    pattern: str  # for Spark's readers, which take any path as one


class Parts:
    """The files that hold data, in the order of their names. A single file is its only part."""

    def __init__(self, spark: SparkSession, source: Any) -> None:
        self.spark = spark
        self.name = str(source)
        self._java = internals.java(spark.sparkContext)
        self._configuration = internals.hadoop_configuration(spark.sparkContext)
        self._system, root = hadoop_path(spark, source)
        if not self._system.exists(root):
            raise InputError(f"The file {source} does not exist.")
        self._root = self._system.makeQualified(root).toString()
        self.files = sorted(self._list(root), key=lambda part: part.name)
        if not self.files:
            raise InputError(f"{source} is empty.")

    def _list(self, root: Any) -> Iterable[Part]:
        listing = self._system.listFiles(root, True)
        while listing.hasNext():
            file = listing.next()
            path = file.getPath()
            text = path.toString()
            name = PurePosixPath(text).relative_to(self._root)
            hidden = any(step[0] in "._" and "=" not in step for step in name.parts)
            if file.getLen() and not hidden:
                yield Part(path, name, re.sub(r"([*?\[\]{}\\])", r"\\\1", text))

    def first_bytes(self, count: int) -> bytes:
        stream = self._system.open(self.files[0].path)
        try:
            return bytes(stream.readNBytes(count))
        finally:
            stream.close()

    def read_parquet(self, notes: list[str]) -> DataFrame:
        groups = defaultdict(list)
        for part, schema in zip(self.files, self._for_each(self._parquet_schema), strict=True):
            groups[schema].append(part.pattern)
        reader = self.spark.read
        if self.files[0].name.parts:  # so that folders such as team=red become columns
            reader = reader.option("basePath", self._root)
        tables = [reader.parquet(*patterns) for patterns in groups.values()]

        names = [{name.lower() for name in table.columns} for table in tables]
        if lacking := set.union(*names) - set.intersection(*names):
            notes.append(
                f"{self.name}: some parts lack {shortlist(sorted(lacking))}; those cells are empty."
            )
        # Spark would join text to numbers by making numbers of it.
        texts = {
            field.name.lower()
            for table in tables
            for field in table.schema
            if isinstance(field.dataType, StringType)
        }
        if len(tables) > 1:
            tables = [_with_texts(table, texts) for table in tables]
        return reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), tables)

    def first_lines(self) -> list[list[str]]:
        """The first two lines of each part that are not blank."""
        return self._for_each(self._first_lines)

    def _for_each(self, look: Callable[[Part], Any]) -> list[Any]:
        def look_or_refuse(part: Part) -> Any:
            try:
                return look(part)
            except Py4JJavaError as error:
                cause = str(error.java_exception.getMessage()).partition("\n")[0]
                raise InputError(f"{part.path.toString()} cannot be read: {cause}") from error

        with ThreadPoolExecutor(_OPENED_AT_ONCE) as pool:
            return list(pool.map(look_or_refuse, self.files))

    def _parquet_schema(self, part: Part) -> str:
        reader = self._java.org.apache.parquet.hadoop.ParquetFileReader
        footer = reader.readFooter(self._configuration, part.path)
        return str(footer.getFileMetaData().getSchema().toString())

    def _first_lines(self, part: Part) -> list[str]:
        codecs = self._java.org.apache.hadoop.io.compress.CompressionCodecFactory
        codec = codecs(self._configuration).getCodec(part.path)
        io = self._java.java.io
        stream = self._system.open(part.path)
        try:
            stream = codec.createInputStream(stream) if codec else stream
            reader = io.BufferedReader(io.InputStreamReader(stream, "UTF-8"))
            lines: list[str] = []
            while len(lines) < 2 and (line := reader.readLine()) is not None:
                if line := line.removeprefix("\ufeff").strip(" "):
                    lines.append(line)
            return lines
        finally:
            stream.close()


def _with_texts(table: DataFrame, texts: set[str]) -> DataFrame:
    cells = [table[index] for index in range(len(table.columns))]
    return table.select(
        [
            cell.cast("string").alias(name) if name.lower() in texts else cell
            for name, cell in zip(table.columns, cells, strict=True)
        ]
    )


def column_places(header: str, line: str, delimiter: str) -> tuple[int, ...] | None:
    """Where each column of `header` is in a part that starts with `line`, if it has the same."""
    wanted, found = _names(header, delimiter), _names(line, delimiter)
    if wanted == found:
        return tuple(range(len(wanted)))
    if sorted(wanted) == sorted(found) and len(set(wanted)) == len(wanted):
        return tuple(map(found.index, wanted))
    return None


def names_columns(line: str, delimiter: str, options: ReadOptions) -> bool:
    """Whether a line is plainly a header."""
    given = options.id, options.label, options.source, options.target, options.weight
    known = {plain(name) for name in (*given, *_USUAL_NAMES) if name}
    return not known.isdisjoint(_names(line, delimiter))


def _names(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [plain(cell) for cell in cells]
