"""Small tables that refer to each other, and what nodelabel finds in them."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd

from nodelabel.tables.linked.discovery import find_schema, schema_state
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.workspace import workspace


class Found(NamedTuple):
    keys: dict  # by table, in the schema's order
    links: dict
    rows: dict  # for each table, its cells as text by column
    label: str | None
    notes: str
    state: dict
    matrices: dict


def described(space, schema):
    keys, links, rows = {}, {}, {}
    for linked in schema.tables:
        table = linked.table
        keys[linked.name] = None if linked.key is None else table.columns[linked.key]
        links |= {f"{linked.name}.{table.columns[link.column]}": link.to for link in linked.links}
        cells = ", ".join(table.raw(index) for index in range(len(table.columns)))
        found = space.rows(f"select {cells} from {table.sql}")
        rows[linked.name] = {
            name: [row[index] for row in found] for index, name in enumerate(table.columns)
        }
    label = None if schema.label is None else schema.tables[0].table.columns[schema.label]
    state = json.loads(json.dumps(schema_state(schema)))
    matrices = {linked.name: linked.matrix for linked in schema.tables}
    return Found(keys, links, rows, label, "\n".join(space.notes), state, matrices)


def discover(tables, label=None, saved=None, **options):
    with workspace(threads=1) as space:
        schema = find_schema(space, tables, ReadOptions(label=label, **options), saved)
        return described(space, schema)


def ids(count, first=1):
    return np.arange(first, first + count)


def codes(prefix, count):
    return np.array([f"{prefix}{number:04}" for number in range(count)])


def draw(values, count, seed=0):
    """Of these values, or of the ids from 1 to this number."""
    values = ids(values) if isinstance(values, int) else values
    return np.random.default_rng([seed, len(values), count]).choice(values, count)


def shop():
    return {
        "customers": pd.DataFrame(
            {"id": ids(60), "age": draw(50, 60), "churned": draw(["yes", "no", None], 60)}
        ),
        "orders": pd.DataFrame(
            {
                "order_id": ids(200),
                "customer_id": draw(60, 200),
                "product_id": draw(25, 200),
                "quantity": draw(25, 200, seed=1),
            }
        ),
        "products": pd.DataFrame({"id": ids(25), "price": ids(25) + 0.5}),
    }


SHOP_LINKS = {"orders.customer_id": "customers", "orders.product_id": "products"}
