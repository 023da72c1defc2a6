"""OGC: its equations, its step, and its two representations."""

import numpy as np
import pytest
import references
import scipy.sparse as sp
from graphs import planted, row_scaled

from nodelabel import OGC
from nodelabel.models.ogc.embedding import (
    Direct,
    Factored,
    Sizes,
    cheaper_representation,
    lazy_powers,
)


@pytest.mark.parametrize("representation", ["factored", "direct"])
@pytest.mark.parametrize(
    ("classes", "beta", "iterations"), [(3, 0.1, 64), (7, 0.1, 22), (19, 0.6, 30), (3, 1, 40)]
)
def test_matches_the_published_equations(representation, classes, beta, iterations):
    features, graph, y, _ = planted(classes=classes, columns=300, known=0.25)
    graph = graph * np.random.default_rng(0).uniform(0.5, 3, graph.shape)
    aside = (y >= 0) & (np.arange(len(y)) % 2 == 1)
    model = OGC(beta=beta, max_iter=iterations, tolerance=0, representation=representation)
    model.fit(features, y, graph, aside)
    published = [(0.5, 0.001 * 0.9**k) for k in range(iterations)]
    expected = references.ogc_scores(
        row_scaled(features), graph, y, (y >= 0) & ~aside, published, beta
    )
    found = model.decision_function(features, graph, y, aside)
    np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())
    np.testing.assert_array_equal(
        model.predict_proba(features, graph, y, aside), model.label_distributions_
    )


def test_the_step_is_capped_where_the_published_one_diverges():
    features, graph, y, truth = planted(900, known=0.6)
    assert (
        np.abs(references.ogc_scores(row_scaled(features), graph, y, y >= 0, [(0.5, 0)] * 12)).max()
        > 1e6
    )
    model = OGC(eta_sup=1e6).fit(features, y, graph)
    labelled = row_scaled(features)[y >= 0]
    assert model.steps_[0][0] == pytest.approx(
        0.9 / np.linalg.eigvalsh(labelled.T @ labelled)[-1], rel=0.05
    )
    assert np.abs(model.decision_function(features, graph, y)).max() < 10
    assert (OGC().fit(features, y, graph).transduction_ == truth).mean() > 0.9


def test_does_not_stop_while_every_node_has_one_class():
    features, graph, y, truth = planted(900, known=0.6)
    y[(truth > 0) & (np.arange(900) % 4 > 0)] = -1
    assert OGC(eta_w=1e-6).fit(features, y, graph).n_iter_ == 64
    assert OGC().fit(features, np.where(np.arange(900) < 450, truth, -1), graph).n_iter_ < 64


@pytest.mark.parametrize("beta", [0, 0.1, 0.5, 1])
@pytest.mark.parametrize("last", [1, 22, 64, 300])
def test_lazy_powers_hold_on_the_whole_spectrum(beta, last):
    x = np.linspace(-1, 1, 201)
    found = np.polynomial.polynomial.polyval(x, lazy_powers(beta, last).T)
    expected = (beta * x + 1 - beta) ** np.arange(last + 1)[:, None]
    np.testing.assert_allclose(found, expected, atol=3e-6)


def test_the_representation_follows_the_cost():
    size = 10**6
    wide = Sizes(size, 21 * size, 50_000, 20 * size, classes=8, corrected=250, iterations=64)
    narrow = wide._replace(columns=32, feature_entries=32 * size, classes=100)
    assert cheaper_representation(wide, beta=0.1, latency=0) is Factored
    assert cheaper_representation(narrow, beta=0.1, latency=0) is Direct


def test_wide_sparse_features_are_never_dense():
    _, graph, y, truth = planted(30_000, columns=3, known=0.01)
    words = truth + 3 * np.random.default_rng(0).integers(40, size=30_000) * 10_000
    features = sp.csr_array((np.ones(30_000), (np.arange(30_000), words)), (30_000, 1_300_000))
    assert (OGC(max_iter=5).fit(features, y, graph).transduction_ == truth).mean() > 0.9


@pytest.mark.parametrize(("known", "share"), [(0.1, 0.25), (1, 0.75)])
def test_all_but_500_labels_are_corrected_and_at_least_a_quarter(known, share):
    features, graph, y, _ = planted(2000, known=known)
    assert OGC(max_iter=2).fit(features, y, graph).corrected_share_ == share
