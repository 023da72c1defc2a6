"""Reads an edge table as pairs of the roster's rows."""

from typing import Any, NamedTuple

from nodelabel.errors import InputError
from nodelabel.tables.edge_list import EdgeList
from nodelabel.tables.nodes import ADDED, add_nodes
from nodelabel.tables.numbers import looks_plain, marks_in, number_sql
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import Table, plain, shortlist
from nodelabel.tables.workspace import Workspace, literal

_PAIRS = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("start", "end"),
    ("source", "destination"),
)
_SUFFIXES = ("", "id", "node", "nodeid")


class EdgeColumns(NamedTuple):
    table: Table
    source: int
    target: int
    weight: int | None

    def facts(self, rows: int) -> dict[str, Any]:
        """What was read, for the summary."""
        names = self.table.columns
        return {
            "name": self.table.name,
            "rows": rows,
            "source": names[self.source],
            "target": names[self.target],
            "weight": None if self.weight is None else names[self.weight],
        }


def find_edge_columns(
    space: Workspace, table: Table, id_name: str, options: ReadOptions
) -> EdgeColumns:
    if len(table.columns) < 2:
        raise InputError(
            f"{table.name} needs two columns, for the two ends of an edge, but has only "
            f"{shortlist(table.columns)}. If another mark separates them, name it with --delimiter."
        )
    if table.head and table.has_header and _starts_with_an_edge(space, table, id_name, options):
        table = table.without_header()
        space.notes.append(f"{table.name} has no header: its first row was read as an edge.")
    if table.sample and _named_ends(table.sample[0]) and not _named_ends(table.columns):
        raise InputError(
            f"{table.name} has a row above its header: {shortlist(table.columns)}. Remove it."
        )
    source, target = _named_ends(table.columns) or (None, None)
    if options.source is not None:
        source = table.require(options.source, "the edges' sources")
    if options.target is not None:
        target = table.require(options.target, "the edges' targets")
    if source is not None and source == target:
        raise InputError(
            f"{table.name}: both ends of the edges are the column {table.columns[source]!r}."
        )
    weight = table.find("weight", "weights", "edge_weight")
    if options.weight is not None:
        weight = None if options.weight == "none" else table.require(options.weight, "the weights")
    elif (
        not table.has_header
        and len(table.columns) == 3
        and not (options.source or options.target)
        and looks_plain(table.head[0][2].replace(",", "."))
    ):
        weight = 2 if table.head[0][2] else None
    # A nameless first column is the row number that pandas and R write.
    rest = [i for i in range(len(table.columns)) if i not in (source, target)]
    rest.sort(key=lambda i: (i == weight, not table.columns[i]))
    source = rest.pop(0) if source is None else source
    target = rest.pop(0) if target is None else target
    if weight in (source, target):
        raise InputError(
            f"{table.name} needs two ends for each edge beside its weights, but its columns are "
            f"{shortlist(table.columns)}."
        )
    if unused := [table.columns[i] for i in rest if i != weight and table.columns[i]]:
        space.notes.append(
            f"{table.name}: columns not used: {shortlist(unused, 5)} (see --weight)."
        )
    return EdgeColumns(table, source, target, weight)


def _named_ends(header: list[str]) -> tuple[int, int] | None:
    names = [plain(name) for name in header]
    for suffix in _SUFFIXES:
        for first, second in _PAIRS:
            if first + suffix in names and second + suffix in names:
                return names.index(first + suffix), names.index(second + suffix)
    return None


def _starts_with_an_edge(
    space: Workspace, table: Table, id_name: str, options: ReadOptions
) -> bool:
    def known(cells: list[str]) -> int:
        keys = f"select keyed({table.cleaned('word')}) as key from {space.listed(cells)}"
        return int(space.one(f"select count(*) from ({keys}) semi join roster using (key)")[0])

    first, later = table.head[0][:2], [cell for row in table.head[1:] for cell in row[:2]]
    given = [name for name in (options.source, options.target, options.weight) if name]
    if any(table.find(name) is not None and not name.isdecimal() for name in given):
        return False
    matches = known(first)
    if matches == 2:
        return True
    if _named_ends(table.columns) or "" in first or plain(id_name) in map(plain, first):
        return False
    if matches or all(map(looks_plain, first)) or set(first) & set(later):
        return True
    if known(later) == len(later):
        return False
    cells = ", ".join(map(literal, first))
    return bool(
        space.one(f"from {table.sql} where tidy(c0) in ({cells}) or tidy(c1) in ({cells}) limit 1")
    )


