"""Any number of labels for each node."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from nodelabel.core.assurance import Assurance
from nodelabel.core.metrics import calibration_error, class_metrics, widened
from nodelabel.core.ranking import interval, resampled
from nodelabel.core.targets.base import (
    CONFIDENCE_DECIMALS,
    PROBABILITY_DECIMALS,
    Columns,
    Given,
    joined,
    known_mask,
)
from nodelabel.core.targets.indicators import Indicators, shares_of
from nodelabel.errors import InputError

_STEPS = 200  # of the thresholds that are tried, from 0 to 1
_FEW_EMPTY = 0.05  # of the labelled nodes; if no more have no label, every node gets one


class Multilabel(Indicators):
    """A node gets the labels whose probability reaches `threshold`.

    That is the one with the best micro-F1 on held-out labels. As the probabilities are calibrated,
    one serves all labels. If nodes are `never_empty`, each also gets its likeliest.
    """

    task = "multilabel"
    in_words = "several labels a node"

    def __init__(
        self, classes: np.ndarray | Sequence[str], means: np.ndarray, never_empty: bool
    ) -> None:
        super().__init__(classes, means)
        self.never_empty = never_empty
        self.threshold = 0.5

    @classmethod
    def of(cls, classes: np.ndarray | Sequence[str], values: np.ndarray) -> Self:
        means = shares_of(np.count_nonzero(values, axis=0), len(values))
        return cls(classes, means, never_empty=bool(values.any(1).mean() >= 1 - _FEW_EMPTY))

    def encode(self, labels: np.ndarray) -> np.ndarray:
        if labels.shape[1:] != (self.width,):
            raise InputError(f"y must have {self.width:,} columns, but has shape {labels.shape}.")
        return np.asarray(labels == 1)

    def decode(self, probabilities: np.ndarray) -> np.ndarray:
        return self.predicted(probabilities).astype(int)

    def strata(self, values: np.ndarray) -> np.ndarray:
        """A node's rarest label, or `width` if it has none."""
        rarest_first = np.argsort(self.means, kind="stable")
        rarest = rarest_first[values[:, rarest_first].argmax(1)]
        return np.where(values.any(1), rarest, self.width)

    def predicted(self, probabilities: np.ndarray) -> np.ndarray:
        return self._lifted(probabilities) >= self.threshold

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """The share of a node's predicted labels that is right; or the chance that it has none."""
        chosen = self.predicted(probabilities)
        counts = np.count_nonzero(chosen, axis=1)
        confidence = probabilities.sum(1, np.float64, where=chosen) / counts.clip(1)
        confidence[counts == 0] = (1 - probabilities[counts == 0]).prod(1)
        return np.asarray(confidence)

    def assurance(
        self, probabilities: np.ndarray, values: np.ndarray, weights: np.ndarray, unseen: np.ndarray
    ) -> Assurance:
        f1 = self._f1_by_threshold(probabilities, values, weights)
        best = np.flatnonzero(f1 == f1.max())  # the middle one lies farthest from any label
        return Assurance(threshold=float(best[len(best) // 2] + 1) / _STEPS)

    def assured(self, assurance: Assurance) -> Self:
        target = copy(self)
        target.threshold = assurance.threshold
        return target

    def merit_name(self, values: np.ndarray) -> str:
        return "micro_f1"

    def merit(self, scores: np.ndarray, values: np.ndarray) -> float:
        """At the best threshold."""
        weights = np.ones(len(values))
        return float(self._f1_by_threshold(self.probabilities(scores), values, weights).max())

    def metrics(
        self,
        probabilities: np.ndarray,
        values: np.ndarray,
        weights: np.ndarray | None = None,
        predicted_count: int = 0,
    ) -> dict[str, Any]:
        """As shares. `classes` has the figures of each label, in their order."""
        weights = np.ones(len(values)) if weights is None else weights
        chosen = self.predicted(probabilities)
        right = chosen & values
        node_hits, node_sizes = right.sum(1), chosen.sum(1) + values.sum(1)

        def micro_f1(weights: np.ndarray) -> float:
            return float(2 * (weights @ node_hits) / max(weights @ node_sizes, 1e-30))

        members, guesses, hits = (weights @ mask for mask in (values, chosen, right))
        f1, present = 2 * hits / (members + guesses).clip(1e-30), members > 0
        ends = interval(list(map(micro_f1, resampled(weights))))
        rows = np.nonzero(chosen)[0]
        sums = np.c_[members, guesses, hits, weights**2 @ values].tolist()
        return {
            "micro_f1": micro_f1(weights),
            "interval": widened(micro_f1(weights), ends, len(values), predicted_count),
            "macro_f1": float(f1[present].mean()) if present.any() else 0.0,
            "precision": float(hits.sum() / max(guesses.sum(), 1e-30)),
            "recall": float(hits.sum() / max(members.sum(), 1e-30)),
            "guessing": self.merit(np.zeros(values.shape, np.float32), values),
            "threshold": self.threshold,
            "calibration_error": calibration_error(
                probabilities[chosen], values[chosen], weights[rows]
            ),
            "classes": [
                class_metrics(*own) | {"f1": float(f1[label]) if present[label] else None}
                for label, own in enumerate(sums)
            ],
        }

    def tally(self, probabilities: np.ndarray, given: Given) -> tuple[np.ndarray, np.ndarray]:
        known = self.count(given.values)
        return known, self.count(self._decided(probabilities, given)) - known

    def output_columns(
        self, probabilities: np.ndarray, given: Given, wanted: Columns
    ) -> dict[str, np.ndarray]:
        size, names = len(probabilities), np.array(given.names, object)
        decided, known = self._decided(probabilities, given), known_mask(given, size)
        by_name = np.argsort(names)
        rows, places = np.nonzero(decided[:, by_name])
        confidence = np.where(known, 1, self.confidence(probabilities))
        columns = {
            "label": joined(names, rows, by_name[places], size),
            "confidence": confidence.round(CONFIDENCE_DECIMALS),
            "known": known,
        }
        for label in np.argsort(self.classes) if wanted.probabilities else []:
            column = np.where(known, decided[:, label], probabilities[:, label]).astype(np.float64)
            columns[f"p_{self.classes[label]}"] = column.round(PROBABILITY_DECIMALS)
        return columns

    def state(self) -> dict[str, Any]:
        return super().state() | {"never_empty": self.never_empty}

    @classmethod
    def restore(cls, classes: Sequence[str], **state: Any) -> Self:
        return cls(classes, state["means"], state["never_empty"])

    def _decided(self, probabilities: np.ndarray, given: Given) -> np.ndarray:
        """A mask of the given names for every node. Given labels stand as they are."""
        decided = np.zeros((len(probabilities), len(given.names)), bool)
        decided[:, : self.width] = self.predicted(probabilities)
        decided[given.rows] = given.values
        return decided

    def _lifted(self, probabilities: np.ndarray) -> np.ndarray:
        """With 1 for the labels that a node gets under any threshold."""
        if self.never_empty:
            probabilities = probabilities.copy()
            probabilities[np.arange(len(probabilities)), probabilities.argmax(1)] = 1
        return probabilities

    def _f1_by_threshold(
        self, probabilities: np.ndarray, values: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """For 1, 2 and so on up to `_STEPS`, over `_STEPS`."""
        steps = (self._lifted(probabilities) * _STEPS).astype(np.int16)
        weights = np.broadcast_to(weights[:, None], steps.shape)

        def reaching(cells: np.ndarray) -> np.ndarray:
            return np.bincount(steps[cells], weights[cells], _STEPS + 1)[::-1].cumsum()[::-1]

        hits, guesses = reaching(values), reaching(steps > 0)
        return np.asarray(2 * hits[1:] / (guesses[1:] + hits[0]).clip(1e-30))
