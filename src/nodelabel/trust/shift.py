"""Measures how held-out nodes differ from the predicted ones, and weights them to match.

Held-out labels tell the accuracy on nodes like themselves. Where the predicted nodes are of the
same kinds in other proportions, weights correct for that. Where they are of kinds that no held-out
node represents, nothing can.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nodelabel.core.held_out import Match
from nodelabel.core.metrics import effective_size
from nodelabel.support.proportions import g_statistic

# G statistics. Over all traits and their values, chance gives the first in about one run in fifty,
# and the second next to never.
_EVIDENCE, _PROOF = 18, 45
_WORTH_CORRECTING = 0.05  # a gap between two distributions, as Kolmogorov and Smirnov measure it
_CONFIDENCE_SLACK = 0.15  # the same for confidence, which refitting on all labels moves by itself
_CONFIDENCE_POINTS, _ERROR_RATIO = 0.03, 2.5
_MOST_LEFT = 0.1  # of a gap after weighting: so large a share of nodes may go unrepresented
# Confidence that no other trait explains may come from a leak, which weights would not undo.
_MOST_UNEXPLAINED = 0.3
_FEWEST_EFFECTIVE, _LEAST_KEPT = 60, 1 / 3  # labels left by the weights: so many, or this share
_RAMPS = 5  # pieces of each trait's range, in which the weights match the shares of nodes
_RIDGE = 0.003  # the mismatch that is put up with for each unit of a weight's logarithm


class Trait(NamedTuple):
    """A number for each held-out node, and for each of a sample of the predicted ones."""

    name: str
    lower: str  # what predicted nodes do where it is lower: "have fewer edges"
    higher: str
    held: np.ndarray
    predicted: np.ndarray


def gap(trait: Trait, weights: np.ndarray, least: float = _EVIDENCE) -> float:
    """The greatest difference between the two cumulative distributions that is beyond chance.

    It is positive if the predicted nodes have the lower values, and 0 if no G is over `least`.
    """
    values = np.union1d(trait.held, trait.predicted)
    held, predicted = _cumulative(trait, weights, values, "right")
    evidence = g_statistic(held, effective_size(weights), predicted, len(trait.predicted))
    gaps = (predicted - held) * (evidence > least)
    return float(gaps[np.abs(gaps).argmax()])


def match(traits: Sequence[Trait], confidence: Trait, weights: np.ndarray) -> Match:
    """Adjust the held-out labels' `weights` until their traits are those of the predicted nodes."""
    differing = [it for it in traits if abs(gap(it, weights)) > _WORTH_CORRECTING]
    explained = _balanced(differing, weights) if differing else weights
    unexplained = abs(gap(confidence, explained)) if _matters(confidence, explained) else 0
    if not differing and unexplained <= _CONFIDENCE_SLACK:
        return Match(weights, [])

    matched = _balanced([*differing, confidence], weights)
    if unexplained > _CONFIDENCE_SLACK:
        differing.append(confidence)
    needed = min(_FEWEST_EFFECTIVE, _LEAST_KEPT * effective_size(weights))
    overlap = (
        unexplained <= _MOST_UNEXPLAINED
        and effective_size(matched) >= needed
        and all(abs(gap(it, matched)) <= _MOST_LEFT for it in differing)
    )
    if overlap or not any(gap(it, weights, _PROOF) for it in differing):
        return Match(matched, [it.name for it in differing], by_traits=True)
    gaps = [gap(it, weights) for it in differing]
    ways = [it.lower if gaps[at] > 0 else it.higher for at, it in enumerate(differing)]
    worst = [ways[at] for at in np.argsort(-np.abs(gaps), kind="stable")[:2]]
    reason = f"the predicted nodes {' and '.join(worst)}, and too few labelled nodes resemble them"
    return Match(weights, [], reason)


def _matters(confidence: Trait, weights: np.ndarray) -> bool:
    """Whether the two groups claim error rates that lie far apart, in points or as a ratio."""
    held, predicted = np.average(confidence.held, weights=weights), confidence.predicted.mean()
    lower, higher = sorted([1 - held, 1 - predicted])
    # Fits on few labels differ much from each other, and so does their confidence.
    points = _CONFIDENCE_POINTS + 1 / np.sqrt(effective_size(weights))
    return bool(higher - lower > points or higher > _ERROR_RATIO * lower + 0.01)


def _cumulative(
    trait: Trait, weights: np.ndarray, values: np.ndarray, side: str
) -> tuple[np.ndarray, np.ndarray]:
    """The shares of held-out and of predicted nodes below these values, or also at them."""
    order = np.argsort(trait.held, kind="stable")
    shares = np.r_[0, np.cumsum(weights[order])] / weights.sum()
    held = shares[trait.held[order].searchsorted(values, side)]  # type: ignore[call-overload]
    places = np.sort(trait.predicted).searchsorted(values, side)  # type: ignore[call-overload]
    return held, places / len(trait.predicted)


def _ramps(trait: Trait, weights: np.ndarray) -> np.ndarray:
    """For all nodes, held-out ones first: how far their rank has passed through each piece."""
    values = np.r_[trait.held, trait.predicted]
    sides = [_cumulative(trait, weights, values, side) for side in ("left", "right")]
    ranks = np.mean(sides, axis=(0, 1))
    return (_RAMPS * ranks[:, None] - np.arange(_RAMPS)).clip(0, 1)


def _balanced(traits: Sequence[Trait], weights: np.ndarray) -> np.ndarray:
    """The weights nearest to these under which the traits' distributions match.

    This is entropy balancing (Hainmueller 2012), with a penalty that keeps the weights finite.
    """
    from scipy.optimize import minimize  # slow to import, and seldom needed

    held, predicted = np.split(np.hstack([_ramps(it, weights) for it in traits]), [len(weights)])
    held = held - predicted.mean(0)

    def tilted(tilt: np.ndarray) -> np.ndarray:
        return weights * np.exp(held @ tilt)

    def loss(tilt: np.ndarray) -> tuple[float, np.ndarray]:
        found = tilted(tilt)
        value = np.log(found.sum()) + _RIDGE * tilt @ tilt / 2
        return value, found @ held / found.sum() + _RIDGE * tilt

    start = np.zeros(held.shape[1])
    found = tilted(minimize(loss, start, jac=True, bounds=[(-20, 20)] * len(start)).x)
    return found / found.mean()
