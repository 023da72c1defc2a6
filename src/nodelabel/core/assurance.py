"""What held-out labels let a model promise. It is saved with the model."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from nodelabel.core.coverage import plausible_from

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
        return Assurance(class_shares=self.class_shares, leads_by_class=self.leads_by_class)

    @classmethod
    def within(cls, state: dict[str, Any]) -> "Assurance":
        """From a part of a saved model, which has the fields under their names, or only one."""
        return cls(**{one.name: state[one.name] for one in fields(cls) if one.name in state})


def _has_enough(conformity: np.ndarray, coverage: float) -> bool:
    return round((1 - coverage) * (len(conformity) + 1), 6) >= _FEWEST_BELOW
