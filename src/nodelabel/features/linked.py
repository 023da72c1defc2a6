"""Encodes the tables that surround the label's, and joins them all in a `HeteroGraph`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.core.graph import Graph
from nodelabel.core.hetero.derived import with_derived
from nodelabel.core.hetero.graph import HeteroGraph, Step
from nodelabel.core.hetero.records import NO_ROW
from nodelabel.core.nodes import Nodes
from nodelabel.features.cuts import Cuts, links_left
from nodelabel.features.embeddings import Embedding
from nodelabel.features.encoder import Blocks, Encoder
from nodelabel.features.screening import Kept
from nodelabel.features.table_encoder import TableEncoder
from nodelabel.tables.nodes import LABELLED_KIND, roster_of
from nodelabel.tables.reader import Input
from nodelabel.tables.rows import WEIGHT, TableRows
from nodelabel.tables.workspace import Workspace

_NEARLY_ALL = 0.8  # of the nodes of training
_FEW_REPEATS = 0.01  # of the edges; so few are slips, and say nothing of the nodes


@dataclass
class LinkedEncoder:
    """An encoder for each table, by name. The label's comes first."""

    tables: dict[str, TableEncoder]
    several_kinds: bool  # if so, the features of all kinds are scaled here, and not by the model
    sizes: dict[str, int]  # of the tables in training

    @classmethod
    def fit(cls, space: Workspace, data: Input, own: Encoder, embed: Any) -> "LinkedEncoder | None":
        """None if the other tables say no more than a plain graph without weights does."""
        tables = {}
        for rows in data.others:
            with _about(space, rows):
                tables[rows.name] = TableEncoder.of(
                    Encoder.fit(space, rows, embed, most_ngrams=0), rows
                )
        if _is_plain_graph(data, tables) and not any(one.measures for one in tables.values()):
            return None
        several_kinds = any(rows.kind is not None for rows in data.others)
        tables = {data.name: TableEncoder.of(own, data.tables[0]), **tables}
        return cls(tables, several_kinds, {rows.name: rows.size for rows in data.tables})

    def is_needed(self, data: Input) -> bool:
        """Not so for a plain graph whose weights were found sound."""
        was_mended = any(table.cuts for table in self.tables.values())
        return was_mended or not _is_plain_graph(data, self.others)

    def differs_from_training(self, graph: HeteroGraph) -> bool:
        return any(graph.tables[name].size != size for name, size in self.sizes.items())

    @property
    def others(self) -> dict[str, TableEncoder]:
        return dict(list(self.tables.items())[1:])

    @property
    def embeddings(self) -> list[Embedding]:
        """Of the tables beside the label's."""
        encoders = (table.columns for table in self.others.values())
        return [encoder.embedding for encoder in encoders if encoder.embedding]

    def describe(self) -> list[dict[str, Any]]:
        return [
            column | {"name": f"{name}.{column['name']}"}
            for name, table in self.others.items()
            for column in table.columns.describe()
        ]

    def blocks(self, space: Workspace, data: Input) -> dict[str, Blocks]:
        """Of the tables beside the label's."""
        return {rows.name: self.tables[rows.name].blocks(space, rows) for rows in data.others}

    def leave_out(
        self, space: Workspace, data: Input, kept: Mapping[str, Kept], cuts: Mapping[str, Cuts]
    ) -> dict[str, Blocks]:
        """Go on without what leaks. Returns the new blocks of the tables that lost a column."""
        changed = {}
        for rows in data.others:
            if own := kept.get(rows.name):
                columns = self.tables[rows.name].columns.keeping(space, rows, own)
                self.tables[rows.name] = TableEncoder.of(columns, rows)
                changed[rows.name] = self.tables[rows.name].blocks(space, rows)
        for name, table in self.tables.items():
            table.cuts = cuts[name]
        return changed

    def transform(self, space: Workspace, data: Input) -> Nodes:
        own, others = self.tables[data.name].columns.blocks(space, data), self.blocks(space, data)
        for rows in data.others:
            self.tables[rows.name].check_filled(rows, others[rows.name], space.notes)
        return self.join(space, data, {data.name: own, **others})

    def join(self, space: Workspace, data: Input, blocks: Mapping[str, Blocks]) -> Nodes:
        """The label's nodes, within the graph of all tables."""
        ids = {rows.name: rows.ids for rows in data.tables}
        cut_rows = {
            rows.name: table.cuts.rows(rows, table.columns, blocks[rows.name], ids)
            for rows, table in zip(data.tables, self.tables.values(), strict=True)
        }
        all_nodes = data.size >= _NEARLY_ALL * self.sizes[data.name]
        nodes = self.tables[data.name].columns.join(space, data, blocks[data.name])
        records = {}
        for rows in data.tables:
            table, own_blocks = self.tables[rows.name], blocks[rows.name]
            rows = replace(rows, references=links_left(rows, table.cuts.links, cut_rows))
            with _about(space, rows):
                encoded = nodes if rows.kind == LABELLED_KIND else None
                if encoded is None and (rows.kind is not None or table.is_wide):
                    encoded = table.columns.join(space, rows, own_blocks)
                records[rows.name] = table.records(
                    rows, own_blocks, encoded, all_nodes, space.notes
                )
        hetero, graph = HeteroGraph(with_derived(records)), data.graph
        if cuts := [table.cuts for table in self.tables.values() if table.cuts]:
            graph = _without_cut_edges(graph, hetero, weights=not any(own.weights for own in cuts))
        scaled = records[data.name].nodes
        assert isinstance(scaled, Nodes)
        return replace(scaled if self.several_kinds else nodes, graph=graph, hetero=hetero)

    def state(self) -> dict[str, Any]:
        """Without the columns of the label's table, which a saved model holds anyway."""
        return {
            "tables": {name: table.state() for name, table in self.tables.items()},
            "columns": {name: table.columns.state() for name, table in self.others.items()},
            "several_kinds": self.several_kinds,
            "sizes": self.sizes,
        }

    @classmethod
    def restore(cls, state: dict[str, Any], own: Encoder) -> "LinkedEncoder":
        columns = {name: Encoder.restore(fields) for name, fields in state["columns"].items()}
        tables = {
            name: TableEncoder.restore(fields, columns.get(name, own))
            for name, fields in state["tables"].items()
        }
        return cls(tables, state["several_kinds"], state["sizes"])


