"""Splits the lines of delimited text into records, and tells records from comments."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

LONGEST_LINE = 2_000_000  # characters; the readers need a limit, for their buffers
LONGEST_LINE_BYTES = 4 * LONGEST_LINE  # as UTF-8 has up to four for a character
_COMMENT = re.compile(r"\s*[#%]+(\s|$)")  # "#tag" alone may be an id
_WORD = re.compile(r'"((?:[^"\\]|\\"(?!\s|$)|\\|"")*)"(?!\S)|(\S+)')


class Dialect(NamedTuple):
    delimiter: str
    aligned: bool = False  # whether any run of spaces and tabs is one separator
    width: int | None = None  # how many cells a record has, once that is known
    free_text_first: bool = False  # whether the first cell of a record may start like a comment


class Record(NamedTuple):
    line: int  # where it starts, from 0
    text: str  # that line
    cells: list[str] | None  # None if its quotes do not pair up
    is_comment: bool = False
    stray_quote: bool = False  # whether its quotes were taken as part of the text

    def trimmed_cells(self) -> list[str]:
        return [] if self.cells is None else [cell.strip() for cell in self.cells]


@contextmanager
def long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell, which holds for the whole process."""
    before = csv.field_size_limit(LONGEST_LINE)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def words(line: str) -> list[str]:
    """The parts of a line between spaces and tabs. A part in quotes may hold both."""
    if '"' not in line:
        return line.split() if line.isascii() else re.findall(r"[^ \t\r\n]+", line)
    return [bare if bare else _unescaped(quoted) for quoted, bare in _WORD.findall(line)]


def _unescaped(quoted: str) -> str:
    return re.sub(r'[\\"]"', '"', quoted)


def looks_like_comment(line: str, delimiter: str) -> bool:
    # A column may be called "#", so a tab after that mark starts the next cell.
    return bool(_COMMENT.match(line if delimiter == " " else line.replace(delimiter, "x", 1)))


class _Lines:
    """Lines that can be looked at before they are taken."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.rest = iter(lines)
        self.seen: deque[str] = deque()

    def take(self) -> str:
        """The next line, or an empty string at the end."""
        return self.seen.popleft() if self.seen else next(self.rest, "")

    def ahead(self) -> Iterator[str]:
        yield from self.seen
        for line in self.rest:
            self.seen.append(line)
            yield line


def records(lines: Iterable[str], dialect: Dialect) -> Iterator[Record]:
    """The records and comments. Use it within `long_cells`."""
    source = _Lines(lines)
    number = 0
    while line := source.take():
        length = 1
        if line.lstrip().startswith(("#", "%")) and _is_comment(line, dialect):
            yield Record(number, line, cells=None, is_comment=True)
        elif dialect.aligned:
            yield Record(number, line, words(line))
        elif '"' not in line:
            yield Record(number, line, _split(line, dialect))
        else:
            record, length = _quoted_record(number, line, source, dialect)
            yield record
        for _ in range(length - 1):
            source.take()
        number += length


def _split(line: str, dialect: Dialect) -> list[str]:
    return line.rstrip("\r\n").split(dialect.delimiter)


def _is_comment(line: str, dialect: Dialect) -> bool:
    if not looks_like_comment(line, dialect.delimiter):
        return False
    return not (dialect.free_text_first and len(_split(line, dialect)) == dialect.width)


def _quoted_record(number: int, line: str, source: _Lines, dialect: Dialect) -> tuple[Record, int]:
    """The record that starts with a line that holds a quote, and how many lines it takes."""
    cells, spanned = _parse(line, source, dialect.delimiter, backslashes=False)
    if cells is None and '\\"' in "".join(spanned):  # R's write.table escapes quotes so
        cells, spanned = _parse(line, source, dialect.delimiter, backslashes=True)
    # Many programs write tab-separated text without quoting, so a quote there may be just text.
    if dialect.delimiter == "\t":
        is_stray = cells is None if len(spanned) == 1 else _are_whole_rows(spanned, dialect)
        if is_stray:
            return Record(number, line, _split(line, dialect), stray_quote=True), 1
    return Record(number, line, cells), len(spanned)


def _parse(
    line: str, source: _Lines, delimiter: str, backslashes: bool
) -> tuple[list[str] | None, list[str]]:
    """The cells of the record that starts with `line`, and the lines that were looked at."""
    spanned: list[str] = []

    def prepared() -> Iterator[str]:
        for part in ([line], source.ahead()):
            for text in part:
                spanned.append(text)
                yield text.replace('\\"', '""') if backslashes else text

    def first_record(lines: Iterable[str], strict: bool) -> list[str]:
        padded = delimiter != " "
        return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=strict))

    try:
        return first_record(prepared(), strict=True), spanned
    except csv.Error:
        pass
    # The csv module also objects to spaces after a closing quote, which do no harm.
    mark = re.escape(delimiter)
    cell = rf' *"(?:[^"]|"")*+" *|[^"{mark}\r\n]*+'
    if delimiter != " " and re.fullmatch(rf"(?:{cell})(?:{mark}(?:{cell}))*+[\r\n]*", line):
        return first_record([line], strict=False), [line]
    return None, spanned


def _are_whole_rows(spanned: list[str], dialect: Dialect) -> bool:
    """Whether the lines between two quotes are rows of their own, and not one cell's text."""
    first, *middle, last = spanned
    if not re.match(r'[^"\s]', last):  # a cell's closing quote, where a row would have an id
        return False
    rows = [first, last]
    rows += [line for line in middle if line.strip() and not looks_like_comment(line, "\t")]
    widths = {len(_split(line, dialect)) for line in rows}
    return len(widths) == 1 and widths != {1} and dialect.width in (None, *widths)
