"""A graph for Spark's tests, and the local engine's scores as their reference."""

import numpy as np
import pandas as pd
import pyarrow as pa
from graphs import planted
from pyspark.ml.linalg import Vectors

import nodelabel
import nodelabel.spark
from nodelabel.support.stopwatch import Stopwatch
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import Given
from nodelabel.workflows.stages import prepare

FEATURES, GRAPH, Y, TRUTH = planted(300, columns=200, degree=3, known=0.08)


IDS = np.array([f"é{number}" for number in range(300)], object)


NODES = pd.DataFrame(
    {
        "id": IDS,
        "label": [None if code < 0 else "abc"[code] for code in Y],
        "features": list(FEATURES.toarray()),
    }
)


EDGES = pd.DataFrame(IDS[np.transpose(GRAPH.nonzero())], columns=["src", "dst"])


def vector_frames(spark):
    """With Spark ML's vectors, of which some are sparse and some dense."""
    vectors = [
        Vectors.sparse(200, {int(at): float(row[at]) for at in np.flatnonzero(row)})
        if number % 3
        else Vectors.dense(row)
        for number, row in enumerate(NODES["features"])
    ]
    labels = [None if code < 0 else "abc"[code] for code in Y]
    nodes = spark.createDataFrame(list(zip(IDS, labels, vectors, strict=True)), list(NODES))
    return nodes, spark.createDataFrame(pa.Table.from_pandas(EDGES))


def local_scores(method, nodes=NODES, **settings):
    result = nodelabel.classify(
        nodes, EDGES, "label", method=method, settings=settings, estimate=False
    )
    prepared = prepare(Given(nodes, EDGES), ReadOptions(label="label"), Stopwatch())
    return result.labeller.model.predict_nodes(prepared.nodes, prepared.labels).scores


def same_scores(predictions, expected):
    found = dict(predictions.select("id", "scores").collect())
    np.testing.assert_allclose(
        [found[node] for node in IDS], expected, atol=1e-4 * np.ptp(expected)
    )
