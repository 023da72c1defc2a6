"""Finds columns of another kind of node that were counted from the known labels of its members.

A region's true rate of churn cannot match the mean of its labelled customers better than chance
lets that mean match the truth. A column that does was computed from those very labels.
"""

import numpy as np
import scipy.sparse as sp

from nodelabel.core.labels import Labels

_MOST_CLASSES = 8  # the commonest
_TOO_CLOSE = 0.5  # of the variance that sampling alone would leave
_CHANCE = 1e-6  # that a true column fits so closely


def made_from_labels(members: sp.csr_array, labels: Labels, values: np.ndarray) -> bool:
    """`members` is the labels × the groups that they are in, each of which has one of `values`."""
    from scipy.special import chdtr  # slow to import

    members = sp.csr_array(members > 0, dtype=np.float64)
    sizes = members.sum(0)
    groups = (sizes > 1) & ~np.isnan(values)
    size, value = sizes[groups, None], values[groups, None]
    if not len(size) or not np.ptp(value):
        return False
    classes = np.argsort(-labels.counts, kind="stable")[:_MOST_CLASSES]
    means = (members.T @ labels.target.matrix(labels.values, classes))[groups] / size
    # These terms fit a mean, a count, or a mean that was drawn towards a prior.
    value = (value - value.mean()) / value.std()
    terms = np.c_[np.ones(len(size)), value, value / size, 1 / size] * np.sqrt(size)
    weighted = means * np.sqrt(size)
    left = ((weighted - terms @ np.linalg.lstsq(terms, weighted)[0]) ** 2).sum(0)
    variances = means * (1 - means) * size / (size - 1)
    freedom = (np.count_nonzero(variances, axis=0) - terms.shape[1]).clip(0)
    ratios = left / variances.sum(0).clip(1e-9)
    beyond_chance = (freedom > 0) & (chdtr(freedom, ratios * freedom) < _CHANCE)
    return bool((beyond_chance & (ratios < _TOO_CLOSE)).any())