@contextmanager
def _about(space: Workspace, rows: TableRows) -> Iterator[None]:
    """A block with the table's roster, whose notes get the table's name."""
    earlier, space.notes = space.notes, []
    with roster_of(space, rows.kind or LABELLED_KIND):
        yield
    space.notes = earlier + [f"{rows.name}: {note}" for note in space.notes]


def _without_cut_edges(graph: Graph, hetero: HeteroGraph, weights: bool) -> Graph:
    """The graph among the label's nodes, with only the edges that are left in the tables."""
    left = sp.csr_array(graph.adjacency.shape, dtype=np.float32)
    for records in hetero.tables.values():
        for start, end in records.pairs():
            if start.kind == end.kind == hetero.labelled:
                ends = hetero.ends(Step(records.name, start.name, end.name, not records.directed))
                left += sp.csr_array((np.ones(len(ends[0]), np.float32), ends), left.shape)
    adjacency = graph.adjacency if weights else graph.adjacency > 0
    return Graph(sp.csr_array(adjacency.multiply(left > 0), dtype=np.float32))


def _is_plain_graph(data: Input, tables: dict[str, TableEncoder]) -> bool:
    """Whether there is at most one relation, among the label's nodes, with weights at most."""
    if not data.others:
        return len(data.references) <= 1
    (rows, *more), edges = data.others, data.graph.adjacency.nnz
    if more or data.references or rows.types or set(tables[rows.name].columns.roles) - {WEIGHT}:
        return False
    if [link.kind for link in rows.references] != [data.name] * 2:
        return False
    sources, targets = (link.rows for link in rows.references)
    kept = (sources != targets) & (sources != NO_ROW) & (targets != NO_ROW)
    if kept.sum() * (1 if rows.directed else 2) <= (1 + _FEW_REPEATS) * edges:
        return True
    ones = np.ones(kept.sum(), np.int32)
    repeats = sp.csr_array((ones, (sources[kept], targets[kept]))).data
    # A file that was saved twice over repeats every edge alike.
    return bool(np.bincount(repeats).max() >= (1 - _FEW_REPEATS) * len(repeats))
