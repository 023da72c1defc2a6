"""What is asked of a fit, what it reports on the way, and the record that it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nodelabel.core.assurance import Assurance
from nodelabel.core.held_out import HeldOut
from nodelabel.core.place import ALL, Index, NodeArray


@dataclass(frozen=True)
class Step:
    """What a callback is told after each iteration or epoch. It returns True to stop training."""

    iteration: int  # from 1
    total: int  # the most that will run
    scores: Callable[[], np.ndarray]  # raw scores of all nodes; call it during the callback
    stage: str = ""  # the name of the `Stage` that has just ended, if any
    provisional: bool = False  # whether the scores are of a model that is only being tried


Callback = Callable[[Step], bool | None]


class Request(NamedTuple):
    """What the caller of a fit asks for."""

    callback: Callback | None = None
    rows: Index = ALL  # the nodes whose scores are wanted
    seconds_spent: float = 0  # before the fit, which count against a model's time limit

    def stops_after(self, step: Step) -> bool:
        """Report a step, and tell whether training is to end."""
        return bool(self.callback and self.callback(step))


class Stage(NamedTuple):
    """One of the parts that a model is built up from, such as a member of a blend."""

    name: str
    merit: float | None  # on held-out labels, with the stages up to this one


@dataclass(frozen=True)
class Fit:
    """What every fit returns. `trust.validation` adds held-out labels to one that has none."""

    scores: NodeArray  # raw, of the rows that were asked for
    inverse_temperature: float = 1.0  # the factor on the scores that calibrates them
    offset: np.ndarray = field(default_factory=lambda: np.zeros(1))  # what is added before that
    cross_validated: bool = False
    held_out: HeldOut | None = None  # even then, there may have been no label to spare
    stages: list[Stage] = field(default_factory=list)
    candidates: list[dict[str, Any]] | None = None  # a row for each model that it chose among
    graph_effect: dict[str, Any] | None = None  # how it compares with a fit without the graph
    notes: list[str] = field(default_factory=list)  # for the summary


class Prediction(NamedTuple):
    """What a fitted model makes of any graph."""

    scores: NodeArray  # raw, of all nodes
    assurance: Assurance  # from which --coverage, --precision and --recall take their thresholds
    notes: list[str]
