"""Gradient-boosted trees: grown by LightGBM, and kept as `Trees`, which predict without it."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.targets import Regression
from nodelabel.core.targets.independent import Independent
from nodelabel.core.trees import Trees
from nodelabel.errors import InputError
from nodelabel.kernels.threads import thread_count

_THREADED_SIZE = 500_000  # entries; threads cost a smaller matrix more than they gain
_REPRODUCIBLE = {"deterministic": True, "force_col_wise": True, "verbosity": -1}


class _Task(NamedTuple):
    truth: np.ndarray
    start: float | None = None  # the score that the trees add to, unless they are to hold it


class _Tree(NamedTuple):
    """Its splits in LightGBM's order, and then its leaves."""

    children: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray  # of the leaves


def boost(
    matrix: np.ndarray, labels: Labels, weights: np.ndarray | None, settings: dict[str, Any]
) -> Trees:
    """Trees whose leaves add up to each column's score. `settings` are LightGBM's.

    With two classes, the first's score is 0.
    """
    target, classes = labels.target, labels.width
    if isinstance(target, Independent):
        objective = {"objective": "regression" if isinstance(target, Regression) else "binary"}
        tasks = list(map(_Task, target.matrix(labels.values).T, target.offsets))
        by_column = _grow(matrix, tasks, weights, settings | objective)
        scored = np.repeat(np.arange(classes), list(map(len, by_column)))
        return _joined([tree for trees in by_column for tree in trees], scored)
    several = {"objective": "multiclass", "num_class": classes}
    settings = settings | ({"objective": "binary"} if classes == 2 else several)
    (grown,) = _grow(matrix, [_Task(labels.values)], weights, settings)
    scored = np.ones(len(grown), int) if classes == 2 else np.arange(len(grown)) % classes
    return _joined(grown, scored)


def _grow(
    matrix: np.ndarray, tasks: list[_Task], weights: np.ndarray | None, settings: dict[str, Any]
) -> list[list[_Tree]]:
    """The trees of each task. The columns are put in bins once for all."""
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            f"LightGBM could not be loaded ({str(error).splitlines()[0]}). It needs OpenMP: "
            "libomp from Homebrew on macOS, or libgomp1 on Debian."
        ) from error
    threads = {"num_threads": thread_count() if matrix.size > _THREADED_SIZE else 1}
    settings = settings | threads | _REPRODUCIBLE
    data = lightgbm.Dataset(matrix, weight=weights, params=settings)

    def grow(task: _Task) -> list[_Tree]:
        data.set_label(np.ascontiguousarray(task.truth))
        if task.start is not None:
            data.set_init_score(np.full(len(matrix), task.start))
        text = lightgbm.train(settings, data).model_to_string()
        return [_parsed(part) for part in text.partition("end of trees")[0].split("\nTree=")[1:]]

    # OpenMP's threads end with the one that started them. Left alive, they would hang a fork.
    with ThreadPoolExecutor(1) as pool:
        return list(pool.map(grow, tasks))


def _parsed(text: str) -> _Tree:
    fields = dict(line.partition("=")[::2] for line in text.splitlines())

    def numbers(name: str, kind: type) -> np.ndarray:
        return np.array(fields.get(name, "").split(), kind)

    values, columns = numbers("leaf_value", float), numbers("split_feature", int)
    children = np.c_[numbers("left_child", int), numbers("right_child", int)]
    children = np.where(children < 0, len(columns) + ~children, children)  # ~0 is the first leaf
    leaves = len(columns) + np.arange(len(values))
    # Rounded down, a threshold parts 32-bit values as it did.
    exact = numbers("threshold", float)
    rounded = exact.astype(np.float32)
    rounded = np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded)
    return _Tree(
        children=np.vstack([children, np.c_[leaves, leaves]]),
        columns=np.pad(columns, (0, len(values))),
        thresholds=np.pad(rounded, (0, len(values))),
        values=values,
    )


def _joined(grown: list[_Tree], scored: np.ndarray) -> Trees:
    """`scored` has the class that each tree adds to."""
    sizes = [len(tree.columns) for tree in grown]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.vstack([tree.children for tree in grown]) + np.repeat(roots, sizes)[:, None]
    is_leaf = children[:, 0] == np.arange(len(children))
    return Trees(
        roots=roots.astype(np.int32),
        children=children.astype(np.int32),
        columns=np.concatenate([tree.columns for tree in grown]).astype(np.int32),
        thresholds=np.concatenate([tree.thresholds for tree in grown]),
        bounds=np.r_[0, np.cumsum(is_leaf)].astype(np.int32),
        classes=np.repeat(scored, sizes)[is_leaf].astype(np.int32),
        shares=np.concatenate([tree.values for tree in grown]).astype(np.float32),
    )
