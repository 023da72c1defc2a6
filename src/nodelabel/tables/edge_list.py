"""Edges as pairs of rows: checks them against the nodes, and makes them a `Graph`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nodelabel.core.adjacency import from_edges
from nodelabel.core.graph import Graph
from nodelabel.errors import InputError
from nodelabel.tables.all_pairs import refuse_all_pairs
from nodelabel.tables.ids import ROW_NUMBERS
from nodelabel.tables.nodes import NodeRows, roster_size
from nodelabel.tables.table import EXAMPLES, Table, shortlist
from nodelabel.tables.workspace import Workspace

_LEAST_MATCH = 0.05  # the share of the nodes that edges with the wrong ids may touch by chance
_LEAST_WEIGHT, _MOST_WEIGHT = 1e-30, 1e30  # so that weights and their sums fit a float32
_DENSE = 0.25  # of an adjacency matrix's entries; all pairs, listed one way, fill about half
_MOST_SUGGESTED = 50  # columns that are tried as the ids, as each costs a count over the table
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


class CleanedEdges(NamedTuple):
    """Masks over the edges, and the weights of those to keep."""

    loops: np.ndarray
    zeros: np.ndarray  # of weight 0
    keep: np.ndarray
    weights: np.ndarray | None


def clean_edges(loops: np.ndarray, weights: np.ndarray | None) -> CleanedEdges:
    """Leave out the self-loops, of which `loops` is a mask, and the edges of weight 0.

    Repeated edges are merged afterwards, by `core.adjacency.merged_edges`.
    """
    if weights is None:
        return CleanedEdges(loops, zeros=np.zeros(len(loops), bool), keep=~loops, weights=None)
    zeros = weights == 0
    keep = ~(loops | zeros)
    return CleanedEdges(loops, zeros=zeros, keep=keep, weights=weights[keep])


def build_graph(edges: EdgeList) -> tuple[Graph, list[str]]:
    """The graph, and notes on what was merged or left out."""
    sources, targets = edges.sources, edges.targets
    loops, zeros, keep, weights = clean_edges(loops=sources == targets, weights=edges.weights)
    counts = {LOOPS: np.count_nonzero(loops), ZEROS: np.count_nonzero(zeros)}
    if weights is not None:
        weights = in_units(weights, np.unique(weights))
    if not keep.all():
        sources, targets = sources[keep], targets[keep]
    if not edges.directed:
        sources, targets = np.concatenate([sources, targets]), np.concatenate([targets, sources])
        weights = None if weights is None else np.tile(weights, 2)
    graph = Graph(from_edges(sources, targets, weights, size=edges.size))
    merged = len(sources) - graph.adjacency.nnz
    counts[repeats_note(weighted=weights is not None)] = merged if edges.directed else merged // 2
    name = edges.facts["name"]
    return graph, [f"{name}: {what.format(count)}." for what, count in counts.items() if count]


def repeats_note(weighted: bool) -> str:
    return "merged {:,} repeated edges" + (", keeping the greatest weight" if weighted else "")


def in_units(weights: np.ndarray, different: np.ndarray) -> np.ndarray | None:
    """Weights over the median of the `different` ones, or None if they are all the same.

    A node's own weight is 1, so the edges' unit would otherwise decide how much they count.
    """
    if len(different) <= 1:
        return None
    return (weights / np.median(different)).clip(_LEAST_WEIGHT, _MOST_WEIGHT)


def mismatched(share_with_edges: float, strangers: int, listed_with_edges: int) -> bool:
    return share_with_edges <= _LEAST_MATCH and strangers > listed_with_edges


def mismatch(
    name: str,
    theirs: list[str],
    table: Table,
    id_name: str,
    ours: list[str],
    advice: str = _NAME_THEM,
) -> InputError:
    return InputError(
        f"The edges in {name} match almost no node of {table.name}. They name {shortlist(theirs)}, "
        f"while its column {id_name!r} holds {shortlist(ours)}. {advice}"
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
    nodes = int(_touched([edges.sources, edges.targets], edges.size).sum())
    if _DENSE * nodes**2 < rows <= nodes**2:  # which spares any sparse graph the sort
        pairs = edges.sources.astype(np.int64) * edges.size + edges.targets
        different = len(np.unique(pairs[edges.sources != edges.targets]))
        refuse_all_pairs(edges.facts["name"], unused, rows=rows, different=different, nodes=nodes)


def _touched(ends: Sequence[np.ndarray], size: int) -> np.ndarray:
    touched = np.zeros(size, bool)
    for rows in ends:
        touched[rows] = True
    return touched


def check_match(
    space: Workspace,
    name: str,
    ends: Sequence[np.ndarray],
    rows: np.ndarray,
    nodes: NodeRows,
    listed: int,
) -> None:
    """Refuse `ends` that touch almost none of `rows` and mostly name ids past the `listed` ones."""
    size = roster_size(space)
    strangers = size - listed
    if not strangers or not len(rows):
        return
    if nodes.id_name == ROW_NUMBERS:
        beyond = space.rows(f"from roster where row >= {listed} limit {EXAMPLES}")
        raise past_the_rows(name, [row[0] for row in beyond], nodes)
    touched = _touched(ends, size)
    if not mismatched(touched[rows].mean(), strangers, int(touched[:listed].sum())):
        return
    others = f"(select key from roster where row >= {listed})"
    examples = ", ".join(map(str, rows[:EXAMPLES]))
    ours = space.rows(f"select id from roster where row in ({examples})")
    theirs = space.rows(f"from {others} limit {EXAMPLES}")
    raise mismatch(
        name,
        theirs=[key for (key,) in theirs],
        table=nodes.table,
        id_name=nodes.id_name,
        ours=[node for (node,) in ours],
        advice=_advice(space, nodes, others, listed=listed, strangers=strangers),
    )


def _advice(space: Workspace, nodes: NodeRows, others: str, listed: int, strangers: int) -> str:
    """How to mend a mismatch. `others` is a query for the ids that only the edges name."""
    table = nodes.table
    (recased,) = space.one(f"""select count(*) from roster where row < {listed}
        and lower(key) in (select lower(key) from {others})""")
    candidates = [index for index in range(len(table.columns)) if index != nodes.id_column]
    candidates = candidates[:_MOST_SUGGESTED]
    counts = ", ".join(
        f"count(distinct {cell}) filter ({cell} in {others})"
        for cell in map(table.text, candidates)
    )
    found = space.one(f"select {counts} from {table.sql}") if candidates else (0,)
    enough = min(listed, strangers) / 2
    if max(found) >= enough:
        best = table.columns[candidates[found.index(max(found))]]
        return f"The column {best!r} does match: pass --id {best!r}."
    if recased >= enough:
        return "They differ in letter case, and ids are matched exactly."
    return _NAME_THEM
