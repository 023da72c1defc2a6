"""The commands with --engine spark, on loopback. The local engine is the reference."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from on_spark import (
    FEATURES,
    GRAPH,
    TRUTH,
)

import nodelabel
import nodelabel.spark
from nodelabel.datasets import Dataset
from nodelabel.report.snapshots import Recorder
from nodelabel.spark import output

pytestmark = pytest.mark.usefixtures("nothing_is_left_behind")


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


def test_compare_trains_on_spark(spark, monkeypatch):
    def track(*arguments, real=Recorder.track):
        tracks.append(real(*arguments))
        return tracks[-1]

    tracks = []
    monkeypatch.setattr(Recorder, "track", track)
    data = Dataset("planted", FEATURES, GRAPH, TRUTH)
    options = {"methods": "mlp,gcn", "epochs": 4, "frames": 2}
    found = nodelabel.compare(data, engine="spark", partitions=3, **options)
    expected = nodelabel.compare(data, **options)
    assert found.accuracies == expected.accuracies
    assert (found.summary["device"], len(tracks)) == ("local[2]", 4)
    for ours, theirs in zip(tracks[:2], tracks[2:], strict=True):
        np.testing.assert_allclose(ours.scores, theirs.scores, atol=1e-5)


@pytest.mark.parametrize(
    ("nodes", "edges", "options", "message"),
    [
        ("", "a,b", ["--method", "auto"], "does not run on Spark. These do: gcn, mlp, ogc"),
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


def test_apply_says_when_the_coverage_cannot_be_promised(cli, people):
    people[0].to_csv("n.csv", index=False)
    nodelabel.classify(people[0], None, "team", method="mlp", save="model")
    command = "apply", "model", "--nodes", "n.csv", "--coverage", 0.999, "--out", "o.csv"
    status, _, said = cli(*command, "--engine", "spark")
    assert (status, said.count("every class is listed as plausible")) == (0, 1)
    assert (pd.read_csv("o.csv").query("not known")["plausible"].str.count(r"\|") == 2).all()


def test_a_failed_write_leaves_no_folder(spark, here, monkeypatch):
    rows = spark.range(4, numPartitions=1).selectExpr("if(id < 3, id, raise_error('full')) as id")
    monkeypatch.setattr(output, "as_data_frame", lambda *_: rows)
    with pytest.raises(Exception, match="full"):
        output.write(spark, None, "labels/")
    assert not list(here.iterdir())
