"""Fits any one method together with an estimate of its accuracy."""

from collections.abc import Callable
from copy import copy

from nodelabel.calibration import fit_sharpness
from nodelabel.folds import FEWEST_HIDDEN, Folds
from nodelabel.models.auto import AutoModel
from nodelabel.models.base import Callback, Model
from nodelabel.problem import Labels, Nodes
from nodelabel.trust import HeldOut

_FOLDS = 5
_MOST_SCORES = 12_000_000  # nodes × classes, over all the folds that are run


def fit_with_estimate(
    model: Model, nodes: Nodes, labels: Labels, bar: Callback | None = None,
    watch: Callable[[Labels | None], Callback] | None = None,
) -> HeldOut | None:  # fmt: skip
    """Fit on all labels, and calibrate the probabilities on folds of hidden ones.

    `bar` is the callback of every fit, unless `watch` gives another: it is asked for the main fit
    with None, and for the first fold with that fold's hidden labels.
    """
    callback = watch(None) if watch else bar
    if isinstance(model, AutoModel):
        return model.fit_nodes(nodes, labels, callback).held_out_
    scores = model.fit_scores(nodes, labels, callback)
    most = max(_MOST_SCORES // (nodes.graph.size * max(labels.count, 8)), 1)
    folds, twin = Folds.of(nodes, labels, _FOLDS, model.seed_, most), copy(model)
    callbacks = iter([watch(labels.subset(folds.numbers == 0))] if watch else [])
    held = folds.scores(
        lambda rest, rows: twin.fit_scores(nodes, rest, next(callbacks, bar), rows), labels
    )
    hidden = labels.subset(folds.hidden)
    fair = labels.spare[folds.hidden]
    if fair.sum() >= FEWEST_HIDDEN:
        importance = model.label_weights(hidden)[fair]
        model.sharpness_ = fit_sharpness(held[fair], hidden.codes[fair], importance)
    model.label_distributions_ = model.probabilities(scores)
    return HeldOut(folds, hidden, model.probabilities(held)) if len(held) else None
