"""The models that the automatic choice tries, and how many of them a job can afford."""

from collections.abc import Callable
from typing import Any, NamedTuple

import scipy.sparse as sp

from nodelabel.core.folds import FEWEST_HIDDEN, Folds
from nodelabel.core.nodes import Labels, Nodes
from nodelabel.models.aggregates.mlp import ContextMLPModel
from nodelabel.models.aggregates.trees import ContextTreesModel
from nodelabel.models.base import Model
from nodelabel.models.gcn import GCNModel, MLPModel
from nodelabel.models.linear import LinearModel
from nodelabel.models.ogc.model import OGCModel
from nodelabel.models.propagation import PropagationModel
from nodelabel.models.reduction import affordable_columns

KINDS: dict[str, type[Model]] = {
    "propagation": PropagationModel,
    "linear": LinearModel,
    "context trees": ContextTreesModel,
    "context mlp": ContextMLPModel,
    "gcn": GCNModel,
    "mlp": MLPModel,
    "ogc": OGCModel,
}
_BASE_SECONDS, _SECONDS_A_NODE = 15, 60e-6
_EPOCHS, _ITERATIONS = 60, 32


class Candidate(NamedTuple):
    name: str
    kind: str
    settings: dict[str, Any]
    uses_graph: bool
    setup: float  # estimated seconds, once
    fit: float  # and for each fit
    prior: float = 0  # its weight in the blend before any evidence

    @property
    def reads_labels(self) -> bool:
        return self.uses_graph and KINDS[self.kind].reads_labels

    def seconds(self, folds: Folds) -> float:
        return self.setup + (folds.used + 1) * self.fit


class _Costs:
    """Rough seconds on two cores. They depend on sizes alone, so the plan is reproducible."""

    def __init__(self, nodes: Nodes, labels: Labels) -> None:
        (self.size, self.columns), self.entries = nodes.features.shape, nodes.features.size
        self.edges, self.known, self.classes = (
            nodes.graph.normalised.nnz,
            len(labels.nodes),
            max(labels.count, 8),
        )
        self.entry = 6e-11 if sp.issparse(nodes.features) else 3e-11
        self.reduced = min(affordable_columns(nodes, 256), self.columns)
        self.scores = 1e-8 * self.size * self.classes

    def sweep(self, width: int) -> float:
        return (self.edges + 4 * self.size) * width * (6e-11 if self.size * width < 6e6 else 2e-10)

    def propagation(self) -> tuple[float, float]:
        return 0, 30 * self.sweep(self.classes) + 2 * self.scores

    def linear(self, hops: int) -> tuple[float, float]:
        dense = 3e-11 * self.reduced
        setup = hops * self.sweep(self.reduced) + self.size * self.reduced * (1e-8 + dense)
        rows = self.size + 6 * min(self.size, 20_000)
        fit = 0.01 + dense * (rows * self.classes + self.known * self.reduced) + self.scores
        return setup + 3 * self.entry * self.entries * self.reduced, fit

    def context(self, seconds_a_label: float) -> tuple[float, float]:
        return 4 * self.sweep(16), 0.05 + 1.6e-6 * self.size + seconds_a_label * min(
            self.known, 30_000
        ) + self.scores

    def network(self, width: int, hops: int) -> tuple[float, float]:
        spread = 2 * self.edges / self.size if hops else 1
        near, far = (min(self.known * spread**hop / self.size, 1) for hop in (1, 2))
        epoch = (
            2 * far * self.entry * self.entries * width
            + 1e-9 * min(self.columns, far * self.entries) * width
        )
        epoch += near * (1e-10 * self.size * width * (self.classes + 10) + hops * self.sweep(width))
        return 0, _EPOCHS * (epoch + 2e-4) + self.entry * self.entries * width + self.scores

    def ogc(self) -> tuple[float, float]:
        mixing = 1e-9 * self.classes * self.classes * (self.columns + self.known / 4)
        factored = (
            20 * self.sweep(self.classes) + 2 * self.entry * self.entries * self.classes + mixing
        )
        return 0, _ITERATIONS * (min(factored, self.sweep(self.columns) + self.scores) + 5e-4)


def catalogue(nodes: Nodes, labels: Labels, scaling: str, counts: bool) -> list[Candidate]:
    """The candidates that suit the input, the most useful for their cost first.

    `counts` says whether the features are word counts, which have a second usual scaling.
    """
    costs, edges, features = (
        _Costs(nodes, labels),
        nodes.graph.adjacency.nnz > 0,
        not nodes.featureless,
    )
    known, scaled = len(labels.nodes), {"scaling": scaling}
    network = scaled | {"epochs": _EPOCHS, "learning_rate": 0.03}
    decay, width = min(2e-3, 0.3 / known), 32 if known < 1000 else 64
    splittable = known >= 3 * labels.count  # trees need a few labels of a class to a leaf
    entries = [
        (edges, Candidate("linear, far", "linear", scaled, True, *costs.linear(10), prior=0.2)),
        (
            features,
            Candidate(
                "linear, no graph",
                "linear",
                scaled | {"hops": 0},
                False,
                *costs.linear(0),
                prior=0.4 * (not edges),
            ),
        ),
        (
            edges or not features,
            Candidate("propagation", "propagation", {}, True, *costs.propagation()),
        ),
        (
            features,
            Candidate(
                "mlp",
                "mlp",
                network | {"hidden": 64, "weight_decay": decay / 2},
                False,
                *costs.network(64, 0),
            ),
        ),
        (
            (edges or features) and splittable,
            Candidate("context trees", "context trees", scaled, edges, *costs.context(7e-5)),
        ),
        (
            edges,
            Candidate(
                "gcn",
                "gcn",
                network | {"hidden": width, "weight_decay": decay},
                True,
                *costs.network(width, 2),
            ),
        ),
        (edges, Candidate("context mlp", "context mlp", scaled, True, *costs.context(8e-5))),
        (
            edges,
            Candidate(
                "linear, near",
                "linear",
                scaled | {"restart": 0.3, "emphasis": 0.25},
                True,
                *costs.linear(10),
                prior=0.2,
            ),
        ),
        (edges, Candidate("ogc", "ogc", scaled | {"max_iter": _ITERATIONS}, True, *costs.ogc())),
        (
            counts,
            Candidate(
                "mlp, row sums",
                "mlp",
                {"hidden": 64, "scaling": "rows"},
                False,
                0,
                3 * costs.network(64, 0)[1],
            ),
        ),
    ]
    return [candidate for suits, candidate in entries if suits]


def plan(
    candidates: list[Candidate], nodes: Nodes, deal: Callable[[int], Folds]
) -> tuple[list[Candidate], Folds]:
    """Ten folds if every candidate fits the budget so; else five, and the candidates that fit."""
    budget, folds = _BASE_SECONDS + _SECONDS_A_NODE * nodes.graph.size, deal(10)
    if folds.hidden.sum() < FEWEST_HIDDEN:
        return [it for it in candidates if it.prior or it.kind == "propagation"], folds
    if len(folds.numbers) > 1000 or sum(it.seconds(folds) for it in candidates) > budget / 2:
        folds = deal(5)
    chosen: list[Candidate] = []
    for candidate in candidates:
        if candidate.seconds(folds) <= budget or not chosen:
            chosen.append(candidate)
            budget -= candidate.seconds(folds)
    return chosen, folds
