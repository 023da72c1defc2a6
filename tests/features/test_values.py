"""The values of feature columns arrive whole, on their own nodes, whatever the order of rows."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from graphs import node_frame

from nodelabel import InputError, classify, load
from nodelabel.features.fitting import fit_features
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import Given, read_input
from nodelabel.tables.workspace import Workspace, workspace

RANDOM = np.random.default_rng(0)
TRUTH = np.arange(400) % 2
KNOWN = RANDOM.random(400) < 0.4
SIGNAL = TRUTH + 0.3 * RANDOM.standard_normal(400)


def table(**columns):
    return node_frame(TRUTH, KNOWN, **columns)


def features(source, **options):
    """The encoded features as a dense matrix, by id; and the encoder."""
    with workspace(threads=1) as space:
        options = ReadOptions(label="team", **options)
        data = read_input(space, Given(source), options)
        encoder, _, nodes, _ = fit_features(space, data, options)
    return sp.csr_array(nodes.features).toarray()[np.argsort(data.ids)], encoder


@cache
def clean_features(pickled_frame):
    return features(pickle.loads(pickled_frame))[0]


def same_features(source, clean, **options):
    expected = clean_features(pickle.dumps(clean))  # many cases share one clean table
    np.testing.assert_allclose(features(source, **options)[0], expected, rtol=1e-6)


def accuracy(nodes, truth=TRUTH, **options):
    found = classify(nodes, None, "team", **{"method": "mlp", "estimate": False} | options).table
    return (found["label"].astype(int) == truth)[~found["known"]].mean()


@pytest.mark.parametrize("name", ["a\u00a0b", "e\u0301"])
def test_a_column_that_is_read_twice_stays_on_its_nodes(write, name):
    nodes = table(x=SIGNAL).astype({"id": str})
    nodes.loc[0, "id"], nodes.loc[300, "x"] = name, np.nan
    same_features(write("n.csv", nodes.to_csv(index=False, na_rep="NA")), nodes)


@pytest.mark.parametrize("start", ["", "7"])
def test_a_column_that_turns_to_words_late(write, start):
    nodes = table(town=np.where(np.arange(400) < 220, start, np.array(["Oslo", "Lima"])[TRUTH]))
    same_features(write("n.csv", nodes.to_csv(index=False)), nodes[::-1])


class TestMarksThatAppearLate:
    pay = np.r_[RANDOM.integers(100, 999, 250), RANDOM.integers(1000, 9999, 150)]
    share = np.r_[np.arange(390) % 5, np.full(10, 2.5)]

    def saved(self, write, delimiter, **columns):
        pay = [f"{amount:,}".replace(",", ".") for amount in self.pay]
        return write("n.csv", table(pay=pay, **columns).to_csv(index=False, sep=delimiter))

    def test_with_the_option(self, write):
        same_features(self.saved(write, ";"), table(pay=self.pay), decimal=",")

    @pytest.mark.parametrize("delimiter", [";", "\t"])
    def test_settled_by_another_column(self, write, delimiter):
        share = [f"{share:g}".replace(".", ",") for share in self.share]
        same_features(
            self.saved(write, delimiter, share=share), table(pay=self.pay, share=self.share)
        )

    def test_unsettled(self, write):
        with pytest.raises(InputError, match=r"'pay'.*--decimal"):
            features(self.saved(write, ";"))


VECTORS = RANDOM.integers(-300, 300, (400, 5)) / 4
BITS = RANDOM.integers(2, size=(400, 24))


@pytest.mark.parametrize(
    ("rows", "spell"),
    [
        *(
            (VECTORS, lambda row, by=by: by.join(map(str, row)))
            for by in (",", ", ", " ", ";", "|")
        ),
        (VECTORS, lambda row: str(tuple(row.tolist()))),
        (VECTORS, lambda row: "{" + ",".join(map(str, row)) + "}"),
        (VECTORS, lambda row: str(list(row))),
        (VECTORS, lambda row: repr(row.astype(np.float32))),
        (VECTORS, lambda row: f"tensor({row.tolist()})"),
        (VECTORS[:, :2], lambda row: f"{row[0]},{row[1]}"),
        (np.abs(VECTORS[:, :3] * 4).astype(int), lambda row: ",".join(map(str, row))),
        (BITS, lambda row: ",".join(map(str, row))),
        (BITS, lambda row: "".join(map(str, row))),
    ],
)
def test_vectors_in_a_cell(write, rows, spell):
    text = table(x=list(map(spell, rows))).to_csv(index=False)
    same_features(write("n.csv", text), table(x=list(rows)))


@pytest.mark.parametrize("cell", ["[0.{} 0.25 ... 0.5]", "[0.{}, 0.25, 0.12...", "0.{}, 1, …"])
def test_vectors_that_were_cut_short(cell):
    with pytest.raises(InputError, match=r"'x'.*cut short with '\.\.\.'"):
        features(table(x=[cell.format(row) for row in range(400)]))


def test_lists_of_whole_numbers_of_many_lengths_are_tags():
    cells = [str([code, *range(10, 10 + row % 4)]) for row, code in enumerate(TRUTH.tolist())]
    assert features(table(x=cells))[1].roles == {"x": "tags"}


@pytest.mark.parametrize("absurd", [-9.2e18, 1e30, -999, 99999])
@pytest.mark.parametrize("form", ["number", "vector", "logarithm"])
def test_a_few_absurd_numbers(absurd, form):
    values = 10 ** (1.5 * SIGNAL - 1.5) / 10 if form == "logarithm" else SIGNAL

    def score(values):
        return accuracy(
            table(x=list(np.c_[values, np.arange(400) % 7]) if form == "vector" else values)
        )

    assert score(np.where(np.arange(400) % 45 == 0, absurd, values)) > score(values) - 0.04 > 0.85


def test_an_absurd_number_in_a_wide_sparse_table_and_in_a_later_one(random):
    words = random.poisson(np.where(np.arange(50) % 2 == TRUTH[:, None], 0.4, 0.02)).astype(float)
    words[7, 3] = 1e18
    assert features(table(words=list(words)))[0].max() < 10
    model = classify(table(x=SIGNAL), None, "team", method="mlp").labeller
    assert "Clipped 1 numbers" in str(model.apply(table(x=np.r_[1e18, SIGNAL[1:]])).summary)


def test_long_tails_are_not_clipped(random):
    values = random.lognormal(0, 2, 400)
    assert len(np.unique(features(table(x=values))[0])) == 400


def test_medians_and_bounds_do_not_depend_on_the_order_of_rows(random):
    size = 10_000
    values = np.where(np.arange(size) % 7 == 0, np.nan, random.lognormal(np.arange(size) % 2, 2))
    nodes = node_frame(np.arange(size) % 2, np.arange(size) < 50, x=values)
    same_features(nodes, nodes.sample(frac=1, random_state=0))


def test_codes_are_categories_and_measures_are_numbers(random, write):
    offices = random.integers(40, size=1500)
    truth, codes = offices % 3, random.permutation(40)[offices] + 1000
    age = 20 + 15 * truth + random.integers(25, size=1500)
    nodes = node_frame(truth, np.arange(1500) < 300, office=codes, age=age)
    assert features(nodes)[1].roles == {"age": "number", "office": "category"}
    assert features(nodes, roles={"office": "number"})[1].roles["office"] == "number"
    result = classify(nodes, None, "team", method="mlp")
    assert (result.table["label"].astype(int) == truth).mean() > 0.97
    later = write("n.csv", nodes.astype({"office": float}).to_csv(index=False))
    pd.testing.assert_frame_equal(result.labeller.apply(later).table, result.table)


def test_text_without_spaces_gives_characters_and_their_pairs():
    texts = ["東京都庁 to 大阪府", "京"] * 2 + ["other"] * 396
    (encoding,) = features(table(x=texts), roles={"x": "text"})[1].terms
    pairs = {"東京", "京都", "都庁", "大阪", "阪府"}
    assert set(encoding.words) == {*"東京都庁大阪府", *pairs, "to", "other"}


@pytest.mark.parametrize("values", [["a", "b", "c"], ["yes", "no", "no"], ["1,5", "2,25", "3"]])
def test_a_wide_table_takes_no_query_for_each_column(random, monkeypatch, values):
    queries = []
    for name in "rows", "arrays":
        real = getattr(Workspace, name)
        spy = lambda self, *words, real=real: queries.append(words) or real(self, *words)  # noqa: E731
        monkeypatch.setattr(Workspace, name, spy)
    cells = random.choice(values, (400, 200))
    found, _ = features(table(**{f"q{at}": column for at, column in enumerate(cells.T)}))
    assert found.shape[1] == (600 if "a" in values else 200)
    assert 0 < len(queries) < 50


AMOUNTS = np.where(np.arange(400) % 9 == 0, 0, (1500 * SIGNAL - 500).round(2))
COUNTS = RANDOM.integers(1, 90, 400)
FIFTH = np.arange(400) % 5 == 0


def german(number, places=2):
    return f"{number:,.{places}f}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    "spell",
    [
        lambda x: f" $ {x:,.2f} " if x > 0 else f" $ ({-x:,.2f})" if x else " $ -   ",
        lambda x: f"£{x:,.2f}" if x >= 0 else f"(£{-x:,.2f})",
        lambda x: f" {german(x)} € " if x > 0 else f"-   {german(-x)} € " if x else " -   € ",
        lambda x: f"R$ {german(x)}",
        lambda x: f"{x} kg",
        lambda x: f"{x}m²" if x else "0",
        lambda x: f"{german(x)} km/h",
        lambda x: f"{x:,} sq ft",
        lambda x: f"USD {x:,.2f}",
    ],
)
def test_accounting_formats_and_units(write, spell):
    text = table(x=list(map(spell, AMOUNTS))).to_csv(index=False)
    same_features(write("n.csv", text), table(x=AMOUNTS))


def test_a_unit_in_the_singular_and_with_a_given_role():
    days = table(x=[f"{count} day{'s' * (count != 1)}" for count in COUNTS.tolist()])
    same_features(days, table(x=COUNTS))
    few = table(x=[f"{count % 4} kg" for count in COUNTS])
    same_features(few, table(x=COUNTS % 4), roles={"x": "number"}, decimal=".")


@pytest.mark.parametrize(
    ("cells", "stray", "where"),
    [
        (AMOUNTS, "<0.9", FIFTH),
        (AMOUNTS, "not measured", ~FIFTH),
        (COUNTS, "refused", FIFTH),
        (COUNTS, "90+", FIFTH),
        (COUNTS * 1000 + 10_000, "not disclosed", FIFTH),
        (COUNTS, "12 months", FIFTH),
        ([f"{count} kg" for count in COUNTS], "900 g", FIFTH),
        ([f"{count} kg" for count in COUNTS], "900", FIFTH),
        ([f"{count} bales" for count in COUNTS], "not weighed", FIFTH),
        ([f"{1930 + count}-01-02" for count in COUNTS], "never", FIFTH),
    ],
)
def test_other_text_among_many_numbers_is_an_error(cells, stray, where):
    nodes = table(x=np.where(where, stray, np.array(cells, str)))
    with pytest.raises(InputError, match=r"'x', id .* is not a.*--role.*--ignore") as error:
        features(nodes)
    assert repr(stray) in str(error.value)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", np.array(["1", "2", "2", "3+", "none"])[COUNTS % 5]),
        (
            "x",
            [
                f"{count}{'abg'[count % 3] * odd}"
                for count, odd in zip(COUNTS, FIFTH.tolist(), strict=True)
            ],
        ),
        ("x", np.where(FIFTH, [f"SW{count} 1AA" for count in COUNTS], 10_100 + COUNTS)),
        ("x", np.where(FIFTH, "unknown", 10_100 + COUNTS)),
        ("postcode", np.where(FIFTH, "abroad", 1000 + 10 * COUNTS)),
        ("x", [f"{1000 + count} A{'BCD'[count % 3]}" for count in COUNTS]),
        (
            "x",
            [f"{count}{({1: 'st', 2: 'nd', 3: 'rd'}).get(count % 10, 'th')}" for count in COUNTS],
        ),
        (
            "x",
            np.where(
                FIFTH, [f"1.{count}.2" for count in COUNTS], [f"1.{count}" for count in COUNTS]
            ),
        ),
        ("x", [f"Room {count}" for count in COUNTS]),
        ("x", [f"{count} {('Elm', 'Oak')[count % 2]}" for count in COUNTS]),
    ],
)
def test_codes_and_short_scales_are_not_numbers(name, cells):
    assert features(table(**{name: cells}))[1].roles == {name: "category"}


class TestNumbersInALaterFile:
    pay = (4000 + 2000 * SIGNAL).astype(int)

    def trained(self, write, cells, delimiter=";"):
        path = write("n.csv", table(pay=cells).to_csv(index=False, sep=delimiter))
        result = classify(path, None, "team", method="linear", estimate=False)
        result.save("model")
        return load("model"), result.table

    @pytest.mark.parametrize("spell", [german, str])
    @pytest.mark.parametrize(("delimiter", "mark"), [(";", "."), (",", "."), (";", ",")])
    def test_a_mark_that_may_group_thousands_asks(self, write, spell, delimiter, mark):
        model, expected = self.trained(write, list(map(spell, self.pay)))
        cells = [f"{amount:,}".replace(",", mark) for amount in self.pay]
        later = write("later.csv", table(pay=cells).to_csv(index=False, sep=delimiter))
        with pytest.raises(InputError, match=r"'pay'.*--decimal"):
            model.apply(later)
        found = model.apply(later, decimal="," if mark == "." else ".").table
        pd.testing.assert_frame_equal(found, expected)

    def test_the_training_values_settle_three_decimals(self, write):
        model, expected = self.trained(write, [german(amount / 1000, 4) for amount in self.pay])
        later = write("later.csv", table(pay=self.pay / 1000).to_csv(index=False))
        pd.testing.assert_frame_equal(model.apply(later).table, expected)

    def test_a_mark_that_was_misread_in_training(self, write):
        model, _ = self.trained(write, [german(amount, 0) for amount in self.pay])
        with pytest.raises(InputError, match=r"'pay'.*train again.*--decimal"):
            model.apply(table(pay=list(map(german, self.pay))))

    def test_another_unit(self, write):
        model, expected = self.trained(write, [f"{amount} kg" for amount in self.pay])
        pd.testing.assert_frame_equal(model.apply("n.csv").table, expected)
        with pytest.raises(InputError, match=r"'pay' is in 'g'.*in 'kg'"):
            model.apply(table(pay=[f"{amount}000 g" for amount in self.pay]))
