"""Logistic or ridge regression on what lies along paths of links."""

import warnings

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.models.base import check_shapes
from nodelabel.models.paths.base import Columns, PathModel
from nodelabel.models.ridge import tuned_ridge

ITERATIONS = 100
_LENGTH = 2  # of a usual row of the numbers, beside 1 for each block of words
_LEAST_DEVIATION = 1e-4  # a column with less is constant but for rounding
_MOST_DEVIATIONS = 4  # from the mean; a hub's counts lie much farther
_UNSEEN = -20  # the score of a class that has no label


class PathLinearModel(PathModel):
    saved = (*PathModel.saved, "centres_", "deviations_", "weights_", "intercept_")

    def _learn(self, columns: Columns, labels: Labels) -> None:
        self.centres_ = columns.numbers.mean(0, np.float64).astype(np.float32)
        self.deviations_ = (columns.numbers - self.centres_).std(0).clip(_LEAST_DEVIATION)
        matrix = self._standardised(columns)
        if labels.target.exclusive:
            self._learn_classes(matrix, labels)
        else:  # one solution serves all columns
            ideal = labels.target.matrix(labels.values)
            self.weights_, self.intercept_ = tuned_ridge(matrix, ideal)

    def _learn_classes(self, matrix: np.ndarray, labels: Labels) -> None:
        from sklearn.linear_model import LogisticRegression  # slow to import

        seen = np.flatnonzero(labels.counts)
        self.weights_ = np.zeros((matrix.shape[1], labels.width), np.float32)
        self.intercept_ = np.where(labels.counts, 0, _UNSEEN).astype(np.float32)
        if len(seen) < 2:
            return
        # It would warn of many classes, and of stopping early; held-out labels judge both.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            learner = LogisticRegression(max_iter=ITERATIONS)
            learner.fit(matrix, labels.values, self.label_weights(labels))
        scored = seen[-len(learner.intercept_) :]  # of two classes, only the second has weights
        self.weights_[:, scored], self.intercept_[scored] = learner.coef_.T, learner.intercept_

    def _predict(self, columns: Columns, labels: Labels) -> np.ndarray:
        matrix = self._standardised(columns)
        check_shapes([self.weights_], [(matrix.shape[1], labels.width)])
        return np.asarray(labels.target.scores_of_fitted(matrix @ self.weights_ + self.intercept_))

    def _standardised(self, columns: Columns) -> np.ndarray:
        numbers = (columns.numbers - self.centres_) / self.deviations_
        numbers.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=numbers)
        numbers *= np.float32(_LENGTH / max(numbers.shape[1], 1) ** 0.5)
        return np.hstack([numbers, columns.words])
