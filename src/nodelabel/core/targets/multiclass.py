"""One class for each node."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from nodelabel.core.assurance import Assurance, evenly
from nodelabel.core.calibration import (
    fall_back_on_prior,
    fit_inverse_temperature,
    modest_inverse_temperature,
    softmax,
)
from nodelabel.core.coverage import plausible
from nodelabel.core.metrics import (
    Z_90,
    calibration_error,
    class_metrics,
    effective_size,
    wilson_interval,
)
from nodelabel.core.targets.base import (
    CONFIDENCE_DECIMALS,
    PROBABILITY_DECIMALS,
    Arithmetic,
    Columns,
    Given,
    Target,
    joined,
    known_mask,
)
from nodelabel.errors import InputError

MOST_CLASSES = 10_000  # every node gets a score for each
_MOST_LEADS = 2000  # of a class, which pin its recall at any cut well enough


def classes_in(labels: np.ndarray) -> np.ndarray:
    """The sorted classes of a user's known labels."""
    if labels.dtype.kind in "fc":
        whole = np.isfinite(labels) & (labels == labels.real.round())
        if not whole.all():
            raise InputError("Unknown label type: y holds continuous values, and not classes.")
    try:
        classes = np.unique(labels)
    except TypeError as error:
        raise InputError(f"Unknown label type: y mixes types ({error}).") from error
    if len(classes) < 2:
        found = "only one class" if len(classes) else "no labels"
        raise InputError(
            f"y holds {found}; two classes are needed. (-1, None and NaN mean unknown.)"
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(f"y holds {len(classes):,} classes; the limit is {MOST_CLASSES:,}.")
    return classes


class Multiclass(Target):
    """A value is a position in `classes`. The link is a softmax, and the loss its cross-entropy.

    A model that weighs all classes equally predicts as if they were equally common. Given their
    true `shares`, its labels stand, and their confidence and probabilities are put right.
    """

    task = "multiclass"
    in_words = "one class a node"
    exclusive = True

    def __init__(
        self, classes: np.ndarray | Sequence[str], shares: np.ndarray | None = None
    ) -> None:
        self.shares = shares
        self.classes = classes if isinstance(classes, np.ndarray) else np.array(classes, object)

    @property
    def width(self) -> int:
        return len(self.classes)

    def encode(self, labels: np.ndarray) -> np.ndarray:
        order = np.argsort(self.classes)
        try:
            ranks = np.searchsorted(self.classes, labels, sorter=order)
            values = order[ranks.clip(max=self.width - 1)]
            strange = self.classes[values] != labels
        except TypeError:
            strange = np.ones(len(labels), bool)
        if strange.any():
            raise InputError(f"y holds {labels[strange][0]}, which is not a class of the model.")
        return values

    def decode(self, probabilities: np.ndarray) -> np.ndarray:
        return self.classes[self.predicted(probabilities)]

    def matrix(self, values: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        if columns is not None:
            return (values[:, None] == columns).astype(np.float32)
        one_hot = np.zeros((len(values), self.width), np.float32)
        one_hot[np.arange(len(values)), values] = 1
        return one_hot

    def count(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(values, minlength=self.width)

    def strata(self, values: np.ndarray) -> np.ndarray:
        return values

    def commonest(self, frequencies: np.ndarray, most: int) -> np.ndarray:
        columns = super().commonest(frequencies, most)
        return columns[-1:] if self.width == 2 else columns

    def masses(self, values: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        return self.matrix(values, columns)

    def totals(self, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return masses, np.einsum("ij->i", masses)[:, None]

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores)

    def link(self, engine: Arithmetic, scores: Any, inverse_temperature: float = 1) -> Any:
        return engine.softmax(scores, inverse_temperature)

    def scores_of(self, probabilities: np.ndarray, floor: float) -> np.ndarray:
        return np.log(probabilities + float(floor))

    def scores_of_fitted(self, fitted: Any) -> Any:
        """As they are, since a temperature calibrates them better than a logarithm would."""
        return fitted

    def votes(self, scores: np.ndarray, floor: float) -> np.ndarray:
        """With the floor, no one model can rule a class out."""
        return self.scores_of(softmax(scores), floor)

    def or_prior(self, probabilities: np.ndarray, prior: np.ndarray) -> np.ndarray:
        return fall_back_on_prior(probabilities, prior)

    def loss(self, probabilities: np.ndarray, values: np.ndarray, weights: np.ndarray) -> float:
        return -float(weights @ np.log(_of_own_class(probabilities, values) + 1e-300))

    def in_engine(self, engine: Arithmetic, values: Any, weights: Any) -> tuple[Any, Any]:
        return engine.vector(values), engine.vector(weights)

    @staticmethod
    def loss_gradient(engine: Arithmetic, scores: Any, values: Any, weights: Any) -> Any:
        return engine.loss_gradient(scores, values, weights)

    def fit_inverse_temperature(
        self, scores: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        return fit_inverse_temperature(scores, values, weights)

    def modest_inverse_temperature(self, scores: np.ndarray) -> float:
        return modest_inverse_temperature(scores)

    def assurance(
        self, probabilities: np.ndarray, values: np.ndarray, weights: np.ndarray, unseen: np.ndarray
    ) -> Assurance:
        by_class = np.split(np.argsort(values, kind="stable"), np.cumsum(self.count(values))[:-1])
        conformity = self.conformity(probabilities, values)
        conformity[unseen] = 0  # these stand for the nodes whose class has no label at all
        leads = []
        if self.width == 2:
            every = lead(probabilities, positive=1)
            leads = [evenly(every[rows], weights[rows], _MOST_LEADS) for rows in by_class]
        # Half a label is added, as a class may have had none held out.
        totals = np.bincount(values, weights / weights.mean(), self.width) + 0.5
        return Assurance(
            conformity=evenly(conformity, weights),
            conformity_by_class=[evenly(conformity[rows], weights[rows]) for rows in by_class],
            class_shares=totals / totals.sum(),
            leads_by_class=leads,
        )

    def conformity(self, probabilities: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The highest threshold under which each label is plausible."""
        conformity = _of_own_class(probabilities, values).clip(np.finfo(np.float32).tiny)
        conformity[self.is_right(probabilities, values)] = 1  # the likeliest is always plausible
        return conformity

    def is_right(self, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Which labels these scores, or probabilities, predict."""
        return np.asarray(self.predicted(scores) == values)

    def predicted(self, probabilities: np.ndarray) -> np.ndarray:
        return np.asarray(probabilities.argmax(1))

    def posterior(self, probabilities: np.ndarray) -> np.ndarray:
        """Each class's chance of being the true one."""
        if self.shares is None:
            return probabilities
        joint = probabilities * self.shares.astype(probabilities.dtype)
        return np.asarray(joint / joint.sum(1, keepdims=True))

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """The chance that each prediction is right."""
        return _of_own_class(self.posterior(probabilities), self.predicted(probabilities))

    def merit_name(self, values: np.ndarray) -> str:
        return "accuracy"

    def merit(self, scores: np.ndarray, values: np.ndarray) -> float:
        return float(self.is_right(scores, values).mean())

    def merits(self, scores: np.ndarray, values: np.ndarray) -> dict[str, float]:
        accuracy = float(self.is_right(scores, values).mean())
        return {"accuracy": accuracy} | super().merits(scores, values)

    def beats(self, scores: np.ndarray, others: np.ndarray, values: np.ndarray) -> bool:
        """By McNemar's test."""
        right, others_right = self.is_right(scores, values), self.is_right(others, values)
        gained, lost = int((right & ~others_right).sum()), int((others_right & ~right).sum())
        return gained - lost > Z_90 * math.sqrt(gained + lost)

    def metrics(
        self,
        probabilities: np.ndarray,
        values: np.ndarray,
        weights: np.ndarray | None = None,
        predicted_count: int = 0,
    ) -> dict[str, Any]:
        """As shares. `classes` has the figures of each class, in their order."""
        weights = np.ones(len(values)) if weights is None else weights
        right = self.is_right(probabilities, values)
        members = np.bincount(values, weights, self.width)
        guesses = np.bincount(self.predicted(probabilities), weights, self.width)
        hits = np.bincount(values, weights * right, self.width)
        squares = np.bincount(values, weights**2, self.width)
        accuracy = float(np.average(right, weights=weights))
        present = members > 0
        return {
            "accuracy": accuracy,
            "interval": wilson_interval(accuracy, effective_size(weights)),
            "macro_f1": float((2 * hits[present] / (members + guesses)[present]).mean()),
            "commonest_class": float(members.max() / members.sum()),
            "calibration_error": calibration_error(self.confidence(probabilities), right, weights),
            "classes": [
                class_metrics(*sums) for sums in np.c_[members, guesses, hits, squares].tolist()
            ],
        }

    def decided(self, probabilities: np.ndarray, given: Given) -> np.ndarray:
        """The value of every node in the output. A given label stands as it is."""
        values = self.predicted(probabilities)
        values[given.rows] = given.values
        return values

    def tally(self, probabilities: np.ndarray, given: Given) -> tuple[np.ndarray, np.ndarray]:
        known = np.bincount(given.values, minlength=len(given.names))
        return known, np.bincount(self.decided(probabilities, given), minlength=len(known)) - known

    def output_columns(
        self, probabilities: np.ndarray, given: Given, wanted: Columns
    ) -> dict[str, np.ndarray]:
        values, posterior = self.decided(probabilities, given), self.posterior(probabilities)
        known = known_mask(given, len(probabilities))
        confidence = _of_own_class(posterior, np.where(known, 0, values)).astype(np.float64)
        confidence[known] = 1
        labels = np.array(given.names, object)[values]
        columns = {
            "label": labels,
            "confidence": confidence.round(CONFIDENCE_DECIMALS),
            "known": known,
        }
        if wanted.thresholds is not None:
            listed = self._plausible(probabilities, wanted.thresholds, np.where(known, 0, values))
            columns["plausible"] = np.where(known, labels, listed)
        if wanted.probabilities:
            for value in np.argsort(self.classes):
                column = np.where(known, values == value, posterior[:, value])
                column = column.astype(np.float64).round(PROBABILITY_DECIMALS)
                columns[f"p_{self.classes[value]}"] = column
        return columns

    @classmethod
    def restore(cls, classes: Sequence[str], **state: Any) -> Self:
        return cls(classes)

    def _plausible(
        self, probabilities: np.ndarray, thresholds: np.ndarray, predicted: np.ndarray
    ) -> np.ndarray:
        """Each node's plausible labels as text: the predicted one, and then the likeliest first."""
        mask = plausible(probabilities, thresholds)
        mask[np.arange(len(mask)), predicted] = True
        rows, values = np.nonzero(mask)
        values = values[np.lexsort((-probabilities[rows, values], values != predicted[rows], rows))]
        return joined(self.classes, rows, values, len(mask))


def lead(scores: np.ndarray, positive: int) -> np.ndarray:
    """How far one of two classes' score or probability is ahead. Nodes are ranked by this."""
    return scores[:, positive].astype(np.float64) - scores[:, 1 - positive]


def _of_own_class(probabilities: np.ndarray, values: np.ndarray) -> np.ndarray:
    return probabilities[np.arange(len(values)), values]
