"""The seam's operations in `keras.ops`, as they are traced inside a compiled step."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from keras import ops

from nodelabel.engines.base import LEAST_VARIANCE, Engine
from nodelabel.engines.keras.layout import Sparse
from nodelabel.engines.keras.sparse import SparseFeatures, backend, product, upload
from nodelabel.support import hashing

TOP_BIT = 2**31  # of 32, which is the sign of an int32


def signed(number: int) -> int:
    """The int32 with the bits of a uint32. Only int32 arithmetic is on every back end."""
    return (number + TOP_BIT) % 2**32 - TOP_BIT


class Draw(NamedTuple):
    """A `Dropout` inside a step. With its top bit flipped, a hash compares as if unsigned."""

    salt: Any
    flipped_threshold: Any
    scale: Any


def _thinned(values: Any, seeds: Any, columns: Any, draw: Draw) -> Any:
    """Dropout by the rule in `support.hashing`. `seeds` and `columns` broadcast to `values`."""
    mixed = seeds + columns * signed(hashing.COLUMN_FACTOR)
    unsigned_bits = 2 ** (32 - hashing.SHIFT) - 1  # a signed shift brings in copies of the sign
    mixed ^= ops.right_shift(mixed, hashing.SHIFT) & unsigned_bits
    mixed *= signed(hashing.FINAL_FACTOR)
    mixed ^= signed(TOP_BIT)
    kept = ops.cast(mixed >= draw.flipped_threshold, "float32")
    kept *= draw.scale
    kept *= values
    return kept


def _added(matrix: Any, places: Any, values: Any) -> Any:
    if not places.shape[0]:
        return matrix
    return ops.scatter_update(matrix, places, values, reduction="add")


def _standard(rows: Any) -> tuple[Any, Any]:
    """The rows with mean 0 and variance 1, and the factor on each."""
    centred = rows - ops.mean(rows, 1, keepdims=True)
    factors = ops.rsqrt(ops.mean(centred * centred, 1, keepdims=True) + LEAST_VARIANCE)
    return centred * factors, factors


class Operations(Engine):
    device = backend.DEVICE

    def features(self, matrix: np.ndarray | sp.csr_array, training: bool = True) -> Any:
        if isinstance(matrix, np.ndarray):
            return backend.tensor(np.ascontiguousarray(matrix, np.float32))
        return SparseFeatures(upload(matrix), upload(matrix.T.tocsr()) if training else None)

    def operator(self, matrix: sp.csr_array) -> Sparse:
        return upload(matrix)

    def vector(self, array: np.ndarray) -> Any:
        return backend.tensor(array.astype(np.float32 if array.dtype.kind == "f" else np.int32))

    def rows(self, array: np.ndarray) -> Any:
        return backend.tensor(np.array(array, np.float32, order="C"))  # a tensor may share it

    def collect(self, matrix: Any) -> np.ndarray:
        return ops.convert_to_numpy(matrix)

    def densify(self, features: Any) -> Any:
        if not isinstance(features, SparseFeatures):
            return features
        _, rows, columns, values, _ = features.matrix
        zeros = ops.zeros(features.shape, "float32")
        places = ops.stack([ops.broadcast_to(rows, columns.shape), columns], -1)
        return _added(zeros, ops.reshape(places, (-1, 2)), ops.reshape(values, (-1,)))

    def propagate(
        self, operator: Sparse, rows: Any, scale: float = 1, plus: Any = None, times: float = 0
    ) -> Any:
        out = product(operator, rows)
        if not isinstance(scale, int) or scale != 1:
            out *= scale
        if plus is not None:
            out += plus * times
        return out

    def project(self, matrix: Any, weights: Any) -> Any:
        if isinstance(matrix, SparseFeatures):
            return product(matrix.matrix, weights)
        return matrix @ weights

    def inner(self, matrix: Any, rows: Any) -> Any:
        if isinstance(matrix, SparseFeatures):
            assert matrix.transpose is not None
            return product(matrix.transpose, rows)
        return ops.einsum("nc,nk->ck", matrix, rows)

    def transpose(self, weights: Any) -> Any:
        return ops.transpose(weights)

    def mix(self, history: Sequence[Any], factors: Any, coefficients: Any) -> list[Any]:
        terms = ops.tensordot(coefficients, ops.stack(history) @ factors, [[0], [0]])
        return list(ops.unstack(terms))

    def unmix(self, history: Sequence[Any], others: Sequence[Any], coefficients: Any) -> Any:
        mixed = ops.tensordot(coefficients, ops.stack(others), 1)
        return ops.swapaxes(ops.stack(history), 1, 2) @ mixed

    def combine(self, a: float, x: Any, b: float, y: Any) -> Any:
        out = x * a
        out += y * b
        return out

    def take(self, rows: Any, index: Any) -> Any:
        return backend.gather(rows, index)

    def add_at(self, rows: Any, index: Any, other: Any) -> Any:
        return _added(rows, index[:, None], other)

    def zeros(self, like: Any, width: int) -> Any:
        return ops.zeros((like.shape[0], width), "float32")

    def squared_norm(self, matrix: Any) -> Any:
        return ops.sum(ops.sum(matrix * matrix, 1))

    def argmax(self, scores: Any) -> Any:
        return ops.argmax(scores, 1)

    def agreement(self, classes: Any, others: Any) -> Any:
        return ops.sum(ops.cast(classes == others, "int32"))  # counted here, divided on the host

    def softmax(self, scores: Any, inverse_temperature: float = 1) -> Any:
        return ops.softmax(scores * inverse_temperature)

    def sigmoid(self, scores: Any) -> Any:
        return ops.sigmoid(scores)

    def drop(self, features: Any, keys: Any, dropout: Any) -> Any:
        if not isinstance(dropout, Draw):
            return features
        seeds = (keys ^ dropout.salt) * signed(hashing.ROW_FACTOR)
        if not isinstance(features, SparseFeatures):
            columns = ops.arange(features.shape[1], dtype="int32")
            return _thinned(features, seeds[:, None], columns, dropout)

        def thin(matrix: Sparse, nodes: Any, columns: Any) -> Sparse:
            values = _thinned(matrix.values, backend.gather(seeds, nodes), columns, dropout)
            return matrix._replace(values=values)

        matrix, transpose = features
        assert transpose is not None
        return SparseFeatures(
            thin(matrix, nodes=matrix.rows, columns=matrix.columns),
            thin(transpose, nodes=transpose.columns, columns=transpose.rows),
        )

    def activate(self, rows: Any, keys: Any, dropout: Any) -> Any:
        return Operations.drop(self, ops.relu(rows), keys, dropout)

    def gate(self, gradient: Any, active: Any, scale: float) -> Any:
        return ops.sign(active) * scale * gradient

    def normalise(self, rows: Any, mean: float) -> Any:
        return _standard(rows)[0] + mean

    def normalise_gradient(self, rows: Any, gradient: Any, plus: Any) -> Any:
        standard, factors = _standard(rows)
        along = ops.mean(gradient * standard, 1, keepdims=True)
        return plus + (gradient - ops.mean(gradient, 1, keepdims=True) - standard * along) * factors

    def loss_gradient(self, scores: Any, truth: Any, weights: Any) -> Any:
        right = truth[:, None] == ops.arange(scores.shape[1], dtype="int32")
        return (ops.softmax(scores) - ops.cast(right, "float32")) * weights[:, None]

    def adam(
        self, state: Sequence[Any], gradient: Any, rate: float, epsilon: float, decay: float
    ) -> Sequence[Any]:
        weights, mean, square = state
        gradient = gradient + weights * decay
        mean = 0.9 * mean + 0.1 * gradient  # the rates are those of `Engine.adam`
        square = 0.999 * square + 0.001 * gradient * gradient
        return [weights - mean / (ops.sqrt(square) + epsilon) * rate, mean, square]
