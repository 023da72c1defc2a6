"""Declared limits on a model's settings, which give uniform errors."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

from nodelabel.errors import InputError


class Rule(NamedTuple):
    expected: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        either = lambda value: self.accepts(value) or other.accepts(value)  # noqa: E731
        return Rule(f"{self.expected}, or {other.expected}", either)

    def check(self, name: str, value: Any) -> None:
        if not self.accepts(value):
            raise InputError(f"{name}={value!r} is not allowed: it must be {self.expected}.")


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def whole(low: int, high: int) -> Rule:
    return Rule(
        f"a whole number from {low} to {high:,}", lambda v: _is(v, Integral) and low <= v <= high
    )


def number(low: float, high: float = math.inf) -> Rule:
    expected = f"a number from {low:g}" + (f" to {high:g}" if high < math.inf else " up")
    return Rule(expected, lambda v: _is(v, Real) and low <= v <= high and math.isfinite(v))


def one_of(*options: Any) -> Rule:
    return Rule(
        " or ".join(map(repr, options)),
        lambda v: any(isinstance(v, type(option)) and v == option for option in options),
    )


def several(rule: Rule, most: int) -> Rule:
    return Rule(
        f"a list of up to {most} of those",
        lambda v: isinstance(v, list | tuple) and len(v) <= most and all(map(rule.accepts, v)),
    )
