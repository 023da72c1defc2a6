"""Times a warm `fit` against the yardstick, at equal settings and iterations.

python benchmarks/fit.py suite --data-dir DIR    six public graphs, with few and many labels
python benchmarks/fit.py resnet --data-dir DIR   two graphs with few columns, and many labels
python benchmarks/fit.py million                 1M nodes, 10M edges, dense and sparse columns
"""

import argparse
import pickle
import statistics
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from measure import estimator, header, isolated, print_machine, row, timed

GRAPHS = ("cora", "citeseer", "pubmed", "photo", "coauthor_cs", "facebook")


def ours(path, method, y, steps):
    adjacency, features = pickle.loads(path.read_bytes())

    def fit(steps):
        settings = {"max_iter": steps, "tolerance": 0} if method == "ogc" else {"epochs": steps}
        return estimator(method, **settings).fit(features, y, graph=adjacency)

    fit(2)
    seconds, model = timed(lambda: fit(steps))
    return seconds, model.transduction_, model.steps_[-1][0] if method == "ogc" else None


def theirs(path, method, y, steps, step):
    import torch
    import yardstick

    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    torch.set_flush_denormal(True)  # or OGC's fading values would slow it unfairly
    adjacency, features = pickle.loads(path.read_bytes())

    def fit(steps):
        if method == "ogc":
            return yardstick.ogc(adjacency, features, y, steps, step)
        return getattr(yardstick, method)(adjacency, features, y, epochs=steps)

    fit(2)
    seconds, scores = timed(lambda: fit(steps))
    return seconds, scores.argmax(1)


def compare(name, path, truth, known, method, steps, against=True):
    y = np.where(known, truth, -1)

    def cells(seconds, predicted, peak):
        return f"{seconds:.3f}", f"{peak:.2f}", f"{100 * (predicted == truth)[~known].mean():.1f}"

    (seconds, predicted, step), peak = isolated(ours, path, method, y, steps)
    mine, other, ratio = cells(seconds, predicted, peak), ("-",) * 3, None
    if against:
        (slower, predicted), peak = isolated(theirs, path, method, y, steps, step)
        other, ratio = cells(slower, predicted, peak), slower / seconds
    pairs = (" / ".join(pair) for pair in zip(mine, other, strict=True))
    row(name, f"{known.sum():,}", method.upper(), f"{ratio:.1f}×" if ratio else "-", *pairs)
    return ratio


def suite(path, options):
    from sklearn.preprocessing import normalize

    from nodelabel.datasets import npz

    ratios = defaultdict(list)
    for name in GRAPHS:
        data = npz.read(next(options.data_dir.rglob(f"{name}.npz")))
        matrices = sp.csr_matrix(data.adjacency), sp.csr_matrix(normalize(data.features, "l1"))
        path.write_bytes(pickle.dumps(matrices))
        for split in ("few", "many"):
            for method, steps in (("gcn", options.epochs), ("ogc", options.iterations)):
                ratio = compare(name, path, data.labels, data.split(split).train, method, steps)
                ratios[method, split].append(ratio)
    print()
    for (method, split), found in ratios.items():
        print(
            f"{method.upper()}, {split} labels: geometric mean "
            f"{statistics.geometric_mean(found):.1f}×, least {min(found):.1f}×"
        )


def resnet(path, options):
    from nodelabel.datasets import npz

    for name in ("minesweeper", "tolokers"):
        data = npz.read(next(options.data_dir.rglob(f"{name}.npz")))
        features = sp.csr_matrix(data.features).toarray()
        path.write_bytes(pickle.dumps((sp.csr_matrix(data.adjacency), features)))
        compare(name, path, data.labels, data.split("many").train, "resnet", options.epochs)


def million(path, options):
    from yardstick import synthetic

    draws = np.random.default_rng(0).random(10**6)
    for name, columns, words in (("128 dense", 128, 0), ("50,000 sparse", 50_000, 20)):
        *matrices, truth = synthetic(10**6, 10**7, columns, 8, words)
        path.write_bytes(pickle.dumps(matrices))
        for share in (0.001, 0.5):
            # With sparse columns, the yardstick's OGC would need 200 GB.
            compare(name, path, truth, draws < share, "ogc", options.iterations, against=not words)
            if not words:
                compare(name, path, truth, draws < share, "gcn", options.epochs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", choices=("suite", "resnet", "million"))
    parser.add_argument("--data-dir", type=Path, default=Path())
    parser.add_argument("--epochs", type=int, default=200)
    parser.add_argument("--iterations", type=int, default=22)
    options = parser.parse_args()
    print_machine()
    print("Each pair is nodelabel / yardstick.\n")
    header("Graph", "Labels", "Method", "Ratio", "Seconds", "Peak GB", "Accuracy %")
    with tempfile.TemporaryDirectory() as folder:
        cases = {"suite": suite, "resnet": resnet, "million": million}
        cases[options.cases](Path(folder, "graph"), options)
