"""Weighs the candidates that were tried, and scores the blend without the choice inflating it."""

from typing import Any, NamedTuple

import numpy as np

from nodelabel.auto.blend import Blend
from nodelabel.auto.candidate import Candidate
from nodelabel.auto.cross_validation import CrossValidation, Tried
from nodelabel.core.folds import FEWEST_HELD_OUT
from nodelabel.core.labels import Labels
from nodelabel.trust.estimate import graph_effect

# A blend that needs no labels is of little use if it loses more than both of these.
_MOST_LOSS = 0.5  # of the best blend's gain over guessing
_SMALL_LOSS = 0.05  # of merit, beyond two standard errors


class Choice(NamedTuple):
    """A blend of some candidates. With too few labels to weigh by, `blend` is None."""

    members: list[int]  # positions among the candidates tried, the weightiest first
    blend: Blend | None
    scores: np.ndarray  # of the held-out labels, each under weights from the other folds
    curve: list[float]  # their merit as members join


def blend_of(tried: list[Tried], labels: Labels, weights: np.ndarray, prior: np.ndarray) -> Blend:
    """Of candidates whose scores are for these `labels`, which have these `weights`."""
    prior_weights = np.array([one.candidate.prior_weight for one in tried])
    return Blend.fit([one.scores for one in tried], labels, weights, prior, prior_weights)


