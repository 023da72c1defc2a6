"""Times and checks Keras's back ends, on whatever device they find.

python benchmarks/engines.py cora --data-dir DIR     parity, accuracy, and K3-Node's dense way
python benchmarks/engines.py suite --data-dir DIR    pubmed and coauthor_cs against the yardstick
python benchmarks/engines.py million                 1M nodes, beside the yardstick and PyG

With a GPU, the yardstick and PyTorch Geometric run on it too, and every fit includes its copies.
"""

import argparse
import pickle
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from measure import header, isolated, print_machine, row, timed

BACKENDS = ("torch", "jax", "tensorflow")


def estimator(engine, method, steps):
    import nodelabel

    if method == "ogc":
        return nodelabel.OGC(max_iter=steps, tolerance=0, engine=engine)
    return getattr(nodelabel, method.upper())(epochs=steps, engine=engine)


def dense_way(engine, data, iterations):
    """OGC as K3-Node 1.0.0 runs it: the lazy adjacency is a dense tensor in `keras.ops`."""
    from keras import ops

    from nodelabel.core.graph import Graph

    size, known = len(data.labels), np.flatnonzero(data.split("public").train)
    lazy = 0.1 * Graph.of(data.adjacency, size).normalised + 0.9 * sp.eye_array(size)
    features = data.features / data.features.sum(1)[:, None]
    lazy, state = (ops.array(matrix.toarray(), "float32") for matrix in (lazy, features))
    target = ops.one_hot(data.labels[known], int(data.labels.max()) + 1)
    weights = ops.zeros((state.shape[1], target.shape[1]))
    for index in range(iterations):
        rows = ops.take(state, known, 0)
        weights -= ops.transpose(rows) @ (rows @ weights - target)
        change = -0.002 * 0.9**index * (rows @ weights - target) @ ops.transpose(weights)
        state = ops.scatter_update(lazy @ state, known[:, None], change, reduction="add")
        predicted = ops.convert_to_numpy(ops.argmax(state @ weights, 1))
    return predicted


def cora_row(engine, data_dir):
    from nodelabel.datasets import load_dataset
    from nodelabel.engines import create_engine
    from nodelabel.workflows.evaluate import evaluate

    device, data = create_engine(engine).device, load_dataset("cora", data_dir)
    train, held, _ = data.split("public")
    y, gaps = np.where(train | held, data.labels, -1), []
    given = data.features, y, data.adjacency, held
    first, _ = timed(lambda: estimator(engine, "ogc", 22).fit(*given), 0)
    warm, _ = timed(lambda: estimator(engine, "ogc", 22).fit(*given))
    dense_way(engine, data, 2)
    dense, _ = timed(lambda: dense_way(engine, data, 22), 5)
    for method in ("ogc", "gcn", "mlp"):
        ours, theirs = (
            estimator(name, method, 20).fit(*given).decision_function(given[0], given[2], y, held)
            for name in ("numba", engine)
        )
        gaps.append(np.abs(ours - theirs).max() / np.ptp(ours))
    accuracies = [
        " / ".join(
            f"{evaluate(graph, method, seeds=10, settings={'engine': engine})['accuracy']:.1f}"
            for graph in (load_dataset(name, data_dir) for name in ("cora", "citeseer", "pubmed"))
        )
        for method in ("ogc", "gcn")
    ]
    seconds = f"{warm:.2f} ({first:.1f})", f"{dense:.2f}", f"{dense / warm:.1f}×"
    return engine, device, f"{max(gaps):.0e}", *accuracies, *seconds


def cora(path, options):
    header(
        "Engine",
        "Device",
        "Greatest gap",
        "OGC %",
        "GCN %",
        "OGC s (first)",
        "Dense way s",
        "Ratio",
    )
    for engine in options.engines:
        row(*isolated(cora_row, engine, options.data_dir)[0])


def seconds_of(path, who, method, steps):
    """The median time of a warm fit, and its predictions."""
    adjacency, features, y, step = pickle.loads(path.read_bytes())
    if who in ("yardstick", "geometric"):
        import torch

        warnings.simplefilter("ignore")
        torch.set_flush_denormal(True)
        module = import_module(who)
        module.DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

        def fit(steps):
            if method == "gcn":
                return module.gcn(adjacency, features, y, epochs=steps).argmax(1)
            return module.ogc(adjacency, features, y, steps, step).argmax(1)
    else:

        def fit(steps):
            return estimator(who, method, steps).fit(features, y, adjacency).transduction_

    fit(steps if len(y) < 10**5 else 2)  # compiles
    return timed(lambda: fit(steps), 3)


def against_yardstick(name, path, matrices, truth, known, options, others):
    y = np.where(known, truth, -1)
    safe_step = estimator("numba", "ogc", 2).fit(matrices[1], y, matrices[0]).steps_[-1][0]
    path.write_bytes(pickle.dumps((*matrices, y, safe_step)))
    for method, steps in (("ogc", 22), ("gcn", options.epochs)):
        base = None
        for who in ("yardstick", *others, *options.engines):
            (seconds, predicted), peak = isolated(seconds_of, path, who, method, steps)
            base, right = base or seconds, 100 * (predicted == truth)[~known].mean()
            cells = f"{seconds:.2f}", f"{base / seconds:.1f}×", f"{peak:.1f}", f"{right:.1f}"
            row(name, f"{known.sum():,}", method.upper(), who, *cells)


def suite(path, options):
    from sklearn.preprocessing import normalize

    from nodelabel.datasets import load_dataset

    header("Graph", "Labels", "Method", "Engine", "Seconds", "Ratio", "Peak GB", "Accuracy %")
    for name in ("pubmed", "coauthor_cs"):
        data = load_dataset(name, options.data_dir)
        matrices = sp.csr_matrix(data.adjacency), sp.csr_matrix(normalize(data.features, "l1"))
        against_yardstick(name, path, matrices, data.labels, data.split("few").train, options, ())


def million(path, options):
    from yardstick import synthetic

    header("Graph", "Labels", "Method", "Engine", "Seconds", "Ratio", "Peak GB", "Accuracy %")
    *matrices, truth = synthetic(10**6, 10**7, 128, 8)
    known = np.random.default_rng(0).random(10**6) < 0.001
    against_yardstick("1M", path, matrices, truth, known, options, ["geometric"] * options.pyg)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", choices=("cora", "suite", "million"))
    parser.add_argument("--data-dir", type=Path, default=Path())
    parser.add_argument("--engines", nargs="+", default=BACKENDS)
    parser.add_argument("--epochs", type=int, default=200)
    parser.add_argument("--pyg", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        cases = {"cora": cora, "suite": suite, "million": million}
        cases[options.cases](Path(folder, "graph"), options)
