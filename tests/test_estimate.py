"""The estimate, the confidence and the plausible labels describe the nodes that were predicted."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from graphs import community_edges, node_frame
from scipy.stats import chi2_contingency, ks_2samp

from nodelabel import AutoClassifier, classify
from nodelabel.support.proportions import g_statistic
from nodelabel.trust.shift import Trait, gap, match


def run(nodes, edges, truth, **options):
    """The result's summary, and how it really did on the predicted nodes."""
    result = classify(nodes, edges, "team", **options)
    table = result.table[: len(truth)]
    rest = table[~table["known"]]
    truth = truth[rest.index].astype(str)
    found = SimpleNamespace(
        summary=result.summary,
        estimate=result.summary["estimate"],
        accuracy=(rest["label"] == truth).mean(),
        confidence=rest["confidence"].mean(),
        labels=rest["label"],
    )
    if "plausible" in rest:
        found.sets = [cell.split(" | ") for cell in rest["plausible"]]
        found.coverage = np.mean(
            [label in labels for label, labels in zip(truth, found.sets, strict=True)]
        )
    return found


def noisy_columns(truth, random, noise, width=6):
    centres = random.standard_normal((truth.max() + 1, width))
    values = centres[truth] + noise * random.standard_normal((len(truth), width))
    return {f"x{place}": column for place, column in enumerate(values.T)}


@pytest.fixture
def random():
    return np.random.default_rng(7)


def test_the_tests_of_a_difference_match_scipy(random):
    expected = chi2_contingency([[12, 28], [150, 50]], correction=False, lambda_=0).statistic
    assert g_statistic(0.3, 40, 0.75, 200) == pytest.approx(expected)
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


@pytest.mark.parametrize("method", ["auto", "propagation", "linear"])
def test_confidence_with_many_classes(random, method):
    truth = np.arange(3000) % 120
    nodes = node_frame(truth, random.random(3000) < 0.3)
    found = run(nodes, community_edges(truth, random, purity=0.75), truth, method=method)
    assert found.accuracy > (0.9 if method == "propagation" else 0.97)
    assert found.confidence == pytest.approx(found.accuracy, abs=0.03)


def test_a_long_tail_of_classes_without_labels(random):
    truth = np.unique(random.zipf(1.35, 3000) % 500, return_inverse=True)[1]
    known = random.random(3000) < 0.1
    nodes, edges = node_frame(truth, known), community_edges(truth, random)
    assert 0.1 < np.mean(~np.isin(truth[~known], truth[known])) < 0.25
    found = run(nodes, edges, truth, coverage=0.75)
    assert found.confidence == pytest.approx(found.accuracy, abs=0.06)
    assert found.estimate["accuracy"] == pytest.approx(found.accuracy, abs=0.06)
    assert found.coverage > 0.72
    found = run(nodes, edges, truth, method="propagation", coverage=0.97)
    assert "seem to be of classes that have no label" in str(found.summary)


def test_one_label_for_most_classes_is_no_long_tail(random):
    truth = np.arange(2400) % 80
    nodes = node_frame(truth, np.arange(2400) < 95)
    found = run(nodes, community_edges(truth, random, purity=0.95), truth)
    assert found.summary["held_out"]["accuracy"] < 0.4
    assert min(found.accuracy, found.estimate["accuracy"], found.confidence) > 0.9


@pytest.mark.parametrize("method", ["auto", "linear", "propagation"])
def test_confidence_does_not_collapse_with_one_label_for_each_of_many_classes(random, method):
    truth = np.arange(2400) % 120
    nodes = node_frame(truth, np.arange(2400) < 120)
    found = run(nodes, community_edges(truth, random, purity=0.95), truth, method=method)
    assert 0.6 < found.confidence < found.accuracy + 0.02


def test_plausible_labels_start_with_the_predicted_one(random):
    truth = np.arange(900) % 3
    nodes, edges = node_frame(truth, random.random(900) < 0.3), community_edges(truth, random, 4)
    found = run(nodes, edges, truth, method="propagation", coverage=0.5)
    assert found.sets == [[label] for label in found.labels]


def test_calibration_follows_the_shift_of_priors(random):
    truth = np.r_[np.arange(400) % 2, random.random(6000) < 0.1]
    nodes = node_frame(truth, np.arange(6400) < 400, x=random.standard_normal(6400) + 1.3 * truth)
    found = run(nodes, None, truth, coverage=0.95)
    assert found.estimate["corrected_for"] == ["class shares"]
    assert found.summary["held_out"]["accuracy"] < found.accuracy - 0.1
    assert found.estimate["accuracy"] == pytest.approx(found.accuracy, abs=0.08)
    assert found.confidence == pytest.approx(found.accuracy, abs=0.08)
    assert found.coverage > 0.93


@pytest.mark.parametrize("method", ["auto", "gcn", "propagation"])
@pytest.mark.parametrize("bridged", [False, True])
def test_withheld_when_half_of_the_nodes_are_far_from_any_label(random, method, bridged):
    truth = np.arange(1200) % 3
    parts = [community_edges(truth[:600], random) + start for start in (0, 600)]
    edges = pd.concat([*parts, pd.DataFrame({"source": [0], "target": [601]})[: int(bridged)]])
    nodes = node_frame(truth, (random.random(1200) < 0.2) & (np.arange(1200) < 600))
    found = run(nodes, edges, truth, method=method)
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
    found = run(node_frame(truth, known), edges, truth, method="linear", coverage=0.9)
    assert "number of edges" in found.estimate["corrected_for"]
    assert found.summary["held_out"]["accuracy"] > found.accuracy + 0.07
    assert found.estimate["accuracy"] == pytest.approx(found.accuracy, abs=0.04)
    assert found.confidence == pytest.approx(found.accuracy, abs=0.04)
    assert found.coverage > 0.86


