"""The automatic choice: tries several models on hidden labels and blends the useful ones."""

import math
import time
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from nodelabel.auto.blend import Blend
from nodelabel.auto.candidates import KINDS, Candidate, catalogue, plan
from nodelabel.auto.cross_validation import Trial
from nodelabel.auto.label_free import LabelFree
from nodelabel.auto.selection import Choice, Selection
from nodelabel.core.folds import Folds
from nodelabel.core.nodes import Labels, Nodes
from nodelabel.engines.base import Engine, Rows
from nodelabel.models.base import Callback, Model
from nodelabel.models.components import anchors_of, without_strays
from nodelabel.support import blas
from nodelabel.support.settings import Rule, number, one_of
from nodelabel.trust.held_out import HeldOut
from nodelabel.trust.judge import Judge
from nodelabel.trust.likeness import twin_groups
from nodelabel.trust.metrics import estimate


class AutoModel(Model):
    """Chooses and blends methods for the graph at hand, and says how far to trust the result.

    Each candidate predicts labels that were hidden from it, fold by fold. Non-negative weights on
    their calibrated log-probabilities are fitted to those predictions, and the candidates that get
    a weight are fitted again on all labels. For the estimate of accuracy, each fold is blended
    with weights from the other folds alone, so that the choice cannot inflate it.

    A second blend, of the candidates that read no labels once they are trained, predicts when `y`
    is missing or has far fewer labels than in training.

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
        For the unlabelled nodes: `accuracy` and its 90% `interval`, `macro_f1`, and more. None with
        one label a class, or where the labelled nodes are unlike the rest, which
        ``held_out_.match.mismatch`` then explains.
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
    label_free_: LabelFree | None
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
        groups = twin_groups(nodes, labels, self.scaler_)
        deal = partial(Folds.of, nodes, labels, seed=self.seed_, groups=groups)
        chosen, folds = plan(suited, nodes, deal)
        if (limit := self.time_limit) is not None:  # the first always runs, so it must be quick
            chosen.sort(key=lambda it: it.seconds(folds) * (it.seconds(folds) > limit / 2))
        trial = Trial(nodes, labels, folds, deadline, callback, len(chosen) * (folds.used + 1))
        with blas.one_thread():
            for candidate in chosen:
                trial.run(candidate, self._create(candidate))
            scores = self._blend(trial, suited)
        self.n_iter_, self.n_fitted_ = trial.done, len(labels.nodes)
        return engine.rows(scores)

    def _create(self, candidate: Candidate) -> Model:
        shared = {
            "class_weight": self.class_weight,
            "engine": self.engine,
            "random_state": self.seed_,
        }
        return KINDS[candidate.kind](**candidate.settings | shared)

    def _blend(self, trial: Trial, suited: list[Candidate]) -> np.ndarray:
        """Choose both blends, fit their members on all labels, and give the main one's scores."""
        nodes, labels = trial.nodes, trial.labels
        importance = self.label_weights(labels.subset(trial.folds.hidden))
        selection = Selection(trial, self.class_prior_, importance)
        best = selection.choose(list(range(len(trial.tried))))
        self.curve_, self.graph_effect_ = best.curve, selection.graph_effect(best)
        self.candidates_ = selection.table(suited, best)
        spare = selection.without_labels(best)

        # The main blend's members come first, in its order.
        places = list(dict.fromkeys(best.members + (spare.members if spare else [])))
        self.members_ = [(trial.tried[at].kind, self._create(trial.tried[at])) for at in places]
        self.anchors_ = anchors_of(nodes, labels)
        judge = Judge(
            nodes, labels, trial.folds, self.class_prior_, bool(self.class_weight), self.scaler_
        )
        pooled, samples = self._fit_members(trial, best, judge.sample)
        by_place = dict(zip(places, samples, strict=True))
        self.blend_, self.sharpness_, self.held_out_ = self._calibrated(best, by_place, judge)
        self.estimate_ = self.held_out_ and estimate(self.held_out_)
        self.label_free_ = None
        if spare:
            blend, sharpness, held = self._calibrated(spare, by_place, judge)
            self.label_free_ = LabelFree(
                np.array([places.index(at) for at in spare.members], int),
                blend.adjusted(0 * blend.bias, sharpness / self.sharpness_),
                held.conformity if held else np.empty(0),
                spare.curve[-1] if held else None,
                labels.counts / nodes.graph.size,
            )
        return self._finish(pooled, self.blend_, nodes, labels)

    def _fit_members(
        self, trial: Trial, best: Choice, rows: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The sum of the main blend's terms for all nodes, and each member's scores for `rows`."""
        nodes, labels, count = trial.nodes, trial.labels, len(best.members)
        pooled, samples = np.zeros((nodes.graph.size, labels.count), np.float32), []
        if best.blend and not count:
            trial.tell(partial(np.add, pooled, best.blend.bias), "class shares")
        for place, (_, model) in enumerate(self.members_):
            if place >= count:
                samples.append(model.fit_scores(nodes, labels, None, rows))
                continue
            scores = model.fit_scores(nodes, labels)
            samples.append(scores[rows])
            blend = best.blend or Blend.even([samples[-1]] * count)
            pooled += blend.term(place, scores)
            stage = "+ " * (place > 0) + trial.tried[best.members[place]].name
            trial.tell(partial(np.add, pooled, blend.bias), stage)
        return pooled, samples

    def _calibrated(
        self, choice: Choice, samples: dict[int, np.ndarray], judge: Judge
    ) -> tuple[Blend, float, HeldOut | None]:
        """The blend for the predicted nodes, and its sharpness."""
        scores = [samples[at] for at in choice.members]
        blend = choice.blend or Blend.even(scores)
        if not len(choice.held):
            return blend, 1.0, None
        pooled = blend.pool(scores, len(judge.sample)) + blend.bias
        pooled = without_strays(pooled, judge.nodes, judge.labels, self.anchors_, judge.sample)
        found = judge.judge(choice.held, pooled, 1.0, may_shift=not self.class_weight)
        return blend.adjusted(found.offset), found.sharpness, found.held_out

    def refit_scores(self, nodes: Nodes, labels: Labels) -> np.ndarray:
        """The main blend's scores with copies of its members fitted on `labels`."""
        members = self.members_[: len(self.blend_.weights)]
        scores = (copy(model).fit_scores(nodes, labels) for _, model in members)
        return self._finish(self.blend_.pool(scores, nodes.graph.size), self.blend_, nodes, labels)

    def stand_in(self, nodes: Nodes, labels: Labels) -> LabelFree | None:
        """The second blend, if it is the one to use on this input."""
        needed = self.label_free_ and self.label_free_.is_needed(nodes, labels)
        return self.label_free_ if needed else None

    def _score(self, engine: Engine, nodes: Nodes, labels: Labels) -> Rows:
        labels = replace(labels, set_aside=None)
        for _, model in self.members_:
            model.engine = self.engine
        places: Iterable[int] = range(len(self.blend_.weights))
        blend = self.blend_
        if stand_in := self.stand_in(nodes, labels):
            places, blend = stand_in.members, stand_in.blend
        with blas.one_thread():
            scores = (self.members_[at][1].scores(nodes, labels) for at in places)
            pooled = blend.pool(scores, nodes.graph.size)
        return engine.rows(self._finish(pooled, blend, nodes, labels))

    def _finish(self, pooled: np.ndarray, blend: Blend, nodes: Nodes, labels: Labels) -> np.ndarray:
        pooled += blend.bias.astype(np.float32)
        return without_strays(pooled, nodes, labels, self.anchors_)

    def state(self) -> dict[str, Any]:
        members = [
            {"kind": kind, "settings": model.settings | {"engine": "numba"}, "state": model.state()}
            for kind, model in self.members_
        ]
        return super().state() | {
            "blend": vars(self.blend_),
            "members": members,
            "label_free": self.label_free_ and self.label_free_.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.blend_, self.members_ = Blend(**state["blend"]), []
        label_free = state.get("label_free")
        self.label_free_ = label_free and LabelFree.restore(label_free)
        for member in state["members"]:
            model = KINDS[member["kind"]](**member["settings"])
            model.check_settings()
            model.restore(member["state"])
            self.members_.append((member["kind"], model))
