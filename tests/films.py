"""A seeded graph of films, with one target of each kind."""

import numpy as np
import pandas as pd

GENRES = np.array(["action", "comedy", "drama", "horror"])
TASKS = {"genres": "multilabel", "award": "positive", "takings": "regression"}


def films(count=600, known=0.5, seed=0):
    """The nodes with some labels, the edges, and the truth.

    Films lie on a ring and link to those nearby. Each target depends on both place and features.
    """
    random = np.random.default_rng(seed)
    angles = 2 * np.pi * np.arange(count) / count
    waves = np.sin(angles[:, None] * [2, 3, 4, 5] + [0, 1, 2, 3])
    x = random.normal(size=(count, 4))
    has = 1.5 * waves + x + 0.3 * random.normal(size=x.shape) > 0.6
    has[~has.any(1), 2] = True
    truth = pd.DataFrame(
        {
            "genres": ["|".join(GENRES[row]) for row in has],
            "award": np.where(2 * waves[:, 0] + x[:, 1] > 2.2, "won", None),
            "takings": (10 + 2 * waves[:, 1] + x[:, 0] + 0.3 * random.normal(size=count)).round(3),
        }
    )
    ids = np.array([f"f{node}" for node in range(count)])
    nodes = pd.DataFrame(x.round(3), columns=list("abcd"))
    nodes.insert(0, "id", ids)
    nodes[list(truth)] = truth.where(pd.Series(random.random(count) < known), axis=0)
    sources = np.repeat(np.arange(count), 3)
    targets = (sources + np.tile([1, 4, 7], count) + random.integers(3, size=len(sources))) % count
    return nodes, pd.DataFrame({"source": ids[sources], "target": ids[targets]}), truth


def only(nodes, label):
    """Without the other targets."""
    return nodes.drop(columns=[name for name in TASKS if name != label])
