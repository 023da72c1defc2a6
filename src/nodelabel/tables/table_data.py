"""What an encoder needs of a table that has been read."""

from typing import Protocol

import numpy as np

from nodelabel.core.graph import Graph
from nodelabel.tables.column_values import Column


class TableData(Protocol):
    """The label's table, another kind of node, or a table of edges."""

    @property
    def columns(self) -> list[Column]: ...

    @property
    def relation(self) -> str:
        """Holds the text columns. Its rowid is the row."""

    @property
    def listed(self) -> int:
        """How many rows it has."""

    @property
    def size(self) -> int:
        """The same, and after them the nodes that only links name."""

    @property
    def ids(self) -> np.ndarray:
        """Of all those, unless they are edges."""

    @property
    def graph(self) -> Graph:
        """The edges among them."""

    @property
    def id_hashes(self) -> np.ndarray:
        """For each of those, what random draws depend on."""
