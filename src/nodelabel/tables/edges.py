"""Reads edge tables as pairs of the roster's rows."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from nodelabel.errors import InputError
from nodelabel.tables.edge_columns import EdgeColumns
from nodelabel.tables.edge_list import EdgeList
from nodelabel.tables.false_nodes import EMPTY_MARKS, refuse_empty_marks
from nodelabel.tables.id_lists import MARKS_SQL, one_row_for_each, refuse_lists
from nodelabel.tables.nodes import add_unlisted
from nodelabel.tables.numbers import marks_in, number_sql
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.samples import Sampler
from nodelabel.tables.several import joint_name
from nodelabel.tables.workspace import Workspace, literal

# New ids that may be something else: several ids in a cell, a rounded number, or an empty cell.
_EMPTY = f"^({'|'.join(map(re.escape, EMPTY_MARKS))})$"
SUSPECT = rf"[;|,\[]|\d \d|\d[eE]\+|{_EMPTY}"
MOST_SUSPECTS = 1_000  # a sample is enough to find the habit of a file
_ROUNDED = re.compile(r"\d\.\d+[eE]\+(1[1-9]|[2-9]\d)")  # a spreadsheet's way from 12 digits on
_MOST_WEIGHT = 1e300  # rules out infinity and NaN, which DuckDB sorts above all numbers


def load_edges(
    space: Workspace, files: Sequence[tuple[EdgeColumns, bool]], options: ReadOptions
) -> EdgeList:
    """The edges of all files, each of which is directed or not. The roster gains their new ids."""
    tables = [_with_single_ids(space, columns) for columns, _ in files]
    joins = [_join_quickly(space, columns) for columns in tables]
    _match_the_rest(space, tables, joins)

    directed = any(is_directed for _, is_directed in files)
    weighted = any(columns.weight is not None for columns in tables)
    parts = []
    rows = 0
    for columns, joined, (_, is_directed) in zip(tables, joins, files, strict=True):
        cells = "s, t"
        if columns.weight is not None:
            cells += f", {weight_sql(space, columns, joined, options)}"
        elif weighted:
            cells += ", 1::double"
            space.notes.append(unweighted_note(columns))
        sources, targets, *weights = space.arrays(f"select {cells} from {joined}")
        space.db.execute(f"drop table {joined}")
        rows += len(sources)
        parts.append([sources, targets, *weights])
        if directed and not is_directed:
            parts.append([targets, sources, *weights])
    if len(parts) == 1:  # which spares a copy
        sources, targets, *weights = parts[0]
    else:
        sources, targets, *weights = map(np.concatenate, zip(*parts, strict=True))
    (size,) = space.one("select count(*) from roster")
    return EdgeList(
        sources,
        targets,
        weights=weights[0] if weights else None,
        size=size,
        directed=directed,
        facts=facts_of(tables, rows),
    )


def facts_of(tables: Sequence[EdgeColumns], rows: int) -> dict[str, Any]:
    weighted = [columns for columns in tables if columns.weight is not None]
    name = joint_name([columns.table for columns in tables])
    described = weighted[0] if weighted else tables[0]
    return described.facts(rows) | {"name": name}


def unweighted_note(columns: EdgeColumns) -> str:
    return f"{columns.table.name} has no weights, so each of its edges weighs 1 (see --weight)."


def _with_single_ids(space: Workspace, columns: EdgeColumns) -> EdgeColumns:
    for end, separator in columns.lists:
        table = columns.table
        space.notes.append(f"{table.name}: {table.columns[end]!r} was read as lists of neighbours.")
        other = columns.target if end == columns.source else columns.source
        # A node with an empty list has no edge to bring it in.
        owners = table.load(space, f"select {table.text(other)} from {table.sql}")
        add_unlisted(space, f"from {owners} as owners(id) where id not in {MARKS_SQL}", table.name)
        columns = columns._replace(table=one_row_for_each(table, end, separator))
    return columns


def _match_the_rest(space: Workspace, tables: list[EdgeColumns], joins: list[str]) -> None:
    """Fill in the ends that did not match as they stand: untidy ids, and those of new nodes."""
    loose = []
    for columns, joined in zip(tables, joins, strict=True):
        count, empty = space.one(f"""select count(*), count(*) filter (
            s is null and tidy(s_id) is null or t is null and tidy(t_id) is null)
            from {joined} where s is null or t is null""")
        if empty:
            raise empty_end(space, columns)
        if count:
            loose += [(joined, end, columns.table.cleaned(f"{end}_id")) for end in "st"]
    if not loose:
        return

    name = joint_name([columns.table for columns in tables])
    ids = space.new_name()
    each = (f"select {cell} as id from {joined} where {end} is null" for joined, end, cell in loose)
    space.db.execute(
        f"create table {ids} as select id, node_key(id) as key from ({' union '.join(each)})"
    )
    suspects = space.rows(f"""select id from {ids} anti join roster using (key)
        where regexp_matches(id, {literal(SUSPECT)})
        order by regexp_matches(id, {literal(_EMPTY)}) desc, hash(id) limit {MOST_SUSPECTS}""")
    check_new_ids(Sampler(space), name, [row[0] for row in suspects])
    if floats := space.one(f"from {ids} where key <> keyed(id) order by id limit 1"):
        space.notes.append(f"{name}: ids such as {floats[0]!r} were read as {floats[1]!r}.")
    add_unlisted(space, f"select id from {ids}", name)
    rows = f"(select {ids}.id as given, row from {ids} join roster using (key))"
    for joined, end, cell in loose:
        space.db.execute(
            f"update {joined} set {end} = row from {rows} where {end} is null and given = {cell}"
        )


def check_new_ids(sampler: Sampler, name: str, suspects: Collection[str]) -> None:
    """Refuse cells that would pass for new nodes, but stand for others."""
    refuse_empty_marks(name, suspects)
    refuse_lists(sampler, name, suspects)
    if rounded := [cell for cell in suspects if _ROUNDED.fullmatch(cell)]:
        raise InputError(
            f"{name}: the id {min(rounded)!r} matches no node, and seems to have lost digits by "
            "being rounded. Save the file again, with its ids as text."
        )


def empty_end(space: Workspace, columns: EdgeColumns) -> InputError:
    table, source, target, *_ = columns
    place = table.row_where(space, f"{table.text(source)} is null or {table.text(target)} is null")
    return InputError(f"{place}: one end of this edge is empty.")


def _join_quickly(space: Workspace, columns: EdgeColumns) -> str:
    """A table of the rows `s` and `t` of each edge's ends, or else their text, `s_id` and `t_id`.

    Most ids match as they stand, so only the others need be cleaned and looked up by their text.
    Here two 64-bit hashes stand in for it, which spares a cache miss for each id. Whole numbers
    stand for themselves.
    """
    table, source, target, *_ = columns
    hashed = space.new_name()
    if table.is_whole(source) and table.is_whole(target):
        kind = table.types[source] if table.types[source] == table.types[target] else "hugeint"
        source_cell, target_cell = f"c{source}", f"c{target}"
        lookup = "{id}"
        found = "{match}.row"
        space.db.execute(f"""create table {hashed} as select try_cast(key as {kind}) as h, row
            from roster where h::varchar = key""")
    else:
        source_cell, target_cell = table.raw(source), table.raw(target)
        lookup = "hash({id})"
        found = "if({match}.g = hash('salt' || {id}), {match}.row, null)"
        space.db.execute(f"""create table {hashed} as
            select hash(key) as h, min(hash('salt' || key)) as g, min(row) as row
            from roster where not starts_with(key, chr(39)) group by h having count(*) = 1""")
    weights = "null::bool" if columns.weight is None else columns.weight_text()
    # The planner cannot see how long a file is, and would build its hash table from the edges.
    space.db.execute("set disabled_optimizers = 'build_side_probe_side,join_order'")
    space.db.execute("set preserve_insertion_order = false")
    joined = table.load(
        space,
        f"""
        select s, t, if(s is null, source::varchar, null) as s_id,
            if(t is null, target::varchar, null) as t_id, weight
        from (select source, target, weight, {found.format(match="a", id="source")} as s,
                {found.format(match="b", id="target")} as t
            from (select {source_cell} as source, {target_cell} as target, {weights} as weight
                from {table.sql})
            left join {hashed} a on a.h = {lookup.format(id="source")}
            left join {hashed} b on b.h = {lookup.format(id="target")})
        """,
    )
    space.db.execute("reset preserve_insertion_order; reset disabled_optimizers")
    return joined


def weight_sql(space: Workspace, columns: EdgeColumns, joined: str, options: ReadOptions) -> str:
    table = columns.table
    weight = columns.weight
    assert weight is not None
    sql = "try_cast(weight as double)"
    commas = options.decimal == "," or "," in marks_in(table)
    if commas or space.one(f"from {joined} where {sql} is null limit 1"):
        sql = number_sql(
            space,
            table,
            joined,
            text="tidy(weight)",
            name=table.columns[weight],
            decimal=options.decimal,
        )
    usable = f"coalesce({sql} between 0 and {_MOST_WEIGHT}, false)"
    if bad := space.one(f"select weight from {joined} where not {usable} limit 1"):
        (written,) = bad
        cell = "null" if written is None else literal(written)
        shown = "" if written is None else written
        place = table.row_where(space, f"{table.raw(weight)} is not distinct from {cell}")
        raise InputError(
            f"{place}: the weight {shown!r} is not a finite number of 0 or more. "
            "Mend it, or leave weights out with --weight none."
        )
    return sql
