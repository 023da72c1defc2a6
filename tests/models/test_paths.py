"""Blocks along paths of links: their values, their plan and their choice."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from reading import prepared

from nodelabel.core.hetero.graph import Step
from nodelabel.demo import synthetic_shop
from nodelabel.models.paths.blocks import COUNT, LABELS, MEASURE, NUMBERS, Block, Source
from nodelabel.models.paths.choice import Choice
from nodelabel.models.paths.plan import Widths, plan_blocks
from nodelabel.models.paths.store import Store
from nodelabel.models.paths.votes import Votes
from nodelabel.models.registry import METHODS, create_model

TABLES, _ = synthetic_shop(200)
TABLES["customers"]["referrer_id"] = np.random.default_rng(0).integers(1, 201, 200)
BUYS = Step("orders", "customer_id", "product_id")
WIDTHS = Widths(words=16, labels=10)


@pytest.fixture(scope="module")
def shop():
    return prepared(TABLES)


def test_a_block_is_the_product_of_its_steps_means(shop):
    graph, orders = shop.nodes.hetero, TABLES["orders"]
    counts = pd.crosstab(orders["customer_id"], orders["product_id"])
    counts = counts.reindex(range(1, 201), fill_value=0).to_numpy(float)
    there = counts / counts.sum(1, keepdims=True).clip(1)
    expected = there @ (counts / counts.sum(0)).T @ graph.tables["customers"].numbers
    idle = counts.sum(1) == 0
    expected[idle] = expected[~idle].mean(0)
    found = Store(graph)[Block((BUYS, BUYS.reversed()), Source(NUMBERS, "customers"))]
    assert idle.any()
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_counts_tell_rows_from_partners_and_know_which_link_back():
    people = {"id": list("abcd"), "team": ["x", "y", None, None]}
    calls = {"source": list("aaabc"), "target": list("bbcad"), "minutes": [1, 2, 3, 4, 5]}
    store = Store(prepared({"people": people, "calls": calls}, "people.team").nodes.hetero)
    outgoing = store[Block((), Source(COUNT, "calls", ("source",)))]
    either = store[Block((), Source(COUNT, "calls", ("source", "target")))]
    np.testing.assert_allclose(np.expm1(outgoing[:, :2]), [[3, 2], [1, 1], [1, 1], [0, 0]], 1e-6)
    assert either[:, 2].tolist() == [0.5, 1, 0, 0]


def test_no_node_sees_its_own_label_by_any_path(shop):
    nodes, labels = shop.nodes, shop.labels
    loops = [path for path, source in plan_blocks(nodes.hetero, WIDTHS) if source.what == LABELS]
    store = Store(nodes.hetero)

    def spread(labels):
        votes = Votes(nodes.keys, labels, np.array([1]), np.array([0.3]), seed=0)
        return np.hstack([votes.along(store, path) for path in loops])

    before = spread(labels)
    assert {len(path) for path in loops} == {1, 2, 3, 4}
    for place in range(0, labels.size, 7):
        after = spread(replace(labels, values=labels.values ^ (np.arange(labels.size) == place)))
        np.testing.assert_array_equal(after[labels.nodes[place]], before[labels.nodes[place]])
        assert (after != before).any()


def test_a_wide_schema_gets_a_bounded_plan_that_misses_no_table(random):
    tables = {"customers": TABLES["customers"], "products": TABLES["products"]}
    for letter in "abcdefgh":
        orders = TABLES["orders"][:300].drop(columns="order_id")
        tables[f"orders{letter * 3}"] = orders.assign(way=random.choice(list("uvwxyz"), 300))
    blocks = plan_blocks(prepared(tables).nodes.hetero, WIDTHS)
    summed = {
        block.source.table for block in blocks if block.source.what == MEASURE and not block.path
    }
    assert len(blocks) < 870
    assert summed >= set(tables) - {"customers", "products"}
    assert sum(block.source.what == LABELS for block in blocks) > 12


def test_copies_of_a_strong_sign_do_not_crowd_out_a_weak_one(shop, random):
    labels = replace(shop.labels, nodes=np.arange(800), values=random.integers(2, size=800))
    strong, weak = labels.values * [[2], [0.9]] + random.normal(size=(2, 800))
    columns = {f"copy {number}": strong + random.normal(0, 0.1, 800) for number in range(40)}
    columns |= {"weak": weak, "noise": random.normal(size=800)}
    values = {
        Block((BUYS,) * 2, Source(MEASURE, "orders", column=name)): np.tile(own[:, None], 8)
        for name, own in columns.items()
    }
    chosen = Choice(values, np.arange(800, dtype=np.uint32), labels).among(list(values))
    names = {block.source.column for block in chosen}
    assert ("weak" in names, "noise" in names, len(names)) == (True, False, 24)


@pytest.mark.parametrize("method", [name for name in METHODS if name.startswith("path")])
def test_the_scores_of_some_rows_are_those_of_the_full_fit(shop, method):
    rows = np.array([77, 0, 119, 5])
    full = create_model(method, {}).fit_nodes(shop.nodes, shop.labels).scores
    some = create_model(method, {}).fit_nodes(shop.nodes, shop.labels, rows=rows).scores
    assert np.ptp(full) > 1
    np.testing.assert_allclose(some, full[rows], atol=1e-5)


def test_a_hub_is_the_same_hub_among_more_customers(random):
    def shop(count, first_id):
        leaves, buyers = random.random(count) < 0.3, np.repeat(np.arange(count), 6)
        products = 2 * random.integers(150, size=len(buyers)) + leaves[buyers]
        customers = pd.DataFrame({"id": first_id + np.arange(count), "churned": leaves})
        return customers, pd.DataFrame({"customer_id": first_id + buyers, "product_id": products})

    (customers, orders), (more, their_orders) = shop(800, 0), shop(1600, 800)
    first = prepared({"customers": customers, "orders": orders})
    grown = prepared(
        {"customers": pd.concat([customers, more]), "orders": pd.concat([orders, their_orders])}
    )
    buys = Step("orders", "customer_id", "product_id")
    block = Block((buys,), Source(COUNT, "orders", ("product_id",)))
    before, after = Store(first.nodes.hetero), Store(grown.nodes.hetero)
    counts = before[block][:, 0]
    after.take_over(before.fitted([block]))
    assert np.abs(after[block][:800, 0] - counts).mean() < 0.15  # and not log 3

    few = prepared({"customers": customers[:20], "orders": orders[:120]})
    alone = Store(few.nodes.hetero)
    alone.take_over(before.fitted([block]))
    np.testing.assert_allclose(alone[block][:, 0], counts[:20], rtol=1e-6)


def test_the_items_of_an_order_belong_to_its_customer_too():
    orders = TABLES["orders"][["order_id", "customer_id"]]
    items = pd.DataFrame({"order_id": np.repeat(orders["order_id"], 2), "size": range(4000)})
    graph = prepared(
        {"customers": TABLES["customers"], "orders": orders, "items": items}
    ).nodes.hetero
    source = Source(MEASURE, "items", ("order_id.customer_id",), "size")
    greatest = (
        np.sinh(Store(graph)[Block((), source)][:, 4])
        * graph.tables["items"].measures["size"].scale
    )
    expected = items.merge(orders).groupby("customer_id")["size"].max()
    np.testing.assert_allclose(greatest[expected.index - 1], expected, rtol=1e-4)
    assert Block((), source) in plan_blocks(graph, WIDTHS)
    assert graph.tables["items"].pairs() == []


def test_labels_spread_through_a_category_of_many_values(random):
    visits = pd.DataFrame({"customer_id": random.integers(1, 201, 900)})
    visits["page"] = [f"page {number}" for number in random.integers(60, size=900)]
    nodes = prepared({"customers": TABLES["customers"], "visits": visits}).nodes
    step = Step("visits", "customer_id", "page")
    loop = Block((step, step.reversed()), Source(LABELS, "customers"))
    assert loop in plan_blocks(nodes.hetero, WIDTHS)
    assert nodes.union is nodes
