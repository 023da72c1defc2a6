"""Works out what the columns of an edge table are: its header, its two ends and its weights."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nodelabel.core.column_names import plain, usual_ends
from nodelabel.errors import InputError
from nodelabel.tables import all_pairs, names
from nodelabel.tables.ends import (
    Candidate,
    are_plainly_ends,
    are_times,
    choose_ends,
    could_be_an_end,
    rivals_of,
)
from nodelabel.tables.id_lists import items_of, separator_in
from nodelabel.tables.numbers import looks_plain
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.samples import Sample, Sampler, is_whole, shaped_like
from nodelabel.tables.table import FEW_NAMES, MANY_NAMES, Table, shortlist

_FEW_ROWS = 30  # too few for their values to tell a weight from an id
_EXPECTED_LOOPS = 2  # if chance would give this many and there is none, it is not chance
_FEWEST_LISTED = 3  # node ids among a column's items, for it to be lists of neighbours


class EdgeColumns(NamedTuple):
    table: Table
    source: int
    target: int
    weight: int | None
    flagged: bool = False  # whether the weights are a yes or a no
    lists: tuple[tuple[int, str], ...] = ()  # each end that has lists of ids, and their separator

    @property
    def unused(self) -> list[int]:
        used = self.source, self.target, self.weight
        return [
            index for index, name in enumerate(self.table.columns) if name and index not in used
        ]

    @property
    def unused_names(self) -> list[str]:
        return [self.table.columns[index] for index in self.unused]

    def weight_text(self) -> str:
        """SQL for the weights, as they are written."""
        if self.weight is None:
            return "null::varchar"
        cell = self.table.raw(self.weight)
        return all_pairs.says_yes(cell) if self.flagged else cell

    def facts(self, rows: int) -> dict[str, Any]:
        """What was read, for the summary."""
        columns = self.table.columns
        return {
            "name": self.table.name,
            "rows": rows,
            "source": columns[self.source],
            "target": columns[self.target],
            "weight": None if self.weight is None else columns[self.weight],
        }


def find_edge_columns(
    sampler: Sampler,
    table: Table,
    id_name: str,
    options: ReadOptions,
    earlier: EdgeColumns | None = None,
) -> EdgeColumns:
    """`id_name` is the node table's id column. An `earlier` file's ends are looked for by name."""
    if len(table.columns) < 2:
        raise InputError(
            f"{table.name} needs two columns, for the two ends of an edge, but has only "
            f"{shortlist(table.columns)}. If another mark separates them, name it with --delimiter."
        )
    if earlier and _has_names(earlier.table) and options.source is options.target is None:
        source, target = (earlier.table.columns[end] for end in (earlier.source, earlier.target))
        if table.find(source) is not None and table.find(target) is not None:
            options = replace(options, source=source, target=target)
    return _Finder(sampler, table, id_name, options).find()


def unread_columns(files: Sequence[EdgeColumns], options: ReadOptions) -> list[str]:
    """The columns that could have told edges from other pairs, where nothing else does."""
    if options.weight is not None or any(columns.weight is not None for columns in files):
        return []
    return list(dict.fromkeys(name for columns in files for name in columns.unused_names))


def unused_note(columns: EdgeColumns, used: Sequence[int] = ()) -> list[str]:
    """A note on the columns beside the ends, the weights and those `used`, if there are any."""
    table = columns.table
    unused = [table.columns[index] for index in columns.unused if index not in used]
    hint = "see --weight, --role and --method auto"
    note = f"{table.name}: columns not used: {shortlist(unused, FEW_NAMES)} ({hint})."
    return [note] if unused else []


def named_weight(table: Table, options: ReadOptions, required: bool = True) -> int | None:
    if options.weight is None:
        return table.find("weight", "weights", "edge_weight")
    if options.weight == "none":
        return None
    return table.require(options.weight, "the weights") if required else table.find(options.weight)


def _has_names(table: Table) -> bool:
    return table.has_header and not (
        names.are_positions(table.columns) or _is_array_with_index(table.columns)
    )


def _is_array_with_index(header: Sequence[str]) -> bool:
    """Whether pandas wrote an array, and its row numbers."""
    is_counter = names.names_a_counter(header[0]) and not is_whole(header[0])
    return is_counter and names.are_positions(header[1:])


def _completed(source: int | None, target: int | None, found: Sequence[int]) -> tuple[int, int]:
    """The ends that the user named, and those that were `found` for the rest."""
    if source is None:
        source = found[0]
    if target is None:
        target = found[-1]
    return source, target


class _Finder:
    """Decides on the first rows, and reads on only where they leave doubt."""

    def __init__(self, sampler: Sampler, table: Table, id_name: str, options: ReadOptions) -> None:
        self.sampler = sampler
        self.table = table
        self.id_name = id_name
        self.options = options
        self.notes = sampler.space.notes
        self.sample = sampler.first_rows(table)

    def find(self) -> EdgeColumns:
        if self.table.head and self.table.has_header and self._starts_with_an_edge():
            self.table = self.table.without_header()
            self.sample = self.sampler.first_rows(self.table)
            self.notes.append(
                f"{self.table.name} has no header: its first row was read as an edge."
            )
        table = self.table
        if table.sample and usual_ends(table.sample[0]) and not usual_ends(table.columns):
            raise InputError(
                f"{table.name} has a row above its header: {shortlist(table.columns)}. Remove it."
            )
        weight = named_weight(table, self.options)
        source, target = self._ends(weight)
        if source == target:
            raise InputError(
                f"{table.name}: both ends of the edges are the column {table.columns[source]!r}."
            )
        if weight in (source, target):
            raise self._too_few_columns()
        lists = tuple((end, mark) for end in (source, target) if (mark := self._separator(end)))
        if len(lists) > 1:
            raise InputError(
                f"{table.name} has lists of ids at both ends, {table.columns[source]!r} and "
                f"{table.columns[target]!r}. Give each edge a row of its own."
            )
        self._check_one_kind(source, target)
        return self._with_weight(EdgeColumns(table, source, target, weight, lists=lists))

    def _look_further(self) -> Sample:
        if self.sample.total is None:
            self.sample = self.sampler.spread_rows(self.table)
        return self.sample

    def _separator(self, index: int) -> str | None:
        return separator_in(self.sampler, self.table, self.sample, index)

    def _starts_with_an_edge(self) -> bool:
        table = self.table
        sample = self.sample
        options = self.options
        given = [name for name in (options.source, options.target, options.weight) if name]
        if any(table.find(name) is not None and not name.isdecimal() for name in given):
            return False
        first = self.sampler.keys(table, table.columns)
        if _is_array_with_index(first) and (len(first) > 2 or not first[0]):
            return False
        with_numbers = sum(any(map(is_whole, sample.filled(index))) for index in sample.columns)
        if names.are_positions(first) and sample.rows and with_numbers < 2:
            return False  # or an array of names
        matches = self.sampler.listed(first)
        if sum(cell in matches for cell in first) >= 2:
            return True
        if usual_ends(first) or "" in first[:2] or plain(self.id_name) in map(plain, first):
            return False
        if matches or all(map(looks_plain, first[:2])):
            return True
        if any(shaped_like(cell, sample.filled(index)) for index, cell in enumerate(first)):
            return True
        later = sample.values()
        if len(later.intersection(first)) >= (1 if len(first) == 2 else 2):
            return True
        # Two nodes that the node table does not list may come again anywhere in the file.
        listed = self.sampler.listed(later)
        if sum(listed.issuperset(sample.filled(index)) for index in sample.columns) >= 2:
            return False
        if any(map(names.names_an_id, first)) or any(map(names.names_a_measure, first)):
            return False
        return self.sampler.mentions(table, table.columns)

    def _ends(self, weight: int | None) -> tuple[int, int]:
        table = self.table
        options = self.options
        source = target = None
        if options.source is not None:
            source = table.require(options.source, "the edges' sources")
        if options.target is not None:
            target = table.require(options.target, "the edges' targets")
        if source is not None and target is not None:
            return source, target
        usual = usual_ends(table.columns)
        rivals = self._rivals(usual, weight) if usual and not table.from_graph else []
        if usual and not rivals and (source is not None or target is not None):
            return _completed(source, target, found=usual)

        found = rivals if rivals else self._likeliest_ends(weight, usual)
        given = target if source is None else source
        others = [index for index in found if index != given]
        if len(others) != (2 if given is None else 1):
            possible = shortlist((table.columns[index] for index in found), MANY_NAMES)
            raise InputError(
                f"{table.name}: it is not clear which columns hold the two ends of an edge: "
                f"{possible} could. Name them with --source and --target."
            )
        return _completed(source, target, found=others)

    def _rivals(self, usual: tuple[int, int], weight: int | None) -> list[int]:
        """The columns to choose from, where the values of the `usual` ones belie their names."""
        others = []
        for index, name in enumerate(self.table.columns):
            if index in (*usual, weight) or names.names_a_counter(name):
                continue
            cells = self.sample.filled(index)
            column = Candidate(index, name, cells, has_gaps=False, table_rows=None, listed=set())
            if could_be_an_end(column):
                others.append(index)

        def compare() -> list[int]:
            source, target, *rest = self._candidates([*usual, *others])
            return [rival.index for rival in rivals_of([source, target], rest)]

        if not others or not compare():
            return []
        self._look_further()  # the first rows of a sorted table have few sources
        return compare()

    def _likeliest_ends(self, weight: int | None, usual: tuple[int, int] | None) -> list[int]:
        free = [index for index in range(len(self.table.columns)) if index != weight]
        # A nameless first column is the row number that pandas and R write.
        first = 1 if _is_array_with_index(self.table.columns) else 0
        named = [index for index in free[first:] if self.table.columns[index]]
        if len(named) >= 2:
            free = named
        if len(free) < 2:
            raise self._too_few_columns()
        if usual:
            values = {cell for end in usual for cell in self.sample.filled(end)}
            has_another_pair = len(free) >= 2 * len(usual)
            if not has_another_pair or not values or self.sampler.listed(values):
                return list(usual)
        left, right = free[:2]
        if len(free) == 2 and names.are_opposites(
            self.table.columns[right], self.table.columns[left]
        ):
            return [right, left]
        if len(free) == 2 or not self.sample.rows:
            return free[:2]

        candidates = self._candidates(free)
        if self.sample.total is None and not are_plainly_ends(candidates):
            self._look_further()
            candidates = self._candidates(free)
        if usual and any(column.hits for column in candidates if column.index in usual):
            return list(usual)
        if self._is_short_weighted_list(candidates):
            return free[:2]
        ends = choose_ends(candidates)
        if usual and not all(end.hits and not end.is_key and not end.is_narrow for end in ends):
            return list(usual)  # whose mismatch is the thing to report
        return [end.index for end in ends]

    def _candidates(self, columns: list[int]) -> list[Candidate]:
        cells = {index: self.sample.filled(index) for index in columns}
        lists = {index: mark for index in columns if (mark := self._separator(index))}
        for index, mark in lists.items():
            cells[index] = [item for cell in cells[index] for item in items_of(cell, mark)]
        listed = self.sampler.listed(set().union(*cells.values()))
        has_lists = any(len(listed.intersection(cells[index])) >= _FEWEST_LISTED for index in lists)
        return [
            Candidate(
                index,
                self.table.columns[index] if _has_names(self.table) else "",
                cells[index],
                has_gaps=index not in lists and len(cells[index]) < self.sample.rows,
                table_rows=self.sample.total,
                listed=listed,
                one_row_a_node=has_lists,
            )
            for index in columns
        ]

    def _is_short_weighted_list(self, candidates: list[Candidate]) -> bool:
        """Whether a few rows without a header can be read as is usual: source, target, numbers."""
        first, second, *others = candidates
        counts_rows = len(first.cells) > 2 and names.are_counted(first.cells)
        return (
            self.sample.rows < _FEW_ROWS
            and not _has_names(self.table)
            and not (counts_rows and first.hits < len(first.values))
            and bool(first.hits and second.hits)
            and (len(second.values) > 1 or len(others[0].values) < self.sample.rows)
            and all(looks_plain(cell) for other in others for cell in other.values)
        )

    def _too_few_columns(self) -> InputError:
        return InputError(
            f"{self.table.name} needs two ends for each edge beside its weights, but its columns "
            f"are {shortlist(self.table.columns)}."
        )

    def _check_one_kind(self, source: int, target: int) -> None:
        """Refuse ends that number two kinds of things alike, so that user 1 would be item 1."""
        first, second = self.table.columns[source], self.table.columns[target]
        two_kinds = names.name_two_kinds(first, second)
        if two_kinds is False or (self.options.source and self.options.target):
            return
        if two_kinds is None and not all(map(is_whole, self.sample.filled(source))):
            return  # names do not collide by chance
        sample = self._look_further()
        sources, targets = Counter(sample.filled(source)), Counter(sample.filled(target))
        shared = sources.keys() & targets.keys()
        if two_kinds is None:
            pairs = zip(sample.columns[source], sample.columns[target], strict=True)
            loops = any(start == end for start, end in pairs)
            by_chance = sum(sources[key] * targets[key] for key in shared) / max(sample.rows, 1)
            both_ids = names.names_an_id(first) and names.names_an_id(second)
            if not loops and (by_chance >= _EXPECTED_LOOPS or not both_ids):
                return
        elif plain(self.id_name) in (plain(first), plain(second)):  # the node table is of one kind
            other_kind = targets if plain(self.id_name) == plain(first) else sources
            shared |= self.sampler.listed(other_kind)
        if shared:
            raise InputError(
                f"{self.table.name}: {first!r} and {second!r} seem to hold different kinds of "
                f"things, but their ids collide, and {first} {min(shared)} would be the same node "
                f"as {second} {min(shared)}. If they are one set of nodes, pass --source "
                f"{first!r} --target {second!r}. If not, give both tables as --tables."
            )

    def _with_weight(self, columns: EdgeColumns) -> EdgeColumns:
        """With a flag that marks the edges, or the weights of a table without a header."""
        table = self.table
        ends = columns.source, columns.target
        if columns.weight is not None:
            cells = {cell.lower() for cell in self.sample.filled(columns.weight)}
            in_words = bool(cells) and cells <= {*all_pairs.YES, *all_pairs.NO} - {"0", "1"}
            return columns._replace(flagged=in_words)
        if self.options.weight == "none" or columns.lists:
            return columns
        told = bool(self.options.source or self.options.target)
        first = 1 if _is_array_with_index(table.columns) else 0
        last = len(table.columns) - 1
        one_follows_the_ends = (*ends, last) == (first, first + 1, first + 2)
        if not _has_names(table) and one_follows_the_ends and not told and self._has_weights(last):
            return columns._replace(weight=last)
        if any(all_pairs.is_flag(self.sample, index) for index in columns.unused):
            flag = all_pairs.find_flag(table, self._look_further(), ends, columns.unused)
            if flag is not None:
                self.notes.append(
                    f"{table.name}: only the pairs that {table.columns[flag]!r} marks are edges "
                    "(see --weight)."
                )
                return columns._replace(weight=flag, flagged=True)
        return columns

    def _has_weights(self, index: int) -> bool:
        """Whether a column has numbers that are not signs, times or the rows' own numbers."""
        cells = self.sample.filled(index)
        counts_rows = len(cells) >= _FEW_ROWS and names.are_counted(cells)
        return (
            0 < len(cells) == self.sample.rows
            and all(looks_plain(cell.replace(",", ".")) and cell[0] != "-" for cell in set(cells))
            and not (all(map(is_whole, cells)) and are_times(np.array(cells, float)))
            and not counts_rows
        )
