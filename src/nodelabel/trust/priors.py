"""How common each class is among the predicted nodes, where the labels do not tell."""

import numpy as np

from nodelabel.support.proportions import g_statistic

_ROUNDS = 100  # of EM: a fixed number, which bounds its cost
# The part of the prior that each round keeps. It holds up to so many labels a class, then falls.
_MOST_RESTRAINT = 1 / 3
_FEW_LABELS = 20
_LEAST_MOVED = 0.15  # the share of nodes that must be in other classes for a shift to matter
_DEVIATIONS = 5  # of χ² above its mean, which chance next to never gives
_SMALLEST_QUOTA = 3  # smaller counts are often equal by chance
_FEWEST_EQUAL = 3  # classes; two of three are equal by chance too often to go by


def is_quota(counts: np.ndarray) -> bool:
    """Whether labels look picked so many a class, and thus say nothing of how common each is."""
    equal = (counts == counts.max()).sum()
    needed = max(min(len(counts), _FEWEST_EQUAL), len(counts) / 2)
    return bool(counts.max() >= _SMALLEST_QUOTA and equal >= needed)


def shares_differ(held: np.ndarray, predicted: np.ndarray) -> bool:
    """Whether the probabilities of held-out and of predicted nodes favour other classes."""
    held_shares, predicted_shares = held.mean(0), predicted.mean(0)
    evidence = g_statistic(held_shares, len(held), predicted_shares, len(predicted)).sum()
    degrees = held.shape[1]  # χ² has this mean, and twice this variance
    beyond_chance = evidence > degrees + _DEVIATIONS * (2 * degrees) ** 0.5
    moved = np.abs(held_shares - predicted_shares).sum() / 2
    return bool(moved > _LEAST_MOVED and beyond_chance)


def prior_ratios(probabilities: np.ndarray, prior: np.ndarray, labels: int) -> np.ndarray:
    """Each class's share among these nodes, over its share in the `prior` that they were given.

    This is the EM of Saerens, Latinne and Decaestecker (2002). It runs away when the model is
    weak, so it is held back towards the prior: the more, the fewer `labels` the model had.
    """
    restraint = _MOST_RESTRAINT * min(_FEW_LABELS * len(prior) / labels, 1)
    ratios = np.ones(len(prior))
    for _ in range(_ROUNDS):
        shares = ratios * ((1 / (probabilities @ ratios)) @ probabilities) / len(probabilities)
        unrestrained = np.divide(shares, prior, out=np.ones(len(prior)), where=prior > 0)
        ratios = (1 - restraint) * unrestrained + restraint
    return ratios
