"""Opens what was given as --tables: files, folders, workbooks, databases or frames, by name."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any, NamedTuple

from nodelabel.core.column_names import plain
from nodelabel.core.matrices import Matrix
from nodelabel.errors import InputError
from nodelabel.tables import several
from nodelabel.tables.formats.databases import Declared, Stored, duckdb_tables, sqlite_tables
from nodelabel.tables.formats.parquet import parts_in
from nodelabel.tables.formats.signatures import Format, identify
from nodelabel.tables.formats.spark_vectors import unpack_vectors
from nodelabel.tables.formats.workbook import read_sheets
from nodelabel.tables.linked.reshaping import with_columns
from nodelabel.tables.names import vocabulary
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.sources import existing, from_frame, is_path, read_table
from nodelabel.tables.table import MANY_NAMES, Table, shortlist
from nodelabel.tables.workspace import Workspace

INDEX = "(index)"  # the name of a first column that has none

# In a folder, a file with one of these suffixes must be readable.
_TABLE_SUFFIXES = vocabulary("""
    .csv .tsv .parquet .pq .xlsx .xlsm .jsonl .ndjson .sqlite .sqlite3 .duckdb
""")
# With these, it is a table if it reads as one. For those of the second line, a note says why not.
_OTHER_SUFFIXES = vocabulary("""
    .txt .tab .psv .dat .data .json .db .db3 .ddb
    .xls .xlsb .ods .feather .arrow .dta .sav .rds .orc
""") | {""}
# Names of files and sheets that describe the tables, and of text files that come with any folder.
_COVER = re.compile(r"readme.*|cover(sheet|page)?|datadictionary")
_DOCUMENT = re.compile(
    r"licen[cs]e|copying|changelog|citation|makefile|requirements|datapackage|datasetmetadata"
)
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# What tells the parts of a table apart: orders_2024, orders-part-3, orders_q1, orders_test.
_PART = re.compile(
    rf"(?i)(^|[-_. ]+)(part|chunk|batch|shard)[-_. ]?\d.*|^[\d_-]+$|(?<=\D)(19|20)\d\d$"
    rf"|([-_. ]+([pq]?\d+(q\d)?|{_MONTHS}|of|train|test))+$"
)


class Source(NamedTuple):
    name: str  # as the options call it
    table: Table
    declared: Declared
    frame: Any = None  # from which it was made, whose index may serve as its ids
    matrix: Matrix | None = None


class _Entry(NamedTuple):
    name: str
    origin: str  # for messages
    stored: Stored
    frame: Any = None
    is_part: bool = False  # whether it has no name but its folder's


def find_name(name: str, names: Iterable[str]) -> str | None:
    """The table of that name, which is matched as a column's is."""
    names = list(names)
    return (
        name if name in names else next((own for own in names if plain(own) == plain(name)), None)
    )


def stem_of_parts(name: str) -> str:
    """`orders` for `orders_2024`."""
    return _PART.sub("", name)


def open_tables(
    space: Workspace, given: Any, options: ReadOptions, wanted: Collection[str] | None = None
) -> tuple[dict[str, Source], list[str]]:
    """The tables in the order of their names, and the names of those that --ignore drops.

    With `wanted`, only the tables of those names are opened, and they go by those names.
    """
    entries = sorted(_Opener(space, options).entries(given), key=lambda entry: _order(entry.name))
    groups: dict[str, list[_Entry]] = {}
    ignored = []
    for entry in entries:
        stem = stem_of_parts(entry.name) or entry.name
        if wanted is not None:
            name = find_name(entry.name, wanted) or find_name(stem, wanted)
            name = name or next((own for own in wanted if stem_of_parts(own) == stem), None)
            if name is not None:
                groups.setdefault(name, []).append(entry)
        elif dropped := [name for name in (entry.name, stem) if find_name(name, options.ignore)]:
            ignored.append(dropped[0])
        else:
            groups.setdefault(find_name(stem, groups) or stem, []).append(entry)
    sources = [
        source
        for name, parts in groups.items()
        for source in _sources(space, name, parts, options, settled=wanted is not None)
    ]
    if not sources and wanted is None:
        shown = f" in {given}" if is_path(given) else ""
        raise InputError(f"No table was found{shown}. --tables takes {_FORMS}.")
    sources.sort(key=lambda source: _order(source.name))
    return {source.name: source for source in sources}, list(dict.fromkeys(ignored))


_FORMS = "files, a folder, a workbook, a SQLite or DuckDB file, or a dictionary of frames by name"


