"""Runs the automatic choice's candidates over the folds, within a time limit."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nodelabel.auto.candidate import Candidate
from nodelabel.core.folds import Folds
from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.models.base import Model
from nodelabel.models.fit import Request, Step

_REFIT_FOLDS = 1.5  # a fit on all labels that scores all nodes takes about as long as so many folds
_CLEAR_LEAD = 0.02  # of merit; the best of several models on a useless graph may lead by less


class _OutOfTime(Exception):
    pass


class Tried(NamedTuple):
    candidate: Candidate
    scores: np.ndarray  # of the held-out labels
    seconds: float


class CrossValidation:
    """Collects held-out scores, and keeps back the time that the refits will need."""

    def __init__(
        self,
        nodes: Nodes,
        labels: Labels,
        folds: Folds,
        deadline: float,
        request: Request,
        planned_fits: int,
    ) -> None:
        self.nodes, self.labels, self.folds = nodes, labels, folds
        self.tried: list[Tried] = []
        self.finished_fits = 0
        self._deadline, self._request, self._planned_fits = deadline, request, planned_fits

    def run(self, candidate: Candidate, model: Model) -> None:
        """Add it to `tried`, unless time runs out. The first candidate always finishes."""
        start, folds = time.monotonic(), max(self.folds.used, 1)
        if self.tried and start + candidate.seconds(self.folds) > self._deadline:
            return

        def check_time(_step: Any = None) -> None:
            refit = (time.monotonic() - start) / folds
            if self.tried and time.monotonic() + refit > self._deadline:
                raise _OutOfTime

        def fit(labels: Labels, rows: np.ndarray) -> np.ndarray:
            check_time()
            scores = model.fit_nodes(self.nodes, labels, check_time, rows).scores
            self.report(lambda: model.predict_nodes(self.nodes, labels).scores)
            return scores

        try:
            scores = self.folds.scores(fit, self.labels)
        except _OutOfTime:
            return
        seconds = time.monotonic() - start
        self.tried.append(Tried(candidate, scores, seconds))
        self._deadline -= _REFIT_FOLDS * seconds / folds

    def graph_leads(self) -> bool:
        """Whether the best candidate so far owes much to the graph."""
        held = self.labels.subset(self.folds.held_out)
        if not held.size:
            return False
        best = {True: 0.0, False: 0.0}  # with the graph and without
        for candidate, scores, _ in self.tried:
            merit = held.target.merit(scores, held.values)
            best[candidate.uses_graph] = max(best[candidate.uses_graph], merit)
        return best[True] - best[False] > _CLEAR_LEAD

    def report(self, scores: Callable[[], np.ndarray], stage: str = "") -> None:
        """Tell of a finished fit. If the callback asks to stop, no more candidates are tried."""
        self.finished_fits += 1
        step = Step(self.finished_fits, self._planned_fits, scores, stage, provisional=not stage)
        if self._request.stops_after(step):
            self._deadline = -math.inf
