"""A graph whose labels are known, and the ways to hold some of them out."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nodelabel.errors import InputError

_FEW_PER_CLASS = 20  # as in the public Planetoid splits
_FEW_AT_MOST = 0.25  # of a class, so that most of a small one is left to score


class Split(NamedTuple):
    """Boolean masks over the nodes."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @classmethod
    def of(cls, size: int, *indices: np.ndarray) -> "Split":
        """From the rows of the training, validation and test nodes."""
        return cls(*(np.isin(np.arange(size), index) for index in indices))


@dataclass(frozen=True)
class Dataset:
    name: str
    features: np.ndarray | sp.csr_array | None
    adjacency: sp.csr_array
    labels: np.ndarray  # a class number for each node, or -1
    splits: dict[str, list[Split]] = field(default_factory=dict)  # those that its makers fixed
    class_names: np.ndarray | None = None
    ids: np.ndarray | None = None

    @property
    def default_split(self) -> str:
        return "public" if "public" in self.splits else "few"

    def split(self, kind: str, seed: int = 0) -> Split:
        """One of the data set's own splits, or else one drawn from `seed`.

        ``few`` labels 20 nodes a class (at most a quarter of it) and ``many`` half of each class;
        both score the rest. ``first:N`` labels the first N rows and scores all nodes.
        """
        labelled = self.labels >= 0
        nothing = np.zeros(len(self.labels), bool)
        if kind in self.splits:
            fixed = self.splits[kind]
            chosen = fixed[seed % len(fixed)]
            return Split(*(mask & labelled for mask in chosen))
        prefix, _, rows = kind.partition(":")
        if prefix == "first" and rows.isdecimal():
            first = np.arange(len(labelled)) < int(rows)
            return Split(train=first & labelled, validation=nothing, test=labelled)
        if kind not in ("few", "many"):
            kinds = ", ".join(dict.fromkeys([*self.splits, "few", "many", "first:N"]))
            raise InputError(f"{self.name} has no split called {kind!r}. Choose from: {kinds}.")
        random = np.random.default_rng(seed)
        train = nothing.copy()
        for label in np.unique(self.labels[labelled]):
            members = np.flatnonzero(self.labels == label)
            if kind == "few":
                count = min(_FEW_PER_CLASS, int(_FEW_AT_MOST * len(members)))
            else:
                count = len(members) // 2
            train[random.choice(members, max(count, 1), replace=False)] = True
        return Split(train=train, validation=nothing, test=labelled & ~train)
