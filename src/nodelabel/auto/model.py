"""The automatic choice: tries several models on held-out labels and blends the useful ones."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import starmap, zip_longest
from typing import Any, ClassVar, NamedTuple

import numpy as np

from nodelabel.auto.blend import Blend
from nodelabel.auto.candidate import Candidate
from nodelabel.auto.candidates import catalogue
from nodelabel.auto.cross_validation import CrossValidation, Tried
from nodelabel.auto.label_free import LabelFree, density_of
from nodelabel.auto.plan import EFFORTS, budget_for, folds_for
from nodelabel.auto.race import Race
from nodelabel.auto.selection import Choice, Selection, blend_of
from nodelabel.core.assurance import Assurance
from nodelabel.core.folds import Folds
from nodelabel.core.held_out import HeldOut
from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.nodes import Nodes
from nodelabel.core.place import ALL, Index
from nodelabel.engines.base import Engine
from nodelabel.errors import InputError
from nodelabel.models.base import Model
from nodelabel.models.components import labelled_components, within_labelled_components
from nodelabel.models.fit import Callback, Fit, Prediction, Request, Stage
from nodelabel.models.registry import create_model
from nodelabel.support import blas
from nodelabel.support.settings import Rule, number, one_of
from nodelabel.trust.estimate import notes_on
from nodelabel.trust.judge import Judge
from nodelabel.trust.judges import judge_for
from nodelabel.trust.likeness import twin_groups


class Member(NamedTuple):
    method: str  # its name in the registry
    model: Model


class _Calibrated(NamedTuple):
    """A blend as it is for the predicted nodes."""

    blend: Blend
    inverse_temperature: float
    held_out: HeldOut | None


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
    effort : {"low", "normal", "high"}, default="normal"
        A quarter of the usual budget for trying candidates, or five times it.
    time_limit : float or None, default=None
        Seconds. Candidates that would overrun it are skipped, but the first always runs. Without
        a limit, the result is reproducible.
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
        Each candidate's `name`, `accuracy` on hidden labels, `weight` and `seconds`; and its
        `average_precision`, if one of two classes is rare.
    graph_effect_ : dict or None
        The `metric` that models are compared by, its value `without` the graph, and whether the
        graph `helped`.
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
    members_: list[Member]  # those of the main blend come first, in its order
    label_free_: LabelFree | None
    saved = (*Model.saved, "labelled_components_")
    rules: ClassVar[dict[str, Rule]] = Model.rules | {
        "effort": one_of(*EFFORTS),
        "time_limit": number(0) | one_of(None),
    }

    def __init__(
        self,
        *,
        effort: str = "normal",
        time_limit: float | None = None,
        class_weight: str | None = None,
        scaling: str = "unit",
        engine: str = "numba",
        random_state: Any = 0,
    ) -> None:
        self.effort = effort
        self.time_limit = time_limit
        self.class_weight = class_weight
        self.scaling = scaling
        self.engine = engine
        self.random_state = random_state

    def view(self, nodes: NodeData) -> NodeData:
        """Each candidate takes its own."""
        return nodes

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        nodes, labels = _in_memory(nodes), replace(labels, set_aside=None)
        limit = math.inf
        if self.time_limit is not None:
            limit = max(self.time_limit - request.seconds_spent, 0)
        deadline = time.monotonic() + limit
        suited = list(catalogue(nodes, labels, self.scaling, self.scaler_.kind == "tfidf"))
        budget = budget_for(nodes.graph.size, self.effort)
        chosen, folds = self._plan(suited, nodes, labels, budget, limit)
        fits = len(chosen) * (folds.used + 1)
        validation = CrossValidation(nodes, labels, folds, deadline, request, fits, self._create)

        def first_blend(tried: list[Tried], held: Labels) -> Blend:
            return blend_of(tried, held, self.label_weights(held), self.class_prior_)

        with blas.one_thread():
            needless = Race(chosen, validation, budget, first_blend).run()
            fit = self._blend(validation, [one for one in suited if one not in needless])
        self.n_iter_, self.n_fitted_ = validation.finished_fits, labels.size
        return replace(fit, scores=fit.scores[request.rows])

    def _plan(
        self, suited: list[Candidate], nodes: Nodes, labels: Labels, budget: float, limit: float
    ) -> tuple[list[Candidate], Folds]:
        groups = twin_groups(nodes, labels, self.scaler_)
        deal = partial(Folds.of, nodes.keys, labels, seed=self.seed_, groups=groups)
        chosen, folds = suited, folds_for(suited, budget, deal)
        if not folds.can_choose:  # so take the safe ones
            chosen = [one for one in suited if one.prior_weight or one.method == "propagation"]

        def lateness(candidate: Candidate) -> tuple[bool, float]:
            seconds = candidate.seconds(folds.used + 1)
            return candidate.uses_nearest, seconds if seconds > limit / 2 else 0

        # The first always runs, so against a clock it must be quick.
        return sorted(chosen, key=lateness), folds

    def _create(self, candidate: Candidate) -> Model:
        shared = {
            "class_weight": self.class_weight,
            "engine": self.engine,
            "random_state": self.seed_,
        }
        return create_model(candidate.method, candidate.settings | shared)

    def _blend(self, validation: CrossValidation, suited: list[Candidate]) -> Fit:
        """Choose both blends, fit their members on all labels, and calibrate them."""
        nodes, labels, folds = validation.nodes, validation.labels, validation.folds
        weights = self.label_weights(labels.subset(folds.held_out))
        selection = Selection(validation, self.class_prior_, weights)
        best = selection.best()
        second = selection.without_labels(best)

        needed = list(dict.fromkeys(best.members + (second.members if second else [])))
        candidates = [validation.tried[position].candidate for position in needed]
        self.members_ = [Member(one.method, self._create(one)) for one in candidates]
        self.labelled_components_ = labelled_components(nodes, labels)
        balanced = bool(self.class_weight)
        judge = judge_for(nodes, labels, folds, self.class_prior_, balanced, self.scaler_)
        stages = _stages(candidates[: len(best.members)], best.curve)
        pooled, samples = self._fit_members(validation, best, stages, judge.sample)
        samples_by_position = dict(zip(needed, samples, strict=True))

        main = self._calibrated(best, samples_by_position, judge)
        self.blend_, self.label_free_ = main.blend, None
        if second:
            spare = self._calibrated(second, samples_by_position, judge)
            # The model has one inverse temperature, so this blend's own goes into its weights.
            factor = spare.inverse_temperature / main.inverse_temperature
            self.label_free_ = LabelFree(
                members=np.array([needed.index(position) for position in second.members], int),
                blend=spare.blend.adjusted(factor=factor),
                assurance=spare.held_out.assurance if spare.held_out else Assurance(),
                accuracy=selection.accuracy(second.scores) if spare.held_out else None,
                density=density_of(labels, nodes.graph.size),
                nearest_among=nodes.graph.size if selection.rests_on_nearest(best) else 0,
            )
        return Fit(
            scores=self._finish(pooled, self.blend_, nodes, labels),
            inverse_temperature=main.inverse_temperature,
            cross_validated=True,
            held_out=main.held_out,
            stages=stages,
            candidates=selection.table(suited, best),
            graph_effect=selection.graph_effect(best),
            notes=notes_on(main.held_out, labels),
        )

    def _fit_members(
        self, validation: CrossValidation, best: Choice, stages: list[Stage], rows: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The sum of the main blend's terms for all nodes, and each member's scores for `rows`."""
        nodes, labels, count = validation.nodes, validation.labels, len(best.members)
        pooled, samples = np.zeros((nodes.graph.size, labels.width), np.float32), []
        if best.blend and not count:
            validation.report(partial(np.add, pooled, best.blend.bias), stages[0].name)
        for position, member in enumerate(self.members_[:count]):
            scores = member.model.fit_nodes(nodes, labels).scores
            samples.append(scores[rows])
            blend = best.blend or Blend.even([samples[-1]] * count, labels.target)
            blend.add_term(pooled, position, scores, labels.target)
            del scores  # before the next member makes its own
            validation.report(partial(np.add, pooled, blend.bias), stages[position].name)
        for member in self.members_[count:]:
            samples.append(member.model.fit_nodes(nodes, labels, rows=rows).scores)
        return pooled, samples

    def _calibrated(
        self, choice: Choice, samples: dict[int, np.ndarray], judge: Judge
    ) -> _Calibrated:
        scores = [samples[position] for position in choice.members]
        blend = choice.blend or Blend.even(scores, judge.labels.target)
        if not len(choice.scores):
            return _Calibrated(blend, 1.0, None)
        pooled = within_labelled_components(
            blend.pool(scores, len(judge.sample), judge.labels.target) + blend.bias,
            judge.nodes,
            judge.labels,
            self.labelled_components_,
            judge.sample,
        )
        found = judge.judge(choice.scores, pooled, 1.0, may_shift=not self.class_weight)
        return _Calibrated(blend.adjusted(found.offset), found.inverse_temperature, found.held_out)

    def refit_scores(
        self, nodes: NodeData, labels: Labels, rows: Index, callback: Callback | None = None
    ) -> np.ndarray:
        """Only the members are fitted again. The choice among them, and their weights, stand."""
        members = self.members_[: len(self.blend_.weights)]
        scores = (member.model.refit_scores(nodes, labels, rows, callback) for member in members)
        pooled = self.blend_.pool(scores, len(nodes.keys[rows]), labels.target)
        return self._finish(pooled, self.blend_, nodes, labels, rows)

    def predict_nodes(self, nodes: NodeData, labels: Labels) -> Prediction:
        prediction = super().predict_nodes(nodes, labels)
        if not (stand_in := self._stand_in(nodes, labels)):
            return prediction
        # Where the main blend promises no coverage, the reason holds for the other too.
        assurance = stand_in.assurance
        if not len(self.assurance_.conformity):
            assurance = assurance.without_coverage()
        return Prediction(prediction.scores, assurance, [stand_in.note])

    def _stand_in(self, nodes: NodeData, labels: Labels) -> LabelFree | None:
        """The second blend, if it is the one to use on this input."""
        needed = self.label_free_ and self.label_free_.is_needed(_in_memory(nodes), labels)
        return self.label_free_ if needed else None

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> np.ndarray:
        nodes, labels = _in_memory(nodes), replace(labels, set_aside=None)
        positions: Iterable[int] = range(len(self.blend_.weights))
        blend = self.blend_
        if stand_in := self._stand_in(nodes, labels):
            positions, blend = stand_in.members, stand_in.blend
        models = [self.members_[position].model.on(self.engine) for position in positions]
        with blas.one_thread():
            scores = (model.predict_nodes(nodes, labels).scores for model in models)
            pooled = blend.pool(scores, nodes.graph.size, labels.target)
        return self._finish(pooled, blend, nodes, labels)

    def _finish(
        self, pooled: np.ndarray, blend: Blend, nodes: NodeData, labels: Labels, rows: Index = ALL
    ) -> np.ndarray:
        pooled += blend.bias.astype(np.float32)
        return within_labelled_components(pooled, nodes, labels, self.labelled_components_, rows)

    def state(self) -> dict[str, Any]:
        members = [
            {"kind": method, "settings": model.saved_settings, "state": model.state()}
            for method, model in self.members_
        ]
        return super().state() | {
            "blend": self.blend_.state(),
            "members": members,
            "label_free": self.label_free_ and self.label_free_.state(),
        }

    def restore(self, state: dict[str, Any], assurance: Assurance | None = None) -> None:
        super().restore(state, assurance)
        self.blend_, self.members_ = Blend.restore(state["blend"]), []
        label_free = state.get("label_free")
        self.label_free_ = label_free and LabelFree.restore(label_free)
        for member in state["members"]:
            model = create_model(member["kind"], member["settings"])
            model.restore(member["state"])
            self.members_.append(Member(member["kind"], model))


def _stages(members: list[Candidate], curve: list[float]) -> list[Stage]:
    """The main blend as its members join. With none, it is the prior alone."""
    names = ["+ " * (position > 0) + member.name for position, member in enumerate(members)]
    return list(starmap(Stage, zip_longest(names or ["class shares"], curve)))


def _in_memory(nodes: NodeData) -> Nodes:
    if not isinstance(nodes, Nodes):
        raise InputError("The automatic choice needs its graph on one machine.")
    return nodes
