"""Every model against its equations on dense matrices."""

import numpy as np
import pytest
import references
from graphs import planted, renormalised, row_scaled

from nodelabel import GCN
from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.targets import Multiclass
from nodelabel.engines import DEFAULT_ENGINE, SPARK, create_engine
from nodelabel.models.aggregates.columns import Aggregates, Structure
from nodelabel.models.registry import create_model

FEATURES, GRAPH, Y, TRUTH = planted(300, columns=90)
ASIDE = (Y >= 0) & (np.arange(300) % 2 == 1)
X = row_scaled(FEATURES)


@pytest.fixture
def matches(engine_name, problem):
    """Checks the scores of a fit, and those that the fitted model gives afterwards."""

    def check(expected, method, settings, features=FEATURES, set_aside=None):
        nodes, labels = problem(features, GRAPH, Y, set_aside)
        model = create_model(method, settings | {"engine": engine_name})
        for result in model.fit_nodes(nodes, labels), model.predict_nodes(nodes, labels):
            found = nodes.place.collect(result.scores)
            np.testing.assert_allclose(found, expected, atol=1e-4 * np.ptp(expected))

    return check


@pytest.mark.parametrize("method", ["gcn", "mlp"])
def test_networks(matches, method):
    N = renormalised(GRAPH) if method == "gcn" else np.eye(len(Y))
    start = GCN(epochs=1, learning_rate=0).fit(FEATURES, Y, GRAPH).weights_
    weights = references.two_layers_after_adam(N, X, Y, start, epochs=15)
    matches(references.network_scores(N, X, weights), method, {"epochs": 15, "dropout": 0})


@pytest.mark.parametrize("representation", ["factored", "direct"])
def test_ogc(matches, steps, representation):
    published = [(0.5, 0.001 * 0.9**iteration) for iteration in range(steps)]
    expected = references.ogc_scores(X, GRAPH, Y, (Y >= 0) & ~ASIDE, published)
    settings = {"max_iter": steps, "tolerance": 0, "representation": representation}
    matches(expected, "ogc", settings, set_aside=ASIDE)


def test_feedback(engine_name):
    """It runs in memory, so not on Spark."""
    nodes, labels = Nodes.of(X, GRAPH), Labels.of(Y, Multiclass(np.arange(3)))
    engine = DEFAULT_ENGINE if engine_name == SPARK else engine_name
    model = create_model("feedback", {"scaling": "none", "engine": engine})
    found = model.fit_nodes(nodes, labels).scores
    own = X @ model.weights_ + model.bias_
    expected = references.feedback_scores(
        renormalised(GRAPH), own, Y, model.affinities_, model.rounds_
    )
    np.testing.assert_allclose(found, expected, atol=1e-4 * np.ptp(expected))
    assert (found.argmax(1) == TRUTH).mean() > 0.9


def test_propagation(matches, steps):
    matches(references.propagation_scores(GRAPH, Y, steps), "propagation", {"steps": steps}, None)


def test_linear(matches):
    settings = {"hops": 2, "self_training": 0, "scaling": "rows"}
    matches(references.linear_scores(X, GRAPH, Y, hops=2), "linear", settings)


def test_aggregates(engine_name, problem):
    features, prior = X[:, :4].astype(np.float32), np.array([0.5, 0.3, 0.2])
    graph = GRAPH * np.random.default_rng(0).uniform(0.5, 3, GRAPH.shape)
    nodes, labels = problem(features, graph, Y)
    structure = Structure.of(create_engine(engine_name, nodes.place), nodes, nodes.features, True)
    columns = Aggregates(nodes, structure, labels, np.arange(3), prior).of(slice(None))
    expected = references.aggregates(features, graph, Y, prior)
    np.testing.assert_allclose(nodes.place.collect(columns), expected, atol=0.01)
