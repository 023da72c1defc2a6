"""Reads an edge table into a `Graph` over the roster's rows."""

from typing import Any, NamedTuple

import numpy as np

from nodelabel.errors import InputError
from nodelabel.graph import Graph
from nodelabel.tables.nodes import NodeRows, add_nodes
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
_LEAST_MATCH = 0.05


class EdgeColumns(NamedTuple):
    table: Table
    source: int
    target: int
    weight: int | None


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
    source, target = _named_ends(table) or (None, None)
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
        and looks_plain(table.head[0][2].replace(",", "."))
    ):
        weight = 2 if table.head[0][2] else None
    # A nameless first column is the row number that pandas and R write.
    rest = [i for i in range(len(table.columns)) if i not in (source, target)]
    rest.sort(key=lambda i: (i == weight, not table.columns[i]))
    source = rest.pop(0) if source is None else source
    target = rest.pop(0) if target is None else target
    weight = None if weight in (source, target) else weight
    if unused := [table.columns[i] for i in rest if i != weight and table.columns[i]]:
        space.notes.append(
            f"{table.name}: columns not used: {shortlist(unused, 5)} (see --weight)."
        )
    return EdgeColumns(table, source, target, weight)


def _named_ends(table: Table) -> tuple[int, int] | None:
    names = [plain(name) for name in table.columns]
    for suffix in _SUFFIXES:
        for first, second in _PAIRS:
            if first + suffix in names and second + suffix in names:
                return names.index(first + suffix), names.index(second + suffix)
    return None


def _starts_with_an_edge(
    space: Workspace, table: Table, id_name: str, options: ReadOptions
) -> bool:
    def known(cells: list[str]) -> int:
        keys = f"select nfc_normalize({table.cleaned('word')}) as key from {space.listed(cells)}"
        return int(space.one(f"select count(*) from ({keys}) semi join roster using (key)")[0])

    first, later = table.head[0][:2], [cell for row in table.head[1:] for cell in row[:2]]
    given = [name for name in (options.source, options.target, options.weight) if name]
    if any(table.find(name) is not None and not name.isdecimal() for name in given):
        return False
    matches = known(first)
    if matches == 2:
        return True
    if _named_ends(table) or "" in first or plain(id_name) in map(plain, first):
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
) -> tuple[Graph, dict[str, Any]]:
    """The graph, and facts for the summary. Ids that the roster lacks are added to it."""
    table, source, target, weight = columns
    weights = "" if weight is None else f", {table.raw(weight)} as weight"
    # Most ids match as they stand, so only the others are cleaned and looked up again.
    exact = "(select key, row from roster where not starts_with(key, ''''))"
    space.db.execute("set preserve_insertion_order = false")
    joined = table.load(space, f"""
        select a.row as s, b.row as t, if(a.row is null, source, null) as s_id,
            if(b.row is null, target, null) as t_id {weights and ", weight"}
        from (select {table.raw(source)} as source, {table.raw(target)} as target {weights} from {table.sql})
        left join {exact} a on a.key = source left join {exact} b on b.key = target""")  # fmt: skip
    space.db.execute("set preserve_insertion_order = true")

    loose, empty = space.one(f"""select count(*), count(*) filter (
        s is null and tidy(s_id) is null or t is null and tidy(t_id) is null)
        from {joined} where s is null or t is null""")
    if empty:
        place = table.row_where(
            space, f"{table.text(source)} is null or {table.text(target)} is null"
        )
        raise InputError(f"{place}: one end of this edge is empty.")
    if loose:
        s_id, t_id = table.cleaned("s_id"), table.cleaned("t_id")
        added = add_nodes(
            space,
            f"select {s_id} from {joined} where s is null union select {t_id} from {joined} where t is null",
        )
        for end, cell in (("s", s_id), ("t", t_id)):
            space.db.execute(
                f"update {joined} set {end} = row from roster where {end} is null and key = nfc_normalize({cell})"
            )
        if added:
            space.notes.append(
                f"{table.name}: added {added:,} nodes that have no row of their own."
            )

    (size,) = space.one("select count(*) from roster")
    value = "" if weight is None else f", {_weight_sql(space, columns, joined, options)}"
    sources, targets, *rest = space.arrays(f"select s, t {value} from {joined}")
    space.db.execute(f"drop table {joined}")
    values = rest[0] if rest else None
    facts = {"name": table.name, "rows": len(sources), "source": table.columns[source],
             "target": table.columns[target], "weight": None if weight is None else table.columns[weight]}  # fmt: skip
    return _graph(space, table.name, sources, targets, values, size, directed), facts


