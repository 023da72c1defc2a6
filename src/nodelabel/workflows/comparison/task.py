"""The graph on which methods are compared, and which labels are fitted and scored."""

from typing import Any, NamedTuple

import numpy as np

from nodelabel.core.folds import Folds
from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.targets import Multiclass
from nodelabel.datasets import Dataset
from nodelabel.errors import InputError
from nodelabel.tables.known_labels import KnownLabels
from nodelabel.tables.reader import Input
from nodelabel.tables.rows import MATRIX
from nodelabel.workflows.stages import Prepared

_FOLDS = 5  # of a user's own labels, of which one is scored


class Task(NamedTuple):
    data: Input
    nodes: Nodes
    fitted: Labels
    scored: Labels
    truth: np.ndarray | None  # every node's class, where a data set gives them
    columns: list[dict[str, Any]]
    scaled: bool  # whether an encoder has scaled the features
    notes: list[str]


def own_task(prepared: Prepared, seed: int) -> Task:
    nodes, known, notes = prepared.nodes, prepared.labels, prepared.notes
    if not known.target.exclusive:
        raise InputError(
            f"compare is for one class a node, and not for {known.target.in_words}. The summary "
            "of predict compares its candidates; or pass --task multiclass."
        )
    scored = (Folds.of(nodes.keys, known, _FOLDS, seed).numbers == 0) & known.has_peer
    if not scored.any():
        raise InputError(
            "There are too few labels to hide some and score the methods. Label five nodes of a "
            "class."
        )
    notes.append(
        f"{scored.sum():,} of the {known.size:,} labels were hidden, to score the methods on."
    )
    return Task(
        data=prepared.data,
        nodes=nodes,
        fitted=known.subset(~scored),
        scored=known.subset(scored),
        truth=None,
        columns=prepared.columns,
        scaled=prepared.scaled,
        notes=notes,
    )


def named_task(dataset: Dataset, split: str | None, seed: int) -> Task:
    truth, split = dataset.labels, split or dataset.default_split
    train, _, test = dataset.split(split, seed)
    if len(np.unique(truth[train])) < 2 or not test.any():
        raise InputError(
            f"The split {split!r} of {dataset.name} needs two classes to fit and a node to score."
        )
    nodes = Nodes.of(dataset.features, dataset.adjacency, len(truth))
    names, ids = _as_text(dataset.class_names, truth.max() + 1), _as_text(dataset.ids, len(truth))
    target = Multiclass(names)
    fitted, scored = (Labels(np.flatnonzero(mask), truth[mask], target) for mask in (train, test))
    facts = {
        "nodes": {"name": dataset.name, "rows": len(truth), "id": None, "label": None},
        "edges": None,
    }
    known = KnownLabels(fitted.nodes, fitted.values, names.tolist(), [])
    data = Input(ids, nodes.keys, nodes.graph, known, [], "", len(truth), facts)
    columns = []
    if not nodes.featureless:
        columns.append({"name": MATRIX, "role": "list", "features": nodes.features.shape[1]})
    notes = [f"The split {split!r} chose the labels to fit and the nodes to score."]
    if (train & test).any():
        notes.append("The nodes scored include those whose labels were fitted.")
    return Task(data, nodes, fitted, scored, truth, columns, False, notes)


def _as_text(given: np.ndarray | None, count: int) -> np.ndarray:
    """A data set's own names, or else numbers."""
    return (np.arange(count) if given is None else given).astype(str).astype(object)
