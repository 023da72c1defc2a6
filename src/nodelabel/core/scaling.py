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

_MOSTLY = 0.5  # a matrix or column that is fuller than this gains little by staying sparse
_LEAST_BIAS = 0.25  # the constant column is as large as a scaled one, but must not fade among many
# A column whose values are so many times the typical size is in another unit than counts of words.
# One that is nearly full is likely a measurement anyway, and needs less to show it.
_OUT_OF_SCALE = 1000
_OUT_OF_SCALE_IF_FULL = 8
_NEARLY_FULL = 0.9
_ENTRIES_A_STEP = 4  # of a dense pass, for each unit of work in `parts_for`
_MOST_TALLIES = 16  # parts of a pass over the columns, as each keeps totals of its own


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
            return cls._fit_tfidf(sp.csr_array(matrix), shares, sizes)
        return cls._fit_standard(matrix, shares)

    @classmethod
    def _fit_tfidf(cls, matrix: sp.csr_array, shares: np.ndarray, sizes: np.ndarray) -> "Scaler":
        counts = np.bincount(matrix.indices, matrix.data != 0, matrix.shape[1])
        unit = np.median(sizes[shares > 0]) if shares.any() else 1.0
        inverse_frequencies = 1 + np.log((1 + matrix.shape[0]) / (1 + counts))
        return cls("tfidf", centres=np.full(len(counts), unit), factors=inverse_frequencies)

    @classmethod
    def _fit_standard(cls, matrix: Matrix, shares: np.ndarray) -> "Scaler":
        full = (shares > _MOSTLY) | (shares.mean() > _MOSTLY)
        centres = np.zeros(len(full))
        spreads = np.zeros(len(full))
        energy = np.zeros(len(full))  # each column's mean square, once divided by its spread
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
        factors = np.divide(1, spreads, out=np.zeros(len(full)), where=spreads > 0)
        return cls("standard", centres, factors)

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
        bias_value = max(len(centred) ** -0.5, _LEAST_BIAS)
        if centred.mean() > _MOSTLY or len(centred) <= FEW_COLUMNS:
            return self._standardised_dense(matrix, int(constant), bias_value)
        return self._standardised_sparse(matrix, int(constant), bias_value)

    def _standardised_dense(self, matrix: Matrix, bias_columns: int, bias_value: float) -> Matrix:
        width = len(self.centres)
        matrix = _dense_columns(matrix, np.ones(width, bool))
        out = allocate((len(matrix), width + bias_columns))
        parts = parts_for(matrix.size // _ENTRIES_A_STEP)
        run(prepare.standardise, parts, matrix, self.centres, self.factors, out)
        out[:, width:] = bias_value
        return out

    def _standardised_sparse(self, matrix: Matrix, bias_columns: int, bias_value: float) -> Matrix:
        """The columns that stay sparse come first, and then the centred ones."""
        centred = self.centres != 0
        block = (_dense_columns(matrix, centred) - self.centres[centred]) * self.factors[centred]
        rest = sp.csr_array(matrix[:, ~centred])
        rest = with_values(rest, rest.data * self.factors[~centred][rest.indices])
        bias = np.full((matrix.shape[0], bias_columns), bias_value)
        return sp.hstack([rest, sp.csr_array(block), sp.csr_array(bias)], "csr", np.float32)


def _column_profile(matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's share of non-zeros, and their mean magnitude.

    All rows count, so that their order does not.
    """
    if isinstance(matrix, np.ndarray):
        parts = parts_for(matrix.size // _ENTRIES_A_STEP, _MOST_TALLIES)
        counts, sums = np.zeros((2, parts, matrix.shape[1]))
        run(prepare.tally_dense, parts, np.ascontiguousarray(matrix), counts, sums)
    else:
        # Each part has totals for all columns, which must not outweigh the entries.
        parts = parts_for(matrix.nnz, min(_MOST_TALLIES, matrix.nnz // matrix.shape[1]))
        counts, sums = np.zeros((2, parts, matrix.shape[1]))
        run(prepare.tally_sparse, parts, matrix.indices, matrix.data, counts, sums)
    filled = counts.sum(0)
    return filled / matrix.shape[0], sums.sum(0) / np.maximum(filled, 1)


def _are_counts(shares: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether non-negative columns are mostly zero and in one unit, as counts of words are."""
    if not shares.any():
        return True
    typical = np.median(sizes[shares > 0])
    limits = np.where(shares > _NEARLY_FULL, _OUT_OF_SCALE_IF_FULL, _OUT_OF_SCALE)
    out_of_scale = sizes > limits * typical
    return bool(shares.mean() <= _MOSTLY and len(shares) > FEW_COLUMNS and not out_of_scale.any())


def _dense_columns(matrix: Matrix, chosen: np.ndarray) -> np.ndarray:
    matrix = matrix if chosen.all() else matrix[:, chosen]
    return np.ascontiguousarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())


def _mean_and_deviation(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    origin = matrix[0].astype(np.float64)  # measured from here, timestamps keep their precision
    parts = parts_for(matrix.size // _ENTRIES_A_STEP, _MOST_TALLIES)
    sums, squares = np.zeros((2, parts, matrix.shape[1]))
    run(prepare.moments, parts, matrix, origin, sums, squares)
    mean = sums.sum(0) / len(matrix)
    return origin + mean, np.sqrt(np.maximum(squares.sum(0) / len(matrix) - mean**2, 0))
