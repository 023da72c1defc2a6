"""Labels a synthetic graph of the size of ogbn-products from Parquet, beside SIGN in PyTorch.

The graph has 25 edges a node, of which a fifth stay within a class; 100 columns; 47 classes; and
8% of its nodes labelled. SIGN computes two hops once, trains a perceptron, and makes no estimate.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from measure import header, isolated, print_machine, row

CLASSES = 47


def write(folder, nodes):
    random, edges = np.random.default_rng(0), 25 * nodes
    order, labels = random.permutation(nodes).astype("i4"), np.empty(nodes, int)
    labels[order] = np.arange(nodes) % CLASSES
    source, target = (
        random.integers(nodes, size=edges),
        (nodes * random.random(edges) ** 2).astype(int),
    )
    alike = (target - target % CLASSES + source % CLASSES) % (nodes - nodes % CLASSES)
    target = np.where(random.random(edges) < 0.2, alike, target)
    pd.DataFrame({"source": order[source], "target": order[target]}).to_parquet(
        folder / "edges.parquet"
    )
    features = 0.15 * random.standard_normal((CLASSES, 100), "f")[labels] + random.standard_normal(
        (nodes, 100), "f"
    )
    table = pd.DataFrame(features).add_prefix("x")
    table.insert(0, "id", np.arange(nodes))
    table["kind"] = pd.Series(labels, dtype="Int64").where(random.random(nodes) < 0.08)
    table.to_parquet(folder / "nodes.parquet")
    return labels, table["kind"].isna().to_numpy()


def sign(folder):
    import torch

    start = time.perf_counter()
    table, edges = (
        pd.read_parquet(folder / "nodes.parquet"),
        pd.read_parquet(folder / "edges.parquet"),
    )
    ids, size = pd.Index(table.id), len(table)
    matrix = sp.csr_matrix(
        (np.ones(len(edges), "f"), (ids.get_indexer(edges.source), ids.get_indexer(edges.target))),
        (size, size),
    )
    matrix = matrix + matrix.T
    matrix.data /= np.repeat(matrix.sum(1).A1, np.diff(matrix.indptr))
    mean = torch.sparse_csr_tensor(
        *map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data)), matrix.shape
    )
    hops = [torch.from_numpy(np.ascontiguousarray(table.filter(regex="^x")))]
    for _ in range(2):
        hops.append(mean @ hops[-1])
    X, known = (
        torch.cat([hop / hop[:10_000].std() for hop in hops], 1),
        np.flatnonzero(table.kind.notna()),
    )
    rows, y = X[known], torch.from_numpy(table.kind.iloc[known].to_numpy(int, copy=True))
    network = torch.nn.Sequential(
        torch.nn.Linear(300, 256),
        torch.nn.ReLU(),
        torch.nn.Dropout(0.5),
        torch.nn.Linear(256, CLASSES),
    )
    optimiser = torch.optim.Adam(network.parameters(), 0.003)
    for _ in range(10):
        for batch in torch.randperm(len(y)).split(4096):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network(rows[batch]), y[batch]).backward()
            optimiser.step()
    with torch.no_grad():
        said = torch.cat([network.eval()(part).argmax(1) for part in X.split(65_536)]).numpy()
    pd.DataFrame({"id": table.id, "label": said}).to_parquet(folder / "sign.parquet")
    return time.perf_counter() - start, said, None


def ours(folder, effort):
    start = time.perf_counter()
    from nodelabel import classify

    files = folder / "nodes.parquet", folder / "edges.parquet"
    result = classify(*files, "kind", effort=effort, out=folder / "labels.parquet")
    seconds, estimate = time.perf_counter() - start, result.summary["estimate"]["accuracy"]
    return seconds, result.table["label"].to_numpy(int), estimate


if __name__ == "__main__":
    print_machine()
    header("Nodes", "Labels", "Method", "Seconds", "Peak GB", "Accuracy", "Estimate")
    methods = {"nodelabel": (ours, "normal"), "low effort": (ours, "low"), "SIGN": (sign,)}
    for nodes in map(int, sys.argv[1:] or (245_000, 2_450_000)):
        with tempfile.TemporaryDirectory() as folder:
            (truth, unknown), _ = isolated(write, Path(folder), nodes)
            for name, (method, *settings) in methods.items():
                (seconds, said, estimate), peak = isolated(method, Path(folder), *settings)
                cells = f"{seconds:.0f}", f"{peak:.1f}", f"{(said == truth)[unknown].mean():.1%}"
                sizes = f"{nodes:,}", f"{(~unknown).sum():,}"
                row(*sizes, name, *cells, f"{estimate:.1%}" if estimate else "-")
