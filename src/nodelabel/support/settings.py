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
        def either(value: Any) -> bool:
            return self.accepts(value) or other.accepts(value)

        return Rule(f"{self.expected}, or {other.expected}", either)

    def check(self, name: str, value: Any) -> None:
        if not self.accepts(value):
            raise InputError(f"{name}={value!r} is not allowed: it must be {self.expected}.")


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def whole(low: int, high: int) -> Rule:
    def accepts(value: Any) -> bool:
        return _is(value, Integral) and low <= value <= high

    return Rule(f"a whole number from {low} to {high:,}", accepts)


def number(low: float, high: float = math.inf) -> Rule:
    def accepts(value: Any) -> bool:
        return _is(value, Real) and low <= value <= high and math.isfinite(value)

    upper_end = f"to {high:g}" if high < math.inf else "up"
    return Rule(f"a number from {low:g} {upper_end}", accepts)


def one_of(*options: Any) -> Rule:
    def accepts(value: Any) -> bool:
        return any(isinstance(value, type(option)) and value == option for option in options)

    return Rule(" or ".join(map(repr, options)), accepts)


def several(rule: Rule, most: int) -> Rule:
    def accepts(value: Any) -> bool:
        is_short_list = isinstance(value, list | tuple) and len(value) <= most
        return is_short_list and all(map(rule.accepts, value))

    return Rule(f"a list of up to {most} of those", accepts)
