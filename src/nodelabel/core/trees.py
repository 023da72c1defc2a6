"""Extremely randomised trees: grown by scikit-learn, and kept as arrays that need no pickle."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import checked_csr
from nodelabel.errors import InputError
from nodelabel.kernels import trees
from nodelabel.kernels.threads import parts_for, run, thread_count


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees in one numbering, with each leaf's class shares as a CSR row."""

    roots: np.ndarray
    children: np.ndarray  # nodes × 2; a leaf is its own child
    columns: np.ndarray
    thresholds: np.ndarray
    bounds: np.ndarray
    classes: np.ndarray
    shares: np.ndarray

    @classmethod
    def grow(
        cls,
        matrix: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray | None,
        count: int,
        seed: int,
    ) -> "Trees":
        from sklearn.ensemble import ExtraTreesClassifier

        forest = ExtraTreesClassifier(
            count,
            min_samples_leaf=max(2, len(codes) // 2500),
            max_features=min(max(matrix.shape[1] // 3, 1), 24),
            max_depth=24,
            n_jobs=thread_count() if matrix.size > 30_000 else 1,
            random_state=seed,
        )
        grown = [it.tree_ for it in forest.fit(matrix, codes, weights).estimators_]
        sizes = [tree.node_count for tree in grown]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in grown])
        leaf = children[:, :1] < 0
        children = np.where(
            leaf, np.arange(len(leaf))[:, None], children + np.repeat(roots, sizes)[:, None]
        )
        shares = sp.vstack(
            [sp.csr_array(it.value[:, 0] * (it.children_left < 0)[:, None]) for it in grown], "csr"
        )
        return cls(
            roots.astype(np.int32),
            children.astype(np.int32),
            np.concatenate([tree.feature.clip(0) for tree in grown]).astype(np.int32),
            np.concatenate([tree.threshold for tree in grown]).astype(np.float32),
            shares.indptr.astype(np.int32),
            forest.classes_[shares.indices].astype(np.int32),
            (shares.data / count).astype(np.float32),
        )

    def predict(self, matrix: np.ndarray, classes: int) -> np.ndarray:
        """The mean class shares, for a C-ordered float32 matrix."""
        self._check(matrix.shape[1], classes)
        out, places = np.zeros((len(matrix), classes), np.float32), np.empty(len(matrix), np.int32)
        run(
            trees.vote,
            parts_for(len(matrix) * len(self.roots)),
            matrix,
            *vars(self).values(),
            places,
            out,
        )
        return out

    def _check(self, columns: int, classes: int) -> None:
        size = len(self.thresholds)
        checked_csr(
            sp.csr_array((self.shares, self.classes, self.bounds), (size, classes)), "A tree"
        )
        limits = [
            (self.roots, 0, size),
            (self.children.T, np.arange(size), size),
            (self.columns, 0, columns),
        ]
        shaped = self.children.shape == (size, 2) and self.columns.shape == (size,)
        if not (shaped and all(((low <= it) & (it < high)).all() for it, low, high in limits)):
            raise InputError("The model's trees do not match its features. Fit it again.")
