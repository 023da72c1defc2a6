import re

import numpy as np
import pandas as pd
import pytest
from schemas import SHOP_LINKS, codes, discover, draw, ids, shop

from nodelabel import InputError

LABEL = "customers.churned"


def made(**tables):
    """Tables from their rows and columns. A column is a table's name, to draw from its first
    column; "#", to count from 1; a prefix such as "C*", for codes; or a number to draw up to."""
    frames = {}
    for name, (rows, columns) in tables.items():
        frame = frames[name] = {}
        for seed, (column, kind) in enumerate(columns.items()):
            if isinstance(kind, str) and kind == "#":
                frame[column] = ids(rows)
            elif isinstance(kind, str) and kind.endswith("*"):
                frame[column] = codes(kind[:-1], rows)
            elif isinstance(kind, str):
                frame[column] = draw(next(iter(frames[kind].values())), rows, seed)
            else:
                frame[column] = draw(kind, rows, seed)
    return {name: pd.DataFrame(frame) for name, frame in frames.items()}


def links_in(text):
    return dict(link.split("=") for link in text.split())


Y = ["a", "b"]
SCHEMAS = {
    "northwind": (
        made(
            Customers=(90, {"CustomerID": "C*", "CompanyName": "Firm *", "y": Y}),
            Employees=(9, {"EmployeeID": "#", "ReportsTo": [2, 5], "Extension": 9}),
            Categories=(8, {"CategoryID": "#", "CategoryName": "c*"}),
            Products=(
                77,
                {"ProductID": "#", "CategoryID": 8, "UnitsInStock": 70, "UnitsOnOrder": 70},
            ),
            Orders=(300, {"OrderID": "#", "CustomerID": "Customers", "EmployeeID": 9}),
            **{"Order Details": (700, {"OrderID": 300, "ProductID": 77, "Quantity": 77})},
        ),
        """Employees.ReportsTo=Employees Products.CategoryID=Categories Orders.CustomerID=Customers
        Orders.EmployeeID=Employees Order~Details.OrderID=Orders
        Order~Details.ProductID=Products""",
    ),
    "chinook": (
        made(
            Employee=(8, {"EmployeeId": "#", "ReportsTo": [1, 2, 6]}),
            Customer=(59, {"CustomerId": "#", "SupportRepId": [3, 4, 5], "y": Y}),
            MediaType=(5, {"MediaTypeId": "#", "Name": "m*"}),
            Track=(200, {"TrackId": "#", "Name": "t*", "MediaTypeId": 5, "Milliseconds": 200}),
            Invoice=(100, {"InvoiceId": "#", "CustomerId": 59, "Total": 20}),
            InvoiceLine=(400, {"InvoiceLineId": "#", "InvoiceId": 100, "TrackId": 200}),
        ),
        """Employee.ReportsTo=Employee Customer.SupportRepId=Employee Track.MediaTypeId=MediaType
        Invoice.CustomerId=Customer InvoiceLine.InvoiceId=Invoice InvoiceLine.TrackId=Track""",
    ),
    "sakila": (
        made(
            language=(6, {"language_id": "#"}),
            category=(16, {"category_id": "#"}),
            film=(100, {"film_id": "#", "language_id": [1], "original_language_id": 6, "y": Y}),
            film_category=(100, {"film_id": "#", "category_id": 16}),
            staff=(2, {"staff_id": "#", "store_id": "#"}),
            store=(2, {"store_id": "#", "manager_staff_id": "#"}),
            inventory=(300, {"inventory_id": "#", "film_id": 100, "store_id": 2}),
        ),
        """film.language_id=language film.original_language_id=language film_category.film_id=film
        film_category.category_id=category staff.store_id=store store.manager_staff_id=staff
        inventory.film_id=film inventory.store_id=store""",
    ),
    "movielens": (
        made(
            movies=(80, {"movieId": "#", "genres": ["A|B", "B"], "y": Y}),
            ratings=(500, {"userId": 40, "movieId": 80, "rating": 5}),
            tags=(100, {"userId": 40, "movieId": 80, "tag": ["fun", "sad"]}),
        ),
        "ratings.userId=user ratings.movieId=movies tags.userId=user tags.movieId=movies",
    ),
    "olist": (
        made(
            olist_sellers_dataset=(20, {"seller_id": "s*", "y": Y}),
            olist_orders_dataset=(90, {"order_id": "o*"}),
            translation=(12, {"product_category_name": "cat_*", "english": "e*"}),
            olist_products_dataset=(
                40,
                {"product_id": "p*", "product_category_name": "translation"},
            ),
            olist_order_items_dataset=(
                200,
                {
                    "order_id": "olist_orders_dataset",
                    "order_item_id": 3,
                    "product_id": "olist_products_dataset",
                    "seller_id": "olist_sellers_dataset",
                },
            ),
        ),
        """olist_products_dataset.product_category_name=translation
        olist_order_items_dataset.order_id=olist_orders_dataset
        olist_order_items_dataset.product_id=olist_products_dataset
        olist_order_items_dataset.seller_id=olist_sellers_dataset""",
    ),
    "stackexchange": (
        made(
            Users=(50, {"Id": "#", "Reputation": 50, "Views": 120, "UpVotes": 50, "y": Y}),
            Posts=(
                120,
                {
                    "Id": "#",
                    "PostTypeId": 2,
                    "AcceptedAnswerId": 120,
                    "ParentId": 100,
                    "OwnerUserId": 50,
                    "CommentCount": 9,
                },
            ),
            PostLinks=(40, {"Id": "#", "PostId": 120, "RelatedPostId": 120}),
            Comments=(200, {"Id": "#", "PostId": 120, "UserId": 50, "Score": 50}),
        ),
        """Posts.PostTypeId=post_type Posts.AcceptedAnswerId=Posts Posts.ParentId=Posts
        Posts.OwnerUserId=Users PostLinks.PostId=Posts PostLinks.RelatedPostId=Posts
        Comments.PostId=Posts Comments.UserId=Users""",
    ),
    "tpch": (
        made(
            nation=(25, {"n_nationkey": "#", "n_name": "n*", "n_comment": Y}),
            customer=(60, {"c_custkey": "#", "c_nationkey": 25, "c_y": Y}),
            part=(40, {"p_partkey": "#", "p_size": 40, "p_brand": Y}),
            supplier=(10, {"s_suppkey": "#", "s_nationkey": 25, "s_name": "s*"}),
            partsupp=(160, {"ps_partkey": 40, "ps_suppkey": 10, "ps_availqty": 60}),
            orders=(150, {"o_orderkey": "#", "o_custkey": 60, "o_shippriority": 2}),
            lineitem=(
                500,
                {"l_orderkey": 150, "l_partkey": 40, "l_suppkey": 10, "l_linenumber": 7},
            ),
        ),
        """customer.c_nationkey=nation supplier.s_nationkey=nation partsupp.ps_partkey=part
        partsupp.ps_suppkey=supplier orders.o_custkey=customer lineitem.l_orderkey=orders
        lineitem.l_partkey=part lineitem.l_suppkey=supplier""",
    ),
    "home_credit": (
        made(
            application=(60, {"SK_ID_CURR": "#", "CNT_CHILDREN": 4, "y": Y}),
            bureau=(150, {"SK_ID_CURR": 60, "SK_ID_BUREAU": "#", "DAYS_CREDIT": 60}),
            bureau_balance=(400, {"SK_ID_BUREAU": 150, "MONTHS_BALANCE": 60}),
        ),
        "bureau.SK_ID_CURR=application bureau_balance.SK_ID_BUREAU=bureau",
    ),
    "bank": (
        made(
            people=(40, {"id": "#", "children": 4, "accounts": 3}),
            branches=(5, {"code": "B*"}),
            accounts=(70, {"acct_no": "#", "person_id": 40, "opened_at": "branches", "y": Y}),
            cards=(30, {"id": "#", "acct_no": 70}),
            log=(300, {"txn_id": "#", "from_account": 70, "to_account": 70, "day": 30, "hour": 23}),
        ),
        """accounts.person_id=people accounts.opened_at=branches cards.acct_no=accounts
        log.from_account=accounts log.to_account=accounts""",
    ),
    "paysim": (
        made(
            holders=(50, {"name": "C*", "y": Y}),
            log=(200, {"step": 50, "nameOrig": "holders", "nameDest": "holders"}),
        ),
        "log.nameOrig=holders log.nameDest=holders",
    ),
    "django": (
        made(
            auth_user=(50, {"id": "#", "y": Y}),
            blog_post=(80, {"id": "#", "author_id": 50, "views": 80}),
            blog_comment=(200, {"id": "#", "post_id": 80, "user_id": 50, "parent_id": 150}),
        ),
        """blog_post.author_id=auth_user blog_comment.post_id=blog_post
        blog_comment.user_id=auth_user blog_comment.parent_id=blog_comment""",
    ),
    "market": (
        made(
            users=(50, {"id": "#", "referred_by": 30, "source": 3, "y": Y}),
            items=(50, {"id": "#", "seller": 50}),
            sales=(200, {"buyer": 50, "item": 50, "stars": 5, "warehouse_id": 4}),
            friends=(200, {"user_id": 50, "friend_id": 50}),
        ),
        """users.referred_by=users items.seller=users sales.buyer=users sales.item=items
        sales.warehouse_id=warehouse friends.user_id=users friends.friend_id=users""",
    ),
    "classic_models": (
        made(
            employees=(20, {"employeeNumber": "#", "reportsTo": 5}),
            customers=(50, {"customerNumber": "#", "salesRepEmployeeNumber": 20, "y": Y}),
            products=(30, {"productCode": "S*", "postalCode": 50}),
            orders=(90, {"orderNumber": "#", "customerNumber": 50}),
            orderdetails=(
                300,
                {"orderNumber": 90, "productCode": "products", "orderLineNumber": 9},
            ),
        ),
        """employees.reportsTo=employees customers.salesRepEmployeeNumber=employees
        orders.customerNumber=customers orderdetails.orderNumber=orders
        orderdetails.productCode=products""",
    ),
    "citations": (
        made(
            authors=(30, {"id": "#", "y": Y}),
            papers=(90, {"id": "#", "year": 30}),
            wrote=(200, {"authorid": 30, "paperid": 90}),
            cites=(300, {"source": 90, "target": 90}),
            knows=(100, {"node1": 30, "node2": 30}),
        ),
        """wrote.authorid=authors wrote.paperid=papers cites.source=papers cites.target=papers
        knows.node1=authors knows.node2=authors""",
    ),
}