def _weight_sql(space: Workspace, columns: EdgeColumns, joined: str, options: ReadOptions) -> str:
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


def _graph(
    space: Workspace, name: str, sources: np.ndarray, targets: np.ndarray,
    weights: np.ndarray | None, size: int, directed: bool,
) -> Graph:  # fmt: skip
    def note(count: int, what: str) -> None:
        if count:
            space.notes.append(f"{name}: {what.format(f'{count:,}')}.")

    keep = sources != targets
    note(len(keep) - int(keep.sum()), "left out {} self-loops, as every node already sees itself")
    if weights is not None:
        note(int((weights == 0).sum()), "left out {} edges of weight 0")
        keep &= weights > 0
        weights = weights[keep]
        # A node's own weight is 1, so the edges' unit would otherwise decide how much they count.
        same = not len(weights) or weights.min() == weights.max()
        weights = None if same else (weights / np.median(np.unique(weights))).clip(1e-30, 1e30)
    if not keep.all():
        sources, targets = sources[keep], targets[keep]
    if not directed:
        sources, targets = np.concatenate([sources, targets]), np.concatenate([targets, sources])
        weights = None if weights is None else np.tile(weights, 2)
    graph = Graph.from_edges(sources, targets, weights, size=size)
    repeats = (len(sources) - graph.adjacency.nnz) // (1 if directed else 2)
    note(
        repeats,
        "merged {} repeated edges" + ("" if weights is None else ", keeping the greatest weight"),
    )
    return graph


def check_match(
    space: Workspace, graph: Graph, rows: np.ndarray, nodes: NodeRows, listed: int, name: str
) -> None:
    """Refuse edges that touch almost none of `rows` and mostly name ids past the `listed` ones."""
    touched = np.diff(graph.adjacency.indptr) > 0
    touched[graph.adjacency.indices] = True
    strangers = graph.size - listed
    if not len(rows) or touched[rows].mean() > _LEAST_MATCH or strangers <= touched[:listed].sum():
        return
    table, others = nodes.table, f"(select key from roster where row >= {listed})"
    ours = [
        row[0]
        for row in space.rows(
            f"select id from roster where row in ({', '.join(map(str, rows[:3]))})"
        )
    ]
    theirs = [row[0] for row in space.rows(f"from {others} limit 3")]
    advice = "Name the right columns with --id, --source and --target."
    (recased,) = space.one(f"""select count(*) from roster where row < {listed}
        and lower(key) in (select lower(key) from {others})""")
    candidates = [i for i in range(len(table.columns)) if i != nodes.id_column][:50]
    counts = ", ".join(
        f"count(distinct {table.text(i)}) filter ({table.text(i)} in {others})" for i in candidates
    )
    found = space.one(f"select {counts} from {table.sql}") if candidates else (0,)
    enough = min(listed, strangers) / 2
    if max(found) >= enough:
        best = table.columns[candidates[found.index(max(found))]]
        advice = f"The column {best!r} does match: pass --id {best!r}."
    elif recased >= enough:
        advice = "They differ in letter case, and ids are matched exactly."
    raise InputError(
        f"The edges in {name} match almost no node of {table.name}. They name {shortlist(theirs)}, "
        f"while its column {table.columns[nodes.id_column]!r} holds {shortlist(ours)}. {advice}"
    )
