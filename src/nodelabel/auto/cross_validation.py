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
        create: Callable[[Candidate], Model],
    ) -> None:
        self.nodes, self.labels, self.folds = nodes, labels, folds
        self.tried: list[Tried] = []  # on all folds
        self.dropped: list[tuple[Tried, Labels]] = []  # after the first folds, with their labels
        self.has_deadline, self._create = deadline < math.inf, create
        self.finished_fits = 0
        self._deadline, self._request, self._planned_fits = deadline, request, planned_fits

    def start(self, candidate: Candidate, count: int, must: bool) -> Tried | None:
        """Run the first so many folds. None if time runs out, unless it `must` be done."""
        start = time.monotonic()
        if not must and start + candidate.seconds(count + 1) > self._deadline:
            return None
        if found := self._run(candidate, range(count), must):
            self._deadline -= _REFIT_FOLDS * found.seconds / max(count, 1)
        return found

    def finish(self, started: Tried, count: int, must: bool) -> Tried | None:
        """Run the folds after those that it was started on."""
        if count == self.folds.used:
            return started
        if not (rest := self._run(started.candidate, range(count, self.folds.used), must)):
            return None
        early = self.folds.first(count)[self.folds.held_out]
        scores = np.empty((len(early), self.labels.width), np.float32)
        scores[early], scores[~early] = started.scores, rest.scores
        return Tried(started.candidate, scores, started.seconds + rest.seconds)

    def _run(self, candidate: Candidate, folds: range, must: bool) -> Tried | None:
        start, model = time.monotonic(), self._create(candidate)

        def check_time(_step: Any = None) -> None:
            refit = (time.monotonic() - start) / max(len(folds), 1)
            if not must and time.monotonic() + refit > self._deadline:
                raise _OutOfTime

        def fit(labels: Labels, rows: np.ndarray) -> np.ndarray:
            check_time()
            scores = model.fit_nodes(self.nodes, labels, check_time, rows).scores
            self.report(lambda: model.predict_nodes(self.nodes, labels).scores)
            return scores

        try:
            scores = self.folds.scores(fit, self.labels, folds)
        except _OutOfTime:
            return None
        return Tried(candidate, scores, time.monotonic() - start)

    def report(self, scores: Callable[[], np.ndarray], stage: str = "") -> None:
        """Tell of a finished fit. If the callback asks to stop, no more candidates are tried."""
        self.finished_fits += 1
        step = Step(self.finished_fits, self._planned_fits, scores, stage, provisional=not stage)
        if self._request.stops_after(step):
            self._deadline = -math.inf