@pytest.mark.parametrize("name", SCHEMAS)
def test_links_of_schemas_as_people_keep_them(name):
    tables, links = SCHEMAS[name]
    found = discover(tables, "c_y" if name == "tpch" else "y")
    assert found.links == {key.replace("~", " "): to for key, to in links_in(links).items()}
    assert set(found.keys) == set(tables)


def test_an_id_that_nothing_refers_to_is_hidden():
    found = discover(shop(), LABEL)
    assert found.keys == {"customers": "id", "orders": None, "products": "id"}
    assert list(found.rows["orders"]) == ["customer_id", "product_id", "quantity"]
    assert (found.links, found.label, found.notes) == (SHOP_LINKS, "churned", "")


def test_keys_that_repeat():
    tables = shop()
    tables["orders"]["order_id"] //= 2
    tables["products"] = pd.concat([tables["products"], tables["products"].assign(price=1.5)])
    found = discover(tables, LABEL)
    assert found.keys == {"customers": "id", "orders": None, "products": "id"}
    assert "orders.order_id repeats" in found.notes


def test_labels_on_rows_without_ids():
    tables = shop()
    tables["orders"] = tables["orders"].drop(columns="order_id").assign(returned="no")
    found = discover(tables, "returned")
    assert next(iter(found.keys.items())) == ("orders", "(row)")
    assert found.links == SHOP_LINKS


