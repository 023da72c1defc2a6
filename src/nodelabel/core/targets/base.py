"""All that depends on what kind of thing is predicted."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np


class Arithmetic(Protocol):
    """The operations of an engine that a link function and its loss may use."""

    def softmax(self, scores: Any, inverse_temperature: float = 1) -> Any: ...

    def loss_gradient(self, scores: Any, truth: Any, weights: Any) -> Any: ...


class Given(NamedTuple):
    """The labels that a table came with. They may be of classes that a model never saw."""

    rows: np.ndarray
    values: np.ndarray
    names: Sequence[str]


class Columns(NamedTuple):
    """Which optional columns the output has."""

    probabilities: bool = False
    thresholds: np.ndarray | None = None  # from which each class is plausible


class Target(ABC):
    """One kind of label.

    *Values* are labels as `encode` gives them, with a row for each labelled node. A model gives
    each node `width` raw *scores*, which the link function turns into *probabilities*.
    """

    @property
    @abstractmethod
    def width(self) -> int: ...

    # Encoding

    @abstractmethod
    def encode(self, labels: np.ndarray) -> np.ndarray:
        """The values of a user's known labels."""

    @abstractmethod
    def decode(self, probabilities: np.ndarray) -> np.ndarray:
        """The predicted labels, as the user writes them."""

    @abstractmethod
    def matrix(self, values: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        """What ideal probabilities would be, as float32: all their columns, or only some."""

    @abstractmethod
    def count(self, values: np.ndarray) -> np.ndarray:
        """The sums of the columns of `matrix`."""

    @abstractmethod
    def look_up(self, table: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each label, its entry in a table with one for each column."""

    @abstractmethod
    def strata(self, values: np.ndarray) -> np.ndarray:
        """A number for each label. Labels that share one are dealt evenly to the folds."""

    # The link function and the loss. These are static, so that an engine can compile them once.

    @staticmethod
    @abstractmethod
    def link(engine: Arithmetic, scores: Any, inverse_temperature: float = 1) -> Any:
        """The probabilities, in the engine."""

    @staticmethod
    @abstractmethod
    def loss(probabilities: np.ndarray, values: np.ndarray, weights: np.ndarray) -> float:
        """The weighted sum over the labels."""

    @staticmethod
    @abstractmethod
    def loss_gradient(engine: Arithmetic, scores: Any, values: Any, weights: Any) -> Any:
        """The gradient of `loss` by the scores, in the engine."""

    # Calibration

    @abstractmethod
    def fit_inverse_temperature(
        self, scores: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """The factor on the scores under which the link best explains these labels."""

    @abstractmethod
    def conformity(self, probabilities: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The highest threshold under which each label is plausible."""

    # Metrics and output

    @abstractmethod
    def is_right(self, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Which labels these scores, or probabilities, predict."""

    @abstractmethod
    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """The chance that each prediction is right."""

    @abstractmethod
    def merit_name(self, values: np.ndarray) -> str:
        """The key, among the `metrics`, of the figure by which models compare on such labels."""

    @abstractmethod
    def merit(self, scores: np.ndarray, values: np.ndarray) -> float:
        """That figure, from scores or probabilities. It is at most 1, and higher is better."""

    @abstractmethod
    def beats(self, scores: np.ndarray, others: np.ndarray, values: np.ndarray) -> bool:
        """Whether these scores have more merit than the others, beyond chance (one-sided, 5%)."""

    @abstractmethod
    def metrics(
        self,
        probabilities: np.ndarray,
        values: np.ndarray,
        weights: np.ndarray | None = None,
        predicted_count: int = 0,
    ) -> dict[str, Any]:
        """The figures for a summary: of these labels, or of so many nodes that they stand for."""

    @abstractmethod
    def decided(self, probabilities: np.ndarray, given: Given) -> np.ndarray:
        """The value of every node in the output. A given label stands as it is."""

    @abstractmethod
    def output_columns(
        self, probabilities: np.ndarray, given: Given, wanted: Columns
    ) -> dict[str, np.ndarray]:
        """The columns that follow `id`, for all nodes. One with empty cells is a masked array."""
