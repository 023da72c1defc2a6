import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from duckdb import connect  # the real one, also where the tests share one DuckDB
from schemas import SHOP_LINKS, discover, shop

from nodelabel import InputError, classify

LABEL = "customers.churned"


def as_folder(tables, path, index=False):
    path.mkdir()
    for name, frame in tables.items():
        frame.to_csv(path / f"{name}.csv.gz", index=index)
    return path


def as_indexed_files(tables, path):
    return sorted(as_folder(tables, path, index=True).iterdir(), reverse=True)


def as_parts(tables, path):
    (path / "orders").mkdir(parents=True)
    tables["products"].to_json(path / "products.jsonl", orient="records", lines=True)
    for number, rows in enumerate([slice(30), slice(30, None)]):
        tables["orders"][rows].to_parquet(path / "orders" / f"part-{number}.snappy.parquet")
        tables["customers"][rows].to_csv(path / f"customers_202{number}.csv", index=False)
    return path


def as_workbook(tables, path):
    with pd.ExcelWriter(path.with_suffix(".xlsx"), engine="openpyxl") as book:
        pd.DataFrame({"Our shop": ["as of May"]}).to_excel(book, sheet_name="Cover", index=False)
        pd.DataFrame().to_excel(book, sheet_name="Sheet3")
        for name in reversed(tables):
            tables[name].to_excel(book, sheet_name=name, index=False)
    return path.with_suffix(".xlsx")


def as_sqlite(tables, path):
    with closing(sqlite3.connect(path)) as database:
        for name, frame in tables.items():
            frame.to_sql(name, database)
    return path


def as_duckdb_in_a_folder(tables, path):
    path.mkdir()
    with connect(path / "shop.duckdb") as database:
        for name, frame in tables.items():
            database.from_df(frame).create(name)
    return path


@pytest.mark.parametrize(
    "save", [as_folder, as_indexed_files, as_parts, as_workbook, as_sqlite, as_duckdb_in_a_folder]
)
def test_each_form_gives_the_same_schema(tmp_path, save):
    expected = discover(shop(), LABEL)
    source = save(shop(), tmp_path / "shop")
    found = discover(source, LABEL)
    assert (list(found.keys.items()), found.links) == (list(expected.keys.items()), SHOP_LINKS)
    assert (found.rows, found.state) == (expected.rows, expected.state)
    assert discover(source, saved=expected.state).rows == expected.rows


def test_what_else_lies_in_a_folder(tmp_path):
    folder = as_folder(shop(), tmp_path / "shop")
    others = {
        "README.txt": "Our shop",
        "uv.lock": "version = 1",
        "orders.json": '{"rows": 200}',
        "labels.csv": "id,label,confidence,known\n1,yes,1,True\n",
        "~$shop.xlsx": "locked",
    }
    for name, text in others.items():
        (folder / name).write_text(text)
    found = discover(folder, LABEL)
    assert list(found.keys) == ["customers", "orders", "products"]
    assert all(name in found.notes for name in list(others)[:-1])


def test_two_files_for_one_table(tmp_path):
    folder = as_folder(shop(), tmp_path / "shop")
    shop()["orders"].to_parquet(folder / "orders.parquet")
    with pytest.raises(InputError, match=r"orders\.csv\.gz and .*orders\.parquet"):
        discover(folder, LABEL)


DECLARED = """
create table a (k bigint primary key, y text);
create table b (p int, q int, primary key (p, q));
create table c (n bigint references a, p int, q int, foreign key (p, q) references b (p, q));
insert into a values (1, 'x'), (2, 'y'), (9007199254740993, null);
insert into b values (70, 80);
insert into c values (1, null, null), (null, null, null), (9007199254740993, null, null);
insert into c values (1, null, null);
"""


@pytest.mark.parametrize("engine", ["SQLite", "DuckDB"])
def test_declared_keys(tmp_path, engine):
    path = tmp_path / "it's #1.db"
    with closing(sqlite3.connect(path) if engine == "SQLite" else connect(path)) as database:
        (database.executescript if engine == "SQLite" else database.execute)(DECLARED)
    before = path.read_bytes()
    found = discover(path, "y")
    assert (found.keys, found.links) == ({"a": "k", "c": None}, {"c.n": "a"})
    assert found.rows["c"]["n"] == ["1", None, "9007199254740993", "1"]
    assert "several columns" in found.notes
    assert path.read_bytes() == before
    with pytest.raises(InputError, match=f"{engine} database. Pass it as --tables"):
        classify(path, label="y")


def test_sqlite_columns_of_mixed_types(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.executescript("""create table t (id, size, photo, y);
            insert into t values
            (7, 1, zeroblob(99), 'a'), ('007', 2.5, null, 1), ('x', null, 1, 1)""")
    rows = discover(tmp_path / "a.db", "y").rows["t"]
    assert rows == {"id": ["7", "007", "x"], "size": ["1", "2.5", None], "y": ["a", "1", "1"]}


@pytest.mark.parametrize("given", [pd.DataFrame({"y": [1]}), {}, {"id": [1, 2], "y": [1, 2]}])
def test_what_is_no_set_of_tables(given):
    with pytest.raises(InputError, match="dictionary of frames"):
        discover(given, "y")


def test_a_part_without_labels():
    tables = shop()
    customers = tables.pop("customers")
    tables["customers_train"] = customers[:40]
    tables["customers_test"] = customers[40:].drop(columns="churned")
    found = discover(tables, "customers_train.churned")
    assert (len(found.rows["customers"]["id"]), found.links) == (60, SHOP_LINKS)
    assert discover(tables, saved=found.state).rows == found.rows
