"""Labels a synthetic shop from Parquet, beside a script in DuckDB and LightGBM.

The script is told the links, fits once, and makes no estimate.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import header, isolated, print_machine, row

FEATURES = """
with customers as (select *, hash(id) % 5 as fold from '{0}/customers.parquet'),
orders as (select o.*, price, department, epoch(date) as time, churned, fold
    from '{0}/orders.parquet' o join '{0}/products.parquet' p on p.id = product_id
    join customers c on c.id = customer_id),
by_fold as (select product_id, fold, count(churned) as known, count_if(churned = 'yes') as gone
    from orders group by all),
others as (select product_id, fold,
    (sum(gone) over own - gone + 1) / (sum(known) over own - known + 3) as churn
    from by_fold window own as (partition by product_id)),
sums as (select customer_id as id, count(*), sum(amount), avg(amount), min(amount), max(amount),
    stddev(amount), avg(price), min(time), max(time), avg(time), stddev(time),
    avg(churn), max(churn)
    from orders join others using (product_id, fold) group by all)
select * exclude (plan, fold), hash(plan) % 97 from customers left join sums using (id) order by id
"""


def generate(folder, customers):
    import duckdb

    from nodelabel.demo import synthetic_shop

    tables, truth = synthetic_shop(customers)
    for name, table in tables.items():
        duckdb.from_df(table).write_parquet(f"{folder}/{name}.parquet")
    return truth.to_numpy(), tables["customers"]["churned"].isna().to_numpy()


def ours(folder):
    from nodelabel import classify

    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as out:
        result = classify(tables=folder, label="customers.churned", out=Path(out, "labels.parquet"))
    return time.perf_counter() - start, result.table["label"].to_numpy()


def theirs(folder):
    import duckdb
    import lightgbm

    start = time.perf_counter()
    table = duckdb.sql(FEATURES.format(folder)).df()
    labels, features = table["churned"], table.drop(columns=["id", "churned"]).to_numpy(np.float32)
    known = labels.notna().to_numpy()
    trees = lightgbm.LGBMClassifier(n_estimators=150, learning_rate=0.05, verbose=-1)
    predicted = trees.fit(features[known], labels[known]).predict(features)
    return time.perf_counter() - start, predicted


if __name__ == "__main__":
    print_machine()
    header("Customers", "Orders", "Labels", "Method", "Seconds", "Peak GB", "Accuracy")
    for customers in map(int, sys.argv[1:] or (100_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as folder:
            (truth, unknown), _ = isolated(generate, folder, customers)
            sizes = [f"{count:,}" for count in (customers, 10 * customers, (~unknown).sum())]
            for name, method in ("nodelabel", ours), ("DuckDB and LightGBM", theirs):
                (seconds, predicted), peak = isolated(method, folder)
                accuracy = (predicted == truth)[unknown].mean()
                row(*sizes, name, f"{seconds:.1f}", f"{peak:.1f}", f"{accuracy:.1%}")
