"""Computes blocks, each once."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.core.graph import row_normalised
from nodelabel.core.hetero.graph import HeteroGraph, Step
from nodelabel.core.hetero.records import NO_ROW, OWN, Records
from nodelabel.core.hetero.summaries import summarise
from nodelabel.engines import DEFAULT_ENGINE, create_engine
from nodelabel.engines.base import Operator
from nodelabel.models.paths.blocks import (
    CATEGORY,
    COUNT,
    COUNTS,
    LABELS,
    MEASURE,
    NUMBERS,
    WORDS,
    Block,
    Path,
    Source,
)
from nodelabel.models.paths.hubs import Hubs
from nodelabel.models.reduction import principal_basis, reduced


class Store:
    """It also fits what blocks need: directions of words, means for gaps, and hubs."""

    def __init__(self, graph: HeteroGraph) -> None:
        self.graph = graph
        self._bases: dict[str, np.ndarray] = {}  # by table
        self._means: dict[Block, np.ndarray] = {}
        self._hubs = Hubs(graph)
        self._remembered: dict[Block, dict[str, np.ndarray] | None] = {}
        self._blocks: dict[Block, np.ndarray] = {}
        self._operators: dict[Step, Operator] = {}
        self._partners: dict[Step, np.ndarray] = {}

    def fit_words(self, blocks: list[Block], directions: int, seed: int) -> None:
        tables = {source.table for _, source in blocks if source.what == WORDS}
        for table in tables.difference(self._bases):
            nodes, engine = self.graph.tables[table].nodes, create_engine(DEFAULT_ENGINE)
            assert nodes is not None
            self._bases[table] = principal_basis(engine, nodes, nodes.features, directions, seed)

    def fitted(self, blocks: list[Block]) -> dict[str, Any]:
        """All that these blocks need on another graph, as plain values and arrays."""
        tables = {source.table for _, source in blocks if source.what == WORDS}
        parts = [Block(path[at:], source) for path, source in blocks for at in range(len(path) + 1)]
        parts += [Block((), side) for _, source in blocks for side in source.sides()]
        parts = list(dict.fromkeys(parts))
        for part in parts:
            if part not in self._remembered and part.source.what != LABELS:
                self._remembered[part] = self._hubs.remember(part, self[part])
        return {
            "bases": {table: self._bases[table] for table in sorted(tables)},
            "means": [(part, self._means[part]) for part in parts if part in self._means],
            "hubs": [(part, known) for part in parts if (known := self._remembered.get(part))],
        }

    def take_over(self, fitted: dict[str, Any]) -> None:
        self._bases |= fitted["bases"]
        self._means |= {Block.restore(block): mean for block, mean in fitted["means"]}
        self._hubs.take_over({Block.restore(block): known for block, known in fitted["hubs"]})

    def __getitem__(self, block: Block) -> np.ndarray:
        """A row for each node of the kind at which its path starts."""
        if block not in self._blocks:
            values = self._of_path(block) if block.path else self._of_source(block.source)
            self._blocks[block] = self._hubs.steadied(block, values)
        return self._blocks[block]

    def _of_path(self, block: Block) -> np.ndarray:
        """Where the first step leads nowhere, a node gets the mean: its counts tell of that."""
        path, source = block
        values = self.along(path[:1], self[Block(path[1:], source)])
        if source.what != WORDS:
            linked = self.partners(path[0]) > 0
            if block not in self._means:
                self._means[block] = values.sum(0, np.float64) / max(linked.sum(), 1)
            values[~linked] = self._means[block]
        return values

    def partners(self, step: Step) -> np.ndarray:
        """The number of different nodes that it leads to from each."""
        self._operator(step)
        return self._partners[step]

    def along(self, path: Path, values: np.ndarray) -> np.ndarray:
        """The mean of the `values` at the path's end. It goes step by step, so hubs cost little."""
        engine = create_engine(DEFAULT_ENGINE)
        rows = engine.rows(values)
        for step in reversed(path):
            rows = engine.propagate(self._operator(step), rows)
        return engine.collect(rows)

    def _operator(self, step: Step) -> Operator:
        if step not in self._operators:
            counts = self.graph.counts(step)
            self._partners[step] = np.diff(counts.indptr)
            self._operators[step] = create_engine(DEFAULT_ENGINE).operator(row_normalised(counts))
        return self._operators[step]

    def _of_source(self, source: Source) -> np.ndarray:
        records = self.graph.tables[source.table]
        if source.contrast:
            one, other = source.sides()
            return self[Block((), one)] - self[Block((), other)]
        if source.what == NUMBERS:
            assert records.numbers is not None
            return records.numbers
        owners, rows = _grouped(records, source)
        size = self.graph.tables[source.kind(self.graph)].size
        if source.what == MEASURE:
            return self._of_measure(records, source, owners, rows, size)
        counts = np.bincount(owners, minlength=size)
        if source.what == COUNT:
            return self._of_counts(records, source, counts)
        if source.what == CATEGORY:
            words, codes, *_ = records.categories[source.column]
            cells = owners.astype(np.int64) * (len(words) + 1) + (codes[rows] - NO_ROW)
            sums = np.bincount(cells, minlength=size * (len(words) + 1)).reshape(size, -1)[:, 1:]
        else:
            sums = self._sums_of_words(records, source, owners, rows, size)
        return (sums / np.maximum(counts, 1)[:, None]).astype(np.float32)

    def _of_measure(
        self, records: Records, source: Source, owners: np.ndarray, rows: np.ndarray, size: int
    ) -> np.ndarray:
        if not source.via:
            measure = records.measures[source.column]
            return summarise(owners, measure.values[rows], size, measure)
        _, kind, nodes, _ = records.references[source.via]
        measure = self.graph.tables[kind].measures[source.column]
        values = np.append(measure.values, np.float32("nan"))  # which NO_ROW picks
        return summarise(owners, values[nodes[rows]], size, measure)

    def _of_counts(self, records: Records, source: Source, counts: np.ndarray) -> np.ndarray:
        out = np.zeros((len(counts), len(COUNTS)), np.float32)
        out[:, 0] = np.log1p(counts)
        start, *ends = source.links
        ends = ends or [link.name for link in records.links if link.name != start]
        if not ends:
            return out

        step = Step(source.table, start, ends[0], len(source.links) > 1, source.split)
        out[:, 1] = np.log1p(together := self.partners(step))
        if step.both_ways:  # a partner in both directions counts twice apart, and once together
            one_way = step._replace(both_ways=False)
            returned = self.partners(one_way) + self.partners(one_way.reversed()) - together
            out[:, 2] = returned / np.maximum(together, 1)
        return out

    def _sums_of_words(
        self, records: Records, source: Source, owners: np.ndarray, rows: np.ndarray, size: int
    ) -> np.ndarray:
        """A long table's words are summed before they are reduced, which keeps them sparse."""
        nodes = records.nodes
        assert nodes is not None
        features = nodes.features
        if source.links:
            ones = np.ones(len(rows), np.float32)
            features = sp.csr_array((ones, (owners, rows)), (size, records.size)) @ features
        return np.asarray(
            reduced(create_engine(DEFAULT_ENGINE), nodes, features, self._bases[source.table])
        )


def _grouped(records: Records, source: Source) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a node and a row of the table that belongs to it."""
    within = records.within(source.split)
    owners, rows = [], []
    for link in source.links or (OWN,):
        nodes = records.references[link].rows
        rows.append(np.flatnonzero(within & (nodes != NO_ROW)))
        owners.append(nodes[rows[-1]])
    return np.concatenate(owners), np.concatenate(rows)
