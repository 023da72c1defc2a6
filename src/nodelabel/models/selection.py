"""Weighs the candidates of a trial, and scores the blend without letting the choice inflate it."""

from typing import Any

import numpy as np

from nodelabel.calibration import fit_sharpness, softmax
from nodelabel.folds import FEWEST_HIDDEN
from nodelabel.models.blend import Blend
from nodelabel.models.candidates import Candidate
from nodelabel.models.trial import Trial
from nodelabel.trust import HeldOut, graph_effect


class Selection:
    """All that a trial's hidden labels tell.

    `members` are the candidates that get a weight, the weightiest first. With too few hidden
    labels to weigh by, all are members and `blend` is None.
    """

    def __init__(self, trial: Trial, shares: np.ndarray, importance: np.ndarray) -> None:
        """`shares` are the classes' priors, and `importance` has a weight for each hidden label."""
        self.trial, self.shares, self.importance = trial, shares, importance
        hidden, count = trial.labels.subset(trial.folds.hidden), len(trial.tried)
        self.truth = truth = hidden.codes
        self.fair = fair = trial.labels.spare[trial.folds.hidden]  # the others teach distrust
        self.groups = trial.folds.numbers[trial.folds.hidden]
        if trial.folds.used == 1:  # split in two, so that neither half is judged by its own weights
            self.groups = trial.nodes.keys[hidden.nodes] % 2

        order, self.weights = list(range(count)), np.full(count, 1 / count)
        self.blend: Blend | None = None
        if fair.sum() >= FEWEST_HIDDEN:
            whole = self._fit(order, fair)
            order, self.weights = np.argsort(-whole.weights, kind="stable").tolist(), whole.weights
            self.blend = whole.subset([m for m in order if self.weights[m]])
        self.members = [trial.tried[m] for m in order if self.weights[m]]

        self.sharpness, self.held_out, self.graph_effect = 1.0, None, None
        self.curve: list[float] = []  # the accuracy as members join
        if not len(truth):
            return
        *stages, scores = self._crossed(order).cumsum(0)
        stages = [*stages[: max(len(self.members) - 1, 0)], scores]
        self.curve = [float((stage.argmax(1) == truth).mean()) for stage in stages]
        if self.blend:
            self.sharpness = fit_sharpness(scores[fair], truth[fair], importance[fair])
        self.held_out = HeldOut(trial.folds, hidden, softmax(self.sharpness * scores))
        plain = [m for m in order if not trial.tried[m].uses_graph]
        if len(plain) < count and (plain or trial.nodes.featureless):
            without = self._crossed(plain).sum(0).argmax(1) if plain else shares.argmax()
            self.graph_effect = graph_effect(scores.argmax(1) == truth, without == truth)

    def _fit(self, models: list[int], rows: np.ndarray) -> Blend:
        held, rows = [self.trial.held[m] for m in models], rows & self.fair
        if rows.sum() < FEWEST_HIDDEN / 2:
            return Blend.even(held)
        priors = np.array([self.trial.tried[m].prior for m in models])
        scores = [it[rows] for it in held]
        return Blend.fit(scores, self.truth[rows], priors, self.shares, self.importance[rows])

    def _crossed(self, models: list[int]) -> np.ndarray:
        """Models × labels × classes: each fold's terms, under a blend fitted on the other folds.

        The bias is in the first term.
        """
        terms = np.zeros((len(models), len(self.truth), len(self.shares)))
        for rows in (self.groups == group for group in np.unique(self.groups)):
            blend = self._fit(models, ~rows)
            for place, model in enumerate(models):
                terms[place, rows] = blend.term(place, self.trial.held[model][rows])
            terms[0, rows] += blend.bias
        return terms

    def table(self, suited: list[Candidate]) -> list[dict[str, Any]]:
        """A row for each candidate, with None for the figures of one that was skipped."""
        trial = self.trial
        rows: dict[str, dict[str, Any]] = {
            it.name: {"name": it.name, "accuracy": None, "weight": None, "seconds": None}
            for it in suited
        }
        for model, candidate in enumerate(trial.tried):
            right = trial.held[model].argmax(1) == self.truth
            rows[candidate.name].update(
                accuracy=float(right.mean()) if len(right) else None,
                weight=float(self.weights[model] / (self.weights.sum() or 1)),
                seconds=round(trial.seconds[model], 3),
            )
        return list(rows.values())
