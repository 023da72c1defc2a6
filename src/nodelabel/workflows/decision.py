"""From probabilities to labels: which of two classes is sought, and who is flagged."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nodelabel.core.assurance import Assurance
from nodelabel.core.folds import FEWEST_HELD_OUT
from nodelabel.core.ranking import Ranking
from nodelabel.core.targets import Binary, Multiclass, Positives, Target
from nodelabel.core.targets.binary import Flagging, rarer
from nodelabel.core.targets.multiclass import lead
from nodelabel.errors import InputError
from nodelabel.support.settings import whole
from nodelabel.tables.labels import loose_key
from nodelabel.tables.table import shortlist

_ROUNDING = 1e-9  # by which a sum of weights may fall short
_SHORTFALL = 0.7  # of the recall asked for; if the model expects less, the cut does not carry over
_FEWEST_FLAGGED = 10  # held-out labels, for their precision to count


@dataclass(frozen=True)
class Decision:
    """A user's options, which a saved model remembers."""

    positive: str | None = None
    top: int | None = None
    precision: float | None = None
    recall: float | None = None

    def __post_init__(self) -> None:
        if len(self._rules) > 1:
            raise InputError(f"{' and '.join(self._rules)} each set who is flagged. Give one.")
        if self.top is not None:
            whole(1, 2**31).check("--top", self.top)
        for name, share in ("precision", self.precision), ("recall", self.recall):
            if share is not None and not 0 < share <= 1:
                raise InputError(f"--{name} must lie between 0 and 1, as 0.8 does, but is {share}.")

    @property
    def _rules(self) -> list[str]:
        names = "top", "precision", "recall"
        return [f"--{name}" for name in names if getattr(self, name) is not None]

    @property
    def needs_held_out(self) -> bool:
        return self.precision is not None or self.recall is not None

    def over(self, saved: "Decision") -> "Decision":
        """With the options of training where these are silent."""
        if self.positive is not None and loose_key(str(self.positive)) != loose_key(
            saved.positive or ""
        ):
            return self
        return replace(self if self._rules else saved, positive=saved.positive)

    def suited_to(self, target: Target, counts: np.ndarray) -> "Decision":
        """Checked against the target. `counts` are of its classes, or in proportion to them."""
        if isinstance(target, Multiclass):
            return self._among(target.classes.tolist(), counts)
        asked = self._rules + ["--positive"] * (self.positive is not None)
        if not isinstance(target, Positives):
            if asked:
                raise InputError(f"{asked[0]} is for two classes, and not for {target.in_words}.")
        elif self.precision is not None:
            raise InputError(
                "Positives only do not tell how many there are, so --precision cannot be met. Use "
                "--top or --recall, or label some nodes of the other class."
            )
        elif self.positive is not None and loose_key(str(self.positive)) != loose_key(
            target.classes[0]
        ):
            raise InputError(
                f"--positive {self.positive!r} is not the class {target.classes[0]!r}."
            )
        return replace(self, positive=None)

    def _among(self, classes: list[str], counts: np.ndarray) -> "Decision":
        """With `positive` as one of these classes: by default, the one whose count is the lower."""
        if len(classes) != 2:
            if asked := self._rules or (["--positive"] if self.positive is not None else []):
                raise InputError(
                    f"{asked[0]} is for two classes, but there are {len(classes):,}: "
                    f"{shortlist(classes)}. Merge the others into one."
                )
            return self
        if self.positive is None:
            return replace(self, positive=classes[rarer(counts, classes)])
        text = str(self.positive)
        alike = [name for name in classes if loose_key(name) == loose_key(text)]
        if text not in classes and len(alike) != 1:
            raise InputError(f"--positive {text!r} is neither of the classes {shortlist(classes)}.")
        return replace(self, positive=text if text in classes else alike[0])

    def check_labels(self, classes: list[str], counts: np.ndarray) -> None:
        if self.needs_held_out and counts.min() < FEWEST_HELD_OUT:
            raise InputError(
                f"{self._rules[0]} needs at least {FEWEST_HELD_OUT} labels of each class, but "
                f"{classes[counts.argmin()]!r} has {counts.min()}. Label more, or use --top."
            )

    def target(
        self,
        classes: list[str],
        probabilities: np.ndarray,
        assurance: Assurance,
        balanced: bool,
        notes: list[str],
    ) -> Multiclass:
        """The target that decides so, for predicted nodes with these `probabilities`."""
        shares = assurance.class_shares if balanced and len(assurance.class_shares) else None
        if self.positive is None:
            return Multiclass(classes, shares)
        positive, cut = classes.index(self.positive), None
        if self.top is not None and len(probabilities):
            cut = float(np.sort(lead(probabilities, positive))[-self.top :][0])
        elif self.needs_held_out:
            cut = self._cut(assurance, positive, notes)
        if self.recall is not None and cut is not None and len(probabilities):
            chances = Multiclass(classes, shares).posterior(probabilities)[:, positive]
            cut = _below_ties(cut, lead(probabilities, positive), chances, self.recall)
        return Binary(classes, shares, Flagging(positive, cut, self.top))

    def flagged(self, assurance: Assurance, chances: np.ndarray) -> int | None:
        """With positives only, how many of the nodes with these chances are, if any."""
        if self.recall is None:
            return self.top
        if not len(assurance.depths):
            raise InputError(
                "--recall needs held-out positives, which this model was trained without. Use "
                "--top, or train it again."
            )
        depth = assurance.depths[math.ceil(self.recall * len(assurance.depths) - _ROUNDING) - 1]
        count = max(math.ceil(depth * len(chances)), 1)
        # Where far more of the nodes are positive than in training, that depth is too shallow.
        expected = np.cumsum(np.sort(chances)[::-1], dtype=np.float64)
        if len(expected) and expected[count - 1] < _SHORTFALL * self.recall * expected[-1]:
            return int(expected.searchsorted(self.recall * expected[-1])) + 1
        return count

    def _cut(self, assurance: Assurance, positive: int, notes: list[str]) -> float:
        counts = np.array(list(map(len, assurance.leads_by_class)))
        if len(counts) != 2 or not counts.all():
            raise InputError(
                f"{self._rules[0]} needs held-out labels of both classes, which this model was "
                "trained without. Use --top, or train it again."
            )
        if not len(assurance.conformity):
            notes.append(f"{self._rules[0]} is met for nodes like the held-out ones only.")
        leads = np.concatenate(assurance.leads_by_class) * (1 if positive else -1)
        ranking = Ranking(leads, np.repeat([0, 1], counts) == positive)
        precision, recall = ranking.curve(np.repeat(assurance.class_shares / counts, counts))
        if self.recall is not None:
            return float(ranking.cuts[recall >= self.recall - _ROUNDING][0])
        precision[ranking.counts()[1] < _FEWEST_FLAGGED] = 0
        if not (reached := precision >= self.precision).any():
            notes.append(
                f"Nobody was flagged, as no threshold reaches a precision of {self.precision:.0%} "
                f"on the held-out labels. The best is {precision.max():.1%}."
            )
            return np.inf
        return float(ranking.cuts[reached][-1])


def _below_ties(cut: float, leads: np.ndarray, chances: np.ndarray, recall: float) -> float:
    """Each fold scores a crowd of equal nodes a little differently, so a cut may just miss them."""
    below = leads < cut
    if below.any() and chances[~below].sum() < _SHORTFALL * recall * chances.sum():
        return float(leads[below].max())
    return cut
