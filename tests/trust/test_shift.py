"""Weights that make the labelled nodes resemble the others."""

import numpy as np
import pytest
from scipy.stats import ks_2samp

from nodelabel.trust.shift import Trait, gap, match


def test_the_gap_is_that_of_kolmogorov_and_smirnov(random):
    held, predicted = random.standard_normal((2, 500)) + np.array([[1], [0]])
    trait = Trait("x", "lower", "higher", held, predicted)
    assert gap(trait, np.ones(500)) == pytest.approx(ks_2samp(held, predicted).statistic)
    assert gap(trait._replace(held=held - 1), np.ones(500)) == 0


def test_weights_match_an_overlapping_trait_and_refuse_a_distant_one(random):
    held, predicted = random.standard_normal((2, 2000))
    alike = Trait("confidence", "", "", random.random(2000), random.random(2000))
    near = match([Trait("x", "lie low", "lie high", held + 0.7, predicted)], alike, np.ones(2000))
    assert near.corrected_for == ["x"]
    assert np.average(held + 0.7, weights=near.weights) == pytest.approx(0, abs=0.1)
    far = match([Trait("x", "lie low", "lie high", held + 5, predicted)], alike, np.ones(2000))
    assert "lie low" in far.mismatch
