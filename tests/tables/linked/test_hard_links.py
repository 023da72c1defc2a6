"""Links that a wrong reading would turn into false nodes, or would lose."""

import numpy as np
import pandas as pd
import pytest
from schemas import SHOP_LINKS, codes, discover, draw, ids, shop

from nodelabel import InputError, classify

LABEL = "customers.churned"


def shop_with(**columns):
    """With these columns in its orders."""
    tables = shop()
    return tables | {"orders": tables["orders"].drop(columns="order_id").assign(**columns)}


@pytest.mark.parametrize("name", ["mrn", "kundennummer", "顧客ID", "客户编号"])
@pytest.mark.parametrize("before", [{}, {"id": ids(60, 500)}])
def test_the_name_of_a_key_in_another_table(name, before):
    tables = {
        "a": before | {name: ids(60), "y": draw(2, 60)},
        "b": {"id": ids(200), name: draw(60, 200)},
    }
    assert discover(tables, "y").links == {f"b.{name}": "a"}


@pytest.mark.parametrize("name", ["id", "nummer", "编号"])
def test_tables_that_each_count_their_own_rows(name):
    tables = {"a": {name: ids(60), "age": draw(9, 60), "y": draw(2, 60)}, "b": {name: ids(50)}}
    assert list(discover(tables, "y").keys) == ["a"]


def test_the_same_ids_under_one_name_are_joined():
    tables = {"a": {"mrn": ids(60), "y": draw(2, 60)}, "b": {"mrn": ids(60), "age": draw(9, 60)}}
    (columns,) = discover(tables, "y").rows.values()
    assert set(columns) == {"mrn", "y", "age"}


def test_parts_that_share_most_columns():
    tables = shop() | {"items": pd.DataFrame({"order_id": draw(200, 300), "size": 1})}
    orders = tables.pop("orders")
    tables |= {"orders_2023": orders[:120], "orders_2024": orders[120:].assign(coupon="a")}
    found = discover(tables, LABEL)
    assert found.links == SHOP_LINKS | {"items.order_id": "orders"}
    assert found.rows["orders"]["coupon"] == [None] * 120 + ["a"] * 80
    assert discover(tables, saved=found.state).rows == found.rows


@pytest.mark.parametrize(
    ("name", "links", "kind"),
    [
        ("product_ids", {}, "products"),
        ("products", {}, "products"),
        ("basket", {"orders.basket": "products"}, "products"),
        ("coupon_ids", {}, "coupon"),
    ],
)
def test_two_ids_with_a_comma_are_no_decimal(name, links, kind):
    found = discover(shop_with(**{name: ["3,17", "4", "2,10", "5,6"] * 50}), LABEL, links=links)
    assert found.links[f"orders.{name}"] == kind
    assert found.rows["orders"][name][:5] == ["3", "17", "4", "2", "10"]


def test_decimal_commas_under_a_plural_name():
    found = discover(shop_with(products=["3,05", "4", "2,10", "5,6"] * 50), LABEL)
    assert found.links == SHOP_LINKS


def test_ids_with_separators_of_thousands():
    tables = shop_with(customer_id=[f"{number:,}" for number in draw(60, 200) + 970])
    tables["customers"]["id"] += 970
    with pytest.raises(InputError, match="separators of thousands"):
        discover(tables, LABEL)


def with_comments(types):
    comments = {"commentable_type": types * 20, "commentable_id": np.tile([7, 8, 9], 20)}
    comments["commentable_id"][3:] = draw(25, 57)
    return shop() | {"comments": pd.DataFrame(comments)}


def test_a_type_column_tells_the_table():
    tables = with_comments(["Customer", "Shop::Product", "Photo"])
    found = discover(tables, LABEL)
    for target, cells in {"customers": ["7", None, None], "products": [None, "8", None]}.items():
        assert found.links[f"comments.commentable_id ({target})"] == target
        assert found.rows["comments"][f"commentable_id ({target})"][:3] == cells
    assert "empty in 20 rows" in found.notes
    assert discover(tables, saved=found.state).rows == found.rows
    one = discover(tables, LABEL, links={"comments.commentable_id": "customers"})
    assert one.links == SHOP_LINKS | {"comments.commentable_id (customers)": "customers"}


