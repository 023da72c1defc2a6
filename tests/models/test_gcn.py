"""GCN and MLP: their gradients, training and stopping."""

import numpy as np
import pytest
import references
from graphs import kept, planted, renormalised, row_scaled, softmax

from nodelabel import GCN, MLP
from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.targets import Multiclass
from nodelabel.engines import create_engine
from nodelabel.models.network import ReceptiveField, backward, forward
from nodelabel.support.hashing import Dropout


@pytest.mark.parametrize("kind", [GCN, MLP])
@pytest.mark.parametrize("widths", [[], [5], [20, 6]])
def test_neighbourhood_gradient_matches_finite_differences_on_the_whole_graph(kind, widths):
    features, graph, y, _ = planted(150, degree=3, known=0.04)
    X, N = row_scaled(features), renormalised(graph) if kind is GCN else np.eye(150)
    nodes, known, random = (
        Nodes.of(features, graph),
        np.flatnonzero(y >= 0),
        np.random.default_rng(1),
    )
    sizes = [X.shape[1], *widths, 3]
    weights = [random.standard_normal(sizes[i : i + 2]) for i in range(len(sizes) - 1)]
    dropouts = [Dropout.at(0.25, 1234567 * (layer + 1)) for layer in range(len(weights))]
    masks = [
        kept(nodes.keys, size, dropout) * dropout.scale
        for size, dropout in zip(sizes, dropouts, strict=False)
    ]

    def loss():
        return -np.log(
            softmax(references.network_scores(N, X, weights, masks))[known, y[known]]
        ).mean()

    engine = create_engine("numba")
    labels, hops = Labels.of(y, Multiclass(np.arange(3))), len(weights) * kind.uses_graph
    rings = nodes.neighbourhood(labels, X.astype(np.float32), hops)
    field = ReceptiveField.of(engine, rings, len(weights))
    held = list(map(engine.weights, weights))
    scores, inputs = forward(engine, field, held, dropouts)
    shares = engine.vector(np.full(len(known), 1 / len(known)))
    slope = engine.loss_gradient(scores, engine.vector(y[known]), shares)
    for W, gradient in zip(
        weights, backward(engine, field, held, dropouts, inputs, slope), strict=True
    ):
        direction, before = 1e-6 * random.standard_normal(W.shape), loss()
        W += direction
        assert (engine.collect(gradient) * direction).sum() == pytest.approx(
            loss() - before, rel=2e-3
        )


def test_training_follows_adam_on_dense_matrices():
    features, graph, y, _ = planted(150, known=0.5)
    X, N = row_scaled(features), renormalised(graph)
    start = GCN(epochs=1, learning_rate=0).fit(features, y, graph).weights_
    weights = references.two_layers_after_adam(N, X, y, start, epochs=15)
    found = GCN(epochs=15, dropout=0).fit(features, y, graph).decision_function(features, graph)
    np.testing.assert_allclose(found, references.network_scores(N, X, weights), atol=1e-4)


def test_validation_labels_only_stop_training():
    features, graph, y, _ = planted(known=0.4)
    aside = (y >= 0) & (np.arange(len(y)) % 2 == 1)
    wrong, history = np.where(aside, (y + 1) % 3, y), []
    model = GCN(patience=5).fit(
        features, wrong, graph, aside, lambda step: history.append(step.scores())
    )
    assert model.n_iter_ < 50
    assert model.n_fitted_ == (y >= 0).sum() - aside.sum()
    plain = GCN(epochs=model.n_iter_ - 5).fit(features, np.where(aside, -1, y), graph)
    np.testing.assert_array_equal(model.label_distributions_, plain.label_distributions_)
    np.testing.assert_array_equal(history[-6], plain.decision_function(features, graph))


def test_depth_and_width():
    features, graph, y, _ = planted()
    for model, shapes in [
        (GCN(7, layers=3), [(60, 7), (7, 7), (7, 3)]),
        (GCN([20, 5]), [(60, 20), (20, 5), (5, 3)]),
    ]:
        assert [W.shape for W in model.fit(features, y, graph).weights_] == shapes


def test_mlp_ignores_the_graph():
    features, graph, y, _ = planted()
    np.testing.assert_array_equal(
        MLP().fit(features, y, graph).label_distributions_,
        MLP().fit(features, y).label_distributions_,
    )
