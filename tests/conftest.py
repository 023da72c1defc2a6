from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from graphs import planted, write_planetoid

from nodelabel.cli import main
from nodelabel.engines import NAMES


def pytest_addoption(parser):
    parser.addoption("--engine", choices=NAMES, default="numba", help="for tests/contract")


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
