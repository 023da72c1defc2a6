"""The estimate, the confidence and the plausible labels describe the nodes that were predicted."""

import numpy as np
import pandas as pd
import pytest
from graphs import community_edges, node_frame
from outcomes import noisy_columns, outcome

from nodelabel import AutoClassifier


@pytest.mark.parametrize("method", ["auto", "propagation", "linear"])
def test_confidence_with_many_classes(random, hold_out, fast, method):
    classes = 60 if fast and method == "auto" else 120
    hold_out(4 * classes)
    truth = np.arange(25 * classes) % classes
    nodes = node_frame(truth, random.random(len(truth)) < 0.3)
    found = outcome(nodes, community_edges(truth, random, purity=0.75), truth, method=method)
    assert found.accuracy > (0.9 if method == "propagation" else 0.97)
    assert found.confidence == pytest.approx(found.accuracy, abs=0.03)


def test_a_long_tail_of_classes_without_labels(hold_out, random):
    hold_out(150)
    truth = np.unique(random.zipf(1.35, 3000) % 500, return_inverse=True)[1]
    known = random.random(3000) < 0.1
    nodes, edges = node_frame(truth, known), community_edges(truth, random)
    assert 0.1 < np.mean(~np.isin(truth[~known], truth[known])) < 0.25
    found = outcome(nodes, edges, truth, coverage=0.75)
    assert found.confidence == pytest.approx(found.accuracy, abs=0.06)
    assert found.estimate["accuracy"] == pytest.approx(found.accuracy, abs=0.06)
    assert found.coverage > 0.72
    found = outcome(nodes, edges, truth, method="propagation", coverage=0.97)
    assert "seem to be of classes that have no label" in str(found.summary)


def test_one_label_for_most_classes_is_no_long_tail(random, fast):
    size, classes, labels = (1000, 50, 59) if fast else (2400, 80, 95)
    truth = np.arange(size) % classes
    nodes = node_frame(truth, np.arange(size) < labels)
    found = outcome(nodes, community_edges(truth, random, purity=0.95), truth)
    assert found.summary["held_out"]["accuracy"] < 0.4
    assert min(found.accuracy, found.estimate["accuracy"], found.confidence) > 0.9


@pytest.mark.parametrize("method", ["auto", "linear", "propagation"])
def test_confidence_does_not_collapse_with_one_label_for_each_of_many_classes(random, method):
    truth = np.arange(2400) % 120
    nodes = node_frame(truth, np.arange(2400) < 120)
    found = outcome(nodes, community_edges(truth, random, purity=0.95), truth, method=method)
    assert 0.6 < found.confidence < found.accuracy + 0.02


def test_plausible_labels_start_with_the_predicted_one(random):
    truth = np.arange(900) % 3
    nodes, edges = node_frame(truth, random.random(900) < 0.3), community_edges(truth, random, 4)
    found = outcome(nodes, edges, truth, method="propagation", coverage=0.5)
    assert found.sets == [[label] for label in found.labels]


def test_calibration_follows_the_shift_of_priors(random):
    truth = np.r_[np.arange(400) % 2, random.random(6000) < 0.1]
    nodes = node_frame(truth, np.arange(6400) < 400, x=random.standard_normal(6400) + 1.3 * truth)
    found = outcome(nodes, None, truth, coverage=0.95)
    assert found.estimate["corrected_for"] == ["class shares"]
    assert found.summary["held_out"]["accuracy"] < found.accuracy - 0.1
    assert found.estimate["accuracy"] == pytest.approx(found.accuracy, abs=0.08)
    assert found.confidence == pytest.approx(found.accuracy, abs=0.08)
    assert found.coverage > 0.93


