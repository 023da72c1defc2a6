import numpy as np
import pytest
from graphs import planted

from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.number_scale import AS_IT_IS
from nodelabel.core.targets import Multilabel, Regression
from nodelabel.models.registry import create_model
from nodelabel.models.walks import LENGTHS

_, GRAPH, Y, TRUTH = planted(known=0.5)
KNOWN = np.flatnonzero(Y >= 0)


def test_the_scores_are_the_dense_formula():
    numbers = np.random.default_rng(0).normal(TRUTH - 1.0)
    labels = Labels(KNOWN, numbers[KNOWN], Regression(AS_IT_IS))
    model = create_model("walks", {})
    scores = model.fit_nodes(Nodes.of(None, GRAPH), labels).scores

    adjacency = np.maximum(GRAPH.toarray(), GRAPH.toarray().T) * (1 - np.eye(300))
    degrees = adjacency.sum(1)
    step = adjacency / np.sqrt(np.outer(degrees, degrees)).clip(1)
    walks = [np.linalg.matrix_power(step, length)[:, KNOWN] for length in LENGTHS]
    terms = [walk @ labels.values / (walk.sum(1) + 0.1 * len(KNOWN) / 300) for walk in walks]
    terms.append(np.log1p(degrees) - np.log1p(degrees[KNOWN]).mean())
    np.testing.assert_allclose(scores[:, 0], model.weights_ @ terms, atol=1e-4)


def test_neighbours_that_always_differ_do_not_mislead():
    sides = np.arange(300) % 2
    sources = np.repeat(np.arange(300), 3)
    targets = (sources + 2 * np.random.default_rng(0).integers(150, size=900) + 1) % 300
    labels = Labels(KNOWN, sides[KNOWN] - 0.5, Regression(AS_IT_IS))
    model = create_model("walks", {})
    scores = model.fit_nodes(Nodes.of(None, np.c_[sources, targets], 300), labels).scores
    assert ((scores[:, 0] > 0) == sides).mean() > 0.97


@pytest.mark.parametrize("method", ["embedding linear", "embedding mlp"])
def test_the_embedding_finds_communities(method):
    _, graph, y, truth = planted(900, degree=12, known=0.5)
    masks, known = np.c_[truth == 0, truth > 0, truth == 2], np.flatnonzero(y >= 0)
    target = Multilabel.of(list("abc"), masks[known])
    fit = create_model(method, {}).fit_nodes(
        Nodes.of(None, graph), Labels(known, masks[known], target)
    )
    assert target.merit(fit.scores[y < 0], masks[y < 0]) > 0.95