def test_names_with_dots():
    tables = {"crm.people": {"id": [1, 2], "is.vip": ["a", "b"]}, "v.1": {"who.is": [1, 1, 2]}}
    found = discover(tables, "CRM.people.is.vip", links={"v.1.who.is": "crm.people"})
    assert (found.label, found.links) == ("is.vip", {"v.1.who.is": "crm.people"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": None}, "--label TABLE.COLUMN"),
        ({"label": "id"}, "'customers.id', 'products.id'"),
        ({"label": "customers.left"}, "Its columns are: 'id', 'age'"),
        ({"label": "clients.churned"}, "'customers', 'orders', 'products'"),
        ({"links": {"orders.quantity": "prodcts"}}, "names no table"),
        ({"links": {"orders.amount": "products"}}, "no column 'amount'"),
        ({"ignore": ["customers"]}, "--ignore"),
    ],
)
def test_options_that_name_nothing(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        discover(shop(), **{"label": LABEL} | options)


def doubtful_shop():
    tables = shop()
    tables["staff"] = pd.DataFrame({"id": ids(60)})
    tables["orders"]["owner"] = draw(60, 200, seed=3)
    return tables


def test_a_doubtful_link_names_the_options_that_settle_it():
    with pytest.raises(InputError, match=r"--link orders\.owner=staff.*--link orders\.owner=none"):
        discover(doubtful_shop(), LABEL)
    found = discover(doubtful_shop(), LABEL, links={"orders.owner": "staff"})
    assert found.links == SHOP_LINKS | {"orders.owner": "staff"}


@pytest.mark.parametrize("options", [{"links": {"orders.owner": "none"}}, {"ignore": ["owner"]}])
def test_a_table_that_nothing_reaches_is_left_out(options):
    found = discover(doubtful_shop(), LABEL, **options)
    assert found.links == SHOP_LINKS
    assert "staff" not in found.keys
    assert re.search("'staff'.*--link", found.notes)


def test_the_range_of_the_values_settles_a_role():
    tables = doubtful_shop() | {"staff": pd.DataFrame({"id": ids(500)})}
    assert discover(tables, LABEL).links["orders.owner"] == "customers"


def test_an_ignored_table_leaves_its_ids():
    found = discover(shop(), LABEL, ignore=["products"])
    assert found.links == SHOP_LINKS | {"orders.product_id": "product"}


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        (ids(60), ids(60, 1000), "--link orders.customer_id=none"),
        (codes("C", 60), codes("c", 60), "upper and lower case"),
        (codes("", 60), ids(60, 0), "leading zeros"),
    ],
)
def test_a_link_that_matches_next_to_nothing(ours, theirs, message):
    tables = shop()
    tables["customers"]["id"] = ours
    tables["orders"]["customer_id"] = draw(theirs, 200)
    with pytest.raises(InputError, match=message):
        discover(tables, LABEL)