def test_a_type_column_that_names_no_table():
    with pytest.raises(InputError, match=r"commentable_type names none.*--link"):
        discover(with_comments(["A", "B", "C"]), LABEL)


def test_a_type_column_that_describes_what_is_linked():
    assert discover(shop_with(product_type=["order", "customer"] * 100), LABEL).links == SHOP_LINKS


def test_a_type_column_beside_the_ends_of_edges_within_one_table():
    calls = {"source": draw(60, 90), "target": draw(60, 90, 1), "source_type": ["new", "old"] * 45}
    found = discover({"customers": shop()["customers"], "calls": calls}, LABEL)
    assert found.links == {"calls.source": "customers", "calls.target": "customers"}


def test_text_ids_of_two_tables():
    accounts, deals = codes("001x", 40), codes("006x", 90)
    tables = {
        "Account": pd.DataFrame({"Id": accounts, "y": draw(["a", "b", None], 40)}),
        "Opportunity": pd.DataFrame({"Id": deals, "AccountId": draw(accounts, 90)}),
        "Task": pd.DataFrame({"WhatId": draw([*accounts, *deals], 200), "hours": draw(9, 200)}),
    }
    found = discover(tables, "y")
    for target, prefix in {"Account": "001", "Opportunity": "006"}.items():
        assert found.links[f"Task.WhatId ({target})"] == target
        expected = [own if own.startswith(prefix) else None for own in tables["Task"].WhatId]
        assert found.rows["Task"][f"WhatId ({target})"] == expected
    result = classify(tables=tables, label="y", method="linear", estimate=False)
    assert list(result.table.id) == list(accounts)
    assert list(result.labeller.apply(tables=tables).table.id) == list(accounts)


@pytest.mark.parametrize("name", ["manager_id", "manager", "approved_by"])
def test_a_role_with_the_first_few_ids_is_a_kind_of_its_own(name):
    tables = shop_with(**{name: draw(9, 200)})
    del tables["products"]
    tables["customers"]["referrer_id"] = draw(9, 60)
    links = discover(tables, LABEL).links
    assert links[f"orders.{name}"] == name.removesuffix("_id")
    assert links["customers.referrer_id"] == "customers"


@pytest.mark.parametrize("mark", ["-", "(null)", "?", "none", "-1", -1, 0, 0.0])
def test_marks_for_no_row(mark):
    cells = [mark, *map(type(mark), draw(60, 3))] * 50
    found = discover(shop_with(customer_id=cells), LABEL)
    applied = discover(shop_with(customer_id=cells), saved=discover(shop(), LABEL).state)
    for own in (found, applied):
        assert own.links == SHOP_LINKS
        assert [cell is None for cell in own.rows["orders"]["customer_id"]] == [1, 0, 0, 0] * 50
        assert "orders.customer_id: read" in own.notes


def test_two_marks_in_one_link():
    found = discover(shop_with(customer_id=[0, -1, 3, 4] * 50), LABEL)
    assert found.rows["orders"]["customer_id"][:4] == [None, None, "3", "4"]


@pytest.mark.parametrize("listed", [ids(60, 0), ids(30) * 2 - 1])
def test_zero_is_an_id_if_it_has_a_row_or_many_ids_have_none(listed):
    tables = shop_with(customer_id=np.arange(200) % 60, shelf_id=np.arange(200) % 3)
    tables["customers"] = tables["customers"][: len(listed)].assign(id=listed)
    orders = discover(tables, LABEL).rows["orders"]
    assert orders["customer_id"][0] == orders["shelf_id"][0] == "0"


def test_the_header_is_enough_only_for_a_table_that_holds_no_nodes():
    tables = shop()
    state = discover(tables, LABEL).state
    with pytest.raises(InputError, match=r"with its rows\. If 'orders' has none, its header is"):
        discover({"customers": tables["customers"]}, saved=state)


def test_tables_without_rows():
    tables = shop()
    found = discover(tables | {"products": tables["products"][:0]}, LABEL)
    assert found.links == SHOP_LINKS | {"orders.product_id": "product"}
    assert "'products', which has no rows" in found.notes
    with pytest.raises(InputError, match="'customers' has no rows"):
        discover(tables | {"customers": tables["customers"][:0]}, LABEL)
