"""Edges as pairs of rows: checks them against the nodes, and makes them a `Graph`."""

from typing import Any, NamedTuple

import numpy as np

from nodelabel.errors import InputError
from nodelabel.graph import Graph
from nodelabel.tables.nodes import NodeRows
from nodelabel.tables.table import shortlist
from nodelabel.tables.workspace import Workspace

_LEAST_MATCH = 0.05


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
    counts = {"left out {:,} self-loops, as every node already sees itself": len(keep) - keep.sum()}
    if weights is not None:
        counts["left out {:,} edges of weight 0"] = (weights == 0).sum()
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
    merged = "merged {:,} repeated edges" + (
        "" if weights is None else ", keeping the greatest weight"
    )
    counts[merged] = (len(sources) - graph.adjacency.nnz) // (1 if directed else 2)
    return graph, [
        f"{facts['name']}: {what.format(count)}." for what, count in counts.items() if count
    ]


def check_match(
    space: Workspace, edges: EdgeList, rows: np.ndarray, nodes: NodeRows, listed: int
) -> None:
    """Refuse edges that touch almost none of `rows` and mostly name ids past the `listed` ones."""
    if not (strangers := edges.size - listed) or not len(rows):
        return
    touched = np.zeros(edges.size, bool)
    touched[edges.sources] = touched[edges.targets] = True
    if touched[rows].mean() > _LEAST_MATCH or strangers <= touched[:listed].sum():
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
        f"The edges in {edges.facts['name']} match almost no node of {table.name}. They name "
        f"{shortlist(theirs)}, "
        f"while its column {table.columns[nodes.id_column]!r} holds {shortlist(ours)}. {advice}"
    )
