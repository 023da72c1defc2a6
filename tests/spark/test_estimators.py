"""The estimators on DataFrames, on loopback. The local engine is the reference."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from graphs import planted
from on_spark import (
    EDGES,
    IDS,
    NODES,
    local_scores,
    same_scores,
    vector_frames,
)

import nodelabel
import nodelabel.spark
from nodelabel import InputError
from nodelabel.spark import GCN, MLP, OGC

pytestmark = pytest.mark.usefixtures("nothing_is_left_behind")


@pytest.fixture(scope="module")
def frames(spark):
    return vector_frames(spark)


@pytest.mark.parametrize(
    ("kind", "partitions", "distributed", "settings"),
    [
        (GCN, 3, True, {"epochs": 3}),
        (MLP, 2, True, {"epochs": 3, "class_weight": "balanced"}),
        (GCN, 8, None, {"hidden": [8, 5]}),
        (GCN, 1, True, {"epochs": 2}),
        (OGC, 1, None, {"max_iter": 2, "scaling": "standard"}),
        (OGC, 2, None, {"max_iter": 3, "representation": "factored"}),
    ],
)
def test_scores_match_the_local_engine(frames, kind, partitions, distributed, settings):
    estimator = kind(numPartitions=partitions, distributed=distributed, **settings)
    model = estimator.fit(*frames, scores=True)
    assert model.summary["partitions"] == partitions
    assert ("on one executor" in str(model.summary)) == (kind is GCN and not distributed)
    same_scores(model.predictions, local_scores(kind.method, **settings))


def test_saved_models_pass_both_ways(frames, here):
    snapshots = {}

    def watch(step):
        if step.iteration in (5, 20):
            snapshots[step.iteration] = step.scores().loc[IDS]

    model = GCN(epochs=20).fit(*frames, probabilities=True, callback=watch)
    np.testing.assert_allclose(snapshots[5], local_scores("gcn", epochs=5), atol=1e-5)
    model.save("from-spark")
    expected = nodelabel.load("from-spark").apply(NODES, EDGES, probabilities=True).table
    found = model.predictions.toArrow().to_pandas().set_index("id").loc[IDS].reset_index()
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=2e-4)

    nodelabel.classify(NODES, EDGES, "label", method="ogc", settings={"max_iter": 3}, save="local")
    found = nodelabel.spark.load("local").transform(*frames, scores=True)
    same_scores(found, local_scores("ogc", max_iter=3))


def test_whole_number_ids_and_text_columns(spark, people):
    nodes, edges, truth = people
    nodes["id"], edges = range(120), edges.map(lambda name: int(name[1:]))
    both = [spark.createDataFrame(pa.Table.from_pandas(frame)) for frame in (nodes, edges)]
    found = dict(GCN(labelCol="team").fit(*both).predictions.select("id", "label").collect())
    expected = nodelabel.classify(nodes, edges, "team", method="gcn").table["label"]
    assert [found[number] for number in range(120)] == expected.tolist()
    assert (expected == truth).mean() > 0.8


def test_other_tables_are_refused():
    with pytest.raises(InputError, match="takes Spark DataFrames"):
        GCN().fit(NODES, EDGES)


@pytest.mark.parametrize("gap", [False, True])
def test_arrays_with_or_without_gaps(spark, gap):
    nodes = pd.concat([NODES, NODES[:5]], ignore_index=True)
    nodes["features"] = [row[:40] - 0.5 for row in nodes["features"]]
    nodes["more"] = [
        None if gap and at == 77 else row[:2] for at, row in enumerate(nodes["features"])
    ]
    model = GCN(epochs=5).fit(
        *(spark.createDataFrame(pa.Table.from_pandas(frame)) for frame in (nodes, EDGES)),
        scores=True,
    )
    same_scores(model.predictions, local_scores("gcn", nodes, epochs=5))


@pytest.mark.parametrize("method", ["gcn", "ogc"])
def test_5000_nodes_in_any_order_match_the_local_engine(spark, method):
    """Columns that are about half filled are centred or not by which rows are looked at."""
    _, graph, y, truth = planted(5000, columns=3, known=0.05)
    random = np.random.default_rng(0)
    features = random.normal(1 + (truth[:, None] == np.arange(40) % 3), 1)
    features *= random.random(features.shape) < np.linspace(0.3, 0.55, 40)
    ids = np.array([f"n{number}" for number in range(5000)], object)
    labels = [None if code < 0 else "abc"[code] for code in y]
    nodes = pd.DataFrame({"id": ids, "label": labels, "features": list(features)})
    edges = pd.DataFrame(ids[np.transpose(graph.nonzero())], columns=["src", "dst"])
    shuffled = [frame.sample(frac=1, random_state=1, ignore_index=True) for frame in (nodes, edges)]
    kind, settings = (GCN, {"epochs": 20}) if method == "gcn" else (OGC, {"max_iter": 3})

    how = {"method": method, "settings": settings, "estimate": False, "probabilities": True}
    expected = nodelabel.classify(nodes, edges, "label", **how).table.set_index("id")
    frames = [spark.createDataFrame(pa.Table.from_pandas(frame)) for frame in shuffled]
    on_spark = kind(numPartitions=3, **settings).fit(*frames, probabilities=True).predictions
    for found in (
        nodelabel.classify(*shuffled, "label", **how).table,
        on_spark.toArrow().to_pandas(),
    ):
        pd.testing.assert_frame_equal(
            found.set_index("id").loc[ids].filter(like="p_"),
            expected.filter(like="p_"),
            atol=1e-3,
            check_index_type=False,
        )
