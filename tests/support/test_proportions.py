"""The test of a difference between two shares."""

import pytest
from scipy.stats import chi2_contingency

from nodelabel.support.proportions import g_statistic


def test_the_g_statistic_matches_scipy():
    expected = chi2_contingency([[12, 28], [150, 50]], correction=False, lambda_=0).statistic
    assert g_statistic(0.3, 40, 0.75, 200) == pytest.approx(expected)
