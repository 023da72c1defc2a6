"""Columns of single numbers, as they are summed up over a node's rows."""

from dataclasses import dataclass

import numpy as np

from nodelabel.core.hetero.records import Measure
from nodelabel.tables.columns import Column
from nodelabel.tables.ends import are_times
from nodelabel.tables.names import words_of

_TIME_WORDS = frozenset(
    ["time", "timestamp", "ts", "date", "datetime", "day", "week", "month", "year", "step", "at"]
)
_NO_TIME_WORDS = frozenset(["of", "per", "total", "spent", "duration", "count"])  # day_of_week
_LATEST = 0.999  # the quantile of the times that stands for now, as a few may be absurd
_LEAST_LOG = 0.1  # of the training table's rows; fewer may be those of a few nodes only
_GREATEST = 1e30  # so that a value fits 32 bits


@dataclass(frozen=True)
class MeasureEncoding:
    """A time becomes an age, counted back from the latest time of its column."""

    scale: float
    now: float | None  # in training, if it is a time
    filled: int

    @classmethod
    def fit(cls, column: Column) -> "MeasureEncoding":
        values = column.scalars
        values = values[~np.isnan(values)]
        now = _latest(values) if _is_time(column, values) else None
        sizes = np.abs(values if now is None else now - values)
        sizes = sizes[sizes > 0]
        return cls(float(np.median(sizes)) if len(sizes) else 1.0, now, len(values))

    def transform(self, column: Column, count: int) -> Measure:
        """For `count` rows, of which the last may have no cell."""
        values = column.scalars
        if self.now is not None:
            values = self._now(values[~np.isnan(values)]) - values
        out = np.full(count, np.nan, np.float32)
        out[: len(values)] = values.clip(-_GREATEST, _GREATEST)
        return Measure(out, self.scale, is_time=self.now is not None)

    def _now(self, times: np.ndarray) -> float:
        """A whole log ends when it was taken. A few rows do not say that time has run backwards."""
        assert self.now is not None
        if not len(times):
            return self.now
        latest = _latest(times)
        return latest if len(times) >= _LEAST_LOG * self.filled else max(latest, self.now)


def _latest(times: np.ndarray) -> float:
    return float(np.quantile(times, _LATEST, method="higher"))


def _is_time(column: Column, values: np.ndarray) -> bool:
    words = set(words_of(column.name))
    named = bool(words & _TIME_WORDS) and words.isdisjoint(_NO_TIME_WORDS)
    return column.role == "date" or (
        column.role == "number" and (named or (len(values) > 0 and are_times(values)))
    )
