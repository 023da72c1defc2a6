"""Delimited text: finds where the table starts and what separates it, then lets DuckDB read it.

DuckDB's own guess is not used, because it reads a ragged file as one column and cuts ``C#`` at the
``#``, both without a word.
"""

import csv
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nodelabel.errors import InputError
from nodelabel.tables.formats.files import in_utf8, not_text, opened_text, unpacked
from nodelabel.tables.formats.text_cleaning import bad_line, is_clean, write_clean_copy
from nodelabel.tables.formats.text_layout import Layout, find_layout, is_surely_header
from nodelabel.tables.formats.text_records import (
    LONGEST_LINE,
    LONGEST_LINE_BYTES,
    Dialect,
    long_cells,
    looks_like_comment,
    records,
)
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import EXAMPLES, Table, path_literal, shortlist
from nodelabel.tables.workspace import Workspace, literal

__all__ = ["not_text", "read_rows", "read_text"]

HEAD_ROWS = 200  # from which the layout is found; so few cost no time, however long the file is


class _CleanFile(NamedTuple):
    """A file that DuckDB can read. The defaults are those of one from `csv.writer`."""

    path: Path
    skipped: int = 0  # lines above the first row
    crlf: bool = True


def read_text(space: Workspace, path: Path, name: str, options: ReadOptions) -> Table:
    """Only the first lines are looked at, until the table is scanned."""
    path = unpacked(space, path, name)
    lines = _first_lines(path, name, options.encoding)
    layout = find_layout(lines, options)
    if layout is None:
        if any('"' in line for line in lines):
            raise InputError(f"{name} has a stray or unclosed quote in its first line.")
        raise InputError(f"{name} is empty.")
    provisional = _note_layout(space, name, lines, layout)

    @cache
    def clean_file() -> _CleanFile:
        source = in_utf8(space, path, name, options.encoding)
        header_may_recur = options.header and is_surely_header(layout.rows[0], options)
        top = lines[: layout.skipped + 1]
        if is_clean(source, layout, top, header_may_recur):
            return _CleanFile(source, skipped=layout.skipped, crlf=top[-1].endswith("\r\n"))
        copy = space.folder / space.new_name()
        notes = write_clean_copy(source, copy, name, layout, header_may_recur=header_may_recur)
        space.notes[:] = [note for note in space.notes if note not in provisional] + notes
        return _CleanFile(copy)

    return _table(space, clean_file, name, layout, escaped=True)


def read_rows(space: Workspace, rows: list[list[str]], name: str) -> Table:
    """A table from cells that are already split, in rows of one length."""
    path = space.folder / space.new_name()
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    head = [[cell.strip() for cell in row] for row in rows[:HEAD_ROWS]]
    layout = Layout(fit=1, dialect=Dialect(","), skipped=0, rows=head)
    return _table(space, lambda: _CleanFile(path), name, layout, escaped=False)


def _first_lines(path: Path, name: str, encoding: str | None) -> list[str]:
    """Enough lines for `HEAD_ROWS` rows, however many comments come first."""
    lines: list[str] = []
    rows = 0
    with opened_text(path, name, encoding) as file:
        while rows < HEAD_ROWS and (line := file.readline(LONGEST_LINE)):
            if "\0" in line:
                raise not_text(f"{name}, which holds NUL bytes,", encoding)
            if len(line) == LONGEST_LINE:
                raise InputError(
                    f"{name} has a line of over {LONGEST_LINE:,} characters, which is the limit."
                )
            lines.append(line if lines else _without_byte_order_mark(line))
            if rows or not (line.isspace() or looks_like_comment(line, " ")):
                rows += 1
    return lines


def _without_byte_order_mark(line: str) -> str:
    return "\n" if line == "\ufeff" else line.removeprefix("\ufeff")


def _note_layout(space: Workspace, name: str, lines: list[str], layout: Layout) -> list[str]:
    """Note what the first lines show. Returns the notes that a count over the file replaces."""
    if above := [line.strip() for line in lines[: layout.skipped] if line.strip()]:
        space.notes.append(f"{name}: skipped above the table: {shortlist(above, EXAMPLES)}.")
    if layout.row_names:
        space.notes.append(
            f"{name}: the header is one cell short, so the first column was read as row names."
        )
    if layout.commented_header:
        space.notes.append(f"{name}: the comment above the first row was read as the header.")
    with long_cells():
        body = list(records(lines[layout.skipped :], layout.dialect))[1:]
    provisional = []
    if any(record.is_comment for record in body):
        provisional.append(f"{name}: skipped comment lines.")
    space.notes += provisional
    return provisional


def _table(
    space: Workspace,
    clean_file: Callable[[], _CleanFile],
    name: str,
    layout: Layout,
    escaped: bool,
) -> Table:
    names = layout.rows[0]
    delimiter = layout.dialect.delimiter
    rejects = space.new_name()
    cells = [f"c{index}" for index in range(len(names))]
    types = ", ".join(f"{cell}: 'varchar'" for cell in cells)
    not_blank = f"if(c0 >= '!', true, trim(concat({', '.join(cells)})) <> '')"

    def scan(header: bool) -> str:
        path, skipped, crlf = clean_file()
        # DuckDB would guess this from a line break within a quoted name, and then find no rows.
        line_end = r"\r\n" if crlf else r"\n"
        space.db.execute(f"drop table if exists {rejects}; drop table if exists {rejects}_scans")
        return f"""(from read_csv({path_literal(path.resolve())}, auto_detect = false,
            columns = {{{types}}}, delim = {literal(delimiter)}, quote = '"', escape = '"',
            skip = {skipped}, header = {header}, hive_partitioning = false,
            new_line = '{line_end}', compression = 'none', max_line_size = {LONGEST_LINE},
            buffer_size = {LONGEST_LINE_BYTES}, store_rejects = true,
            rejects_table = '{rejects}', rejects_scan = '{rejects}_scans') where {not_blank})"""

    def verify() -> None:
        blank = literal(rf"^[\s{re.escape(delimiter)}]*$")
        bad = space.one(f"""select line, error_type::varchar, csv_line from {rejects}
            where error_type = 'INVALID ENCODING' or not regexp_matches(csv_line, {blank})
            order by line limit 1""")
        if not bad:
            return
        number, cause, text = bad
        if cause == "INVALID ENCODING":
            raise not_text(f"{name}, line {number:,},", encoding=None)
        raise bad_line(name, number, cause=cause, text=text, layout=layout)

    head = [row for row in layout.rows if len(row) == len(names)]
    return Table(
        name,
        columns=names,
        types=["VARCHAR"] * len(names),
        scan=scan,
        head=head,
        escaped=escaped,
        delimiter=delimiter,
        verify=verify,
    )
