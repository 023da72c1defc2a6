"""Numbers to predict, and numbers that are classes."""

import decimal

import numpy as np
import pandas as pd
import pytest
from reading import column_of, labels_of, read, read_again, read_with_notes

from nodelabel import InputError
from nodelabel.tables.reader import Given

VALUES = np.random.default_rng(0).normal(1000, 800, 40).round(2)
CELLS = list(map(str, VALUES))
WRITTEN = {
    "plain": str,
    "exponent": "{:.8e}".format,
    "grouped": "{:,.2f}".format,
    "currency": "${:,.2f}".format,
    "decimal comma": lambda value: f"{value:,.2f}".translate(str.maketrans(",.", ".,")),
    "percent": lambda value: f"{value * 100:.0f}%",
    "unit": "{} kg".format,
    "decimal": lambda value: decimal.Decimal(f"{value:.2f}"),
}


@pytest.mark.parametrize("form", WRITTEN)
def test_numbers_as_people_write_them(form):
    known = read(column_of([*map(WRITTEN[form], VALUES), None])).labels
    assert (known.task, known.names, known.values.dtype) == ("regression", [], np.float64)
    np.testing.assert_allclose(known.values, VALUES, rtol=1e-15)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_typed_numbers_lose_nothing(here, dtype):
    values = (np.random.default_rng(0).normal(size=50) * np.logspace(-9, 9, 50)).astype(dtype)
    pd.DataFrame(column_of(values)).to_parquet("n.parquet")
    assert (read("n.parquet", decimal=",").labels.values.astype(dtype) == values).all()


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        ([0.1, 0.25, 0.7, 1.5, 3.0, None], "regression"),
        ([0.5, 1.5, 2.5, 3.5, *[None] * 9], "multiclass"),
        ([*np.arange(1, 11) / 2] * 5, "multiclass"),
        ([*np.arange(1, 22) / 2] * 5, "regression"),
        (["1.0", "2.0", "3.0", "4.0", "5.0", *[None] * 9], "multiclass"),
        (["1.1", "1.10", "1.2", "008.45"] * 5, "multiclass"),
        ([f"v1.{minor}" for minor in range(30)] * 2, "multiclass"),
    ],
)
def test_what_counts_as_many_values(cells, task):
    assert read(column_of(cells)).labels.task == task


def test_whole_numbers_stay_classes_and_mention_the_option():
    cells = [*range(-3, 27)] * 3 + [None]
    data, notes = read_with_notes(Given(column_of(cells)), label="team")
    assert (len(data.labels.names), "--task regression" in notes) == (30, True)
    assert read(column_of(cells), task="regression").labels.values.tolist() == cells[:-1]
    assert "--task" not in read_with_notes(Given(column_of([1, 2, 3] * 3)), label="team")[1]
    with pytest.raises(InputError, match=r"does not look like classes.*--task regression"):
        read(column_of(range(30)))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([*CELLS, "008.45"], "'008.45' starts with a zero"),
        ([*CELLS, "1.1", "1.10"], "'1.1' and '1.10'"),
        ([*map(str, range(40)), "3.5"], "but not '3.5'"),
        ([f"{a},{b}" for a in range(1, 8) for b in range(1, 8) if a != b], "one number or several"),
    ],
)
def test_numbers_that_could_be_codes_ask(cells, cause):
    with pytest.raises(InputError, match=f"{cause}.*--task regression.*--task multiclass"):
        read(column_of(cells))
    assert len(read(column_of(cells), task="regression").labels.values) == len(cells)
    assert len(read(column_of(cells), task="multiclass").labels.names) == len(cells)


def test_other_columns_show_that_a_comma_is_decimal(write):
    rows = "".join(f"{n};{n},25;{n % 4 + 1}{',5' * (n % 3 > 0)}\n" for n in range(40))
    known = read(write("n.csv", "id;x;team\n" + rows + "40;1;5\n")).labels
    assert (known.task, "2,5" in known.names) == ("multiclass", True)


def test_words_for_unknown():
    data, notes = read_with_notes(
        Given(column_of([*CELLS, "NA", "nan", "?", "None", "#DIV/0!", None])), label="team"
    )
    assert data.labels.values.tolist() == VALUES.tolist()
    assert "'NA' was read as unknown" in notes


