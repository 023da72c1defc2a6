"""Ids and edges."""

import hashlib

import numpy as np
import pandas as pd
import pytest

from nodelabel import InputError, classify
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import read_input
from nodelabel.tables.workspace import workspace

IDS = [
    "3",
    "90000",
    "007",
    "7",
    "1e3",
    "1000",
    "NA",
    "null",
    "1234567890123456789",
    "1234567890123456788",
    "José María",
    "O'Neil",
]


def test_ids_are_text_and_returned_as_given(cli, write):
    write(
        "n.csv",
        "id,team\n"
        + "".join(f"{node},{'' if i % 2 else 'xy'[i // 2 % 2]}\n" for i, node in enumerate(IDS)),
    )
    write(
        "e.csv",
        "".join(f"{a},{b}\n" for a, b in zip(IDS[::2], IDS[1::2], strict=True)).replace(
            "é", "e\u0301"
        ),
    )
    assert (
        cli(
            "predict",
            "--nodes",
            "n.csv",
            "--edges",
            "e.csv",
            "--label",
            "team",
            "--method",
            "gcn",
            "--out",
            "o.csv",
        )[0]
        == 0
    )
    found = pd.read_csv("o.csv", dtype=str, keep_default_na=False)
    assert found.columns.tolist() == ["id", "label", "confidence", "known"]
    assert (found["id"].tolist(), "".join(found["label"])) == (IDS, "xxyy" * 3)


def test_a_nodes_key_is_the_start_of_its_ids_md5():
    with workspace() as space:
        data = read_input(
            space, {"id": IDS, "team": ["x", "y"] * 6}, None, None, ReadOptions(label="team")
        )
    assert data.id_hashes.tolist() == [
        int.from_bytes(hashlib.md5(it.encode()).digest()[:4], "little") for it in IDS
    ]


@pytest.mark.parametrize("kind", [int, float])
def test_numeric_ids_in_parquet_match_a_csv(write, kind):
    pd.DataFrame(
        {"id": np.array([3, 10, 42, 90000], kind), "team": ["x", None, "y", None]}
    ).to_parquet("n.parquet")
    found = classify("n.parquet", write("e.csv", "3,10\n42,90000\n"), "team").table
    assert (found["id"].tolist(), "".join(found["label"])) == (["3", "10", "42", "90000"], "xxyy")


def test_repeated_ids(people):
    nodes, edges, _ = people
    result = classify(pd.concat([nodes[:50], nodes[10:]]), edges, "team")
    pd.testing.assert_frame_equal(result.table, classify(nodes, edges, "team").table)
    assert "merged 40 rows" in str(result.summary)
    with pytest.raises(InputError, match="the id 'p7' is on several rows that differ"):
        classify(pd.concat([nodes, nodes[7:8].assign(height=9)]), edges, "team")


def test_nodes_that_only_edges_name_follow_the_table(people):
    nodes, edges, truth = people
    listed = nodes.dropna()[["id", "team"]]
    result = classify(listed, edges, "team")
    assert result.table["id"].tolist()[: len(listed)] == listed["id"].tolist()
    assert f"added {len(result.table) - len(listed)} nodes" in str(result.summary)
    assert (
        np.mean(
            [
                truth[int(node[1:])] == label
                for node, label in result.table[["id", "label"]].to_numpy()
            ]
        )
        > 0.8
    )


def test_edges_that_match_nothing(people):
    nodes, edges, _ = people
    with pytest.raises(InputError, match=r"match almost no node.*'p0'.*pass --id 'handle'"):
        classify(nodes.rename(columns={"id": "handle"}).assign(id=range(120)), edges, "team")
    with pytest.raises(InputError, match=r"'P0'.*letter case"):
        classify(nodes, edges.map(str.upper), "team")


@pytest.mark.parametrize("method", ["ogc", "gcn"])
def test_repeats_reversals_and_loops_change_nothing(people, method):
    nodes, edges, _ = people
    back, loops = edges.set_axis(["target", "source"], axis=1), edges.assign(target=edges["source"])
    result = classify(
        nodes, pd.concat([edges, edges[:9], back[::2], loops[:5]]), "team", method=method
    )
    pd.testing.assert_frame_equal(result.table, classify(nodes, edges, "team", method=method).table)
    assert all(word in str(result.summary) for word in ("5 self-loops", "repeated edges"))


def test_the_greatest_weight_counts_whatever_its_unit(people):
    nodes, edges, _ = people
    edges = edges.assign(weight=np.random.default_rng(0).integers(1, 9, len(edges)))
    expected = classify(nodes, edges, "team").table
    again = pd.concat([edges.assign(weight=1), edges]).eval("weight = weight / 1024")
    pd.testing.assert_frame_equal(classify(nodes, again, "team").table, expected)
    assert not classify(nodes, edges, "team", weight="none").table.equals(expected)


@pytest.mark.parametrize("weight", ["-1", "NaN", "inf", "", "heavy"])
def test_bad_weights_name_their_row(write, weight):
    with pytest.raises(InputError, match=r"e.csv, data row 2 \('b', 'c'.*the weight"):
        classify(
            {"id": list("abc"), "team": ["x", None, "y"]},
            write("e.csv", f"from,to,weight\na,b,1\nb,c,{weight}\n"),
            "team",
        )


def test_an_edge_with_one_end(write):
    with pytest.raises(InputError, match=r"data row 2.*one end"):
        classify(
            {"id": list("abc"), "team": ["x", None, "y"]},
            write("e.csv", "from,to\na,b\nb,\n"),
            "team",
        )


@pytest.mark.parametrize("method", ["auto", "ogc", "gcn", "linear", "propagation"])
def test_no_evidence_gives_the_class_prior(write, method):
    nodes = {"id": list("abcdefgh"), "team": ["x", "x", "x", "y", None, None, None, None]}
    for edges in ({"from": ["d", "f"], "to": ["e", "g"]}, write("e.csv", "from,to\n"), None):
        found = classify(nodes, edges, "team", method=method).table[5:]
        assert (found["label"].tolist(), found["confidence"].tolist()) == (["x"] * 3, [0.75] * 3)


def test_no_edges_leaves_the_features(people):
    nodes, _, truth = people
    result = classify(nodes, None, "team")
    assert (result.table["label"] == truth).mean() > 0.5
    assert "no edges" in str(result.summary)


def test_a_hub_joined_to_every_node():
    ids = np.arange(150_000)  # a step that squared the hub's degree would need 90 GB
    nodes = {"id": ids, "x": ids % 2, "team": np.where(ids < 40, ids % 2, np.nan)}
    found = classify(
        nodes, {"from": 0 * ids + 99, "to": ids}, "team", settings={"epochs": 50}, method="gcn"
    ).table
    assert (found["label"].astype(int) == ids % 2).mean() > 0.99


@pytest.mark.parametrize("kinds", [("int32", "int32"), ("uint64", "int8")])
def test_whole_number_ends_match_their_own_digits_only(kinds):
    nodes = {"id": ["7", "007", "7.0", "8", "1e1", "x"], "team": ["a", "b", "b", None, "b", None]}
    edges = pd.DataFrame({"src": [7, 10], "dst": [8, 8]}).astype(
        dict(zip(("src", "dst"), kinds, strict=True))
    )
    found, expected = (
        classify(nodes, it, "team", method="propagation") for it in (edges, edges.astype(str))
    )
    pd.testing.assert_frame_equal(found.table, expected.table)
    assert found.table["id"].tolist() == [*nodes["id"], "10"]
    assert found.table["label"][3] == "a"
