"""Checks and times the Spark engine, on loopback.

python benchmarks/on_spark.py cora --data-dir DIR    parity with 1, 3 and 8 partitions
python benchmarks/on_spark.py scale                  200,000 and 2M nodes with a hub; the driver
python benchmarks/on_spark.py joins                  inference beside DataFrame joins; shuffles
"""

import argparse
import re
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from measure import header, isolated, print_machine, row, timed
from pyspark.sql import functions as F

import nodelabel
import nodelabel.spark


def write_graph(folder, size, hub):
    """Ten edges a node and 64 columns, with 0.1% labelled. A hub is joined to half of the nodes."""
    from yardstick import synthetic

    adjacency, features, truth = synthetic(size, 10 * size, 64, 8)
    random, edges = np.random.default_rng(0), adjacency.tocoo()
    once, spokes = edges.row < edges.col, np.arange(1, size, 2, dtype=np.int32)[: size * hub]
    nodes = {
        "id": np.arange(size),
        "label": pa.array(truth, mask=random.random(size) >= 0.001),
        "features": pa.ListArray.from_arrays(64 * np.arange(size + 1), features.ravel()),
        "truth": truth,
    }
    ends = {"src": np.r_[edges.row[once], 0 * spokes], "dst": np.r_[edges.col[once], spokes]}
    for name, columns in (("nodes", nodes), ("edges", ends)):
        pq.write_table(pa.table(columns), folder / f"{name}.parquet", row_group_size=100_000)


def graph_of(spark, folder, size, hub=False):
    if not (folder := folder / f"{size}-{hub}").exists():
        folder.mkdir()
        isolated(write_graph, folder, size, hub)
    return (spark.read.parquet(str(folder / f"{name}.parquet")) for name in ("nodes", "edges"))


def cora(options):
    from nodelabel.datasets import load_dataset

    spark, data = nodelabel.spark.session("local[2]"), load_dataset("cora", options.data_dir)
    train, held, _ = data.split("public")
    nodes = pd.DataFrame(
        {
            "id": [f"p{number}" for number in range(len(train))],
            "label": np.where(train | held, data.labels.astype(str), None),
            "words": list(data.features.toarray()),
        }
    )
    edges = pd.DataFrame(nodes["id"].to_numpy()[np.transpose(data.adjacency.nonzero())])
    edges.columns = ["src", "dst"]
    frames = [spark.createDataFrame(pa.Table.from_pandas(frame)) for frame in (nodes, edges)]
    header("Method", "Partitions", "Gap, as a share of the range", "Seconds")
    steps = {"ogc": {"max_iter": 20, "tolerance": 0}, "gcn": {"epochs": 20}, "mlp": {"epochs": 20}}
    for method, settings in steps.items():
        local = nodelabel.classify(nodes, edges, "label", method=method, settings=settings)
        expected = local._trained.fit.scores
        for count in options.partitions:
            kind = getattr(nodelabel.spark, method.upper())
            model = kind(numPartitions=count, distributed=True, **settings).fit(
                *frames, scores=True
            )
            found = dict(model.predictions.select("id", "scores").collect())
            gap = np.abs(expected - [found[node] for node in nodes["id"]]).max() / np.ptp(expected)
            row(
                method.upper(), count, f"{gap:.0e}", f"{sum(model.summary['seconds'].values()):.0f}"
            )


def peak_of(process):
    return (
        int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1e6
    )


def scale(options):
    spark = nodelabel.spark.session("local-cluster[2,1,1024]")
    driver = psutil.Process(), psutil.Process(spark.sparkContext._gateway.proc.pid)
    nodes, edges = graph_of(spark, options.folder, 2000)
    nodelabel.spark.OGC(labelCol="truth", featuresCol="features", max_iter=2).fit(nodes, edges)
    header(
        "Nodes",
        "Method",
        "Labels",
        "Steps",
        "Partitions",
        "Read s",
        "Total s",
        "Accuracy %",
        "Driver GB: Python, JVM",
    )
    for size in options.sizes:
        nodes, edges = graph_of(spark, options.folder, size, hub=True)
        ogc = nodelabel.spark.OGC(featuresCol="features", max_iter=options.iterations, tolerance=0)
        for estimator in (nodelabel.spark.GCN(featuresCol="features"), ogc):
            start, model = time.perf_counter(), estimator.fit(nodes, edges)
            seconds, facts = time.perf_counter() - start, model.summary
            scored = model.predictions.where("not known").join(nodes.select("id", "truth"), "id")
            right = scored.select(F.avg((F.col("label") == F.col("truth")).cast("int"))).first()[0]
            row(
                f"{size:,}",
                estimator.method.upper(),
                f"{facts['known']:,}",
                facts["iterations"],
                facts["partitions"],
                f"{facts['seconds']['read']:.0f}",
                f"{seconds:.0f}",
                f"{100 * right:.1f}",
                ", ".join(f"{peak_of(process):.2f}" for process in driver),
            )


