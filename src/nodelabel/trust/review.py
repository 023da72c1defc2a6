"""What a person should look at: doubtful known labels, and the nodes most worth labelling next."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nodelabel.core.labels import Labels
from nodelabel.models.linear import LinearModel
from nodelabel.support import blas
from nodelabel.trust.trained import Trained

MOST_SUSPECTS = 10_000  # more than a person will check
_STANDS_OUT = 1 / 3  # of the mean probability that its class's labels get
_MOST_DOUBTED = 0.2  # of the labels of either of two classes
SUGGESTIONS = 100  # about one round of labelling, after which a new fit picks better
# Unlabelled and labelled nodes are sampled, as all pairs of them are compared.
_POOL = 2500
_MOST_LABELS = 5000
_CONFIDENCE_DECIMALS = 4  # as in the output table
_FALLOFF = 3.0  # of likeness, with the cosine distance between nodes
_GOOD_ALONE = 0.5  # an accuracy without the graph at which the features alone tell what is alike
_COLUMNS = ["id", "action", "rank", "given", "predicted", "confidence", "reason"]


def all_held_out(trained: Trained) -> np.ndarray:
    """Held-out probabilities for every label. On a large job, the estimate left some folds out."""
    model, labels, held = trained.model, trained.labels, trained.fit.held_out
    assert held is not None
    folds = held.folds
    probabilities = np.zeros((labels.size, labels.width))
    probabilities[folds.held_out] = held.probabilities
    if folds.used < folds.count:
        refit = partial(model.refit_scores, trained.nodes)
        scores = folds.scores(refit, labels, range(folds.used, folds.count))
        probabilities[~folds.held_out] = model.probabilities(scores, labels.target)
    return probabilities


def suspects(probabilities: np.ndarray, labels: Labels) -> np.ndarray:
    """The labels that their held-out prediction contradicts, and that stand out in their class.

    A rare or hard class is contradicted all over, through no fault of its labels. So a label is
    judged beside the others of its class. The least probable come first.
    """
    own = pd.Series(probabilities[np.arange(labels.size), labels.values])
    by_class = own.groupby(labels.values)
    stands_out = own < _STANDS_OUT * by_class.transform("mean")
    if labels.width == 2:  # among many classes, a small one may well be mostly others' strays
        most = np.ceil(_MOST_DOUBTED * by_class.transform("size"))
        stands_out &= by_class.rank(method="first") <= most
    contradicted = ~labels.target.is_right(probabilities, labels.values) & labels.has_peer
    rows = np.flatnonzero(contradicted & stands_out.to_numpy())
    return rows[np.argsort(own.to_numpy()[rows], kind="stable")][:MOST_SUSPECTS]


def suggestions(trained: Trained, count: int = SUGGESTIONS) -> list[tuple[int, int]]:
    """Unlabelled nodes in order of worth, each with about how many others it stands for.

    A node is worth the uncertainty of the nodes that are more like it than like any labelled
    node. Each pick counts as labelled for the next, which keeps the picks apart.
    """
    nodes, labels = trained.nodes, trained.labels
    unlabelled = np.setdiff1d(np.arange(nodes.graph.size), labels.nodes)
    pool = unlabelled[np.argsort(nodes.keys[unlabelled], kind="stable")[:_POOL]]
    if not len(pool):
        return []
    points = _points(trained)
    ranked = np.sort(trained.probabilities[pool], axis=1)
    uncertainty = 1 - ranked[:, -1] + ranked[:, -2]  # 1 less the margin of the likeliest class
    with blas.one_thread():
        pool_points = points[pool]
        label_points = points[labels.sample(nodes.keys, _MOST_LABELS).nodes]
        likeness = _likeness(pool_points @ pool_points.T)
        cover = _likeness((pool_points @ label_points.T).max(1))
        picks = _greedy_picks(likeness, cover, uncertainty, min(count, len(pool)))
    return [
        (int(pool[pick]), round(others * len(unlabelled) / len(pool))) for pick, others in picks
    ]


def _likeness(cosines: np.ndarray) -> np.ndarray:
    return np.exp(_FALLOFF * (cosines - 1))


def _greedy_picks(
    likeness: np.ndarray, cover: np.ndarray, uncertainty: np.ndarray, count: int
) -> list[tuple[int, int]]:
    """Positions in the pool, each with the number of other nodes whose cover it raises.

    A node's `cover` is its likeness to the nearest label or pick. It is updated in place.
    """
    gains = np.maximum(likeness - cover, 0) @ uncertainty
    picks = []
    for _ in range(count):
        pick = int(gains.argmax())
        nearer = np.flatnonzero(likeness[pick] > cover)
        rows = likeness[nearer]
        # What every other candidate offered these nodes, less what it still offers.
        lost = np.maximum(rows - cover[nearer, None], 0) - np.maximum(rows - rows[:, [pick]], 0)
        gains -= uncertainty[nearer] @ lost
        gains[pick] = -np.inf
        cover[nearer] = likeness[pick, nearer]
        picks.append((pick, max(len(nearer) - 1, 0)))
    return picks


def _points(trained: Trained) -> np.ndarray:
    """A row for each node, which lies close to those of the nodes that are like it."""
    model, effect = trained.model, trained.fit.graph_effect
    scaling = "none" if model.scaling == "none" else "unit"
    linear = LinearModel(scaling=scaling, random_state=model.seed_)
    if effect and not effect["helped"] and effect["without"] > _GOOD_ALONE:
        linear = LinearModel(hops=0, scaling=scaling, random_state=model.seed_)
    return linear.smoothed(trained.nodes)


def review_table(
    trained: Trained, ids: np.ndarray, names: list[str], thorough: bool = True
) -> pd.DataFrame:
    """Rows to ``check``, the likeliest mistake first, then rows to ``label``, the best first.

    Unless `thorough`, only the labels that the estimate held out are checked, which needs no fits.
    """
    rows = [*_to_check(trained, ids, names, thorough), *_to_label(trained, ids, names)]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.astype({"confidence": float}).round({"confidence": _CONFIDENCE_DECIMALS})


def _to_check(
    trained: Trained, ids: np.ndarray, names: list[str], thorough: bool
) -> Iterator[tuple[Any, ...]]:
    if not (held := trained.fit.held_out):
        return
    labels, probabilities = held.labels, held.probabilities
    if thorough:
        labels, probabilities = trained.labels, all_held_out(trained)
    for rank, row in enumerate(suspects(probabilities, labels), 1):
        node, given = labels.nodes[row], labels.values[row]
        chances = probabilities[row]
        best = int(chances.argmax())
        reason = (
            f"With its label hidden, {names[given]} gets {chances[given]:.1%} and "
            f"{names[best]} {chances[best]:.0%}. {_neighbours(trained, node, best, names)}"
        )
        yield ids[node], "check", rank, names[given], names[best], chances[best], reason.strip()


def _to_label(trained: Trained, ids: np.ndarray, names: list[str]) -> Iterator[tuple[Any, ...]]:
    for rank, (node, similar) in enumerate(suggestions(trained), 1):
        chances = trained.probabilities[node]
        crowd = "It is unlike the labelled nodes."
        if similar > 1:
            crowd = f"About {similar:,} nodes are more like it than like any labelled one."
        best, second = np.argsort(-chances, kind="stable")[:2]
        reason = (
            f"{crowd} It gets "
            f"{chances[best]:.0%} for {names[best]} and {chances[second]:.0%} for {names[second]}. "
            f"{_neighbours(trained, node, best, names)}"
        )
        yield ids[node], "label", rank, None, names[best], chances[best], reason.strip()


def _neighbours(trained: Trained, node: int, value: int, names: list[str]) -> str:
    graph = trained.nodes.graph.undirected
    around = trained.given[graph.indices[graph.indptr[node] : graph.indptr[node + 1]]]
    if not (known := int((around >= 0).sum())):
        return "No neighbour is labelled." if trained.nodes.union is trained.nodes else ""
    return f"Labelled neighbours: {int((around == value).sum())} of {known} are {names[value]}."
