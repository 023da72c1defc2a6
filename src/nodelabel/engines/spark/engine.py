"""The seam on row blocks. Weights stay on the driver, and an index points into its own block."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from operator import getitem
from typing import Any, TypeVar

import numpy as np

from nodelabel.engines.base import Engine
from nodelabel.engines.numba.engine import CpuEngine
from nodelabel.engines.spark.blocks import Cluster, Spread
from nodelabel.engines.spark.operators import BlockMatrix
from nodelabel.engines.spark.program import Given

T = TypeVar("T")


def _forwarded(name: str, keep: bool = True) -> Any:
    """The default engine's operation, wherever its arguments are."""

    def operation(self: "SparkEngine", *arguments: Any) -> Any:
        return self._call(getattr(CpuEngine, name), *arguments, keep=keep)

    return operation


class SparkEngine(Engine):
    """With a single block, sums stay in it too, so that a whole training is one task."""

    latency = 1e8

    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.driver = cluster, CpuEngine()
        self.device = str(cluster.context.master)

    def _call(self, function: Callable[..., Any], *arguments: Any, keep: bool = True) -> Any:
        if not any(isinstance(argument, Spread) for argument in arguments):
            return function(self.driver, *arguments)
        return (self.cluster.map if keep else self.cluster.view)(function, Given.ENGINE, *arguments)

    def _listed(self, items: Sequence[Any]) -> Any:
        return self._call(_as_list, *items, keep=False)

    def _over_blocks(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if any(isinstance(argument, Spread) for argument in arguments):
            return self.cluster.sum(function, Given.ENGINE, *arguments)
        return function(self.driver, *arguments)

    def run(self, step: Callable[..., T], *arguments: Any) -> T:
        self.cluster.pace()
        return step(self, *arguments)

    vector = _forwarded("vector", keep=False)
    rows = _forwarded("rows", keep=False)
    node_array = _forwarded("collect")
    zeros = _forwarded("zeros")
    drop = _forwarded("drop", keep=False)
    densify = _forwarded("densify", keep=False)
    project = _forwarded("project")
    transpose = _forwarded("transpose")
    combine = _forwarded("combine")
    take = _forwarded("take")
    add_at = _forwarded("add_at")
    argmax = _forwarded("argmax")
    softmax = _forwarded("softmax")
    sigmoid = _forwarded("sigmoid")
    activate = _forwarded("activate")
    gate = _forwarded("gate")
    normalise = _forwarded("normalise")
    normalise_gradient = _forwarded("normalise_gradient")
    loss_gradient = _forwarded("loss_gradient")

    def features(self, matrix: Any, training: bool = True) -> Any:
        return self._call(CpuEngine.features, matrix, training, keep=False)

    def operator(self, matrix: Any) -> Any:
        if isinstance(matrix, BlockMatrix):
            return matrix
        return self._call(CpuEngine.operator, matrix, keep=False)

    def collect(self, matrix: Any) -> np.ndarray:
        if not isinstance(matrix, Spread):
            return self.driver.collect(matrix)
        return np.concatenate(self.cluster.gather(CpuEngine.collect, Given.ENGINE, matrix))

    def propagate(
        self, operator: Any, rows: Any, scale: float = 1, plus: Any = None, times: float = 0
    ) -> Any:
        if isinstance(operator, BlockMatrix):
            return operator.times(rows, scale, plus, times)
        return self._call(CpuEngine.propagate, operator, rows, scale, plus, times)

    def inner(self, matrix: Any, rows: Any) -> Any:
        if _one_place(matrix):
            return self._call(CpuEngine.inner, matrix, rows)
        return self.driver.rows(self._over_blocks(_inner, matrix, rows))

    def mix(self, history: Sequence[Any], factors: Any, coefficients: np.ndarray) -> list[Any]:
        terms = self._call(CpuEngine.mix, self._listed(history), factors, coefficients)
        if isinstance(terms, Spread):  # each term holds the list, which is thus computed once
            return [self.cluster.part(terms, getitem, at) for at in range(coefficients.shape[1])]
        return list(terms)

    def unmix(self, history: Sequence[Any], others: Sequence[Any], coefficients: np.ndarray) -> Any:
        call = self._call if _one_place(history[0]) else self._over_blocks
        return call(CpuEngine.unmix, self._listed(history), self._listed(others), coefficients)

    def squared_norm(self, matrix: Any) -> float:
        return float(self._over_blocks(CpuEngine.squared_norm, matrix))

    def agreement(self, classes: Any, others: Any) -> float:
        equal, count = self._over_blocks(_agreeing, classes, others)
        return int(equal) / int(count)

    def adam(
        self, state: Sequence[Any], gradient: Any, rate: float, epsilon: float, decay: float
    ) -> Sequence[Any]:
        # Calls that are yet to run may hold the driver's weights, which must not change under them.
        state = [array if isinstance(array, Spread) else deepcopy(array) for array in state]
        new = self._call(CpuEngine.adam, self._listed(state), gradient, rate, epsilon, decay)
        return [new[index] for index in range(3)]


def create(cluster: Cluster) -> SparkEngine:
    return SparkEngine(cluster)


def _one_place(matrix: Any) -> bool:
    return not isinstance(matrix, Spread) or matrix.blocks == 1


def _as_list(engine: CpuEngine, *items: Any) -> list[Any]:
    return list(items)


def _inner(engine: CpuEngine, matrix: Any, rows: Any) -> np.ndarray:
    return engine.collect(engine.inner(matrix, rows))


def _agreeing(engine: CpuEngine, classes: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.array([np.count_nonzero(classes == others), len(classes)])
