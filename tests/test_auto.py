"""The automatic choice, and the honesty of what is said about a result."""

import json
import time

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from graphs import planted, renormalised, softmax
from nodelabel.trust.metrics import calibration_error, interval
from scipy.stats import binomtest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, recall_score

from nodelabel import AutoClassifier, InputError, LabelPropagation, SmoothedLinear, classify
from nodelabel.core.coverage import plausible_from
from nodelabel.core.nodes import Labels, Nodes
from nodelabel.core.trees import Trees
from nodelabel.engines import create_engine
from nodelabel.models.aggregates.trees import ContextTreesModel


def test_propagation_reaches_its_closed_form():
    _, graph, y, _ = planted()
    mass = np.linalg.solve(
        np.eye(300) - 0.7 * renormalised(graph), np.eye(3)[y] * (y >= 0)[:, None]
    )
    found = LabelPropagation(steps=60, restart=0.3).fit(None, y, graph).label_distributions_
    reached = mass.sum(1) > 1e-9
    expected = (mass[reached] / mass[reached].sum(1, keepdims=True) + 0.01) / 1.03
    np.testing.assert_allclose(found[reached], expected, atol=1e-4)


def test_linear_is_ridge_regression_on_smoothed_rows():
    features, graph, y, _ = planted()
    N, start = renormalised(graph), features.toarray() - features.toarray().mean(0)
    smooth = 0.8 * N @ (0.8 * N @ start + 0.2 * start) + 0.2 * start
    smooth /= np.linalg.norm(smooth, axis=1, keepdims=True)
    expected = Ridge(2.0).fit(smooth[y >= 0], np.eye(3)[y[y >= 0]]).predict(smooth) - 1 / 3
    model = SmoothedLinear(hops=2, restart=0.2, self_training=0, scaling="none").fit(
        features, y, graph
    )
    np.testing.assert_allclose(model.decision_function(features, graph), expected, atol=1e-4)


def test_stored_trees_vote_as_scikit_learn_does():
    random = np.random.default_rng(0)
    matrix, codes = random.standard_normal((900, 6), np.float32), random.choice([0, 2, 3], 300)
    forest = ExtraTreesClassifier(
        9, min_samples_leaf=2, max_features=2, max_depth=24, random_state=4
    )
    found = Trees.grow(matrix[:300], codes, None, 9, 4).predict(matrix, 5)
    np.testing.assert_allclose(
        found[:, [0, 2, 3]], forest.fit(matrix[:300], codes).predict_proba(matrix), atol=1e-6
    )


def test_no_node_sees_its_own_label_among_its_context():
    features, graph, y, _ = planted(known=0.5)
    nodes, known = Nodes.of(features, graph + sp.eye_array(300)), np.flatnonzero(y >= 0)
    model = ContextTreesModel().fit_nodes(nodes, labels := Labels(known, y[known], 3))
    columns = model._columns(create_engine("numba"), nodes, labels)(slice(None))
    for index in range(10):
        without = model._columns(
            create_engine("numba"), nodes, labels.subset(known != known[index])
        )(slice(None))
        np.testing.assert_allclose(without[known[index]], columns[known[index]], atol=1e-3)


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
    held = model.held_out_.labels.codes, model.held_out_.probabilities.argmax(1)
    assert estimate["macro_f1"] == pytest.approx(f1_score(*held, average="macro"))
    assert [figures["recall"] for figures in estimate["classes"]] == pytest.approx(
        recall_score(*held, average=None)
    )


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


def test_a_time_limit_skips_candidates(monkeypatch):
    features, graph, y, truth = planted()
    ticks = iter(range(10**9))
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks) / 100)
    tried = []
    for limit in (0, 10, None):
        model = AutoClassifier(time_limit=limit).fit(features, y, graph)
        tried.append(sum(candidate["seconds"] is not None for candidate in model.candidates_))
        assert (model.transduction_ == truth).mean() > 0.7
    assert 1 == tried[0] < tried[1] < tried[2] == len(model.candidates_)


