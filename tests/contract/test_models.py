"""Every model gives the default engine's scores, and what it saves needs no other engine."""

import json
import sys

import numpy as np
import pytest
from graphs import planted
from processes import python

import nodelabel
from nodelabel import GCN, MLP, OGC, AutoClassifier, LabelPropagation, SmoothedLinear

FEATURES, GRAPH, Y, TRUTH = planted(400, columns=90)
ASIDE = (Y >= 0) & (np.arange(400) % 2 == 1)
DENSE = FEATURES.toarray()[:, :40] - 0.5
CASES = {
    "ogc factored": (OGC, {"max_iter": 20, "representation": "factored"}, FEATURES, ASIDE),
    "ogc direct": (OGC, {"max_iter": 20, "representation": "direct"}, FEATURES, None),
    "ogc dense": (OGC, {"max_iter": 20, "class_weight": "balanced"}, DENSE, None),
    "ogc, none corrected": (OGC, {"max_iter": 3, "representation": "factored"}, FEATURES, Y >= 0),
    "gcn": (GCN, {"epochs": 20}, FEATURES, None),
    "gcn deep and dense": (GCN, {"epochs": 20, "hidden": [9, 20], "dropout": 0.3}, DENSE, None),
    "gcn stopping": (GCN, {"epochs": 20, "patience": 2}, FEATURES, ASIDE),
    "gcn featureless": (GCN, {"epochs": 20, "random_state": 2**32 - 1}, None, None),
    "mlp": (MLP, {"epochs": 20}, FEATURES, None),
    "linear": (SmoothedLinear, {}, FEATURES, None),
    "propagation": (LabelPropagation, {}, None, None),
}


@pytest.mark.parametrize("case", CASES)
def test_scores_match_the_default_engine(engine_name, case):
    kind, settings, features, aside = CASES[case]
    given = None if features is None else features.copy()
    expected, found = (
        kind(engine=name, **settings).fit(given, Y, GRAPH, aside) for name in ("numba", engine_name)
    )
    assert found.n_iter_ == expected.n_iter_
    assert features is None or not (given != features).sum()
    np.testing.assert_allclose(found.label_distributions_, expected.label_distributions_, atol=1e-3)
    expected, found = (it.decision_function(features, GRAPH, Y, aside) for it in (expected, found))
    np.testing.assert_allclose(found, expected, atol=1e-3 * np.ptp(expected))


@pytest.mark.parametrize("kind", [GCN, OGC])
def test_full_runs_are_accurate(engine_name, kind):
    model = kind(engine=engine_name).fit(FEATURES, Y, GRAPH)
    assert (model.transduction_ == TRUTH)[Y < 0].mean() > 0.9


def test_the_automatic_choice(engine_name):
    few = np.where(np.arange(400) < 6, TRUTH, -1)  # each fold has shapes of its own to compile
    expected, found = (
        AutoClassifier(engine=name).fit(FEATURES, few, GRAPH) for name in ("numba", engine_name)
    )
    assert {model.engine for _, model in found.members_} == {engine_name}
    assert (found.transduction_ == expected.transduction_).mean() > 0.98


def test_saved_models_apply_with_the_base_install(engine, engine_name, cli, people):
    people[0].to_csv("nodes.csv", index=False)
    people[1].to_csv("edges.csv", index=False)
    files = "--nodes", "nodes.csv", "--edges", "edges.csv"
    for method in ("gcn", "ogc"):
        status, out, err = cli(
            "predict",
            *files,
            "--label",
            "team",
            "--method",
            method,
            "--no-estimate",
            "--json",
            "--engine",
            engine_name,
            "--out",
            "out.csv",
            "--save",
            method,
        )
        assert status == 0
        assert json.loads(out)["device"] == engine.device
        assert f"with {engine_name} on {engine.device}" in err
    labels = python("""
import sys
sys.modules.update(dict.fromkeys(["keras", "torch", "jax", "tensorflow", "pyspark"]))
import nodelabel
for method in ("gcn", "ogc"):
    print(*nodelabel.load(method).apply("nodes.csv", "edges.csv").table["label"])
""")
    here = [nodelabel.load(it).apply(*people[:2], engine=engine_name) for it in ("gcn", "ogc")]
    assert labels == [label for result in here for label in result.table["label"]]


def test_more_epochs_compile_nothing_more(engine_name):
    few_columns = DENSE[:, :9]  # so that the first layer has no dropout
    short = GCN(epochs=2, engine=engine_name).fit(few_columns, Y, GRAPH)
    module = sys.modules.get("nodelabel.engines.keras.engine")
    compiled = module and module._compiled.cache_info().misses
    assert short.set_params(epochs=9, random_state=5).fit(few_columns, Y, GRAPH).n_iter_ == 9
    assert compiled == (module and module._compiled.cache_info().misses)
