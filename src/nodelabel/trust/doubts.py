"""Which known labels to doubt, and what a prediction is in words, for each kind of target."""

from collections.abc import Iterator
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nodelabel.core.labels import Labels
from nodelabel.core.targets import Multiclass, Multilabel, Positives, Regression, Target
from nodelabel.support.figures import in_digits

MOST_SUSPECTS = 10_000  # more than a person will check
_STANDS_OUT = 1 / 3  # of the mean probability that its class's labels get
_MOST_DOUBTED = 0.2  # of the labels of either of two classes, or of positives
_SURELY_THERE = 0.8  # the probability at which a label that a node lacks is missed
_FAR_OUT = 0.5  # widths of its interval, by which a number lies outside it


class Doubt(NamedTuple):
    row: int  # among the labels
    given: Any
    predicted: Any
    confidence: float
    reason: str
    column: int = 0  # of the target, on which the neighbours are asked


class Guess(NamedTuple):
    predicted: Any
    confidence: float
    words: str


def suspects(probabilities: np.ndarray, labels: Labels) -> np.ndarray:
    """The classes that their held-out prediction contradicts, and that stand out in their class.

    A rare or hard class is contradicted all over, through no fault of its labels. So a label is
    judged beside the others of its class. The least probable come first.
    """
    own = pd.Series(probabilities[np.arange(labels.size), labels.values])
    by_class = own.groupby(labels.values)
    stands_out = own < _STANDS_OUT * by_class.transform("mean")
    if labels.width == 2:  # among many classes, a small one may well be mostly others' strays
        most = np.ceil(_MOST_DOUBTED * by_class.transform("size"))
        stands_out &= by_class.rank(method="first") <= most
    contradicted = (probabilities.argmax(1) != labels.values) & labels.has_peer
    rows = np.flatnonzero(contradicted & stands_out.to_numpy())
    return rows[np.argsort(own.to_numpy()[rows], kind="stable")][:MOST_SUSPECTS]


@singledispatch
def doubts(target: Target, probabilities: np.ndarray, labels: Labels) -> Iterator[Doubt]:
    """From held-out probabilities, the likeliest mistake first."""
    for row in suspects(probabilities, labels):
        chances, value = probabilities[row], labels.values[row]
        given, best = target.classes[[value, chances.argmax()]]
        reason = (
            f"With its label hidden, {given} gets {chances[value]:.1%} and "
            f"{best} {chances.max():.0%}."
        )
        yield Doubt(row, given, best, chances.max(), reason, chances.argmax())


@doubts.register
def _(target: Multilabel, probabilities: np.ndarray, labels: Labels) -> Iterator[Doubt]:
    """A node is doubted for its worst label: one that is far too unlikely, or surely missing."""
    has = labels.values
    usual = probabilities.sum(0, where=has) / labels.counts.clip(1)
    # A label that is never found well is contradicted all over, and is not doubted.
    surplus = has & (probabilities < _STANDS_OUT * usual) & (usual >= target.threshold)
    missing = ~has & (probabilities > _SURELY_THERE)
    of_given = np.where(surplus | missing, np.abs(probabilities - ~has), np.inf)
    worst, chances = of_given.argmin(1), of_given.min(1)
    for row in np.argsort(chances, kind="stable")[: min(np.isfinite(chances).sum(), MOST_SUSPECTS)]:
        label, guess = worst[row], guess_of(target, probabilities[row])
        reason = (
            f"With its labels hidden, {target.classes[label]}, which it "
            f"{'has' if has[row, label] else 'lacks'}, gets {probabilities[row, label]:.1%}."
        )
        yield Doubt(
            row, _joined(target, has[row]), guess.predicted, guess.confidence, reason, label
        )


@doubts.register
def _(target: Positives, probabilities: np.ndarray, labels: Labels) -> Iterator[Doubt]:
    depths, rows = target.depths(probabilities, labels.values), np.flatnonzero(labels.values)
    for place in np.argsort(-depths, kind="stable")[: int(_MOST_DOUBTED * len(rows))]:
        if depths[place] > 1 / 2:
            reason = f"With its label hidden, it ranks below {depths[place]:.0%} of the others."
            yield Doubt(rows[place], target.classes[0], None, np.nan, reason)


@doubts.register
def _(target: Regression, probabilities: np.ndarray, labels: Labels) -> Iterator[Doubt]:
    predicted, ends = target.decode(probabilities), target.ends(probabilities)
    low, high, truth = map(target.scale.standard, (*ends, labels.values))
    beyond = np.nan_to_num(np.maximum(low - truth, truth - high) / (high - low).clip(1e-9))
    for row in np.argsort(-beyond, kind="stable")[: min((beyond > _FAR_OUT).sum(), MOST_SUSPECTS)]:
        reason = (
            f"With its label hidden, it gets {in_digits(predicted[row])}, and most likely lies "
            f"between {in_digits(ends[0][row])} and {in_digits(ends[1][row])}."
        )
        yield Doubt(row, labels.values[row], predicted[row], np.nan, reason)


@singledispatch
def guess_of(target: Target, chances: np.ndarray) -> Guess:
    """From one node's probabilities."""
    best, second = np.argsort(-chances, kind="stable")[:2]
    names = target.classes
    words = (
        f"It gets {chances[best]:.0%} for {names[best]} and {chances[second]:.0%} for "
        f"{names[second]}."
    )
    if isinstance(target, Multilabel):
        chosen, confidence = target.predicted(chances[None])[0], target.confidence(chances[None])[0]
        return Guess(_joined(target, chosen), confidence, words)
    return Guess(names[best], chances[best], words)


@guess_of.register
def _(target: Positives, chances: np.ndarray) -> Guess:
    score = target.decode(chances[None])[0]
    return Guess(target.classes[0], np.nan, f"It has a score of {in_digits(score, 3)}.")


@guess_of.register
def _(target: Regression, chances: np.ndarray) -> Guess:
    number = target.decode(chances[None])[0]
    return Guess(number, np.nan, f"It gets {in_digits(number)}.")


def uncertainty_of(target: Target, probabilities: np.ndarray) -> np.ndarray:
    """How much each node's label would teach."""
    if isinstance(target, Multiclass):
        ranked = np.sort(probabilities, axis=1)
        return np.asarray(1 - ranked[:, -1] + ranked[:, -2])  # 1 less the likeliest's margin
    if isinstance(target, Regression):
        return np.ones(len(probabilities), np.float32)
    return np.asarray((probabilities * (1 - probabilities)).sum(1))


def _joined(target: Target, mask: np.ndarray) -> str:
    return " | ".join(sorted(target.classes[mask]))
