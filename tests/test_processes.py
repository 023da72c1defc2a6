"""Threads, forks, imports and the kernel cache, each in a process of its own."""

import zipfile
from pathlib import Path

from processes import python

import nodelabel

FITS = """
import hashlib, multiprocessing, threading
from concurrent.futures import ThreadPoolExecutor
import scipy.optimize, threadpoolctl
from graphs import planted
from nodelabel import GCN, OGC, AutoClassifier
from nodelabel.core import folds
from nodelabel.kernels import threads
from nodelabel.kernels.threads import use_at_most

threads._STALL = float("inf")  # or on a busy machine the helpers would stand down
features, graph, y, _ = planted(12_000, columns=120, known=0.5)
folds.ENOUGH_HELD_OUT = 1  # one fold

def digest(_=None):
    models = [GCN(epochs=5), OGC(representation="factored", max_iter=5)]
    models += [OGC(representation="direct", max_iter=3)]
    scores = [model.fit(features, y, graph).label_distributions_ for model in models]
    part = features[:700], y[:700], graph[:700, :700]
    scores.append(AutoClassifier().fit(*part).label_distributions_)
    return hashlib.sha256(b"".join(array.tobytes() for array in scores)).hexdigest()

def blas_threads():
    pools = threadpoolctl.threadpool_info()
    return [pool["num_threads"] for pool in pools if pool["user_api"] == "blas"]

def start(thread, real=threading.Thread.start):
    started.append(thread.name)
    real(thread)

started, threading.Thread.start, before = [], start, blas_threads()
for count in (1, 2, 5):
    for helper in list(threads._team.helpers):
        helper.join()
    use_at_most(count)
    started.clear()
    print(digest(), flush=True)
    assert started.count("nodelabel") >= count - 1, "the kernels did run on so many threads"
use_at_most(2)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(digest))
with ThreadPoolExecutor(3) as pool:
    print(*pool.map(digest, range(3)))
assert before == blas_threads()
"""


def test_results_are_bit_identical_for_any_thread_count_after_a_fork_and_from_threads():
    digests = python(FITS, NUMBA_NUM_THREADS="5", OPENBLAS_NUM_THREADS="2", OMP_NUM_THREADS="2")
    assert digests == digests[:1] * 7


BOOSTS = """
import multiprocessing, numpy as np
from nodelabel.core.boosting import boost
from nodelabel.core.labels import Labels
from nodelabel.core.targets import of_classes
from nodelabel.kernels.threads import use_at_most

matrix = np.random.default_rng(0).random((6000, 100), np.float32)
labels = Labels(np.arange(6000), (matrix[:, 0] > matrix[:, 1]) * 1, of_classes(["a", "b"]))

def total():
    trees = boost(matrix, labels, None, {"num_iterations": 3})
    return float(trees.thresholds @ trees.columns + np.abs(trees.shares).sum())

print(total())
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(total))
use_at_most(1)
print(total())
"""


def test_boosting_gives_the_same_trees_after_a_fork_and_on_one_thread():
    totals = python(BOOSTS, seconds=60, NUMBA_NUM_THREADS="2", OMP_NUM_THREADS="2")
    assert totals == totals[:1] * 3


def test_help_imports_no_numeric_library():
    modules = python("""
import atexit, sys
atexit.register(lambda: print(*(f"[{name}]" for name in sys.modules)))
from nodelabel.cli import main
main(["predict", "--help"])
""")
    assert {"--nodes", "[argparse]"} <= set(modules)
    assert not {"[numpy]", "[scipy]", "[numba]", "[sklearn]", "[duckdb]", "[pandas]"} & set(modules)


def test_a_named_method_imports_no_optional_engine_and_no_scikit_learn():
    modules = python("""
import sys, nodelabel, nodelabel.workflows.evaluate
nodes = {"id": [0, 1, 2], "team": ["x", None, "y"]}
nodelabel.classify(nodes, {"from": [0], "to": [1]}, "team", method="gcn")
print(*sys.modules)
""")
    assert not {"torch", "jax", "tensorflow", "keras", "pyspark", "sklearn"} & set(modules)


def test_kernels_run_where_no_cache_can_be_written():
    assert python("""
from numba.core import caching
caching.CacheImpl._locator_classes = []
import numpy as np
from nodelabel.engines import create_engine
engine = create_engine("numba")
print(engine.squared_norm(engine.rows(np.full((2, 2), 3.0))))
""") == ["36.0"]


def test_the_package_runs_from_a_zip(here):
    package = Path(nodelabel.__file__).parent
    with zipfile.ZipFile("package.zip", "w") as archive:
        for path in package.rglob("*"):
            if "__pycache__" not in path.parts:
                archive.write(path, path.relative_to(package.parent))
    said = python(
        """
import numpy as np
from nodelabel.workflows import classify as pipeline
from nodelabel import engines
engine = engines.create_engine("numba")
print("package.zip" in pipeline.__file__, engine.squared_norm(engine.rows(np.full((2, 2), 3.0))))
""",
        PYTHONPATH=str(here / "package.zip"),
    )
    assert said == ["True", "36.0"]


def test_a_bare_command_and_a_bare_import_lead_on():
    said = python("""
import nodelabel, nodelabel.cli
print(nodelabel.datasets.load_dataset.__name__)
nodelabel.cli.main([])
""")
    assert said[:2] == ["load_dataset", "usage:"]
