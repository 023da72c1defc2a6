"""`Nodes` and `Labels` whose arrays are spread over a cluster. The models take them as they are."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from nodelabel.core.matrices import Matrix, stacked, without_empty_columns
from nodelabel.core.nodes import Labels, Neighbourhood, Nodes
from nodelabel.core.scaling import Scaler
from nodelabel.engines.spark.blocks import Cluster, Spread
from nodelabel.engines.spark.engine import BlockFeatures, SparkEngine
from nodelabel.engines.spark.operators import BlockMatrix, Part, joined

SAMPLE_BYTES, SAMPLE_ROWS = 32 << 20, 100_000  # the most that the driver sees of the nodes
ONE_MACHINE = 512 << 20  # bytes of a neighbourhood; training on it takes about five times that


class BlockGraph(NamedTuple):
    normalised: BlockMatrix
    size: int


@dataclass(frozen=True)
class SpreadLabels(Labels):
    @classmethod
    def of_pairs(cls, pairs: Spread, count: int) -> "SpreadLabels":
        """From each block's labelled rows and their codes."""
        rows: Any = pairs.cluster.part(pairs, getitem, 0)
        codes: Any = pairs.cluster.part(pairs, getitem, 1)
        return cls(rows, codes, count)

    @cached_property
    def counts(self) -> np.ndarray:
        codes: Any = self.codes
        return np.asarray(codes.cluster.sum(np.bincount, codes, None, self.count))

    def sample(self, nodes: Nodes, most: int) -> Labels:
        keys: Any = nodes.keys[self.nodes]
        lowest = np.sort(np.concatenate(keys.cluster.gather(_lowest, keys, most)))[:most]
        return self.subset(nodes.each(np.less_equal, keys, lowest.max(initial=0)))


def _lowest(keys: np.ndarray, most: int) -> np.ndarray:
    return np.sort(keys)[:most]


