"""Runs the automatic choice's candidates over the folds, within a time limit."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from nodelabel.auto.candidates import Candidate
from nodelabel.core.folds import Folds
from nodelabel.core.nodes import Labels, Nodes
from nodelabel.models.base import Callback, Model, Step


class _OutOfTime(Exception):
    pass


class Trial:
    """Collects held-out scores, and keeps back the time that the refits will need."""

    def __init__(
        self,
        nodes: Nodes,
        labels: Labels,
        folds: Folds,
        deadline: float,
        callback: Callback | None,
        total: int,
    ) -> None:
        self.nodes, self.labels, self.folds = nodes, labels, folds
        self.deadline, self.callback, self.total, self.done = deadline, callback, total, 0
        self.tried: list[Candidate] = []
        self.held: list[np.ndarray] = []
        self.seconds: list[float] = []

    def run(self, candidate: Candidate, model: Model) -> None:
        start = time.monotonic()
        if self.tried and start + candidate.seconds(self.folds) > self.deadline:
            return

        def check(_: Any = None) -> None:
            refit = (time.monotonic() - start) / max(self.folds.used, 1)
            if self.tried and time.monotonic() + refit > self.deadline:
                raise _OutOfTime

        def fit(labels: Labels, rows: np.ndarray) -> np.ndarray:
            check()
            scores = model.fit_scores(self.nodes, labels, check, rows)
            self.tell(lambda: model.scores(self.nodes, labels))
            return scores

        try:
            self.held.append(self.folds.scores(fit, self.labels))
        except _OutOfTime:
            return
        self.tried.append(candidate)
        self.seconds.append(time.monotonic() - start)
        self.deadline -= 1.5 * self.seconds[-1] / max(self.folds.used, 1)

    def tell(self, scores: Callable[[], np.ndarray], stage: str = "") -> None:
        """Report a finished fit. If the callback asks to stop, no more candidates are tried."""
        self.done += 1
        if self.callback and self.callback(Step(self.done, self.total, scores, stage)):
            self.deadline = -math.inf
