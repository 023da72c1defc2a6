"""Randomness as a hash of the seed and the node, so that it needs no state and no masks.

Dropout keeps the entry of a node and a column when, in unsigned 32-bit arithmetic::

    x = (key ^ salt) * ROW_FACTOR + column * COLUMN_FACTOR
    (x ^ (x >> SHIFT)) * FINAL_FACTOR >= threshold

Every engine computes this, so results do not depend on the engine, threads or partitions.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# Odd, so that a product loses no bit of its other factor. The shift brings high bits down.
ROW_FACTOR = 0x7FEB352D
COLUMN_FACTOR = 0x9E3779B1
FINAL_FACTOR = 0x846CA68B
SHIFT = 15
_HASH_VALUES = 2**32
_HALF_BITS = 16  # `scramble` folds the upper half of a hash into the lower


class Dropout(NamedTuple):
    """One draw of dropout: `salt` picks the draw and survivors are multiplied by `scale`."""

    salt: int
    threshold: int
    scale: float

    @classmethod
    def at(cls, rate: float, salt: int) -> "Dropout":
        return cls(salt, threshold=int(rate * _HASH_VALUES), scale=1 / (1 - rate))


NO_DROPOUT = Dropout.at(rate=0.0, salt=0)


def scramble(values: ArrayLike) -> np.ndarray:
    """Map integers to well-mixed 32-bit ones."""
    mixed = np.atleast_1d(values).astype(np.uint32)
    for factor in (ROW_FACTOR, FINAL_FACTOR):
        mixed ^= mixed >> _HALF_BITS
        mixed *= np.uint32(factor)
    return mixed ^ (mixed >> _HALF_BITS)


def uniform(keys: np.ndarray, seed: int) -> np.ndarray:
    """A number in [0, 1) for each key, fixed by the key and the seed."""
    return scramble(keys ^ scramble(seed + 1)) / _HASH_VALUES


def lowest(keys: np.ndarray, most: int) -> np.ndarray:
    """The places of at most so many keys, the lowest first: a sample in an order of its own."""
    places = np.argpartition(keys, most)[:most] if len(keys) > most else np.arange(len(keys))
    return places[np.argsort(keys[places], kind="stable")]
