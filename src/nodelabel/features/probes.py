"""Puts what a node reaches through links into the form of its own columns, for their checks."""

from collections.abc import Mapping

import numpy as np
import scipy.sparse as sp

from nodelabel.core.hetero.records import NO_ROW
from nodelabel.features.encoder import Blocks, Encoder
from nodelabel.features.numeric import NumericEncoding
from nodelabel.features.terms import TermEncoding

Probes = Mapping[str, np.ndarray | sp.csr_array]  # by name: a number for each node, or its terms

_MOST_ENTRIES = 5_000_000  # of a product of sparse matrices; a hub would fill it
_SAME_IN_ALL_ROWS = 0.1  # of a column's variance, at most, lies within the rows of one node


def as_encoded(probes: Probes) -> tuple[Encoder, Blocks]:
    numbers = {name: own for name, own in probes.items() if isinstance(own, np.ndarray)}
    terms = {name: own for name, own in probes.items() if not isinstance(own, np.ndarray)}
    encoder = Encoder(
        numeric=[
            NumericEncoding(name, "number", 1, np.arange(1), np.zeros(1), 0) for name in numbers
        ],
        terms=[
            TermEncoding(
                name,
                role="category" if np.diff(matrix.indptr).max() <= 1 else "tags",
                words=[""] * matrix.shape[1],
                idf=np.empty(0),
            )
            for name, matrix in terms.items()
        ],
    )
    columns = [sp.csc_array(values.astype(float)[:, None]) for values in numbers.values()]
    blocks = Blocks(
        numbers=sp.hstack(columns, "csr") if numbers else None,
        terms=sp.hstack(list(terms.values()), "csr") if terms else None,
        notes=[],
    )
    return encoder, blocks


def one_hot(codes: np.ndarray, size: int) -> sp.csr_array:
    """Of a link or a category, whose codes are below `size` or are NO_ROW."""
    filled = codes != NO_ROW
    bounds = np.r_[0, np.cumsum(filled)]
    entries = np.ones(bounds[-1], np.float32), codes[filled], bounds
    return sp.csr_array(entries, (len(filled), size))


def product(left: sp.csr_array, right: sp.csr_array) -> sp.csr_array | None:
    """None where it would be too large, which it is only if very many nodes share these rows."""
    entries = np.diff(right.indptr)[left.indices].sum()
    return sp.csr_array(left @ right) if entries <= max(_MOST_ENTRIES, right.nnz) else None


def means(rows: sp.csr_array, values: np.ndarray) -> np.ndarray:
    """For each node, of the rows that it reaches; 0 if it has no value."""
    filled = ~np.isnan(values)
    found = rows @ np.where(filled, values, 0) / (rows @ filled.astype(float)).clip(1)
    return np.asarray(found, np.float32)  # in which a mean of equal values is that value


def is_copied_to_rows(rows: sp.csr_array, values: np.ndarray) -> bool:
    """Whether a node's rows have one value, as a copy of its label would, and no measurement."""
    reached = values[rows.indices]
    if np.isnan(reached).all():
        return False
    deviations = reached - np.repeat(means(rows, values), np.diff(rows.indptr))
    return bool(np.nanmean(deviations**2) <= _SAME_IN_ALL_ROWS * np.nanvar(reached))
