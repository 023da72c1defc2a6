"""The automatic choice: tries several models on hidden labels and blends the useful ones."""

import math
import time
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from nodelabel import blas
from nodelabel.calibration import softmax
from nodelabel.engines.base import Engine, Rows
from nodelabel.folds import Folds
from nodelabel.models.anchors import anchors_of, without_strays
from nodelabel.models.base import Callback, Model
from nodelabel.models.blend import Blend, is_quota, prior_shift
from nodelabel.models.candidates import KINDS, Candidate, catalogue, plan
from nodelabel.models.selection import Selection
from nodelabel.models.settings import Rule, number, one_of
from nodelabel.models.trial import Trial
from nodelabel.problem import Labels, Nodes
from nodelabel.trust import assess

_PRIOR_SAMPLE = 10_000


class AutoModel(Model):
    """Chooses and blends methods for the graph at hand, and says how far to trust the result.

    Each candidate predicts labels that were hidden from it, fold by fold. Non-negative weights on
    their calibrated log-probabilities are fitted to those predictions, and the candidates that get
    a weight are fitted again on all labels. For the estimate of accuracy, each fold is blended
    with weights from the other folds alone, so that the choice cannot inflate it.

    Parameters
    ----------
    time_limit : float or None, default=None
        Seconds. Candidates that would overrun it are skipped, but the first always runs. Without
        a limit, effort follows the size of the job and the result is reproducible.
    class_weight : None or "balanced", default=None
    scaling : {"unit", "auto", "rows", "tfidf", "standard", "none"}, default="unit"
    engine : str, default="numba"
    random_state : int, NumPy generator or None, default=0

    Attributes
    ----------
    transduction_ : array of shape (nodes,)
    label_distributions_ : array of shape (nodes, classes)
        Calibrated on the hidden labels.
    classes_ : array of shape (classes,)
    estimate_ : dict or None
        `accuracy` and its 90% `interval`, `macro_f1`, and more. None with one label a class.
    candidates_ : list of dict
        Each candidate's `name`, `accuracy` on hidden labels, `weight` and `seconds`.
    graph_effect_ : dict or None
        The accuracy `without` the graph, and whether the graph `helped`.
    held_out_ : HeldOut or None
        The predictions for hidden labels. ``held_out_.sets(probabilities, 0.9)`` is a mask of
        plausible classes that holds the true one for 90% of nodes.

    Examples
    --------
    >>> from nodelabel import AutoClassifier
    >>> edges = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)]
    >>> AutoClassifier().fit(None, [0, -1, -1, -1, -1, 1], graph=edges).transduction_
    array([0, 0, 0, 1, 1, 1])
    """

    step_name = "models blended"
    saved = (*Model.saved, "anchors_")
    rules: ClassVar[dict[str, Rule]] = Model.rules | {"time_limit": number(0) | one_of(None)}

    def __init__(
        self,
        *,
        time_limit: float | None = None,
        class_weight: str | None = None,
        scaling: str = "unit",
        engine: str = "numba",
        random_state: Any = 0,
    ) -> None:
        self.time_limit = time_limit
        self.class_weight = class_weight
        self.scaling = scaling
        self.engine = engine
        self.random_state = random_state

    def _train(
        self, engine: Engine, nodes: Nodes, labels: Labels, callback: Callback | None
    ) -> Rows:
        deadline = time.monotonic() + (math.inf if self.time_limit is None else self.time_limit)
        labels = replace(labels, set_aside=None)
        suited = catalogue(nodes, labels, self.scaling, self.scaler_.kind == "tfidf")
        chosen, folds = plan(
            suited, nodes, lambda count: Folds.of(nodes, labels, count, self.seed_)
        )
        if (limit := self.time_limit) is not None:  # the first always runs, so it must be quick
            chosen.sort(key=lambda it: it.seconds(folds) * (it.seconds(folds) > limit / 2))
        trial = Trial(nodes, labels, folds, deadline, callback, len(chosen) * (folds.used + 1))
        with blas.one_thread():
            for candidate in chosen:
                trial.run(candidate, self._create(candidate))
            self._choose(trial, suited)
            scores = self.refit_scores(nodes, labels, trial)
        self.n_iter_, self.n_fitted_ = trial.done, len(labels.nodes)
        return engine.rows(scores)

    def _create(self, candidate: Candidate) -> Model:
        shared = {
            "class_weight": self.class_weight,
            "engine": self.engine,
            "random_state": self.seed_,
        }
        return KINDS[candidate.kind](**candidate.settings | shared)

    def _choose(self, trial: Trial, suited: list[Candidate]) -> None:
        importance = self.label_weights(trial.labels.subset(trial.folds.hidden))
        chosen = Selection(trial, self.class_prior_, importance)
        self.members_ = [(it.kind, self._create(it)) for it in chosen.members]
        self._names = [it.name for it in chosen.members]
        self.blend_, self.sharpness_, self.curve_ = chosen.blend, chosen.sharpness, chosen.curve
        self.held_out_, self.graph_effect_ = chosen.held_out, chosen.graph_effect
        self.estimate_ = chosen.held_out and assess(chosen.held_out)
        self.candidates_ = chosen.table(suited)

    def refit_scores(self, nodes: Nodes, labels: Labels, trial: Trial | None = None) -> np.ndarray:
        """Fit the chosen members on `labels`, without choosing again."""
        # A shallow copy of this model may be refitted without harm to the original's members.
        self.members_ = [(kind, copy(model)) for kind, model in self.members_]
        fitted: Iterable[np.ndarray] = (
            model.fit_scores(nodes, labels) for _, model in self.members_
        )
        if self.blend_ is None:
            self.blend_ = Blend.even(fitted := list(fitted))
        for member, pooled in enumerate(self._pool(nodes, fitted)):
            if trial and (member or not self.members_):
                stage = "+ " * (member > 1) + (
                    self._names[member - 1] if member else "class shares"
                )
                trial.tell(partial(np.add, pooled, self.blend_.bias), stage)
        counts = np.bincount(labels.codes, minlength=labels.count)
        free = np.setdiff1d(nodes.sample(_PRIOR_SAMPLE), labels.nodes)
        self.shifted_ = bool(
            self.held_out_
            and not self.class_weight
            and is_quota(counts)
            and len(free) > 2 * counts.sum()
        )
        if self.shifted_:
            sample = softmax(self.sharpness_ * (pooled[free] + self.blend_.bias))
            shift = prior_shift(sample, labels.shares) / self.sharpness_
            self.blend_ = replace(self.blend_, bias=self.blend_.bias + shift)
        self.anchors_ = anchors_of(nodes, labels)
        return self._finish(pooled, nodes, labels)

    def _score(self, engine: Engine, nodes: Nodes, labels: Labels) -> Rows:
        labels = replace(labels, set_aside=None)
        for _, model in self.members_:
            model.engine = self.engine
        with blas.one_thread():
            *_, pooled = self._pool(nodes, (it.scores(nodes, labels) for _, it in self.members_))
        return engine.rows(self._finish(pooled, nodes, labels))

    def _pool(self, nodes: Nodes, scores: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """The running sum of the members' terms, from zero, in one array."""
        assert self.blend_ is not None
        pooled = np.zeros((nodes.graph.size, len(self.class_prior_)), np.float32)
        yield pooled
        for member, found in enumerate(scores):
            pooled += self.blend_.term(member, found)
            yield pooled

    def _finish(self, pooled: np.ndarray, nodes: Nodes, labels: Labels) -> np.ndarray:
        assert self.blend_ is not None
        pooled += self.blend_.bias.astype(np.float32)
        return without_strays(pooled, nodes, labels, self.anchors_)

    def state(self) -> dict[str, Any]:
        members = [
            {"kind": kind, "settings": model.settings | {"engine": "numba"}, "state": model.state()}
            for kind, model in self.members_
        ]
        return super().state() | {"blend": vars(self.blend_), "members": members}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.blend_, self.members_ = Blend(**state["blend"]), []
        for member in state["members"]:
            model = KINDS[member["kind"]](**member["settings"])
            model.check_settings()
            model.restore(member["state"])
            self.members_.append((member["kind"], model))
