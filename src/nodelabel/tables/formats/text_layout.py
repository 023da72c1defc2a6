"""Finds from its first lines where a table starts, and what separates its cells."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from nodelabel.core.column_names import plain
from nodelabel.tables.formats.text_records import Dialect, Record, long_cells, records
from nodelabel.tables.options import ReadOptions

_MOST_TITLE_LINES = 10  # more odd lines are a ragged table, and no title
_GOOD_FIT = 0.7  # from which a delimiter is believed, though some rows are ragged
_DELIMITERS = "\t;,| "  # of two that fit as well, the earlier wins
_ID_LIKE = re.compile(r".*id|node|vertex|name|source|src|from")
_TITLE_MISFIT = 0.5  # a line that is skipped as a title counts as half of a row that does not fit
_POOR_LAYOUT = 0.25  # scales the fit of one column, or of nameless ones, which any text would give
_COMPARED_DIGITS = 18  # of a row's number, as Python refuses to convert very long ones


class Layout(NamedTuple):
    fit: float  # the share of rows that have as many cells as the header
    dialect: Dialect
    skipped: int  # lines above the first row
    rows: list[list[str]]  # from the first, which may be a header
    row_names: bool = False  # whether a cell was put before the header, for R's row names
    commented_header: bool = False


def find_layout(lines: list[str], options: ReadOptions) -> Layout | None:
    """None if the lines hold no cells."""
    dialects = [Dialect(mark) for mark in options.delimiter or _DELIMITERS]
    if Dialect(" ") in dialects:  # a table may be aligned by eye
        dialects.append(Dialect(" ", aligned=True))
    with long_cells():
        layouts = [found for dialect in dialects if (found := _layout(lines, dialect, options))]

    def merit(layout: Layout) -> tuple[bool, float]:
        # Names and sentences hold spaces, so spaces separate cells only where nothing else does.
        return layout.fit > _GOOD_FIT and layout.dialect.delimiter != " ", layout.fit

    return max(layouts, key=merit, default=None)


def count_titles(rows: list[list[str]], header: bool, spaced: bool = False) -> int:
    """How many of the first rows stand above the table. `spaced` rows are split at spaces."""
    width = _usual_width(rows)
    filled = max(sum(map(bool, cells)) for cells in rows)

    def is_title(cells: list[str]) -> bool:
        if cells[0].startswith("sep="):  # a hint for Excel
            return True
        if len(cells) == width:  # a spreadsheet pads its title with empty cells
            return header and filled > 1 and not any(cells[1:])
        return len(cells) == 1 or spaced or cells[0][:1] in "#%" or len(cells) < width - 1

    count = 0
    while count < min(len(rows) - 1, _MOST_TITLE_LINES) and is_title(rows[count]):
        count += 1
    return count


def names_given(options: ReadOptions) -> set[str]:
    """The columns that the options name. Numbers are left out: they may be positions."""
    names = (options.label, options.id, options.source, options.target, options.weight)
    return {plain(name) for name in names if name and not str(name).isdecimal()}


def is_surely_header(cells: list[str], options: ReadOptions) -> bool:
    names = set(map(plain, cells))
    return bool(names & names_given(options)) or {"source", "target"} <= names


def _usual_width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def _layout(lines: list[str], dialect: Dialect, options: ReadOptions) -> Layout | None:
    """Read the lines in one dialect, and say how well that works."""
    everything = list(records(lines, dialect))
    found = [record for record in everything if record.cells and any(map(str.strip, record.cells))]
    if not found:
        return None
    rows = [record.trimmed_cells() for record in found]
    spaced = dialect.delimiter == " "

    header = _header_over_row_names(found, rows, options) if options.header else None
    if dialect.aligned and header is None:  # a lone id has an empty label
        rows = [[*cells, ""] if len(cells) == 1 else cells for cells in rows]
    first = count_titles(rows, options.header, spaced) if header is None else header
    titles = sum(not cells[0].startswith(("#", "%")) for cells in rows[:first])
    start = found[first].line
    rows = rows[first:]
    if header is not None:
        rows[0] = ["", *rows[0]]
    commented = _commented_header(
        everything, start, below=rows[0], dialect=dialect, options=options
    )
    if commented:
        start -= 1
        rows = [commented, *rows]

    width = len(rows[0])
    # The last record may only be cut short, where the first lines end within a cell.
    broken = sum(record.cells is None and not record.is_comment for record in everything[:-1])
    fitting = sum(len(cells) == width for cells in rows)
    fit = fitting / (len(rows) + broken + _TITLE_MISFIT * titles)
    must_be_filled = rows[0] if options.header else rows[0][:1]
    unnamed = header is None and not all(must_be_filled)
    if width == 1 or (spaced and unnamed):
        fit *= _POOR_LAYOUT
    dialect = dialect._replace(width=width, free_text_first=_starts_with_free_text(rows))
    return Layout(
        fit,
        dialect,
        skipped=start,
        rows=rows,
        row_names=header is not None,
        commented_header=bool(commented),
    )


def _header_over_row_names(
    found: list[Record], rows: list[list[str]], options: ReadOptions
) -> int | None:
    """The place of a header that lacks a cell for the row names, as R's write.table leaves it."""
    width = _usual_width(rows)
    below = next(place for place, cells in enumerate(rows) if len(cells) == width)
    if not 0 < below <= _MOST_TITLE_LINES or len(rows[below - 1]) != width - 1:
        return None
    header = rows[below - 1]
    body = [cells for cells in rows[below:] if len(cells) == width]
    names = [cells[0] for cells in body]
    if len(set(names)) < len(names) or is_surely_header(body[0], options):
        return None
    numbered = _are_rising_numbers(names)
    quoted = found[below - 1].text.startswith('"') and found[below].text.startswith('"')
    if not any(cells[-1] for cells in body) and not (quoted and numbered):
        return None  # the rows end with a separator
    if quoted or header[: len(names)] == names:  # the second is a square matrix
        return below - 1

    # Without quotes, the short line could be a title, or a header that lacks its last name.
    if header[0].isdecimal() or header[0].startswith(("#", "%")):
        return None
    if is_surely_header(header, options):
        if not _ID_LIKE.fullmatch(plain(header[0])):
            return below - 1
        second_is_distinct = len({cells[1] for cells in body}) == len(body)
        ids_follow = second_is_distinct or "target" in map(plain, header)
        return below - 1 if numbered and ids_follow else None
    return below - 1 if numbered and len(header) > 1 and names[0] in ("0", "1") else None


def _are_rising_numbers(names: list[str]) -> bool:
    if not all(map(str.isdecimal, names)):
        return False
    numbers = [int(name[-_COMPARED_DIGITS:]) for name in names]
    return all(earlier < later for earlier, later in pairwise(numbers))


def _commented_header(
    everything: list[Record], start: int, below: list[str], dialect: Dialect, options: ReadOptions
) -> list[str] | None:
    """The names in a comment just above the first row, as numpy.savetxt writes its header."""
    above = [record.text for record in everything if record.is_comment and record.line == start - 1]
    if not above or not options.header or is_surely_header(below, options):
        return None
    comment = above[0].lstrip("#% \t")
    if not comment:
        return None
    names = next(records([comment], dialect)).trimmed_cells()
    return names if len(names) == len(below) and is_surely_header(names, options) else None


def _starts_with_free_text(rows: list[list[str]]) -> bool:
    """Whether the first column holds phrases, and another the ids."""
    is_id = [bool(_ID_LIKE.fullmatch(plain(name))) for name in rows[0]]
    phrases = sum(" " in cells[0] for cells in rows[1:])
    return not is_id[0] and any(is_id) and phrases > len(rows) / 2
