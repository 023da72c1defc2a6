"""Watches a fit through its callback, and keeps what the pictures need."""

from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.place import ALL, Index
from nodelabel.models.base import Model
from nodelabel.models.fit import Callback, Fit, Step

MAP_NODES = 3500  # t-SNE runs for every snapshot, and more marks would only cover each other
_POOL = 10_000  # nodes that are recorded, since the map's are picked by class after the fit
_MOST_LABELS = 100  # of several a node, the commonest, as every step's scores may be kept
_CURVE_POINTS = 20  # each needs the scores of all nodes
LEAST_OF_A_CLASS = 10  # nodes, so that a rare class still shows on the map


@dataclass
class Track:
    """One method's course of training."""

    name: str
    unit: str  # what a step is called
    steps: list[int]  # at which the frames were taken
    titles: list[str]
    scores: list[np.ndarray]  # for each frame, of the pool's nodes
    curve: dict[int, float]  # the target's measure by step, on labels that the fit did not see
    places: np.ndarray = field(default_factory=lambda: np.empty(0))  # frames × map nodes × 2

    def caption(self, frame: int) -> str:
        merit = self.curve.get(self.steps[frame])
        return self.titles[frame] + ("" if merit is None else f": {merit:.1%}")


class Pool(NamedTuple):
    """The scores that are recorded."""

    rows: np.ndarray
    columns: Index


def pool_of(nodes: Nodes, labels: Labels) -> Pool:
    """A fixed sample of the nodes, with some of every class."""
    target, sample = labels.target, nodes.sample(_POOL)
    if not target.exclusive:
        return Pool(sample, target.commonest(labels.frequencies, _MOST_LABELS))
    labels = labels.sample(nodes.keys, labels.size)
    firsts_of_each_class = labels.nodes[_rank_in_class(labels.values) < LEAST_OF_A_CLASS]
    return Pool(np.union1d(sample, firsts_of_each_class), ALL)


def stratified(
    nodes: Nodes, pool: np.ndarray, classes: np.ndarray, least: int = LEAST_OF_A_CLASS
) -> np.ndarray:
    """Positions in `pool` for the map: each class in its share, and none left out."""
    order = np.argsort(nodes.keys[pool], kind="stable")
    codes = classes[pool][order] + 1  # so that -1, for no class, can be counted too
    ranks = _rank_in_class(codes)
    # The first few of every class go first, and then each class at a pace that fits its size.
    turn = np.where(ranks < least, ranks - least, ranks / np.bincount(codes)[codes])
    return np.sort(order[np.argsort(turn, kind="stable")[:MAP_NODES]])


def _rank_in_class(codes: np.ndarray) -> np.ndarray:
    order = np.argsort(codes, kind="stable")
    ranks = np.empty(len(codes), int)
    ranks[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return ranks


@cache
def _spaced(total: int, count: int) -> list[int]:
    """At most `count` numbers, evenly spaced from 1 to `total`, and ending on it."""
    return sorted({max(round(total * part / count), 1) for part in range(1, count + 1)})


class Recorder:
    """Gives callbacks that record one model. They only read, so the predictions do not change."""

    def __init__(self, name: str, model: Model, pool: Pool, frames: int) -> None:
        self.name = name
        self.model = model
        self.pool = pool
        self.frames = frames
        self.shots: dict[int, tuple[str, np.ndarray]] = {}  # by step: a title and the scores
        self.curve: dict[int, float] = {}
        self.unit = model.step_name

    def watch(self, then: Callback | None, frames: bool, scored: Labels | None = None) -> Callback:
        """A callback that keeps frames, the target's measure on `scored`, or both."""

        def callback(step: Step) -> bool | None:
            if not step.provisional:
                self._record(step, frames, scored)
            return then(step) if then else None

        return callback

    def _record(self, step: Step, frame: bool, scored: Labels | None) -> None:
        number = len(self.shots) + 1 if step.stage else step.iteration
        if self.unit == "epoch" and number not in _spaced(step.total, self.frames):
            frame = False  # the number of epochs is known, and a snapshot is dear
            if number not in _spaced(step.total, _CURVE_POINTS):
                scored = None
        if not (frame or scored):
            return
        scores = step.scores()
        if frame:
            title = step.stage if step.stage else f"{self.unit} {number:,}"
            self.shots[number] = title, scores[self.pool.rows][:, self.pool.columns]
        if scored:
            target, own = scored.target, scores[scored.nodes]
            if target.exclusive:  # so that a node which no evidence reached gets the commonest
                own = self.model.probabilities(own, target)
            self.curve[number] = next(iter(target.merits(own, scored.values).values()))

    def track(self, fit: Fit) -> Track:
        """The frames to show of a finished fit."""
        taken = sorted(self.shots)
        if fit.stages:  # the first is the one to start from
            chosen = np.unique(np.linspace(0, len(taken) - 1, self.frames).round().astype(int))
            steps = [taken[position] for position in chosen]
        else:
            steps = [taken[number - 1] for number in _spaced(len(taken), self.frames)]
        curve = self.curve
        if not curve:
            curve = {
                number: stage.merit
                for number, stage in enumerate(fit.stages, 1)
                if stage.merit is not None
            }
        titles, scores = zip(*(self.shots[step] for step in steps), strict=True)
        return Track(
            self.name, self.unit, steps, titles=list(titles), scores=list(scores), curve=curve
        )
