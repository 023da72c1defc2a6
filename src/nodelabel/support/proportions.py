"""Whether two shares differ by more than chance."""

import numpy as np
from numpy.typing import ArrayLike

_EPSILON = 1e-12  # keeps the logarithms finite for a share of 0 or 1


def g_statistic(
    share: ArrayLike, count: ArrayLike, other_share: ArrayLike, other_count: ArrayLike
) -> np.ndarray:
    """The likelihood-ratio test of two groups having one share. By chance it is χ² with one degree.

    Unlike a z-test, it holds for shares near 0 and 1, where a missing part of a group shows.
    """
    share, count, other_share, other_count = map(
        np.asarray, (share, count, other_share, other_count)
    )
    pooled = (share * count + other_share * other_count) / np.maximum(count + other_count, 1)
    return 2 * (count * _divergence(share, pooled) + other_count * _divergence(other_share, pooled))


def _divergence(share: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The Kullback-Leibler divergence of two Bernoulli distributions."""
    share = np.clip(share, _EPSILON, 1 - _EPSILON)
    expected = np.clip(expected, _EPSILON, 1 - _EPSILON)
    return share * np.log(share / expected) + (1 - share) * np.log((1 - share) / (1 - expected))