def test_a_link_that_matches_little():
    tables = shop()
    tables["orders"]["customer_id"] += 45
    assert "different values of orders.customer_id" in discover(tables, LABEL).notes


def test_a_table_that_lists_only_some_ids_and_links_with_gaps():
    tables = shop()
    tables["customers"] = tables["customers"][::10]
    tables["orders"].loc[::3, "customer_id"] = np.nan
    tables["calls"] = pd.DataFrame({"from": draw(60, 300), "to": draw(60, 300, seed=1)})
    found = discover(tables, LABEL)
    assert found.links == SHOP_LINKS | {"calls.from": "customers", "calls.to": "customers"}
    assert not found.notes


def test_links_to_other_columns_than_the_id():
    tables = shop()
    tables["products"]["sku"] = codes("P", 25)
    tables["orders"]["product_id"] = codes("P", 25)[tables["orders"].product_id - 1]
    tables["customers"]["email"] = [f"{number}@a.org" for number in ids(60)]
    tables["mails"] = pd.DataFrame({"address": ["7@a.org", "3@a.org", "7@a.org", "9@a.org"]})
    found = discover(tables, LABEL)
    assert found.links == SHOP_LINKS | {"mails.address": "customers"}
    assert (found.keys["products"], found.keys["customers"]) == ("sku", "id")
    assert found.rows["mails"] == {"address": ["7", "3", "7", "9"]}


@pytest.mark.parametrize(
    "cells", [["4;17", None, "2"], [[4, 17], [], [2]], ["[4, 17]", "[]", "[2]"], ["4 17", "", "2"]]
)
def test_lists_of_ids(cells):
    tables = {
        "authors": {"id": ids(20), "y": draw(Y, 20)},
        "papers": {"id": [7, 8, 9], "authors": cells},
    }
    found = discover(tables, "y")
    assert found.rows["papers.authors"] == {"id": ["7", "7", "9"], "authors": ["4", "17", "2"]}
    assert found.links == {"papers.authors.id": "papers", "papers.authors.authors": "authors"}
    assert list(found.rows["papers"]) == ["id"]
    tables["papers"] = {"authors": [5], "id": [1]}
    assert discover(tables, saved=found.state).rows["papers.authors"] == {
        "id": ["1"],
        "authors": ["5"],
    }


