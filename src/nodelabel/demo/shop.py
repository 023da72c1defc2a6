"""A synthetic shop in three tables, whose customers may have left.

A customer's own row says little of that. Those who left stopped ordering early, spent less, and
often bought faulty products, which no column marks.
"""

import numpy as np
import pandas as pd

_CUSTOMERS_A_PRODUCT, _ORDERS_A_CUSTOMER = 10, 10
_CHURN_CHANCE = 0.3
_KNOWN_SHARE = 0.2
_DAYS, _FIRST_DAY = 730, np.datetime64("2024-01-01")
_EARLIEST_LEAVING = 0.6  # of those days
_FAULTY_SHARE = 0.1  # of the products: the first ones
_FAULTY_CHANCE = 0.15  # that an order of a customer who left is of one of those for certain
_SPENDING_IF_LEFT = 0.85
_DEPARTMENTS = ["books", "clothes", "garden", "kitchen", "music", "sport", "tools", "toys"]
_PLANS = ["basic", "plus", "premium"]
_PLAN_CHANCE = 0.2  # that one who left had the first for certain


def synthetic_shop(count: int = 3000, seed: int = 0) -> tuple[dict[str, pd.DataFrame], pd.Series]:
    """Tables for so many customers, with `churned` known for a fifth; and its truth for all."""
    random = np.random.default_rng(seed)
    left = random.random(count) < _CHURN_CHANCE
    truth = pd.Series(np.where(left, "yes", "no"))
    plans = random.integers(len(_PLANS), size=count)
    plans[left & (random.random(count) < _PLAN_CHANCE)] = 0
    customers = pd.DataFrame(
        {
            "id": np.arange(1, count + 1),
            "age": random.integers(18, 80, count),
            "plan": np.array(_PLANS)[plans],
            "churned": truth.where(random.random(count) < _KNOWN_SHARE),
        }
    )
    stock = max(count // _CUSTOMERS_A_PRODUCT, len(_DEPARTMENTS))
    products = pd.DataFrame(
        {
            "id": random.permutation(stock) + 1,
            "department": random.choice(_DEPARTMENTS, stock),
            "price": random.lognormal(3, 0.7, stock).round(2),
        }
    )
    orders = _orders(left, products, random)
    products = products.sort_values("id", ignore_index=True)
    return {"customers": customers, "orders": orders, "products": products}, truth


def _orders(left: np.ndarray, products: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    keenness = random.lognormal(0, 0.6, len(left))
    buyers = random.choice(len(left), _ORDERS_A_CUSTOMER * len(left), p=keenness / keenness.sum())
    count, of_leaver = len(buyers), left[buyers]
    among = np.where(of_leaver & (random.random(count) < _FAULTY_CHANCE), _FAULTY_SHARE, 1)
    bought = (random.random(count) * among * len(products)).astype(int)
    last_day = _DAYS * np.where(left, random.uniform(_EARLIEST_LEAVING, 1, len(left)), 1)
    days = (random.random(count) * last_day[buyers]).astype(int)
    spending = np.where(of_leaver, _SPENDING_IF_LEFT, 1) * random.lognormal(0.3, 0.4, count)
    orders = pd.DataFrame(
        {
            "customer_id": buyers + 1,
            "product_id": products["id"].to_numpy()[bought],
            "amount": (products["price"].to_numpy()[bought] * spending).round(2),
            "date": _FIRST_DAY + days,
        }
    )
    orders = orders.iloc[np.argsort(days, kind="stable")].reset_index(drop=True)
    orders.insert(0, "order_id", np.arange(1, count + 1))
    return orders
