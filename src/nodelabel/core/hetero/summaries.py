"""Sums up a column over the rows that belong to each node, whatever the order of the rows."""

import numpy as np

from nodelabel.core.hetero.records import Measure

OF_NUMBERS = ("sum", "mean", "least", "median", "greatest", "deviation", "different values")
OF_TIMES = (
    "latest",
    "mean",
    "earliest",
    "deviation",
    "span",
    "different values",
    "mean gap",
    "least gap",
    "greatest gap",
)
_SIGN_BIT = np.uint32(1 << 31)
_AGES = ("latest", "mean", "earliest")  # the statistics of times that are ages themselves
_NEVER = 4  # times the median age, which stands for the age of a row that there is not
_SHORT_TIME = 1e-3  # of the median age; from here on, times are on a logarithmic scale


def statistics_of(measure: Measure) -> tuple[str, ...]:
    return OF_TIMES if measure.is_time else OF_NUMBERS


def summarise(owners: np.ndarray, values: np.ndarray, count: int, measure: Measure) -> np.ndarray:
    """`statistics_of` these `values` of a measure, for each of `count` nodes, on a gentle scale.

    A node without any value gets zeros, or a great age.
    """
    filled = ~np.isnan(values)
    if not filled.all():
        owners, values = owners[filled], values[filled]
    names = statistics_of(measure)
    out = np.zeros((count, len(names)), np.float32)
    scale = _SHORT_TIME * measure.scale if measure.is_time else measure.scale
    if measure.is_time:
        out[:, np.isin(names, _AGES)] = np.arcsinh(_NEVER / _SHORT_TIME)
    if len(values):
        groups = _Groups(owners, values, count)
        found = groups.of_times() if measure.is_time else groups.of_numbers()
        units = [1 if name == "different values" else scale for name in names]
        columns = [np.arcsinh(found[name] / unit) for name, unit in zip(names, units, strict=True)]
        out[groups.nodes] = np.stack(columns, axis=1, dtype=np.float32)
    return out


class _Groups:
    """The values of each node that has any, in rising order."""

    def __init__(self, owners: np.ndarray, values: np.ndarray, count: int) -> None:
        sizes = np.bincount(owners, minlength=count)
        self.nodes = np.flatnonzero(sizes)
        self.sizes = sizes[self.nodes]
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.values = _sorted_within(owners, values)
        self.least = self.values[self.starts]
        self.greatest = self.values[self.starts + self.sizes - 1]
        self.gaps = np.diff(self.values, prepend=np.float32(0))  # to the value before
        self.gaps[self.starts] = 0

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, dtype=np.float64)

    def _common(self) -> dict[str, np.ndarray]:
        sums = self._sums(self.values)
        means = sums / self.sizes
        squares = self._sums(np.square(self.values, dtype=np.float64)) / self.sizes
        deviations = np.sqrt((squares - means**2).clip(0)) * (self.least < self.greatest)
        different = 1 + self._sums(self.gaps > 0)
        return {"sum": sums, "mean": means, "deviation": deviations, "different values": different}

    def of_numbers(self) -> dict[str, np.ndarray]:
        lower = self.values[self.starts + (self.sizes - 1) // 2]
        upper = self.values[self.starts + self.sizes // 2]
        median = lower / 2 + upper / 2
        return self._common() | {"least": self.least, "median": median, "greatest": self.greatest}

    def of_times(self) -> dict[str, np.ndarray]:
        span = self.greatest - self.least
        greatest_gap = np.maximum.reduceat(self.gaps, self.starts)
        gaps = self.gaps.copy()
        gaps[self.starts] = greatest_gap  # so that a node's first row is never the least
        return self._common() | {
            "latest": self.least,
            "earliest": self.greatest,
            "span": span,
            "mean gap": span / np.maximum(self.sizes - 1, 1),
            "least gap": np.minimum.reduceat(gaps, self.starts),
            "greatest gap": greatest_gap,
        }


def _sorted_within(owners: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Float32 values by owner and then by size, from one quick sort of whole numbers."""
    bits = np.ascontiguousarray(values, np.float32).view(np.uint32)
    keys = owners.astype(np.uint64) << np.uint64(32)
    keys |= np.where(bits & _SIGN_BIT, ~bits, bits | _SIGN_BIT)  # which sort as the floats do
    keys.sort()
    bits = keys.astype(np.uint32)
    return np.where(bits & _SIGN_BIT, bits ^ _SIGN_BIT, ~bits).view(np.float32)
