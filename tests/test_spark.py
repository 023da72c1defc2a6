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
from nodelabel.spark import GCN, MLP, OGC, output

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
    np.testing.assert_allclose(
        [found[node] for node in IDS], expected, atol=1e-4 * np.ptp(expected)
    )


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
    found_notes, notes = (json.loads(text)["notes"] for text in (out, local))
    assert {note for note in notes if "repeated edges" not in note} <= set(found_notes)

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
    nodes["id"], edges = range(120), edges.map(lambda name: int(name[1:]))
    both = [spark.createDataFrame(pa.Table.from_pandas(frame)) for frame in (nodes, edges)]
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
        "predict",
        "--nodes",
        "nodes.csv",
        "--edges",
        "edges.csv",
        "--label",
        "team",
        "--engine",
        "spark",
        "--out",
        "out.csv",
        *options,
    )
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
        *(spark.createDataFrame(pa.Table.from_pandas(frame)) for frame in (nodes, EDGES)),
        scores=True,
    )
    run = nodelabel.classify(nodes, EDGES, "label", method="gcn", settings={"epochs": 5})._run
    same_scores(model.predictions, run.model.scores(run.nodes, run.labels))


ON_SPARK = "--label", "team", "--probabilities", "--engine", "spark", "--partitions", 3


def local_table(cli, nodes, edges):
    nodes.to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    files = "--nodes", "nodes.csv", "--edges", "edges.csv", "--out", "local.csv"
    assert cli("predict", *files, *ON_SPARK[:3], "--method", "gcn", "--no-estimate")[0] == 0
    return pd.read_csv("local.csv", index_col="id")


def assert_parts_give(cli, expected):
    files = "--nodes", "nodes", "--edges", "edges", "--out", "spark.csv"
    status, _, said = cli("predict", *files, *ON_SPARK)
    assert status == 0, said
    found = pd.read_csv("spark.csv", index_col="id")
    pd.testing.assert_frame_equal(found.sort_index(), expected.sort_index(), atol=2e-3)
    return said


@pytest.mark.parametrize("edges_have_header", [True, False])
def test_csv_parts_are_matched_by_name(cli, people, edges_have_header):
    nodes, edges, _ = people
    edges["weight"] = 1 + np.arange(len(edges)) % 3
    expected = local_table(cli, nodes, edges)
    for folder in ("nodes/_temporary", "edges"):
        Path(folder).mkdir(parents=True)
    nodes[:0].to_csv("nodes/0.csv", index=False)
    nodes[:40].to_csv("nodes/1.csv", index=False)
    nodes[40:90][["city", "team", "id", "height"]].to_csv("nodes/2 [b].csv.gz", index=False)
    nodes[90:][["id", "height", "team", "city"]].rename(columns=str.title).to_csv(
        "nodes/3.csv", index=False, encoding="utf-8-sig"
    )
    Path("nodes/_temporary/0.csv").write_text("not,a,part")
    order = ["weight", "source", "target"] if edges_have_header else list(edges)
    edges[:99].to_csv("edges/1.csv", index=False, header=edges_have_header)
    edges[99:][order].to_csv("edges/2.csv", index=False, header=edges_have_header)
    assert_parts_give(cli, expected)


def test_parquet_parts_are_matched_by_name(cli, people):
    nodes, edges, _ = people
    expected = local_table(cli, nodes, edges)
    unlabelled = nodes[nodes["team"].isna()].drop(columns="team")
    Path("nodes").mkdir()
    unlabelled[:30].to_parquet("nodes/0.parquet", index=False)
    unlabelled[30:].assign(team=np.nan).to_parquet("nodes/1.parquet", index=False)
    nodes.dropna().iloc[:, ::-1].to_parquet("nodes/2.parquet", index=False)
    edges.assign(year=np.arange(len(edges)) % 2).to_parquet("edges", partition_cols=["year"])
    assert "nodes: some parts lack 'team'" in assert_parts_give(cli, expected)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("nodes/2.csv", "id,y,team\nc,3,red\n", [], "2.csv with 'id,y,team'"),
        ("nodes/2.csv", "c,3,red\n", [], "have different headers"),
        ("edges/2.csv", "target,from\nb,a\n", [], "have different headers"),
        ("edges/_SUCCESS", "", ["--out", "nodes/labels/"], "which is an input"),
        ("edges/_SUCCESS", "", ["--out", "file:{}/edges/labels"], "which is an input"),
        ("edges/_SUCCESS", "", ["--edges", "file:{}/edges", "--save", "edges/m"], "is an input"),
    ],
)
def test_mistakes_with_folders(cli, here, write, name, content, options, message):
    for folder in ("nodes", "edges"):
        Path(folder).mkdir()
    write("nodes/1.csv", "id,x,team\na,1,red\nb,2,blue\n")
    write("edges/1.csv", "source,target\na,b\n")
    write(name, content)
    files = ["--nodes", "nodes", *(word.format(here) for word in options)]
    files += [] if "--out" in options else ["--out", "out.csv"]
    files += [] if "--edges" in options else ["--edges", "edges"]
    status, _, said = cli("predict", *files, *ON_SPARK)
    assert (status, said.count("\n")) == (2, 1)
    assert message in said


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


def test_apply_says_when_the_coverage_cannot_be_promised(cli, people):
    people[0].to_csv("n.csv", index=False)
    nodelabel.classify(people[0], None, "team", method="mlp", save="model")
    command = "apply", "model", "--nodes", "n.csv", "--coverage", 0.999, "--out", "o.csv"
    status, _, said = cli(*command, "--engine", "spark")
    assert (status, said.count("every class is listed as plausible")) == (0, 1)
    assert (pd.read_csv("o.csv").query("not known")["plausible"].str.count(r"\|") == 2).all()


def test_a_failed_write_leaves_no_folder(spark, here):
    rows = spark.range(4, numPartitions=1).selectExpr("if(id < 3, id, raise_error('full')) as id")
    with pytest.raises(Exception, match="full"):
        output._write_folder(spark, rows, "labels/")
    assert not list(here.iterdir())
