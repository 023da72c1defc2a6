"""One contract for all estimators."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from graphs import planted
from sklearn.utils.estimator_checks import parametrize_with_checks

from nodelabel import (
    GCN,
    MLP,
    OGC,
    AutoClassifier,
    AutoRegressor,
    InputError,
    LabelPropagation,
    ResNet,
    SmoothedLinear,
)

ITERATIVE = [OGC, GCN, MLP, ResNet, SmoothedLinear, LabelPropagation]
ALL = [*ITERATIVE, AutoClassifier]
ON_GRAPHS = [kind for kind in ALL if kind is not MLP]
ON_FEATURES = [kind for kind in ALL if kind is not LabelPropagation]
pytestmark = pytest.mark.usefixtures("few_folds")


def exceptions(estimator):
    return {
        "check_classifiers_classes": "it uses -1 as a class, which here means unknown",
        "check_class_weight_classifiers": (
            "it passes a dictionary; class_weight is None or 'balanced'"
        ),
    }


# The checks pass no graph, without which label propagation has nothing to go by. With no time,
# the automatic choice runs one candidate, which keeps its hundred fits short.
@parametrize_with_checks(
    [
        OGC(),
        GCN(),
        MLP(),
        ResNet(layers=2, epochs=50),
        SmoothedLinear(),
        AutoClassifier(time_limit=0),
        AutoRegressor(time_limit=0),
    ],
    expected_failed_checks=exceptions,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ALL)
def test_learns_and_leaves_its_input_alone(kind):
    features, graph, y, truth = planted()
    before = pickle.dumps([features.data, features.indices, graph.data, graph.indices, y])
    model = kind().fit(features, y, graph=graph)
    assert (model.transduction_ == truth).mean() > (0.7 if kind in (MLP, LabelPropagation) else 0.9)
    np.testing.assert_allclose(model.label_distributions_.sum(1), 1, atol=1e-6)
    np.testing.assert_array_equal(model.predict(features, graph=graph, y=y), model.transduction_)
    assert before == pickle.dumps([features.data, features.indices, graph.data, graph.indices, y])


@pytest.mark.parametrize("kind", ON_FEATURES)
@pytest.mark.parametrize("shift", [0, -0.3])
def test_scale_and_storage_of_features_do_not_matter(kind, shift):
    features, graph, y, _ = planted()
    dense = features.toarray() + shift
    expected = kind().fit(dense, y, graph).transduction_
    for form in (
        dense * 1000,
        dense * 0.001,
        sp.coo_matrix(dense),
        np.asfortranarray(dense, float),
    ):
        assert (kind().fit(form, y, graph).transduction_ != expected).mean() < 0.005


@pytest.mark.parametrize("kind", ON_FEATURES)
def test_a_huge_column_does_not_drown_sparse_ones(kind):
    features, graph, y, truth = planted()
    stamps = 1e9 + np.random.default_rng(0).random((300, 1))
    mixed = sp.hstack([features, stamps])
    plain = (kind().fit(features, y, graph).transduction_ == truth).mean()
    assert (kind().fit(mixed, y, graph).transduction_ == truth).mean() > plain - 0.07


@pytest.mark.parametrize("kind", ON_GRAPHS)
def test_without_features_and_without_evidence(kind):
    graph = nx.disjoint_union(nx.barbell_graph(6, 0), nx.path_graph(3))
    graph.add_node(15)
    y = np.full(16, -1)
    y[[0, 1, 11]] = 4, 4, 9
    model = kind().fit(None, y, graph)
    assert model.transduction_[:12].tolist() == [4] * 6 + [9] * 6
    np.testing.assert_allclose(model.label_distributions_[12:], [[2 / 3, 1 / 3]] * 4)
    graph.add_edges_from([(16, 10), (16, 11)])
    assert model.predict(None, graph, np.append(y, -1))[16] == 9


@pytest.mark.parametrize("kind", ALL)
def test_ways_to_say_unknown(kind):
    features, graph, y, _ = planted()
    model = kind(time_limit=0) if kind is AutoClassifier else kind()
    expected, words = model.fit(features, y, graph).transduction_, np.array(["a", "b", "c", None])
    for form in (np.where(y < 0, np.nan, y), pd.Series(y).where(y >= 0).astype("Int64")):
        np.testing.assert_array_equal(model.fit(features, form, graph).transduction_, expected)
    for form in (words[y], pd.Series(words[y], dtype="string"), [word or -1 for word in words[y]]):
        np.testing.assert_array_equal(
            model.fit(features, form, graph).transduction_, words[expected]
        )


@pytest.mark.parametrize("kind", ITERATIVE)
def test_callback_watches_and_stops(kind):
    features, graph, y, _ = planted()
    seen = []
    watched = kind().fit(features, y, graph, callback=lambda step: seen.append(step.scores()))
    np.testing.assert_array_equal(
        watched.label_distributions_, kind().fit(features, y, graph).label_distributions_
    )
    np.testing.assert_array_equal(seen[-1], watched.decision_function(features, graph, y))
    assert len(seen) == watched.n_iter_
    assert kind().fit(features, y, graph, callback=lambda step: step.iteration == 3).n_iter_ == 3


def broken(matrix, part, value):
    matrix = matrix.copy()
    getattr(matrix, part)[3] = value
    return matrix


FEATURES, GRAPH, Y, _ = planted()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": FEATURES[:10]}, "X has 10 rows, but y has 300"),
        ({"X": broken(FEATURES, "indices", 60)}, "X is a malformed sparse matrix"),
        ({"X": broken(FEATURES.tocsc(), "indices", -1)}, "X is a malformed sparse matrix"),
        ({"X": broken(FEATURES, "indptr", 10**6)}, "X is a malformed sparse matrix"),
        ({"X": broken(FEATURES, "data", np.nan)}, "NaN or infinity, first at row 0"),
        ({"X": FEATURES.astype(float) * 1e200}, "the limit is"),
        ({"X": np.full((300, 2), "a")}, "numbers only"),
        ({"graph": GRAPH[:, :299]}, "must be square"),
        ({"graph": GRAPH[:299, :299]}, "graph has 299 nodes"),
        ({"graph": broken(GRAPH, "indices", 300)}, "graph is a malformed"),
        ({"graph": broken(GRAPH.tocoo(), "row", 300)}, "graph is a malformed"),
        ({"graph": broken(GRAPH, "data", -1)}, "negative"),
        ({"graph": broken(GRAPH, "data", np.inf)}, "NaN or infinity"),
        ({"graph": [(0, 1), (1, 2), (2, 300)]}, "edge 2 names node 300"),
        ({"graph": [(0, 1), (1, 2), (2, 0.5)]}, "edge 2 names node 0.5"),
        ({"graph": [(0, 1), (2, 3)]}, "rows or its columns"),
        ({"graph": nx.path_graph(range(299, -1, -1))}, "out of order"),
        ({"graph": GRAPH.toarray()}, "Pass a SciPy sparse matrix"),
        ({"y": np.full(300, -1)}, "no labels"),
        ({"y": np.minimum(Y, 0)}, "only one class"),
        ({"validation_mask": [0, 1]}, "one boolean for each"),
        ({"validation_mask": Y < 0}, "no label"),
    ],
)
@pytest.mark.parametrize("kind", ALL)
def test_malformed_input_is_refused(kind, change, message):
    with pytest.raises(InputError, match=message):
        kind().fit(**{"X": FEATURES, "y": Y, "graph": GRAPH} | change)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (GCN, "hidden", 0),
        (GCN, "dropout", 1),
        (OGC, "beta", np.nan),
        (OGC, "engine", "abacus"),
        (MLP, "epochs", "9"),
    ],
)
def test_bad_settings_are_named(kind, name, value):
    with pytest.raises(InputError, match=f"{name}="):
        kind(**{name: value}).fit(FEATURES, Y, GRAPH)


NAMES = np.array(list("abcdefgh"))[Y]


@pytest.mark.parametrize(
    "y",
    [
        np.where(Y < 0, "nan", NAMES),
        np.where(Y < 0, "", NAMES).tolist(),
        np.ma.array(NAMES, mask=Y < 0),
        np.ma.array(Y.clip(0), mask=Y < 0),
        np.ma.array(Y.clip(0).astype(np.uint8), mask=Y < 0),
    ],
)
def test_blank_text_and_masked_labels_are_unknown(y):
    found, expected = (SmoothedLinear().fit(FEATURES, form, GRAPH) for form in (y, Y))
    np.testing.assert_array_equal(found.label_distributions_, expected.label_distributions_)


def test_the_order_of_networkx_nodes_must_be_clear():
    graph, y = nx.path_graph([3, 1, 4, 2]), pd.Series([0, -1, -1, 1], [3, 1, 4, 2])
    with pytest.raises(InputError, match="whole numbers out of order"):
        LabelPropagation().fit(None, y.tolist(), graph)
    model = LabelPropagation().fit(None, y, graph)
    assert model.transduction_.tolist() == model.predict(None, graph, y).tolist() == [0, 0, 1, 1]

    graph, y = nx.relabel_nodes(graph, str), y.rename(str)
    with pytest.raises(InputError, match="index of y"):
        model.predict(None, graph, y.sort_index())
    with pytest.raises(InputError, match="index of X"):
        SmoothedLinear().fit(y.sort_index().to_frame("x"), y.tolist(), graph)


@pytest.mark.parametrize("kind", ALL)
def test_an_indicator_matrix(kind):
    features, graph, y, truth = planted(known=0.4)
    masks = np.c_[truth == 0, truth > 0, truth == 2].astype(int)
    given = np.where(y[:, None] < 0, -1, masks)
    model = kind().fit(features, given, graph=graph)
    assert (model.transduction_ == masks).mean() > 0.75
    np.testing.assert_array_equal(model.predict(features, graph, given), model.transduction_)
    given[0, 0] = -1
    with pytest.raises(InputError, match="row 0 is neither"):
        model.fit(features, given, graph=graph)


def test_the_regressor_takes_nan_for_unknown_and_minus_one_for_a_number(hold_out):
    hold_out(1000)
    features, graph, y, truth = planted(known=0.5)
    numbers = np.random.default_rng(0).normal(truth - 1.0, 0.2).round(1)
    given = np.where(y < 0, np.nan, numbers)
    model = AutoRegressor().fit(features, given, graph=graph)
    assert model.estimate_["labels_hidden"] == (y >= 0).sum()
    assert np.abs(model.transduction_ - numbers)[y < 0].mean() < 0.4
    low, high = model.predict_interval(features, graph, given).T
    assert ((low <= numbers) & (numbers <= high))[y < 0].mean() == pytest.approx(0.9, abs=0.08)