def test_withheld_when_only_busy_nodes_are_labelled(uneven):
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
    found = run(pd.concat([nodes, *twins]), None, truth)
    assert found.accuracy < 0.55
    assert found.estimate["accuracy"] == pytest.approx(found.accuracy, abs=0.1)
    assert found.confidence == pytest.approx(found.accuracy, abs=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_random_labels_keep_their_estimate(seed):
    random = np.random.default_rng(seed)
    truth = random.integers(4, size=800)
    known = np.arange(800) < [15, 40, 100, 400, 700, 795][seed]
    nodes = node_frame(truth, known, **noisy_columns(truth, random, 3))
    found = run(nodes, community_edges(truth, random, 4, 0.6), truth, method="linear")
    low, high = found.estimate["interval"]
    assert low - 0.03 < found.accuracy < high + 0.03


class TestColumnsMadeFromTheLabel:
    truth = np.arange(1500) % 3
    known = np.random.default_rng(0).random(1500) < 0.15
    edges = community_edges(truth, np.random.default_rng(1), purity=0.5)
    nodes = node_frame(truth, known, **noisy_columns(truth, np.random.default_rng(2), 3))
    shuffled = np.random.default_rng(3).permutation(truth)
    words = np.array(["red", "green", "blue"], object)
    stale = np.where(known, truth, shuffled)
    groups = np.random.default_rng(5).integers(1000, size=1500)

    def run(self, edges=edges, **columns):
        return run(self.nodes.assign(**columns), edges, self.truth, method="linear")

    @pytest.mark.parametrize(
        "columns",
        [
            {"is_0": known & (truth == 0), "is_1": known & (truth == 1)},
            {"code": np.where(known, truth, -1)},
            {"code": np.where(known, truth + 0.01 * shuffled, np.nan)},
            {"status": np.where(known, words[truth], "open")},
            {"remark": np.where(known, "closed as " + words[truth] + " by staff", None)},
            {"one_hot": list(np.eye(3)[truth] * known[:, None])},
            {"earlier": np.where(known, words[truth], words[shuffled])},
            {"first": stale == 0, "second": stale == 1},
            {"remark": "routed to the team " + words[stale] + " by staff"},
        ],
        ids=lambda columns: next(iter(columns)),
    )
    def test_they_are_named_and_not_learned_from(self, columns):
        found, clean = self.run(**columns), self.run()
        assert found.labels.equals(clean.labels)
        assert found.estimate == clean.estimate
        (note,) = (note for note in found.summary["notes"] if "made from the label" in note)
        assert all(repr(name) in note for name in columns)

    def test_rare_classes_are_judged_together(self):
        truth = np.arange(1500) % 100
        nodes = node_frame(truth, self.known, x=self.nodes["x0"])
        nodes = nodes.join(pd.get_dummies(nodes["team"], prefix="is"))
        found = run(nodes, self.edges, truth, method="linear")
        assert [column["name"] for column in found.summary["columns"]] == ["x"]

    def test_a_true_column_is_kept_and_trusted_where_the_edges_confirm_it(self):
        found = self.run(shirt=self.words[self.truth])
        assert min(found.accuracy, found.estimate["accuracy"]) > 0.97
        found = self.run(edges=None, shirt=self.words[self.truth])
        assert (found.accuracy, found.estimate) == (1, None)
        assert "'shirt'" in found.summary["estimate_withheld"]

    def test_a_feature_of_a_rare_class_is_no_leak(self):
        flag = (self.known & (self.truth == 0)) | (np.arange(1500) % 150 == 0)
        assert "flag" in [column["name"] for column in self.run(flag=flag).summary["columns"]]

    def test_true_words_and_halves_of_the_label_are_kept(self):
        remark = "routed to the team " + self.words[self.truth] + " by staff"
        for columns in {"remark": remark}, {"first": self.truth == 0, "second": self.truth == 1}:
            found = self.run(**columns)
            assert min(found.accuracy, found.estimate["accuracy"]) > 0.95

    def test_a_mean_of_the_labels_by_group(self):
        known = np.random.default_rng(6).random(1500) < 0.4
        rate = pd.Series(self.truth).where(known).groupby(self.groups).transform("mean")
        nodes = node_frame(self.truth, known, x=self.nodes["x0"], rate=rate)
        found = run(nodes, self.edges, self.truth, method="linear")
        assert [column["name"] for column in found.summary["columns"]] == ["x"]
        found = run(nodes, None, self.truth, method="linear")
        assert "'rate'" in found.summary["estimate_withheld"]

    def test_a_blurred_leak_shows_in_the_neighbours(self):
        blur = 0.3 * np.random.default_rng(4).standard_normal(1500)
        assert self.run(score=self.stale + blur).labels.equals(self.run().labels)

    def test_a_leak_within_an_embedding_shows_in_the_predictions(self):
        blur = 0.3 * np.random.default_rng(4).standard_normal((1500, 2))
        nodes = self.nodes.assign(vector=list(self.stale[:, None] + blur))
        found = run(nodes, self.edges, self.truth)
        assert found.accuracy < found.summary["held_out"]["accuracy"] - 0.3
        assert "agree with their labelled neighbours" in found.summary["estimate_withheld"]
