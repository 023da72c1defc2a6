"""Extremely randomised trees: grown by scikit-learn, and kept as arrays that need no pickle."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import checked_csr
from nodelabel.errors import InputError
from nodelabel.kernels import trees
from nodelabel.kernels.threads import parts_for, run, thread_count

# Leaves grow with the labels, which bounds the size of a tree and of the saved model.
_SMALLEST_LEAF = 2
_MOST_LEAVES = 2500
_MOST_DEPTH = 24  # prediction takes one pass for each level
# A split tries one column in so many, up to a number that bounds the cost on wide matrices.
_COLUMNS_A_TRY = 3
_MOST_TRIES = 24
_THREADED_SIZE = 30_000  # entries; a smaller matrix is not worth starting threads for


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees in one numbering, with each leaf's class shares as a CSR row."""

    roots: np.ndarray
    children: np.ndarray  # nodes × 2; a leaf is its own child
    columns: np.ndarray  # the feature that each node tests
    thresholds: np.ndarray
    bounds: np.ndarray  # of each node's entries in `classes` and `shares`
    classes: np.ndarray
    shares: np.ndarray

    @classmethod
    def grow(
        cls,
        matrix: np.ndarray,
        truth: np.ndarray,
        weights: np.ndarray | None,
        count: int,
        seed: int,
    ) -> "Trees":
        """`truth` has a class for each row, or else a row of numbers to take the means of."""
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        of_classes = truth.ndim == 1
        forest = (ExtraTreesClassifier if of_classes else ExtraTreesRegressor)(
            n_estimators=count,
            min_samples_leaf=max(_SMALLEST_LEAF, len(truth) // _MOST_LEAVES),
            max_features=min(max(matrix.shape[1] // _COLUMNS_A_TRY, 1), _MOST_TRIES),
            max_depth=_MOST_DEPTH,
            n_jobs=thread_count() if matrix.size > _THREADED_SIZE else 1,
            random_state=seed,
        )
        forest.fit(matrix, truth.ravel() if truth.size == len(truth) else truth, weights)
        grown = [estimator.tree_ for estimator in forest.estimators_]
        sizes = [tree.node_count for tree in grown]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in grown])
        is_leaf = children[:, :1] < 0
        own_numbers = np.arange(len(children))[:, None]
        children = np.where(is_leaf, own_numbers, children + np.repeat(roots, sizes)[:, None])
        shares = sp.vstack([_leaf_shares(tree) for tree in grown], "csr")
        classes = forest.classes_[shares.indices] if of_classes else shares.indices
        return cls(
            roots=roots.astype(np.int32),
            children=children.astype(np.int32),
            columns=np.concatenate([tree.feature.clip(0) for tree in grown]).astype(np.int32),
            thresholds=np.concatenate([tree.threshold for tree in grown]).astype(np.float32),
            bounds=shares.indptr.astype(np.int32),
            classes=classes.astype(np.int32),
            shares=(shares.data / count).astype(np.float32),
        )

    def predict(self, matrix: np.ndarray, classes: int) -> np.ndarray:
        """The mean class shares, for a C-ordered float32 matrix."""
        self._check(matrix.shape[1], classes)
        out = np.zeros((len(matrix), classes), np.float32)
        scratch = np.empty(len(matrix), np.int32)
        arrays = vars(self).values()  # the kernel takes the fields in their order
        run(trees.vote, parts_for(len(matrix) * len(self.roots)), matrix, *arrays, scratch, out)
        return out

    def _check(self, columns: int, classes: int) -> None:
        size = len(self.thresholds)
        checked_csr(
            sp.csr_array((self.shares, self.classes, self.bounds), (size, classes)), "A tree"
        )
        sound = (
            self.children.shape == (size, 2)
            and self.columns.shape == (size,)
            and _all_within(self.roots, 0, size)
            and _all_within(self.children.T, np.arange(size), size)  # no path leads back up
            and _all_within(self.columns, 0, columns)
        )
        if not sound:
            raise InputError("The model's trees do not match its features. Fit it again.")


def _leaf_shares(tree: Any) -> sp.csr_array:
    """The class shares at each node of one of scikit-learn's trees; empty unless it is a leaf."""
    is_leaf = tree.children_left < 0
    return sp.csr_array(tree.value.reshape(len(is_leaf), -1) * is_leaf[:, None])


def _all_within(numbers: np.ndarray, start: np.ndarray | int, stop: int) -> bool:
    return bool(((start <= numbers) & (numbers < stop)).all())
