"""One of two classes for each node. If one of them is rare, what counts is who comes first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nodelabel.core.metrics import widened
from nodelabel.core.ranking import Ranking, interval, ranks_in_words, ranks_of, resampled
from nodelabel.core.targets.base import PROBABILITY_DECIMALS, Columns, Given
from nodelabel.core.targets.multiclass import Multiclass, lead

AVERAGE_PRECISION = "average_precision"
_RARE = 0.25  # of the labels; below that, never predicting a class costs little accuracy
_FEWEST_AT_A_RANK = 20  # labels from which a precision is taken, however high the rank


@dataclass(frozen=True)
class Flagging:
    """Which class is sought, and who gets it. Without a `cut`, the likelier class wins."""

    positive: int
    cut: float | None = None  # the least `lead` of a node that is flagged
    top: int | None = None  # how many are, where ties at the cut would make it more


def rarer(counts: np.ndarray, classes: Sequence[Any] | np.ndarray) -> int:
    """Of two that are equally common, the later in the alphabet, as yes, true and 1 are."""
    return int(counts.argmin() if counts[0] != counts[1] else str(classes[1]) > str(classes[0]))


class Binary(Multiclass):
    """It is fitted as any classes are. With `flagging`, its output also ranks the nodes."""

    def __init__(
        self,
        classes: np.ndarray | Sequence[str],
        shares: np.ndarray | None = None,
        flagging: Flagging | None = None,
    ) -> None:
        super().__init__(classes, shares)
        self.flagging = flagging

    def predicted(self, probabilities: np.ndarray) -> np.ndarray:
        if self.flagging is None or self.flagging.cut is None:
            return super().predicted(probabilities)
        positive = self.flagging.positive
        return np.where(lead(probabilities, positive) >= self.flagging.cut, positive, 1 - positive)

    def decided(self, probabilities: np.ndarray, given: Given) -> np.ndarray:
        if self.flagging is None or self.flagging.top is None:
            return super().decided(probabilities, given)
        positive = self.flagging.positive
        flagged = self._ranks(probabilities, given) <= self.flagging.top
        values = np.where(flagged, positive, 1 - positive)
        values[given.rows] = given.values
        return values

    def merit_name(self, values: np.ndarray) -> str:
        is_rare = 0 < self.count(values).min() < _RARE * len(values)
        return AVERAGE_PRECISION if is_rare else super().merit_name(values)

    def merit(self, scores: np.ndarray, values: np.ndarray) -> float:
        if self.merit_name(values) != AVERAGE_PRECISION:
            return super().merit(scores, values)
        return self.ranking(scores, values, self._rarer(values)).average_precision()

    def beats(self, scores: np.ndarray, others: np.ndarray, values: np.ndarray) -> bool:
        if self.merit_name(values) != AVERAGE_PRECISION:
            return super().beats(scores, others, values)
        one, other = (self.ranking(own, values, self._rarer(values)) for own in (scores, others))
        draws = resampled(np.ones(len(values)))
        gains = [one.average_precision(draw) - other.average_precision(draw) for draw in draws]
        return interval(gains)[0] > 0

    def ranking(self, scores: np.ndarray, values: np.ndarray, positive: int) -> Ranking:
        return Ranking(lead(scores, positive), values == positive)

    def positive(self, values: np.ndarray) -> int:
        return self.flagging.positive if self.flagging else self._rarer(values)

    def metrics(
        self,
        probabilities: np.ndarray,
        values: np.ndarray,
        weights: np.ndarray | None = None,
        predicted_count: int = 0,
    ) -> dict[str, Any]:
        figures = super().metrics(probabilities, values, weights)
        weights = np.ones(len(values)) if weights is None else weights
        positive = self.positive(values)
        ranking = self.ranking(probabilities, values, positive)
        found = ranking.average_precision(weights)
        ends = interval([ranking.average_precision(draw) for draw in resampled(weights)])
        return figures | {
            "positive": str(self.classes[positive]),
            "positive_share": float(np.average(values == positive, weights=weights)),
            AVERAGE_PRECISION: found,
            "average_precision_interval": widened(found, ends, len(values), predicted_count),
            "roc_auc": ranking.roc_auc(weights),
            "by_rank": _by_rank(ranking, weights, predicted_count or len(values)),
        }

    def output_columns(
        self, probabilities: np.ndarray, given: Given, wanted: Columns
    ) -> dict[str, Any]:
        columns = super().output_columns(probabilities, given, wanted)
        if self.flagging is None:
            return columns
        positive = self.flagging.positive
        score = self.posterior(probabilities)[:, positive].astype(np.float64)
        score[given.rows] = given.values == positive
        ranks = np.ma.masked_array(self._ranks(probabilities, given), columns["known"])
        always = {name: columns.pop(name) for name in ("label", "confidence", "known")}
        return always | {"score": score.round(PROBABILITY_DECIMALS), "rank": ranks} | columns

    def _rarer(self, values: np.ndarray) -> int:
        return rarer(self.count(values), self.classes)

    def _ranks(self, probabilities: np.ndarray, given: Given) -> np.ndarray:
        """From 1, with the nodes whose label was given last."""
        assert self.flagging is not None
        return ranks_of(lead(probabilities, self.flagging.positive), last=given.rows)


def _by_rank(ranking: Ranking, weights: np.ndarray, count: int) -> list[dict[str, Any]]:
    """What the first so many of `count` nodes hold, going by the same share of the labels."""
    hits, taken = (np.r_[0, sums] for sums in ranking.counts(weights))
    rows = []
    for rank in [*ranks_in_words(count), count]:
        share = min(max(rank / count, _FEWEST_AT_A_RANK / len(weights)), 1)
        precision = float(np.interp(share * taken[-1], taken, hits) / (share * taken[-1]))
        recall = precision * rank / count * taken[-1] / max(hits[-1], 1e-30)
        rows.append({"rank": rank, "precision": precision, "recall": min(float(recall), 1)})
    return rows
