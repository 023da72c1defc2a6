"""A graph whose labels are known, and the ways to hide some of them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nodelabel.errors import InputError


class Split(NamedTuple):
    """Boolean masks over the nodes."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @classmethod
    def of(cls, size: int, *indices: np.ndarray) -> "Split":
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
        labelled, nothing = self.labels >= 0, np.zeros(len(self.labels), bool)
        if kind in self.splits:
            return Split(
                *(mask & labelled for mask in self.splits[kind][seed % len(self.splits[kind])])
            )
        if kind.startswith("first:") and kind[6:].isdecimal():
            return Split((np.arange(len(labelled)) < int(kind[6:])) & labelled, nothing, labelled)
        if kind not in ("few", "many"):
            kinds = ", ".join(dict.fromkeys([*self.splits, "few", "many", "first:N"]))
            raise InputError(f"{self.name} has no split called {kind!r}. Choose from: {kinds}.")
        random, train = np.random.default_rng(seed), nothing.copy()
        for label in np.unique(self.labels[labelled]):
            members = np.flatnonzero(self.labels == label)
            count = min(20, len(members) // 4) if kind == "few" else len(members) // 2
            train[random.choice(members, max(count, 1), replace=False)] = True
        return Split(train, nothing, labelled & ~train)
