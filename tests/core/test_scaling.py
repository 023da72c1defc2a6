"""The scaling of features."""

import numpy as np
import pytest
import scipy.sparse as sp

from nodelabel.core.scaling import Scaler


@pytest.mark.parametrize("kind", ["auto", "unit", "standard"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_scaling_does_not_depend_on_the_order_of_rows(kind, form):
    random = np.random.default_rng(0)
    features = random.poisson(0.3, (5120, 40)) * random.uniform(1, 3, (5120, 40))
    features[::2] += 1  # so evenly spaced rows are not like the rest
    features[1::2, :30] = 0
    features[:, 20:] *= random.random((5120, 20)) < 0.5
    first = Scaler.fit(form(features), kind, signed=False)
    second = Scaler.fit(form(random.permutation(features)), kind, signed=False)
    assert first.kind == second.kind
    np.testing.assert_allclose(first.centres, second.centres)
    np.testing.assert_allclose(first.factors, second.factors)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_only_columns_that_are_mostly_filled_are_centred(form):
    features = np.zeros((40_000, 3))
    features[:20_001, 0] = 2
    features[::2, 1] = 2
    features[1, 2] = 2
    scaler = Scaler.fit(form(features), "standard", signed=False)
    np.testing.assert_allclose(scaler.centres, [2 * 20_001 / 40_000, 0, 0])
