"""Numbers as a reader expects them."""

import math

MOST_DIGITS = 15  # that a 64-bit number holds
_FEWEST_WITH_COMMAS = 10_000  # so that a year has none


def in_digits(number: float, digits: int = 4) -> str:
    """To so many significant digits, but at least to whole units. NaN gives an empty text."""
    if math.isnan(number):
        return ""
    number = round(number) if abs(number) >= 10**digits else rounded(number, digits)
    comma = "," if abs(number) >= _FEWEST_WITH_COMMAS else ""
    return f"{number + 0.0:{comma}.{MOST_DIGITS}g}"  # adding 0 makes 0 of -0


def rounded(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")
