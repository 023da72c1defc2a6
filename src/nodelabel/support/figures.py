"""Numbers as a reader expects them."""

import numpy as np

_LEAST, _MOST = 1e-6, 1e15  # beyond these, an exponent is easier to read than the zeros


def in_digits(number: float, digits: int = 4) -> str:
    """Rounded to so many significant digits, but never within its whole part: 33,412 or 0.0123."""
    if number and not _LEAST <= abs(number) < _MOST:
        return f"{number:.{digits}g}"
    if abs(number) >= 10 ** (digits - 1):
        return f"{number:,.0f}"
    return np.format_float_positional(number + 0.0, digits, fractional=False, trim="-")