@pytest.mark.parametrize("mark", ["-999", "-1", "99999"])
def test_a_sentinel_asks(mark):
    cells = [*map(str, np.abs(VALUES)), f"{mark}.00", mark, "NA"]
    with pytest.raises(InputError, match=f"--unknown='NA' --unknown='{mark}'.*--unknown='NA'"):
        read(column_of(cells))
    assert len(read(column_of(cells), unknown=["NA", mark]).labels.values) == 40
    assert len(read(column_of(cells), unknown=["NA"]).labels.values) == 42


def test_minus_one_among_negative_numbers_is_a_number():
    assert read(column_of([*np.linspace(-0.9, 0.9, 30), -1, -1])).labels.values.min() == -1


@pytest.mark.parametrize("stray", ["inf", "-Infinity", "<0.5", "1e300", "see note"])
def test_a_stray_cell_is_quoted(stray):
    with pytest.raises(InputError, match=f"'{stray}' is not a usable number"):
        read(column_of([*CELLS, stray]))


@pytest.mark.parametrize(("cells", "message"), [([2.5] * 9, "only one"), ([None], "no numbers")])
def test_numbers_that_cannot_be_learned(cells, message):
    with pytest.raises(InputError, match=message):
        read(column_of([*cells, None]), task="regression")


def test_a_row_of_totals_is_no_node():
    ids = [*map(str, range(40)), "Total"]
    with pytest.raises(InputError, match="sum of its numbers in the row 'Total'"):
        read({"id": ids, "team": [*VALUES, VALUES.sum().round()]})
    assert labels_of(read({"id": ids, "team": [*VALUES, 7.5]}))["Total"] == 7.5


def test_a_model_takes_any_numbers():
    trained = read(column_of(CELLS))
    later = read_again(trained, Given(column_of(["3", "-1", "-1", "#NV", "NA"])))
    assert labels_of(later) == {"0": 3, "1": -1, "2": -1}
    nothing = read_again(trained, Given({"id": range(3)})).labels
    assert (nothing.task, nothing.values.shape, nothing.values.dtype) == ("regression", (0,), float)


def test_a_model_of_classes_recognises_nothing():
    trained = read(column_of(["a", "b"]))
    for cells in CELLS, ["a|b", "b", "b|a"], ["a"]:
        assert read_again(trained, Given(column_of(cells))).labels.task == "multiclass"


@pytest.mark.parametrize("task", [None, "regression"])
@pytest.mark.parametrize(
    ("forms", "named"),
    [
        (["${}", "${}", "¥{}"], r"'\$'.*'¥'"),
        (["{} €", "{} €", "USD {}"], "'€'.*'USD'"),
        (["{} kg", "{} kg", "{} g", "{} lb"], "'kg'.*'g'"),
    ],
)
def test_mixed_units_are_refused(forms, named, task):
    cells = [forms[place % len(forms)].format(abs(value)) for place, value in enumerate(VALUES)]
    with pytest.raises(InputError, match=f"{named}.*one unit"):
        read(column_of([*cells, *[None] * 60]), task=task)


@pytest.mark.parametrize("size", [40, 12_000])
def test_a_decimal_comma_among_three_decimals_asks(size):
    cells = [f"{value:.3f}" for value in np.random.default_rng(0).normal(50, 10, size)]
    with pytest.raises(InputError, match=r"'51,049' has a comma.*--decimal"):
        read(column_of([*cells, "51,049"]))
    assert read(column_of([*cells, "51,049"]), decimal=".").labels.values[-1] == 51049
    assert read(column_of([*cells, "1,051.049", "51,049"])).labels.values[-1] == 51049


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_a_dollar_or_pound_sign_shows_that_a_comma_groups(write, delimiter):
    amounts = list(range(103_000, 143_000, 1000))

    def saved(sign):
        cells = [f"{sign}{amount:,}" for amount in amounts]
        frame = pd.DataFrame(column_of(cells)).assign(pay=cells)
        return write("n.csv", frame.to_csv(index=False, sep=delimiter))

    for sign in "$£":
        data = read(saved(sign), task="regression")
        assert data.labels.values.tolist() == data.columns[0].scalars.tolist() == amounts
    if delimiter == ",":
        with pytest.raises(InputError, match="--decimal"):
            read(saved("R$"), task="regression")
