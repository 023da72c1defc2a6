"""Weighs the candidates of a trial, and scores the blend without letting the choice inflate it."""

from typing import Any, NamedTuple

import numpy as np

from nodelabel.auto.blend import Blend
from nodelabel.auto.candidates import Candidate
from nodelabel.auto.cross_validation import Trial
from nodelabel.core.folds import FEWEST_HIDDEN
from nodelabel.trust.metrics import graph_effect

_MOST_LOSS = 0.5  # of the best blend's gain over guessing
_SMALL_LOSS = 0.05  # of accuracy, beyond two standard errors


class Choice(NamedTuple):
    """A blend of some candidates. With too few labels to weigh by, `blend` is None."""

    members: list[int]  # places among the trial's candidates, the weightiest first
    blend: Blend | None
    held: np.ndarray  # the scores of the hidden labels, each under weights from the other folds
    curve: list[float]  # their accuracy as members join


class Selection:
    """All that a trial's hidden labels tell."""

    def __init__(self, trial: Trial, shares: np.ndarray, importance: np.ndarray) -> None:
        """`shares` are the classes' priors, and `importance` has a weight for each hidden label."""
        self.trial, self.shares, self.importance = trial, shares, importance
        folds = trial.folds
        hidden = trial.labels.subset(folds.hidden)
        self.truth = hidden.codes
        self.fair = folds.class_is_seen(trial.labels)[folds.hidden]  # the others teach distrust
        self.groups = folds.numbers[folds.hidden]
        if folds.used == 1:  # split in two, so that neither half is judged by its own weights
            self.groups = trial.nodes.keys[hidden.nodes] % 2

    def choose(self, models: list[int]) -> Choice:
        """The best blend of these candidates."""
        members, blend = models, None
        if self.fair.sum() >= FEWEST_HIDDEN:
            whole = self._fit(models, self.fair)
            order = np.argsort(-whole.weights, kind="stable").tolist()
            models = [models[place] for place in order]
            members = models[: np.count_nonzero(whole.weights)]
            blend = whole.subset(order[: len(members)])
        held, right = self._crossed(models)
        return Choice(members, blend, held, [*right[: max(len(members) - 1, 0)], *right[-1:]])

    def without_labels(self, best: Choice) -> Choice | None:
        """The best blend that reads no labels after training, unless it is of little use."""
        free = [at for at, candidate in enumerate(self.trial.tried) if not candidate.reads_labels]
        if set(best.members) <= set(free):
            return best
        spare = self.choose(free) if free else None
        if spare and len(self.truth):
            loss, gain = best.curve[-1] - spare.curve[-1], best.curve[-1] - self.shares.max()
            if loss > max(_MOST_LOSS * gain, _SMALL_LOSS + len(self.truth) ** -0.5):
                return None
        return spare

    def graph_effect(self, best: Choice) -> dict[str, Any] | None:
        plain = [at for at, candidate in enumerate(self.trial.tried) if not candidate.uses_graph]
        comparable = len(plain) < len(self.trial.tried) and (plain or self.trial.nodes.featureless)
        if not (comparable and len(self.truth)):
            return None
        without = self._crossed(plain)[0].argmax(1) if plain else self.shares.argmax()
        return graph_effect(best.held.argmax(1) == self.truth, without == self.truth)

    def _fit(self, models: list[int], rows: np.ndarray) -> Blend:
        held, rows = [self.trial.held[m] for m in models], rows & self.fair
        if rows.sum() < FEWEST_HIDDEN / 2:
            return Blend.even(held)
        priors = np.array([self.trial.tried[m].prior for m in models])
        scores = [it[rows] for it in held]
        return Blend.fit(scores, self.truth[rows], priors, self.shares, self.importance[rows])

    def _crossed(self, models: list[int]) -> tuple[np.ndarray, list[float]]:
        """Each fold's scores under a blend of the other folds; and the accuracy as models join."""
        scores, right = np.zeros((len(self.truth), len(self.shares))), np.zeros(len(models))
        for rows in (self.groups == group for group in np.unique(self.groups)):
            blend = self._fit(models, ~rows)
            pooled = np.tile(blend.bias, (rows.sum(), 1))
            for place, model in enumerate(models):
                pooled += blend.term(place, self.trial.held[model][rows])
                right[place] += np.count_nonzero(pooled.argmax(1) == self.truth[rows])
            scores[rows] = pooled
        return scores, (right / len(scores)).tolist() if len(scores) else []

    def table(self, suited: list[Candidate], best: Choice) -> list[dict[str, Any]]:
        """A row for each candidate, with None for the figures of one that was skipped."""
        trial, weights = self.trial, np.zeros(len(self.trial.tried))
        weights[best.members] = best.blend.weights if best.blend else 1
        rows: dict[str, dict[str, Any]] = {
            it.name: {"name": it.name, "accuracy": None, "weight": None, "seconds": None}
            for it in suited
        }
        for model, candidate in enumerate(trial.tried):
            right = trial.held[model].argmax(1) == self.truth
            rows[candidate.name].update(
                accuracy=float(right.mean()) if len(right) else None,
                weight=float(weights[model] / (weights.sum() or 1)),
                seconds=round(trial.seconds[model], 3),
            )
        return list(rows.values())
