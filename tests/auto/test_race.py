"""Where the automatic choice spends its budget."""

import numpy as np
import pytest
from graphs import community_edges, node_frame, planted

from nodelabel import AutoClassifier, InputError, classify
from nodelabel.auto.candidate import Candidate
from nodelabel.auto.costs import Cost

FEATURES, GRAPH, Y, TRUTH = planted(4000, known=0.7, purity=0.7)
# Each takes five folds and a fit on all labels. The normal budget is 22.
NO_GRAPH = Candidate("no graph", "linear", {"hops": 0}, Cost(0, 1), uses_graph=False)
GOOD = Candidate("good", "linear", {"hops": 2, "restart": 0.4}, Cost(0, 1))
IDLE = Candidate("idle", "linear", {"hops": 0, "columns": 1}, Cost(0, 1))


@pytest.fixture
def outcomes(monkeypatch):
    def run(candidates, **settings):
        monkeypatch.setattr("nodelabel.auto.model.catalogue", lambda *_: candidates)
        rows = AutoClassifier(**settings).fit(FEATURES, Y, GRAPH).candidates_
        ran = ["dropped" if row["weight"] is None else "finished" for row in rows]
        return [
            word if row["seconds"] is not None else "skipped"
            for word, row in zip(ran, rows, strict=True)
        ]

    return run


def test_a_beaten_candidate_is_dropped_unless_it_is_the_best_without_the_graph(outcomes):
    assert outcomes([IDLE, NO_GRAPH, GOOD]) == ["dropped", "finished", "finished"]


def test_a_short_budget_goes_to_the_best_and_not_to_the_first(outcomes):
    dear = [one._replace(cost=Cost(0, 3)) for one in (NO_GRAPH, GOOD)]
    assert outcomes(dear) == ["dropped", "finished"]


def test_effort_sets_the_budget(outcomes):
    candidates = [
        NO_GRAPH._replace(cost=Cost(0, 0.1)),
        GOOD,
        GOOD._replace(name="dear", cost=Cost(0, 9)),
    ]
    skipped = [
        outcomes(candidates, effort=one).count("skipped") for one in ("low", "normal", "high")
    ]
    assert skipped == [2, 1, 0]


def test_effort_is_for_the_automatic_choice(cli, people):
    people[0].to_csv("n.csv", index=False)
    command = "predict", "--nodes", "n.csv", "--label", "team", "--out", "o.csv", "--effort", "low"
    assert '"effort": "low"' in cli(*command, "--json")[1]
    assert "gcn has no setting 'effort'" in cli(*command, "--method", "gcn")[2]
    with pytest.raises(InputError, match="effort='most'"):
        classify(people[0], label="team", effort="most")


def test_a_sparse_signal_is_found_and_estimated_honestly(random):
    truth = np.arange(12_000) % 30
    known = random.random(12_000) < 0.1
    edges = community_edges(truth, random, degree=50, purity=0.22)
    result = classify(
        node_frame(truth, known, x=random.normal(size=12_000)), edges, "team", effort="low"
    )
    accuracy = (result.table["label"].astype(int) == truth)[~known].mean()
    assert accuracy > 0.8
    assert result.summary["estimate"]["accuracy"] < accuracy + 0.03
