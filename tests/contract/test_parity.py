"""With dropout, stopping and all else that formulas leave out, an engine matches the default."""

import numpy as np
import pytest
import scipy.sparse as sp
from graphs import planted

from nodelabel.engines import DEFAULT_ENGINE
from nodelabel.models.registry import create_model

FEATURES, GRAPH, Y, TRUTH = planted(400, columns=90)
ASIDE = (Y >= 0) & (np.arange(400) % 2 == 1)
DENSE = FEATURES.toarray()[:, :40] - 0.5
# Undirected, and with its last nodes in a component that has no label.
PARTED = sp.block_diag([GRAPH[:394, :394].maximum(GRAPH[:394, :394].T), np.ones((6, 6))], "csr")
Y[394:], ASIDE[394:] = -1, False
STEPS = object()  # stands for the engine's `steps`
CASES = {
    "ogc dense": ("ogc", {"max_iter": STEPS, "class_weight": "balanced"}, DENSE, GRAPH, None),
    "ogc, none corrected": (
        "ogc",
        {"max_iter": 2, "representation": "factored"},
        FEATURES,
        GRAPH,
        Y >= 0,
    ),
    "gcn": ("gcn", {"epochs": 20}, FEATURES, GRAPH, None),
    "gcn deep": ("gcn", {"epochs": 20, "hidden": [9, 20], "dropout": 0.3}, DENSE, GRAPH, None),
    "gcn stopping": ("gcn", {"epochs": STEPS, "patience": 2}, FEATURES, GRAPH, ASIDE),
    "gcn featureless": ("gcn", {"epochs": 20, "random_state": 2**32 - 1}, None, GRAPH, None),
    "mlp": ("mlp", {"epochs": 20}, FEATURES, GRAPH, None),
    "linear reduced": (
        "linear",
        {"hops": 2, "columns": 48, "emphasis": 0.2},
        FEATURES,
        GRAPH,
        None,
    ),
    "linear featureless": ("linear", {"hops": 1, "columns": 8}, None, PARTED, None),
    "aggregate mlp": ("context mlp", {}, DENSE[:, :5], PARTED, None),
}


@pytest.fixture
def both(engine_name, problem):
    """The fitted model and its scores, from the default engine and then from this one."""

    def fit(method, settings, features, graph, set_aside):
        for name in DEFAULT_ENGINE, engine_name:
            given = None if features is None else features.copy()
            nodes, labels = problem(given, graph, Y, set_aside, engine=name)
            model = create_model(method, settings | {"engine": name})
            scores = nodes.place.collect(model.fit_nodes(nodes, labels).scores)
            assert features is None or not (given != features).sum()
            yield model, scores

    return fit


@pytest.mark.parametrize("case", CASES)
def test_scores(both, steps, case):
    method, settings, *arrays = CASES[case]
    settings = {name: steps if value is STEPS else value for name, value in settings.items()}
    (default, expected), (model, found) = both(method, settings, *arrays)
    assert model.n_iter_ == default.n_iter_
    assert model.inverse_temperature_ == pytest.approx(default.inverse_temperature_, rel=0.01)
    tolerance = 0.03 if method == "context mlp" else 1e-3  # its 150 epochs magnify rounding
    np.testing.assert_allclose(found, expected, atol=tolerance * np.ptp(expected))


def test_trees(both):
    """Rounding can move a node across a threshold, so only the labels are compared."""
    (_, expected), (_, found) = both("context trees", {}, FEATURES, GRAPH, None)
    assert (found.argmax(1) == expected.argmax(1)).mean() > 0.95
    assert (found.argmax(1) == TRUTH).mean() > 0.8
