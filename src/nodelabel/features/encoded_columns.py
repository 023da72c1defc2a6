"""Takes the encoded blocks apart again, so that each of the user's columns can be judged alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nodelabel.features.encoder import Blocks, Encoder, Encoding
from nodelabel.features.terms import TermEncoding


class EncodedColumn(NamedTuple):
    """The features of one column: those of `block` from `start` on."""

    encoding: Encoding
    block: sp.csc_array
    start: int

    @property
    def has_terms(self) -> bool:
        return isinstance(self.encoding, TermEncoding)

    def rows(self) -> np.ndarray:
        """The row of each stored entry."""
        return np.asarray(self.block.indices[self._entries])

    def terms(self) -> np.ndarray:
        """The feature of each stored entry, counted within the column."""
        bounds = self.block.indptr[self.start : self.start + self.encoding.size + 1]
        return np.repeat(np.arange(self.encoding.size), np.diff(bounds))

    def values(self) -> np.ndarray:
        """One number for each row: its value, or its last term counted from 1. 0 if it has none."""
        values = np.zeros(self.block.shape[0])
        values[self.rows()] = 1 + self.terms() if self.has_terms else self.block.data[self._entries]
        return values

    @property
    def _entries(self) -> slice:
        bounds = self.block.indptr
        return slice(bounds[self.start], bounds[self.start + self.encoding.size])


def encoded_columns(
    encoder: Encoder, blocks: Blocks, rows: np.ndarray, only: set[str] | None = None
) -> Iterator[EncodedColumn]:
    """Each column for these rows, or `only` the columns of these names."""
    for encodings, matrix in encoder.parts(blocks):
        block = sp.csc_array(matrix[rows])
        start = 0
        for encoding in encodings:
            if only is None or encoding.name in only:
                yield EncodedColumn(encoding, block, start)
            start += encoding.size
