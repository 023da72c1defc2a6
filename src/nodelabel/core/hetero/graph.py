"""All tables of a job as one graph: the steps between its kinds of node, and their union."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nodelabel.core.hetero.records import NO_ROW, Records, Split


class Step(NamedTuple):
    """From the node in one link of a table's rows to the node in another."""

    table: str
    start: str
    end: str
    both_ways: bool = False  # within one kind: also from the end to the start
    split: Split | None = None

    def reversed(self) -> "Step":
        return self if self.both_ways else self._replace(start=self.end, end=self.start)


@dataclass(frozen=True, eq=False)
class HeteroGraph:
    tables: dict[str, Records]  # the first is the kind of node that is to be labelled

    @cached_property
    def labelled(self) -> str:
        return next(iter(self.tables))

    @cached_property
    def kinds(self) -> list[Records]:
        return [records for records in self.tables.values() if records.is_kind]

    @cached_property
    def encoded_kinds(self) -> list[Records]:
        """Without those that are only the values of a category. They make the `union`."""
        return [records for records in self.kinds if records.nodes]

    def kind_at(self, table: str, link: str) -> str:
        return self.tables[table].references[link].kind

    def size_at(self, table: str, link: str) -> int:
        """The number of nodes of the kind that a link refers to."""
        return self.tables[self.kind_at(table, link)].size

    def ends(self, step: Step) -> tuple[np.ndarray, np.ndarray]:
        """The two nodes of each edge."""
        records = self.tables[step.table]
        starts, ends = records.references[step.start].rows, records.references[step.end].rows
        kept = records.within(step.split) & (starts != NO_ROW) & (ends != NO_ROW)
        if not kept.all():
            starts, ends = starts[kept], ends[kept]
        if step.both_ways:
            return np.concatenate([starts, ends]), np.concatenate([ends, starts])
        return starts, ends

    def counts(self, step: Step) -> sp.csr_array:
        """How many rows lead from each node to each other.

        A row's entries are in the order of their nodes' keys. So sums over them are rounded alike
        in any order of a table's rows, which matters to trees.
        """
        starts, ends = self.ends(step)
        shape = self.size_at(step.table, step.start), self.size_at(step.table, step.end)
        order, ranks = self._by_key[self.kind_at(step.table, step.end)]
        ranked = sp.csr_array((np.ones(len(starts), np.float32), (starts, ranks[ends])), shape)
        return sp.csr_array((ranked.data, order[ranked.indices], ranked.indptr), shape)

    @cached_property
    def _by_key(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each kind, its rows in the order of their keys, and each row's place in that."""
        orders = {
            kind.name: np.argsort(kind.nodes.keys) if kind.nodes else np.arange(kind.size)
            for kind in self.kinds
        }
        return {
            name: (order.astype(np.int32), np.argsort(order).astype(np.int32))
            for name, order in orders.items()
        }

    def union(self, among_labelled: sp.csr_array) -> sp.csr_array:
        """The undirected adjacency matrix of all kinds in turn, in which a repeat counts once.

        The edges `among_labelled` nodes are given, since they may have weights.
        """
        sizes = [records.size for records in self.encoded_kinds]
        firsts = np.cumsum([0, *sizes], dtype=np.int32)
        first_of = {
            kind.name: first for kind, first in zip(self.encoded_kinds, firsts, strict=False)
        }
        sources, targets = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for records in self.tables.values():
            for start, end in records.pairs():
                if not start.kind == end.kind == self.labelled:
                    starts, ends = self.ends(Step(records.name, start.name, end.name))
                    sources.append(starts + first_of[start.kind])
                    targets.append(ends + first_of[end.kind])
        shape = (int(firsts[-1]),) * 2
        pairs = np.concatenate([*sources, *targets]), np.concatenate([*targets, *sources])
        pattern = sp.csr_array((np.ones(len(pairs[0]), bool), pairs), shape)
        weighted = among_labelled.copy()
        weighted.resize(shape)
        return sp.csr_array(pattern.astype(np.float32) + weighted)
