"""What a person should look at: doubtful known labels, and the nodes most worth labelling next."""

from copy import copy
from typing import NamedTuple

import numpy as np
import pandas as pd

from nodelabel.auto.model import AutoModel
from nodelabel.core.nodes import Labels, Nodes
from nodelabel.models.base import Model
from nodelabel.models.linear import LinearModel
from nodelabel.support import blas
from nodelabel.trust.held_out import HeldOut

MOST_SUSPECTS, SUGGESTIONS = 10_000, 100
_POOL, _MOST_ANCHORS = 2500, 5000
_FALLOFF = 3.0  # of likeness, with the cosine distance between nodes


class Run(NamedTuple):
    """A finished fit."""

    model: Model
    nodes: Nodes
    labels: Labels
    held: HeldOut | None


def all_held_out(run: Run) -> np.ndarray:
    """Held-out probabilities for every label. On a large job, the estimate left some folds out."""
    model, nodes, labels, held = run
    assert held is not None
    folds, probabilities = held.folds, np.zeros((len(labels.nodes), labels.count))
    probabilities[folds.hidden] = held.probabilities
    if folds.used < folds.count:
        twin = copy(model)

        def fit(rest: Labels, rows: np.ndarray) -> np.ndarray:
            if isinstance(twin, AutoModel):
                return twin.refit_scores(nodes, rest)[rows]
            return twin.fit_scores(nodes, rest, None, rows)

        scores = folds.scores(fit, labels, range(folds.used, folds.count))
        probabilities[~folds.hidden] = model.probabilities(scores)
    return probabilities


def suspects(probabilities: np.ndarray, labels: Labels) -> np.ndarray:
    """The labels that their held-out prediction contradicts, the least probable first."""
    doubted = (probabilities.argmax(1) != labels.codes) & labels.spare
    rows = np.flatnonzero(doubted)
    return rows[np.argsort(probabilities[rows, labels.codes[rows]], kind="stable")][:MOST_SUSPECTS]


def suggestions(run: Run, count: int = SUGGESTIONS) -> list[tuple[int, int]]:
    """Unlabelled nodes in order of worth, each with about how many others it stands for.

    A node is worth the uncertainty of the nodes that are more like it than like any labelled
    node. Each pick counts as labelled for the next, which keeps the picks apart.
    """
    model, nodes, labels, _ = run
    free = np.setdiff1d(np.arange(nodes.graph.size), labels.nodes)
    pool = free[np.argsort(nodes.keys[free], kind="stable")[:_POOL]]
    if not len(pool):
        return []
    effect = getattr(model, "graph_effect_", None)
    hops = 0 if effect and not effect["helped"] and effect["without"] > 0.5 else 10
    linear = LinearModel(
        hops=hops, scaling="none" if model.scaling == "none" else "unit", random_state=model.seed_
    )
    points = linear.smoothed(nodes)
    top = np.sort(model.label_distributions_[pool], axis=1)
    doubt = 1 - top[:, -1] + top[:, -2]
    with blas.one_thread():
        chosen, anchors = points[pool], points[labels.sample(nodes, _MOST_ANCHORS).nodes]
        likeness = np.exp(_FALLOFF * (chosen @ chosen.T - 1))
        cover = np.exp(_FALLOFF * ((chosen @ anchors.T).max(1) - 1))
        gains, picks = np.maximum(likeness - cover, 0) @ doubt, []
        for _ in range(min(count, len(pool))):
            pick = int(gains.argmax())
            nearer = np.flatnonzero(likeness[pick] > cover)
            rows = likeness[nearer]
            lost = np.maximum(rows - cover[nearer, None], 0) - np.maximum(rows - rows[:, [pick]], 0)
            gains -= doubt[nearer] @ lost
            gains[pick], cover[nearer] = -np.inf, likeness[pick, nearer]
            picks.append((int(pool[pick]), round(max(len(nearer) - 1, 0) * len(free) / len(pool))))
    return picks


def review_table(
    run: Run, ids: np.ndarray, names: list[str], thorough: bool = True
) -> pd.DataFrame:
    """Rows to ``check``, the likeliest mistake first, then rows to ``label``, the best first.

    Unless `thorough`, only the labels that the estimate hid are checked, which needs no more fits.
    """
    model, nodes, labels, held = run
    graph, given = nodes.graph.undirected, np.full(nodes.graph.size, -1)
    given[labels.nodes] = labels.codes

    def neighbours(node: int, code: int) -> str:
        around = given[graph.indices[graph.indptr[node] : graph.indptr[node + 1]]]
        if not (known := int((around >= 0).sum())):
            return "No neighbour is labelled."
        return f"Labelled neighbours: {int((around == code).sum())} of {known} are {names[code]}."

    rows = []
    if held:
        checked, probabilities = (
            (labels, all_held_out(run)) if thorough else (held.labels, held.probabilities)
        )
        for rank, row in enumerate(suspects(probabilities, checked), 1):
            node, code, chances = checked.nodes[row], checked.codes[row], probabilities[row]
            best = int(chances.argmax())
            reason = (
                f"With its label hidden, {names[code]} gets {chances[code]:.1%} and "
                f"{names[best]} {chances[best]:.0%}. {neighbours(node, best)}"
            )
            rows.append((ids[node], "check", rank, names[code], names[best], chances[best], reason))
    for rank, (node, similar) in enumerate(suggestions(run), 1):
        chances = model.label_distributions_[node]
        crowd = f"About {similar:,} nodes are more like it than like any labelled one."
        best, second = np.argsort(-chances, kind="stable")[:2]
        reason = (
            f"{crowd if similar > 1 else 'It is unlike the labelled nodes.'} It gets "
            f"{chances[best]:.0%} for {names[best]} and {chances[second]:.0%} for {names[second]}. "
            f"{neighbours(node, best)}"
        )
        rows.append((ids[node], "label", rank, None, names[best], chances[best], reason))
    table = pd.DataFrame(
        rows, columns=["id", "action", "rank", "given", "predicted", "confidence", "reason"]
    )
    return table.astype({"confidence": float}).round({"confidence": 4})