def _order(name: str) -> list[Any]:
    """Part 2 comes before part 10."""
    pieces = re.split(r"(\d+)", name.casefold())
    return [int(piece) if piece.isdecimal() else piece for piece in pieces]


def _sources(
    space: Workspace, name: str, parts: list[_Entry], options: ReadOptions, settled: bool
) -> Iterator[Source]:
    """One table, if the parts share most columns. `settled` says that they are one."""
    opened = [(part, _named_columns(space, part.stored.open(), options)) for part in parts]
    for part, table in opened:
        if _is_output(table):
            space.notes.append(f"Skipped {part.origin}, which is an earlier output of nodelabel.")
    opened = [(part, table) for part, table in opened if not _is_output(table)]
    seen: dict[str, _Entry] = {}
    for part, _ in opened:
        if (first := seen.setdefault(plain(part.name), part)) is not part:
            raise InputError(
                f"{first.origin} and {part.origin} would both be the table {part.name!r}. Remove "
                "or rename one of them."
            )
    label = options.label and plain(options.label.rpartition(".")[2])

    def are_parts(first: Table, second: Table) -> bool:
        """Whether they share most of their columns. A part may lack the labels."""
        ours, theirs = (
            set(several.column_keys(table)) - {label, plain(INDEX)} for table in (first, second)
        )
        return ours == theirs or len(ours & theirs) > len(ours ^ theirs)

    if settled and (named := [own for own in opened if plain(own[0].name) == plain(name)]):
        is_whole = stem_of_parts(name) == name
        opened = [own for own in opened if is_whole and are_parts(own[1], named[0][1])] or named
    tables = [table for _, table in opened]
    if len(tables) > 1 and (settled or all(starmap(are_parts, pairwise(tables)))):
        shown = shortlist((part.origin for part, _ in opened), MANY_NAMES)
        space.notes.append(f"The table {name!r} is the rows of {shown}.")
        whole = replace(several.stacked(space, tables), name=name)
        opened = [(opened[0][0]._replace(name=name, frame=None), whole)]
    for part, table in opened:
        table, matrix = unpack_vectors(space, table, options)
        yield Source(
            name if settled or part.is_part else part.name,
            table,
            part.stored.declared,
            part.frame,
            matrix,
        )


def _is_output(table: Table) -> bool:
    columns = set(table.columns)
    has_scores = not columns.isdisjoint(("confidence", "score", "low"))
    return table.columns[0] == "id" and "known" in columns and has_scores


def _named_columns(space: Workspace, table: Table, options: ReadOptions) -> Table:
    """Without the columns that have no name, but for a first one, which may hold ids."""
    if not options.header:
        table = table.without_header()
    names = {
        index: name
        for index, name in enumerate(table.columns)
        if name and not re.fullmatch(r"Unnamed: \d+(\.\d+)?", name)
    }
    if len(names) == len(table.columns):
        return table
    names = {0: INDEX} | names
    if count := len(table.columns) - len(names):
        space.notes.append(f"{table.name}: left out {count} columns that have no name.")
    return with_columns(table, names)


def _split_name(path: Path) -> tuple[str, str]:
    """The stem and the suffix, without those of compression."""
    name = Path(re.sub(r"(?i)\.gz$|\.(snappy|zstd|gzip|gz)(?=\.parquet$)", "", path.name))
    return name.stem, name.suffix.lower()


