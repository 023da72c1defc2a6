"""The models that the automatic choice tries, and how many of them a job can afford."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from nodelabel.auto.costs import PERCEPTRON_A_LABEL, TREES_A_LABEL, Cost, Costs
from nodelabel.auto.path_costs import PathCosts
from nodelabel.core.folds import FEWEST_HELD_OUT, Folds
from nodelabel.core.hetero.graph import HeteroGraph
from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.models.nearest import SMOOTHING_STEPS
from nodelabel.models.registry import METHODS

_BASE_SECONDS, _SECONDS_A_NODE = 15, 60e-6  # the budget
_MANY_LABELS = 1000  # from which five folds will do, and a wider GCN pays
_FEW_FOLDS, _MANY_FOLDS = 5, 10
# Shorter than the named methods' training, at a higher rate: the blend makes up for the rest.
_EPOCHS, _LEARNING_RATE, _ITERATIONS = 60, 0.03, 32
_NARROW, _WIDE = 32, 64  # hidden layers
_MOST_DECAY, _DECAY_LABELS = 2e-3, 0.3  # the penalty weighs as much as so many labels, at most this
_HOPS = 10  # the linear model's default
_LINEAR_WEIGHT = 0.4  # which the linear models share in the blend, before any evidence
_PATH_WEIGHT = 0.1  # the same for each model on paths
_NEAREST_EXTRA = 3  # seconds beyond the budget, which models on a useless graph may have used up
_NEAREST_STEPS = 20  # of label propagation among the nearest neighbours
_QUICK_SEARCH = 2  # seconds, for the nearest neighbours
_FEW_LABELLED, _FEW_LABELS_A_CLASS = 0.1, 100  # of the nodes, and labels; more leave little to gain
_TREE_LABELS = 3  # for each class, or a leaf could not have a few of one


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

    def seconds(self, folds: Folds) -> float:
        """Estimated, for the folds and a fit on all labels."""
        return self.cost.setup + (folds.used + 1) * self.cost.fit


def catalogue(nodes: Nodes, labels: Labels, scaling: str, counts: bool) -> Iterator[Candidate]:
    """The candidates that suit the input, the most useful for their cost first.

    `counts` says whether the features are word counts, which have a second usual scaling.
    """
    if nodes.hetero:
        yield from _on_paths(nodes.hetero, labels)
    costs, own = Costs(nodes.union, labels), Costs(nodes, labels)
    edges, features = nodes.union.graph.has_edges, not nodes.featureless
    one_kind = nodes.union is nodes
    scaled: dict[str, Any] = {"scaling": scaling}
    network = scaled | {"epochs": _EPOCHS, "learning_rate": _LEARNING_RATE}
    decay = min(_MOST_DECAY, _DECAY_LABELS / labels.size)
    smoothed, half_weight = costs.linear(_HOPS), _LINEAR_WEIGHT / 2
    perceptron = own.network(_WIDE, 0, _EPOCHS)
    mlp_settings = network | {"hidden": _WIDE, "weight_decay": decay / 2}

    if edges:
        yield Candidate("linear, far", "linear", scaled, smoothed, prior_weight=half_weight)
    if features:
        settings, weight = scaled | {"hops": 0}, 0 if edges else _LINEAR_WEIGHT
        yield Candidate("linear, no graph", "linear", settings, own.linear(0), False, weight)
    if edges or not (features or nodes.hetero):
        yield Candidate("propagation", "propagation", {}, costs.propagation())
    if features:
        yield Candidate("mlp", "mlp", mlp_settings, perceptron, uses_graph=False)
    if (edges or features) and one_kind and labels.size >= _TREE_LABELS * labels.width:
        cost = costs.aggregates(TREES_A_LABEL)
        yield Candidate("context trees", "context trees", scaled, cost, uses_graph=edges)
    if edges:
        width = _NARROW if labels.size < _MANY_LABELS else _WIDE
        settings = network | {"hidden": width, "weight_decay": decay}
        yield Candidate("gcn", "gcn", settings, costs.network(width, 2, _EPOCHS))
        if one_kind:
            cost = costs.aggregates(PERCEPTRON_A_LABEL)
            yield Candidate("context mlp", "context mlp", scaled, cost)
        settings = scaled | {"restart": 0.3, "emphasis": 0.25}
        yield Candidate("linear, near", "linear", settings, smoothed, prior_weight=half_weight)
        yield Candidate("ogc", "ogc", scaled | {"max_iter": _ITERATIONS}, costs.ogc(_ITERATIONS))
    if counts:
        settings = {"hidden": _WIDE, "scaling": "rows"}
        cost = Cost(0, 3 * perceptron.fit)  # it runs the named method's 200 epochs
        yield Candidate("mlp, row sums", "mlp", settings, cost, uses_graph=False)
    if features and _nearest_may_pay(nodes, labels, own):
        yield from _nearest(own, mlp_settings, perceptron)


def _nearest_may_pay(nodes: Nodes, labels: Labels, costs: Costs) -> bool:
    """They draw on the unlabelled nodes, and so help most with few labels and no edges."""
    quick = costs.search <= _QUICK_SEARCH
    if nodes.hetero or nodes.graph.has_edges:
        return quick and labels.size <= _FEW_LABELLED * nodes.graph.size
    return quick or labels.size <= _FEW_LABELS_A_CLASS * labels.width


def _nearest(costs: Costs, settings: dict[str, Any], perceptron: Cost) -> Iterator[Candidate]:
    """Those on edges to the nearest neighbours, from the perceptron's settings and cost."""
    nearest = partial(Candidate, uses_graph=False, uses_nearest=True)
    cost = costs.nearest(SMOOTHING_STEPS, perceptron.fit)
    yield nearest("mlp, nearest", "nearest mlp", settings, cost)
    settings = {"scaling": settings["scaling"], "steps": _NEAREST_STEPS}
    cost = costs.nearest(_NEAREST_STEPS)
    yield nearest("propagation, nearest", "nearest propagation", settings, cost)