def by_joins(nodes, edges, model):
    """The same two layers in DataFrames: a column for each unit, and the graph cached."""
    first, second = model.weights_
    first = first.astype(float)
    scaled = model.scaler_.factors[:, None] * first[:-1]
    bias = 0.25 * first[-1] - model.scaler_.centres @ scaled

    def project(batches):  # far faster than 1,024 products in SQL
        for batch in batches:
            values = batch["features"].flatten().to_numpy().reshape(len(batch), -1) @ scaled + bias
            yield pa.record_batch(
                [batch["id"], *values.T.astype(np.float32, order="C")], ["id", *units]
            )

    units = [f"h{index}" for index in range(first.shape[1])]
    both = edges.union(edges.select("dst", "src")).where("src <> dst").distinct()
    both = both.union(nodes.select("id", "id")).cache()
    scales = (
        both.groupBy(F.col("src").alias("id")).agg((F.count("*") ** -0.5).alias("scale")).cache()
    )

    def propagate(state, names):
        sent = state.join(scales, "id").select(
            F.col("id").alias("dst"),
            *((F.col(name) * F.col("scale")).alias(name) for name in names),
        )
        sums = both.join(sent, "dst").groupBy(F.col("src").alias("id"))
        sums = sums.agg(*(F.sum(name).alias(name) for name in names)).join(scales, "id")
        return sums.select("id", *((F.col(name) * F.col("scale")).alias(name) for name in names))

    schema = ", ".join(["id long", *(f"{name} float" for name in units)])
    state = propagate(nodes.select("id", "features").mapInArrow(project, schema), units)
    active = [F.greatest(F.col(name), F.lit(0.0)) for name in units]
    outputs = {
        f"s{index}": sum(unit * float(weight) for unit, weight in zip(active, column, strict=True))
        for index, column in enumerate(second.T)
    }
    state = propagate(
        state.select("id", *(column.alias(name) for name, column in outputs.items())), outputs
    )
    scores = F.array(*outputs)
    return state.select("id", (F.array_position(scores, F.array_max(scores)) - 1).alias("code"))


def shuffled_bytes(spark):
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    return spark.sparkContext._jsc.sc().statusStore().executorList(True).head().totalShuffleWrite()


def joins(options):
    from nodelabel.engines import create_engine
    from nodelabel.engines.spark.sessions import working_on
    from nodelabel.spark.plan import make_plan
    from nodelabel.spark.reading import read

    spark = nodelabel.spark.session("local[2]")
    spark.conf.set("spark.sql.shuffle.partitions", 8)
    small = graph_of(spark, options.folder, 20_000)
    model = nodelabel.spark.GCN(featuresCol="features").fit(*small)
    nodes, edges = graph_of(spark, options.folder, 10**6)
    out = [str(options.folder / name) for name in ("ours", "joins")]

    def with_joins():
        by_joins(nodes, edges, model.labeller.model).write.parquet(out[1], "overwrite")
        spark.catalog.clearCache()

    ours, _ = timed(lambda: model.transform(nodes, edges).write.parquet(out[0], "overwrite"), 55)
    theirs, _ = timed(with_joins, 100)
    both = pd.read_parquet(out[0]).merge(pd.read_parquet(out[1])).query("not known")
    same = (both["label"] == np.array(model.classes)[both["code"]]).mean()
    print(
        f"Inference: {ours:.1f} s; joins {theirs:.1f} s; {theirs / ours:.1f}×; {same:.3%} agree\n"
    )

    header("Partitions", "Width", "Shuffled MB", "Seconds")
    for count in options.partitions[1:]:
        with working_on(spark) as cluster:
            reading = model.labeller.options
            plan = make_plan(spark, [nodes, edges, None], reading, count, model.labeller.encoder)
            problem = read(cluster, plan, reading, model.classes).nodes
            engine, features = create_engine("spark", cluster), problem.features
            for width in (16, 64):
                rows = engine.project(
                    engine.features(features), engine.weights(np.ones((64, width)))
                )
                engine.squared_norm(engine.propagate(problem.graph.normalised, rows))
                before, start = shuffled_bytes(spark), time.perf_counter()
                engine.squared_norm(engine.propagate(problem.graph.normalised, rows))
                seconds = time.perf_counter() - start
                row(count, width, f"{(shuffled_bytes(spark) - before) / 1e6:.0f}", f"{seconds:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", choices=("cora", "scale", "joins"))
    parser.add_argument("--data-dir", type=Path, default=Path())
    parser.add_argument("--partitions", type=int, nargs="+", default=[1, 3, 8])
    parser.add_argument("--sizes", type=int, nargs="+", default=[200_000, 2_000_000])
    parser.add_argument("--iterations", type=int, default=22)
    parser.add_argument("--folder", type=Path, help="keeps the generated graphs between runs")
    options = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        options.folder = options.folder or Path(folder)
        {"cora": cora, "scale": scale, "joins": joins}[options.cases](options)
