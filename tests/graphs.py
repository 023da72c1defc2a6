"""Seeded graphs and dense reference formulas that the tests share."""

import pickle
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

FIXTURES = Path(__file__).parent / "fixtures"


def planted(nodes=300, classes=3, columns=60, degree=6, known=0.2, seed=0, purity=0.85):
    """Word counts, a directed graph whose neighbours tend to agree, known labels and the truth."""
    random = np.random.default_rng(seed)
    truth = np.arange(nodes) % classes
    sources, targets = random.integers(nodes, size=(2, nodes * degree // 2))
    alike = (targets - targets % classes + truth[sources]) % (nodes - nodes % classes)
    targets = np.where(random.random(len(sources)) < purity, alike, targets)
    graph = sp.csr_array((np.ones(len(sources), bool), (sources, targets)), (nodes, nodes))
    rates = np.where(np.arange(columns) % classes == truth[:, None], 0.25, 0.08)
    features = sp.csr_array(random.poisson(rates).astype(np.float32))
    given = (random.random(nodes) < known) | (np.arange(nodes) < classes)
    return features, graph.astype(np.float32), np.where(given, truth, -1), truth


def renormalised(graph):
    adjacency = np.maximum(graph.toarray(), graph.toarray().T).astype(float)
    np.fill_diagonal(adjacency, 1)
    scale = adjacency.sum(1) ** -0.5
    return scale[:, None] * adjacency * scale


def row_scaled(features):
    dense = features.toarray().astype(float)
    return dense / np.maximum(dense.sum(1, keepdims=True), 1e-30)


def softmax(scores):
    powers = np.exp(scores - scores.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


def kept(keys, columns, dropout):
    """The dropout mask, transcribed from the rule in `nodelabel.support.hashing`."""
    row = (keys.astype(np.uint64) ^ dropout.salt) * 0x7FEB352D
    x = (row[:, None] + np.arange(columns, dtype=np.uint64) * 0x9E3779B1) % 2**32
    return (x ^ (x >> 15)) * 0x846CA68B % 2**32 >= dropout.threshold


def write_planetoid(folder, name):
    """Planetoid's layout, with test rows shuffled and, as in CiteSeer, one of them missing."""
    features, graph, _, truth = planted(700)
    hot = np.eye(3)[truth]
    test = np.random.default_rng(0).permutation(np.setdiff1d(np.arange(600, 700), [650]))
    parts = {
        "y": hot[:30],
        "allx": sp.csr_matrix(features[:600]),
        "ally": hot[:600],
        "tx": sp.csr_matrix(features[test]),
        "ty": hot[test],
        "graph": defaultdict(list, enumerate(graph.tolil().rows.tolist())),
    }
    for part, value in parts.items():
        (folder / f"ind.{name}.{part}").write_bytes(pickle.dumps(value, protocol=3))
    (folder / f"ind.{name}.test.index").write_text("\n".join(map(str, test)))


def community_edges(truth, random, degree=8, purity=0.9):
    """An edge frame in which this share of edges stays within a class, of whatever size."""
    order, sizes = np.argsort(truth, kind="stable"), np.bincount(truth)
    sources = np.repeat(np.arange(len(truth)), degree // 2)
    alike = order[
        (np.cumsum(sizes) - sizes)[truth[sources]] + random.integers(sizes[truth[sources]])
    ]
    anywhere = random.integers(len(truth), size=len(sources))
    targets = np.where(random.random(len(sources)) < purity, alike, anywhere)
    return pd.DataFrame({"source": sources, "target": targets})


def node_frame(truth, known, **columns):
    """Ids that are row numbers, and a `team` that is the class's number where it is known."""
    teams = pd.array(np.where(known, truth, None), "Int64")
    return pd.DataFrame({"id": range(len(truth)), "team": teams, **columns})


def people_frames():
    """A node frame with mixed columns, an edge frame, and every node's true team."""
    features, graph, y, truth = planted(120, known=0.3)
    teams, dense = ["red", "green", "blue"], features.toarray()
    nodes = pd.DataFrame(
        {
            "id": [f"p{i}" for i in range(120)],
            "height": 1.5 + 0.125 * dense[:, ::3].sum(1),
            "city": [["Oslo", "Lima", "New York"][int(n) % 3] for n in dense[:, 1::3].sum(1)],
            "team": [teams[code] if code >= 0 else None for code in y],
        }
    )
    pairs = [(f"p{a}", f"p{b}") for a, b in zip(*graph.nonzero(), strict=True) if a != b]
    return nodes, pd.DataFrame(pairs, columns=["source", "target"]), [teams[c] for c in truth]
