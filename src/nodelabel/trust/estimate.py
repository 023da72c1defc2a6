"""Accuracy and its kin: on the held-out labels, and as an estimate for the predicted nodes."""

from typing import Any

import numpy as np

from nodelabel.core.folds import FEWEST_HELD_OUT
from nodelabel.core.held_out import HeldOut
from nodelabel.core.labels import Labels
from nodelabel.core.metrics import effective_size, wilson_interval


def assess(held: HeldOut, weights: np.ndarray | None = None, predicted: int = 0) -> dict[str, Any]:
    """The target's metrics on the held-out labels, or for so many `predicted` nodes."""
    labels = held.labels
    metrics = labels.target.metrics(held.probabilities, labels.values, weights, predicted)
    return metrics | {"labels_hidden": labels.given, "folds": held.folds.count}


def estimate(held: HeldOut) -> dict[str, Any] | None:
    """`assess` for the predicted nodes, or None if the held-out ones cannot stand for them."""
    match = held.match
    if match.mismatch:
        return None
    metrics = assess(held, match.weights, held.predicted)
    metrics["corrected_for"] = match.corrected_for
    if not held.labels.target.exclusive:
        return metrics
    # The predicted nodes are a sample too, and their accuracy varies as the held-out ones' does.
    variance = 1 / effective_size(match.weights)  # of the mean, in units of one node's
    if held.predicted:
        variance += 1 / held.predicted
    sample_size = 1 / variance
    # Their confidence also tells of what the weights leave: the gain from fitting all the labels,
    # and the few nodes that no held-out one resembles.
    weighted = metrics["accuracy"]
    drifted = min(max(weighted + held.drift, 0.0), 1.0)
    ends = [*wilson_interval(weighted, sample_size), *wilson_interval(drifted, sample_size)]
    return metrics | {
        "accuracy": drifted if match.by_traits else weighted,
        "interval": [min(ends), max(ends)],
    }


def notes_on(held: HeldOut | None, labels: Labels) -> list[str]:
    """What a user should know of how cross-validation went."""
    if held is None and not labels.target.exclusive:
        return [
            f"{labels.given} {'label is' if labels.given == 1 else 'labels are'} too few to hide "
            f"any, so how good the result is cannot be estimated. That takes {FEWEST_HELD_OUT}."
        ]
    if held is None:
        return [
            "With one label a class none can be hidden, so accuracy cannot be estimated and the "
            "confidence is not calibrated."
        ]
    if held.shifted:
        return [
            "The labels do not show how common each class is, so the classes' shares were "
            "estimated from the unlabelled nodes."
        ]
    return []


def graph_effect(scores: np.ndarray, without: np.ndarray, labels: Labels) -> dict[str, Any]:
    """Compares on the same held-out labels. Only a gain beyond chance counts."""
    target, values = labels.target, labels.values
    return {
        "metric": target.merit_name(values),
        "without": target.merit(without, values),
        "helped": target.beats(scores, without, values),
    }
