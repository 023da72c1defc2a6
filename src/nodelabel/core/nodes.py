"""A user's features, graph and labels, checked once and brought into one form."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse as sp

from nodelabel.core.graph import Graph, size_of
from nodelabel.core.matrices import (
    Matrix,
    checked_csr,
    checked_dense,
    finite_range,
    without_empty_columns,
)
from nodelabel.core.scaling import Scaler
from nodelabel.engines import create_engine
from nodelabel.engines.base import Engine
from nodelabel.errors import InputError
from nodelabel.support import memory
from nodelabel.support.hashing import scramble

MOST_CLASSES = 10_000
MOST_VALUE = 1e100  # of a feature, so that its square can be summed
T = TypeVar("T")


@dataclass(frozen=True)
class Nodes:
    """The nodes of one graph. Without features, `features` is the identity matrix.

    `nodelabel.spark` has a subclass whose arrays are spread over a cluster. A model runs on it
    if it reaches node-sized arrays only by indexing, through these methods and through its engine.
    """

    features: Matrix
    graph: Graph
    signed: bool = False  # whether any feature is negative
    featureless: bool = False
    id_hashes: np.ndarray | None = None
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, X: Any, graph: Any, size: int | None = None) -> "Nodes":
        """Check and convert. `size` is the number of labels, where they are given."""
        if X is None:
            if (size := size_of(graph) if size is None else size) is None:
                raise InputError(
                    "With X=None, pass y or a graph that knows its size (SciPy or NetworkX)."
                )
            identity = sp.eye_array(size, dtype=np.float32, format="csr")
            return cls(identity, Graph.of(graph, size), featureless=True)
        features = checked_csr(X, "X") if sp.issparse(X) else checked_dense(X, "X")
        for count, noun in zip(features.shape, ("sample", "feature"), strict=True):
            if not count:
                raise InputError(
                    f"X has 0 {noun}(s) (shape={features.shape}) while a minimum of 1 is required. "
                    "For a graph without features, pass X=None."
                )
        if size is not None and size != features.shape[0]:
            raise InputError(f"X has {features.shape[0]:,} rows, but y has {size:,}.")
        low, high = finite_range(features, "X")
        if max(-low, high) > MOST_VALUE:
            raise InputError(
                f"X holds {max(low, high, key=abs):.3g}; the limit is ±{MOST_VALUE:g}."
            )
        return cls(features, Graph.of(graph, features.shape[0]), low < 0)

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Work that does not depend on the labels, done once for all fits on these nodes."""
        if key not in self._shared:
            self._shared[key] = compute()
        result: T = self._shared[key]
        return result

    def engine(self, name: str) -> Engine:
        """An engine that takes these nodes' arrays."""
        return create_engine(name)

    def each(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a NumPy function that would give the same result on any runs of the rows."""
        return function(*arguments)

    def require(self, needed: float, job: str, advice: str) -> None:
        """Refuse a job that needs more bytes than there are."""
        memory.require(needed, job, advice)

    def scaler(self, kind: str) -> Scaler:
        return self.shared(("scaler", kind), lambda: Scaler.fit(self.features, kind, self.signed))

    def scaled(self, scaler: Scaler, constant: bool = False) -> Matrix:
        """The scaled features. Sparse ones are slow to make and small, so fits share them."""
        if not sp.issparse(self.features):
            return scaler.transform(self.features, constant)
        key = ("scaled", id(scaler), constant and scaler.kind == "standard")
        return self.shared(key, lambda: (scaler.transform(self.features, constant), scaler))[0]

    def around(
        self, labels: "Labels", features: Matrix, hops: int, columns: np.ndarray | None = None
    ) -> "Neighbourhood":
        """All within `hops` of the labelled nodes, on the `columns` given, or else those in use."""
        blocks, rings = self.graph.neighbourhood(labels.nodes, hops)
        if len(rings[0]) < features.shape[0]:
            features = features[rings[0]]
        if columns is not None:
            features = features[:, columns]
        elif sp.issparse(features) and features.size:
            features, columns = without_empty_columns(features)
        else:
            columns = np.arange(features.shape[1])
        transposes, keys = [it.T.tocsr() for it in blocks], [self.keys[ring] for ring in rings]
        return Neighbourhood(features, columns, blocks, transposes, keys, labels.codes)

    def sample(self, most: int) -> np.ndarray:
        """The rows of at most so many nodes, picked by their keys."""
        if self.graph.size <= most:
            return np.arange(self.graph.size)
        return self.shared(
            ("sample", most), lambda: np.sort(np.argpartition(self.keys, most)[:most])
        )

    @property
    def hashes(self) -> np.ndarray:
        return np.arange(self.graph.size) if self.id_hashes is None else self.id_hashes

    @cached_property
    def keys(self) -> np.ndarray:
        """What each node's random draws depend on: its id, or else its row."""
        return scramble(self.hashes)


class Neighbourhood(NamedTuple):
    """Rings of nodes round the labelled ones, outermost first, ready for an engine to take."""

    features: Any  # of the outermost ring
    columns: np.ndarray  # which of the nodes' features those are
    blocks: Sequence[Any]  # of N, from each ring to the next
    transposes: Sequence[Any]
    keys: Sequence[Any]  # of each ring
    codes: Any  # of the last ring, which is the labelled nodes


@dataclass(frozen=True)
class Labels:
    """The known labels: node ``nodes[i]`` has class ``codes[i]``, out of `count` classes."""

    nodes: np.ndarray
    codes: np.ndarray
    count: int
    set_aside: np.ndarray | None = None  # which of them form the validation set

    @classmethod
    def of(cls, y: np.ndarray, classes: np.ndarray, validation_mask: Any = None) -> "Labels":
        nodes = known_rows(y)
        try:
            codes = np.searchsorted(classes, y[nodes]).clip(max=len(classes) - 1)
            strange = classes[codes] != y[nodes]
        except TypeError:
            strange = np.ones(len(nodes), bool)
        if strange.any():
            raise InputError(f"y holds {y[nodes][strange][0]}, which is not a class of the model.")
        if validation_mask is None:
            return cls(nodes, codes, len(classes))
        mask = np.asarray(validation_mask)
        if mask.dtype != bool or mask.shape != y.shape:
            raise InputError(
                f"validation_mask must hold one boolean for each of the {len(y):,} nodes, "
                f"but it has type {mask.dtype} and shape {mask.shape}."
            )
        if mask[nodes].sum() != mask.sum():
            raise InputError("validation_mask marks nodes that have no label in y.")
        return cls(nodes, codes, len(classes), mask[nodes] if mask.any() else None)

    def subset(self, chosen: np.ndarray) -> "Labels":
        return type(self)(self.nodes[chosen], self.codes[chosen], self.count)

    def sample(self, nodes: Nodes, most: int) -> "Labels":
        """At most so many labels, picked and ordered by their nodes' keys."""
        return self.subset(np.argsort(nodes.keys[self.nodes], kind="stable")[:most])

    @property
    def counts(self) -> np.ndarray:
        """Each class's number of labels."""
        return np.bincount(self.codes, minlength=self.count)

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    @property
    def spare(self) -> np.ndarray:
        """Which labels are not their class's only one: hidden, such a one cannot be predicted."""
        return self.counts[self.codes] > 1

    @property
    def shares(self) -> np.ndarray:
        """Each class's share of the labels."""
        return self.counts / max(self.size, 1)


def label_array(y: Any) -> np.ndarray:
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    if isinstance(y, np.ma.MaskedArray) and np.ma.is_masked(y):
        if y.dtype.kind in "US":
            y = y.filled(y.dtype.type())
        else:  # in a type that can hold -1
            kinds = {"u": np.int64, "b": object}
            y = np.ma.filled(y.astype(kinds.get(y.dtype.kind, y.dtype)), -1)
    array = np.asarray(y)
    if array.dtype.kind == "U" and isinstance(y, list | tuple):
        array = np.asarray(y, object)  # NumPy would turn -1 and NaN into text
    if array.ndim != 1:
        raise InputError(f"y must hold one label for each node, but its shape is {array.shape}.")
    return array


def known_rows(y: np.ndarray) -> np.ndarray:
    """The rows whose label is not -1, None, NaN, or what those become in an array of text."""
    blanks = ("", "nan", "NaN", "<NA>")
    if y.dtype.kind in "OT":
        # pandas' NA is neither true nor false, so the comparison is looked up and not tested.
        unknown = (-1, *blanks)
        known = [
            label is not None and (label == label) in _TRUE and label not in unknown for label in y
        ]
        return np.flatnonzero(known)
    if y.dtype.kind in "US":
        return np.flatnonzero(~np.isin(y, np.array(["-1", *blanks], y.dtype.kind)))
    return np.flatnonzero((y != -1) & (y == y))


_TRUE = frozenset([True])


def classes_of(y: np.ndarray) -> np.ndarray:
    """The sorted classes among the known labels."""
    known = y[known_rows(y)]
    if known.dtype.kind in "fc" and not (np.isfinite(known) & (known == known.real.round())).all():
        raise InputError("Unknown label type: y holds continuous values, and not classes.")
    try:
        classes = np.unique(known)
    except TypeError as error:
        raise InputError(f"Unknown label type: y mixes types ({error}).") from error
    if len(classes) < 2:
        found = "only one class" if len(classes) else "no labels"
        raise InputError(
            f"y holds {found}; two classes are needed. (-1, None and NaN mean unknown.)"
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(f"y holds {len(classes):,} classes; the limit is {MOST_CLASSES:,}.")
    return classes
