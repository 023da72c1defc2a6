"""Turns scores into probabilities that mean what they say."""

import math
from collections.abc import Callable

import numpy as np

# The range of an inverse temperature, times the mean gap between a node's best score and its
# others. The lower end is near an even guess, yet keeps the classes in order in 32-bit arithmetic.
_FLATTEST = 0.01
_SHARPEST = 1e6
_FIRST_GUESS = 2  # on the same scale; it only decides where the search starts
_LEAST_DEVIATION = 1e-9  # keeps scores that are all equal from dividing by zero
_LEAST_LOGGED = 1e-300  # keeps an expected gap of zero from having no logarithm
_MOST_LOG_ODDS = 80  # whose exponential 32 bits still hold
_ODDS_FACTORS = (1e-3, 30)  # the range of a factor on log-odds
_TOLERANCE = 1e-3  # on the logarithm of an inverse temperature


def softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(1, keepdims=True))
    powers /= np.einsum("ij->i", powers)[:, None]
    return powers


def sigmoid(scores: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-scores.clip(-_MOST_LOG_ODDS))))


def fall_back_on_prior(probabilities: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """In place. Equal probabilities for all classes mean that no evidence reached the node."""
    tied = np.flatnonzero(probabilities[:, 0] == probabilities[:, -1])
    tied = tied[(probabilities[tied] == probabilities[tied, :1]).all(1)]
    probabilities[tied] = prior
    return probabilities


def moved(scores: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Equal scores for all classes stay equal, as they mean that no evidence reached the node."""
    if not offset.any():
        return scores
    return np.asarray(scores + offset * (scores != scores[:, :1]).any(1)[:, None])


def fit_inverse_temperature(
    scores: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The factor `s` under which ``softmax(s * scores)`` best explains the true classes.

    As in Platt scaling, the targets are softened by the rule of succession, so that a few labels
    that are all predicted rightly do not claim certainty. The loss is convex in `s`, and least
    where the score that the softmax expects equals the score of the softened targets.
    """
    gaps = np.ascontiguousarray(scores.T, np.float64)  # classes × nodes sums faster
    gaps -= gaps.max(0)
    weights = np.full(len(truth), 1 / len(truth)) if weights is None else weights / weights.sum()

    def mean(values: np.ndarray) -> float:
        return float((values * weights).sum())

    spread = -mean(gaps.mean(0))
    if not spread > 0:
        return 1.0
    doubt = 2 / (len(truth) + 2)  # the part of each target that is spread over all classes
    wanted = (1 - doubt) * mean(gaps[truth, np.arange(len(truth))]) - doubt * spread

    def excess(inverse_temperature: float) -> float:
        powers = np.exp(inverse_temperature * gaps)
        expected = mean(np.einsum("ij,ij->j", powers, gaps) / powers.sum(0))
        return math.log(-wanted) - math.log(max(-expected, _LEAST_LOGGED))

    return _root(
        excess, start=_FIRST_GUESS / spread, least=_FLATTEST / spread, most=_SHARPEST / spread
    )


def fit_factor_on_odds(
    scores: np.ndarray, offsets: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> float:
    """The factor `s` under which ``sigmoid(s * scores + offsets)`` best explains a mask of labels.

    The targets are softened towards the offsets' probabilities, as if by two more labels.
    """
    doubt = 2 / (np.count_nonzero(truth.any(1)) + 2)
    wanted = truth * np.float32(1 - doubt) + np.float32(doubt) * sigmoid(offsets)
    weighted = scores * weights.astype(np.float32)[:, None]

    def slope(factor: float) -> float:
        errors = sigmoid(np.float32(factor) * scores + offsets) - wanted
        return float(np.einsum("ij,ij->i", errors, weighted).sum(dtype=np.float64))

    return _root(slope, 1, *_ODDS_FACTORS) if scores.any() else 1.0


def modest_inverse_temperature(scores: np.ndarray) -> float:
    """A factor for when no label can be held out: it gives the scores a deviation of 1."""
    centred = scores - scores.mean(1, keepdims=True)
    return 1 / max(float(centred.std()), _LEAST_DEVIATION)


def inverse_temperature_for_confidence(
    scores: np.ndarray, weights: np.ndarray, confidence: float, most: float
) -> float:
    """The factor, up to `most`, under which the likeliest class has this mean probability."""

    def excess(inverse_temperature: float) -> float:
        claimed = softmax(inverse_temperature * scores).max(1)
        return float(np.average(claimed, weights=weights) - confidence)

    return _root(excess, start=most, least=_FLATTEST * most, most=most)


def _root(rising: Callable[[float], float], start: float, least: float, most: float) -> float:
    """Where a rising function of a positive number is zero, or else the nearer end of the range.

    It widens a bracket round `start`, and narrows it by the Illinois form of regula falsi.
    SciPy's solvers take longer to import than OGC takes to fit.
    """
    near, near_value = math.log(start), rising(start)
    stride = -1.0 if near_value > 0 else 1.0
    while True:
        far = min(max(near + stride, math.log(least)), math.log(most))
        if far == near:
            return math.exp(far)
        far_value = rising(math.exp(far))
        if (far_value > 0) != (near_value > 0):
            break
        near, near_value = far, far_value
    while abs(far - near) > _TOLERANCE and far_value != 0:
        between = far - far_value * (far - near) / (far_value - near_value)
        between_value = rising(math.exp(between))
        if (between_value > 0) == (far_value > 0):
            near_value /= 2  # or this end would never move
        else:
            near, near_value = far, far_value
        far, far_value = between, between_value
    return math.exp(far)
