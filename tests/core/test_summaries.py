import numpy as np
import pandas as pd
import pytest

from nodelabel.core.hetero.records import Measure
from nodelabel.core.hetero.summaries import OF_NUMBERS, OF_TIMES, summarise


@pytest.fixture(params=range(3))
def rows(request):
    """Of twelve nodes, with ties, both signs and gaps. The last two have none."""
    random = np.random.default_rng(request.param)
    values = random.integers(-8, 20, 60).astype(np.float32) / 4
    values[random.random(60) < 0.1] = np.nan
    return pd.DataFrame({"owner": random.integers(10, size=60), "value": values})


def summary(rows, is_time):
    values = rows["value"].to_numpy()
    return summarise(rows["owner"].to_numpy(), values, 12, Measure(values, 2.0, is_time))


def test_numbers_match_pandas(rows):
    groups = rows.dropna().groupby("owner")["value"]
    expected = groups.agg(["sum", "mean", "min", "median", "max"]) / 2
    expected = expected.assign(deviation=groups.std(ddof=0) / 2, different=groups.nunique())
    found = np.sinh(summary(rows, is_time=False))
    assert found.shape == (12, len(OF_NUMBERS))
    np.testing.assert_allclose(found, expected.reindex(range(12), fill_value=0), 1e-5, 1e-5)


def test_times_match_pandas_and_a_node_without_rows_is_long_gone(rows):
    found = pd.DataFrame(np.sinh(summary(rows, is_time=True)) * 0.002, columns=OF_TIMES)
    for owner, ages in rows.dropna().groupby("owner")["value"]:
        gaps = np.diff(np.sort(ages)) if len(ages) > 1 else np.zeros(1)
        expected = [ages.min(), ages.max(), np.ptp(ages), gaps.mean(), gaps.min(), gaps.max()]
        names = ["latest", "earliest", "span", "mean gap", "least gap", "greatest gap"]
        np.testing.assert_allclose(found.loc[owner, names], expected, 1e-4, 1e-5)
    assert found.loc[11, "latest"] > rows["value"].max()


@pytest.mark.parametrize("is_time", [False, True])
def test_the_order_of_rows_changes_no_bit(rows, is_time):
    rows["value"] *= np.float32(np.pi)
    np.testing.assert_array_equal(summary(rows, is_time), summary(rows[::-1], is_time))
