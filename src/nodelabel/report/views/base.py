"""What the report asks of each kind of target."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.ranking import Ranking
from nodelabel.core.targets import Target
from nodelabel.report.colouring import Colouring
from nodelabel.trust.trained import Trained

_CURVE_POINTS = 200  # of recall, at each of which the precision is drawn

Kind = TypeVar("Kind", bound=Target)


class Evidence(NamedTuple):
    """Predictions for labels that the fit did not see."""

    labels: Labels
    probabilities: np.ndarray
    source: str  # which labels they are, in words
    curve_source: str  # what the learning curve shows; empty if there is none


class Chart(NamedTuple):
    id: str  # of its element, and of the function in the script that draws it
    title: str
    note: str
    data: dict[str, Any]


class Leader(NamedTuple):
    """One of the first nodes of a ranking."""

    node: int
    score: str
    known_neighbours: int
    neighbours: int


class View(ABC, Generic[Kind]):
    card_words: ClassVar[str]  # what a node's card shows
    table_title: ClassVar[str | None] = None  # of the summary's table by class, if it has one

    def __init__(self, trained: Trained, target: Kind, names: list[str]) -> None:
        self.trained = trained
        self.target = target
        self.names = names

    @abstractmethod
    def colouring(self) -> Colouring: ...

    @abstractmethod
    def node_facts(self, rows: np.ndarray) -> dict[str, Any]:
        """For the script's card of this task, beside the facts that every card has."""

    @abstractmethod
    def charts(self, evidence: Evidence, colouring: Colouring) -> list[Chart]: ...

    def leaders(self) -> list[Leader]:
        """None, unless a ranking is the whole answer."""
        return []


def precision_and_recall(ranking: Ranking, sought: str) -> dict[str, Any]:
    """The data of a chart "ranking"."""
    precision, recall = ranking.curve()
    points = np.unique(np.searchsorted(recall, np.linspace(0, 1, _CURVE_POINTS)[1:] - 1e-9))
    points = points.clip(max=len(recall) - 1)
    return {
        "sought": sought,
        "precision": precision[points].tolist(),
        "recall": recall[points].tolist(),
        "guessing": float(precision[-1]),
    }
