"""The graph on which methods are compared, and which labels are fitted and scored."""

from typing import Any, NamedTuple

import numpy as np

from nodelabel.core.folds import Folds
from nodelabel.core.nodes import Labels, Nodes
from nodelabel.datasets import Dataset
from nodelabel.errors import InputError
from nodelabel.tables.labels import KnownLabels
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import MATRIX, Input
from nodelabel.workflows.classify import prepare
from nodelabel.workflows.summary import Stopwatch


class Task(NamedTuple):
    data: Input
    nodes: Nodes
    fitted: Labels
    scored: Labels
    truth: np.ndarray | None  # every node's class, where a data set gives them
    columns: list[dict[str, Any]]
    scaled: bool  # whether the features are to be left as they are
    notes: list[str]


def own_task(inputs: list[Any], options: ReadOptions, seed: int, clock: Stopwatch) -> Task:
    data, (encoder, nodes, _), notes = prepare(inputs, options, False, clock)
    known = data.labels.among(len(data.labels.names))
    hidden = (Folds.of(nodes, known, 5, seed).numbers == 0) & known.spare
    if not hidden.any():
        raise InputError(
            "There are too few labels to hide some and score the methods. Label five nodes of a "
            "class."
        )
    notes.append(
        f"{hidden.sum():,} of the {len(hidden):,} labels were hidden, to score the methods on."
    )
    return Task(
        data,
        nodes,
        known.subset(~hidden),
        known.subset(hidden),
        None,
        encoder.describe(),
        bool(encoder.terms),
        notes,
    )


def named_task(dataset: Dataset, split: str | None, seed: int) -> Task:
    truth, split = dataset.labels, split or dataset.default_split
    train, _, test = dataset.split(split, seed)
    if len(np.unique(truth[train])) < 2 or not test.any():
        raise InputError(
            f"The split {split!r} of {dataset.name} needs two classes to fit and a node to score."
        )
    nodes, count = Nodes.of(dataset.features, dataset.adjacency, len(truth)), int(truth.max()) + 1
    names, ids = (
        (np.arange(size) if given is None else given).astype(str).astype(object)
        for given, size in ((dataset.class_names, count), (dataset.ids, len(truth)))
    )
    fitted, scored = (Labels(np.flatnonzero(mask), truth[mask], count) for mask in (train, test))
    facts = {
        "nodes": {"name": dataset.name, "rows": len(truth), "id": None, "label": None},
        "edges": None,
    }
    known = KnownLabels(fitted.nodes, fitted.codes, names.tolist(), [])
    data = Input(ids, nodes.keys, nodes.graph, known, [], "", len(truth), facts)
    columns = [{"name": MATRIX, "role": "list", "features": nodes.features.shape[1]}] * (
        not nodes.featureless
    )
    notes = [f"The split {split!r} chose the labels to fit and the nodes to score."]
    if (train & test).any():
        notes.append("The nodes scored include those whose labels were fitted.")
    return Task(data, nodes, fitted, scored, truth, columns, False, notes)
