"""Neighbours for the checks on leaks, where the label's nodes are linked only through other kinds.

Two customers who bought the same product can bear witness for each other, as an edge's ends do.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from nodelabel.core.graph import Graph
from nodelabel.core.hetero.records import NO_ROW, Reference
from nodelabel.features.screening import Groups
from nodelabel.support.hashing import scramble
from nodelabel.tables.reader import Input

_MOST_ASKED = 5000  # unlabelled nodes, as the checks ask no more
_MOST_PAIRS = 100_000  # through one link


class Peers:
    """For each link to another kind, pairs of a node and a labelled one that shares a partner."""

    def __init__(self, data: Input, groups: Groups) -> None:
        self._data = data
        self._pairs = {
            name: self._sharing(nodes, partners.rows, groups)
            for name, nodes, partners in _relations(data)
        }

    def apart_from(self, table: str = "") -> Input:
        """The input with these edges. Those through a table would agree with whatever is in it."""
        data = self._data
        pairs = [own for (through, _), own in self._pairs.items() if through != table]
        if not pairs:
            return data
        sources, targets = np.hstack(pairs)
        shared = sp.csr_array(
            (np.ones(len(sources), np.float32), (sources, targets)), (data.size,) * 2
        )
        return replace(data, graph=Graph(sp.csr_array(data.graph.adjacency + shared)))

    def _sharing(self, nodes: np.ndarray, partners: np.ndarray, groups: Groups) -> np.ndarray:
        """Each edge of a node that is asked leads to one labelled node, which hashes pick."""
        hashes = self._data.id_hashes

        def edges_of(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            chosen = np.zeros(len(hashes) + 1, bool)  # the last stands for NO_ROW
            chosen[rows] = True
            kept = np.flatnonzero(chosen[nodes] & (partners != NO_ROW))
            kept = kept[np.lexsort((hashes[nodes[kept]], partners[kept]))]
            return nodes[kept], partners[kept]

        members, of_members = edges_of(groups.sample.nodes)
        asked, of_asked = edges_of(np.r_[groups.sample.nodes, groups.others[:_MOST_ASKED]])
        first, last = (np.searchsorted(of_members, of_asked, side) for side in ("left", "right"))
        draws = scramble(hashes[asked] + (last - first))
        kept = np.flatnonzero(last > first)
        kept = kept[np.argsort(draws[kept], kind="stable")[:_MOST_PAIRS]]
        pairs = np.array([asked[kept], members[first[kept] + draws[kept] % (last - first)[kept]]])
        return pairs[:, pairs[0] != pairs[1]]


def _relations(data: Input) -> Iterator[tuple[tuple[str, str], np.ndarray, Reference]]:
    """The label's nodes and their links to other kinds, by the table that those go through."""
    for link in data.references:
        if link.kind != data.name:
            yield (link.kind, link.name), np.arange(data.size), link
    for table in data.others:
        own = [link for link in table.references if link.kind == data.name]
        for link in table.references if own else ():
            if link.kind != data.name:
                yield (table.name, link.name), own[0].rows, link
