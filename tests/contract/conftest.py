"""The contract suite runs on the engine that ``--engine`` names, in a process for each."""

from contextlib import ExitStack

import numpy as np
import pytest
from graphs import planted

from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.targets import Multiclass
from nodelabel.engines import DEFAULT_ENGINE, SPARK, create_engine

# Keras's back end is fixed for a process. And the default engine cannot be its own reference.
_NOT_ON = {
    DEFAULT_ENGINE: ("test_layers.py", "test_parity.py", "test_keras.py"),
    SPARK: ("test_layers.py", "test_keras.py"),
}
_PARTITIONS = 2


def pytest_ignore_collect(collection_path, config):
    return collection_path.name in _NOT_ON.get(config.option.engine, ()) or None


@pytest.fixture
def engine_name(request):
    return request.config.option.engine


@pytest.fixture
def steps(engine_name):
    """How many epochs or iterations to run. On Spark, each takes several jobs."""
    return 3 if engine_name == SPARK else 20


@pytest.fixture
def problem(engine_name):
    """Makes nodes and labels from arrays, in the place where the engine named needs them."""

    def make(features, graph, y, set_aside=None, engine=engine_name):
        labels = Labels.of(y, Multiclass(np.arange(y.max() + 1)), set_aside)
        nodes = Nodes.of(features, graph, len(y))
        if engine != SPARK:
            return nodes, labels
        from nodelabel.engines.spark.scatter import Scatter

        return stack.enter_context(Scatter("local[2]", _PARTITIONS)(nodes, labels))

    with ExitStack() as stack:
        yield make


@pytest.fixture
def engine(engine_name, problem):
    """One that takes plain arrays, and has `index(rows, count)` for a vector of row numbers."""
    if engine_name == SPARK:
        from spreading import SpreadingEngine

        return SpreadingEngine(problem(*planted(9)[:3])[0].place)
    engine = create_engine(engine_name)
    engine.index = lambda rows, count: engine.vector(rows)
    return engine
