"""A number for each node."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from nodelabel.core.assurance import Assurance, evenly
from nodelabel.core.coverage import DEFAULT_COVERAGE, conformal_ends
from nodelabel.core.metrics import effective_size, widened
from nodelabel.core.number_scale import NumberScale
from nodelabel.core.ranking import interval, resampled
from nodelabel.core.targets.base import Arithmetic, Columns, Given, known_mask
from nodelabel.core.targets.independent import Independent
from nodelabel.errors import InputError
from nodelabel.support.figures import in_digits

_STRATA = 5  # ranges of the labels, with as many in each
_MOST_LEVELS, _LABELS_A_LEVEL = 10, 200  # ranges of the predictions, each with its own residuals
_MOST_RESIDUALS = 2000  # of a level, which pin its quantiles well enough
_SMEARED_POINTS, _SMEARED_RESIDUALS = 257, 200  # a mean is computed on a grid, and interpolated
_CLEARLY_LESS = 0.8  # of a squared error
_FLATTEST, _STEEPEST = 1e-3, 20  # factors on the scores
_LEAST_VARIANCE = 1e-6  # of residuals, on the standard scale
_FEWEST_IN_ANOTHER_UNIT = 5  # labels; fewer may all be typing errors
_DIGITS = 6  # of the labels' spread, that the output keeps


class Regression(Independent):
    """A value is the number itself. Its `matrix` and its score are on a standard `scale`.

    The residuals of held-out labels give the intervals (split conformal prediction), separately
    for low and high predictions. On a compressed scale, they also turn the middle of what a node
    may have into its mean (the smearing of Duan 1983), so that sums come out right.
    """

    task = "regression"
    in_words = "a number"

    def __init__(self, scale: NumberScale) -> None:
        self.scale = scale
        self.classes = np.empty(0, object)
        self.means = self.offsets = np.zeros(1)
        self.coverage = DEFAULT_COVERAGE
        self._assurance = Assurance()

    def covering(self, coverage: float) -> Self:
        target = copy(self)
        target.coverage = coverage
        return target

    def assured(self, assurance: Assurance) -> Self:
        target = copy(self)
        target._assurance = assurance
        return target

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(np.float64)

    def decode(self, probabilities: np.ndarray) -> np.ndarray:
        """On a compressed scale, none passes the labels: a small error would grow huge there."""
        raw = probabilities[:, 0]
        if not (self._assurance.smeared and len(raw)):
            return self.scale.original(self._middles(raw), beyond=0)
        labels = self.scale.standard(np.array([self.scale.least, self.scale.most]))
        grid = np.linspace(labels[0] - 1, labels[1] + 1, _SMEARED_POINTS)
        shares = (np.arange(_SMEARED_RESIDUALS) + 0.5) / _SMEARED_RESIDUALS
        residuals = self._at(grid, lambda own: np.quantile(own, shares))
        means = self.scale.original(self._middles(grid)[:, None] + residuals, beyond=0).mean(1)
        return np.asarray(np.interp(raw, grid, np.maximum.accumulate(means)))

    def ends(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each node's interval. They are NaN if too few labels were held out to promise one."""
        raw = probabilities[:, 0]
        offsets = self._at(raw, lambda own: conformal_ends(own, self.coverage))
        low, high = self.scale.original(self._middles(raw)[:, None] + offsets).T
        predicted = self.decode(probabilities)
        return np.minimum(low, predicted), np.maximum(high, predicted)

    def _middles(self, raw: np.ndarray) -> np.ndarray:
        """None lies so far beyond the labels that its whole interval has the wrong sign."""
        return raw.astype(np.float64).clip(*self.scale.signed_range)

    def _at(self, raw: np.ndarray, figures: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Some figures of the residuals near each prediction: from level to level, or of all."""
        levels, by_level = self._assurance.levels, self._assurance.residuals_by_level
        table = np.array(list(map(figures, by_level)))
        if not table.size or np.isnan(table).any():
            pooled = figures(np.sort(np.concatenate([np.empty(0), *by_level])))
            return np.broadcast_to(pooled, (len(raw), len(pooled)))
        return np.column_stack([np.interp(raw, levels, column) for column in table.T])

    def matrix(self, values: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        return self.scale.bounded(values).astype(np.float32)[:, None]

    def count(self, values: np.ndarray) -> np.ndarray:
        return np.array([self.scale.bounded(values).sum()])

    def strata(self, values: np.ndarray) -> np.ndarray:
        return _ranges(values, min(_STRATA, len(values) // 2)) if len(values) else np.empty(0, int)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return scores.copy()

    def scores_of(self, probabilities: np.ndarray, floor: float) -> np.ndarray:
        return probabilities

    def losses(self, probabilities: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.asarray((probabilities[:, 0] - self.scale.bounded(values)) ** 2 / 2)

    def dispersion(self, scores: np.ndarray, values: np.ndarray) -> float:
        return max(2 * float(self.losses(scores, values).mean()), _LEAST_VARIANCE)

    def in_engine(self, engine: Arithmetic, values: Any, weights: Any) -> tuple[Any, Any]:
        return engine.rows(self.matrix(values)), float(weights.mean())

    @staticmethod
    def loss_gradient(engine: Arithmetic, scores: Any, values: Any, weights: Any) -> Any:
        return engine.combine(weights, scores, -weights, values)

    def fit_inverse_temperature(
        self, scores: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """By least squares."""
        weighted = scores[:, 0].astype(np.float64) * (1 if weights is None else weights)
        slope = weighted @ self.scale.bounded(values) / max(weighted @ scores[:, 0], 1e-30)
        return float(np.clip(slope, _FLATTEST, _STEEPEST))

    def assurance(
        self, probabilities: np.ndarray, values: np.ndarray, weights: np.ndarray, unseen: np.ndarray
    ) -> Assurance:
        raw = probabilities[:, 0].astype(np.float64)
        residuals = self.scale.bounded(values) - self._middles(raw)
        count = int(np.clip(effective_size(weights) // _LABELS_A_LEVEL, 1, _MOST_LEVELS))
        ranges = _ranges(raw, count)
        levels = [ranges == level for level in np.unique(ranges)]
        smeared = Assurance(
            levels=np.array([np.median(raw[rows]) for rows in levels]),
            residuals_by_level=[
                evenly(residuals[rows], weights[rows], _MOST_RESIDUALS) for rows in levels
            ],
            smeared=bool(self.scale.knee),
        )
        # Smearing overshoots where the noise is the same for small and large numbers.
        plain = smeared.without_smearing()
        errors = [self.assured(one).decode(probabilities) - values for one in (plain, smeared)]
        weights = weights * ~self.scale.are_strays(values)
        is_better = weights @ errors[0] ** 2 < _CLEARLY_LESS * (weights @ errors[1] ** 2)
        return plain if is_better else smeared

    def merit_name(self, values: np.ndarray) -> str:
        return "r2"

    def merit(self, scores: np.ndarray, values: np.ndarray) -> float:
        """On the standard scale, where a few huge numbers do not decide it."""
        return _r2(scores[:, 0], self.scale.bounded(values), np.ones(len(values)))

    def metrics(
        self,
        probabilities: np.ndarray,
        values: np.ndarray,
        weights: np.ndarray | None = None,
        predicted_count: int = 0,
    ) -> dict[str, Any]:
        weights = ~self.scale.are_strays(values) * (1.0 if weights is None else weights)
        predicted, (low, high) = self.decode(probabilities), self.ends(probabilities)
        r2, has_ends = _r2(predicted, values, weights), not np.isnan(low).any()
        ends = interval([_r2(predicted, values, draw) for draw in resampled(weights)])

        def mean(numbers: np.ndarray) -> float:
            return float(np.average(numbers, weights=weights))

        return {
            "r2": r2,
            "interval": widened(r2, ends, len(values), predicted_count, least=-np.inf),
            "mae": mean(np.abs(predicted - values)),
            "rmse": mean((predicted - values) ** 2) ** 0.5,
            "guessing_mae": mean(np.abs(values - np.median(values))),
            "coverage": mean((low <= values) & (values <= high)) if has_ends else None,
            "coverage_asked": self.coverage,
            "interval_width": mean(high - low) if has_ends else None,
            "compressed": bool(self.scale.knee),
        }

    def notes_on(self, values: np.ndarray) -> list[str]:
        """Of known labels that are unlike those of training. It refuses if most of them are."""
        strays = values[self.scale.are_strays(values)]
        if not len(strays):
            return []
        usual = f"{in_digits(self.scale.least)} to {in_digits(self.scale.most)}"
        farthest = in_digits(strays[np.abs(strays - self.scale.least).argmax()])
        if 2 * len(strays) > len(values) >= _FEWEST_IN_ANOTHER_UNIT:
            raise InputError(
                f"Most known labels, such as {farthest}, lie far from those that the model was "
                f"trained on, which run from {usual}. Give them in the same unit, or train again."
            )
        return [
            f"{len(strays):,} of the known labels, such as {farthest}, lay far beyond the usual "
            f"{usual}. They are kept in the output, but count as little more than that in the fit, "
            "and not in any figure. Check them for typing errors (and see --unknown)."
        ]

    def tally(self, probabilities: np.ndarray, given: Given) -> tuple[np.ndarray, np.ndarray]:
        return np.empty(0, int), np.empty(0, int)

    def output_columns(
        self, probabilities: np.ndarray, given: Given, wanted: Columns
    ) -> dict[str, np.ndarray]:
        spread = self.scale.deviation * (self.scale.knee or 1)
        decimals = _DIGITS - 1 - math.floor(math.log10(spread))
        numbers = self.decode(probabilities), *self.ends(probabilities)
        columns = {}
        for name, column in zip(("label", "low", "high"), numbers, strict=True):
            columns[name] = column.round(decimals) + 0.0  # which makes 0 of -0
            columns[name][given.rows] = given.values
        return columns | {"known": known_mask(given, len(probabilities))}

    def state(self) -> dict[str, Any]:
        return vars(self.scale)

    @classmethod
    def restore(cls, classes: Sequence[str], **state: Any) -> Self:
        return cls(NumberScale(**state))


def _ranges(numbers: np.ndarray, count: int) -> np.ndarray:
    """Which of at most so many equally full ranges each is in. Equal numbers stay together."""
    edges = np.quantile(numbers, np.arange(1, count) / count, method="lower")
    return np.unique(np.searchsorted(edges, numbers), return_inverse=True)[1]


def _r2(predicted: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
    """Without BLAS, whose threads cost a bootstrap more than they gain."""
    total = (weights * (truth - (weights * truth).sum() / weights.sum()) ** 2).sum()
    return float(1 - (weights * (predicted - truth) ** 2).sum() / total) if total else 0.0
