"""The residual network: its gradients, and what it makes of the labels that it is shown."""

import numpy as np
import pytest
import references
import scipy.sparse as sp
from graphs import kept, planted, row_scaled, softmax

from nodelabel import ResNet
from nodelabel.core.nodes import Nodes
from nodelabel.core.targets import Multiclass
from nodelabel.engines import create_engine
from nodelabel.models.network import Objective
from nodelabel.models.resnet.passes import Shown, Surroundings, gradients
from nodelabel.support.hashing import Dropout


@pytest.mark.parametrize(("width", "layers"), [(5, 1), (16, 3), (20, 2)])
def test_gradients_match_finite_differences(random, width, layers):
    features, graph, _, truth = planted(80, degree=3)
    X, nodes, degrees = row_scaled(features), Nodes.of(features, graph), random.normal(size=(80, 2))
    shown, hidden, one_hot = np.arange(20), np.arange(20, 50), np.eye(3)[truth]
    mean, marks = nodes.neighbours().mean, one_hot * (np.arange(80) < 20)[:, None]
    shapes = [(rows, width) for rows in (60, 2, 3, *[width] * 2 * layers)] + [(width, 3)]
    weights = [random.standard_normal(shape) / 2 for shape in shapes]
    dropouts = [Dropout.at(0.25, 7654321 * (layer + 1)) for layer in range(layers + 1)]
    masks = [
        kept(nodes.keys, size, dropout) * dropout.scale
        for size, dropout in zip([60, *[width] * layers], dropouts, strict=True)
    ]

    def loss():
        scores = references.resnet_scores(mean.toarray(), [X, degrees, marks], weights, masks)
        return -np.log(softmax(scores)[hidden, truth[hidden]]).mean()

    engine = create_engine("numba")
    around = Surroundings(
        features=engine.features(X.astype(np.float32)),
        degrees=engine.features(degrees.astype(np.float32)),
        keys=engine.vector(nodes.keys),
        mean=engine.operator(mean),
        transpose=engine.operator(mean.T.tocsr()),
    )
    found = gradients(
        engine,
        around,
        Shown(engine.vector(shown), engine.rows(one_hot[shown])),
        engine.vector(hidden),
        Objective(
            Multiclass.loss_gradient,
            engine.vector(truth[hidden]),
            engine.vector(np.full(30, 1 / 30)),
        ),
        list(map(engine.weights, weights)),
        dropouts,
    )
    for W, gradient in zip(weights, found, strict=True):
        direction, before = 1e-7 * random.standard_normal(W.shape), loss()
        W += direction
        change = (engine.collect(gradient) * direction).sum()
        assert change == pytest.approx(loss() - before, rel=5e-3)


def test_it_reasons_from_its_neighbours_labels(random):
    """On a path, a node's class is told only by whether the next but one has the other."""
    truth, size = np.arange(600) // 2 % 2, 600
    path = sp.eye_array(size, k=1, format="csr")
    y, noise = np.where(random.random(size) < 0.7, truth, -1), random.normal(size=(size, 2))
    shown, blind = (ResNet(layers=3, shown=share).fit(noise, y, path) for share in (0.5, 0))
    assert (shown.transduction_ == truth)[y < 0].mean() > 0.9
    assert (blind.transduction_ == truth)[y < 0].mean() < 0.7
    assert (shown.transduction_ == truth)[y >= 0].mean() > 0.9


def test_it_does_without_labels_on_another_graph():
    features, graph, y, _ = planted(known=0.5)
    model = ResNet(layers=2, epochs=60).fit(features, y, graph)
    features, graph, _, truth = planted(seed=1)
    assert (model.predict(features, graph) == truth).mean() > 0.85


def test_a_handful_of_labels_gives_modest_confidence():
    features, graph, _, truth = planted()
    model = ResNet(layers=2).fit(features, np.where(np.arange(300) < 6, truth, -1), graph)
    assert model.label_distributions_.max(1).mean() < 0.75