class _Opener:
    """Lists the tables that a source holds."""

    def __init__(self, space: Workspace, options: ReadOptions) -> None:
        self.space = space
        # The readers of single tables know columns without their table's name.
        self.options = replace(
            options,
            label=options.label and options.label.rpartition(".")[2],
            id=options.id and options.id.rpartition(".")[2],
            ignore=[name.rpartition(".")[2] for name in options.ignore],
        )

    def entries(self, given: Any) -> list[_Entry]:
        if isinstance(given, Mapping):
            return [entry for name, item in given.items() for entry in self._named(str(name), item)]
        paths = given if isinstance(given, list | tuple) else [given]
        if not all(map(is_path, paths)):
            raise InputError(
                f"tables takes {_FORMS}, as in tables={{'customers': customers, 'orders': orders}}."
            )
        found = []
        for path in map(existing, paths):
            is_folder = path.is_dir() and not _is_one_table(path)
            found += self._folder(path) if is_folder else self._file(path)
        return found

    def _named(self, name: str, item: Any) -> list[_Entry]:
        origin = f"the table {name!r}"
        if not is_path(item):
            if isinstance(item, list | tuple) and item and not hasattr(item[0], "__len__"):
                raise InputError(f"tables takes {_FORMS}, but {name!r} is a single column.")
            return [
                _Entry(name, origin, Stored(partial(from_frame, self.space, item, origin)), item)
            ]
        found = self._file(existing(item))
        if len(found) > 1:
            found = [entry for entry in found if plain(entry.name) == plain(name)]
        if len(found) != 1:
            raise InputError(f"{item} has no table {name!r}.")
        return [found[0]._replace(name=name)]

    def _folder(self, folder: Path) -> list[_Entry]:
        found = []
        skipped = []
        for path in sorted(folder.iterdir()):
            stem, suffix = _split_name(path)
            if path.name.startswith((".", "~$", "__")) or path.name == "_SUCCESS":
                continue
            if path.is_dir():
                entries = self._subfolder(path)
            elif _COVER.fullmatch(plain(stem)) or not (path.is_file() and path.stat().st_size):
                entries = []
            elif suffix in _TABLE_SUFFIXES:
                entries = self._file(path)
            else:
                may_be_table = suffix in _OTHER_SUFFIXES and not _DOCUMENT.fullmatch(plain(stem))
                entries = self._if_readable(path) if may_be_table else []
            if not entries:
                skipped.append(path.name)
            found += entries
        if skipped:
            self.space.notes.append(f"{folder}: not read as tables: {shortlist(skipped)}.")
        return [_within(folder, entry) for entry in found]

    def _subfolder(self, folder: Path) -> list[_Entry]:
        if _is_one_table(folder) or (folder / "_delta_log").is_dir():
            return self._file(folder)
        files = [
            path for path in sorted(folder.iterdir()) if _split_name(path)[1] in _TABLE_SUFFIXES
        ]
        if any(stem_of_parts(_split_name(path)[0]) not in ("", folder.name) for path in files):
            return []
        return [_within(folder, entry) for path in files for entry in self._file(path)]

    def _if_readable(self, path: Path) -> list[_Entry]:
        notes = self.space.notes[:]
        try:
            entries = self._file(path)
            if len(entries) != 1:
                return entries
            table = entries[0].stored.open()
            table.load(self.space, f"select count(*) from {table.sql}")
        except InputError as error:
            self.space.notes[:] = [*notes, f"Skipped a file. {error}"]
            return []
        return [entries[0]._replace(stored=entries[0].stored._replace(open=lambda: table))]

    def _file(self, path: Path) -> list[_Entry]:
        space, options = self.space, self.options
        file = identify(space, path, str(path), databases=True)
        stem, _ = _split_name(path.resolve() if path.is_dir() else path)
        if file.format is Format.SQLITE:
            held = sqlite_tables(space, file.path, file.name)
        elif file.format is Format.DUCKDB:
            held = duckdb_tables(space, file.path, file.name)
        elif file.format is Format.WORKBOOK:
            sheets = read_sheets(space, file.path, file.name, options)
            if covers := [title for title in sheets if _COVER.fullmatch(plain(title))]:
                space.notes.append(f"{path}: not read as tables: {shortlist(covers)}.")
            held = {title: Stored(sheet) for title, sheet in sheets.items() if title not in covers}
            if len(held) == 1:
                (title,) = held
                if re.fullmatch(r"\w+ ?1|Sheet|Data|Export", title):  # Sheet1, in any language
                    held = {stem: held[title]}
        else:
            stored = Stored(partial(read_table, space, file, "rows", options))
            return [_Entry(stem, str(path), stored)]
        return [_Entry(name, f"{name!r} in {path}", stored) for name, stored in held.items()]


def _within(folder: Path, entry: _Entry) -> _Entry:
    """A file such as part-0 takes its folder's name."""
    if stem_of_parts(entry.name):
        return entry
    return entry._replace(name=f"{_split_name(folder.resolve())[0]}-{entry.name}", is_part=True)


def _is_one_table(folder: Path) -> bool:
    """Whether a folder holds the Parquet parts of one table, as Spark, Arrow and Dask write it."""
    tops = {part.relative_to(folder).parts[0] for part in parts_in(folder)}
    own = plain(_split_name(folder.resolve())[0])

    def is_part(name: str) -> bool:
        stem = plain(stem_of_parts(_split_name(Path(name))[0]))
        return "=" in name or stem in ("", "data", own) or bool(re.match("[0-9a-f]{12}", stem))

    others = [
        path
        for path in folder.iterdir()
        if path.name not in tops and _split_name(path)[1] in _TABLE_SUFFIXES
    ]
    return bool(tops) and not others and all(map(is_part, tops))
