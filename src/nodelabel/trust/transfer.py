"""Checks a saved model's confidence on a graph that may be unlike the one it was trained on."""

import numpy as np

from nodelabel.core.assurance import Assurance
from nodelabel.core.folds import FEWEST_HELD_OUT, Folds
from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.targets import Multiclass
from nodelabel.models.base import Model
from nodelabel.models.fit import Prediction
from nodelabel.support.proportions import g_statistic
from nodelabel.trust.agreement import EXACTLY_KNOWN

_FOLDS = 4  # one is held out, and the rest are labels enough for a model that spreads them
_SLACK = 0.1  # confidence may pass accuracy by so much before it misleads
_EVIDENCE = 9  # a G statistic, which is three standard errors


def recalibrated(
    prediction: Prediction,
    model: Model,
    nodes: Nodes,
    labels: Labels,
    lost_edges: bool,
    other_tables: bool,
) -> Prediction:
    """With less confidence and no promise of coverage, if those of training do not hold here.

    That may be so without the edges that training had; and without features, as the same ids may
    well be those of another graph. And `other_tables` may have changed in many ways.
    """
    scores, assurance, notes = prediction
    is_suspect = lost_edges or other_tables or (nodes.featureless and nodes.hetero is None)
    if is_suspect and (correction := _overconfidence(model, nodes, labels)):
        factor, note = correction
        return Prediction(
            scores * np.float32(factor),
            Assurance(class_shares=assurance.class_shares),
            [note, *notes],
        )
    if lost_edges:
        note = "The confidence was calibrated with edges, and is too high without any."
        return Prediction(scores, assurance.without_coverage(), [note, *notes])
    return prediction


def _overconfidence(model: Model, nodes: Nodes, labels: Labels) -> tuple[float, str] | None:
    """Hold out some of the graph's own labels. If they call for one, a factor and a note."""
    target = labels.target
    if not isinstance(target, Multiclass) or labels.size < _FOLDS * FEWEST_HELD_OUT:
        return None
    inside = Folds.of(nodes.keys, labels, _FOLDS, model.seed_).numbers == 0
    held = labels.subset(inside)
    if not held.size:
        return None
    scores = model.predict_nodes(nodes, labels.subset(~inside)).scores[held.nodes]
    probabilities = model.probabilities(scores, target)
    claimed = probabilities.max(1).mean()
    accuracy = target.is_right(probabilities, held.values).mean()
    evidence = g_statistic(accuracy, held.size, claimed, EXACTLY_KNOWN)
    if claimed - accuracy < _SLACK or evidence < _EVIDENCE:
        return None
    factor = target.fit_inverse_temperature(scores, held.values) / model.inverse_temperature_
    note = (
        f"The model fits this graph badly: of {held.size:,} labels hidden from it, {accuracy:.0%} "
        f"came out right where it claimed {claimed:.0%}. Its confidence was lowered to match. "
        f"Train on this graph with predict."
    )
    return factor, note
