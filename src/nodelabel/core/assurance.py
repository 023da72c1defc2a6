"""What held-out labels let a model promise. It is saved with the model."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from nodelabel.core.coverage import plausible_from
from nodelabel.core.metrics import effective_size

_FEWEST_BELOW = 3  # labels of a class under its threshold; with fewer, it would be mere noise


def _nothing() -> np.ndarray:
    return np.empty(0)


@dataclass(frozen=True)
class Assurance:
    """Each array of labels is in rising order, and all its labels weigh alike."""

    # The highest threshold under which each true label is plausible; none if nothing is promised.
    conformity: np.ndarray = field(default_factory=_nothing)
    conformity_by_class: list[np.ndarray] = field(default_factory=list)
    class_shares: np.ndarray = field(default_factory=_nothing)  # among the predicted nodes
    leads_by_class: list[np.ndarray] = field(default_factory=list)  # of the second of two classes

    threshold: float = 0.5  # from which a node gets each of several labels
    depths: np.ndarray = field(default_factory=_nothing)  # of hidden positives in their ranking
    # For a number: some predictions, and the residuals near each, on the standard scale.
    levels: np.ndarray = field(default_factory=_nothing)
    residuals_by_level: list[np.ndarray] = field(default_factory=list)
    smeared: bool = False  # whether they shift a prediction to the mean of what a node may have

    def thresholds(self, coverage: float, width: int) -> np.ndarray:
        """For each class, the probability from which it is plausible.

        A class with enough labels has its own. The rest share one, so coverage holds overall too.
        """
        overall = plausible_from(self.conformity, coverage)
        thresholds = np.full(width, overall)
        enough = np.array([_has_enough(own, coverage) for own in self.conformity_by_class], bool)
        if not (overall and enough.any()):
            return thresholds
        rest = [own for own, has in zip(self.conformity_by_class, enough, strict=True) if not has]
        pooled = np.sort(np.concatenate([_nothing(), *rest]))
        thresholds[:] = min(plausible_from(pooled, coverage) or overall, overall)
        for value in np.flatnonzero(enough):
            thresholds[value] = plausible_from(self.conformity_by_class[value], coverage)
        return thresholds

    def without_coverage(self) -> "Assurance":
        """For classes. Intervals are still given, as none at all would tell less."""
        return replace(self, conformity=_nothing(), conformity_by_class=[])

    def without_smearing(self) -> "Assurance":
        return replace(self, smeared=False)

    @classmethod
    def within(cls, state: dict[str, Any]) -> "Assurance":
        """From a part of a saved model, which has the fields under their names, or only one."""
        return cls(**{one.name: state[one.name] for one in fields(cls) if one.name in state})


def evenly(values: np.ndarray, weights: np.ndarray, most: float = np.inf) -> np.ndarray:
    """Weighted values as so many equal ones as they are worth, in rising order."""
    if not weights.any():
        return np.empty(0)
    order = np.argsort(values, kind="stable")
    cumulative = np.cumsum(weights[order]) / weights.sum()
    count = round(min(effective_size(weights), most))
    quantiles = (np.arange(count) + 0.5) / count  # the middles of so many equal parts
    return np.asarray(values[order][cumulative.searchsorted(quantiles)])


def _has_enough(conformity: np.ndarray, coverage: float) -> bool:
    return round((1 - coverage) * (len(conformity) + 1), 6) >= _FEWEST_BELOW
