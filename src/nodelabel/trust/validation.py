"""Adds held-out labels, and with them calibration and an estimate, to a fit that has none."""

from dataclasses import replace

import numpy as np

from nodelabel.core.folds import Folds
from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.scaling import Scaler
from nodelabel.engines.base import NARROWEST
from nodelabel.models.base import Model
from nodelabel.models.fit import Callback, Fit
from nodelabel.trust.estimate import notes_on
from nodelabel.trust.judges import judge_for
from nodelabel.trust.likeness import twin_groups

_FOLDS = 5  # the usual number: each refit still sees four fifths of the labels
_MOST_SCORES = 12_000_000  # nodes × classes, over all the folds that are run


def deal_folds(model: Model, nodes: Nodes, labels: Labels) -> Folds:
    """For a fitted model. A large job runs only some of them."""
    scores_a_fold = nodes.graph.size * max(labels.width, NARROWEST)
    most_used = max(_MOST_SCORES // scores_a_fold, 1)
    groups = twin_groups(nodes, labels, _scaler_of(model, nodes))
    return Folds.of(nodes.keys, labels, _FOLDS, model.seed_, most_used=most_used, groups=groups)


def cross_validate(
    model: Model,
    fit: Fit,
    nodes: Nodes,
    labels: Labels,
    folds: Folds,
    callbacks: list[Callback | None],
) -> Fit:
    """Refit on each fold that is used, with a callback for each, and judge the fit by them."""
    waiting = iter(callbacks)

    def refit(rest: Labels, rows: np.ndarray) -> np.ndarray:
        return model.refit_scores(nodes, rest, rows, next(waiting))

    scores = folds.scores(refit, labels)
    if len(scores):
        judge = judge_for(
            nodes,
            labels,
            folds,
            prior=model.class_prior_,
            balanced=bool(model.class_weight),
            scaler=_scaler_of(model, nodes),
        )
        predicted = fit.scores[judge.sample]
        judgement = judge.judge(scores, predicted, fit.inverse_temperature, may_shift=False)
        inverse_temperature, offset, held_out = judgement
        fit = replace(
            fit, inverse_temperature=inverse_temperature, offset=offset, held_out=held_out
        )
    return replace(fit, cross_validated=True, notes=fit.notes + notes_on(fit.held_out, labels))


def _scaler_of(model: Model, nodes: Nodes) -> Scaler | None:
    """For the nodes' own features, as the model's may be for those of other kinds too."""
    if not model.uses_features:
        return None
    return model.scaler_ if model.view(nodes) is nodes else nodes.scaler(model.scaler_.kind)
