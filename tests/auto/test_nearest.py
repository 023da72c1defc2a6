"""The candidates that run on edges to the nearest neighbours."""

import numpy as np
import pandas as pd
import pytest
from graphs import community_edges

from nodelabel import AutoClassifier, classify, load

TRUTH = np.arange(400) % 2
TURN = np.linspace(2, 9, 400)
SPIRALS = np.c_[np.cos(TURN), np.sin(TURN)] * (TURN * (2 * TRUTH - 1))[:, None]
KNOWN = np.arange(400) % 11 == 0


def test_labels_follow_the_shape_of_a_table_without_edges(here, hold_out):
    hold_out(20)
    labels = np.where(KNOWN, np.array(["a", "b"])[TRUTH], None)
    table = pd.DataFrame({"id": range(400), "x": SPIRALS[:, 0], "y": SPIRALS[:, 1], "arm": labels})
    result = classify(table, label="arm", probabilities=True, save="model")
    assert ((result.table.label == "b") == TRUTH).mean() > 0.9
    assert result.summary["graph_effect"] is None

    def stands_in(rows):
        return "blend that needs none" in str(load("model").apply(rows).summary)

    assert load("model").apply(table, probabilities=True).table.equals(result.table)
    assert not stands_in(pd.concat([table, table.assign(id=table.id + 400, arm=None)]))
    assert stands_in(table[:2])
    assert stands_in(table.drop(columns="arm"))


@pytest.mark.usefixtures("few_folds")
@pytest.mark.parametrize("useful", [True, False])
def test_beside_a_graph_they_are_tried_only_if_it_adds_little(random, useful):
    features = random.standard_normal((400, 2)) + (0 if useful else 9 * TRUTH[:, None])
    edges = community_edges(TRUTH, random, purity=float(useful))
    model = AutoClassifier().fit(features, np.where(KNOWN, TRUTH, -1), edges)
    tried = [row for row in model.candidates_ if "nearest" in row["name"] and row["accuracy"]]
    assert len(tried) == (0 if useful else 2)
