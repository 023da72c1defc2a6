"""Brings features to the scale that the models' settings assume, whatever their units."""

from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import FEW_COLUMNS, Matrix, unit_rows, with_values
from nodelabel.errors import InputError
from nodelabel.kernels import prepare
from nodelabel.kernels.threads import parts_for, run
from nodelabel.support.buffers import allocate

KINDS = ("auto", "unit", "rows", "tfidf", "standard", "none")


@dataclass(frozen=True)
class Scaler:
    """A fitted scaling. Its result depends on the values, not on whether they come sparse.

    ``"rows"`` divides each row by its sum. ``"tfidf"`` gives ``log(1 + x / centres) * factors``, in
    rows of length 1. ``"standard"`` gives ``(x - centres) * factors``:
    columns that are mostly filled get mean 0, the rest stay sparse, and rows have a mean square
    length of 1. ``"none"`` changes nothing.
    """

    kind: str
    centres: np.ndarray = field(default_factory=lambda: np.empty(0))
    factors: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def fit(cls, matrix: Matrix, kind: str, signed: bool) -> "Scaler":
        """For word counts, "auto" means "rows" and "unit" means "tfidf"; else both standardise."""
        if kind in ("rows", "none"):
            return cls(kind)
        shares, sizes = _column_profile(matrix)
        if kind in ("auto", "unit") and not signed and _are_counts(shares, sizes):
            kind = "rows" if kind == "auto" else "tfidf"
        if kind == "rows":
            return cls(kind)
        if kind == "tfidf":
            matrix = sp.csr_array(matrix)
            counts = np.bincount(matrix.indices, matrix.data != 0, matrix.shape[1])
            unit = np.median(sizes[shares > 0]) if shares.any() else 1.0
            return cls(
                kind, np.full(len(counts), unit), 1 + np.log((1 + matrix.shape[0]) / (1 + counts))
            )
        full = (shares > 0.5) | (shares.mean() > 0.5)
        centres, spreads, energy = np.zeros(len(full)), np.zeros(len(full)), np.zeros(len(full))
        if full.any():
            centres[full], spreads[full] = _mean_and_deviation(_dense_columns(matrix, full))
            energy[full] = spreads[full] > 0
        if not full.all():
            # Dividing a rare column by its deviation would make it dwarf the common ones.
            rest = sp.csr_array(matrix[:, ~full], dtype=np.float64)
            counts = np.bincount(rest.indices, rest.data != 0, rest.shape[1])
            squares = np.bincount(rest.indices, rest.data**2, rest.shape[1])
            spreads[~full] = np.sqrt(squares / np.maximum(counts, 1))
            energy[~full] = counts / matrix.shape[0]
        spreads *= np.sqrt(energy.sum())
        return cls("standard", centres, (spreads > 0) / np.where(spreads > 0, spreads, 1))

    def transform(self, matrix: Matrix, constant: bool = False) -> Matrix:
        """Scaled float32 features. With `constant`, centred ones gain a column for the bias."""
        if self.kind == "none":
            return matrix.astype(np.float32, copy=False)
        if self.kind == "rows":
            matrix = sp.csr_array(matrix)
            values = allocate((matrix.nnz,))
            bounds = matrix.indptr.astype(np.int64)
            run(prepare.scale_rows, parts_for(matrix.nnz), bounds, matrix.data, values)
            return with_values(matrix, values)
        if not self.centres.shape == self.factors.shape == matrix.shape[1:]:
            raise InputError("The model's scaling does not match its features. Fit it again.")
        if self.kind == "tfidf":
            matrix = sp.csr_array(matrix)
            damped = np.sign(matrix.data) * np.log1p(np.abs(matrix.data) / self.centres[0])
            return unit_rows(with_values(matrix, damped * self.factors[matrix.indices]))
        centred = self.centres != 0
        level = max(len(centred) ** -0.5, 0.25)
        if centred.mean() > 0.5 or len(centred) <= FEW_COLUMNS:
            matrix = _dense_columns(matrix, np.ones_like(centred))
            out = allocate((len(matrix), len(centred) + constant))
            run(
                prepare.standardise,
                parts_for(matrix.size // 4),
                matrix,
                self.centres,
                self.factors,
                out,
            )
            out[:, len(centred) :] = level
            return out
        block = (_dense_columns(matrix, centred) - self.centres[centred]) * self.factors[centred]
        rest = sp.csr_array(matrix[:, ~centred])
        rest = with_values(rest, rest.data * self.factors[~centred][rest.indices])
        bias = np.full((matrix.shape[0], int(constant)), level)
        return sp.hstack([rest, sp.csr_array(block), sp.csr_array(bias)], "csr", np.float32)


def _column_profile(matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's share of non-zeros, and their mean magnitude.

    All rows count, so that their order does not.
    """
    if isinstance(matrix, np.ndarray):
        counts, sums = np.zeros((2, parts_for(matrix.size // 4, 16), matrix.shape[1]))
        run(prepare.tally_dense, len(sums), np.ascontiguousarray(matrix), counts, sums)
    else:
        # Each part has totals for all columns, which must not outweigh the entries.
        parts = parts_for(matrix.nnz, min(16, matrix.nnz // matrix.shape[1]))
        counts, sums = np.zeros((2, parts, matrix.shape[1]))
        run(prepare.tally_sparse, parts, matrix.indices, matrix.data, counts, sums)
    filled = counts.sum(0)
    return filled / matrix.shape[0], sums.sum(0) / np.maximum(filled, 1)


def _are_counts(shares: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether non-negative columns are mostly zero and in one unit, as counts of words are."""
    if not shares.any():
        return True
    typical = np.median(sizes[shares > 0])
    out_of_scale = sizes > np.where(shares > 0.9, 8, 1000) * typical
    return bool(shares.mean() <= 0.5 and len(shares) > FEW_COLUMNS and not out_of_scale.any())


def _dense_columns(matrix: Matrix, chosen: np.ndarray) -> np.ndarray:
    matrix = matrix if chosen.all() else matrix[:, chosen]
    return np.ascontiguousarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())


def _mean_and_deviation(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    origin = matrix[0].astype(np.float64)  # measured from here, timestamps keep their precision
    sums, squares = np.zeros((2, parts_for(matrix.size // 4, 16), matrix.shape[1]))
    run(prepare.moments, len(sums), matrix, origin, sums, squares)
    mean = sums.sum(0) / len(matrix)
    return origin + mean, np.sqrt(np.maximum(squares.sum(0) / len(matrix) - mean**2, 0))
