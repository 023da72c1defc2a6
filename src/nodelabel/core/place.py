"""Where arrays with a row for each node are kept: in memory, or in blocks on a cluster.

A model may index such an array, with a slice or with another one, and negate a mask with ``~``.
For all else it hands a plain NumPy function to the array's `Place`.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np

from nodelabel.support.hashing import lowest

NodeArray: TypeAlias = Any  # a dense or sparse array with a row for each node of some set
Index: TypeAlias = Any  # a `NodeArray` of row numbers, or `ALL`
ALL = slice(None)


class Place(Protocol):
    """Runs functions on the blocks of node arrays. Other arguments are the same for all blocks.

    Row numbers count within their block.
    """

    in_memory: bool

    def map(self, function: Callable[..., Any], *arguments: Any) -> NodeArray:
        """Each block's result. The function may reuse an argument that the caller then drops."""

    def sum(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The blocks' results, added up."""

    def collect(self, array: NodeArray) -> np.ndarray:
        """All blocks of a dense array, one below the other. It must fit on one machine."""


class InMemory:
    """Every array is a single block."""

    in_memory = True

    def map(self, function: Callable[..., Any], *arguments: Any) -> NodeArray:
        return function(*arguments)

    def sum(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*arguments)

    def collect(self, array: NodeArray) -> np.ndarray:
        return np.asarray(array)


IN_MEMORY = InMemory()


def row_numbers(array: np.ndarray) -> np.ndarray:
    return np.arange(len(array))


def lowest_keys(place: Place, keys: NodeArray, most: int) -> NodeArray:
    """The positions of at most so many keys, the lowest first: a sample that no layout changes."""
    positions = place.map(lowest, keys, most)
    candidates = keys[positions]
    highest = np.sort(place.collect(candidates))[:most].max(initial=0)
    return positions[place.map(np.less_equal, candidates, highest)]
