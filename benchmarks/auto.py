"""Times the automatic choice.

python benchmarks/auto.py suite --data-dir DIR    few labels, against five yardstick GCNs of
width 64
python benchmarks/auto.py million                 1M nodes and 10M edges, 1% labelled, and its
report
"""

import argparse
import pickle
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from measure import header, isolated, print_machine, row, timed


def suite(folder):
    import yardstick
    from sklearn.preprocessing import normalize

    from nodelabel import AutoClassifier
    from nodelabel.datasets import npz

    warnings.simplefilter("ignore")
    header("Graph", "Seconds", "Five yardstick fits", "Share")
    shares = []
    for path in sorted(folder.rglob("*.npz")):
        data = npz.read(path)
        y, graph = np.where(data.split("few").train, data.labels, -1), sp.csr_matrix(data.adjacency)
        rows = (
            sp.eye(len(y), dtype=np.float32)
            if data.features is None
            else normalize(data.features, "l1")
        )
        if not shares:
            AutoClassifier().fit(data.features, y, graph)
            yardstick.gcn(graph, sp.csr_matrix(rows), y, 64, 2)
        ours, _ = timed(lambda d=data, y=y: AutoClassifier().fit(d.features, y, d.adjacency), 0)
        theirs, _ = timed(lambda g=graph, x=rows, y=y: yardstick.gcn(g, sp.csr_matrix(x), y, 64), 0)
        shares.append(ours / (5 * theirs))
        row(path.stem, f"{ours:.1f}", f"{5 * theirs:.1f}", f"{shares[-1]:.2f}")
    print(f"\nGeometric mean of the share: {statistics.geometric_mean(shares):.2f}")


def fit_million(path):
    from nodelabel import AutoClassifier

    graph, features, truth = pickle.loads(path.read_bytes())
    y, start = np.where(np.arange(len(truth)) % 100 == 0, truth, -1), time.perf_counter()
    model = AutoClassifier().fit(features, y, graph)
    tried = [
        candidate["name"] for candidate in model.candidates_ if candidate["seconds"] is not None
    ]
    return time.perf_counter() - start, (model.transduction_ == truth)[y < 0].mean(), tried


def report_million(path):
    from types import SimpleNamespace

    from nodelabel import classify

    graph, features, truth = pickle.loads(path.read_bytes())
    known, report = np.arange(len(truth)) % 100 == 0, path.with_suffix(".html")
    edges = np.array(graph.nonzero())
    data = SimpleNamespace(
        x=features, y=truth, train_mask=known, edge_index=edges, num_nodes=len(truth)
    )
    return classify(data, report=report).summary["seconds"], report.stat().st_size / 1e6


def million(_):
    from yardstick import synthetic

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "graph")).write_bytes(pickle.dumps(synthetic(10**6, 10**7, 128, 8)))
        (seconds, accuracy, tried), peak = isolated(fit_million, path)
        print(
            f"fit: {seconds:.0f} s, {peak:.1f} GB, {accuracy:.1%} from 10,000 labels; tried {tried}"
        )
        (stages, size), _ = isolated(report_million, path)
        print(f"classify with a report of {size:.1f} MB, in seconds: {stages}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", choices=("suite", "million"))
    parser.add_argument("--data-dir", type=Path, default=Path())
    options = parser.parse_args()
    print_machine()
    {"suite": suite, "million": million}[options.cases](options.data_dir)
