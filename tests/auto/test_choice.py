"""The automatic choice."""

import time

import numpy as np
import pytest
from graphs import planted
from sklearn.metrics import f1_score, recall_score

from nodelabel import AutoClassifier
from nodelabel.core.metrics import calibration_error


@pytest.mark.parametrize(("purity", "helped", "least"), [(0.8, True, 0.9), (0, False, 0.78)])
def test_uses_the_graph_only_where_it_helps_and_knows_its_accuracy(purity, helped, least):
    features, graph, y, truth = planted(3000, known=0.3, purity=purity)
    model = AutoClassifier().fit(features, y, graph)
    probabilities, truth = model.label_distributions_[y < 0], truth[y < 0]
    right, estimate = probabilities.argmax(1) == truth, model.estimate_
    assert (model.graph_effect_["helped"], right.mean() > least) == (helped, True)
    assert abs(estimate["accuracy"] - right.mean()) < 0.03
    assert calibration_error(probabilities.max(1), right) < 0.04
    covered = model.held_out_.sets(probabilities, 0.9)[np.arange(len(truth)), truth]
    assert 0.87 < covered.mean() < max(0.93, right.mean() + 1e-9)  # a set holds the predicted class
    held = model.held_out_.labels.values, model.held_out_.probabilities.argmax(1)
    assert estimate["macro_f1"] == pytest.approx(f1_score(*held, average="macro"))
    assert [figures["recall"] for figures in estimate["classes"]] == pytest.approx(
        recall_score(*held, average=None)
    )


@pytest.mark.usefixtures("few_folds")
def test_learns_from_the_direction_of_edges():
    random, truth = np.random.default_rng(0), np.arange(600) % 2
    edges = random.integers(300, size=(2000, 2)) * 2 + [0, 1]
    edges = np.vstack([edges, random.integers(600, size=(2000, 2))])  # undirected, it looks random
    model = AutoClassifier().fit(None, np.where(np.arange(600) < 30, truth, -1), edges)
    assert (model.transduction_ == truth).mean() > 0.9


def test_the_choice_does_not_inflate_the_estimate_on_random_labels():
    estimates = []
    for seed in range(5):
        features, graph, *_ = planted(seed=seed)
        y = np.r_[np.random.default_rng(seed).permutation(90) % 3, np.full(210, -1)]
        estimates.append(
            AutoClassifier(random_state=seed).fit(features, y, graph).estimate_["accuracy"]
        )
    assert 0.25 < np.mean(estimates) < 0.4


def test_class_shares_are_estimated_when_labels_come_by_quota():
    random = np.random.default_rng(0)
    truth = np.r_[np.arange(60) % 2, random.random(2000) < 0.1]
    features = random.standard_normal((2060, 2)) + truth[:, None]
    y = np.where(np.arange(2060) < 60, truth, -1)
    shifted, even = (
        AutoClassifier(class_weight=weight).fit(features, y) for weight in (None, "balanced")
    )
    assert (shifted.transduction_ == truth).mean() > (even.transduction_ == truth).mean() + 0.03


@pytest.mark.usefixtures("few_folds")
def test_a_time_limit_skips_candidates(monkeypatch):
    features, graph, y, truth = planted()
    ticks = iter(range(10**9))
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks) / 100)
    tried = []
    for limit in (0, 3, None):
        model = AutoClassifier(time_limit=limit).fit(features, y, graph)
        tried.append(sum(candidate["seconds"] is not None for candidate in model.candidates_))
        assert (model.transduction_ == truth).mean() > 0.7
    assert 1 == tried[0] < tried[1] < tried[2] == len(model.candidates_)
