"""Trees that are kept as plain arrays."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from nodelabel.core.trees import Trees


def test_stored_trees_vote_as_scikit_learn_does():
    random = np.random.default_rng(0)
    matrix, codes = random.standard_normal((900, 6), np.float32), random.choice([0, 2, 3], 300)
    forest = ExtraTreesClassifier(
        9, min_samples_leaf=2, max_features=2, max_depth=24, random_state=4
    )
    found = Trees.grow(matrix[:300], codes, None, 9, 4).predict(matrix, 5)
    np.testing.assert_allclose(
        found[:, [0, 2, 3]], forest.fit(matrix[:300], codes).predict_proba(matrix), atol=1e-6
    )
