"""Neighbours' predictions, fed back."""

import numpy as np
import pytest
import scipy.sparse as sp
from graphs import planted, softmax

from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.targets import Multiclass
from nodelabel.models.registry import create_model


def fit(features, graph, y, **settings):
    nodes, labels = (
        Nodes.of(features, graph, len(y)),
        Labels.of(y, Multiclass(np.unique(y[y >= 0]))),
    )
    model = create_model("feedback", settings)
    scores = model.fit_nodes(nodes, labels).scores
    np.testing.assert_allclose(model.predict_nodes(nodes, labels).scores, scores, atol=1e-4)
    return model, scores.argmax(1)


def test_rounds_lift_a_weak_signal():
    features, graph, y, truth = planted(4000, 20, columns=40, degree=40, known=0.1, purity=0.25)
    one, four = ((fit(features, graph, y, rounds=n)[1] == truth)[y < 0].mean() for n in (1, 4))
    assert one < 0.7 < 0.9 < four


def test_neighbours_may_be_of_another_class(random):
    truth = np.arange(3000) % 6
    sources = random.integers(3000, size=6000)
    targets = random.integers(500, size=6000) * 6 + (truth[sources] ^ 1)
    y = np.where(random.random(3000) < 0.3, truth, -1)
    _, predicted = fit(None, np.c_[sources, targets], y)
    assert (predicted == truth)[y < 0].mean() > 0.9


def test_a_label_that_returns_through_its_neighbours_earns_no_weight(random):
    """In pairs of nodes with random labels, all that a partner can tell is a node's own label."""
    pairs = sp.kron(sp.eye_array(2000), [[0, 1], [1, 0]], "csr")
    y = np.where(np.arange(4000) % 2, -1, random.integers(3, size=4000))
    model, _ = fit(None, pairs, y)
    assert np.abs(model.rounds_[:, 1:]).max() < 5


def test_of_plentiful_labels_some_stay_hidden(monkeypatch):
    monkeypatch.setattr("nodelabel.models.feedback.model.ENOUGH_HELD_OUT", 100)
    features, graph, y, truth = planted(5000, known=0.5)
    model, predicted = fit(features, graph, y)
    assert model.hidden_share_ == pytest.approx(0.04, abs=0.005)
    assert (predicted == truth)[y < 0].mean() > 0.95


def test_hundreds_of_classes():
    features, graph, y, truth = planted(3000, 300, degree=12, known=0.6)
    model, predicted = fit(features, graph, np.where(np.arange(3000) < 300, truth, y))
    assert model.affinities_.size == 0
    assert (predicted == truth)[y < 0].mean() > 0.95


def test_too_few_labels_to_hide_any():
    features, graph, _, truth = planted(60)
    _, predicted = fit(features, graph, np.where(np.arange(60) < 3, truth, -1))
    assert predicted[:3].tolist() == [0, 1, 2]


def test_a_node_without_neighbours_does_not_convince_itself():
    features, graph, y, truth = planted(3000, columns=9, degree=12, known=0.4)
    linked = sp.diags_array((np.arange(3000) >= 600).astype(float))
    nodes, labels = (
        Nodes.of(features, linked @ graph @ linked),
        Labels.of(y, Multiclass(np.arange(3))),
    )
    chances = softmax(create_model("feedback", {}).fit_nodes(nodes, labels).scores[:600])
    assert chances.max(1).mean() < (chances.argmax(1) == truth[:600]).mean() + 0.08
