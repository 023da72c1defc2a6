"""Delimited text: finds where the table starts and what separates it, then lets DuckDB read it.

DuckDB's own guess is not used, because it reads a ragged file as one column and cuts ``C#`` at the
``#``, both without a word.
"""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from nodelabel.errors import InputError
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import Table, path_literal, shortlist, unreadable
from nodelabel.tables.workspace import Workspace, literal

LONGEST_LINE = 2_000_000
_HEAD_LINES = 200
_MOST_TITLE_LINES = 10
_COMMENT = r"^\s*[#%]+(\s|$)"  # "#tag" alone may be an id
_WORD = re.compile(r'"((?:[^"]|"")*)"|(\S+)')


class _Layout(NamedTuple):
    fit: float  # the share of lines that have as many cells as the header
    delimiter: str
    skipped: int  # lines above the table
    rows: list[list[str]]


def read_text(space: Workspace, path: Path, name: str, options: ReadOptions) -> Table:
    with _opened(path, name, options.encoding) as file:
        lines = list(islice(iter(lambda: file.readline(LONGEST_LINE), ""), _HEAD_LINES))
    if any("\0" in line for line in lines):
        raise not_text(f"{name}, which holds NUL bytes,", options.encoding)
    if any(len(line) == LONGEST_LINE for line in lines):
        raise InputError(
            f"{name} has a line of over {LONGEST_LINE:,} characters, which is the limit."
        )
    marks = options.delimiter or "\t;,| "
    layouts = [_layout(lines, mark, options.header) for mark in marks]
    if " " in marks:  # in a table that is aligned by eye, a run of spaces is one separator
        layouts.append(_layout(list(map(_single_spaced, lines)), " ", options.header))
    if not any(layout.rows for layout in layouts):
        raise InputError(f"{name} is empty.")
    # Names and sentences hold spaces, so spaces separate cells only where nothing else does.
    layout = max(layouts, key=lambda it: (it.fit > 0.7 and it.delimiter != " ", it.fit))
    above = [line.strip() for line in lines[: layout.skipped] if line.strip()]
    if above:
        space.notes.append(f"{name}: skipped above the table: {shortlist(above, 3)}.")

    body = lines[layout.skipped :]
    endings = {line[len(line.rstrip("\r\n")) :] for line in lines} - {""}
    aligned = " " in marks and layout is layouts[-1]
    if options.encoding or aligned or len(endings) > 1:
        # DuckDB takes UTF-8 with one kind of line end and one separator between cells.
        copy = space.folder / space.new_name()
        with (
            _opened(path, name, options.encoding, None) as file,
            copy.open("w", encoding="utf-8") as out,
        ):
            out.writelines(map(_single_spaced, file) if aligned else file)
        path = copy
    comments = any(re.match(_COMMENT, line) for line in body)
    if comments:
        space.notes.append(f"{name}: lines that start with '# ' or '% ' were skipped as comments.")
    return _table(space, path, name, layout, comments, escaped=True)


def read_rows(space: Workspace, rows: Iterable[Iterable[Any]], name: str) -> Table:
    """A table from a spreadsheet's cells, which may also have a title above the header."""
    path = space.folder / space.new_name()
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    with path.open(encoding="utf-8", newline="") as file:
        layout = _layout(list(islice(file, _HEAD_LINES)), ",")
    if not layout.rows:
        raise InputError(f"{name} is empty.")
    if layout.skipped:
        space.notes.append(f"{name}: skipped {layout.skipped} rows above the table.")
    return _table(space, path, name, layout, comments=False, escaped=False)


