"""How common each class is among the predicted nodes, where the labels do not tell."""

import numpy as np

from nodelabel.support.proportions import g_statistic

_ROUNDS = 100
_MOST_RESTRAINT, _FEW_LABELS = 1 / 3, 20  # which holds up to so many labels a class
_LEAST_MOVED = 0.15  # the share of nodes that must be in other classes for a shift to matter
_DEVIATIONS = 5  # of χ²


def is_quota(counts: np.ndarray) -> bool:
    """Whether labels look picked so many a class, and thus say nothing of how common each is."""
    equal = (counts == counts.max()).sum()
    # Two of three classes are equal by chance too often to go by.
    return bool(counts.max() > 2 and equal >= max(min(len(counts), 3), len(counts) / 2))


def shares_differ(held: np.ndarray, predicted: np.ndarray) -> bool:
    """Whether the probabilities of held-out and of predicted nodes favour other classes."""
    ours, theirs, classes = held.mean(0), predicted.mean(0), held.shape[1]
    evidence = g_statistic(ours, len(held), theirs, len(predicted)).sum()
    moved = np.abs(ours - theirs).sum() / 2
    return bool(moved > _LEAST_MOVED and evidence > classes + _DEVIATIONS * (2 * classes) ** 0.5)


def prior_ratios(probabilities: np.ndarray, prior: np.ndarray, labels: int) -> np.ndarray:
    """Each class's share among these nodes, over its share in the `prior` that they were given.

    This is the EM of Saerens, Latinne and Decaestecker (2002). It runs away when the model is
    weak, so it is held back towards the prior: the more, the fewer `labels` the model had.
    """
    restraint = _MOST_RESTRAINT * min(_FEW_LABELS * len(prior) / labels, 1)
    ratios = np.ones(len(prior))
    for _ in range(_ROUNDS):
        shares = ratios * ((1 / (probabilities @ ratios)) @ probabilities) / len(probabilities)
        free = np.divide(shares, prior, out=np.ones(len(prior)), where=prior > 0)
        ratios = (1 - restraint) * free + restraint
    return ratios
