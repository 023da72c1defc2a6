"""Threads, forks, imports and the kernel cache, each in a process of its own."""

import zipfile
from pathlib import Path

from processes import python

import nodelabel

PRELUDE = """
import hashlib
from graphs import planted
from nodelabel import GCN, OGC, AutoClassifier
features, graph, y, _ = planted(12_000, columns=120, known=0.5)
def digest(_=None):
    models = [GCN(epochs=15), OGC(representation="factored")]
    models += [OGC(representation="direct", max_iter=5)]
    scores = [model.fit(features, y, graph).label_distributions_ for model in models]
    part = features[:900], y[:900], graph[:900, :900]
    scores.append(AutoClassifier().fit(*part).label_distributions_)
    return hashlib.sha256(b"".join(array.tobytes() for array in scores)).hexdigest()
"""


def test_results_are_bit_identical_for_any_thread_count():
    runs = [python(PRELUDE + "print(digest())", NUMBA_NUM_THREADS=count) for count in "125"]
    assert runs[0] == runs[1] == runs[2]


def test_fits_work_from_threads_and_after_a_fork():
    digests = python(
        PRELUDE
        + """
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
import scipy.optimize, threadpoolctl
def threads():
    return [it["num_threads"] for it in threadpoolctl.threadpool_info() if it["user_api"] == "blas"]
before = threads()
print(digest())
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(*pool.map(digest, range(2)))
with ThreadPoolExecutor(4) as pool:
    print(*pool.map(digest, range(4)))
assert before == threads()
""",
        NUMBA_NUM_THREADS="2",
    )
    assert len(digests) == 7
    assert len(set(digests)) == 1


def test_help_imports_no_numeric_library():
    modules = python("""
import atexit, sys
atexit.register(lambda: print(*(f"[{name}]" for name in sys.modules)))
from nodelabel.cli import main
main(["predict", "--help"])
""")
    assert {"--nodes", "[argparse]"} <= set(modules)
    assert not {"[numpy]", "[scipy]", "[numba]", "[sklearn]", "[duckdb]", "[pandas]"} & set(modules)


def test_the_default_path_imports_no_optional_engine():
    modules = python(
        "import sys; from nodelabel.workflows import classify, evaluate; print(*sys.modules)"
    )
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
