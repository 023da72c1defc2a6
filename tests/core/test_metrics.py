"""Intervals and errors, against their definitions."""

import numpy as np
import pytest
from scipy.stats import binomtest

from nodelabel.core.metrics import calibration_error, wilson_interval


@pytest.mark.parametrize(("right", "count"), [(0, 7), (45, 60), (9, 9)])
def test_the_interval_is_wilsons(right, count):
    expected = binomtest(right, count).proportion_ci(0.9, "wilson")
    assert wilson_interval(right / count, count) == pytest.approx(expected, abs=1e-4)


def test_the_calibration_error_is_the_gap_between_confidence_and_accuracy():
    assert calibration_error(np.full(4, 0.75), np.array([1, 1, 0, 0])) == pytest.approx(0.25)