@pytest.mark.parametrize("method", ["auto", "gcn", "propagation"])
@pytest.mark.parametrize("bridged", [False, True])
def test_withheld_when_half_of_the_nodes_are_far_from_any_label(hold_out, random, method, bridged):
    hold_out(40)
    truth = np.arange(1200) % 3
    parts = [community_edges(truth[:600], random) + start for start in (0, 600)]
    edges = pd.concat([*parts, pd.DataFrame({"source": [0], "target": [601]})[: int(bridged)]])
    nodes = node_frame(truth, (random.random(1200) < 0.2) & (np.arange(1200) < 600))
    found = outcome(nodes, edges, truth, method=method)
    assert found.accuracy < 0.7 < 0.95 < found.summary["held_out"]["accuracy"]
    assert found.estimate is None
    assert "fewer labels near them" in found.summary["estimate_withheld"]
    words = str(found.summary)
    assert ("Estimated accuracy" in words, "Held-out accuracy" in words) == (False, True)


@pytest.fixture
def uneven(random):
    """Classes, edges and degrees of a graph whose quiet nodes are hard to label."""
    truth, activity = np.arange(3000) % 3, random.lognormal(-1.2, 0.7, 3000)
    edges = community_edges(truth, random, degree=40, purity=0.6)
    edges = edges[random.random(len(edges)) < activity[edges["source"]] * activity[edges["target"]]]
    return truth, edges, np.bincount(edges.to_numpy().ravel(), minlength=3000)


def test_corrected_when_busy_nodes_are_labelled_more_often(random, uneven):
    truth, edges, degrees = uneven
    known = random.random(3000) < 0.3 * (degrees + 0.5) / degrees.mean()
    found = outcome(node_frame(truth, known), edges, truth, method="linear", coverage=0.9)
    assert "number of edges" in found.estimate["corrected_for"]
    assert found.summary["held_out"]["accuracy"] > found.accuracy + 0.07
    assert found.estimate["accuracy"] == pytest.approx(found.accuracy, abs=0.04)
    assert found.confidence == pytest.approx(found.accuracy, abs=0.04)
    assert found.coverage > 0.86


def test_withheld_when_only_busy_nodes_are_labelled(hold_out, uneven):
    hold_out(60)
    truth, edges, degrees = uneven
    model = AutoClassifier().fit(None, np.where(degrees > 9, truth, -1), edges.to_numpy())
    assert model.estimate_ is None
    assert "fewer edges" in model.held_out_.match.mismatch


@pytest.mark.parametrize("jitter", [0, 0.2])
def test_twins_are_held_out_together(random, jitter):
    truth = np.arange(1500) % 3
    nodes = node_frame(truth, np.arange(1500) < 100, **noisy_columns(truth, random, 5))
    twins = [nodes[:100].assign(id=range(start, start + 100)) for start in (1500, 1600)]
    twins = [twin.assign(x0=twin["x0"] + jitter * random.standard_normal(100)) for twin in twins]
    found = outcome(pd.concat([nodes, *twins]), None, truth)
    assert found.accuracy < 0.55
    assert found.estimate["accuracy"] == pytest.approx(found.accuracy, abs=0.1)
    assert found.confidence == pytest.approx(found.accuracy, abs=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_random_labels_keep_their_estimate(seed):
    random = np.random.default_rng(seed)
    truth = random.integers(4, size=800)
    known = np.arange(800) < [15, 40, 100, 400, 700, 795][seed]
    nodes = node_frame(truth, known, **noisy_columns(truth, random, 3))
    found = outcome(nodes, community_edges(truth, random, 4, 0.6), truth, method="linear")
    low, high = found.estimate["interval"]
    assert low - 0.03 < found.accuracy < high + 0.03


def test_withheld_when_the_model_misses_classes_that_are_commoner_elsewhere(random):
    truth = np.arange(1500) % 3
    known = random.random(1500) < np.array([0.6, 0.06, 0.06])[truth]
    nodes = node_frame(truth, known, x=truth + 0.5 * random.standard_normal(1500))
    found = outcome(nodes, community_edges(truth, random, purity=0.75), truth, method="linear")
    assert found.accuracy < 0.7 < found.summary["held_out"]["accuracy"]
    assert "misses some classes" in found.summary["estimate_withheld"]
