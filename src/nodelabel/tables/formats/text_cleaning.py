"""Makes sure that what the first lines of a text file showed holds for the rest of it.

DuckDB takes one kind of line end, one separator and one way to quote, and knows no comments. A
quick look at the bytes shows whether a file keeps to that. If not, a clean copy is made of it.
"""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from nodelabel.errors import InputError
from nodelabel.tables.formats.files import opened_text
from nodelabel.tables.formats.text_layout import Layout
from nodelabel.tables.formats.text_records import (
    LONGEST_LINE_BYTES,
    Record,
    long_cells,
    looks_like_comment,
    records,
    words,
)
from nodelabel.tables.table import shortlist

_CHUNK_BYTES = 2**18  # fits the processor's cache, so that only the first search waits for memory
_MARK_AT_LINE_START = re.compile(rb"\n[ \t]*[#%]")
_LF, _CR, _QUOTE = b'\n\r"'
_CAUSES = {
    "MISSING COLUMNS": "too few cells",
    "TOO MANY COLUMNS": "too many cells",
    "UNQUOTED VALUE": "a stray or unclosed quote",
}
_FEW_WIDTHS = 3  # rows of more different lengths are not just a few slips


def bad_line(name: str, number: int, cause: str, text: str, layout: Layout) -> InputError:
    """`cause` is one of DuckDB's types of error."""
    names = layout.rows[0]
    advice = ""
    if len(set(map(len, layout.rows))) > _FEW_WIDTHS:
        advice = " If each line is a node and its neighbours, end the file's name with .adjlist."
    return InputError(
        f"{name}, line {number:,}: {_CAUSES.get(cause, cause.lower())} in "
        f"{shortlist([text.strip()])}. Split at {layout.dialect.delimiter!r} (see --delimiter), "
        f"the file has {len(names)} columns: {shortlist(names)}.{advice}"
    )


def is_clean(path: Path, layout: Layout, top: list[str], header_may_recur: bool) -> bool:
    """Whether DuckDB can read the file as it stands. `top` are the lines down to the first row."""
    delimiter = layout.dialect.delimiter.encode()
    line_end = top[-1][len(top[-1].rstrip("\r\n")) :]
    if layout.dialect.aligned or line_end not in ("\n", "\r\n") or '"' in "".join(top[:-1]):
        return False
    if any(line.endswith("\r\n") != (line_end == "\r\n") or line[-1] != "\n" for line in top):
        return False
    if top[-1].count('"') % 2 or '\\"' in top[-1]:
        return False
    header = top[-1].strip().encode()
    for chunk in _chunks(path, len(top)):
        if not _has_only(line_end, chunk) or (header_may_recur and _holds(chunk, header)):
            return False
        if (b"#" in chunk or b"%" in chunk) and _MARK_AT_LINE_START.search(b"\n" + chunk):
            return False
        if b"\\" in chunk and b'\\"' in chunk:
            return False
        if delimiter in b" \t" and not _is_evenly_spaced(chunk, delimiter, len(layout.rows[0])):
            return False
    return True


def _chunks(path: Path, skipped: int) -> Iterator[bytes]:
    """Runs of whole lines."""
    with path.open("rb") as file:
        for _ in range(skipped):
            file.readline()
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk + file.readline(LONGEST_LINE_BYTES)


def _holds(chunk: bytes, text: bytes) -> bool:
    # The search for one byte is many times as fast, and most chunks lack some letter of a header.
    return all(letter in chunk for letter in sorted(set(text), reverse=True)) and text in chunk


def _has_only(line_end: str, chunk: bytes) -> bool:
    if line_end == "\n":
        return b"\r" not in chunk
    codes = np.frombuffer(chunk, np.uint8)
    paired = np.array_equal(codes[:-1] == _CR, codes[1:] == _LF)
    return paired and codes[0] != _LF and codes[-1] != _CR


