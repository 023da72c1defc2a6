"""The graph is never dropped or cut apart by scikit-learn's tools."""

import networkx as nx
import numpy as np
import pytest
import sklearn
from graphs import planted
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from nodelabel import (
    GCN,
    MLP,
    OGC,
    AutoClassifier,
    InputError,
    LabelPropagation,
    SmoothedLinear,
    TransductiveClassifier,
)

FEATURES, GRAPH, Y, TRUTH = planted(known=0.3)
LABELLED = np.flatnonzero(Y != -1)
HELD_OUT = np.where(Y == -1, TRUTH, -1)


@pytest.mark.parametrize("kind", [GCN, OGC, SmoothedLinear, LabelPropagation, AutoClassifier])
@pytest.mark.usefixtures("few_folds")
def test_a_model_fitted_with_a_graph_asks_for_one(kind):
    model = kind().fit(FEATURES, Y, GRAPH)
    for method in (model.predict, model.predict_proba, model.decision_function):
        with pytest.raises(InputError, match=r"Pass graph=.*graph=\[\]"):
            method(FEATURES, y=Y)
    np.testing.assert_array_equal(
        model.predict(FEATURES, graph=[], y=Y), model.predict(FEATURES, graph=GRAPH * 0, y=Y)
    )


def test_models_that_saw_no_edges_need_no_graph():
    refitted = GCN().fit(FEATURES, Y, GRAPH).fit(FEATURES, Y)
    for model in (MLP().fit(FEATURES, Y, GRAPH), GCN().fit(FEATURES, Y, []), refitted):
        np.testing.assert_array_equal(model.predict(FEATURES), model.transduction_)


def test_a_pipeline_scores_with_the_graph_or_not_at_all():
    scaled = MaxAbsScaler().fit_transform(FEATURES)
    expected = GCN().fit(scaled, Y, GRAPH).transduction_
    pipeline = make_pipeline(MaxAbsScaler(), GCN()).fit(FEATURES, Y, gcn__graph=GRAPH)
    with pytest.raises(InputError, match="enable_metadata_routing"):
        pipeline.score(FEATURES, HELD_OUT, graph=GRAPH)

    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(MaxAbsScaler(), GCN()).fit(FEATURES, Y, graph=GRAPH)
        found = pipeline.score(FEATURES, HELD_OUT, graph=GRAPH)
        assert found == (expected == TRUTH)[Y == -1].mean()
        np.testing.assert_array_equal(pipeline.predict(FEATURES, graph=GRAPH), expected)
        np.testing.assert_array_equal(
            pipeline.predict_proba(FEATURES, graph=GRAPH).argmax(1), expected
        )


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "graph",
    [GRAPH, GRAPH.toarray(), np.transpose(GRAPH.nonzero()), nx.from_scipy_sparse_array(GRAPH)],
    ids=["sparse", "dense", "edges", "networkx"],
)
def test_splitting_the_rows_points_to_the_right_way(graph, routing):
    with (
        sklearn.config_context(enable_metadata_routing=routing),
        pytest.raises(ValueError, match="TransductiveClassifier"),
    ):
        cross_val_score(GCN(), FEATURES, Y, params={"graph": graph})


def test_label_propagation_cannot_be_scored_without_labels():
    with pytest.raises(InputError, match="TransductiveClassifier"):
        LabelPropagation().fit(None, Y, GRAPH).score(None, HELD_OUT, graph=GRAPH)


@pytest.mark.parametrize("kind", [GCN, OGC, LabelPropagation])
def test_each_fold_has_the_whole_graph_and_only_its_own_labels(kind):
    expected = []
    for _, test in StratifiedKFold(3).split(LABELLED, Y[LABELLED]):
        shown = Y.copy()
        shown[LABELLED[test]] = -1
        predicted = kind().fit(FEATURES, shown, GRAPH).transduction_
        expected.append((predicted == Y)[LABELLED[test]].mean())
    model = TransductiveClassifier(kind(), FEATURES, GRAPH)
    assert cross_val_score(model, LABELLED, Y[LABELLED], cv=3).tolist() == expected
    assert min(expected) > 0.6


def test_a_grid_search_over_a_pipeline():
    names = np.array(["red", "green", "blue"])
    model = TransductiveClassifier(make_pipeline(MaxAbsScaler(), GCN()), FEATURES, GRAPH)
    search = GridSearchCV(model, {"estimator__gcn__epochs": [1, 100]}, scoring="neg_log_loss")
    search.fit(LABELLED[:, None], names[Y[LABELLED]])
    assert search.best_params_ == {"estimator__gcn__epochs": 100}
    assert (search.predict(np.arange(300)) == names[TRUTH]).mean() > 0.9
    assert clone(model).graph is GRAPH


@pytest.mark.parametrize(
    ("nodes", "y", "message"),
    [
        (FEATURES, TRUTH, "X must hold node numbers"),
        (Y != -1, TRUTH, "X must hold node numbers"),
        ([0, 300], [0, 1], "from 0 to 299"),
        (LABELLED, TRUTH, "but y has 300 labels"),
        (np.arange(300), Y, "Pass only the labelled nodes"),
    ],
)
def test_mistakes_with_node_numbers_are_named(nodes, y, message):
    with pytest.raises(InputError, match=message):
        TransductiveClassifier(GCN(), FEATURES, GRAPH).fit(nodes, y)
