"""Times every method's warm `fit` on 100,000 nodes, varying one thing at a time.

python benchmarks/shapes.py [--only SHAPE ...] [--methods NAME ...]

The base has 1M edges, 64 dense columns, 8 classes and 1% of the nodes labelled. Networks run
20 epochs and OGC 22 iterations. Each cell has our seconds, and how many times as long the yardstick
takes; PyTorch Geometric stands in for it with three layers and for label propagation.
"""

import argparse
import pickle
import tempfile
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from measure import estimator, header, isolated, print_machine, row, timed

SIZE, EPOCHS, ITERATIONS = 100_000, 20, 22
SHAPES = {
    "base": {},
    "2 classes": {"classes": 2},
    "200 classes": {"classes": 200},
    "width 7": {"hidden": 7},
    "width 50": {"hidden": 50},
    "width 256": {"hidden": 256},
    "three layers": {"hidden": [16, 16]},
    "768 dense columns": {"columns": 768},
    "no features": {"columns": 0},
    "weighted edges": {"weighted": True},
    "a hub on every node": {"hub": True},
    "64-bit values and indices": {"wide": True},
    "90% labelled": {"share": 0.9},
}
METHODS = ("gcn", "mlp", "ogc", "propagation", "linear", "auto")


def problem(classes=8, columns=64, weighted=False, hub=False, wide=False, share=0.01, hidden=None):
    from yardstick import synthetic

    graph, features, truth = synthetic(SIZE, 10 * SIZE, columns or 1, classes, seed=1)
    random = np.random.default_rng(0)
    if weighted:
        graph.data = random.lognormal(size=graph.nnz).astype(np.float32)
    if hub:
        ends = np.zeros(SIZE - 1, int), np.arange(1, SIZE)
        graph = graph.maximum(sp.csr_matrix((np.ones(SIZE - 1, np.float32), ends), graph.shape))
    graph = graph.maximum(graph.T).tocsr()
    if wide:
        graph, features = sp.csr_array(graph, dtype=np.float64), features.astype(np.float64)
        graph.indices, graph.indptr = graph.indices.astype(np.int64), graph.indptr.astype(np.int64)
    return graph, features if columns else None, np.where(random.random(SIZE) < share, truth, -1)


def ours(path, methods, hidden):
    graph, features, y = pickle.loads(path.read_bytes())
    network, found, step = {"hidden": hidden, "epochs": EPOCHS}, {}, 0.5
    settings = {"gcn": network, "mlp": network, "ogc": {"max_iter": ITERATIONS, "tolerance": 0}}
    for method in methods:
        model, part = estimator(method, **settings.get(method, {})), slice(3000)
        model.fit(None if features is None else features[part], y[part], graph[part, part])
        found[method], _ = timed(lambda model=model: model.fit(features, y, graph), 1)
        step = model.steps_[-1][0] if method == "ogc" else step
    return found, step


def theirs(path, methods, hidden, step):
    import geometric
    import torch
    import yardstick

    warnings.simplefilter("ignore")
    torch.set_flush_denormal(True)
    graph, features, y = pickle.loads(path.read_bytes())
    graph, identity = sp.csr_matrix(graph, dtype=np.float32), sp.eye(SIZE, dtype=np.float32).tocsr()
    rows = identity if features is None else features.astype(np.float32)
    network = geometric.gcn if isinstance(hidden, list) else yardstick.gcn
    jobs = {
        "gcn": lambda steps=EPOCHS: network(graph, rows, y, hidden, steps),
        "mlp": lambda steps=EPOCHS: network(sp.csr_matrix(graph.shape), rows, y, hidden, steps),
        "propagation": lambda steps=30: geometric.propagation(graph, y, steps),
    }
    if features is not None:  # without them, its matrix would take 40 GB
        jobs["ogc"] = lambda steps=ITERATIONS: yardstick.ogc(graph, rows, y, steps, step)
    return {name: (jobs[name](1), timed(jobs[name], 1))[1][0] for name in methods if name in jobs}


def product_row(width):
    """The sparse product on a million nodes, beside the speed at which the machine reads memory."""
    from concurrent.futures import ThreadPoolExecutor

    from yardstick import synthetic

    from nodelabel.core.graph import Graph
    from nodelabel.engines import create_engine
    from nodelabel.kernels.threads import thread_count

    matrix, engine = (
        Graph.of(synthetic(10**6, 10**7, 1, 8)[0], 10**6).normalised,
        create_engine("numba"),
    )
    operator, rows = engine.operator(matrix), engine.rows(np.ones((10**6, width), np.float32))
    engine.propagate(operator, rows)
    seconds, _ = timed(lambda: engine.propagate(operator, rows))
    moved = matrix.nnz * (8 + max(4 * width, 64)) + 4 * width * 10**6  # in whole cache lines
    with ThreadPoolExecutor(count := thread_count()) as pool:
        arrays = np.ones((count, 2**28), np.uint8)
        streaming, _ = timed(lambda: list(pool.map(np.max, arrays)))
    speeds = moved / seconds / 1e9, arrays.nbytes / streaming / 1e9
    return width, f"{1e3 * seconds:.0f}", *(f"{speed:.0f}" for speed in speeds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "--only", nargs="+", choices=[*SHAPES, "product"], default=[*SHAPES, "product"]
    )
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    options = parser.parse_args()
    print_machine()
    header("Shape", *options.methods, "Peak GB")
    with tempfile.TemporaryDirectory() as folder:
        for name in filter(SHAPES.__contains__, options.only):
            (path := Path(folder, "graph")).write_bytes(pickle.dumps(problem(**SHAPES[name])))
            hidden = SHAPES[name].get("hidden", 16)
            methods = [
                method for method in options.methods if hidden == 16 or method in ("gcn", "mlp")
            ]
            (mine, step), peak = isolated(ours, path, methods, hidden)
            other, _ = isolated(theirs, path, methods, hidden, step)
            cells = {method: f"{mine[method]:.2f}" for method in mine}
            cells |= {
                method: f"{cells[method]} ({other[method] / mine[method]:.1f}×)" for method in other
            }
            row(name, *(cells.get(method, "") for method in options.methods), f"{peak:.1f}")
    if "product" in options.only:
        print()
        header("Width", "Sparse product, ms", "GB/s", "Streaming, GB/s")
        for width in (8, 128):
            row(*isolated(product_row, width)[0])
