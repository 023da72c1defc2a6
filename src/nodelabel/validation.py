"""Fits any one method together with an estimate of its accuracy."""

from copy import copy
from functools import partial

import numpy as np

from nodelabel.calibration import fit_sharpness, softmax
from nodelabel.folds import FEWEST_HIDDEN, Folds
from nodelabel.models.base import Callback, Model
from nodelabel.problem import Labels, Nodes
from nodelabel.trust import HeldOut

_FOLDS = 5
_MOST_SCORES = 12_000_000  # nodes × classes, over all the folds that are run


def fit_validated(model: Model, nodes: Nodes, labels: Labels, callback: Callback | None) -> HeldOut | None:
    """Fit on all labels, and calibrate the probabilities on folds of hidden ones."""
    scores = model.fit_scores(nodes, labels, callback)
    most = max(_MOST_SCORES // (nodes.graph.size * max(labels.count, 8)), 1)
    folds, twin = Folds.of(nodes, labels, _FOLDS, model.seed_, most), copy(model)
    held = folds.scores(partial(twin.fit_scores, nodes, callback=callback), labels)
    hidden = labels.subset(folds.hidden)
    fair = np.bincount(labels.codes)[hidden.codes] > 1
    if fair.sum() >= FEWEST_HIDDEN:
        importance = model.label_weights(hidden)[fair]
        model.sharpness_ = fit_sharpness(held[fair], hidden.codes[fair], importance)
    model.label_distributions_ = model.probabilities(scores)
    return HeldOut(folds, hidden, softmax(model.sharpness_ * held)) if len(held) else None
