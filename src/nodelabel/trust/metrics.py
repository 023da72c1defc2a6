"""Accuracy and its kin: on the held-out labels, and as an estimate for the predicted nodes."""

import math
from typing import Any

import numpy as np

from nodelabel.trust.held_out import HeldOut
from nodelabel.trust.shift import effective_size

_Z = 1.6449  # of a two-sided 90% interval
_BINS = 10


def interval(right: float, count: float) -> list[float]:
    """Wilson's 90% interval for a share."""
    half = _Z * math.sqrt(max(right * (count - right), 0) / count + _Z**2 / 4)
    return [min(max((right + _Z**2 / 2 + sign * half) / (count + _Z**2), 0), 1) for sign in (-1, 1)]


def reliability(
    confidence: np.ndarray, right: np.ndarray, weights: np.ndarray | None = None
) -> list[dict[str, Any]]:
    """Mean confidence beside accuracy, in ten equal ranges of confidence."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    nodes = np.bincount(bins, weights)
    weights = np.ones(len(bins)) if weights is None else weights
    claimed, found = (np.bincount(bins, weights * it) for it in (confidence, right))
    return [
        {
            "nodes": nodes[at].item(),
            "confidence": float(claimed[at] / nodes[at]),
            "accuracy": float(found[at] / nodes[at]),
        }
        for at in np.flatnonzero(nodes)
    ]


def calibration_error(
    confidence: np.ndarray, right: np.ndarray, weights: np.ndarray | None = None
) -> float:
    bins = reliability(confidence, right, weights)
    gaps = [abs(it["confidence"] - it["accuracy"]) for it in bins]
    return float(np.average(gaps, weights=[it["nodes"] for it in bins]))


def assess(held: HeldOut, weights: np.ndarray | None = None) -> dict[str, Any]:
    """The figures of the held-out labels, as shares. `classes` is in the order of their numbers."""
    truth, predicted, count = held.labels.codes, held.probabilities.argmax(1), held.labels.count
    weights, right = np.ones(len(truth)) if weights is None else weights, predicted == truth
    members, guesses = (np.bincount(it, weights, count) for it in (truth, predicted))
    hits, squares = (np.bincount(truth, it, count) for it in (weights * right, weights**2))
    classes = []
    for size, guessed, hit, square in np.c_[members, guesses, hits, squares].tolist():
        worth = size**2 / square if size else 0
        classes.append(
            {
                "recall": hit / size if size else None,
                "recall_interval": interval(worth * hit / size, worth) if size else None,
                "precision": hit / guessed if guessed else None,
            }
        )
    accuracy, worth = float(np.average(right, weights=weights)), effective_size(weights)
    return {
        "accuracy": accuracy,
        "interval": interval(accuracy * worth, worth),
        "macro_f1": float((2 * hits[members > 0] / (members + guesses)[members > 0]).mean()),
        "commonest_class": float(members.max() / members.sum()),
        "calibration_error": calibration_error(held.probabilities.max(1), right, weights),
        "labels_hidden": len(truth),
        "folds": held.folds.count,
        "classes": classes,
    }


def estimate(held: HeldOut) -> dict[str, Any] | None:
    """`assess` for the predicted nodes, or None if the held-out ones cannot stand for them."""
    weights, corrected_for, mismatch, by_traits = held.match
    if mismatch:
        return None
    found = assess(held, weights)
    # The predicted nodes are a sample too, and their accuracy varies as the held-out ones' does.
    worth = 1 / (1 / effective_size(weights) + (1 / held.predicted if held.predicted else 0))
    # Their confidence also tells of what the weights leave: the gain from fitting all the labels,
    # and the few nodes that no held-out one resembles.
    weighted, drifted = found["accuracy"], min(max(found["accuracy"] + held.drift, 0.0), 1.0)
    ends = [end for share in (weighted, drifted) for end in interval(share * worth, worth)]
    accuracy = drifted if by_traits else weighted
    return found | {
        "accuracy": accuracy,
        "interval": [min(ends), max(ends)],
        "corrected_for": corrected_for,
    }


def graph_effect(right: np.ndarray, right_without: np.ndarray) -> dict[str, Any]:
    """Compares on the same hidden labels. Only a gain beyond chance counts (McNemar's test)."""
    gained, lost = int((right & ~right_without).sum()), int((right_without & ~right).sum())
    return {
        "without": float(right_without.mean()),
        "helped": gained - lost > _Z * math.sqrt(gained + lost),
    }
