"""Finds columns that were counted from the known labels of a group's members.

A region's true rate of churn cannot match the mean of its labelled customers better than chance
lets that mean match the truth. A column that does was computed from those very labels.
"""

import numpy as np
import scipy.sparse as sp

from nodelabel.core.labels import Labels
from nodelabel.core.targets import Regression

_MOST_CLASSES = 8  # the commonest
_TOO_CLOSE = 0.5  # of the variance that sampling alone would leave
_CHANCE = 1e-6  # that a true column fits so closely
_MOST_COLUMNS = 64  # of a target, that a column is compared with
_FEWEST_GROUPS = 6  # whose labels vary
_ROUNDING = 0.1  # standard errors, by which a written mean may be off
_NEARLY_ALL = 0.75  # of the groups
_UNITS = 1, 100  # a share may be written in percent
_FIRST_LOOK = 2000  # labels, among which the values of a column of means must repeat


def holds_means(values: np.ndarray, labels: Labels) -> bool:
    """Whether, of a value for each label, each is the mean of the labels that have that value."""
    first = values[:_FIRST_LOOK][~np.isnan(values[:_FIRST_LOOK])]
    if len(first) - len(np.unique(first)) < _FEWEST_GROUPS:
        return False
    distinct, groups = np.unique(values, return_inverse=True)
    members = sp.csr_array((np.ones(labels.size), (np.arange(labels.size), groups)))
    return equals_means(members, labels, distinct)


def equals_means(members: sp.csr_array, labels: Labels, values: np.ndarray) -> bool:
    """As `made_from_labels`, for any target. It finds plain means only, to the digits written."""
    members = sp.csr_array(members > 0, dtype=np.float64)
    sizes = members.sum(0)
    groups = (sizes > 1) & ~np.isnan(values)
    if groups.sum() < _FEWEST_GROUPS:
        return False
    if isinstance(labels.target, Regression):
        numbers = labels.values[:, None]
    else:
        columns = np.argsort(-labels.counts, kind="stable")[:_MOST_COLUMNS]
        numbers = labels.target.matrix(labels.values, columns)
    size, value = sizes[groups, None], values[groups, None]
    means, squares = ((members.T @ own)[groups] / size for own in (numbers, numbers**2))
    varies = squares - means**2 > 1e-12 * squares
    allowed = _ROUNDING * np.sqrt((squares - means**2).clip(0) / (size - 1))
    needed = np.maximum(_NEARLY_ALL * varies.sum(0), _FEWEST_GROUPS)
    matches = (varies & (np.abs(value / unit - means) <= allowed) for unit in _UNITS)
    return any((own.sum(0) >= needed).any() for own in matches)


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
