"""Whole runs on several tables, and on edges with columns."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from graphs import FIXTURES
from reading import prepared, quickly

import nodelabel
from nodelabel import InputError, classify
from nodelabel.demo import synthetic_shop

LABEL = "customers.churned"
TABLES, TRUTH = synthetic_shop(400)
TABLES["customers"].loc[:199, "churned"] = TRUTH

pytestmark = pytest.mark.usefixtures("few_folds")


@pytest.fixture
def on_paths(monkeypatch):
    """The automatic choice tries only its first candidate, which is linear on paths."""
    from nodelabel.auto.candidates import catalogue

    monkeypatch.setattr("nodelabel.auto.model.catalogue", lambda *given: [next(catalogue(*given))])


@pytest.fixture(scope="module")
def result():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nodelabel.core.folds.ENOUGH_HELD_OUT", 80)
        return classify(tables=TABLES, label=LABEL, probabilities=True)


def accuracy(table, truth):
    return (table["label"] == truth)[~table["known"]].mean()


def write_folder(tables):
    Path("shop").mkdir()
    for name, table in tables.items():
        table.to_csv(f"shop/{name}.csv", index=False)
    return "shop"


def test_the_orders_tell_who_left_and_the_summary_lists_the_links(result):
    assert result.table["id"].tolist() == list(map(str, range(1, 401)))
    assert accuracy(result.table, TRUTH) > (TRUTH == "no").mean() + 0.06
    assert "link: orders.product_id -> products (by name)" in str(result.summary)
    assert (result.summary["nodes"], result.summary["edges"]) == (400, 4000)


def test_apply_in_a_new_process_reproduces_predict(here, result):
    result.save("m.model")
    result.write("a.csv")
    command = ["apply", "m.model", "--tables", write_folder(TABLES), "--probabilities"]
    subprocess.run([sys.executable, "-m", "nodelabel", *command, "--out", "b.csv"], check=True)
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


def test_new_rows_in_every_table_are_labelled(result):
    new, truth = synthetic_shop(400, seed=1)
    new["customers"] = new["customers"].assign(churned=None)
    for table in new.values():
        table[table.filter(regex="id$").columns] += 10_000
    grown = {name: pd.concat([TABLES[name], new[name]]) for name in TABLES}
    found = result.labeller.apply(tables=grown).table[400:].reset_index()
    assert accuracy(found, truth) > (truth == "no").mean() + 0.04


def test_apply_finds_links_and_columns_in_any_case_and_order(result):
    respelled = {
        name.upper(): table.iloc[:, ::-1].rename(columns=str.upper)
        for name, table in TABLES.items()
    }
    found = result.labeller.apply(tables=respelled, probabilities=True)
    pd.testing.assert_frame_equal(found.table, result.table, check_exact=True)


def test_apply_names_what_it_lacks(result):
    with pytest.raises(InputError, match="'orders' has no column 'amount'"):
        result.labeller.apply(tables=TABLES | {"orders": TABLES["orders"].drop(columns="amount")})
    with pytest.raises(InputError, match="'amount' has a value that the model knows in 0%"):
        result.labeller.apply(tables=TABLES | {"orders": TABLES["orders"].assign(amount=np.nan)})
    with pytest.raises(InputError, match="trained on --tables"):
        result.labeller.apply(TABLES["customers"])


@pytest.mark.usefixtures("on_paths")
def test_every_form_and_order_of_the_tables_gives_the_same_result(here):
    tables, _ = synthetic_shop(80)
    with closing(sqlite3.connect("shop.db")) as database, pd.ExcelWriter("shop.xlsx") as book:
        for name, table in reversed(tables.items()):
            table.to_sql(name, database, index=False)
            table.to_excel(book, sheet_name=name, index=False)
    shuffled = tables | {name: tables[name][::-1] for name in ("orders", "products")}
    first, *others = (
        classify(tables=form, label=LABEL, probabilities=True).table
        for form in (tables, write_folder(tables), "shop.db", "shop.xlsx", shuffled)
    )
    assert first["p_yes"].nunique() > 40
    for other in others:
        pd.testing.assert_frame_equal(other, first, check_exact=True)


def test_named_methods_run_on_the_union_of_the_relations():
    orders, customers = TABLES["orders"][:900], TABLES["customers"]
    edges = {"source": orders["customer_id"], "target": -orders["product_id"]}
    settings = {"method": "propagation", "probabilities": True}
    flat = quickly(customers, pd.DataFrame(edges), "churned", **settings).table
    found = quickly(tables=TABLES | {"orders": orders}, label=LABEL, **settings).table
    columns = ["id", "label", "p_yes"]
    pd.testing.assert_frame_equal(found[columns], flat[columns][:400], atol=1e-4)


@pytest.mark.parametrize("method", ["gcn", "ogc", "mlp", "linear"])
def test_named_methods_are_saved_with_every_kind(here, method):
    first = quickly(tables=TABLES, label=LABEL, method=method, probabilities=True)
    first.save("m.model")
    again = nodelabel.load("m.model").apply(tables=TABLES, probabilities=True)
    pd.testing.assert_frame_equal(again.table, first.table, check_exact=True)


def test_columns_are_ignored_by_table_or_everywhere():
    found = prepared(TABLES, ignore=["orders.date", "price", "order_id"], roles={"age": "category"})
    roles = {column["name"]: column["role"] for column in found.columns}
    assert roles == {"age": "category", "plan": "category"} | {
        "orders.amount": "number",
        "products.department": "category",
    }
    with pytest.raises(InputError, match=r"'orders' has no column 'orders\.day'"):
        prepared(TABLES, ignore="orders.day")


@pytest.fixture
def log(random):
    """Accounts whose class shows in nothing yet, and transfers at random between them."""
    truth = pd.Series(random.choice(["fraud", "ok"], 300))
    accounts = pd.DataFrame({"id": range(300), "status": truth.where(random.random(300) < 0.5)})
    transfers = pd.DataFrame(random.integers(300, size=(2400, 2)), columns=["from", "to"])
    return accounts, transfers, truth, (truth == "fraud").to_numpy()


@pytest.mark.usefixtures("on_paths")
def test_a_log_through_edges_gives_the_result_of_tables(log, random):
    accounts, transfers, truth, fraud = log
    transfers["amount"] = random.lognormal(fraud[transfers["to"]] * 1.0, 0.5)
    tables = {"accounts": accounts, "transfers": transfers}
    found = classify(accounts, transfers, "status", probabilities=True).table
    expected = classify(tables=tables, label="status", probabilities=True).table
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert accuracy(found, truth) > 0.95


@pytest.mark.usefixtures("on_paths")
def test_repeats_count_for_the_automatic_choice_alone(log):
    accounts, transfers, truth, fraud = log
    repeated = transfers.loc[transfers.index.repeat(1 + 3 * fraud[transfers["from"]])]
    assert accuracy(classify(accounts, repeated, "status").table, truth) > 0.95
    once, often = (quickly(accounts, edges, "status").table for edges in (transfers, repeated))
    pd.testing.assert_frame_equal(once, often)
    assert (
        classify(accounts, pd.concat([transfers.drop_duplicates()] * 2), "status").labeller.linked
        is None
    )


@pytest.mark.usefixtures("on_paths")
def test_relations_are_told_apart_by_file_or_by_type(here, log):
    accounts, transfers, truth, fraud = log
    alike = fraud[transfers["from"]] == fraud[transfers["to"]]
    transfers[alike].to_csv("likes.csv", index=False)
    transfers[~alike].to_csv("blocks.csv", index=False)
    by_file = classify(accounts, ["likes.csv", "blocks.csv"], "status")
    by_type = classify(accounts, transfers.assign(how=alike * 1), "status", edge_type="how")
    assert min(accuracy(by_file.table, truth), accuracy(by_type.table, truth)) > 0.95
    later = [Path(f"{name}.csv").rename(f"may_{name}.csv") for name in ("blocks", "likes")]
    again = by_file.labeller.apply(accounts, later)
    pd.testing.assert_frame_equal(again.table, by_file.table)
    with pytest.raises(InputError, match="trained on the relations 'likes', 'blocks'"):
        by_file.labeller.apply(accounts, later[0])


@pytest.mark.usefixtures("on_paths")
def test_an_illegible_column_of_edges_is_left_out_unless_it_was_asked_for(log, random):
    accounts, transfers, *_ = log
    transfers = transfers.assign(fee=[*random.random(2399).astype(str), "waived"], size=range(2400))
    summary = classify(accounts, transfers, "status").summary
    assert [column["name"] for column in summary["columns"]] == ["edges.size"]
    assert "column 'fee' was left out" in str(summary)
    with pytest.raises(InputError, match="data row 2,400: 'waived' is not a usable number"):
        classify(accounts, transfers, "status", roles={"fee": "number"})


def test_stacked_tables_give_the_result_of_separate_ones():
    kinds = [TABLES[name].assign(type=name) for name in ("customers", "products")]
    orders = TABLES["orders"].drop(columns="order_id")
    settings = {"probabilities": True, "method": "gcn", "settings": {"epochs": 5}}
    stacked = quickly(pd.concat(kinds), orders, "churned", node_type="type", **settings)
    pd.testing.assert_frame_equal(
        stacked.table, quickly(tables=TABLES, label=LABEL, **settings).table
    )


V2_INPUTS = {
    "shop": {"tables": FIXTURES / "shop"},
    "log": {"nodes": FIXTURES / "nodes.csv", "edges": FIXTURES / "log.csv"},
    "text": {"nodes": FIXTURES / "questions.csv"},
}


@pytest.mark.parametrize("name", ["shop-auto", "shop-gcn", "log-auto", "text-auto"])
def test_models_saved_in_format_2_still_apply(name):
    found = nodelabel.load(FIXTURES / f"v2-{name}.nodelabel").apply(**V2_INPUTS[name.split("-")[0]])
    expected = pd.read_csv(FIXTURES / f"v2-{name}.csv", dtype={"id": str})
    close = [name for name in expected if name != "rank"]  # which rounding may swap
    pd.testing.assert_frame_equal(found.table[close], expected[close], atol=2e-3)


def test_a_named_method_says_which_tables_it_did_not_use():
    tables = TABLES | {"orders": TABLES["orders"].drop(columns="order_id")}
    result = classify(tables=tables, label=LABEL, method="linear", estimate=False)
    assert "The columns of 'orders' were not used" in str(result.summary)
