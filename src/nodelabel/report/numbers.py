"""Numbers as a reader wants them: rounded, and as the ticks of a compressed axis."""

import math
from collections.abc import Iterator

import numpy as np

from nodelabel.core.number_scale import NumberScale
from nodelabel.support.figures import MOST_DIGITS, in_digits, rounded

_TICKS = 6  # which fit across a telephone's screen
_LEEWAY = 0.3  # of the space between ticks, by which one may move to reach a round number


def in_words(numbers: np.ndarray, digits: int) -> list[str]:
    return [in_digits(number, digits) for number in numbers.tolist()]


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
    yield from (rounded(number, digits) for digits in range(1, MOST_DIGITS))
