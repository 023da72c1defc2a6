"""Calibration, against a search by brute force."""

import numpy as np
import pytest
from scipy.special import log_softmax

from nodelabel.core.calibration import fit_inverse_temperature


def random_scores(random, classes):
    """Scores of any unit and strength: logits, or the floored log-shares that propagation gives."""
    truth = random.integers(classes, size=120)
    favoured = np.where(
        random.random(120) < random.uniform(0.5, 1), truth, random.permutation(truth)
    )
    scores = random.standard_normal((120, classes))
    scores[np.arange(120), favoured] += random.uniform(2, 12)
    if random.random() < 0.5:
        scores = np.log(np.exp(log_softmax(scores, 1)) + 0.01)
    return scores * 10 ** random.uniform(-4, 4), truth


@pytest.mark.parametrize("classes", [2, 3, 10, 60, 200, 1000])
@pytest.mark.parametrize("seed", range(4))
def test_the_inverse_temperature_has_the_least_loss(classes, seed):
    random = np.random.default_rng([classes, seed])
    scores, truth = random_scores(random, classes)
    weights = random.uniform(0.2, 5, len(truth))
    doubt = 2 / (len(truth) + 2)
    targets = (1 - doubt) * np.eye(classes)[truth] + doubt / classes

    def loss(inverse_temperature):
        return -np.average(
            (targets * log_softmax(inverse_temperature * scores, 1)).sum(1), weights=weights
        )

    coarse = min(np.geomspace(1e-7, 1e7, 57), key=loss)
    best = min(coarse * np.geomspace(0.5, 2, 71), key=loss)
    found = fit_inverse_temperature(scores, truth, weights)
    assert found == pytest.approx(best, rel=0.02)
    assert loss(found) <= loss(best) + 1e-6


def test_scores_that_mislead_or_say_nothing_give_an_even_guess():
    truth = np.arange(50) % 2
    wrong = np.eye(2)[1 - truth]
    assert 0 < fit_inverse_temperature(wrong, truth) < 0.05
    assert fit_inverse_temperature(0 * wrong, truth) == 1
