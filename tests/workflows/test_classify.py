"""`classify` on unusual graphs and labels."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from processes import python

from nodelabel import classify


@pytest.mark.parametrize("method", ["auto", "ogc", "gcn", "linear", "propagation"])
def test_no_evidence_gives_the_class_prior(write, method):
    nodes = {"id": list("abcdefgh"), "team": ["x", "x", "x", "y", None, None, None, None]}
    for edges in ({"from": ["d", "f"], "to": ["e", "g"]}, write("e.csv", "from,to\n"), None):
        found = classify(nodes, edges, "team", method=method).table[5:]
        assert (found["label"].tolist(), found["confidence"].tolist()) == (["x"] * 3, [0.75] * 3)


@pytest.mark.usefixtures("few_folds")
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


def test_every_node_labelled(people):
    nodes, edges, truth = people
    result = classify(nodes.assign(team=truth), edges, "team")
    assert result.table["label"].tolist() == truth
    assert "nothing was left to predict" in str(result.summary)
    assert result.summary["estimate"]["accuracy"] > 0.85


@pytest.mark.parametrize("method", ["auto", "gcn"])
def test_one_label_a_class(people, method):
    nodes, edges, truth = people
    result = classify(
        nodes.assign(team=truth[:3] + [None] * 117), edges, "team", method=method, coverage=0.9
    )
    assert (result.table["label"] == truth).mean() > 0.5
    assert "accuracy cannot be estimated" in str(result.summary)
    assert result.table["plausible"][3:].str.count(r"\|").eq(2).all()


@pytest.mark.parametrize("method", ["auto", "ogc", "gcn"])
def test_balance_finds_a_rare_class(method):
    rare = np.arange(8020) % 401 == 0
    x = np.random.default_rng(0).standard_normal(8020) + 2 * rare
    nodes = {"id": range(8020), "x": x, "team": np.where(np.arange(8020) < 4010, rare, np.nan)}

    recalls = []
    for balance in (False, True):
        result = classify(nodes, None, "team", method=method, balance=balance)
        found = (result.table["label"] == "1")[4010:][rare[4010:]].mean()
        recalls.append((found, result.summary["classes"][1]["recall"]))
    assert max(recalls[0]) <= 0.2
    assert min(recalls[1]) >= 0.6


def test_edges_alone():
    nodes = {"id": range(12), "team": ["x", *[None] * 10, "y"]}
    for method in ("auto", "ogc", "gcn"):
        found = classify(
            nodes, nx.to_pandas_edgelist(nx.barbell_graph(6, 0)), "team", method=method
        )
        assert "".join(found.table["label"]) == "xxxxxxyyyyyy"


def test_wide_sparse_input_stays_within_2_gb(here, fast):
    """Dense, the features of even the smaller graph would take 3.2 GB."""
    size, random = 40_000 if fast else 200_000, np.random.default_rng(0)
    rows = np.repeat(np.arange(size), 10)
    matrices = {
        "attr": sp.csr_array((np.ones(len(rows)), (rows, random.integers(20_000, size=len(rows))))),
        "adj": sp.csr_array((np.ones(size), (np.arange(size), random.permutation(size)))),
    }
    parts = {
        f"{n}_{p}": getattr(m, p)
        for n, m in matrices.items()
        for p in ("data", "indices", "indptr", "shape")
    }
    np.savez("wide.npz", labels=np.where(np.arange(size) < 900, np.arange(size) % 3, -1), **parts)
    code = """
import re, nodelabel, nodelabel.core.folds
nodelabel.core.folds.ENOUGH_HELD_OUT = 1  # one fold
print(len(nodelabel.classify("wide.npz").table))
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    labelled, peak_kb = python(code)
    assert int(labelled) == size
    assert int(peak_kb) < 2_000_000


@pytest.mark.parametrize("method", ["auto", "gcn", "ogc"])
@pytest.mark.usefixtures("few_folds", "quick_maps")
def test_a_report_does_not_change_the_predictions(here, people, method):
    nodes, edges = people[0].drop(columns="city"), people[1]
    tables = (
        classify(nodes, edges, "team", method=method, report=path).table
        for path in (None, "r.html")
    )
    pd.testing.assert_frame_equal(*tables, check_exact=True)
