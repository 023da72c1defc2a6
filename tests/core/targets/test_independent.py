"""The targets other than classes, against finite differences, brute force and scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import Ridge

from nodelabel.core.number_scale import NumberScale
from nodelabel.core.targets import BY_TASK, Multilabel, Positives, Regression
from nodelabel.engines import create_engine
from nodelabel.models import ridge

RANDOM = np.random.default_rng(0)
SCORES = RANDOM.normal(size=(400, 3)).astype(np.float32)
MASKS = SCORES + RANDOM.normal(size=SCORES.shape) > [0.5, 1, 2]
NUMBERS = 3 + 2 * SCORES[:, 0].astype(float) + RANDOM.normal(size=400)
WEIGHTS, NONE_UNSEEN = RANDOM.random(400) + 0.5, np.zeros(400, bool)
CASES = {
    "multilabel": (Multilabel.of(list("abc"), MASKS), SCORES, MASKS),
    "positive": (Positives.of(["a"], MASKS[:, 2].sum(), 400), SCORES[:, 2:], MASKS[:, 2:]),
    "regression": (Regression(NumberScale.fit(NUMBERS)), SCORES[:, :1], NUMBERS),
}


@pytest.mark.parametrize("task", CASES)
def test_the_gradient_is_that_of_the_loss(task):
    (target, scores, values), engine = CASES[task], create_engine("numba")
    truth, weight = target.in_engine(engine, values, np.ones(400))
    gradient = engine.collect(target.loss_gradient(engine, engine.rows(scores), truth, weight))
    step = 1e-4 * RANDOM.normal(size=scores.shape)
    up, down = (
        target.loss(target.probabilities(scores + sign * step), values, np.full(400, weight))
        for sign in (1, -1)
    )
    assert (gradient * step).sum() == pytest.approx((up - down) / 2, rel=1e-2)


@pytest.mark.parametrize("task", CASES)
def test_calibration_finds_the_least_loss_and_zero_means_the_mean(task):
    target, scores, values = CASES[task]
    factors = np.linspace(0.2, 4, 400)
    losses = [
        target.loss(target.probabilities(factor * scores), values, WEIGHTS) for factor in factors
    ]
    found = target.fit_inverse_temperature(scores, values, WEIGHTS)
    assert found == pytest.approx(factors[np.argmin(losses)], rel=0.12)
    assert target.scores_of(target.means, floor=0) == pytest.approx(0, abs=1e-5)
    again = BY_TASK[task].restore(target.classes.tolist(), **target.state())
    np.testing.assert_array_equal(again.matrix(values), target.matrix(values))


def test_the_threshold_has_the_best_micro_f1():
    target = CASES["multilabel"][0]
    chances = target.probabilities(SCORES)
    target = target.assured(target.assurance(chances, MASKS, WEIGHTS, NONE_UNSEEN))
    found = target.metrics(chances, MASKS, WEIGHTS)

    def f1(threshold, average="micro"):
        return metrics.f1_score(MASKS, chances >= threshold, average=average, sample_weight=WEIGHTS)

    assert found["micro_f1"] == pytest.approx(max(map(f1, np.arange(1, 100) / 200)))
    assert found["macro_f1"] == pytest.approx(f1(target.threshold, "macro"))


def test_the_ranking_of_positives_allows_for_ties():
    target, scores, values = CASES["positive"]
    found = target.metrics(scores.round(), values)
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(values, scores.round()))
    row = target.metrics(scores, values)["by_rank"][1]
    thirtieth = np.sort(scores[~values])[-30]
    assert (row["rank"], row["recall"]) == (30, (scores[values] > thirtieth).mean())


def test_the_figures_of_a_number():
    target, scores, _ = CASES["regression"]
    found, predicted = target.metrics(scores, NUMBERS, WEIGHTS), target.decode(scores)
    for name, measure in ("r2", metrics.r2_score), ("mae", metrics.mean_absolute_error):
        assert found[name] == pytest.approx(measure(NUMBERS, predicted, sample_weight=WEIGHTS))


@pytest.mark.parametrize("labels", [19, 50])
def test_intervals_from_few_labels_hold_on_average(labels):
    target, covered = CASES["regression"][0], []
    for seed in range(300):
        numbers, zeros = (
            np.random.default_rng(seed).exponential(size=labels + 50),
            np.zeros((labels, 1)),
        )
        assurance = target.assurance(zeros, numbers[:labels], np.ones(labels), NONE_UNSEEN[:labels])
        low, high = target.assured(assurance).ends(zeros[:1])
        covered.append(np.mean((low <= numbers[labels:]) & (numbers[labels:] <= high)))
    assert 0.89 < np.mean(covered) < 0.98


@pytest.mark.parametrize(
    ("draw", "compressed"),
    [
        (lambda random: random.normal(1e9, 1, 500), False),
        (lambda random: random.random(500), False),
        (lambda random: random.lognormal(-9, 2, 500), True),
        (lambda random: -random.lognormal(9, 2, 500), True),
        (lambda random: random.standard_cauchy(500), True),
        (lambda random: random.lognormal(3, 1, 500) * (random.random(500) < 0.4), True),
    ],
)
def test_a_scale_tames_tails_and_can_be_undone(draw, compressed):
    numbers = draw(np.random.default_rng(1))
    scale = NumberScale.fit(numbers)
    standard = scale.standard(numbers)
    assert bool(scale.knee) == compressed
    assert np.abs(standard).max() < 9  # as they are, the extremes of these tails lie at up to 22
    np.testing.assert_allclose(scale.original(standard), numbers, rtol=1e-9, atol=1e-9)


def test_the_tuned_ridge_is_scikit_learns_at_one_of_its_penalties():
    x = RANDOM.normal(size=(60, 40)).astype(np.float32)
    y = x[:, :2] + RANDOM.normal(size=(60, 2)).astype(np.float32)

    def score(penalty):
        centred = x - x.mean(0)
        hat = (
            centred @ np.linalg.solve(centred.T @ centred + penalty * np.eye(40), centred.T)
            + 1 / 60
        )
        return ((y - hat @ y) ** 2).sum() / (60 - np.trace(hat)) ** 2

    expected = Ridge(min(ridge._RIDGES, key=score)).fit(x, y)
    weights, intercept = ridge.tuned_ridge(x, y)
    np.testing.assert_allclose(weights, expected.coef_.T, atol=1e-4)
    np.testing.assert_allclose(intercept, expected.intercept_, atol=1e-4)
