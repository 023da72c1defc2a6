"""Columns that hold a mean of the known labels by group."""

import numpy as np
import pandas as pd
import pytest

from nodelabel import classify

COUNT = 1500
RANDOM = np.random.default_rng(0)
GROUPS, KNOWN = RANDOM.integers(200, size=COUNT), RANDOM.random(COUNT) < 0.5
RATES = RANDOM.uniform(0.1, 0.7, 200)[GROUPS]
HAS, X = RANDOM.random(COUNT) < RATES, RANDOM.normal(size=COUNT)
NUMBERS = RATES + X
# For each task: the labels, and the numbers whose mean a user might take.
CASES = {
    "multiclass": (np.where(HAS, "yes", "no"), HAS),
    "multilabel": (np.where(HAS, "a|b", np.where(X > 0, "b", "c")), HAS),
    "regression": (NUMBERS, NUMBERS),
}


def means(numbers):
    return pd.Series(np.where(KNOWN, numbers, np.nan)).groupby(GROUPS).transform("mean")


def notes(task, labels, **columns):
    nodes = pd.DataFrame({"id": range(COUNT), "y": labels, "x": X, **columns})
    return str(classify(nodes, label="y", task=task, method="linear", estimate=False).summary)


@pytest.mark.parametrize("task", CASES)
def test_a_mean_by_group_is_left_out_and_a_true_rate_is_not(task):
    labels, numbers = CASES[task]
    percent = (100 * means(numbers)).round(1)
    found = notes(task, pd.Series(labels).where(KNOWN), mean=percent, rate=RATES)
    assert "counted from the known labels: 'mean'." in found


def test_so_is_the_share_of_known_positives():
    share = pd.Series(HAS & KNOWN).groupby(GROUPS).transform("mean")
    found = notes("positive", np.where(HAS & KNOWN, "yes", None), share=share, rate=RATES)
    assert "counted from the known labels: 'share'." in found


def test_so_is_a_mean_number_in_another_table():
    customers = pd.DataFrame({"id": range(COUNT), "region_id": GROUPS, "x": X})
    regions = pd.DataFrame({"id": GROUPS, "mean": means(NUMBERS), "rate": RATES}).drop_duplicates()
    tables = {"customers": customers.assign(y=np.where(KNOWN, NUMBERS, np.nan)), "regions": regions}
    summary = classify(tables=tables, label="customers.y", time_limit=0).summary
    assert "counted from the known labels: 'regions.mean'." in str(summary)
    assert "'regions.rate'" not in "".join(summary["notes"])