class SpreadNodes(Nodes):
    """`distributed` forces training on all blocks (True) or on one machine (False)."""

    features: Any
    graph: Any

    def __init__(
        self,
        features: BlockFeatures,
        graph: BlockGraph,
        keys: Spread,
        signed: bool,
        featureless: bool,
    ) -> None:
        super().__init__(features, graph, signed, featureless)  # type: ignore[arg-type]
        self.__dict__["keys"] = keys
        self.cluster = keys.cluster
        self.distributed: bool | None = None
        self.gathered: bool | None = None  # whether the last neighbourhood went to one machine

    def engine(self, name: str) -> SparkEngine:
        return SparkEngine(self.cluster)

    def each(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.cluster.map(function, *arguments)

    def require(self, needed: float, job: str, advice: str) -> None:
        """No machine holds all nodes, and Spark spills what does not fit."""

    def scaler(self, kind: str) -> Scaler:
        if kind in ("rows", "none"):
            return Scaler(kind)
        share = min(SAMPLE_BYTES / (8 * self.features.size + 1), SAMPLE_ROWS / self.graph.size, 1)
        rows = self.cluster.gather(_some_rows, self.features.blocks, self.keys, share)
        return Scaler.fit(stacked(rows), kind, self.signed)

    def scaled(self, scaler: Scaler, constant: bool = False) -> Any:
        blocks, shape, size = self.features
        width = scaler.transform(np.zeros((1, shape[1]), np.float32), constant).shape[1]
        scaled = self.cluster.map(scaler.transform, blocks, constant)
        return BlockFeatures(scaled, (shape[0], width), size)

    def around(
        self, labels: Labels, features: Any, hops: int, columns: np.ndarray | None = None
    ) -> Neighbourhood:
        assert columns is None, "Spark has no validation set"
        cluster, blocks = self.cluster, list[BlockMatrix]()
        rings: list[Any] = [labels.nodes]
        for _ in range(hops):
            block, reached = self.graph.normalised.restricted(rings[0])
            blocks.insert(0, block)
            rings.insert(0, reached)
        rows = features.blocks[rings[0]]
        used, size = np.split(cluster.sum(_column_use, rows), [-1])
        columns = np.flatnonzero(used) if used.any() else np.arange(len(used))
        rows = cluster.view(_only, rows, columns)
        keys: list[Any] = [self.keys[ring] for ring in rings]
        fits = size[0] + 16 * sum(block.nnz for block in blocks) <= ONE_MACHINE
        self.gathered = fits if self.distributed is None else not self.distributed
        if not self.gathered:
            transposes = [block.transpose() for block in blocks]
            return Neighbourhood(_Blocks(rows), columns, blocks, transposes, keys, labels.codes)
        wiring = [it for block in blocks for it in (block.parts, block.wanted)]
        parcels = cluster.exchange(_to_first, rows, labels.codes, *keys, *wiring, blocks=1)
        whole = cluster.view(_assemble, parcels, hops)

        def pick(name: str, *index: int) -> Spread:
            return cluster.view(_pick, whole, name, *index)

        lists = (("blocks", hops), ("transposes", hops), ("keys", hops + 1))
        one, other, keys = ([pick(name, at) for at in range(count)] for name, count in lists)
        return Neighbourhood(_Blocks(pick("features")), columns, one, other, keys, pick("codes"))


class _Blocks(NamedTuple):
    blocks: Spread


def _some_rows(matrix: Matrix, keys: np.ndarray, share: float) -> Matrix:
    return matrix[np.flatnonzero(keys / 2**32 < share)]


def _column_use(matrix: Matrix) -> np.ndarray:
    """Whether each column is in use, and then the matrix's bytes."""
    if isinstance(matrix, np.ndarray):
        return np.append(np.ones(matrix.shape[1], int), matrix.nbytes)
    return np.append(np.bincount(matrix.indices, minlength=matrix.shape[1]), 8 * matrix.nnz)


def _only(matrix: Matrix, columns: np.ndarray) -> Matrix:
    return matrix if len(columns) == matrix.shape[1] else matrix[:, columns]


def _to_first(*values: Any) -> dict[int, Any]:
    return {0: values}


def _assemble(parcels: dict[int, Any], hops: int) -> Neighbourhood:
    features, codes, *rest = zip(*parcels.values(), strict=True)
    wiring = [dict(enumerate(it)) for it in rest[hops + 1 :]]
    blocks = list(map(joined, wiring[::2], wiring[1::2]))
    return Neighbourhood(
        stacked(features),
        np.empty(0),
        blocks,
        [block.T.tocsr() for block in blocks],
        list(map(np.concatenate, rest[: hops + 1])),
        np.concatenate(codes),
    )


def _pick(whole: Neighbourhood, name: str, *index: int) -> Any:
    return getattr(whole, name)[index[0]] if index else getattr(whole, name)


def spread(
    cluster: Cluster, nodes: Nodes, labels: Labels, blocks: int
) -> tuple[SpreadNodes, SpreadLabels]:
    """A problem that is in memory, cut into runs of rows, so that results keep their order."""
    whole, size = nodes.graph.normalised, nodes.graph.size
    starts = np.linspace(0, size, min(blocks, size) + 1).astype(int)
    parts, wanted = [], [dict[int, np.ndarray]() for _ in starts[1:]]
    for block, (first, last) in enumerate(pairwise(starts)):
        _, used = without_empty_columns(whole[first:last])
        others = used[(used < first) | (used >= last)]
        bounds = np.searchsorted(others, starts)
        parts.append(Part(whole[first:last][:, np.r_[first:last, others]], last - first + bounds))
        for at in np.flatnonzero(np.diff(bounds)):
            wanted[at][block] = others[bounds[at] : bounds[at + 1]] - starts[at]
    runs = [slice(first, last) for first, last in pairwise(starts)]
    inside = [labels.subset((labels.nodes >= it.start) & (labels.nodes < it.stop)) for it in runs]
    features = cluster.scatter([nodes.features[run] for run in runs])
    graph = BlockMatrix(cluster.scatter(parts), cluster.scatter(wanted), whole.nnz)
    pairs = [(it.nodes - run.start, it.codes) for it, run in zip(inside, runs, strict=True)]
    return SpreadNodes(
        BlockFeatures(features, nodes.features.shape, nodes.features.size),
        BlockGraph(graph, size),
        cluster.scatter([nodes.keys[run] for run in runs]),
        nodes.signed,
        nodes.featureless,
    ), SpreadLabels.of_pairs(cluster.scatter(pairs), labels.count)
