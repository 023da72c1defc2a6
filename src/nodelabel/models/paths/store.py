"""Computes blocks, each once."""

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
    MEASURE,
    NUMBERS,
    Block,
    Path,
    Source,
)
from nodelabel.models.reduction import reduced


class Store:
    """`bases` has the principal directions of the words of each table, which a fit adds."""

    def __init__(self, graph: HeteroGraph) -> None:
        self.graph = graph
        self.bases: dict[str, np.ndarray] = {}
        self._blocks: dict[Block, np.ndarray] = {}
        self._operators: dict[Step, Operator] = {}
        self._partners: dict[Step, np.ndarray] = {}

    def __getitem__(self, block: Block) -> np.ndarray:
        """A row for each node of the kind at which its path starts."""
        if block not in self._blocks:
            path, source = block
            if path:
                self._blocks[block] = self.along(path[:1], self[Block(path[1:], source)])
            else:
                self._blocks[block] = self._of_source(source)
        return self._blocks[block]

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
            one, other = (source._replace(links=(link,), contrast=False) for link in source.links)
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
            words, codes, _ = records.categories[source.column]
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
        _, kind, nodes = records.references[source.via]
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

        def partners(step: Step) -> np.ndarray:
            self._operator(step)
            return self._partners[step]

        step = Step(source.table, start, ends[0], len(source.links) > 1, source.split)
        out[:, 1] = np.log1p(partners(step))
        if step.both_ways:  # a partner in both directions counts twice apart, and once together
            one_way = step._replace(both_ways=False)
            returned = partners(one_way) + partners(one_way.reversed()) - partners(step)
            out[:, 2] = returned / np.maximum(partners(step), 1)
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
            reduced(create_engine(DEFAULT_ENGINE), nodes, features, self.bases[source.table])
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
