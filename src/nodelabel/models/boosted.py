"""Boosted trees on columns of any kind, with settings that follow the number of labels."""

from typing import Any

import numpy as np

from nodelabel.core.boosting import boost
from nodelabel.core.labels import Labels
from nodelabel.core.trees import Trees

ROUNDS = 150
_SETTINGS = {"num_iterations": ROUNDS, "feature_fraction": 0.3, "lambda_l2": 3, "max_bin": 63}
# More labels bear larger trees and longer steps.
_FEWEST_LEAVES, _MOST_LEAVES, _LABELS_A_LEAF = 15, 63, 600
_SLOW_RATE, _FAST_RATE, _MANY_LABELS = 0.05, 0.08, 10_000
_SMALLEST_LEAF, _LEAST_LEAVES = 10, 8  # labels in a leaf, unless so many leaves could not be filled
_LARGEST_SEED = 2**31 - 1
# The splits are random, so that these trees err differently from the others.
RANDOM_SPLITS = {"extra_trees": True, "learning_rate": _FAST_RATE}


def boosted_trees(
    matrix: np.ndarray,
    labels: Labels,
    weights: np.ndarray | None,
    seed: int,
    variation: dict[str, Any],
) -> Trees:
    count = labels.given
    settings = _SETTINGS | {
        "num_leaves": int(np.clip(count // _LABELS_A_LEAF, _FEWEST_LEAVES, _MOST_LEAVES)),
        "learning_rate": _SLOW_RATE if count < _MANY_LABELS else _FAST_RATE,
        "min_data_in_leaf": int(np.clip(count // _LEAST_LEAVES, 1, _SMALLEST_LEAF)),
        "seed": seed % _LARGEST_SEED,
    }
    # Among positives only, a leaf must be large enough to expect a known one by chance.
    settings["min_data_in_leaf"] = max(settings["min_data_in_leaf"], labels.size // max(count, 1))
    return boost(matrix, labels, weights, settings | variation)
