"""A finished fit in memory, with all that went into it."""

from functools import cached_property

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.models.base import Model
from nodelabel.models.fit import Fit


class Trained:
    """The output, the review and the report work from this."""

    def __init__(self, model: Model, nodes: Nodes, labels: Labels, fit: Fit) -> None:
        self.model = model
        self.nodes = nodes
        self.labels = labels
        self.fit = fit
        self.probabilities = model.probabilities(fit.scores, labels.target)  # of all nodes
        self.target = labels.target.assured(model.assurance_)

    @cached_property
    def label_rows(self) -> np.ndarray:
        """Each node's row among the labels, or -1."""
        rows = np.full(self.nodes.graph.size, -1)
        rows[self.labels.nodes] = np.arange(self.labels.size)
        return rows

    @cached_property
    def is_given(self) -> np.ndarray:
        """A mask of the nodes whose label a user gave."""
        mask = np.zeros(self.nodes.graph.size, bool)
        mask[self.labels.nodes] = self.target.are_given(self.labels.values)
        return mask
