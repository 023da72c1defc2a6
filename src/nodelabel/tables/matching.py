"""Finds the rows of the nodes that columns of ids refer to."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodelabel.errors import InputError
from nodelabel.tables.false_nodes import EMPTY_MARKS, refuse_empty_marks
from nodelabel.tables.id_lists import MARKS_SQL, refuse_lists
from nodelabel.tables.nodes import LABELLED_KIND, add_nodes, add_unlisted, roster_of, roster_size
from nodelabel.tables.samples import Sampler
from nodelabel.tables.several import joint_name
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace, literal

# New ids that may be something else: several ids in a cell, a rounded number, or an empty cell.
_EMPTY = f"^({'|'.join(map(re.escape, EMPTY_MARKS))})$"
SUSPECT = rf"[;|,\[]|\d \d|\d[eE]\+|{_EMPTY}"
MOST_SUSPECTS = 1_000  # a sample is enough to find the habit of a file
_ROUNDED = re.compile(r"\d\.\d+[eE]\+(1[1-9]|[2-9]\d)")  # a spreadsheet's way from 12 digits on
ROW_NUMBER = "number as number"  # to carry along from a table that was `stored`


class End(NamedTuple):
    column: int
    kind: int = LABELLED_KIND  # whose roster has its ids


class Referring(NamedTuple):
    """A table with columns of ids."""

    table: Table
    ends: Sequence[End]
    carried: Sequence[str] = ()  # SQL for further columns of the result, each with its name


class _Loose(NamedTuple):
    """An end of which some ids did not match as they stand."""

    table: Table
    joined: str
    place: int  # among the table's ends

    @property
    def cell(self) -> str:
        return self.table.cleaned(f"id{self.place}")


def stored(space: Workspace, table: Table) -> Table:
    """The table within DuckDB, where a further column, `number`, counts its rows from 0."""
    cells = ", ".join(f"c{index}" for index in range(len(table.columns)))
    relation = table.load(space, f"select {cells} from {table.sql}")
    rows = f"(select *, rowid::int as number from {relation})"
    return replace(table, scan=lambda _: rows, verify=lambda: None, counted=True)


def in_order(space: Workspace, joined: str, cells: Sequence[str]) -> list[np.ndarray]:
    """These cells of a result of `match_ids` that carries `ROW_NUMBER`, in its table's order."""
    numbers, *arrays = space.arrays(f"select number, {', '.join(cells)} from {joined}")
    for array in arrays:
        array[numbers] = array.copy()
    return arrays


def match_ids(space: Workspace, tables: Sequence[Referring], gaps: bool) -> list[str]:
    """For each table, a relation in any order, whose `r0`, `r1`, … are the rows of its ends.

    The rosters gain the ids that they lack. An empty end is NULL if there may be `gaps`, and else
    an error.
    """
    joins = [_join_quickly(space, referring) for referring in tables]
    loose = defaultdict(list)
    for (table, ends, _), joined in zip(tables, joins, strict=True):
        for place, end in enumerate(ends):
            count, empty = space.one(f"""select count(*), count(*) filter (tidy(id{place}) is null)
                from {joined} where r{place} is null""")
            if empty and not gaps:
                raise empty_end(space, table, [end.column for end in ends])
            if count > empty:
                loose[end.kind].append(_Loose(table, joined, place))
    for kind, ends_of_kind in loose.items():
        with roster_of(space, kind):
            _match_the_rest(space, ends_of_kind, gaps)
    return joins


def _match_the_rest(space: Workspace, loose: list[_Loose], gaps: bool) -> None:
    """Fill in the ends that did not match as they stand: untidy ids, and those of new nodes."""
    name = joint_name([end.table for end in loose])
    ids = space.new_name()
    each = (
        f"select {end.cell} as id from {end.joined} where r{end.place} is null" for end in loose
    )
    space.db.execute(f"""create table {ids} as select id, node_key(id) as key
        from (select distinct id from ({" union all ".join(each)})) where id is not null""")
    if gaps:
        space.db.execute(
            f"delete from {ids} where id in {MARKS_SQL} and key not in (select key from roster)"
        )
    suspects = space.rows(f"""select id from {ids} anti join roster using (key)
        where regexp_matches(id, {literal(SUSPECT)})
        order by regexp_matches(id, {literal(_EMPTY)}) desc, hash(id) limit {MOST_SUSPECTS}""")
    check_new_ids(Sampler(space), name, [row[0] for row in suspects])
    if floats := space.one(f"from {ids} where key <> keyed(id) order by id limit 1"):
        space.notes.append(f"{name}: ids such as {floats[0]!r} were read as {floats[1]!r}.")
    if roster_size(space):
        add_unlisted(space, f"select id from {ids}", name)
    else:  # a kind that has no table
        add_nodes(space, f"select id from {ids}")
    rows = f"(select {ids}.id as given, row from {ids} join roster using (key))"
    for end in loose:
        space.db.execute(f"""update {end.joined} set r{end.place} = row from {rows}
            where r{end.place} is null and given = {end.cell}""")


