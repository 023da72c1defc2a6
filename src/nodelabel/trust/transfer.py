"""Checks a saved model's confidence on a graph that may be unlike the one it was trained on."""

from typing import NamedTuple

import numpy as np

from nodelabel.core.calibration import fit_sharpness
from nodelabel.core.folds import FEWEST_HIDDEN, Folds
from nodelabel.core.nodes import Labels, Nodes
from nodelabel.models.base import Model
from nodelabel.support.proportions import g_statistic

_FOLDS = 4  # one is held out, and the rest are labels enough for a model that spreads them
_SLACK, _EVIDENCE = 0.1, 9  # confidence may pass accuracy by so much, or up to this G statistic


class Overconfidence(NamedTuple):
    factor: float  # on the raw scores, which calibrates them on this graph
    note: str


def overconfidence(model: Model, nodes: Nodes, labels: Labels) -> Overconfidence | None:
    """Hold out some of the graph's own labels, and see if they bear the model's confidence out."""
    if labels.size < _FOLDS * FEWEST_HIDDEN:
        return None
    inside = Folds.of(nodes, labels, _FOLDS, model.seed_).numbers == 0
    held = labels.subset(inside)
    if not held.size:
        return None
    scores = model.scores(nodes, labels.subset(~inside))[held.nodes]
    probabilities = model.probabilities(scores)
    claimed, found = probabilities.max(1).mean(), np.mean(probabilities.argmax(1) == held.codes)
    if claimed - found < _SLACK or g_statistic(found, held.size, claimed, 1e9) < _EVIDENCE:
        return None
    return Overconfidence(
        fit_sharpness(scores, held.codes) / model.sharpness_,
        f"The model fits this graph badly: of {held.size:,} labels hidden from it, {found:.0%} "
        f"came out right where it claimed {claimed:.0%}. Its confidence was lowered to match. "
        f"Train on this graph with predict.",
    )
