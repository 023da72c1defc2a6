"""Tables whose columns have types: data frames, and what they share with Parquet."""

import json
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pandas as pd

from nodelabel.errors import InputError
from nodelabel.tables.table import Table, unreadable
from nodelabel.tables.workspace import Workspace

UNNAMED_INDEX = "__index_level_"  # how Arrow and Parquet store an index that has no name
_ALL_ROWS = 2**31  # DuckDB would type a column of objects by a sample, and fail on later rows


class StoredIndex(NamedTuple):
    """What pandas says of its index in the metadata of a Parquet file or an Arrow table."""

    columns: list[str]  # the levels that are stored as columns
    numbers: range | None = None  # a RangeIndex, which is stored nowhere else
    name: str = ""  # of that RangeIndex

    @classmethod
    def of(cls, metadata: bytes | str | None) -> "StoredIndex":
        try:
            levels = json.loads(metadata or "")["index_columns"]
            if len(levels) == 1 and isinstance(level := levels[0], dict):
                numbers = range(level["start"], level["stop"], level["step"])
                name = "" if level["name"] is None else str(level["name"])
                return cls(columns=[], numbers=numbers, name=name)
            return cls([str(level) for level in levels])
        except (ValueError, KeyError, TypeError):  # not from pandas
            return cls([])


class _ArrowStream:
    """Shows DuckDB a frame's Arrow interface alone, which needs no PyArrow."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.frame.__arrow_c_stream__(requested_schema)


def from_frame(space: Workspace, frame: Any, name: str) -> Table:
    if hasattr(frame, "collect") and hasattr(frame, "collect_schema"):  # a lazy Polars frame
        frame = frame.collect()
    if isinstance(frame, pd.Series) and frame.index.nlevels > 1:
        frame = frame.to_frame(frame.name or "value")
    elif isinstance(frame, pd.Series):
        frame = frame.rename_axis(frame.index.name or "id").to_frame(frame.name or "label")
    index = StoredIndex([])
    if isinstance(frame, pd.DataFrame) or not hasattr(frame, "__arrow_c_stream__"):
        try:
            frame = pd.DataFrame(frame)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be a path or a data frame: {error}") from error
        frame = _with_index_as_columns(frame)
        names = list(map(str, frame.columns))
        frame = frame.set_axis([f"c{place}" for place in range(len(names))], axis=1)
        frame = _with_arrays_of_text_as_lists(frame)
    else:
        names = list(getattr(frame, "column_names", None) or frame.schema.names())
        if metadata := getattr(frame.schema, "metadata", None):
            index = StoredIndex.of(metadata.get(b"pandas"))
        frame = _ArrowStream(frame)
    if not names:
        raise InputError(f"{name} has no columns.")
    view = space.new_name()
    try:
        space.db.execute(f"set pandas_analyze_sample = {_ALL_ROWS}")
        space.db.register(f"{view}_frame", frame)
        space.db.execute(f"create table {view} as from {view}_frame")
    except duckdb.Error as error:
        raise unreadable(name, error) from error

    added = {}
    (count,) = space.one(f"select count(*) from {view}")
    if index.name and index.numbers and len(index.numbers) == count:
        added[index.name] = f"{index.numbers.start} + {index.numbers.step} * rowid"
    return typed_table(space, view, name, names=names, index=index, added=added)


def _with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Each level that is no column already. Whole numbers without a name only count the rows."""
    if frame.columns.nlevels > 1:  # as after groupby(...).agg(...)
        joined = [" ".join(filter(None, map(str, levels))) for levels in frame.columns]
        frame = frame.set_axis(joined, axis=1)
    if frame.index.name is None and pd.api.types.is_integer_dtype(frame.index):
        return frame
    new = [level for level, name in enumerate(frame.index.names) if name not in frame.columns]
    return frame.reset_index(new, allow_duplicates=True).reset_index(drop=True)


def _with_arrays_of_text_as_lists(frame: pd.DataFrame) -> pd.DataFrame:
    """DuckDB cannot read a cell that is a NumPy array of text."""

    def is_text_array(cell: Any) -> bool:
        return isinstance(cell, np.ndarray) and cell.dtype.kind == "U"

    lists = {}
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        cells = frame[name].to_numpy()
        if np.ndarray in set(map(type, cells)) and any(map(is_text_array, cells)):
            lists[name] = frame[name].map(
                lambda cell: cell.tolist() if isinstance(cell, np.ndarray) else cell
            )
    return frame.assign(**lists) if lists else frame


def typed_table(
    space: Workspace,
    relation: str,
    name: str,
    names: list[str],
    index: StoredIndex,
    added: dict[str, str],
) -> Table:
    """The columns of `relation`, which have these `names`, and `added` ones (name to SQL).

    The index comes first, as it does in a CSV file, because the first column may be the ids.
    """
    source = f"{relation} as source({', '.join(f's{place}' for place in range(len(names)))})"
    columns = [(column, f"s{place}") for place, column in enumerate(names)]
    if index.name in added and index.name in names:  # only some files store it as a column
        place = names.index(index.name)
        number = f"cast_to_type({added[index.name]}, s{place})"
        columns[place] = index.name, f"coalesce(s{place}, {number})"
    columns += [(column, sql) for column, sql in added.items() if column not in names]
    described = space.rows(f"describe select {', '.join(sql for _, sql in columns)} from {source}")
    types = [row[1] for row in described]

    def is_index(place: int) -> bool:
        column = columns[place][0]
        if column.startswith(UNNAMED_INDEX):  # whole numbers there are what a filter left over
            return "INT" not in types[place]
        return column in index.columns or bool(column and column == index.name)

    order = sorted(range(len(columns)), key=lambda place: not is_index(place))
    cells = ", ".join(f"{columns[old][1]} as c{new}" for new, old in enumerate(order))
    shown = ["" if column.startswith(UNNAMED_INDEX) else column.strip() for column, _ in columns]
    return Table(
        name,
        columns=[shown[place] for place in order],
        types=[types[place] for place in order],
        scan=lambda _: f"(select {cells} from {source})",
    )
