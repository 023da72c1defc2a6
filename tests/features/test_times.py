"""Times and flags among the columns of events."""

import numpy as np
import pandas as pd
import pytest
from reading import prepared

from nodelabel.features.measures import MeasureEncoding
from nodelabel.tables.columns import Column

PATIENTS = {"id": ["a", "b", "c"], "risk": ["high", "low", None]}


def days(values):
    return Column("day", "number", np.array(values, float)[:, None])


@pytest.mark.parametrize(
    ("later", "all_nodes", "now"),
    [
        (range(200, 251), False, 250),  # a later log
        (range(-99, 1), False, 0),  # an earlier one
        (range(51), True, 50),  # the same, as it was half way
        (range(51), False, 100),  # the rows of some idle nodes
        ([*range(101), 400], True, 100),  # with a stray
    ],
)
def test_a_time_counts_back_from_the_end_of_its_log(later, all_nodes, now):
    encoding, notes = MeasureEncoding.fit(days(range(101))), []
    ages = encoding.transform(days(later), len(later), all_nodes, notes).values
    assert ages.tolist() == [now - day for day in later]
    assert len(notes) == (now > max(later))


def test_dates_give_hours_weekdays_and_durations():
    admitted = pd.to_datetime(["2024-01-01 01:00", "2024-01-06 23:30", "2024-01-07 12:00"])
    stays = pd.DataFrame({"patient_id": list("aab"), "admitted": admitted})
    stays["discharged"] = admitted + pd.to_timedelta([1, 2, 48], "h")
    records = prepared({"patients": PATIENTS, "stays": stays}, "risk").nodes.hetero.tables["stays"]

    def words(name):
        return [records.categories[name].words[code] for code in records.categories[name].codes]

    assert words("admitted, hour") == ["0 to 4", "20 to 24", "12 to 16"]
    assert words("admitted, weekday") == ["Monday", "Saturday", "Sunday"]
    assert (records.measures["discharged − admitted"].values / 3600).tolist() == [1, 2, 48]


@pytest.mark.parametrize("mark", [True, 1, "Y"])
def test_a_flag_that_is_set_or_empty_is_a_feature(mark):
    found = prepared({"patients": PATIENTS | {"smoker": [mark, None, mark]}}, "risk")
    assert found.nodes.features.ravel().tolist() == [1, 0, 1]
