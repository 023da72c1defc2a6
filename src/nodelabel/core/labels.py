"""The known labels of a graph's nodes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nodelabel.core.place import IN_MEMORY, NodeArray, Place, lowest_keys
from nodelabel.core.targets import Target
from nodelabel.errors import InputError

_BLANKS = ("", "nan", "NaN", "<NA>")  # what missing values become in an array of text
_TRUE = frozenset([True])  # pandas' NA is neither true nor false, so a comparison is looked up


@dataclass(frozen=True)
class Labels:
    """Node ``nodes[i]`` has the label ``values[i]``, as `target` encodes it."""

    nodes: NodeArray
    values: NodeArray
    target: Target
    set_aside: NodeArray | None = None  # a mask of the labels that form the validation set
    place: Place = IN_MEMORY

    @classmethod
    def of(
        cls,
        y: np.ndarray,
        target: Target,
        validation_mask: Any = None,
        nodes: np.ndarray | None = None,
    ) -> "Labels":
        """From an array with a label for some `nodes`: by default, those not marked as unknown."""
        nodes = known_rows(y) if nodes is None else nodes
        values = target.encode(y[nodes])
        if validation_mask is None:
            return cls(nodes, values, target)
        mask = np.asarray(validation_mask)
        if mask.dtype != bool or mask.shape != y.shape[:1]:
            raise InputError(
                f"validation_mask must hold one boolean for each of the {len(y):,} nodes, "
                f"but it has type {mask.dtype} and shape {mask.shape}."
            )
        if mask[nodes].sum() != mask.sum():
            raise InputError("validation_mask marks nodes that have no label in y.")
        return cls(nodes, values, target, mask[nodes] if mask.any() else None)

    def subset(self, chosen: NodeArray) -> "Labels":
        """The labels that a mask or an index picks, with none set aside."""
        return replace(self, nodes=self.nodes[chosen], values=self.values[chosen], set_aside=None)

    def sample(self, keys: NodeArray, most: int) -> "Labels":
        """At most so many labels, picked and ordered by their nodes' `keys`."""
        own = self.target.sampling_keys(keys[self.nodes], self.values)
        return self.subset(lowest_keys(self.place, own, most))

    def hiding(self, hidden: np.ndarray) -> "Labels":
        """In memory, the labels as they would be had a user not given those of this mask."""
        left, values = self.target.hiding(self.values, hidden)
        return replace(self, values=values).subset(left)

    @property
    def width(self) -> int:
        """The number of scores that a node gets: one for each class."""
        return self.target.width

    @property
    def rivals(self) -> int:
        """The number of columns among which the labels are shared out."""
        return self.width if self.target.exclusive else 1

    @cached_property
    def counts(self) -> np.ndarray:
        """Each class's number of labels."""
        return np.asarray(self.place.sum(self.target.count, self.values))

    @property
    def size(self) -> int:
        return int(self.counts.sum()) if self.target.exclusive else len(self.values)

    @cached_property
    def fingerprint(self) -> int:
        """In memory, a key under which fits on the same labels can share their work."""
        return hash((self.nodes.tobytes(), self.values.tobytes()))

    @property
    def given(self) -> int:
        """How many of them a user gave."""
        return self.size if self.target.exclusive else int(self.target.are_given(self.values).sum())

    @property
    def frequencies(self) -> np.ndarray:
        """Each class's share of the labels: the means of the target's `matrix`."""
        return self.counts / max(self.size, 1)

    @property
    def has_peer(self) -> NodeArray:
        """Which labels are not their class's only one. Held out, such a one cannot be predicted."""
        return self.by_class(self.counts > 1)

    def on_all_nodes(self, size: int) -> np.ndarray:
        """In memory, each of so many nodes' known class, or -1."""
        given = np.full(size, -1)
        given[self.nodes] = self.values
        return given

    def by_class(self, table: np.ndarray) -> NodeArray:
        """For each label, its class's entry in `table`."""
        return self.place.map(np.take, table, self.values)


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
    if y.ndim == 2:
        return np.flatnonzero(y[:, 0] != -1)
    if y.dtype.kind in "OT":
        unknown = (-1, *_BLANKS)
        known = [
            label is not None and (label == label) in _TRUE and label not in unknown for label in y
        ]
        return np.flatnonzero(known)
    if y.dtype.kind in "US":
        return np.flatnonzero(~np.isin(y, np.array(["-1", *_BLANKS], y.dtype.kind)))
    return np.flatnonzero((y != -1) & (y == y))  # NaN alone differs from itself
