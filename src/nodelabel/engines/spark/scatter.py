"""Spreads a problem from the driver's memory over a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from nodelabel.core.graph import Direction
from nodelabel.core.labels import Labels
from nodelabel.core.matrices import without_empty_columns
from nodelabel.core.nodes import Nodes
from nodelabel.engines.spark.blocks import PARTITIONS, Cluster, SpreadMatrix
from nodelabel.engines.spark.graph import BlockGraph
from nodelabel.engines.spark.nodes import SpreadNodes, labels_from_pairs
from nodelabel.engines.spark.operators import BlockMatrix, Parcels, Part
from nodelabel.engines.spark.sessions import session, working_on


@dataclass(frozen=True)
class Scatter:
    """Where and how to spread. None is the default of each."""

    master: str | None = None
    partitions: int | None = None
    distributed: bool | None = None

    def __post_init__(self) -> None:
        PARTITIONS.check("partitions", self.partitions)

    @contextmanager
    def __call__(self, nodes: Nodes, labels: Labels) -> Iterator[tuple[SpreadNodes, Labels]]:
        """Cut into runs of rows, so that results keep their order."""
        with working_on(session(self.master)) as cluster:
            size, blocks = nodes.graph.size, self.partitions or cluster.context.defaultParallelism
            starts = np.linspace(0, size, min(blocks, size) + 1).astype(int)
            spread = replace(_nodes(cluster, nodes, starts), distributed=self.distributed)
            yield spread, _labels(cluster, labels, starts)


def _nodes(cluster: Cluster, nodes: Nodes, starts: np.ndarray) -> SpreadNodes:
    def oriented(direction: Direction) -> BlockMatrix:
        return scatter_matrix(cluster, nodes.graph.oriented(direction), starts)

    runs = [slice(first, last) for first, last in pairwise(starts)]
    features = cluster.scatter([nodes.features[run] for run in runs])
    normalised = scatter_matrix(cluster, nodes.graph.normalised, starts)
    return SpreadNodes(
        features=SpreadMatrix(features, nodes.features.shape, nodes.features.size),
        graph=BlockGraph(normalised, nodes.graph.size, oriented if nodes.graph.directed else None),
        keys=cluster.scatter([nodes.keys[run] for run in runs]),
        signed=nodes.signed,
        featureless=nodes.featureless,
    )


def scatter_matrix(cluster: Cluster, whole: sp.csr_array, starts: np.ndarray) -> BlockMatrix:
    parts, wanted = [], [Parcels() for _ in starts[1:]]
    for block, (first, last) in enumerate(pairwise(starts)):
        _, used = without_empty_columns(whole[first:last])
        others = used[(used < first) | (used >= last)]
        bounds = np.searchsorted(others, starts)
        parts.append(Part(whole[first:last][:, np.r_[first:last, others]], last - first + bounds))
        for owner in np.flatnonzero(np.diff(bounds)):
            wanted[owner][block] = others[bounds[owner] : bounds[owner + 1]] - starts[owner]
    return BlockMatrix(cluster.scatter(parts), cluster.scatter(wanted), whole.nnz)


def _labels(cluster: Cluster, labels: Labels, starts: np.ndarray) -> Labels:
    masks = [(first <= labels.nodes) & (labels.nodes < last) for first, last in pairwise(starts)]
    pairs = [
        (labels.nodes[mask] - first, labels.values[mask])
        for mask, first in zip(masks, starts, strict=False)
    ]
    spread = labels_from_pairs(cluster.scatter(pairs), labels.target)
    if labels.set_aside is None:
        return spread
    return replace(spread, set_aside=cluster.scatter([labels.set_aside[mask] for mask in masks]))
