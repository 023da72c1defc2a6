"""What a person should look at: doubtful known labels, and the nodes most worth labelling next."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nodelabel.core.labels import Labels
from nodelabel.core.targets import Positives
from nodelabel.core.targets.base import CONFIDENCE_DECIMALS
from nodelabel.models.linear import LinearModel
from nodelabel.support import blas
from nodelabel.support.figures import in_digits
from nodelabel.trust.doubts import doubts, guess_of, uncertainty_of
from nodelabel.trust.trained import Trained

SUGGESTIONS = 100  # about one round of labelling, after which a new fit picks better
# Unlabelled and labelled nodes are sampled, as all pairs of them are compared.
_POOL = 2500
_MOST_LABELS = 5000
_FALLOFF = 3.0  # of likeness, with the cosine distance between nodes
_GOOD_ALONE = 0.5  # an accuracy without the graph at which the features alone tell what is alike
_COLUMNS = ["id", "action", "rank", "given", "predicted", "confidence", "reason"]


def all_held_out(trained: Trained) -> tuple[np.ndarray, Labels]:
    """Held-out probabilities for every given label. A large job's estimate left some folds out."""
    model, labels, held = trained.model, trained.labels, trained.fit.held_out
    assert held is not None
    folds = held.folds
    probabilities = np.zeros((labels.size, labels.width))
    probabilities[folds.held_out] = held.probabilities
    if folds.used < folds.count:
        refit = partial(model.refit_scores, trained.nodes)
        scores = folds.scores(refit, labels, range(folds.used, folds.count))
        probabilities[folds.numbers >= folds.used] = model.probabilities(scores, labels.target)
    return probabilities[folds.numbers >= 0], labels.subset(folds.numbers >= 0)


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
    points = likeness_points(trained)
    uncertainty = uncertainty_of(labels.target, trained.probabilities[pool])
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


def likeness_points(trained: Trained) -> np.ndarray:
    """A row for each node, which lies close to those of the nodes that are like it."""
    model, effect = trained.model, trained.fit.graph_effect
    scaling = "none" if model.scaling == "none" else "unit"
    linear = LinearModel(scaling=scaling, random_state=model.seed_)
    if effect and not effect["helped"] and effect["without"] > _GOOD_ALONE:
        linear = LinearModel(hops=0, scaling=scaling, random_state=model.seed_)
    return linear.smoothed(trained.nodes)


def review_table(trained: Trained, ids: np.ndarray, thorough: bool = True) -> pd.DataFrame:
    """Rows to ``check``, the likeliest mistake first, then rows to ``label``, the best first.

    Unless `thorough`, only the labels that the estimate held out are checked, which needs no fits.
    """
    rows = [*_to_check(trained, ids, thorough), *_to_label(trained, ids)]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.astype({"confidence": float}).round({"confidence": CONFIDENCE_DECIMALS})


def _to_check(trained: Trained, ids: np.ndarray, thorough: bool) -> Iterator[tuple[Any, ...]]:
    if not (held := trained.fit.held_out):
        return
    probabilities, labels = all_held_out(trained) if thorough else (held.probabilities, held.labels)
    for rank, doubt in enumerate(doubts(trained.target, probabilities, labels), 1):
        node = labels.nodes[doubt.row]
        reason = f"{doubt.reason} {_neighbours(trained, node, doubt.column)}".strip()
        yield ids[node], "check", rank, doubt.given, doubt.predicted, doubt.confidence, reason


def _to_label(trained: Trained, ids: np.ndarray) -> Iterator[tuple[Any, ...]]:
    for rank, (node, why) in enumerate(_worth_labelling(trained), 1):
        chances = trained.probabilities[node]
        guess = guess_of(trained.target, chances)
        reason = f"{why} {guess.words} {_neighbours(trained, node, chances.argmax())}".strip()
        yield ids[node], "label", rank, None, guess.predicted, guess.confidence, reason


def _worth_labelling(trained: Trained) -> Iterator[tuple[int, str]]:
    if isinstance(trained.target, Positives):  # only a node that turns out positive adds a label
        others = np.flatnonzero(~trained.labels.values)
        order = np.argsort(-trained.probabilities[others, 0], kind="stable")
        yield from ((node, "It is among the first.") for node in others[order[:SUGGESTIONS]])
        return
    for node, similar in suggestions(trained):
        crowd = f"About {similar:,} nodes are more like it than like any labelled one."
        yield node, crowd if similar > 1 else "It is unlike the labelled nodes."


def _neighbours(trained: Trained, node: int, column: int) -> str:
    """What the labelled ones say of one of the target's columns."""
    graph, target = trained.nodes.graph.undirected, trained.target
    rows = trained.label_rows[graph.indices[graph.indptr[node] : graph.indptr[node + 1]]]
    values = trained.labels.values[rows[rows >= 0]]
    if not len(values):
        return "No neighbour is labelled." if trained.nodes.union is trained.nodes else ""
    if not len(target.classes):
        return (
            f"Labelled neighbours: {len(values)}, with a median of {in_digits(np.median(values))}."
        )
    whose = "Neighbours" if isinstance(target, Positives) else "Labelled neighbours"
    count = int(target.matrix(values, np.array([column])).sum())
    return f"{whose}: {count} of {len(values)} are {target.classes[column]}."
