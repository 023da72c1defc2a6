"""What a model may ask of the nodes, whether they are in memory or on a cluster."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

import numpy as np

from nodelabel.core.graph import Direction, Neighbours, SparseMatrix
from nodelabel.core.labels import Labels
from nodelabel.core.place import Index, NodeArray, Place, lowest_keys, row_numbers
from nodelabel.core.scaling import Scaler
from nodelabel.errors import InputError

if TYPE_CHECKING:
    from nodelabel.core.hetero.graph import HeteroGraph

T = TypeVar("T")


class GraphData(Protocol):
    @property
    def size(self) -> int:
        """The number of nodes."""

    @property
    def directed(self) -> bool: ...

    @property
    def has_edges(self) -> bool: ...

    @property
    def normalised(self) -> SparseMatrix:
        """``N = D^-1/2 (A + I) D^-1/2``, with each edge of A going both ways."""

    def neighbours(self, direction: Direction) -> Neighbours: ...

    def connected_to(self, rows: NodeArray) -> NodeArray:
        """A mask of the nodes that share a component with any of these."""


class Neighbourhood(NamedTuple):
    """Rings of nodes round the labelled ones, outermost first, ready for an engine to take."""

    features: NodeArray  # of the outermost ring
    columns: np.ndarray  # which of the nodes' features those are
    blocks: Sequence[SparseMatrix]  # of N, from each ring to the next
    transposes: Sequence[SparseMatrix]
    keys: Sequence[NodeArray]  # of each ring
    values: NodeArray  # the labels of the last ring, which is the labelled nodes


class NodeData(Protocol):
    """The nodes of one graph. `core.nodes.Nodes` and `engines.spark.nodes.SpreadNodes` are such."""

    place: Place
    graph: GraphData
    features: NodeArray  # with the `shape` and the stored `size` of the whole matrix
    featureless: bool  # whether that is an identity matrix, in which each node is its own feature
    keys: NodeArray  # what each node's random draws depend on: its id, or else its row
    hetero: "HeteroGraph | None" = None  # if there are other kinds of nodes, or edges with columns
    cache: dict[Hashable, Any]  # the results of `shared`

    @property
    def union(self) -> "NodeData":
        """These nodes and then those of all other kinds, with the edges of every relation."""
        return self

    def scaler(self, kind: str) -> Scaler:
        """A scaling of this kind, fitted to the features."""

    def scaled(self, scaler: Scaler, constant: bool = False) -> NodeArray:
        """The scaled features, with their `shape` and `size`. See `Scaler.transform`."""

    def neighbourhood(
        self, labels: Labels, features: NodeArray, hops: int, columns: np.ndarray | None = None
    ) -> Neighbourhood:
        """All within `hops` of the labelled nodes, on the `columns` given, or else those in use."""

    def unlinked(self, rows: Index, features: NodeArray, width: int) -> "NodeData":
        """Only these nodes, without edges, and with other dense features of this width."""

    def linked_to_nearest(self, scaling: str) -> "NodeData":
        """The same nodes, with no edges but those between nodes whose scaled features are alike."""
        raise InputError("The search for nearest neighbours needs the nodes on one machine.")

    def require_memory(self, needed: float, job: str, advice: str) -> None:
        """Refuse a job that needs more bytes than there are."""

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Work that does not depend on the labels, done once for all fits on these nodes."""
        if key not in self.cache:
            self.cache[key] = compute()
        result: T = self.cache[key]
        return result

    def neighbours(self, direction: Direction = "both") -> Neighbours:
        """Those of the graph, found once for all fits."""
        return self.shared(("neighbours", direction), lambda: self.graph.neighbours(direction))

    def sample(self, most: int) -> NodeArray:
        """The rows of at most so many nodes, picked by their keys, in rising order."""
        if self.graph.size <= most:
            return self.place.map(row_numbers, self.keys)
        return self.shared(
            ("sample", most),
            lambda: self.place.map(np.sort, lowest_keys(self.place, self.keys, most)),
        )
