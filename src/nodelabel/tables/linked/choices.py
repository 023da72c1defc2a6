"""The options that name tables and columns, resolved to the tables that are there."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from nodelabel.errors import InputError
from nodelabel.tables.linked.naming import ColumnName, Match, table_words
from nodelabel.tables.linked.profiles import Column
from nodelabel.tables.linked.sources import Source, find_name, stem_of_parts
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import shortlist


class Place(NamedTuple):
    table: str
    column: int


class Target(NamedTuple):
    """What --link says that a column refers to."""

    kind: str
    column: int | None = None  # if it is not the table's usual key


def places_of(name: str, sources: Mapping[str, Source]) -> list[Place]:
    """The column that "table.column" names, or else all columns of that name."""
    if split := _split(name, sources):
        found = [(table, sources[table].table.find(column)) for table, column in split]
        if places := [Place(table, index) for table, index in found if index is not None]:
            return places[:1]
    found = [(table, source.table.find(name)) for table, source in sources.items()]
    return [Place(table, index) for table, index in found if index is not None]


def _table_called(name: str, tables: Collection[str]) -> str | None:
    """A table that was stacked from parts also goes by their names."""
    return find_name(name, tables) or find_name(stem_of_parts(name), tables)


def _split(name: str, tables: Collection[str]) -> list[tuple[str, str]]:
    """The ways to read a name as "table.column", as both parts may hold dots."""
    cuts = [place for place, letter in enumerate(name) if letter == "."]
    found = [(_table_called(name[:cut], tables), name[cut + 1 :]) for cut in cuts]
    return [(table, column) for table, column in found if table is not None]


def require_place(name: str, sources: Mapping[str, Source], option: str) -> Place:
    places = places_of(name, sources)
    if len(places) > 1:
        each = shortlist(f"{place.table}.{name}" for place in places)
        raise InputError(f"Several tables have a column {name!r}. Give {option} one of {each}.")
    if places:
        return places[0]
    for table, column in _split(name, sources):
        sources[table].table.require(column, f"for {option}")
    raise InputError(
        f"{option} {name} names no column of any table. Write it as TABLE.COLUMN, with one of the "
        f"tables {shortlist(sources)}."
    )


class Choices:
    def __init__(
        self,
        sources: Mapping[str, Source],
        dropped: Collection[str],
        options: ReadOptions,
        split: Collection[str] = (),
    ) -> None:
        """`dropped` are the tables that are empty or that --ignore names.

        `split` are the options' links that were made of a polymorphic one, and not by the user.
        """
        if options.label is None:
            raise InputError(
                f"Name the labels with --label TABLE.COLUMN. The tables are {shortlist(sources)}."
            )
        if _split(options.label, dropped) and not places_of(options.label, sources):
            raise InputError(f"--ignore leaves out the table that holds {options.label}.")
        self.options = options
        self.sources = sources
        self.split = split
        self.label = require_place(options.label, sources, "--label")
        self.label_table = self.label.table
        self.ignored = {place for name in options.ignore for place in places_of(name, sources)}
        self.given_roles = {place for name in options.roles for place in places_of(name, sources)}
        self.keys: dict[str, int | None] = {}  # None asks for row numbers
        if options.id is not None:
            self._choose_key(options.id)
        self.links: dict[Place, Target | None] = {}
        for name, target in options.links.items():
            if not _split(name, dropped):
                place = require_place(name, sources, "--link")
                self.links[place] = self._target(name, place, str(target))
        if self.links.get(self.label):
            raise InputError(f"{options.label} cannot hold both the labels and a link.")

    def _choose_key(self, name: str) -> None:
        table = self.label_table
        index = self.sources[table].table.find(name)
        if index is None and name != "none":
            table, index = require_place(name, self.sources, "--id")
        if (table, index) == self.label:
            raise InputError(f"{name!r} cannot hold both the ids and the labels.")
        self.keys[table] = index

    def _target(self, name: str, place: Place, target: str) -> Target | None:
        if table := _table_called(target, self.sources):
            return Target(table)
        if target.casefold() == "none":
            return None
        if _split(target, self.sources):
            return Target(*require_place(target, self.sources, "--link"))
        columns = self.sources[place.table].table.columns
        own = ColumnName.of(columns[place.column], columns)
        if own.match(table_words([target])[target]) >= Match.QUALIFIED:
            return Target(target)  # a kind without a table, and no slip of the pen
        raise InputError(
            f"--link {name}={target} names no table. Choose none, or one of "
            f"{shortlist(self.sources)}."
        )

    def named_in(self, table: str) -> set[int]:
        """The columns of a table that an option makes a key or a link."""
        targets = [target for target in self.links.values() if target]
        places = [*self.links, *targets, *self.keys.items()]
        return {index for name, index in places if name == table and index is not None}

    def is_label(self, column: Column) -> bool:
        return place_of(column) == self.label

    def is_feature(self, column: Column) -> bool:
        """Whether the options rule out that it is a link."""
        place = place_of(column)
        if place == self.label or place in self.ignored:
            return True
        return self.links[place] is None if place in self.links else place in self.given_roles


def place_of(column: Column) -> Place:
    return Place(column.profile.name, column.index)