def check_new_ids(sampler: Sampler, name: str, suspects: Collection[str]) -> None:
    """Refuse cells that would pass for new nodes, but stand for others."""
    refuse_empty_marks(name, suspects)
    refuse_lists(sampler, name, suspects)
    if rounded := [cell for cell in suspects if _ROUNDED.fullmatch(cell)]:
        raise InputError(
            f"{name}: the id {min(rounded)!r} matches no node, and seems to have lost digits by "
            "being rounded. Save the file again, with its ids as text."
        )


def empty_end(space: Workspace, table: Table, ends: Sequence[int]) -> InputError:
    place = table.row_where(space, " or ".join(f"{table.text(end)} is null" for end in ends))
    return InputError(f"{place}: one end of this edge is empty.")


def _join_quickly(space: Workspace, referring: Referring) -> str:
    """A relation with each end's row, `r<place>`, or else its text, `id<place>`.

    Most ids match as they stand, so only the others need be cleaned and looked up by their text.
    Here two 64-bit hashes stand in for it, which spares a cache miss for each id. Whole numbers
    stand for themselves.
    """
    table, ends, carried = referring
    lookups: dict[tuple[int, str | None], str] = {}
    cells, rows, joins = [], [], []
    for place, (column, kind) in enumerate(ends):
        cell, match = f"given{place}", f"match{place}"
        whole_type = table.types[column] if table.is_whole(column) else None
        if (kind, whole_type) not in lookups:
            lookups[kind, whole_type] = _lookup_table(space, kind, whole_type)
        lookup = lookups[kind, whole_type]
        cells.append(f"c{column} as {cell}" if whole_type else f"{table.raw(column)} as {cell}")
        if whole_type and (ends_of_run := _counted_ids(space, lookup)):
            first, last = ends_of_run
            row = f"if({cell} between {first} and {last}, ({cell} - {first})::int, null)"
        elif whole_type:
            row = f"{match}.node"
            joins.append(f"left join {lookup} {match} on {match}.h = {cell}")
        else:
            row = f"if({match}.g = hash('salt' || {cell}), {match}.node, null)"
            joins.append(f"left join {lookup} {match} on {match}.h = hash({cell})")
        rows.append(f"{row} as r{place}, if(r{place} is null, {cell}::varchar, null) as id{place}")
    rows += [sql.rpartition(" as ")[2] for sql in carried]
    # The planner cannot see how long a file is, and would build its hash table from the edges.
    space.db.execute("set disabled_optimizers = 'build_side_probe_side,join_order'")
    space.db.execute("set preserve_insertion_order = false")
    joined = table.load(
        space,
        f"""select {", ".join(rows)}
        from (select {", ".join([*cells, *carried])} from {table.sql}) {" ".join(joins)}""",
    )
    space.db.execute("reset preserve_insertion_order; reset disabled_optimizers")
    for lookup in lookups.values():
        space.db.execute(f"drop table {lookup}")
    return joined


def _counted_ids(space: Workspace, lookup: str) -> tuple[int, ...]:
    """The first and last id, if whole ones count the rows, so that none need be looked up."""
    return space.one(f"""select min(h), max(h) from {lookup}
        having min(node) = 0 and max(node) + 1 = count(*) and min(h) >= 0
            and min(h::hugeint - node) = max(h::hugeint - node)""")


def _lookup_table(space: Workspace, kind: int, whole_type: str | None) -> str:
    """A roster's rows, as `node`, by their ids as whole numbers of this type, or else hashed."""
    name = space.new_name()
    query = (
        f"select try_cast(key as {whole_type}) as h, row as node from roster where h::varchar = key"
    )
    if not whole_type:
        query = """select hash(key) as h, min(hash('salt' || key)) as g, min(row) as node
            from roster where not starts_with(key, chr(39)) group by h having count(*) = 1"""
    with roster_of(space, kind):
        space.db.execute(f"create table {name} as {query}")
    return name
