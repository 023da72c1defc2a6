"""Spark reads the graph that the local engine reads, or refuses the input with the cause."""

import json

import numpy as np
import pandas as pd
import pytest
from graphs import node_frame

pytestmark = pytest.mark.usefixtures("spark")


def test_several_untidy_files_give_the_local_graph(cli, people):
    nodes, edges, _ = people
    nodes = nodes.assign(id=range(120)).drop(columns="city")
    edges = edges.map(lambda name: int(name[1:]))
    edges = pd.concat([edges, edges[:9], edges[:20].set_axis(["target", "source"], axis=1)])
    features, labels = nodes.drop(columns="team"), nodes[["id", "team"]].fillna("unknown")
    features[:70].to_csv("n1.csv", index=False)
    features[70:].astype(float).iloc[:, ::-1].to_csv("n2.csv", index=False)
    labels[:50].astype({"id": float}).to_csv("l1.csv", index=False, header=False)
    labels[50:].to_parquet("l2.parquet")
    first = edges[:250].assign(row=range(250), stars=np.arange(250) % 5 + 1)
    first[["row", "source", "stars", "target"]].to_csv("e1.csv", index=False, header=False)
    edges[250:].astype({"target": float}).to_csv("e2.csv", index=False)
    files = "--nodes n1.csv --nodes n2.csv --edges e1.csv --edges e2.csv --labels l1.csv "
    options = "--labels l2.parquet --label team --method gcn --set epochs=5 --no-estimate --json"
    command = "predict", *(files + options).split(), "--probabilities"

    local = json.loads(cli(*command, "--out", "local.csv")[1])
    status, out, err = cli(*command, "--engine", "spark", "--partitions", 2, "--out", "spark.csv")
    assert status == 0, err
    assert json.loads(out)["edges"] == local["edges"] == len(edges.drop_duplicates())
    assert json.loads(out)["read"] == local["read"]
    found, expected = (pd.read_csv(name, dtype={"id": str}) for name in ("spark.csv", "local.csv"))
    pd.testing.assert_frame_equal(found, expected, atol=2e-3)


@pytest.mark.parametrize("labels", [[], ["--labels", "l.csv"]])
def test_leaks_and_codes_are_treated_as_on_one_machine(cli, labels):
    random = np.random.default_rng(0)
    offices = random.integers(30, size=900)
    nodes = node_frame(offices % 3, np.arange(900) < 250, office=random.permutation(30)[offices])
    nodes["is_0"] = (nodes["team"] == 0).fillna(False)
    nodes.drop(columns=["team"] if labels else []).to_csv("n.csv", index=False)
    nodes[["id", "team"]].dropna().to_csv("l.csv", index=False)
    options = "--nodes n.csv --label team --method mlp --engine spark --out o.csv --json"
    status, out, err = cli("predict", *options.split(), *labels)
    assert status == 0, err
    assert json.loads(out)["columns"] == [{"name": "office", "role": "category", "features": 30}]
    assert (pd.read_csv("o.csv")["label"] == offices % 3).mean() > 0.99


NODES = "id,x,team\n1,1,red\n2,2,blue\n3,3,\n"


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (NODES, ",1,2,3\n1,0,1,0\n2,0,0,1\n3,0,0,0\n", "holds an adjacency matrix"),
        (NODES, "id,friends\n1,2 3\n2,1 3\n", "holds lists of neighbours"),
        (NODES, "user_id,item_id\n1,2\n2,1\n", "their ids collide"),
        (NODES + "3.0,3,\n", "src,dst\n1,2\n", "'3.0' beside another spelling of 3"),
        ("x,team\n0.5,red\n1.5,blue\n", "src,dst\n0,1\n", "seems to have no id column"),
    ],
)
def test_what_spark_cannot_read_alike_is_refused(cli, write, nodes, edges, message):
    files = "--nodes", write("n.csv", nodes), "--edges", write("e.csv", edges)
    status, _, err = cli("predict", *files, "--label=team", "--engine=spark", "--out=o.csv")
    assert (status, message in err) == (2, True), err


@pytest.mark.parametrize(
    ("cells", "options", "task"),
    [
        (["a|b", "b", "b|c", "c"], [], "multilabel"),
        (["0.5", "1.25", "2.5", "3.75", "4.5"], [], "regression"),
        (["ill", ""], [], "positive"),
        (["1", "2"], ["--task=regression"], "regression"),
    ],
)
def test_other_targets_are_refused(cli, write, cells, options, task):
    rows = "".join(f"{node},{node % 3},{cell}\n" for node, cell in enumerate(cells))
    files = "--nodes", write("n.csv", "id,x,team\n" + rows), "--out=o.csv"
    status, _, err = cli("predict", *files, "--label=team", "--engine=spark", *options)
    assert (status, f"task {task} is not available on Spark" in err) == (2, True), err
