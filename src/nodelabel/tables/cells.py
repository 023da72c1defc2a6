"""Many columns as one, so that a wide table takes a few queries and not some for each column."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
_BATCH = 64  # columns in a query; DuckDB's time to plan one grows faster than their number
# The letters of the usual scripts, for a class in a pattern. Unicode's own class has hundreds of
# ranges, and each use of it takes DuckDB milliseconds to compile.
LETTERS = r"A-Za-zªµºÀ-ÖØ-öø-\x{1FFF}\x{3041}-\x{D7FF}"


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[first : first + _BATCH] for first in range(0, len(items), _BATCH))


def unpivoted(relation: str, columns: Sequence[str], beside: str = "rowid as row") -> str:
    """SQL for a row for each cell: its column's `place` among `columns`, and the `cell` itself."""
    if len(columns) == 1:
        return f"(select {beside}, 0 as place, {columns[0]} as cell from {relation})"
    return f"""(select {beside}, unnest(range({len(columns)}))::int as place,
        unnest([{", ".join(columns)}]) as cell from {relation})"""
