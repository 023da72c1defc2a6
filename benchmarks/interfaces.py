"""Times every method through every interface, on graphs of several sizes.

python benchmarks/interfaces.py [--sizes N ...] [--jobs NAME ...]

Graphs have ten edges a node, 32 dense columns, 8 classes, text ids, and 1,000 labels (at most a
tenth of the nodes). All settings are the defaults. Commands are timed as whole processes on Parquet
files, and Python calls warm, on arrays or frames. Each cell is seconds / peak GB.
"""

import argparse
import contextlib
import io
import pickle
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import estimator, header, isolated, print_machine, row, timed

METHODS = ("gcn", "mlp", "ogc", "propagation", "linear", "auto")
JOBS = [f"{way} {method}" for method in METHODS for way in ("fit", "classify", "predict", "apply")]
JOBS += ["report gcn", "compare mlp,gcn,ogc"]
JOBS += [f"{engine} gcn" for engine in ("torch", "jax", "tensorflow", "spark")]


def write_graph(folder, size):
    import pandas as pd
    from yardstick import synthetic

    graph, features, truth = synthetic(size, 10 * size, 32, 8, seed=2)
    y = np.where(np.arange(size) < min(1000, size // 10), truth, -1)
    ids, edges = "user" + pd.RangeIndex(size).astype(str), graph.tocoo()
    nodes = pd.DataFrame(features).add_prefix("x")
    nodes.assign(id=ids, label=pd.Series(y).astype(str).where(y >= 0)).to_parquet(
        folder / "nodes.parquet"
    )
    once = edges.row < edges.col
    pd.DataFrame({"src": ids[edges.row[once]], "dst": ids[edges.col[once]]}).to_parquet(
        folder / "edges.parquet"
    )
    (folder / "arrays").write_bytes(pickle.dumps((features, y, graph)))


def python_call(way, method, folder, small):
    import pandas as pd

    import nodelabel

    def call(folder):
        if way == "fit":
            arrays = pickle.loads((folder / "arrays").read_bytes())
            return timed(lambda: estimator(method).fit(*arrays), 0)[0]
        frames = [pd.read_parquet(folder / f"{name}.parquet") for name in ("nodes", "edges")]
        return timed(lambda: nodelabel.classify(*frames, "label", method=method).table, 0)[0]

    call(small)
    return call(folder)


def command(way, method, folder):
    from nodelabel.cli import main

    files = f"--nodes {folder}/nodes.parquet --edges {folder}/edges.parquet"
    predict = f"predict {files} --label label --method {method} --out {folder}/out.csv"
    line = {
        "predict": f"{predict} --save {folder}/{method}",
        "apply": f"apply {folder}/{method} {files} --out {folder}/out.csv",
        "report": f"{predict} --report {folder}/report.html",
        "compare": f"compare {files} --label label --out {folder}/pictures",
    }.get(way, f"{predict} --no-estimate --engine {way}")
    with contextlib.redirect_stderr(said := io.StringIO()):
        assert main(line.split()) == 0, said.getvalue()


def cell(job, folder, small):
    way, method = job.split()
    if way in ("fit", "classify"):
        seconds, peak = isolated(python_call, way, method, folder, small)
    else:
        start, (_, peak) = time.perf_counter(), isolated(command, way, method, folder)
        seconds = time.perf_counter() - start
    return f"{seconds:.{2 if seconds < 10 else 0}f} / {peak:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[3000, 100_000, 1_000_000])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    options = parser.parse_args()
    print_machine()
    header("Job", *(f"{size:,} nodes" for size in options.sizes))
    with tempfile.TemporaryDirectory() as root:
        folders = {size: Path(root, str(size)) for size in (400, *options.sizes)}
        for size, folder in folders.items():
            folder.mkdir()
            isolated(write_graph, folder, size)
        for job in options.jobs:
            row(job, *(cell(job, folders[size], folders[400]) for size in options.sizes))
