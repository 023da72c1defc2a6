"""The threshold from which a class is plausible."""

import numpy as np
import pytest

from nodelabel import InputError, classify
from nodelabel.core.coverage import plausible_from


def test_the_threshold_is_the_conformal_quantile():
    assert [plausible_from(np.arange(1, n + 1) / 100, 0.9) for n in (8, 9, 29)] == [0, 0.01, 0.03]


def test_coverage_must_be_a_share(people):
    with pytest.raises(InputError, match="between 0 and 1"):
        classify(*people[:2], "team", coverage=90)
