"""Numbers in words, and the ticks of a compressed axis."""

import numpy as np
import pytest

from nodelabel.core.number_scale import NumberScale
from nodelabel.report.numbers import in_words, round_ticks


def test_numbers_are_rounded_but_keep_their_whole_units():
    numbers = np.array([0.123456, -0.0, 999.7, 2014.4, -1234567.8, 1.2345e-9, np.nan])
    expected = ["0.123", "0", "1000", "2014", "-1,234,568", "1.23e-09", ""]
    assert in_words(numbers, 3) == expected


@pytest.mark.parametrize(("shift", "sign"), [(0, 1), (0, -1), (5000, 1)])
def test_ticks_are_round_and_spread_over_the_axis(random, shift, sign):
    numbers = shift + sign * random.lognormal(3, 2, 1000)
    scale = NumberScale.fit(numbers)
    places = scale.standard(numbers)
    ticks = round_ticks(scale, places.min(), places.max())
    assert scale.knee
    assert np.diff(scale.standard(ticks)).min() > np.ptp(places) / 15
    assert len(ticks) == 6
    assert max(len(f"{tick:g}".strip("-0.")) for tick in ticks) <= (5 if shift else 2)