class Selection:
    """All that the held-out labels tell of the candidates."""

    def __init__(self, validation: CrossValidation, prior: np.ndarray, weights: np.ndarray) -> None:
        """`weights` has one for each held-out label."""
        folds = validation.folds
        self._tried, self._prior, self._weights = validation.tried, prior, weights
        self._dropped = validation.dropped
        self._featureless = validation.nodes.featureless
        self._held = validation.labels.subset(folds.held_out)
        # The labels whose class their fold never saw would only teach distrust.
        self._fair = folds.predictable(validation.labels)[folds.held_out]
        self._groups = folds.numbers[folds.held_out]
        if folds.used == 1:  # split in two, so that neither half is judged by its own weights
            self._groups = validation.nodes.keys[self._held.nodes] % 2

    def best(self) -> Choice:
        return self._choose(list(range(len(self._tried))))

    def without_labels(self, best: Choice) -> Choice | None:
        """The best blend that reads no labels after training, unless it is of little use."""
        free = [at for at, tried in enumerate(self._tried) if not tried.candidate.reads_labels]
        if set(best.members) <= set(free):
            return best
        second = self._choose(free) if free else None
        if second and self._held.size and not self.rests_on_nearest(best):
            loss, gain = (
                best.curve[-1] - second.curve[-1],
                best.curve[-1] - self._merit(self._guesses),
            )
            if loss > max(_MOST_LOSS * gain, _SMALL_LOSS + self._held.given**-0.5):
                return None
        return second

    def rests_on_nearest(self, best: Choice) -> bool:
        """Whether the blend reads labels more from the nearest neighbours than along the graph."""
        weights = best.blend.weights if best.blend else np.ones(len(best.members))
        balance = 0.0
        for member, weight in zip(best.members, weights, strict=True):
            if (candidate := self._tried[member].candidate).reads_labels:
                balance += weight if candidate.uses_nearest else -weight
        return bool(balance > 0)

    def graph_effect(self, best: Choice) -> dict[str, Any] | None:
        plain = [at for at, tried in enumerate(self._tried) if not tried.candidate.uses_graph]
        comparable = len(plain) < len(self._tried) and (plain or self._featureless)
        if not (comparable and self._held.size):
            return None
        without = self._crossed(plain)[0] if plain else self._guesses
        return graph_effect(best.scores, without, self._held)

    def table(self, suited: list[Candidate], best: Choice) -> list[dict[str, Any]]:
        """A row for each candidate. One that was skipped has no figures, and one that was dropped
        has those of the first folds, and no weight.
        """
        weights = np.zeros(len(self._tried))
        weights[best.members] = best.blend.weights if best.blend else 1
        target, values = self._held.target, self._held.values
        figures = ["accuracy"] * target.exclusive + [target.merit_name(values)]
        skipped: dict[str, Any] = dict.fromkeys([*figures, "weight", "seconds"])
        rows = {candidate.name: {"name": candidate.name} | skipped for candidate in suited}
        for (candidate, scores, seconds), weight in zip(self._tried, weights, strict=True):
            if self._held.size:
                rows[candidate.name] |= target.merits(scores, values)
            rows[candidate.name].update(
                weight=float(weight / (weights.sum() or 1)),
                seconds=round(seconds, 3),
            )
        for (candidate, scores, seconds), held in self._dropped:
            merits = target.merits(scores, held.values) if held.size else {}
            rows[candidate.name] |= {name: merits.get(name) for name in figures}
            rows[candidate.name]["seconds"] = round(seconds, 3)
        return list(rows.values())

    def _choose(self, models: list[int]) -> Choice:
        """The best blend of these candidates."""
        members, blend = models, None
        if self._fair.sum() >= FEWEST_HELD_OUT:
            whole = self._fit(models, self._fair)
            order = np.argsort(-whole.weights, kind="stable").tolist()
            models = [models[position] for position in order]
            members = models[: np.count_nonzero(whole.weights)]
            blend = whole.subset(order[: len(members)])
        scores, curve = self._crossed(models)
        if len(members) > 1 and self._is_spoilt(curve):
            return self._choose(members[:1])
        # A fold's blend may give weight to others too, so the last point has them all.
        return Choice(members, blend, scores, [*curve[: max(len(members) - 1, 0)], *curve[-1:]])

    def _is_spoilt(self, curve: list[float]) -> bool:
        """One weight serves all labels, so a model that knows only some may unsettle the rest."""
        several = self._held.width > self._held.rivals
        return several and bool(curve) and curve[-1] < curve[0] - _SMALL_LOSS / 2

    def _fit(self, models: list[int], rows: np.ndarray) -> Blend:
        tried, rows = [self._tried[model] for model in models], rows & self._fair
        if rows.sum() < FEWEST_HELD_OUT / 2:
            return Blend.even([one.scores for one in tried], self._held.target)
        tried = [one._replace(scores=one.scores[rows]) for one in tried]
        return blend_of(tried, self._held.subset(rows), self._weights[rows], self._prior)

    def _crossed(self, models: list[int]) -> tuple[np.ndarray, list[float]]:
        """Each fold's scores under a blend of the other folds; and their merit as models join."""
        folds = [self._groups == group for group in np.unique(self._groups)]
        blends = [self._fit(models, ~rows) for rows in folds]
        scores, curve = np.zeros((self._held.size, self._held.width)), []
        for rows, blend in zip(folds, blends, strict=True):
            scores[rows] = blend.bias
        joined = scores.copy()  # as if the models so far had the weight of all
        for position, model in enumerate(models if folds else []):
            for rows, blend in zip(folds, blends, strict=True):
                own = self._tried[model].scores[rows]
                scores[rows] += blend.term(position, own, self._held.target)
                share = blend.weights[: position + 1].sum() / (blend.weights.sum() or 1)
                joined[rows] = blend.bias + (scores[rows] - blend.bias) / (share or 1)
            curve.append(self._merit(scores if self._held.target.exclusive else joined))
        return scores, curve

    @property
    def _guesses(self) -> np.ndarray:
        guess = self._held.target.scores_of(self._prior, floor=1e-30)
        return np.broadcast_to(guess, (self._held.size, self._held.width))

    def _merit(self, scores: np.ndarray) -> float:
        return self._held.target.merit(scores, self._held.values)

    def accuracy(self, scores: np.ndarray) -> float | None:
        """If the target has one."""
        return self._held.target.merits(scores, self._held.values).get("accuracy")
