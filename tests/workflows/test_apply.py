"""A saved model that is given less than it was trained with does well, or refuses."""

import numpy as np
import pandas as pd
import pytest
from graphs import FIXTURES, community_edges, node_frame

import nodelabel
from nodelabel import InputError, classify

RANDOM = np.random.default_rng(0)
TRUTH = np.arange(900) % 3
NODES = node_frame(TRUTH, RANDOM.random(900) < 0.3, x=TRUTH + 1.5 * RANDOM.standard_normal(900))
EDGES = community_edges(TRUTH, RANDOM, purity=0.8)


def accuracy(table):
    return (table["label"].astype(int) == TRUTH)[~table["known"]].mean()


@pytest.mark.parametrize("method", ["auto", "ogc", "gcn", "linear"])
@pytest.mark.usefixtures("few_folds")
def test_a_model_without_features_needs_no_labels(here, method):
    first = classify(NODES[["id", "team"]], EDGES, "team", method=method, save="model")
    found = nodelabel.load("model").apply(NODES[["id"]], EDGES).table
    assert not found["known"].any()
    assert accuracy(found) > accuracy(first.table) - 0.03 > 0.9


def test_the_second_blend_stands_in_for_scarce_labels(here):
    first = classify(NODES, EDGES, "team", save="model")
    weights = {candidate["name"]: candidate["weight"] for candidate in first.summary["candidates"]}
    assert weights["propagation"] + weights["context trees"] + weights["context mlp"] > 0.5
    model = nodelabel.load("model")
    assert "needs none" not in str(model.apply(NODES, EDGES).summary)
    for kept in np.zeros(900, bool), np.arange(900) < 9, TRUTH == 0:
        result = model.apply(NODES.assign(team=NODES["team"].where(kept)), EDGES, coverage=0.9)
        rest = result.table[~result.table["known"]]
        assert "the model's blend that needs none was used" in str(result.summary)
        assert rest["confidence"].mean() == pytest.approx(accuracy(result.table), abs=0.08)
        covered = [str(TRUTH[at]) in labels for at, labels in rest["plausible"].items()]
        assert np.mean(covered) > 0.85


@pytest.mark.parametrize("name", ["v1-propagation", "v1-auto-no-features"])
def test_a_model_that_cannot_do_without_labels_refuses(name):
    model = nodelabel.load(FIXTURES / f"{name}.nodelabel")
    nodes = pd.read_csv(FIXTURES / "nodes.csv").drop(columns=model.options.label)
    with pytest.raises(
        InputError, match="spreads known labels along the edges, and was given none"
    ):
        model.apply(nodes, FIXTURES / "edges.csv")


@pytest.mark.usefixtures("few_folds")
def test_no_second_blend_is_kept_where_the_features_say_nothing(random):
    model = classify(NODES.assign(x=random.random(900)), EDGES, "team").labeller
    with pytest.raises(InputError, match="spreads known labels"):
        model.apply(NODES.drop(columns="team"), EDGES)


def test_edges_cannot_be_forgotten(write):
    classify(NODES, EDGES, "team", method="gcn", estimate=False, save="model")
    with pytest.raises(InputError, match="trained with edges"):
        nodelabel.load("model").apply(NODES)
    assert nodelabel.load("model").apply(NODES, write("e.csv", "from,to\n")).summary["edges"] == 0
    baseline = classify(NODES, EDGES, "team", method="mlp", estimate=False)
    pd.testing.assert_frame_equal(baseline.labeller.apply(NODES).table, baseline.table)


def test_confidence_is_lowered_where_the_graph_shows_it_to_be_too_high():
    order = np.random.default_rng(1).permutation(900)
    by_id = classify(NODES[["id", "team"]], EDGES, "team", method="gcn").labeller
    same_ids = NODES[["id", "team"]].assign(id=order), EDGES.map(order.__getitem__)
    with_edges = classify(NODES, EDGES, "team", method="gcn").labeller
    for result in by_id.apply(*same_ids), with_edges.apply(NODES, EDGES[:0]):
        confidence = result.table["confidence"][~result.table["known"]].mean()
        assert confidence == pytest.approx(accuracy(result.table), abs=0.1)
        assert "fits this graph badly" in str(result.summary)
    assert "badly" not in str(by_id.apply(NODES[["id", "team"]], EDGES).summary)
