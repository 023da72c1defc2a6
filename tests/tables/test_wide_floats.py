"""Many columns of 32-bit numbers."""

import numpy as np
import pandas as pd
import pytest
from reading import read

from nodelabel import InputError


@pytest.fixture
def nodes(random):
    frame = pd.DataFrame(random.standard_normal((50, 70), np.float32)).add_prefix("x")
    frame.iloc[3, 5] = np.nan
    return frame.assign(id=[f"n{row}" for row in range(50)], team=["a", "b"] * 25)


@pytest.mark.parametrize("cells", [1 << 24, 7 * 64])
def test_they_stay_32_bits_and_in_order_however_they_are_fetched(nodes, monkeypatch, cells):
    monkeypatch.setattr("nodelabel.tables.column_values._FETCHED_CELLS", cells)
    found = np.hstack([column.values for column in read(nodes, None).columns])
    np.testing.assert_array_equal(found, nodes.filter(regex="^x").to_numpy(), strict=True)


def test_infinity_is_still_refused(nodes):
    nodes.iloc[7, 66] = np.inf
    with pytest.raises(InputError, match="x66"):
        read(nodes, None)
