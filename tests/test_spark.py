"""Real Spark, on loopback. The local engine is the reference."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from graphs import planted
from processes import python
from pyspark.ml.linalg import Vectors

import nodelabel
import nodelabel.spark
from nodelabel import InputError
from nodelabel.datasets import Dataset
from nodelabel.engines.spark import blocks
from nodelabel.spark import GCN, MLP, OGC

FEATURES, GRAPH, Y, TRUTH = planted(300, columns=200, degree=3, known=0.08)
IDS = np.array([f"é{number}" for number in range(300)], object)
NODES = pd.DataFrame({
    "id": IDS,
    "label": [None if code < 0 else "abc"[code] for code in Y],
    "features": list(FEATURES.toarray()),
})  # fmt: skip
EDGES = pd.DataFrame(IDS[np.transpose(GRAPH.nonzero())], columns=["src", "dst"])
pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")


@pytest.fixture(scope="module")
def spark():
    session = nodelabel.spark.session("local[2]")
    yield session
    session.stop()


@pytest.fixture(autouse=True)
def nothing_is_left_behind(spark):
    yield
    assert not spark.sparkContext._jsc.getPersistentRDDs()
    assert spark.sparkContext.getCheckpointDir() is None


@pytest.fixture(scope="module")
def frames(spark):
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


def local_scores(method, **settings):
    run = nodelabel.classify(
        NODES, EDGES, "label", method=method, settings=settings, estimate=False
    )
    return run._run.model.scores(run._run.nodes, run._run.labels)


def same_scores(predictions, expected):
    found = dict(predictions.select("id", "scores").collect())
    np.testing.assert_allclose([found[it] for it in IDS], expected, atol=1e-4 * np.ptp(expected))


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


def test_lineage_is_bounded_and_checkpoints_are_deleted(spark, frames, monkeypatch, tmp_path):
    monkeypatch.setattr(blocks, "MOST_DEPTH", 9)
    spark.sparkContext.setCheckpointDir(str(tmp_path))
    stored = []
    model = OGC(numPartitions=2, max_iter=7).fit(
        *frames, scores=True, callback=lambda _: stored.append({*tmp_path.glob("*/rdd-*")})
    )
    spark.sparkContext.setCheckpointDir(None)
    assert set().union(*stored) - stored[-1], "earlier checkpoints go once later ones stand"
    assert not list(tmp_path.glob("*/rdd-*"))
    same_scores(model.predictions, local_scores("ogc", max_iter=7))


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


def test_untidy_files_give_the_local_table(cli, people):
    """Repeated rows and edges, loops, weights, strangers, spellings, gaps, and formulas as ids."""
    nodes, edges, _ = people
    nodes = pd.concat([nodes, nodes[:7]]).drop(columns="city").replace({"p5": "=1+1"})
    nodes.loc[nodes["id"] == "p1", "team"] = " GREEN"
    nodes.loc[nodes["id"] == "p9", "height"] = None
    nodes["motto"] = 'Line one,\nand "two"'
    more = pd.DataFrame({"source": ["p3", "p4", "new", " p7"], "target": ["p3", "new", "zz", "p8"]})
    edges = pd.concat([edges, edges[:9], more]).replace({"p5": "=1+1"})
    edges["weight"] = np.arange(len(edges)) % 5 / 2
    nodes.to_csv("nodes.csv", index=False, sep=";", decimal=",")
    edges.to_csv("edges.tsv", index=False, sep="\t", header=False)
    Path("more.csv").write_text("id,team\np119,red\nlabelled only,blue\n")
    files = "--nodes", "nodes.csv", "--edges", "edges.tsv", "--labels", "more.csv"
    command = "predict", *files, "--label", "team", "--probabilities", "--no-estimate", "--json"
    _, local, _ = cli(*command, "--method", "gcn", "--out", "local.csv")
    status, out, err = cli(
        *command, "--engine", "spark", "--partitions", 3, "--out", "spark.csv", "--save", "model"
    )
    assert status == 0, err
    found, expected = (pd.read_csv(name) for name in ("spark.csv", "local.csv"))
    pd.testing.assert_frame_equal(found, expected, atol=2e-3)
    found_notes, notes = (json.loads(it)["notes"] for it in (out, local))
    assert {it for it in notes if "repeated edges" not in it} <= set(found_notes)

    assert cli("apply", "model", *files, "--engine", "spark", "--out", "folder/")[0] == 0
    applied = pd.read_parquet("folder").set_index("id")
    assert applied["label"].to_dict() == dict(
        found.replace({"'=1+1": "=1+1"})[["id", "label"]].values
    )
    assert (
        "never overwritten"
        in cli("apply", "model", *files, "--engine", "spark", "--out", "folder/")[2]
    )


def test_whole_number_ids_and_text_columns(spark, people):
    nodes, edges, truth = people
    nodes["id"], edges = range(120), edges.map(lambda it: int(it[1:]))
    both = [spark.createDataFrame(pa.Table.from_pandas(it)) for it in (nodes, edges)]
    found = dict(GCN(labelCol="team").fit(*both).predictions.select("id", "label").collect())
    expected = nodelabel.classify(nodes, edges, "team", method="gcn").table["label"]
    assert [found[number] for number in range(120)] == expected.tolist()
    assert (expected == truth).mean() > 0.8


def test_compare_trains_on_spark(spark):
    data = Dataset("planted", FEATURES, GRAPH, TRUTH)
    options = {"methods": "mlp,gcn", "epochs": 4, "frames": 2}
    found = nodelabel.compare(data, engine="spark", partitions=3, **options)
    expected = nodelabel.compare(data, **options)
    assert found.accuracies == expected.accuracies
    for ours, theirs in zip(found._scene.tracks, expected._scene.tracks, strict=True):
        np.testing.assert_allclose(ours.scores, theirs.scores, atol=1e-5)


@pytest.mark.parametrize(
    ("nodes", "edges", "options", "message"),
    [
        ("", "a,b", ["--method", "auto"], "does not run on Spark. These do: gcn, ogc, mlp"),
        ("", "a,b", ["--report", "r.html"], "--report is not available with --engine spark"),
        ("", "a,b", ["--master", "local[7]"], "already running on local[2]"),
        ("", "a,b", ["--ignore", "x"], "no usable feature column"),
        ("a,7,red\n", "a,b", [], "the id 'a' is on several rows that differ"),
        ("", "a,b\nb,", [], "one end of this edge is empty"),
        ("", "a,b\nb,c,d\na,c", [], "Spark could not read its input"),
        ("", "a,b\n" * 300 + "a,é", [], "edges.csv is not UTF-8 text"),
        ("", "A,B\nB,C", [], "match almost no node"),
    ],
)
def test_mistakes_are_one_message(cli, write, nodes, edges, options, message):
    write("nodes.csv", "id,x,team\na,1,red\nb,2,blue\nc,3,\n" + nodes)
    write("edges.csv", f"src,dst\n{edges}\n".encode("latin-1"))
    status, _, err = cli(
        "predict", "--nodes", "nodes.csv", "--edges", "edges.csv", "--label", "team",
        "--engine", "spark", "--out", "out.csv", *options,
    )  # fmt: skip
    assert (status, err.count("\n")) == (2, 1)
    assert message in err
    assert not Path("out.csv").exists()


def test_other_tables_are_refused():
    with pytest.raises(InputError, match="takes Spark DataFrames"):
        GCN().fit(NODES, EDGES)


def test_missing_java_is_named(here, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(here))
    command = (
        "-m",
        "nodelabel",
        "predict",
        "--nodes",
        "n.csv",
        "--out",
        "o.csv",
        "--engine",
        "spark",
    )
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "Spark needs Java 17" in done.stderr


def test_an_executor_may_die_during_training():
    """Separate executor processes. One is killed after a checkpoint, and one in GCN's training."""
    said = python("""
import psutil, pyarrow as pa
from test_spark import EDGES, NODES, blocks, local_scores, same_scores
from nodelabel.spark import GCN, OGC, session

spark, blocks.MOST_DEPTH = session("local-cluster[2,1,1024]"), 9
frames = [spark.createDataFrame(pa.Table.from_pandas(it)) for it in (NODES, EDGES)]

def kill(step):
    if step.iteration == step.total - 1:
        ours = psutil.Process().children(recursive=True)
        ours = [it for it in ours if it.name() == "java" and "--executor-id" in it.cmdline()]
        ours[0].kill()
        print("killed")

for kind, settings in (OGC, {"max_iter": 4}), (GCN, {"epochs": 2}):
    model = kind(numPartitions=2, distributed=True, **settings).fit(*frames, scores=True,
    callback=kill)
    same_scores(model.predictions, local_scores(kind.method, **settings))
listening = [it for child in psutil.Process().children(recursive=True) if child.name() == "java"
             for it in child.net_connections() if it.status == "LISTEN"]
assert listening and all(it.laddr.ip.endswith("127.0.0.1") for it in listening), listening
spark.stop()
""")
    assert said == ["killed", "killed"]


@pytest.mark.parametrize("gap", [False, True])
def test_arrays_with_or_without_gaps(spark, gap):
    nodes = pd.concat([NODES, NODES[:5]], ignore_index=True)
    nodes["features"] = [row[:40] - 0.5 for row in nodes["features"]]
    nodes["more"] = [
        None if gap and at == 77 else row[:2] for at, row in enumerate(nodes["features"])
    ]
    model = GCN(epochs=5).fit(
        *(spark.createDataFrame(pa.Table.from_pandas(it)) for it in (nodes, EDGES)), scores=True
    )
    run = nodelabel.classify(nodes, EDGES, "label", method="gcn", settings={"epochs": 5})._run
    same_scores(model.predictions, run.model.scores(run.nodes, run.labels))