def _is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@contextmanager
def _opened(
    path: Path, name: str, encoding: str | None, newline: str | None = ""
) -> Iterator[TextIO]:
    opener: Any = gzip.open if _is_gzip(path) else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8-sig", newline=newline) as file:
            yield file
    except UnicodeError as error:
        raise not_text(name, encoding) from error
    except (LookupError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise unreadable(name, error) from error


def not_text(name: str, encoding: str | None) -> InputError:
    return InputError(
        f"{name} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding, "
        "as in --encoding cp1252 or --encoding utf-16."
    )


def _single_spaced(line: str) -> str:
    words = [word[0] for word in _WORD.finditer(line)]
    return " ".join(words) + (" \n" if len(words) == 1 else "\n")  # a lone id has an empty label


def _layout(lines: list[str], delimiter: str, header: bool = True) -> _Layout:
    """Read the first lines with one delimiter, and say how well that works."""
    text = "".join(lines).removeprefix("\ufeff")
    # The csv module limits the size of a cell, and only the start of a long one matters here.
    if max(map(len, lines), default=0) > 2000:
        plain = rf'[^"\r\n{re.escape(delimiter)}]'
        text = re.sub(rf"(?<!{plain})({plain}{{2000}}){plain}+", r"\1", text)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter != " "
    )
    records, start = [], 0
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and not re.match(
                _COMMENT, lines[start].replace(delimiter, "x", delimiter != " ")
            ):
                records.append((start, cells))
            start = reader.line_num
    except csv.Error:
        pass  # a stray quote: the rows before it decide, and DuckDB reports the line
    if not records:
        return _Layout(0, delimiter, 0, [])
    counts = Counter(len(cells) for _, cells in records)
    width = max(counts, key=lambda count: (counts[count], count))
    filled = max(sum(map(bool, cells)) for _, cells in records)

    def is_title(cells: list[str]) -> bool:
        if cells[0].startswith("sep="):  # a hint for Excel
            return True
        if len(cells) == width:  # a spreadsheet pads its title with empty cells
            return header and filled > 1 and not any(cells[1:])
        return len(cells) == 1 or delimiter == " " or cells[0][:1] in "#%" or len(cells) < width - 1

    first = 0
    while first < min(len(records) - 1, _MOST_TITLE_LINES) and is_title(records[first][1]):
        first += 1
    rows = [cells for _, cells in records[first:]]
    share = sum(len(cells) == len(rows[0]) for cells in rows) / len(rows)
    titles = sum(not cells[0].startswith(("#", "%")) for _, cells in records[:first])
    share *= len(rows) / (len(rows) + titles / 2)
    if len(rows[0]) == 1 or (delimiter == " " and not all(rows[0][: None if header else 1])):
        return _Layout(0.25 * share, delimiter, records[first][0], rows)
    return _Layout(share, delimiter, records[first][0], rows)


def _table(
    space: Workspace, path: Path, name: str, layout: _Layout, comments: bool, escaped: bool
) -> Table:
    names, rejects = layout.rows[0], space.new_name()
    cells = [f"c{index}" for index in range(len(names))]
    types = ", ".join(f"{cell}: 'varchar'" for cell in cells)
    keep = [f"if(c0 >= '!', true, trim(concat({', '.join(cells)})) <> '')"]
    if comments:
        line = "c0" if layout.delimiter == " " else "c0 || 'x'"
        keep.append(f"not coalesce(regexp_matches({line}, {literal(_COMMENT)}), false)")

    def scan(header: bool) -> str:
        space.db.execute(f"drop table if exists {rejects}; drop table if exists {rejects}_scans")
        return f"""(from read_csv({path_literal(path.resolve())}, auto_detect = false,
            columns = {{{types}}}, delim = {literal(layout.delimiter)}, quote = '"', escape = '"',
            skip = {layout.skipped}, header = {header}, hive_partitioning = false,
            compression = '{"gzip" if _is_gzip(path) else "none"}', max_line_size = {LONGEST_LINE},
            buffer_size = {4 * LONGEST_LINE}, store_rejects = true, rejects_table = '{rejects}',
            rejects_scan = '{rejects}_scans') where {" and ".join(keep)})"""

    def verify() -> None:
        harmless = literal(rf"^[\s{re.escape(layout.delimiter)}]*$|^\s*[#%]")
        bad = space.one(f"""select line, error_type::varchar, csv_line from {rejects}
            where error_type = 'INVALID ENCODING' or not regexp_matches(csv_line, {harmless})
            order by line limit 1""")
        if bad and bad[1] == "INVALID ENCODING":
            raise not_text(f"{name}, line {bad[0]:,},", None)
        if bad:
            cause = {
                "MISSING COLUMNS": "too few cells",
                "TOO MANY COLUMNS": "too many cells",
                "UNQUOTED VALUE": "a stray or unclosed quote",
            }.get(bad[1], bad[1].lower())
            raise InputError(
                f"{name}, line {bad[0]:,}: {cause} in {shortlist([bad[2].strip()])}. Split at "
                f"{layout.delimiter!r} (see --delimiter), the file has {len(names)} columns: "
                f"{shortlist(names)}."
            )
        (skipped,) = space.one(
            f"select count(distinct line) from {rejects} where regexp_matches(csv_line, '[#%]')"
        )
        note = f"{name}: skipped {skipped:,} comment lines."
        if skipped and not comments and note not in space.notes:
            space.notes.append(note)

    head = [row for row in layout.rows if len(row) == len(names)]
    return Table(
        name, names, ["VARCHAR"] * len(names), scan, head, True, escaped, layout.delimiter, verify
    )