def side_tables():
    tables = shop()
    customers = tables["customers"]
    tables["churn"] = pd.DataFrame({"customer_id": [9, 2], "churned": ["yes", "no"]})
    tables["profiles"] = pd.DataFrame({"customer_id": ids(50), "age": 30})
    tables["complaints"] = pd.DataFrame({"customer_id": [4, 5], "topic": "late"})
    return tables | {"customers": customers.drop(columns="churned")}


def test_tables_with_the_same_key_are_joined():
    found = discover(side_tables(), "churn.churned")
    assert list(found.keys) == ["customers", "complaints", "orders", "products"]
    customers = found.rows["customers"]
    assert list(customers) == ["id", "age", "churned", "profiles.age"]
    assert customers["id"] == list(map(str, ids(60)))
    assert customers["churned"][:3] == [None, "no", None]
    assert found.label == "churned"


def test_a_table_of_labels_whose_ids_are_called_id():
    tables = shop()
    tables["labels"] = tables["customers"][["id", "churned"]][30:]
    del tables["customers"]["churned"]
    found = discover(tables, "labels.churned")
    assert (list(found.keys), found.links) == (["customers", "orders", "products"], SHOP_LINKS)


def test_a_saved_schema_guesses_nothing():
    first = discover(side_tables(), "churn.churned")
    tables = {
        "Customers": {"extra": [1], "age": [40], "ID": [900]},
        "orders": {"quantity": [1], "product_id": ["x"], "customer_id": [5]},
        "products": {"id": [], "price": []},
        "profiles": {"age": [3], "customer_id": [900]},
        "complaints": {"customer_id": [], "topic": []},
        "other": {"customer_id": [900]},
    }
    found = discover(tables, saved=first.state)
    assert (found.keys, found.links, found.label) == (first.keys, first.links, None)
    assert found.rows["customers"] == {"id": ["900"], "age": ["40"], "profiles.age": ["3"]}
    with pytest.raises(InputError, match="no column 'product_id'"):
        discover(tables | {"orders": {"customer_id": [5]}}, saved=first.state)
    del tables["products"]
    with pytest.raises(InputError, match="missing here: 'products'"):
        discover(tables, saved=first.state)


def test_tables_longer_than_their_samples_in_any_order():
    tables = made(
        users=(8_000, {"id": "U*", "y": Y}),
        shops=(7_000, {"id": "#"}),
        visits=(20_000, {"id": "#", "who": "users", "shop_id": 7_000, "points": 7_000}),
    )
    tables["visits"] = tables["visits"].sort_values("who")
    assert discover(tables, "y").links == {"visits.who": "users", "visits.shop_id": "shops"}


def test_small_numbers_are_no_links():
    tables = shop()
    tables["customers"] = tables["customers"].assign(
        number=draw(25, 60), orders=draw(20, 60), order_no=draw(20, 60), friends=draw(60, 60)
    )
    tables["orders"] = tables["orders"].assign(order_number=draw(9, 200), points=draw(60, 200))
    assert discover(tables, LABEL).links == SHOP_LINKS


def test_two_columns_that_run_through_the_ids_of_the_labelled_table():
    tables = made(teams=(30, {"id": "#", "y": Y}), games=(300, {"home": 30, "away": 30, "gap": 5}))
    found = discover(tables, "y")
    assert found.links == {"games.home": "teams", "games.away": "teams"}
    assert "--link" in found.notes


def test_another_id_column_than_the_one_that_links_hold():
    tables = shop()
    tables["customers"]["email"] = codes("m", 60)
    tables["profiles"] = pd.DataFrame({"customer_id": ids(60), "height": 170})
    found = discover(tables, LABEL, id="email")
    assert found.keys["customers"] == "email"
    assert found.rows["profiles"]["customer_id"] == found.rows["customers"]["email"]


def test_a_table_of_labels_that_repeats_an_id():
    tables = {"users": {"id": ids(9)}, "flags": {"user_id": [1, 2, 2], "y": ["a", "a", "b"]}}
    with pytest.raises(InputError, match=r"--task multilabel.*--id none"):
        discover(tables, "y")
    assert discover(tables, "y", id="none").keys == {"flags": "(row)", "users": "id"}
