"""The automatic choice's second blend, for graphs that come without the labels to spread."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nodelabel.auto.blend import Blend
from nodelabel.core.assurance import Assurance
from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes

_ENOUGH_LABELS = 0.6  # of the training graph's, for each node; a fold of the estimate had 0.8
_ENOUGH_NODES = 0.5  # of the training graph's; among fewer, the nearest are not so alike
_MOSTLY_NEW = 0.5  # the share of a graph's nodes that must be known by their ids


def density_of(labels: Labels, size: int) -> np.ndarray:
    """The labels for each of so many nodes: those of each class, or else of all together."""
    return (labels.counts if labels.target.exclusive else np.array([labels.given])) / size


@dataclass(frozen=True)
class LabelFree:
    members: np.ndarray  # positions among the automatic choice's members
    blend: Blend
    assurance: Assurance
    accuracy: float | None  # on the held-out labels
    density: np.ndarray  # each class's labels for each node of the training graph
    nearest_among: int = 0  # that graph's nodes, if the main blend rests on nearest neighbours

    def is_needed(self, nodes: Nodes, labels: Labels) -> bool:
        """Whether the labels are too scarce, in some classes or in all, for the main blend."""
        if not labels.given:
            return True
        by_ids = nodes.featureless and nodes.hetero is None
        if by_ids and nodes.features.size < _MOSTLY_NEW * nodes.graph.size:
            return False  # this blend knows nodes by their ids alone
        if nodes.graph.size < _ENOUGH_NODES * self.nearest_among:
            return True
        # Further nodes thin out the labels of a graph, but only bring the nearest ones nearer.
        size = self.nearest_among or nodes.graph.size
        present = np.minimum(density_of(labels, size), self.density)
        return bool(present.sum() < _ENOUGH_LABELS * self.density.sum())

    @property
    def note(self) -> str:
        note = "With few labels to spread, or none, the model's blend that needs none was used."
        if self.accuracy is None:
            return note
        return f"{note} In training, its held-out accuracy was {self.accuracy:.1%}."

    def state(self) -> dict[str, Any]:
        return {
            "members": self.members,
            "blend": self.blend.state(),
            **vars(self.assurance),
            "accuracy": self.accuracy,
            "density": self.density,
            "nearest_among": self.nearest_among,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "LabelFree":
        return cls(
            members=state["members"],
            blend=Blend.restore(state["blend"]),
            assurance=Assurance.within(state),
            accuracy=state["accuracy"],
            density=state["density"],
            nearest_among=state.get("nearest_among", 0),
        )
