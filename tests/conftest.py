import gc
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from graphs import people_frames, write_planetoid
from shared_duckdb import SharedDuckDB

from nodelabel.cli import main
from nodelabel.core.folds import FEWEST_HELD_OUT
from nodelabel.engines import NAMES


def pytest_addoption(parser):
    parser.addoption("--engine", choices=NAMES, default="numba", help="for tests/contract")


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage would walk all libraries and tests again


@pytest.fixture(scope="session")
def fast(request):
    """Whether --fast was given, under which the largest cases run on smaller graphs."""
    return request.config.option.fast


@pytest.fixture(scope="session", autouse=True)
def one_duckdb(fast):
    """With --fast, each connection is a fresh database in one DuckDB, which is slow to start."""
    with pytest.MonkeyPatch.context() as patch:
        if fast:
            patch.setattr("duckdb.connect", SharedDuckDB().connect)
        yield


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(here, capsys):
    """Runs the command line, and returns its status, output and messages."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def write(here):
    def write_file(name, content):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write_file


@pytest.fixture
def people():
    return people_frames()


@pytest.fixture
def hold_out(monkeypatch):
    """Ends cross-validation after the folds that hold so many labels, as in a large job."""
    return partial(monkeypatch.setattr, "nodelabel.core.folds.ENOUGH_HELD_OUT")


@pytest.fixture
def few_folds(hold_out):
    """For tests that judge no estimate."""
    hold_out(FEWEST_HELD_OUT)


@pytest.fixture
def quick_maps(monkeypatch):
    """Draws a node at its first two scores, and runs no t-SNE. For tests that judge no map."""

    def embed(snapshots, *_):
        return np.array([scores[:, :2] for scores in snapshots], float)

    monkeypatch.setattr("nodelabel.report.maps.embed", embed)


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture(scope="module")
def spark():
    from nodelabel.spark import session

    running = session("local[2]")
    yield running
    running.stop()


@pytest.fixture
def planetoid_folder(here):
    folder = here / "data" / "planetoid"
    folder.mkdir(parents=True)
    write_planetoid(folder, "pubmed")
    return folder


@pytest.fixture
def nothing_is_left_behind(spark):
    """Checks that a test leaves no cache and no checkpoint in Spark."""
    yield
    assert not spark.sparkContext._jsc.getPersistentRDDs()
    assert spark.sparkContext.getCheckpointDir() is None