def _on_paths(graph: HeteroGraph, labels: Labels) -> Iterator[Candidate]:
    costs = PathCosts(graph.tables[graph.labelled].size, labels)
    enough = labels.size >= _TREE_LABELS * labels.width
    if enough or any(records.has_columns for records in graph.tables.values()):
        yield Candidate("path linear", "path linear", {}, costs.linear(), prior_weight=_PATH_WEIGHT)
    if enough:
        yield Candidate("path trees", "path trees", {}, costs.trees(), prior_weight=_PATH_WEIGHT)
        yield Candidate("path trees, no labels", "path trees, no labels", {}, costs.trees())


def plan(
    candidates: list[Candidate], nodes: Nodes, deal: Callable[[int], Folds]
) -> tuple[list[Candidate], Folds]:
    """Ten folds if every candidate fits the budget so; else five, and the candidates that fit."""
    budget, folds = _BASE_SECONDS + _SECONDS_A_NODE * nodes.graph.size, deal(_MANY_FOLDS)
    if folds.held_out.sum() < FEWEST_HELD_OUT:  # nothing can be chosen, so take the safe ones
        safe = (one for one in candidates if one.prior_weight or one.method == "propagation")
        return list(safe), folds
    needed = sum(one.seconds(folds) for one in candidates if not one.uses_nearest)
    if len(folds.numbers) > _MANY_LABELS or needed > budget / 2:
        folds = deal(_FEW_FOLDS)
    chosen: list[Candidate] = []
    for candidate in candidates:
        seconds = candidate.seconds(folds)
        if candidate.uses_nearest and any(one.uses_nearest for one in chosen):
            seconds -= candidate.cost.setup  # they share one search
        if seconds <= budget + _NEAREST_EXTRA * candidate.uses_nearest or not chosen:
            chosen.append(candidate)
            budget -= seconds
    return chosen, folds
