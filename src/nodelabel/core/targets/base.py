"""All that depends on what kind of thing is predicted."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from nodelabel.core.assurance import Assurance

CONFIDENCE_DECIMALS = 4  # it is there to be read
PROBABILITY_DECIMALS = 6  # about all that 32-bit arithmetic holds


class Arithmetic(Protocol):
    """The operations of an engine that a link function and its loss may use."""

    def vector(self, array: Any) -> Any: ...

    def rows(self, array: Any) -> Any: ...

    def collect(self, matrix: Any) -> np.ndarray: ...

    def combine(self, a: float, x: Any, b: float, y: Any) -> Any: ...

    def softmax(self, scores: Any, inverse_temperature: float = 1) -> Any: ...

    def sigmoid(self, scores: Any) -> Any: ...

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
    each node `width` raw *scores*, which the link function turns into *probabilities*: the
    expected row of `matrix`. For a number, that is the number on a standard scale.
    """

    task: ClassVar[str]  # as `--task` names it
    in_words: ClassVar[str]  # what a user wants of it
    exclusive: ClassVar[bool]  # whether each row of `matrix` is a single 1
    classes: np.ndarray  # the names of the columns; a number has none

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
    def strata(self, values: np.ndarray) -> np.ndarray:
        """A number for each label. Labels that share one are dealt evenly to the folds."""

    def are_given(self, values: np.ndarray) -> np.ndarray:
        """A mask of the labels that a user gave. Any others only stand for the rest of a graph."""
        return np.ones(len(values), bool)

    def hiding(self, values: np.ndarray, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As if the `hidden` had not been given: a mask of the labels left, and all values."""
        return ~hidden, values

    def sampling_keys(self, keys: Any, values: Any) -> Any:
        """A sample takes the labels for which these are lowest."""
        return keys

    def commonest(self, frequencies: np.ndarray, most: int) -> np.ndarray:
        """At most so many columns, without one that the others imply."""
        return np.argsort(-frequencies, kind="stable")[:most]

    # Spreading labels along edges

    @abstractmethod
    def masses(self, values: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        """`matrix`, with whatever else `totals` needs of a weighted sum of its rows."""

    @abstractmethod
    def totals(self, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From such sums: those of `matrix`, and a column with the weight of all their labels."""

    # The link function and the loss

    @abstractmethod
    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """The link function."""

    def link(self, engine: Arithmetic, scores: Any, inverse_temperature: float = 1) -> Any:
        """The same, in an engine."""
        return engine.rows(self.probabilities(inverse_temperature * engine.collect(scores)))

    @abstractmethod
    def scores_of(self, probabilities: np.ndarray, floor: float) -> np.ndarray:
        """The link's inverse. The `floor` keeps the score of a probability of 0 finite."""

    def scores_of_fitted(self, fitted: Any) -> Any:
        """The scores from a least-squares fit to `matrix`."""
        return self.scores_of(fitted, floor=0)

    @abstractmethod
    def votes(self, scores: np.ndarray, floor: float) -> np.ndarray:
        """Calibrated scores, as a blend adds them up."""

    @abstractmethod
    def or_prior(self, probabilities: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """In place, with the `prior` for the nodes that no evidence reached."""

    @abstractmethod
    def loss(self, probabilities: np.ndarray, values: np.ndarray, weights: np.ndarray) -> float:
        """The weighted sum over the labels. Its gradient by the scores is the weighted errors."""

    def dispersion(self, scores: np.ndarray, values: np.ndarray) -> float:
        """What `loss` is divided by to make it a log-likelihood, for a model with these scores."""
        return 1.0

    @abstractmethod
    def in_engine(self, engine: Arithmetic, values: Any, weights: Any) -> tuple[Any, Any]:
        """The labels and their weights, as `loss_gradient` takes them."""

    @staticmethod
    @abstractmethod
    def loss_gradient(engine: Arithmetic, scores: Any, values: Any, weights: Any) -> Any:
        """By the scores. It is static, so that an engine can compile it once."""

    # Calibration

    @abstractmethod
    def fit_inverse_temperature(
        self, scores: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """The factor on the scores under which the link best explains these labels."""

    @abstractmethod
    def modest_inverse_temperature(self, scores: np.ndarray) -> float:
        """A factor for when no label can be held out."""

    @abstractmethod
    def assurance(
        self, probabilities: np.ndarray, values: np.ndarray, weights: np.ndarray, unseen: np.ndarray
    ) -> Assurance:
        """From held-out labels, of which the `unseen` had no other of their stratum in the fit."""

    def assured(self, assurance: Assurance) -> Self:
        """The target that decides as held-out labels advise."""
        return self

    # Metrics and output

    @abstractmethod
    def merit_name(self, values: np.ndarray) -> str:
        """The key, among the `metrics`, of the figure by which models compare on such labels."""

    @abstractmethod
    def merit(self, scores: np.ndarray, values: np.ndarray) -> float:
        """That figure, from scores. It is at most 1, and higher is better."""

    def merits(self, scores: np.ndarray, values: np.ndarray) -> dict[str, float]:
        """All the figures for a table of candidates."""
        return {self.merit_name(values): self.merit(scores, values)}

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
    def tally(self, probabilities: np.ndarray, given: Given) -> tuple[np.ndarray, np.ndarray]:
        """For each of the given names, how many nodes were given it, and how many others get it."""

    @abstractmethod
    def output_columns(
        self, probabilities: np.ndarray, given: Given, wanted: Columns
    ) -> dict[str, np.ndarray]:
        """The columns that follow `id`, for all nodes. One of whole numbers may be masked."""

    # Saving

    def state(self) -> dict[str, Any]:
        """What it learned of the labels beside their `classes`, as keywords for `restore`."""
        return {}

    @classmethod
    @abstractmethod
    def restore(cls, classes: Sequence[str], **state: Any) -> Self: ...


def known_mask(given: Given, size: int) -> np.ndarray:
    known = np.zeros(size, bool)
    known[given.rows] = True
    return known


def joined(names: np.ndarray, rows: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """For each of so many nodes, its `values` by name in one text. The `rows` rise."""
    firsts = np.diff(rows, prepend=-1) > 0
    pieces = np.where(firsts, names[values], (" | " + names)[values])
    texts = np.full(size, "", object)
    if len(rows):
        texts[rows[firsts]] = np.add.reduceat(pieces, np.flatnonzero(firsts))
    return texts