def _is_evenly_spaced(chunk: bytes, delimiter: bytes, width: int) -> bool:
    """Whether each line is one row, with single spaces or tabs between its cells."""
    if not (chunk := chunk.strip(b"\r\n")):
        return True
    if delimiter == b" " and b"\t" in chunk:
        return False
    codes = np.frombuffer(chunk + b"\n", np.uint8)
    line_ends = codes == _LF
    if np.count_nonzero(codes == ord(delimiter)) != (width - 1) * np.count_nonzero(line_ends):
        return False
    if b'"' not in chunk:
        return True
    quotes = np.flatnonzero(codes == _QUOTE)
    close_on_their_line = not (np.searchsorted(quotes, np.flatnonzero(line_ends)) % 2).any()
    after_closing = codes[quotes[1::2] + 1]
    borders = [ord(delimiter), _LF, _CR, _QUOTE]
    return close_on_their_line and bool(np.isin(after_closing, borders).all())


def write_clean_copy(
    path: Path, copy: Path, name: str, layout: Layout, header_may_recur: bool
) -> list[str]:
    """Write the rows from the first on, with the same delimiter. Returns notes on what was done."""
    dialect = layout.dialect
    first_row = layout.rows[0]
    # In a table of numbers a space is never part of a cell, so it may stand for a tab.
    body = "".join(cell for row in layout.rows[1:] for cell in row)
    only_numbers = not re.search(r"[^\d.eE+-]", body)
    any_space_separates = dialect.delimiter == " " or (dialect.delimiter == "\t" and only_numbers)
    comments = headers = stray_quotes = marked_rows = 0
    with (
        long_cells(),
        opened_text(path, name) as file,
        copy.open("w", encoding="utf-8", newline="") as out,
    ):
        writer = csv.writer(out, delimiter=dialect.delimiter)
        writer.writerow(first_row)
        lines = islice(file, layout.skipped, None)
        for record in islice(records(lines, dialect), 1, None):
            cells = record.cells
            if cells is None or len(cells) != len(first_row):
                if record.text.lstrip().startswith(("#", "%")):
                    comments += 1
                    continue
                cells = _fitted(record, name, layout, any_space_separates)
            if header_may_recur and _is_header(cells, first_row):
                headers += 1
                continue
            if record.stray_quote:
                stray_quotes += 1
            if dialect.free_text_first and looks_like_comment(record.text, dialect.delimiter):
                marked_rows += 1
            writer.writerow(cells)
    done = {
        "skipped {:,} comment lines": comments,
        "skipped {:,} repeats of the header": headers,
        "in {:,} rows, a quote without a partner was read as text": stray_quotes,
        "{:,} lines that start like a comment were read as rows": marked_rows,
    }
    return [f"{name}: {what.format(count)}." for what, count in done.items() if count]


def _is_header(cells: list[str], header: list[str]) -> bool:
    """Where files were joined end to end, each brings its header and its byte-order mark."""
    return cells[-1].strip() == header[-1] and [cell.strip(' "\ufeff') for cell in cells] == header


def _fitted(record: Record, name: str, layout: Layout, any_space_separates: bool) -> list[str]:
    """The cells of a record that does not have as many as the first row."""
    cells = record.cells
    width = len(layout.rows[0])
    if cells is None:
        cause = "UNQUOTED VALUE"
    else:
        if not any(map(str.strip, cells)):
            return [""] * width
        if any_space_separates and len(parts := words(record.text)) == width:
            return parts
        if len(cells) > width and not any(map(str.strip, cells[width:])):
            return cells[:width]
        if layout.dialect.delimiter == " " and width == 2 and len(words(record.text)) == 1:
            return [*words(record.text), ""]  # a lone id has an empty label
        cause = "MISSING COLUMNS" if len(cells) < width else "TOO MANY COLUMNS"
    number = layout.skipped + record.line + 1
    raise bad_line(name, number, cause=cause, text=record.text, layout=layout)
