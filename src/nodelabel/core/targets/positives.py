"""Some nodes that are known to be of a class, and none that is known not to be."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from nodelabel.core.assurance import Assurance, evenly
from nodelabel.core.metrics import Z_90, is_beyond_chance, wilson_interval
from nodelabel.core.ranking import ranks_in_words, ranks_of
from nodelabel.core.targets.base import Columns, Given, known_mask
from nodelabel.core.targets.indicators import Indicators, shares_of

_MOST_POSITIVES = 2000  # which pin the recall at any rank well enough


class Positives(Indicators):
    """Every node is fitted, as a known positive or as one of the rest.

    If the known ones are typical of all, that ranks the others rightly (Elkan and Noto 2008). It
    does not tell how many there are, so no probability comes out. A hidden positive joins the
    rest, just as the ones that are sought have.
    """

    task = "positive"
    in_words = "a ranking from positives only"
    top: int | None = None  # how many nodes are flagged

    @classmethod
    def of(cls, classes: Sequence[str], positives: int, size: int) -> Self:
        return cls(classes, shares_of(np.array([positives]), size))

    def flagging(self, top: int | None) -> Self:
        target = copy(self)
        target.top = top
        return target

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return np.asarray(labels == self.classes[0])[:, None]

    def decode(self, probabilities: np.ndarray) -> np.ndarray:
        """How many times as likely as an average node each is to be positive."""
        return np.asarray(probabilities[:, 0] / self.means[0])

    def strata(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0].astype(int)

    def are_given(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0]

    def hiding(self, values: np.ndarray, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.ones(len(values), bool), values & ~hidden[:, None]

    def sampling_keys(self, keys: Any, values: Any) -> Any:
        """The positives come first, until they are half of a sample."""
        return np.where(values[:, 0], keys * self.means[0] / (1 - self.means[0]), keys)

    def masses(self, values: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        return self.matrix(values, columns)

    def totals(self, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positives nearby count in full. The other neighbours are no evidence against."""
        return masses, np.ones((len(masses), 1), np.float32)

    def assurance(
        self, probabilities: np.ndarray, values: np.ndarray, weights: np.ndarray, unseen: np.ndarray
    ) -> Assurance:
        depths = self.depths(probabilities, values)
        return Assurance(depths=evenly(depths, np.ones(len(depths)), _MOST_POSITIVES))

    def depths(self, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each positive, the share of the other nodes that ranks above it. Ties count half."""
        others, positives = np.sort(scores[~values]), scores[values]
        below = sum(others.searchsorted(positives, side) for side in ("left", "right")) / 2
        return np.asarray(1 - below / max(len(others), 1))

    def merit_name(self, values: np.ndarray) -> str:
        return "roc_auc"

    def merit(self, scores: np.ndarray, values: np.ndarray) -> float:
        return float(1 - self.depths(scores, values).mean())

    def beats(self, scores: np.ndarray, others: np.ndarray, values: np.ndarray) -> bool:
        return is_beyond_chance(self.depths(others, values) - self.depths(scores, values))

    def metrics(
        self,
        probabilities: np.ndarray,
        values: np.ndarray,
        weights: np.ndarray | None = None,
        predicted_count: int = 0,
    ) -> dict[str, Any]:
        depths = self.depths(probabilities, values)
        count = predicted_count or int((~values).sum())
        roc_auc, error = 1 - depths.mean(), Z_90 * depths.std() / len(depths) ** 0.5
        recalls = {rank: float(np.mean(depths * count < rank)) for rank in ranks_in_words(count)}
        return {
            "positive": str(self.classes[0]),
            "roc_auc": float(roc_auc),
            "interval": [max(float(roc_auc - error), 0), min(float(roc_auc + error), 1)],
            "by_rank": [
                {"rank": rank, "recall": recall, "interval": wilson_interval(recall, len(depths))}
                for rank, recall in (recalls | {count: 1.0}).items()
            ],
        }

    def tally(self, probabilities: np.ndarray, given: Given) -> tuple[np.ndarray, np.ndarray]:
        flagged = min(self.top or 0, len(probabilities) - len(given.rows))
        return np.array([len(given.rows)]), np.array([flagged])

    def output_columns(
        self, probabilities: np.ndarray, given: Given, wanted: Columns
    ) -> dict[str, np.ndarray]:
        known = known_mask(given, len(probabilities))
        score = self.decode(probabilities.astype(np.float64))
        ranks = ranks_of(score, last=given.rows)
        columns = {}
        if self.top is not None:
            names = np.array([None, self.classes[0]], object)
            columns["label"] = names[(known | (ranks <= self.top)).astype(int)]
        return columns | {
            "score": np.where(known, np.nan, score.astype(np.float32).astype(float)),
            "rank": np.ma.masked_array(ranks, known),
            "known": known,
        }
