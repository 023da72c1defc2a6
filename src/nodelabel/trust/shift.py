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
_EVIDENCE = 18
_PROOF = 45
_WORTH_CORRECTING = 0.05  # a gap between two distributions, as Kolmogorov and Smirnov measure it
_CONFIDENCE_SLACK = 0.15  # the same for confidence, which refitting on all labels moves by itself
# Two claimed error rates lie far apart if they differ by so much, or by this ratio. The ratio
# catches small rates, and its margin keeps two rates that are both near zero from counting.
_ERROR_DIFFERENCE = 0.03
_ERROR_RATIO = 2.5
_ERROR_MARGIN = 0.01
_MOST_LEFT = 0.1  # of a gap after weighting: so large a share of nodes may go unrepresented
# Confidence that no other trait explains may come from a leak, which weights would not undo.
_MOST_UNEXPLAINED = 0.3
# Uneven weights waste labels. They must leave the worth of so many, or of this share of them.
_FEWEST_EFFECTIVE = 60
_LEAST_KEPT = 1 / 3
_RAMPS = 5  # pieces of each trait's range, in which the weights match the shares of nodes
_RIDGE = 0.003  # the mismatch that is put up with for each unit of a weight's logarithm
_MOST_TILT = 20  # bounds each ramp's part in that logarithm, against overflow during the search
_MOST_NAMED = 2  # traits in the reason for a mismatch, which keeps it to one sentence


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
    differing = [trait for trait in traits if abs(gap(trait, weights)) > _WORTH_CORRECTING]
    explained = _balanced(differing, weights) if differing else weights
    unexplained = abs(gap(confidence, explained)) if _matters(confidence, explained) else 0
    if not differing and unexplained <= _CONFIDENCE_SLACK:
        return Match(weights, corrected_for=[])

    matched = _balanced([*differing, confidence], weights)
    if unexplained > _CONFIDENCE_SLACK:
        differing.append(confidence)
    needed = min(_FEWEST_EFFECTIVE, _LEAST_KEPT * effective_size(weights))
    overlap = (
        unexplained <= _MOST_UNEXPLAINED
        and effective_size(matched) >= needed
        and all(abs(gap(trait, matched)) <= _MOST_LEFT for trait in differing)
    )
    if not overlap and any(gap(trait, weights, least=_PROOF) for trait in differing):
        return Match(weights, corrected_for=[], mismatch=_mismatch_in_words(differing, weights))
    return Match(matched, corrected_for=[trait.name for trait in differing], by_traits=True)


def _mismatch_in_words(traits: Sequence[Trait], weights: np.ndarray) -> str:
    gaps = [gap(trait, weights) for trait in traits]
    widest = np.argsort(-np.abs(gaps), kind="stable")[:_MOST_NAMED]
    ways = [traits[index].lower if gaps[index] > 0 else traits[index].higher for index in widest]
    return f"the predicted nodes {' and '.join(ways)}, and too few labelled nodes resemble them"


def _matters(confidence: Trait, weights: np.ndarray) -> bool:
    """Whether the two groups claim error rates that lie far apart, in points or as a ratio."""
    held_error = 1 - np.average(confidence.held, weights=weights)
    predicted_error = 1 - confidence.predicted.mean()
    lower, higher = sorted([held_error, predicted_error])
    # Fits on few labels differ much from each other, and so does their confidence.
    allowed = _ERROR_DIFFERENCE + 1 / np.sqrt(effective_size(weights))
    return bool(higher - lower > allowed or higher > _ERROR_RATIO * lower + _ERROR_MARGIN)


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

    ramps = np.hstack([_ramps(trait, weights) for trait in traits])
    held, predicted = np.split(ramps, [len(weights)])
    centred = held - predicted.mean(0)

    def tilted(tilt: np.ndarray) -> np.ndarray:
        return weights * np.exp(centred @ tilt)

    def loss_and_gradient(tilt: np.ndarray) -> tuple[float, np.ndarray]:
        new_weights = tilted(tilt)
        loss = np.log(new_weights.sum()) + _RIDGE * tilt @ tilt / 2
        gradient = new_weights @ centred / new_weights.sum() + _RIDGE * tilt
        return loss, gradient

    start = np.zeros(centred.shape[1])
    bounds = [(-_MOST_TILT, _MOST_TILT)] * len(start)
    balanced = tilted(minimize(loss_and_gradient, start, jac=True, bounds=bounds).x)
    return balanced / balanced.mean()
