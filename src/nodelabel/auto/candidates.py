"""The models that the automatic choice tries."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from nodelabel.auto.candidate import Candidate
from nodelabel.auto.costs import PERCEPTRON_A_LABEL, TREES_A_LABEL, Cost, Costs
from nodelabel.auto.path_costs import PathCosts
from nodelabel.core.folds import FEWEST_HELD_OUT
from nodelabel.core.hetero.graph import HeteroGraph
from nodelabel.core.labels import Labels
from nodelabel.core.matrices import FEW_COLUMNS
from nodelabel.core.nodes import Nodes
from nodelabel.core.targets import Positives, Regression
from nodelabel.models.nearest import SMOOTHING_STEPS

_MANY_LABELS = 1000  # from which a wider GCN pays, as do models that learn how to use labels
# Shorter than the named methods' training, at a higher rate: the blend makes up for the rest.
_EPOCHS, _LEARNING_RATE, _ITERATIONS = 60, 0.03, 32
_NARROW, _WIDE = 32, 64  # hidden layers
_MOST_DECAY, _DECAY_LABELS = 2e-3, 0.3  # the penalty weighs as much as so many labels, at most this
_ROUNDS = 3  # of feedback, by default
# The residual network, on few columns and on many.
_DEEP: dict[str, Any] = {"layers": 8, "epochs": 150}
_SHALLOW: dict[str, Any] = {"layers": 3, "epochs": 100, "dropout": 0.5, "weight_decay": 5e-4}
_HOPS = 10  # the linear model's default
_LINEAR_WEIGHT = 0.4  # which the linear models share in the blend, before any evidence
_PATH_WEIGHT = 0.1  # the same for each model on paths
_WALKS_WEIGHT = 0.5
_LABEL_FREE_TREES = "path trees, no labels"
_FEW_COLUMNS = 16  # of a target; trees that predict more at once grow slow and large
_FEW_CLASSES = 4  # boosting grows trees for each
_NEAREST_STEPS = 20  # of label propagation among the nearest neighbours
_QUICK_SEARCH = 2  # seconds, for the nearest neighbours
_FEW_LABELLED, _FEW_LABELS_A_CLASS = 0.1, 100  # of the nodes, and labels; more leave little to gain
_TREE_LABELS = 3  # for each class, or a leaf could not have a few of one


def catalogue(nodes: Nodes, labels: Labels, scaling: str, counts: bool) -> Iterator[Candidate]:
    """The candidates that suit the input, the most useful for their cost first.

    `counts` says whether the features are word counts, which have a second usual scaling.
    """
    if not labels.target.exclusive:
        yield from _for_other_targets(nodes, labels, scaling)
        return
    if nodes.hetero:
        yield from _on_paths(nodes.hetero, labels)
    yield from _for_classes(nodes, labels, scaling, counts)


def _network(scaling: str, hidden: int, labels: Labels, decay_share: float = 1) -> dict[str, Any]:
    """The settings of GCN or MLP."""
    return {
        "scaling": scaling,
        "epochs": _EPOCHS,
        "learning_rate": _LEARNING_RATE,
        "hidden": hidden,
        "weight_decay": min(_MOST_DECAY, _DECAY_LABELS / max(labels.given, 1)) * decay_share,
    }


def _gcn(scaling: str, labels: Labels, costs: Costs) -> Candidate:
    width = _NARROW if labels.given < _MANY_LABELS else _WIDE
    return Candidate(
        "gcn", "gcn", _network(scaling, width, labels), costs.network(width, 2, _EPOCHS)
    )


def _for_other_targets(nodes: Nodes, labels: Labels, scaling: str) -> Iterator[Candidate]:
    """The linear ones come first, as one pass of theirs serves all columns."""
    costs, own = Costs(nodes.union, labels), Costs(nodes, labels)
    scaled: dict[str, Any] = {"scaling": scaling}
    edges, features = nodes.union.graph.has_edges, not nodes.featureless
    one_kind, half_weight = nodes.union is nodes, _LINEAR_WEIGHT / 2
    is_ranking = isinstance(labels.target, Positives)

    if edges or not (features or nodes.hetero):
        weight = 1 if is_ranking and not features else _WALKS_WEIGHT
        yield Candidate("walks", "walks", {}, costs.walks(), prior_weight=weight)
    if nodes.hetero:
        yield from _on_paths(nodes.hetero, labels)
    if features:
        settings, weight = scaled | {"hops": 0}, half_weight if edges else 2 * _LINEAR_WEIGHT
        yield Candidate("linear, no graph", "linear", settings, own.linear(0), False, weight)
    if edges and one_kind and not features:
        weight = 0 if is_ranking else _WALKS_WEIGHT
        yield Candidate("embedding linear", "embedding linear", {}, own.embedding(), True, weight)
        if not is_ranking:
            yield Candidate("embedding mlp", "embedding mlp", {}, own.perceptron())
    elif edges:
        settings = scaled | {"restart": 0.3, "emphasis": 0.25}
        yield Candidate("linear, near", "linear", settings, costs.linear(_HOPS), True, half_weight)
    if isinstance(labels.target, Regression) and edges:
        yield from _with_residuals(nodes, labels, scaling)
    if features and one_kind:
        yield from _on_aggregates(nodes, labels, scaling)
    if features:
        settings = _network(scaling, _WIDE, labels, decay_share=1 / 2)
        yield Candidate("mlp", "mlp", settings, own.network(_WIDE, 0, _EPOCHS), uses_graph=False)
    if edges and not nodes.union.featureless:
        yield _gcn(scaling, labels, costs)


def _with_residuals(nodes: Nodes, labels: Labels, scaling: str) -> Iterator[Candidate]:
    walks = Costs(nodes.union, labels).walks().fit
    if nodes.hetero:
        trees = PathCosts(nodes.graph.size, labels).trees()
        cost = Cost(0, trees.setup + trees.fit + walks)
        yield Candidate("path trees + residuals", "residuals", {"first": _LABEL_FREE_TREES}, cost)
    elif not nodes.featureless:
        trees = Costs(nodes, labels).boosting()
        for first in "context linear, no labels", "context boosting":
            settings = {"first": first, "scaling": scaling}
            yield Candidate(
                f"{first} + residuals", "residuals", settings, Cost(0, trees.fit + walks)
            )


def _on_aggregates(nodes: Nodes, labels: Labels, scaling: str) -> Iterator[Candidate]:
    costs, edges = Costs(nodes, labels), nodes.graph.has_edges
    learners = {"context linear": costs.aggregates(0)} if edges else {}
    if labels.given >= FEWEST_HELD_OUT and labels.width <= _FEW_COLUMNS:
        learners["context boosting"] = costs.boosting()
        learners["context trees"] = costs.aggregates(TREES_A_LABEL)
    if edges:
        learners["context mlp"] = costs.perceptron()
    for name, cost in learners.items():
        yield Candidate(name, name, {"scaling": scaling}, cost, uses_graph=edges)


def _for_classes(nodes: Nodes, labels: Labels, scaling: str, counts: bool) -> Iterator[Candidate]:
    costs, own = Costs(nodes.union, labels), Costs(nodes, labels)
    edges, features = nodes.union.graph.has_edges, not nodes.featureless
    one_kind = nodes.union is nodes
    scaled: dict[str, Any] = {"scaling": scaling}
    smoothed, half_weight = costs.linear(_HOPS), _LINEAR_WEIGHT / 2
    perceptron = own.network(_WIDE, 0, _EPOCHS)
    mlp_settings = _network(scaling, _WIDE, labels, decay_share=1 / 2)

    has_many = labels.size >= _MANY_LABELS
    if edges and has_many:
        yield Candidate("feedback", "feedback", scaled, costs.feedback(_ROUNDS))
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
        yield _gcn(scaling, labels, costs)
        if one_kind:
            cost = costs.aggregates(PERCEPTRON_A_LABEL)
            yield Candidate("context mlp", "context mlp", scaled, cost)
        settings = scaled | {"restart": 0.3, "emphasis": 0.25}
        yield Candidate("linear, near", "linear", settings, smoothed, prior_weight=half_weight)
        yield Candidate("ogc", "ogc", scaled | {"max_iter": _ITERATIONS}, costs.ogc(_ITERATIONS))
        if one_kind and not features:
            yield Candidate("embedding linear", "embedding linear", {}, own.embedding())
        if one_kind and has_many:
            yield from _for_many_labels(nodes, labels, scaling, costs)
    if counts:
        settings = {"hidden": _WIDE, "scaling": "rows"}
        cost = Cost(0, 3 * perceptron.fit)  # it runs the named method's 200 epochs
        yield Candidate("mlp, row sums", "mlp", settings, cost, uses_graph=False)
    if features and _nearest_may_pay(nodes, labels, own):
        yield from _nearest(own, mlp_settings, perceptron)


def _for_many_labels(
    nodes: Nodes, labels: Labels, scaling: str, costs: Costs
) -> Iterator[Candidate]:
    """The meaning of a few columns lies in how they combine. Many columns are soon overfitted."""
    is_narrow = nodes.features.shape[1] <= FEW_COLUMNS
    if is_narrow and labels.width <= _FEW_CLASSES:
        yield Candidate(
            "context boosting", "context boosting", {"scaling": scaling}, costs.boosting()
        )
    shape = _DEEP if is_narrow else _SHALLOW
    cost = costs.resnet(_NARROW, shape["layers"], shape["epochs"])
    yield Candidate("resnet", "resnet", shape | {"scaling": scaling, "hidden": _NARROW}, cost)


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
    enough = labels.given >= _TREE_LABELS * labels.rivals
    if enough or any(records.has_columns for records in graph.tables.values()):
        yield Candidate("path linear", "path linear", {}, costs.linear(), prior_weight=_PATH_WEIGHT)
    if enough:
        yield Candidate("path trees", "path trees", {}, costs.trees(), prior_weight=_PATH_WEIGHT)
        yield Candidate(_LABEL_FREE_TREES, _LABEL_FREE_TREES, {}, costs.trees())
