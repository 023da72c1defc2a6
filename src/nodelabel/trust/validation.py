"""Fits any one method together with an estimate of its accuracy."""

from collections.abc import Callable
from copy import copy

from nodelabel.auto.model import AutoModel
from nodelabel.core.folds import Folds
from nodelabel.core.nodes import Labels, Nodes
from nodelabel.models.base import Callback, Model
from nodelabel.trust.held_out import HeldOut
from nodelabel.trust.judge import Judge
from nodelabel.trust.likeness import twin_groups

_FOLDS = 5
_MOST_SCORES = 12_000_000  # nodes × classes, over all the folds that are run


def fit_with_estimate(
    model: Model,
    nodes: Nodes,
    labels: Labels,
    bar: Callback | None = None,
    watch: Callable[[Labels | None], Callback] | None = None,
) -> HeldOut | None:
    """Fit on all labels, and calibrate the probabilities on folds of hidden ones.

    `bar` is the callback of every fit, unless `watch` gives another: it is asked for the main fit
    with None, and for the first fold with that fold's hidden labels.
    """
    callback = watch(None) if watch else bar
    if isinstance(model, AutoModel):
        return model.fit_nodes(nodes, labels, callback).held_out_
    scores = model.fit_scores(nodes, labels, callback)
    most = max(_MOST_SCORES // (nodes.graph.size * max(labels.count, 8)), 1)
    scaler = model.scaler_ if model.uses_features else None
    groups = twin_groups(nodes, labels, scaler)
    folds, double = Folds.of(nodes, labels, _FOLDS, model.seed_, most, groups), copy(model)
    callbacks = iter([watch(labels.subset(folds.numbers == 0))] if watch else [])
    held = folds.scores(
        lambda rest, rows: double.fit_scores(nodes, rest, next(callbacks, bar), rows), labels
    )
    held_out = None
    if len(held):
        judge = Judge(nodes, labels, folds, model.class_prior_, bool(model.class_weight), scaler)
        found = judge.judge(held, scores[judge.sample], model.sharpness_, may_shift=False)
        model.sharpness_, held_out = found.sharpness, found.held_out
    model.label_distributions_ = model.probabilities(scores)
    return held_out
