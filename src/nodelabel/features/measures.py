"""Columns of single numbers, as they are summed up over a node's rows."""

from dataclasses import dataclass

import numpy as np

from nodelabel.core.hetero.records import Measure
from nodelabel.tables.columns import Column
from nodelabel.tables.ends import are_times
from nodelabel.tables.names import vocabulary, words_of

_TIME_WORDS = vocabulary("time timestamp ts date datetime day week month year step at")
_NO_TIME_WORDS = vocabulary("of per total spent duration count")  # as in day_of_week
# A log ends where its pace does. Times beyond this many times its last stretch are strays.
_LAST_STRETCH, _STRETCHES = (0.9, 0.95), 2
_MOVED = 0.1  # of the median age; a log that starts or ends so much earlier is another log
_GREATEST = 1e30  # so that a value fits 32 bits


@dataclass(frozen=True)
class MeasureEncoding:
    """A time becomes an age, counted back from the end of its log."""

    scale: float
    period: list[float] | None  # the start and the end in training, if it is a time
    filled: float  # the share of the rows in training

    @classmethod
    def fit(cls, column: Column) -> "MeasureEncoding":
        values = column.scalars
        filled = float(np.mean(~np.isnan(values)))
        values = values[~np.isnan(values)]
        period = _period(values) if len(values) and _is_time(column, values) else None
        sizes = np.abs(values if period is None else period[1] - values)
        sizes = sizes[sizes > 0]
        return cls(float(np.median(sizes)) if len(sizes) else 1.0, period, filled)

    def transform(self, column: Column, count: int, all_nodes: bool, notes: list[str]) -> Measure:
        """For `count` rows, of which the last may have no cell.

        Unless they are of about `all_nodes` that training had, they may be a choice of idle ones.
        """
        values = column.scalars
        if self.period is not None and len(times := values[~np.isnan(values)]):
            (start, now), (first, last) = self.period, _period(times)
            if last >= now or all_nodes or first < start - _MOVED * self.scale:
                now = last
            elif last < now - _MOVED * self.scale:
                notes.append(
                    f"{column.name!r} ends earlier than in training, and there are fewer nodes. "
                    "They were taken to have been idle since."
                )
            values = now - values
        out = np.full(count, np.nan, np.float32)
        out[: len(values)] = values.clip(-_GREATEST, _GREATEST)
        return Measure(out, self.scale, is_time=self.period is not None)


def _period(times: np.ndarray) -> list[float]:
    before, late = np.quantile(times, _LAST_STRETCH, method="higher")
    last = times.max(where=times <= late + _STRETCHES * (late - before), initial=late)
    return [float(times.min()), float(last)]


def _is_time(column: Column, values: np.ndarray) -> bool:
    words = set(words_of(column.name))
    named = bool(words & _TIME_WORDS) and words.isdisjoint(_NO_TIME_WORDS)
    return column.role == "date" or (column.role == "number" and (named or are_times(values)))
