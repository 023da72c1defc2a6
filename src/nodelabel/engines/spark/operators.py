"""A sparse matrix between two sets of nodes, cut into blocks of rows.

A block's columns are all its own nodes, and then those nodes of each other block that it needs.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nodelabel.engines.numba.arrays import Dense
from nodelabel.engines.numba.engine import CpuEngine
from nodelabel.engines.spark.blocks import Spread
from nodelabel.engines.spark.program import Given

Parcels = dict[int, np.ndarray]  # by the other block


class Part(NamedTuple):
    """The columns from block b run from ``bounds[b]`` to ``bounds[b + 1]``, after its own."""

    matrix: sp.csr_array
    bounds: np.ndarray

    def by_block(self, array: np.ndarray) -> Parcels:
        """The slices of an array over the columns that stand for other blocks' nodes."""
        return {at: array[a:b] for at, (a, b) in enumerate(pairwise(self.bounds)) if b > a}


@dataclass(frozen=True)
class BlockMatrix:
    parts: Spread  # of Part
    wanted: Spread  # for each other block, which of this one's nodes it has as columns
    nnz: int
    transposed: bool = False

    def transpose(self) -> "BlockMatrix":
        cluster = self.parts.cluster
        return replace(self, parts=cluster.map(_flipped, self.parts), transposed=True)

    def changed(self, change: Callable[[sp.csr_array], sp.csr_array]) -> "BlockMatrix":
        """With other values, which depend on their own row alone."""
        return replace(self, parts=self.parts.cluster.map(_changed, self.parts, change))

    def times(self, rows: Spread, scale: float, plus: Spread | None, times: float) -> Spread:
        cluster, engine = rows.cluster, Given.ENGINE
        if not self.transposed:
            theirs = cluster.exchange(_rows_for_others, rows, self.wanted)
            return cluster.map(_multiply, engine, self.parts, rows, theirs, scale, plus, times)
        assert plus is None
        sums = cluster.map(_multiply, engine, self.parts, rows, {}, scale, None, 0)
        theirs = cluster.exchange(_sums_for_others, sums, self.parts)
        return cluster.map(_add_up, engine, sums, self.parts, theirs, self.wanted)

    def restricted(self, rows: Spread) -> tuple["BlockMatrix", Spread]:
        """These rows without their empty columns, and the nodes that the other columns are."""
        cluster = rows.cluster
        chosen = cluster.map(_chosen, self.parts, rows)
        asked = cluster.map(_asked, cluster.exchange(_used_columns, chosen), self.wanted)
        reached = cluster.map(_reached, chosen, asked)
        parts, wanted = cluster.map(_compact, chosen, reached), cluster.map(_among, asked, reached)
        return BlockMatrix(parts, wanted, cluster.sum(count_entries, parts)), reached


def count_entries(part: Part) -> int:
    return int(part.matrix.nnz)


def _flipped(part: Part) -> Part:
    return Part(part.matrix.T.tocsr(), part.bounds)


def _changed(part: Part, change: Callable[[sp.csr_array], sp.csr_array]) -> Part:
    return Part(change(part.matrix), part.bounds)


def for_others(array: np.ndarray, wanted: Parcels) -> Parcels:
    """The rows that each other block needs."""
    return {block: array.take(index, 0) for block, index in wanted.items()}


def _rows_for_others(rows: Dense, wanted: Parcels) -> Parcels:
    return for_others(rows.values, wanted)


def _multiply(
    engine: CpuEngine,
    part: Part,
    rows: Dense,
    theirs: Parcels,
    scale: float,
    plus: Dense | None,
    times: float,
) -> Dense:
    everyone = engine.stacked([rows.values, *theirs.values()]) if theirs else rows
    theirs.clear()
    return engine.propagate(engine.operator(part.matrix), everyone, scale, plus, times)


def _sums_for_others(sums: Dense, part: Part) -> Parcels:
    return part.by_block(sums.values)


def _add_up(engine: CpuEngine, sums: Dense, part: Part, theirs: Parcels, wanted: Parcels) -> Dense:
    total = engine.rows(sums.values[: part.bounds[0]])
    for block, values in theirs.items():
        total = engine.add_at(total, engine.vector(wanted[block]), engine.rows(values))
    return total


def _chosen(part: Part, rows: np.ndarray) -> tuple[Part, np.ndarray]:
    """Some rows, and which columns they use."""
    matrix, used = part.matrix[rows], np.zeros(part.matrix.shape[1], bool)
    used[matrix.indices] = True
    return Part(matrix, part.bounds), used


def _used_columns(chosen: tuple[Part, np.ndarray]) -> Parcels:
    part, used = chosen
    return {block: flags for block, flags in part.by_block(used).items() if flags.any()}


def _asked(flags: Parcels, wanted: Parcels) -> Parcels:
    return {block: wanted[block][flags[block]] for block in flags}


def _reached(chosen: tuple[Part, np.ndarray], asked: Parcels) -> np.ndarray:
    part, used = chosen
    reached = used[: part.bounds[0]].copy()
    for rows in asked.values():
        reached[rows] = True
    return np.flatnonzero(reached)


def _compact(chosen: tuple[Part, np.ndarray], reached: np.ndarray) -> Part:
    (matrix, bounds), kept = chosen[0], chosen[1].copy()
    kept[reached] = True
    before = np.append(0, np.cumsum(kept)).astype(np.int32)
    arrays = matrix.data, before[matrix.indices], matrix.indptr
    return Part(sp.csr_array(arrays, (matrix.shape[0], before[-1])), before[bounds])


def _among(asked: Parcels, reached: np.ndarray) -> Parcels:
    return {block: np.searchsorted(reached, rows).astype(np.int32) for block, rows in asked.items()}


def joined(parts: dict[int, Part], wanted: dict[int, Parcels]) -> sp.csr_array:
    """The whole matrix, from every block's share of a `BlockMatrix`."""
    starts = np.cumsum([0, *(part.bounds[0] for part in parts.values())])
    matrices = []
    for block, (matrix, bounds) in parts.items():
        others = [starts[at] + wanted[at][block] for at in parts if block in wanted[at]]
        columns = np.concatenate([starts[block] + np.arange(bounds[0]), *others]).astype(np.int32)
        arrays = matrix.data, columns[matrix.indices], matrix.indptr
        matrices.append(sp.csr_array(arrays, (matrix.shape[0], starts[-1])))
    return sp.vstack(matrices, "csr")