def test_intervals_and_thresholds_match_their_definitions():
    for right, count in ((0, 7), (45, 60), (9, 9)):
        assert interval(right, count) == pytest.approx(
            binomtest(right, count).proportion_ci(0.9, "wilson"), abs=1e-4
        )
    assert [plausible_from(np.arange(1, n + 1) / 100, 0.9) for n in (8, 9, 29)] == [0, 0.01, 0.03]
    assert calibration_error(
        softmax(np.log([[0.75, 0.25]] * 4)).max(1), np.array([1, 1, 0, 0])
    ) == pytest.approx(0.25)


@pytest.mark.parametrize("method", ["auto", "gcn"])
def test_summary_sets_and_review_through_the_command_line(cli, method):
    features, graph, y, truth = planted(900, known=0.5)
    flipped = np.flatnonzero(y >= 0)[::25]
    y[flipped] = (y[flipped] + 1) % 3
    names = np.array(["red", "green", "blue", ""])
    pd.DataFrame(features.toarray()).add_prefix("w").assign(id=range(900), team=names[y]).to_csv(
        "n.csv", index=False
    )
    np.savetxt("e.txt", np.transpose(graph.nonzero()), "%d")
    files = ["--nodes", "n.csv", "--edges", "e.txt", "--coverage", 0.99]
    status, text, words = cli(
        "predict",
        *files,
        "--label",
        "team",
        "--method",
        method,
        "--out",
        "o.csv",
        "--review",
        "r.csv",
        "--save",
        "m",
        "--json",
    )
    assert status == 0
    for phrase in (
        "Estimated accuracy",
        "90% interval",
        "Macro-F1",
        "commonest class",
        "resemble the rest",
        "recall",
    ):
        assert phrase in words
    assert ("The graph helped" in words and "context trees" in words) == (method == "auto")
    assert json.loads(text)["estimate"]["labels_hidden"] == (y >= 0).sum()

    table = pd.read_csv("o.csv")
    sets = table["plausible"].str.split(" | ", regex=False)
    assert sets.str[0].tolist() == table["label"].tolist()
    assert (
        np.mean(
            [name in found for name, found in zip(names[truth], sets, strict=True)], where=y < 0
        )
        > 0.98
    )
    cli("apply", "m", *files, "--out", "again.csv")
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), table)

    review = pd.read_csv("r.csv")
    check, label = (
        review["id"][review["action"] == action].to_numpy() for action in ("check", "label")
    )
    assert np.isin(flipped, check[: len(flipped)]).mean() > 0.7
    assert len(set(label)) == 100
    assert (y[label] < 0).all()
    assert review["reason"].str.contains("%").all()


def test_a_review_covers_labels_that_the_estimate_left_out(people, monkeypatch):
    monkeypatch.setattr("nodelabel.core.folds.ENOUGH", 30)
    nodes, edges, truth = people
    wrong = [
        {"red": "blue"}.get(team, "red") if i % 12 == 0 else team for i, team in enumerate(truth)
    ]
    result = classify(nodes.assign(team=wrong), edges, "team")
    before = result.labeller.apply(nodes, edges).table
    assert result.summary["estimate"]["labels_hidden"] < 60
    assert np.isin([f"p{i}" for i in range(0, 120, 12)], result.review["id"]).mean() >= 0.8
    pd.testing.assert_frame_equal(result.labeller.apply(nodes, edges).table, before)


def test_coverage_must_be_a_share(people):
    with pytest.raises(InputError, match="between 0 and 1"):
        classify(*people[:2], "team", coverage=90)


def test_wordy_ids_are_used_as_text():
    random, truth = np.random.default_rng(0), np.arange(400) % 2
    words = ["".join(random.choice(list("ghiklmnop"), 6)) for _ in range(40)]
    ids = [f"{words[2 * random.integers(20) + code]}-{i}" for i, code in enumerate(truth)]
    nodes = {
        "id": ids,
        "noise": random.random(400),
        "team": np.where(np.arange(400) < 200, truth, np.nan),
    }
    result = classify(nodes, None, "team")
    assert (result.table["label"].astype(int) == truth).mean() > 0.95
    pd.testing.assert_frame_equal(result.labeller.apply(nodes).table, result.table)
    assert classify(nodes, None, "team", id_as_text=False).summary["estimate"]["accuracy"] < 0.65
