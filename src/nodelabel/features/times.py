"""What the dates of a table's rows say beside their age: when in the day and week, and how long."""

from itertools import combinations

import numpy as np

from nodelabel.core.hetero.records import NO_ROW, Category
from nodelabel.tables.columns import Column

_HOUR, _DAY = 3600, 86_400  # seconds
_HOURS_A_PART = 4  # of the day
_PARTS = [f"{hour} to {hour + _HOURS_A_PART}" for hour in range(0, 24, _HOURS_A_PART)]
_WEEKDAYS = ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"]  # 1970
_MOST_DATES = 3  # of a table, between which durations are taken


def cycles(name: str, seconds: np.ndarray) -> dict[str, Category]:
    """In UTC, unless the column has no time zone."""

    def category(words: list[str], length: int) -> Category:
        codes = np.nan_to_num(seconds // length % len(words), nan=NO_ROW).astype(np.int32)
        return Category(words, codes, splits_rows=False)

    return {
        f"{name}, hour": category(_PARTS, _HOURS_A_PART * _HOUR),
        f"{name}, weekday": category(_WEEKDAYS, _DAY),
    }


def durations(dates: dict[str, np.ndarray]) -> list[Column]:
    """Between each two columns, as from admission to discharge."""
    return [
        Column(f"{end} − {start}", "duration", (dates[end] - dates[start])[:, None])
        for start, end in combinations(list(dates)[:_MOST_DATES], 2)
    ]
