"""Turns scores into probabilities that mean what they say."""

import numpy as np


def softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(1, keepdims=True))
    powers /= np.einsum("ij->i", powers)[:, None]
    return powers


def fit_sharpness(
    scores: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The factor `s` under which ``softmax(s * scores)`` best explains the true classes.

    As in Platt scaling, the targets are softened by the rule of succession, so that a few labels
    that are all predicted rightly do not claim certainty.
    """
    gaps = np.ascontiguousarray(scores.T, np.float64)  # classes × nodes sums faster
    gaps -= gaps.max(0)
    shares = np.full(len(truth), 1 / len(truth)) if weights is None else weights / weights.sum()

    def mean(values: np.ndarray) -> float:
        return float((values * shares).sum())

    spread = -mean(gaps.mean(0))
    if not spread > 0:
        return 1.0
    doubt = 2 / (len(truth) + 2)
    wanted = (1 - doubt) * mean(gaps[truth, np.arange(len(truth))]) - doubt * spread
    # The mean gap under the softmax rises with s and flattens, so Newton's method climbs safely.
    sharpness = least = 0.1 / spread
    for _ in range(30):
        powers = np.exp(sharpness * gaps)
        weighted = powers / powers.sum(0) * gaps
        means = weighted.sum(0)
        variance = mean((weighted * gaps).sum(0) - means**2)
        change = (wanted - mean(means)) / max(variance, 1e-9 * spread**2)
        before, sharpness = sharpness, float(np.clip(sharpness + change, least, 20 * sharpness))
        if abs(sharpness - before) < 1e-2 * sharpness:
            break
    return sharpness
