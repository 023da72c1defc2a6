"""Small tables and figures as text, for the terminal and the report."""

from collections.abc import Mapping
from typing import Any, NamedTuple

_WIDEST_CELL = 40

Facts = Mapping[str, Any]  # a `Summary`, or a part of one


class TextTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]

    def lines(self) -> list[str]:
        """Indented, with the first column to the left and the others to the right."""
        rows = [self.header]
        for row in self.rows:
            rows.append([_printable(cell)[:_WIDEST_CELL] for cell in row])
        first_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = []
        for first, *others in rows:
            cells = [first.ljust(first_width), *map(str.rjust, others, widths)]
            lines.append("  " + "  ".join(cells).rstrip())
        return lines


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def percents(ends: list[float] | None) -> str:
    return "-" if ends is None else f"{100 * ends[0]:.1f} to {ends[1]:.1%}"


def _printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return text if text.isprintable() else repr(text)
