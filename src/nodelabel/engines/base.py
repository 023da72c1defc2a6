"""The seam between models and engines.

Models see only opaque handles, so an engine may keep them in padded buffers, on a device or in
row blocks across machines. Operations are coarse, so that each can be one fused kernel. One that
*consumes* an argument may reuse its storage: the caller goes on with the result alone.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from nodelabel.core.graph import SparseMatrix
from nodelabel.core.place import NodeArray
from nodelabel.support.hashing import Dropout

Rows: TypeAlias = Any  # a dense matrix with a row for each node of some set
Weights: TypeAlias = Any  # a small dense matrix that every part of an engine can see
Features: TypeAlias = Any  # a dense or sparse matrix with a row for each node
Operator: TypeAlias = Any  # a sparse matrix from one set of nodes to another
Vector: TypeAlias = Any  # one number for each node of some set: an index, key, class or weight
Factors: TypeAlias = Any  # a small square matrix for each item of a history
T = TypeVar("T")

LEAST_VARIANCE = 1e-5  # keeps a constant row from dividing by zero

# For estimates of what an operation costs.
NARROWEST = 8  # a narrower row costs as much as one vector of so many floats
ROW_COST = 4  # of a row of a sparse product, in entries


class Engine(ABC):
    """The operations that models are written in. All arithmetic is float32."""

    device = "cpu"
    latency = 0.0  # the fixed cost of a sparse product, as the floats it could touch in that time

    def run(self, step: Callable[..., T], *arguments: Any) -> T:
        """``step(engine, *arguments)``, which an engine may compile and keep.

        So `step` is a module's function that only passes handles from one operation to the next.
        Its arguments are handles, numbers, dropouts and other such functions, in any nesting of
        lists and tuples. It may branch on ints and None, but not on floats.
        """
        return step(self, *arguments)

    # Moving data in and out

    @abstractmethod
    def features(self, matrix: NodeArray, training: bool = True) -> Features:
        """Without `training`, the result is only ever projected."""

    @abstractmethod
    def operator(self, matrix: SparseMatrix) -> Operator: ...

    @abstractmethod
    def vector(self, array: NodeArray) -> Vector: ...

    @abstractmethod
    def rows(self, array: NodeArray) -> Rows: ...

    def weights(self, array: np.ndarray) -> Weights:
        return self.rows(array)

    @abstractmethod
    def collect(self, matrix: Rows | Weights) -> np.ndarray:
        """A NumPy copy, on this machine."""

    def node_array(self, rows: Rows) -> NodeArray:
        """A copy outside the engine, which stays where the nodes are."""
        return self.collect(rows)

    @abstractmethod
    def densify(self, features: Features) -> Rows: ...

    # Products

    @abstractmethod
    def propagate(
        self, operator: Operator, rows: Rows, scale: float = 1, plus: Rows = None, times: float = 0
    ) -> Rows:
        """``scale * operator @ rows + times * plus``."""

    @abstractmethod
    def project(self, matrix: Features | Rows | Weights, weights: Weights) -> Rows:
        """``matrix @ weights``."""

    @abstractmethod
    def inner(self, matrix: Features | Rows | Weights, rows: Rows | Weights) -> Weights:
        """``matrix.T @ rows``: a sum over nodes."""

    @abstractmethod
    def transpose(self, weights: Weights) -> Weights: ...

    @abstractmethod
    def mix(
        self, history: Sequence[Rows], factors: Factors, coefficients: np.ndarray
    ) -> list[Rows]:
        """For each m, ``Σ_j coefficients[j, m] history[j] @ factors[j]``. `unmix` gives factors."""

    @abstractmethod
    def unmix(
        self, history: Sequence[Rows], others: Sequence[Rows], coefficients: np.ndarray
    ) -> Factors:
        """For each j, ``history[j].T @ Σ_m coefficients[j, m] others[m]``."""

    # Row by row

    @abstractmethod
    def combine(self, a: float, x: Rows | Weights, b: float, y: Rows | Weights) -> Rows:
        """``a * x + b * y``."""

    @abstractmethod
    def take(self, rows: Rows, index: Vector) -> Rows:
        """``rows[index]``."""

    @abstractmethod
    def add_at(self, rows: Rows, index: Vector, other: Rows) -> Rows:
        """Add `other` to ``rows[index]``, for an index without repeats. Consumes `rows`."""

    @abstractmethod
    def zeros(self, like: Features | Rows, width: int) -> Rows:
        """Zeros for the nodes of `like`."""

    @abstractmethod
    def squared_norm(self, matrix: Rows | Weights) -> float: ...

    @abstractmethod
    def argmax(self, scores: Rows) -> Vector: ...

    @abstractmethod
    def agreement(self, classes: Vector, others: Vector) -> float:
        """The share of nodes for which two vectors of classes are equal."""

    @abstractmethod
    def softmax(self, scores: Rows, inverse_temperature: float = 1) -> Rows:
        """``softmax(inverse_temperature * scores)``."""

    @abstractmethod
    def sigmoid(self, scores: Rows) -> Rows:
        """``1 / (1 + exp(-scores))``."""

    # Training networks

    @abstractmethod
    def drop(self, features: Features, keys: Vector, dropout: Dropout) -> Features:
        """Features after dropout, valid until the next call on the same features."""

    @abstractmethod
    def activate(self, rows: Rows, keys: Vector | None, dropout: Dropout) -> Rows:
        """ReLU, then dropout, which alone needs `keys`. Consumes `rows`."""

    @abstractmethod
    def gate(self, gradient: Rows, active: Rows, scale: float) -> Rows:
        """``scale * gradient`` where `active` is positive, else 0. Consumes `gradient`."""

    @abstractmethod
    def normalise(self, rows: Rows, mean: float) -> Rows:
        """Each row as ``(row − its mean) / sqrt(its variance + LEAST_VARIANCE) + mean``."""

    @abstractmethod
    def normalise_gradient(self, rows: Rows, gradient: Rows, plus: Rows) -> Rows:
        """`plus` and the gradient by `rows`, from that by their `normalise`. Consumes `plus`."""

    @abstractmethod
    def loss_gradient(self, scores: Rows, truth: Vector, weights: Vector) -> Rows:
        """``weights * (softmax(scores) - one_hot(truth))``."""

    @abstractmethod
    def adam(
        self, state: Sequence[Weights], gradient: Weights, rate: float, epsilon: float, decay: float
    ) -> Sequence[Weights]:
        """Update and consume ``state = (w, m, v)``, with ``g = gradient + decay * w``::

        m = 0.9 m + 0.1 g;  v = 0.999 v + 0.001 g²;  w -= rate * m / (sqrt(v) + epsilon)
        """
