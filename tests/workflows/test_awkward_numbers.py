"""Numbers with long tails, zeros, typing errors and leaks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from nodelabel import InputError, classify
from nodelabel.core.number_scale import NumberScale

COUNT, KNOWN = 2000, 600
X, OTHER, NOISE = np.random.default_rng(0).normal(size=(3, COUNT))
PLAIN = 100 + 10 * X + 3 * NOISE


def nodes(numbers, **columns):
    known = np.where(np.arange(COUNT) < KNOWN, numbers, np.nan)
    return pd.DataFrame({"id": range(COUNT), "y": known, **(columns or {"x": X})})


def r2(result, truth):
    return r2_score(truth[KNOWN:], result.table["label"][KNOWN:])


def test_mostly_zeros_keep_their_sum():
    truth = np.where(X + NOISE / 3 > 1, 100 * np.exp(X), 0)
    result = classify(nodes(truth), label="y", method="mlp")
    assert r2(result, truth) > 0.7
    assert result.table["label"][KNOWN:].sum() == pytest.approx(truth[KNOWN:].sum(), rel=0.15)


def test_a_difference_of_long_tailed_columns_does_not_explode():
    income, cost = np.exp(10 + X), np.exp(9.5 + OTHER)
    result = classify(nodes(income - cost, income=income, cost=cost), label="y", method="mlp")
    assert r2(result, income - cost) > 0.75


@pytest.mark.parametrize("typed", [[1000], [10_000] * 3, [-999]])
def test_typing_errors_are_kept_and_named_but_sway_nothing(typed):
    result = classify(nodes(np.r_[typed, PLAIN[len(typed) :]]), label="y", method="linear")
    clean = classify(nodes(PLAIN), label="y", method="linear")
    assert r2(result, PLAIN) == pytest.approx(r2(clean, PLAIN), abs=0.005)
    assert result.summary["estimate"]["r2"] == pytest.approx(r2(clean, PLAIN), abs=0.02)
    assert result.table["label"][0] == typed[0]
    assert f"{len(typed)} of the known labels, such as" in str(result.summary)


@pytest.mark.parametrize("seed", range(10))
def test_a_true_long_tail_has_no_strays(seed):
    random = np.random.default_rng(seed)
    for numbers in random.lognormal(0, 2, 1000), random.poisson(2, 1000), random.normal(size=1000):
        assert not NumberScale.fit(numbers).are_strays(numbers).any()


def test_labels_in_another_unit_are_refused_at_apply():
    labeller = classify(nodes(PLAIN), label="y", method="linear").labeller
    with pytest.raises(InputError, match="same unit"):
        labeller.apply(nodes(100 * PLAIN))


@pytest.mark.parametrize(("filler", "reason"), [(100, "far less varied"), (85, "lower numbers")])
def test_a_leak_through_two_columns_leaves_no_estimate(filler, reason):
    cost = 60 + 30 * OTHER
    margin = np.where(np.arange(COUNT) < KNOWN, PLAIN, filler) - cost
    summary = classify(nodes(PLAIN, cost=cost, margin=margin), label="y", method="linear").summary
    assert summary["estimate"] is None
    assert reason in summary["estimate_withheld"]
