"""One graph gives one result, in whatever layout, row order and format it is written."""

import json
from functools import cache
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from graphs import planted

from nodelabel import classify

SIZE, CASES = 60, 48
FEATURES, GRAPH, Y, _ = planted(SIZE, known=0.35)
PAIRS = np.array([pair for pair in zip(*GRAPH.nonzero(), strict=True) if pair[0] != pair[1]])
NODES = pd.DataFrame(
    {
        "id": range(SIZE),
        "height": 1.25 + FEATURES[:, ::3].sum(1) / 8,
        "team": [None if code < 0 else ["red", "green", "blue"][code] for code in Y],
    }
)


def pick(random, choices):
    return choices[random.integers(len(choices))]


def shuffled(random, frame):
    return frame.iloc[random.permutation(len(frame))].reset_index(drop=True)


def saved(random, frame, stem, header_is_optional=False):
    """The table in one of the formats, as a path or a frame."""
    kind = pick(random, ["frame", "csv", "tsv.gz", "semicolons", "parquet", "xlsx", "jsonl"])
    path, header = f"{stem}.{kind}", not header_is_optional or bool(random.integers(2))
    if kind == "frame":
        return frame
    if kind == "parquet":
        frame.to_parquet(path)
    elif kind == "xlsx":
        frame.to_excel(path, index=False, header=header)
    elif kind == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        marks = {"csv": ",.", "tsv.gz": "\t.", "semicolons": ";,"}[kind]
        frame.to_csv(path, index=False, header=header, sep=marks[0], decimal=marks[1])
    return path


def edge_rows(random, edges):
    """With other names, among other columns, in one or two files."""
    names = pick(random, [("source", "target"), ("sender", "receiver"), ("left", "right")])
    edges = edges.set_axis(names, axis=1)
    if random.integers(2):
        edges = edges.sort_values(list(names))
    if random.integers(2):
        edges = edges.astype({names[1]: float})
    others = {
        "n": np.arange(len(edges)),
        "verb": "knows",
        "at": 1_600_000_000 + random.integers(10**7, size=len(edges)),
        "liked": random.integers(1, 6, len(edges)),
    }
    for name in random.permutation(list(others))[: random.integers(4)]:
        # Numbers after the two ends would be weights, where there is no header.
        edges.insert(0 if name == "n" else random.integers(2), str(name), others[name])
    parts = pick(random, [[edges], [edges[::2], edges[1::2]]])
    return [saved(random, part, f"e{at}", header_is_optional=True) for at, part in enumerate(parts)]


def dense(edges):
    matrix = np.zeros((SIZE, SIZE), int)
    matrix[edges["source"], edges["target"]] = 1
    return matrix


def named_matrix(random, edges):
    order = random.permutation(SIZE)
    matrix = pd.DataFrame(dense(edges)).iloc[order, order].rename(columns=str)
    return saved(random, matrix.rename_axis("node").reset_index(), "matrix")


def bare_matrix(random, edges):
    matrix = dense(edges)
    np.savetxt("bare.txt", matrix, fmt="%d")
    scipy.io.savemat("bare.mat", {"network": sp.csc_array(matrix)})
    scipy.io.mmwrite("bare.mtx", sp.coo_array(matrix))
    return pick(random, [matrix, sp.csr_array(matrix), "bare.txt", "bare.mat", "bare.mtx"])


def every_pair(random, edges):
    sources, targets = np.indices((SIZE, SIZE)).reshape(2, -1)
    pairs = pd.DataFrame({"i": sources, "j": targets, "met": dense(edges).ravel()})
    return saved(random, shuffled(random, pairs), "pairs")


def long_rows(random, edges):
    edges.T.to_csv("rows.csv", header=False, index=False)
    return pick(random, ["rows.csv", edges.to_numpy().T])


def neighbour_cells(random, edges):
    separator = pick(random, ["|", " ", ", "])
    lists = edges.astype(str).groupby("source", sort=False)["target"].agg(separator.join)
    return saved(random, lists.rename_axis("node").rename("neighbours").reset_index(), "lists")


def graph_file(random, edges):
    graph = nx.DiGraph(edges.astype(str).to_numpy().tolist())
    writers = {
        "graphml": nx.write_graphml,
        "gexf": nx.write_gexf,
        "gml": nx.write_gml,
        "net": nx.write_pajek,
        "adjlist": nx.write_adjlist,
        "json": lambda graph, path: Path(path).write_text(json.dumps(nx.node_link_data(graph))),
        "sif": lambda graph, path: Path(path).write_text(
            "".join(f"{a} pp {b}\n" for a, b in graph.edges)
        ),
    }
    suffix = pick(random, list(writers))
    writers[suffix](graph, f"graph.{suffix}")
    return f"graph.{suffix}"


def node_files(random):
    """The arguments for the nodes and labels: whole, stacked, joined, or with the labels apart."""
    nodes = shuffled(random, NODES)[random.permutation(NODES.columns)]
    labels = shuffled(random, NODES[["id", "team"]].dropna())
    match random.integers(4):
        case 0:
            return {"nodes": saved(random, nodes.fillna(pick(random, ["", "NA", "?"])), "n")}
        case 1:
            parts = nodes[:25], nodes[25:].iloc[:, ::-1]
        case 2:
            parts = nodes.drop(columns="team"), labels
        case _:
            return {
                "nodes": saved(random, nodes.drop(columns="team"), "n"),
                "labels": saved(random, labels, "l", header_is_optional=True),
            }
    return {"nodes": [saved(random, part, f"n{at}") for at, part in enumerate(parts)]}


def outcome(**inputs):
    result = classify(label="team", method="gcn", settings={"epochs": 20}, estimate=False, **inputs)
    return result.table.sort_values("id", ignore_index=True), result.summary["edges"]


@cache
def expected():
    return outcome(nodes=NODES, edges=pd.DataFrame(PAIRS, columns=["source", "target"]))


LAYOUTS = (
    *(edge_rows, edge_rows, graph_file),
    *(named_matrix, bare_matrix, every_pair, long_rows, neighbour_cells),
)


@pytest.mark.parametrize("seed", range(CASES))
def test_one_graph_gives_one_result(here, seed):
    random = np.random.default_rng(seed)
    edges = shuffled(random, pd.DataFrame(PAIRS, columns=["source", "target"]))
    table, count = outcome(edges=LAYOUTS[seed % len(LAYOUTS)](random, edges), **node_files(random))
    assert count == expected()[1] == len(PAIRS)
    pd.testing.assert_frame_equal(table, expected()[0], atol=2e-4)