def load_edges(
    space: Workspace, columns: EdgeColumns, directed: bool, options: ReadOptions
) -> EdgeList:
    """Ids that the roster lacks are added to it."""
    table, weight = columns.table, columns.weight
    joined = _join_quickly(space, columns)
    loose, empty = space.one(f"""select count(*), count(*) filter (
        s is null and tidy(s_id) is null or t is null and tidy(t_id) is null)
        from {joined} where s is null or t is null""")
    if empty:
        raise empty_end(space, columns)
    if loose:
        s_id, t_id = table.cleaned("s_id"), table.cleaned("t_id")
        added = add_nodes(
            space,
            f"select {s_id} from {joined} where s is null union select {t_id} from {joined} "
            f"where t is null",
        )
        for end, cell in (("s", s_id), ("t", t_id)):
            space.db.execute(
                f"update {joined} set {end} = row from roster where {end} is null and key = "
                f"keyed({cell})"
            )
        if added:
            space.notes.append(f"{table.name}: {ADDED.format(added)}.")

    (size,) = space.one("select count(*) from roster")
    value = "" if weight is None else f", {weight_sql(space, columns, joined, options)}"
    sources, targets, *rest = space.arrays(f"select s, t {value} from {joined}")
    space.db.execute(f"drop table {joined}")
    facts = columns.facts(len(sources))
    return EdgeList(sources, targets, rest[0] if rest else None, size, directed, facts)


def empty_end(space: Workspace, columns: EdgeColumns) -> InputError:
    table, source, target, _ = columns
    place = table.row_where(space, f"{table.text(source)} is null or {table.text(target)} is null")
    return InputError(f"{place}: one end of this edge is empty.")


def _join_quickly(space: Workspace, columns: EdgeColumns) -> str:
    """A table of the rows `s` and `t` of each edge's ends, or else their text, `s_id` and `t_id`.

    Most ids match as they stand, so only the others need be cleaned and looked up by their text.
    Here two 64-bit hashes stand in for it, which spares a cache miss for each id. Whole numbers
    stand for themselves.
    """
    table, source, target, weight = columns
    hashed, whole = space.new_name(), table.is_whole(source) and table.is_whole(target)
    if whole:
        kind = table.types[source] if table.types[source] == table.types[target] else "hugeint"
        ends, first, found = (f"c{source}", f"c{target}"), "{}", "{0}.row"
        space.db.execute(f"""create table {hashed} as select try_cast(key as {kind}) as h, row
            from roster where h::varchar = key""")
    else:
        ends, first = (table.raw(source), table.raw(target)), "hash({})"
        found = "if({0}.g = hash('salt' || {1}), {0}.row, null)"
        space.db.execute(f"""create table {hashed} as
            select hash(key) as h, min(hash('salt' || key)) as g, min(row) as row
            from roster where not starts_with(key, chr(39)) group by h having count(*) = 1""")
    weights = "null::bool" if weight is None else table.raw(weight)
    # The planner cannot see how long a file is, and would build its hash table from the edges.
    space.db.execute("set disabled_optimizers = 'build_side_probe_side,join_order'")
    space.db.execute("set preserve_insertion_order = false")
    joined = table.load(space, f"""
        select s, t, if(s is null, source::varchar, null) as s_id,
            if(t is null, target::varchar, null) as t_id, weight
        from (select source, target, weight, {found.format("a", "source")} as s,
                {found.format("b", "target")} as t
            from (select {ends[0]} as source, {ends[1]} as target, {weights} as weight
                from {table.sql})
            left join {hashed} a on a.h = {first.format("source")}
            left join {hashed} b on b.h = {first.format("target")})
        """)  # fmt: skip
    space.db.execute("reset preserve_insertion_order; reset disabled_optimizers")
    return joined


def weight_sql(space: Workspace, columns: EdgeColumns, joined: str, options: ReadOptions) -> str:
    table, weight = columns.table, columns.weight
    assert weight is not None
    sql = "try_cast(weight as double)"
    commas = options.decimal == "," or "," in marks_in(table)
    if commas or space.one(f"from {joined} where {sql} is null limit 1"):
        sql = number_sql(
            space, table, joined, "tidy(weight)", table.columns[weight], options.decimal
        )
    if bad := space.one(
        f"select weight from {joined} where not coalesce({sql} between 0 and 1e300, false) limit 1"
    ):
        cell = "null" if bad[0] is None else literal(bad[0])
        place = table.row_where(space, f"{table.raw(weight)} is not distinct from {cell}")
        raise InputError(
            f"{place}: the weight {bad[0] or ''!r} is not a finite number of 0 or more. "
            "Mend it, or leave weights out with --weight none."
        )
    return sql
