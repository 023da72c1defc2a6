"""Edges as pairs of rows: checks them against the nodes, and makes them a `Graph`."""

from typing import Any, NamedTuple

import numpy as np

from nodelabel.core.adjacency import from_edges
from nodelabel.core.graph import Graph
from nodelabel.errors import InputError
from nodelabel.tables.all_pairs import refuse_all_pairs
from nodelabel.tables.ids import ROW_NUMBERS
from nodelabel.tables.nodes import NodeRows
from nodelabel.tables.table import Table, shortlist
from nodelabel.tables.workspace import Workspace

_LEAST_MATCH = 0.05
LOOPS = "left out {:,} self-loops, as every node already sees itself"
ZEROS = "left out {:,} edges of weight 0"
NO_EDGES = "There are no edges, so the labels come from the features alone."
_NAME_THEM = "Name the right columns with --id, --source and --target."


class EdgeList(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None
    size: int
    directed: bool
    facts: dict[str, Any]  # what was read, for the summary


def build_graph(edges: EdgeList) -> tuple[Graph, list[str]]:
    """The graph, and notes on what was merged or left out."""
    sources, targets, weights, size, directed, facts = edges
    keep = sources != targets
    counts = {LOOPS: len(keep) - keep.sum()}
    if weights is not None:
        counts[ZEROS] = (weights == 0).sum()
        keep &= weights > 0
        weights = in_units(weights[keep], np.unique(weights[keep]))
    if not keep.all():
        sources, targets = sources[keep], targets[keep]
    if not directed:
        sources, targets = np.concatenate([sources, targets]), np.concatenate([targets, sources])
        weights = None if weights is None else np.tile(weights, 2)
    graph = Graph(from_edges(sources, targets, weights, size=size))
    merged = repeats_note(weighted=weights is not None)
    counts[merged] = (len(sources) - graph.adjacency.nnz) // (1 if directed else 2)
    return graph, [
        f"{facts['name']}: {what.format(count)}." for what, count in counts.items() if count
    ]


def repeats_note(weighted: bool) -> str:
    return "merged {:,} repeated edges" + (", keeping the greatest weight" if weighted else "")


def in_units(weights: np.ndarray, different: np.ndarray) -> np.ndarray | None:
    """Weights over the median of the `different` ones, or None if they are all the same.

    A node's own weight is 1, so the edges' unit would otherwise decide how much they count.
    """
    return (weights / np.median(different)).clip(1e-30, 1e30) if len(different) > 1 else None


def mismatched(share_with_edges: float, strangers: int, listed_with_edges: int) -> bool:
    return share_with_edges <= _LEAST_MATCH and strangers > listed_with_edges


def mismatch(
    name: str,
    theirs: list[str],
    table: Table,
    id_column: int,
    ours: list[str],
    advice: str = _NAME_THEM,
) -> InputError:
    return InputError(
        f"The edges in {name} match almost no node of {table.name}. They name {shortlist(theirs)}, "
        f"while its column {table.columns[id_column]!r} holds {shortlist(ours)}. {advice}"
    )


def past_the_rows(name: str, ids: list[str], nodes: NodeRows) -> InputError:
    return InputError(
        f"{nodes.table.name} seems to have no id column, so its {nodes.count:,} rows were "
        f"numbered, but {name} also names {shortlist(ids)}. Name the id column with --id, or "
        "add one."
    )


def check_not_all_pairs(edges: EdgeList, unused: list[str]) -> None:
    """Refuse a table of all pairs, if one of its `unused` columns may say which are edges."""
    rows = len(edges.sources)
    if not unused or not rows:
        return
    nodes = int(_touched(edges).sum())
    if nodes**2 / 4 < rows <= nodes**2:  # which spares any sparse graph the sort
        pairs = edges.sources.astype(np.int64) * edges.size + edges.targets
        different = len(np.unique(pairs[edges.sources != edges.targets]))
        refuse_all_pairs(edges.facts["name"], unused, rows, different, nodes)


def _touched(edges: EdgeList) -> np.ndarray:
    touched = np.zeros(edges.size, bool)
    touched[edges.sources] = touched[edges.targets] = True
    return touched


def check_match(
    space: Workspace, edges: EdgeList, rows: np.ndarray, nodes: NodeRows, listed: int
) -> None:
    """Refuse edges that touch almost none of `rows` and mostly name ids past the `listed` ones."""
    if not (strangers := edges.size - listed) or not len(rows):
        return
    if nodes.table.columns[nodes.id_column] == ROW_NUMBERS:
        beyond = [row[0] for row in space.rows(f"from roster where row >= {listed} limit 3")]
        raise past_the_rows(edges.facts["name"], beyond, nodes)
    touched = _touched(edges)
    if not mismatched(touched[rows].mean(), strangers, int(touched[:listed].sum())):
        return
    table, others = nodes.table, f"(select key from roster where row >= {listed})"
    ours = [
        row[0]
        for row in space.rows(
            f"select id from roster where row in ({', '.join(map(str, rows[:3]))})"
        )
    ]
    theirs = [row[0] for row in space.rows(f"from {others} limit 3")]
    advice = _NAME_THEM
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
    raise mismatch(edges.facts["name"], theirs, table, nodes.id_column, ours, advice)
