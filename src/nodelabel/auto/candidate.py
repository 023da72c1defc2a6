"""One of the models that the automatic choice may try."""

from typing import Any, NamedTuple

from nodelabel.auto.costs import Cost
from nodelabel.models.registry import METHODS


class Candidate(NamedTuple):
    name: str
    method: str  # its name in the registry
    settings: dict[str, Any]
    cost: Cost
    uses_graph: bool = True
    prior_weight: float = 0  # in the blend, before any evidence
    uses_nearest: bool = False  # whether it runs on edges between nodes with like features

    @property
    def reads_labels(self) -> bool:
        has_edges = self.uses_graph or self.uses_nearest
        return has_edges and METHODS[self.method].model_class.reads_labels

    def seconds(self, fits: int) -> float:
        """Estimated, for so many fits."""
        return self.cost.setup + fits * self.cost.fit
