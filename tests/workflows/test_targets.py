"""Several labels, positives only and numbers, from tables to the output and back from a file."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from films import GENRES, TASKS, films, only
from graphs import FIXTURES
from sklearn.metrics import f1_score, r2_score, roc_auc_score

from nodelabel import InputError, classify, compare, load

NODES, EDGES, TRUTH = films(900)
NAMED = ["ogc", "gcn", "mlp", "resnet", "linear", "propagation"]


@cache
def run(label, method="auto", features=True):
    nodes = only(NODES, label) if features else NODES[["id", label]]
    return classify(nodes, EDGES, label, method=method, probabilities=True)


def indicators(cells, separator):
    return np.array([[genre in cell.split(separator) for genre in GENRES] for cell in cells])


def score(label, table):
    """By scikit-learn, on the nodes whose label was not given."""
    rest = ~table["known"]
    truth, table = TRUTH[label][rest], table[rest]
    if label == "genres":
        return f1_score(indicators(truth, "|"), indicators(table["label"], " | "), average="micro")
    if label == "award":
        return roc_auc_score(truth.notna(), table["score"])
    return r2_score(truth, table["label"])


@pytest.mark.parametrize("features", [True, False])
@pytest.mark.parametrize("label", TASKS)
def test_the_default_is_good_and_knows_how_good(label, features):
    result = run(label, features=features)
    summary, found = json.loads(json.dumps(result.summary)), score(label, result.table)
    least = {"genres": (0.85, 0.7), "award": (0.93, 0.85), "takings": (0.9, 0.55)}[label]
    assert found > least[not features]
    assert summary["task"] == TASKS[label]
    assert f"task: {TASKS[label]}" in str(result)
    low, high = summary["estimate"]["interval"]
    assert low - 0.03 < found < high + 0.05
    assert summary["graph_effect"]["helped"]
    assert summary["known"] == summary["labels_fitted"] == NODES[label].notna().sum()


@pytest.mark.parametrize("method", NAMED)
@pytest.mark.parametrize("label", TASKS)
def test_each_named_method_learns_each_target(label, method):
    result = run(label, method)
    found = score(label, result.table)
    assert found > {"genres": 0.55, "award": 0.65, "takings": 0.15}[label]
    assert found == pytest.approx(result.summary["estimate"][result.summary["metric"]], abs=0.1)


@pytest.mark.parametrize(
    ("method", "features"), [("auto", False), *((name, True) for name in ["auto", *NAMED])]
)
@pytest.mark.parametrize("label", TASKS)
def test_a_saved_model_gives_the_same_table(here, label, method, features):
    result = run(label, method, features)
    result.save("model")
    nodes = only(NODES, label) if features else NODES[["id", label]]
    again = load("model").apply(nodes, EDGES, probabilities=True)
    pd.testing.assert_frame_equal(again.table, result.table, atol=1e-4)


@pytest.mark.parametrize("name", ["genres", "award", "takings"])
def test_models_saved_in_format_2_still_apply(name):
    saved = load(FIXTURES / f"v2-films-{name}.nodelabel")
    found = saved.apply(FIXTURES / "films.csv", FIXTURES / "links.csv").table
    expected = pd.read_csv(FIXTURES / f"v2-films-{name}.csv").drop(columns="rank", errors="ignore")
    pd.testing.assert_frame_equal(found[expected.columns], expected, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("label", TASKS)
def test_a_model_applies_to_a_graph_without_labels(label):
    nodes, edges, _ = films(900, known=0)
    table = run(label, "mlp").labeller.apply(nodes[["id", *"abcd"]], edges).table
    assert not table["known"].any()
    assert score(label, table) == pytest.approx(score(label, run(label, "mlp").table), abs=0.1)


def test_given_labels_stand_and_confidence_is_the_share_that_is_right():
    table = run("genres").table
    known = table["known"]
    assert table["label"][known].tolist() == [
        cell.replace("|", " | ") for cell in TRUTH["genres"][known]
    ]
    said, true = indicators(table["label"][~known], " | "), indicators(TRUTH["genres"][~known], "|")
    right = (said & true).sum(1) / said.sum(1)
    assert table["confidence"][~known].mean() == pytest.approx(right.mean(), abs=0.04)
    chances = table.filter(like="p_")[~known].to_numpy()
    assert chances.mean(0) == pytest.approx(true.mean(0), abs=0.04)


def test_a_thousand_labels():
    random = np.random.default_rng(0)
    groups = np.arange(3000) % 500
    cells = [[f"a{group}", f"b{group}"] if row < 2000 else None for row, group in enumerate(groups)]
    edges = [(node, (node + 500 * step) % 3000) for node in range(3000) for step in (1, 2)]
    edges += random.integers(3000, size=(500, 2)).tolist()
    nodes = pd.DataFrame({"id": range(3000), "tags": cells})
    result = classify(
        nodes, pd.DataFrame(edges, columns=["source", "target"]), "tags", method="propagation"
    )
    expected = [f"a{group} | b{group}" for group in groups[2000:]]
    assert (result.table["label"][2000:] == expected).mean() > 0.9


def test_positives_get_a_ranking_and_no_probability():
    result = run("award")
    assert result.table.columns.tolist() == ["id", "score", "rank", "known"]
    rest = result.table[~result.table["known"]].sort_values("rank")
    assert rest["rank"].tolist() == list(range(1, len(rest) + 1))
    assert rest["score"].is_monotonic_decreasing
    assert "precision" not in json.dumps(result.summary)

    sought = TRUTH["award"].notna() & NODES["award"].isna()
    flagged = result.labeller.apply(only(NODES, "award"), EDGES, recall=0.6).table["label"]
    assert flagged[sought].notna().mean() == pytest.approx(0.6, abs=0.2)
    top = result.labeller.apply(only(NODES, "award"), EDGES, top=7).table
    assert top["rank"][top["label"].notna() & ~top["known"]].max() == 7


def test_too_few_positives_are_ranked_without_an_estimate():
    nodes = NODES[["id"]].assign(award=NODES["award"].dropna()[:3])
    result = classify(nodes, EDGES, "award")
    assert result.summary["estimate"] is None
    assert "3 labels are too few" in str(result)
    first, positives = result.table["rank"].idxmin(), nodes["award"].dropna().index
    assert np.abs(positives - first).min() < 20


def test_a_column_made_from_the_positives_is_not_believed():
    made = np.where(NODES["award"].notna(), 5, 0) + NODES["c"] / 10
    result = classify(
        only(NODES, "award").assign(c=made), EDGES, "award", method="linear", settings={"hops": 0}
    )
    assert "no other node scores as high" in result.summary["estimate_withheld"]


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_hold(coverage):
    table = run("takings").labeller.apply(only(NODES, "takings"), EDGES, coverage=coverage).table
    known = table["known"]
    assert table["label"][known].tolist() == NODES["takings"][known].tolist()
    inside = TRUTH["takings"].between(table["low"], table["high"])[~known]
    assert inside.mean() == pytest.approx(
        coverage, abs=3 * (coverage * (1 - coverage) / 225) ** 0.5
    )


def test_a_skewed_number_keeps_its_sum_and_gets_intervals_that_grow():
    small, large = [], []
    for seed in range(4):
        random = np.random.default_rng(seed)
        x = random.normal(size=6000)
        truth = np.exp(5 + x + random.normal(size=6000))
        sales = np.where(np.arange(6000) < 3000, truth, np.nan)
        nodes = pd.DataFrame({"id": range(6000), "x": x, "sales": sales})
        table = classify(nodes, label="sales", method="linear").table[3000:]
        x, truth = x[3000:], truth[3000:]
        assert table["label"].sum() == pytest.approx(truth.sum(), rel=0.1)
        assert (table["low"] >= 0).all()
        inside = (table["low"] <= truth) & (truth <= table["high"])
        small += list(inside[x < -1])
        large += list(inside[x > 1])
    assert np.mean(large) == pytest.approx(0.9, abs=0.03)
    assert np.mean(small) == pytest.approx(0.95, abs=0.03)  # they start at 0, so miss on one side


def test_with_few_numbers_there_is_no_interval():
    nodes = only(NODES, "takings").assign(takings=TRUTH["takings"][::60])
    result = classify(nodes, EDGES, "takings", method="linear")
    assert result.table["low"][~result.table["known"]].isna().all()
    assert "takes 19 hidden labels" in str(result)


def test_labels_for_the_large_cases_only_withhold_the_estimate():
    nodes = only(NODES, "takings").assign(takings=TRUTH["takings"].where(NODES["a"] > 0.5))
    assert classify(nodes, EDGES, "takings", method="mlp").summary["estimate"] is None


@pytest.mark.parametrize(
    ("label", "wrong"), [("takings", 30.5), ("genres", "action|comedy|drama|horror")]
)
def test_the_review_finds_a_planted_mistake(label, wrong):
    nodes = only(NODES, label)
    row = nodes.index[NODES["genres"] == "drama"][0]
    nodes.loc[row, label] = wrong
    review = classify(nodes, EDGES, label).review
    assert nodes["id"][row] in review.query("action == 'check'")["id"][:5].tolist()
    assert (review["action"] == "label").sum() == 100


@pytest.mark.parametrize(
    ("label", "options", "message"),
    [
        ("genres", {"coverage": 0.9}, "--coverage is for classes and numbers"),
        ("genres", {"top": 3}, "--top is for two classes"),
        ("takings", {"balance": True}, "is for classes, and not for a number"),
        ("award", {"precision": 0.5}, "do not tell how many there are"),
        ("award", {"positive": "lost"}, "is not the class 'won'"),
    ],
)
def test_options_that_do_not_suit_the_target(label, options, message):
    with pytest.raises(InputError, match=message):
        classify(only(NODES, label), EDGES, label, **options)


def test_compare_is_for_classes():
    with pytest.raises(InputError, match="compare is for one class a node"):
        compare(nodes=only(NODES, "genres"), edges=EDGES, label="genres")


def test_recall_holds_for_a_list_of_suspects():
    random = np.random.default_rng(0)
    truth = random.random(4000) < 0.05
    known = np.where(truth & (random.random(4000) < 0.5), "yes", None)
    nodes = pd.DataFrame({"id": range(4000), "x": 2 * truth + random.normal(size=4000)})
    labeller = classify(nodes.assign(y=known), label="y", method="linear", recall=0.8).labeller
    suspects = truth | (np.arange(4000) < 100)
    flagged = labeller.apply(nodes[suspects]).table["label"].notna()
    assert flagged[truth[suspects]].mean() > 0.5
