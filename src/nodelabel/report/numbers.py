"""Numbers as a reader wants them: rounded, and as the ticks of a compressed axis."""

import math
from collections.abc import Iterator

import numpy as np

from nodelabel.core.number_scale import NumberScale

_MOST_DIGITS = 15  # that a 64-bit number holds
_FEWEST_WITH_COMMAS = 10_000  # so that a year has none
_TICKS = 6  # which fit across a telephone's screen
_LEEWAY = 0.3  # of the space between ticks, by which one may move to reach a round number


def in_words(numbers: np.ndarray, digits: int) -> list[str]:
    """To so many significant digits, but at least to whole units. NaN gives an empty text."""
    return [_in_words(number, digits) for number in numbers.tolist()]


def round_ticks(scale: NumberScale, low: float, high: float) -> np.ndarray:
    """Round numbers that lie about evenly between two places on the standard scale."""
    places, space = np.linspace(low, high, _TICKS, retstep=True)
    ticks = []
    for place, number in zip(places, scale.original(places).tolist(), strict=True):
        options = np.array(list(_roundings(number)))
        is_near = np.abs(scale.standard(options) - place) <= _LEEWAY * space
        ticks.append(options[is_near][0] if is_near.any() else number)
    return np.unique(ticks)


def _roundings(number: float) -> Iterator[float]:
    """The roundest first."""
    yield 0
    if number:
        yield math.copysign(10.0 ** round(math.log10(abs(number))), number)
    yield from (_rounded(number, digits) for digits in range(1, _MOST_DIGITS))


def _in_words(number: float, digits: int) -> str:
    if math.isnan(number):
        return ""
    number = round(number) if abs(number) >= 10**digits else _rounded(number, digits)
    comma = "," if abs(number) >= _FEWEST_WITH_COMMAS else ""
    return f"{number + 0.0:{comma}.{_MOST_DIGITS}g}"  # adding 0 makes 0 of -0


def _rounded(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")
