"""Tables that give the label away through a link."""

import numpy as np
import pandas as pd
import pytest
from reading import prepared

from nodelabel.demo import synthetic_shop
from nodelabel.support.stopwatch import Stopwatch
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import Given
from nodelabel.workflows.stages import prepare

TABLES, TRUTH = synthetic_shop(800)
CUSTOMERS, ORDERS = TABLES["customers"], TABLES["orders"]
LEAVERS = CUSTOMERS["id"][CUSTOMERS["churned"] == "yes"]
BUYERS_LABEL = ORDERS["customer_id"].map(CUSTOMERS.set_index("id")["churned"])


def screened(**changes):
    found = prepared(TABLES | changes)
    return found.nodes.hetero.tables, "\n".join(found.notes), found.doubt


def test_true_tables_are_left_alone():
    tables, notes, doubt = screened()
    assert (notes, doubt, set(tables["orders"].measures)) == ("", None, {"amount", "date"})


def test_a_table_with_rows_for_known_leavers_only_is_cut_off():
    tables, notes, doubt = screened(cancellations=pd.DataFrame({"customer_id": LEAVERS}))
    assert (tables["cancellations"].links, doubt) == ([], None)
    assert "only on labelled nodes, like a column made from the label: 'cancellations." in notes


def test_so_is_one_that_lies_two_links_away():
    refunds = ORDERS.loc[BUYERS_LABEL == "yes", ["order_id"]][::3]
    tables, notes, _ = screened(refunds=refunds)
    assert (tables["refunds"].links, len(tables["orders"].links)) == ([], 2)
    assert "'refunds.order_id'" in notes


@pytest.mark.parametrize("flag", [(BUYERS_LABEL == "yes") * 1, BUYERS_LABEL.fillna("open") + "!"])
def test_a_column_of_edges_that_was_set_from_the_label_is_left_out(flag):
    tables, notes, _ = screened(orders=ORDERS.assign(flag=flag))
    assert "flag" not in tables["orders"].measures | tables["orders"].categories
    assert "'orders.flag'" in notes


def test_rows_that_were_added_for_known_leavers_are_cut():
    closing = ORDERS[: len(LEAVERS)].assign(customer_id=LEAVERS.to_numpy(), way="closing")
    orders = pd.concat([ORDERS.assign(way=["web", "shop"] * 4000), closing]).drop(
        columns="order_id"
    )
    tables, _, _ = screened(orders=orders)
    for link in tables["orders"].links:
        assert (link.rows < 0).tolist() == [False] * len(ORDERS) + [True] * len(LEAVERS)


def test_a_link_that_was_set_from_the_label_is_cut(random):
    segments = np.where(CUSTOMERS["churned"] == "yes", 9, random.integers(1, 9, 800))
    tables, _, doubt = screened(
        customers=CUSTOMERS.assign(segment_id=segments), segments=pd.DataFrame({"id": range(1, 10)})
    )
    assert (tables["customers"].links, doubt) == ([], None)


@pytest.mark.parametrize("prior_labels", [0, 5])
def test_a_mean_of_the_known_labels_is_left_out_and_the_true_rate_stays(random, prior_labels):
    regions = np.where(TRUTH == "yes", random.integers(30, size=800), random.integers(50, size=800))
    known = (CUSTOMERS["churned"].dropna() == "yes").groupby(pd.Series(regions))
    counted = (known.sum() + 0.3 * prior_labels) / (known.size() + prior_labels)
    table = pd.DataFrame(
        {"id": range(50), "counted": counted.reindex(range(50)), "risk": (np.arange(50) < 30) * 0.4}
    )
    tables, notes, _ = screened(customers=CUSTOMERS.assign(region_id=regions), regions=table)
    assert set(tables["regions"].measures) == {"risk"}
    assert "counted from the known labels: 'regions.counted'" in notes


def test_a_table_that_tells_of_all_nodes_is_named_and_the_estimate_doubted():
    gone = pd.DataFrame({"customer_id": CUSTOMERS["id"][TRUTH == "yes"]})
    tables, notes, doubt = screened(cancellations=gone)
    assert len(tables["cancellations"].links) == 1
    assert "--ignore 'cancellations.customer_id'" in notes
    assert "cannot confirm" in doubt


@pytest.mark.parametrize(
    "closing", [{"amount": 0}, {"amount": np.nan}, {"date": pd.Timestamp("2030-01-01")}]
)
def test_added_rows_are_known_by_a_number_too(closing):
    added = ORDERS[: len(LEAVERS)].assign(customer_id=LEAVERS.to_numpy(), **closing)
    tables, notes, _ = screened(orders=pd.concat([ORDERS, added]).drop(columns="order_id"))
    cut = tables["orders"].links[0].rows < 0
    assert cut[len(ORDERS) :].all()
    assert cut[: len(ORDERS)].sum() <= 1  # the least true amount may be a labelled node's
    assert f"the rows with some values of 'orders.{min(closing)}'" in notes


@pytest.mark.parametrize("mark", ["disputed", None])
def test_rows_that_were_changed_stay_and_their_column_goes(random, mark):
    changed = (BUYERS_LABEL == "yes") & (random.random(len(ORDERS)) < 0.7)
    card = pd.Series(random.choice(["visa", "amex"], len(ORDERS))).mask(changed, mark)
    tables, _, _ = screened(orders=ORDERS.assign(card=card))
    assert "card" not in tables["orders"].categories
    assert (tables["orders"].links[0].rows >= 0).all()


def test_a_value_that_is_out_of_use_is_no_leak(random):
    card = np.where(BUYERS_LABEL.notna(), "cheque", random.choice(["visa", "amex"], len(ORDERS)))
    tables, notes, _ = screened(orders=ORDERS.assign(card=card))
    assert ("card" in tables["orders"].categories, notes) == (True, "")


def edges_screened(edges):
    options = ReadOptions(label="churned")
    return prepare(Given(CUSTOMERS, edges), options, Stopwatch(), ["auto"])


def test_weights_from_the_label_leave_the_graph(random):
    edges = pd.DataFrame(random.integers(1, 801, (4000, 2)), columns=["source", "target"])
    edges = edges.drop_duplicates()
    leaking = edges_screened(edges.assign(weight=1 + 4 * edges["source"].isin(LEAVERS)))
    sound = edges_screened(edges.assign(weight=random.integers(1, 6, len(edges))))
    assert set(leaking.nodes.graph.adjacency.data) == {1}
    assert (len(set(sound.nodes.graph.adjacency.data)), sound.linked) == (5, None)


def test_a_file_of_edges_from_the_label_leaves_the_graph(random):
    edges = pd.DataFrame(random.integers(1, 801, (4000, 2)), columns=["source", "target"])
    disputes = pd.DataFrame({"source": LEAVERS, "target": 1})
    graphs = [edges_screened(given).nodes.graph.adjacency for given in ([edges, disputes], edges)]
    assert (graphs[0] != graphs[1]).nnz == 0


def test_the_large_orders_of_the_only_labelled_accounts_stay(random):
    large = ORDERS[BUYERS_LABEL.notna()].assign(amount=lambda orders: 1000 + orders["amount"])
    tables, notes, _ = screened(orders=pd.concat([ORDERS, large]).drop(columns="order_id"))
    assert ((tables["orders"].links[0].rows >= 0).all(), notes) == (True, "")
