"""The automatic choice: tries several models on hidden labels and blends the useful ones."""

import math
import time
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.sparse.csgraph import connected_components

from nodelabel import blas
from nodelabel.calibration import fit_sharpness, softmax
from nodelabel.engines.base import Engine, Rows
from nodelabel.folds import FEWEST_HIDDEN, Folds
from nodelabel.models.base import Callback, Model
from nodelabel.models.blend import Blend, is_quota, prior_shift
from nodelabel.models.candidates import KINDS, Candidate, catalogue, plan
from nodelabel.models.settings import Rule, number, one_of
from nodelabel.models.trial import Trial
from nodelabel.problem import Labels, Nodes
from nodelabel.trust import HeldOut, assess, graph_effect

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
        """Set the members and their blend, and all that the hidden labels tell."""
        tried, held, folds = trial.tried, trial.held, trial.folds
        hidden = trial.labels.subset(folds.hidden)
        numbers, truth = folds.numbers[folds.hidden], hidden.codes
        # A class's only label cannot be predicted once hidden, and would only teach distrust.
        fair = np.bincount(trial.labels.codes)[truth] > 1
        importance = self.label_weights(hidden)
        # One large fold is split in two, so that neither half is judged by its own weights.
        numbers = numbers if folds.used > 1 else trial.nodes.keys[hidden.nodes] % 2

        def blend(models: list[int], rows: np.ndarray) -> Blend:
            if (rows := rows & fair).sum() < FEWEST_HIDDEN / 2:
                return Blend.even([held[m] for m in models])
            priors = np.array([tried[m].prior for m in models])
            scores = [held[m][rows] for m in models]
            return Blend.fit(scores, truth[rows], priors, self.class_prior_, importance[rows])

        def crossed(models: list[int]) -> np.ndarray:
            """Models × labels × classes: each fold's terms, with its bias in the first."""
            terms = np.zeros((len(models), len(truth), hidden.count))
            for rows in (numbers == fold for fold in np.unique(numbers)):
                fitted = blend(models, ~rows)
                terms[:, rows] = [
                    fitted.term(place, held[m][rows]) for place, m in enumerate(models)
                ]
                terms[0, rows] += fitted.bias
            return terms

        order, weights = list(range(len(tried))), np.full(len(tried), 1 / len(tried))
        self.blend_: Blend | None = None
        if enough := fair.sum() >= FEWEST_HIDDEN:
            whole = blend(order, fair)
            order, weights = np.argsort(-whole.weights, kind="stable").tolist(), whole.weights
            self.blend_ = whole.subset([m for m in order if weights[m]])
        members = [tried[m] for m in order if weights[m]]
        self.members_ = [(it.kind, self._create(it)) for it in members]
        self._names = [it.name for it in members]

        self.held_out_ = self.estimate_ = self.graph_effect_ = None
        self.curve_: list[float] = []  # the accuracy on hidden labels as members join
        if len(truth):
            sums = crossed(order).cumsum(0)
            scores = sums[-1]
            self.curve_ = [
                float((it.argmax(1) == truth).mean())
                for it in (*sums[: max(len(members) - 1, 0)], scores)
            ]
            if enough:
                self.sharpness_ = fit_sharpness(scores[fair], truth[fair], importance[fair])
            self.held_out_ = HeldOut(folds, hidden, softmax(self.sharpness_ * scores))
            self.estimate_ = assess(self.held_out_)
            plain = [m for m in order if not tried[m].uses_graph]
            if len(plain) < len(tried) and (plain or trial.nodes.featureless):
                without = crossed(plain).sum(0).argmax(1) if plain else self.class_prior_.argmax()
                self.graph_effect_ = graph_effect(scores.argmax(1) == truth, without == truth)

        rows = {
            candidate.name: {
                "accuracy": float((scores.argmax(1) == truth).mean()) if len(truth) else None,
                "weight": float(weight / (weights.sum() or 1)),
                "seconds": round(seconds, 3),
            }
            for candidate, scores, weight, seconds in zip(
                tried, held, weights, trial.seconds, strict=True
            )
        }
        skipped = {"accuracy": None, "weight": None, "seconds": None}
        self.candidates_ = [{"name": it.name, **rows.get(it.name, skipped)} for it in suited]

    def refit_scores(self, nodes: Nodes, labels: Labels, trial: Trial | None = None) -> np.ndarray:
        """Fit the chosen members on `labels`, without choosing again."""
        self.members_ = [
            (kind, copy(model)) for kind, model in self.members_
        ]  # a twin's are its own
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
        self.anchors_ = np.empty(0, bool)
        if nodes.featureless:
            self.anchors_ = _connected_to(nodes, labels.nodes)
        return self._finish(pooled, nodes, labels)

    def _score(self, engine: Engine, nodes: Nodes, labels: Labels) -> Rows:
        labels = replace(labels, set_aside=None)
        with blas.one_thread():
            *_, pooled = self._pool(
                nodes, (model.scores(nodes, labels) for model in self._running())
            )
        return engine.rows(self._finish(pooled, nodes, labels))

    def _running(self) -> list[Model]:
        for _, model in self.members_:
            model.engine = self.engine
        return [model for _, model in self.members_]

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
        if nodes.featureless:  # in a component with no label, equal scores give the class shares
            anchors = np.union1d(labels.nodes, np.flatnonzero(nodes.features @ self.anchors_))
            pooled[~_connected_to(nodes, anchors)] = 0
        return pooled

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


def _connected_to(nodes: Nodes, anchors: np.ndarray) -> np.ndarray:
    def components() -> np.ndarray:  # N is symmetric, and strong components need no transpose
        return connected_components(nodes.graph.normalised, connection="strong")[1]

    found = nodes.shared("components", components)
    return np.isin(found, found[anchors])
