"""Nodes whose arrays are spread over a cluster. The models take them as they are."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from operator import getitem
from typing import Any

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.matrices import Matrix, stacked
from nodelabel.core.node_data import Neighbourhood, NodeData
from nodelabel.core.place import Index
from nodelabel.core.scaling import Scaler
from nodelabel.core.targets import Target
from nodelabel.engines.spark.blocks import Cluster, Spread, SpreadMatrix
from nodelabel.engines.spark.graph import BlockGraph
from nodelabel.engines.spark.operators import BlockMatrix, joined

SAMPLE_BYTES, SAMPLE_ROWS = 32 << 20, 100_000  # the most that the driver sees of the nodes
ONE_MACHINE = 512 << 20  # bytes of a neighbourhood; training on it takes about five times that
_ENTRY_BYTES = 8  # of a sparse matrix: a value and its column


def labels_from_pairs(pairs: Spread, target: Target) -> Labels:
    """From each block's labelled rows and their values."""
    cluster = pairs.cluster
    rows, values = cluster.part(pairs, getitem, 0), cluster.part(pairs, getitem, 1)
    return Labels(rows, values, target, place=cluster)


@dataclass
class SpreadNodes(NodeData):
    features: SpreadMatrix
    graph: BlockGraph
    keys: Spread
    signed: bool  # whether any feature is negative
    featureless: bool
    distributed: bool | None = None  # forces training on all blocks (True), or on one machine
    gathered: bool | None = None  # whether the last neighbourhood went to one machine
    cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self.place: Cluster = self.keys.cluster

    def require_memory(self, needed: float, job: str, advice: str) -> None:
        """No machine holds all nodes, and Spark spills what does not fit."""

    def scaler(self, kind: str) -> Scaler:
        if kind in ("rows", "none"):
            return Scaler(kind)
        size = _ENTRY_BYTES * self.features.size + 1
        share = min(SAMPLE_BYTES / size, SAMPLE_ROWS / self.graph.size, 1)
        rows = self.place.gather(_some_rows, self.features, self.keys, share)
        return Scaler.fit(stacked(rows), kind, self.signed)

    def scaled(self, scaler: Scaler, constant: bool = False) -> SpreadMatrix:
        count, columns = self.features.shape
        width = scaler.transform(np.zeros((1, columns), np.float32), constant).shape[1]
        scaled = self.place.map(scaler.transform, self.features, constant)
        return SpreadMatrix(scaled, (count, width), self.features.size)

    def unlinked(self, rows: Index, features: Spread, width: int) -> "SpreadNodes":
        keys = self.keys[rows]
        count = len(keys)
        return SpreadNodes(
            SpreadMatrix(features, (count, width), count * width),
            BlockGraph.without_edges(keys, count),
            keys,
            signed=True,
            featureless=False,
            distributed=self.distributed,
        )

    def neighbourhood(
        self, labels: Labels, features: Spread, hops: int, columns: np.ndarray | None = None
    ) -> Neighbourhood:
        """Given `columns`, it goes where the one that chose them went, to meet its weights."""
        cluster, blocks, rings = self.place, list[BlockMatrix](), [labels.nodes]
        for _ in range(hops):
            block, reached = self.graph.normalised.restricted(rings[0])
            blocks.insert(0, block)
            rings.insert(0, reached)
        rows = features[rings[0]]
        if columns is None:
            used, (size,) = np.split(cluster.sum(_column_use, rows), [-1])
            columns = np.flatnonzero(used) if used.any() else np.arange(len(used))
            size += 2 * _ENTRY_BYTES * sum(block.nnz for block in blocks)  # with their transposes
            fits = bool(size <= ONE_MACHINE)
            self.gathered = fits if self.distributed is None else not self.distributed
        rows, keys = cluster.view(_only, rows, columns), [self.keys[ring] for ring in rings]
        if self.gathered:
            return _on_one_machine(Neighbourhood(rows, columns, blocks, [], keys, labels.values))
        transposes = [block.transpose() for block in blocks]
        return Neighbourhood(rows, columns, blocks, transposes, keys, labels.values)


def _on_one_machine(rings: Neighbourhood) -> Neighbourhood:
    """The same in a single block, with the transposes."""
    cluster, hops = rings.features.cluster, len(rings.blocks)
    matrices = [piece for block in rings.blocks for piece in (block.parts, block.wanted)]
    pieces = rings.features, rings.values, *rings.keys, *matrices
    whole = cluster.view(_assemble, cluster.exchange(_to_first, *pieces, blocks=1), hops)

    def several(name: str, count: int) -> list[Spread]:
        return [cluster.view(_item, whole, name, index) for index in range(count)]

    return Neighbourhood(
        features=cluster.view(getattr, whole, "features"),
        columns=rings.columns,
        blocks=several("blocks", hops),
        transposes=several("transposes", hops),
        keys=several("keys", hops + 1),
        values=cluster.view(getattr, whole, "values"),
    )


def _some_rows(matrix: Matrix, keys: np.ndarray, share: float) -> Matrix:
    return matrix[np.flatnonzero(keys / 2**32 < share)]


def _column_use(matrix: Matrix) -> np.ndarray:
    """Whether each column is in use, and then the matrix's bytes."""
    if isinstance(matrix, np.ndarray):
        return np.append(np.ones(matrix.shape[1], int), matrix.nbytes)
    used = np.bincount(matrix.indices, minlength=matrix.shape[1])
    return np.append(used, _ENTRY_BYTES * matrix.nnz)


def _only(matrix: Matrix, columns: np.ndarray) -> Matrix:
    return matrix if len(columns) == matrix.shape[1] else matrix[:, columns]


def _to_first(*pieces: Any) -> dict[int, Any]:
    return {0: pieces}


def _assemble(parcels: dict[int, Any], hops: int) -> Neighbourhood:
    features, values, *rest = zip(*parcels.values(), strict=True)
    keys, matrices = rest[: hops + 1], [dict(enumerate(piece)) for piece in rest[hops + 1 :]]
    blocks = list(map(joined, matrices[::2], matrices[1::2]))
    return Neighbourhood(
        features=stacked(features),
        columns=np.empty(0),
        blocks=blocks,
        transposes=[block.T.tocsr() for block in blocks],
        keys=list(map(np.concatenate, keys)),
        values=np.concatenate(values),
    )


def _item(whole: Neighbourhood, name: str, index: int) -> Any:
    return getattr(whole, name)[index]
