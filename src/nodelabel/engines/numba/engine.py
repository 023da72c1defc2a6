"""The default engine: Numba kernels on padded arrays."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from nodelabel.engines.base import LEAST_VARIANCE, Engine
from nodelabel.engines.numba.arrays import NO_INDEX, Dense, DenseFeatures, Shelves, Sparse, filled
from nodelabel.kernels import dense, normalisation, rowwise, sparse
from nodelabel.kernels.threads import parts_for, run
from nodelabel.support.buffers import with_slack
from nodelabel.support.hashing import Dropout

_CACHE_BYTES = 8 << 20  # operands past this size are prefetched
_SORTED_ROWS = 1 << 17  # operators up to this size have their rows sorted by length
_SORT_WINDOW = 512  # rows that are sorted among themselves
_SORT_LENGTHS = 64  # longer rows count as equal; a window and a length then fit in 16 bits
_NO_WEIGHTS = np.empty(0, np.float32)

# Rough costs, which only decide into how many parts a job is cut. See `parts_for`.
_ROW_OVERHEAD = 2  # of a sparse row, in entries
_DENSE_SPEEDUP = 3  # a dense product works in registers, and so does several operations as one
_FLOATS_AN_ADDITION = 4
_DROPPED_A_STEP = 2  # entries
_DROP_ROW_COST = 4
# Operations for each vector of a row.
_ACTIVATE_COST = 2
_ARGMAX_COST = 4
_NORMALISE_COST = 6
_ADAM_COST = 8
_SOFTMAX_COST = 20

# Where each part has a result of its own to clear and add up, that must stay a minor cost. So a
# part needs this much to do, and there are at most so many. Changing them changes the rounding.
_SPARSE_PART_ENTRIES = 32  # for each column
_MOST_SPARSE_PARTS = 16
_DENSE_PART_ROWS = 512
_MOST_DENSE_PARTS = 64
_MIXING_PART_ROWS = 192
_MOST_MIXING_PARTS = 16


class CpuEngine(Engine):
    def __init__(self) -> None:
        self._shelves = Shelves()

    def features(
        self, matrix: np.ndarray | sp.csr_array, training: bool = True
    ) -> DenseFeatures | Sparse:
        return Sparse.of(matrix) if sp.issparse(matrix) else DenseFeatures(with_slack(matrix))

    def operator(self, matrix: sp.csr_array) -> Sparse:
        if matrix.shape[0] > _SORTED_ROWS:
            return Sparse.of(matrix)
        # Short rows cost more in mispredicted loop exits than in arithmetic, unless rows of one
        # length follow each other. Sorting within windows keeps the threads' work even.
        lengths = np.minimum(np.diff(matrix.indptr), _SORT_LENGTHS - 1)
        windows = np.arange(len(lengths)) // _SORT_WINDOW
        order = np.argsort((windows * _SORT_LENGTHS + lengths).astype(np.uint16), kind="stable")
        operator = Sparse.of(matrix[order])
        operator.order = order.astype(np.int32)
        return operator

    def vector(self, array: np.ndarray) -> np.ndarray:
        return array.astype({"i": np.int32, "u": np.uint32, "f": np.float32}[array.dtype.kind])

    def rows(self, array: np.ndarray) -> Dense:
        return filled(self._shelves[array.shape], [array])

    def stacked(self, arrays: Sequence[np.ndarray]) -> Dense:
        return filled(self._shelves[sum(map(len, arrays)), arrays[0].shape[1]], arrays)

    def collect(self, matrix: Dense) -> np.ndarray:
        return matrix.values.copy()

    def densify(self, features: DenseFeatures | Sparse) -> Dense:
        if isinstance(features, DenseFeatures):
            return self.rows(features.data)
        starts, ends, columns, values = features.arrays
        out = self.zeros(features, features.shape[1])
        bounds = np.append(starts, ends[-1])
        sp.csr_array((values, columns, bounds), out.data.shape).toarray(out=out.data)
        return out

    def propagate(
        self,
        operator: Sparse,
        rows: Dense,
        scale: float = 1,
        plus: Dense | None = None,
        times: float = 0,
    ) -> Dense:
        count, shelf = operator.shape[0], rows.shelf
        out = Dense(self._shelves[count, shelf.width])
        run(
            sparse.multiply_far if rows.data.nbytes > _CACHE_BYTES else sparse.multiply,
            parts_for((operator.entries + _ROW_OVERHEAD * count) * shelf.vectors),
            *operator.arrays,
            operator.order,
            rows.data,
            float(scale),
            out.data if plus is None else plus.data,  # not read while `times` is 0
            float(times),
            out.data,
            shelf.long_lanes,
        )
        return out

    def project(self, matrix: Dense | DenseFeatures | Sparse, weights: Dense) -> Dense:
        if isinstance(matrix, Sparse):
            return self.propagate(matrix, weights)
        shelf = weights.shelf
        out = Dense(self._shelves[len(matrix.data), shelf.width])
        parts = parts_for(matrix.data.size * shelf.vectors // _DENSE_SPEEDUP)
        run(
            dense.multiply,
            parts,
            matrix.data,
            matrix.keys,
            *matrix.dropout,
            weights.data,
            out.data,
            shelf.lanes,
        )
        return out

    def inner(self, matrix: Dense | DenseFeatures | Sparse, rows: Dense) -> Dense:
        count, columns = matrix.shape
        shelf = rows.shelf
        if isinstance(matrix, Sparse):
            most = _most_parts(
                matrix.entries // (_SPARSE_PART_ENTRIES * columns), _MOST_SPARSE_PARTS
            )
            parts = parts_for(matrix.entries * shelf.vectors, most)
            sums = Dense(self._shelves[parts * columns, shelf.width])
            run(
                sparse.multiply_transposed,
                parts,
                *matrix.arrays,
                rows.data,
                sums.data,
                shelf.long_lanes,
            )
        else:
            most = _most_parts(count // _DENSE_PART_ROWS, _MOST_DENSE_PARTS)
            parts = parts_for(matrix.data.size * shelf.vectors // _DENSE_SPEEDUP, most)
            sums = Dense(self._shelves[parts * columns, shelf.width])
            run(
                dense.multiply_transposed,
                parts,
                matrix.data,
                matrix.keys,
                *matrix.dropout,
                rows.data,
                sums.data,
                shelf.lanes,
            )
        if parts == 1:
            return sums
        out = Dense(self._shelves[columns, shelf.width])
        run(
            rowwise.sum_blocks,
            parts_for(sums.data.size // _FLOATS_AN_ADDITION),
            sums.data,
            out.data,
        )
        return out

    def transpose(self, weights: Dense) -> Dense:
        return self.rows(weights.values.T)

    def mix(
        self, history: Sequence[Dense], factors: np.ndarray, coefficients: np.ndarray
    ) -> list[Dense]:
        shelf = history[0].shelf
        outs = [Dense(shelf) for _ in range(coefficients.shape[1])]
        wide = np.zeros((len(history), shelf.width, shelf.shape[1]), np.float32)
        wide[:, :, : shelf.width] = factors
        run(
            dense.mix,
            _mixing_parts(history, coefficients),
            _addresses(history),
            wide,
            _floats(coefficients),
            _addresses(outs),
            shelf.shape[0],
            shelf.lanes,
        )
        return outs

    def unmix(
        self, history: Sequence[Dense], others: Sequence[Dense], coefficients: np.ndarray
    ) -> np.ndarray:
        shelf = history[0].shelf
        parts = _mixing_parts(history, coefficients)
        sums = np.zeros((parts, len(history), shelf.width, shelf.shape[1]), np.float32)
        run(
            dense.unmix,
            parts,
            _addresses(history),
            _addresses(others),
            _floats(coefficients),
            sums,
            shelf.shape[0],
            shelf.lanes,
        )
        return sums.sum(0)[:, :, : shelf.width]

    def combine(self, a: float, x: Dense, b: float, y: Dense) -> Dense:
        out = Dense(x.shelf)
        run(rowwise.combine, _row_parts(x), float(a), x.data, float(b), y.data, out.data)
        return out

    def take(self, rows: Dense, index: np.ndarray) -> Dense:
        out = Dense(self._shelves[len(index), rows.shelf.width])
        run(rowwise.take, _row_parts(out), rows.data, index, out.data, out.shelf.lanes)
        return out

    def add_at(self, rows: Dense, index: np.ndarray, other: Dense) -> Dense:
        run(rowwise.add_at, _row_parts(other), rows.data, index, other.data, rows.shelf.lanes)
        return rows

    def zeros(self, like: Dense | DenseFeatures | Sparse, width: int) -> Dense:
        out = Dense(self._shelves[like.shape[0], width])
        out.data.fill(0)
        return out

    def squared_norm(self, matrix: Dense) -> float:
        sums = np.zeros(_row_parts(matrix))
        run(rowwise.squares, len(sums), matrix.data, sums)
        return sum(sums.tolist())

    def argmax(self, scores: Dense) -> np.ndarray:
        shelf = scores.shelf
        out = np.empty(len(scores.data), np.int32)
        parts = _row_parts(scores, _ARGMAX_COST)
        run(rowwise.argmax, parts, scores.data, shelf.width, out, shelf.lanes)
        return out

    def agreement(self, classes: np.ndarray, others: np.ndarray) -> float:
        return int(np.count_nonzero(classes == others)) / len(classes)

    def softmax(self, scores: Dense, inverse_temperature: float = 1) -> Dense:
        return self._softmax(scores, float(inverse_temperature), NO_INDEX, _NO_WEIGHTS)

    def sigmoid(self, scores: Dense) -> Dense:
        shelf, parts = scores.shelf, _row_parts(scores, _SOFTMAX_COST)
        out = Dense(shelf)
        run(rowwise.sigmoid, parts, scores.data, shelf.width, out.data, shelf.lanes)
        return out

    def loss_gradient(self, scores: Dense, truth: np.ndarray, weights: np.ndarray) -> Dense:
        return self._softmax(scores, 1.0, truth, weights)

    def _softmax(
        self, scores: Dense, inverse_temperature: float, truth: np.ndarray, weights: np.ndarray
    ) -> Dense:
        shelf = scores.shelf
        out = Dense(shelf)
        run(
            rowwise.softmax,
            _row_parts(scores, _SOFTMAX_COST),
            scores.data,
            shelf.width,
            inverse_temperature,
            truth,
            weights,
            out.data,
            shelf.lanes,
        )
        return out

    def drop(
        self, features: DenseFeatures | Sparse, keys: np.ndarray, dropout: Dropout
    ) -> DenseFeatures | Sparse:
        if not dropout.threshold:
            return features
        if isinstance(features, DenseFeatures):
            return DenseFeatures(features.data, keys, dropout)
        parts = parts_for(features.entries // _DROPPED_A_STEP + _DROP_ROW_COST * features.shape[0])
        if features.dropped is None:
            starts, ends, columns, values = features.arrays
            features.arrays = starts, ends, with_slack(columns, np.int32), with_slack(values)
            room = features.entries + sparse.SLACK * parts
            arrays = (
                starts.copy(),
                ends.copy(),
                np.zeros(room, np.int32),
                np.empty(room, np.float32),
            )
            expected_entries = int(features.entries / dropout.scale)
            features.dropped = Sparse(arrays, features.shape, expected_entries)
        run(sparse.drop, parts, *features.arrays, keys, *dropout, *features.dropped.arrays)
        return features.dropped

    def activate(self, rows: Dense, keys: np.ndarray | None, dropout: Dropout) -> Dense:
        if keys is None:
            keys = np.zeros(len(rows.data), np.uint32)
        parts = _row_parts(rows, _ACTIVATE_COST)
        run(rowwise.activate, parts, rows.data, keys, *dropout, rows.shelf.lanes)
        return rows

    def gate(self, gradient: Dense, active: Dense, scale: float) -> Dense:
        run(rowwise.gate, _row_parts(active), gradient.data, active.data, scale, active.shelf.lanes)
        return gradient

    def normalise(self, rows: Dense, mean: float) -> Dense:
        shelf, out = rows.shelf, Dense(rows.shelf)
        run(
            normalisation.forward,
            _row_parts(rows, _NORMALISE_COST),
            rows.data,
            shelf.width,
            LEAST_VARIANCE,
            float(mean),
            out.data,
            shelf.lanes,
        )
        return out

    def normalise_gradient(self, rows: Dense, gradient: Dense, plus: Dense) -> Dense:
        run(
            normalisation.backward,
            _row_parts(rows, _NORMALISE_COST),
            rows.data,
            rows.shelf.width,
            LEAST_VARIANCE,
            gradient.data,
            plus.data,
            rows.shelf.lanes,
        )
        return plus

    def adam(
        self, state: Sequence[Dense], gradient: Dense, rate: float, epsilon: float, decay: float
    ) -> Sequence[Dense]:
        weights, mean, square = state
        run(
            rowwise.adam,
            _row_parts(weights, _ADAM_COST),
            weights.data,
            gradient.data,
            mean.data,
            square.data,
            rate,
            epsilon,
            float(decay),
        )
        return state


def create(name: str) -> CpuEngine:
    return CpuEngine()


def _row_parts(matrix: Dense, cost: int = 1) -> int:
    return parts_for(len(matrix.data) * matrix.shelf.vectors * cost)


def _mixing_parts(history: Sequence[Dense], coefficients: np.ndarray) -> int:
    shelf = history[0].shelf
    work = shelf.shape[0] * shelf.vectors * len(history) * (shelf.width + coefficients.shape[1])
    most = _most_parts(shelf.shape[0] // _MIXING_PART_ROWS, _MOST_MIXING_PARTS)
    return parts_for(work // _DENSE_SPEEDUP, most)


def _most_parts(worthwhile: int, limit: int) -> int:
    """Two are always allowed, so that a second core can help."""
    return max(2, min(worthwhile, limit))


def _addresses(matrices: Sequence[Dense]) -> np.ndarray:
    return np.array([matrix.address for matrix in matrices], np.int64)


def _floats(array: np.ndarray) -> np.ndarray:
    return np.array(array, np.float32, order="C")
