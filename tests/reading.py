"""Reads input with little or no training, for the tests of what a file is taken to mean."""

import numpy as np

from nodelabel import classify
from nodelabel.support.stopwatch import Stopwatch
from nodelabel.tables.expected import Expected
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import Given, read_input
from nodelabel.tables.workspace import workspace
from nodelabel.workflows.stages import prepare


def read(nodes, edges=None, labels=None, label="team", **options):
    return read_with_notes(Given(nodes, edges, labels), label=label, **options)[0]


def read_with_notes(given, expected=None, **options):
    with workspace(threads=1) as space:
        data = read_input(space, given, ReadOptions(**options), expected)
        return data, "\n".join(space.notes)


def column_of(cells):
    return {"id": range(len(cells)), "team": cells}


def read_again(trained, given, **options):
    """As a model that was trained on that input reads another."""
    known = trained.labels
    expected = Expected({}, known.names, layout=trained.layout)
    remembered = {
        "label": trained.facts["nodes"]["label"],
        "task": known.task,
        "label_separator": known.separator,
        "unknown": known.unknown,
    }
    return read_with_notes(given, expected, **remembered | options)[0]


def prepared(tables, label="customers.churned", **options):
    """Several tables, read and encoded for the automatic choice."""
    return prepare(Given(tables=tables), ReadOptions(label=label, **options), Stopwatch(), ["auto"])


def edges_of(data):
    sources, targets = data.graph.adjacency.nonzero()
    return set(zip(data.ids[sources], data.ids[targets], strict=True))


def labels_of(data):
    known = data.labels
    if known.task == "multilabel":
        values = [{known.names[code] for code in np.flatnonzero(row)} for row in known.values]
    elif known.task == "regression":
        values = known.values.tolist()
    else:
        values = [known.names[code] for code in known.values]
    return dict(zip(data.ids[known.rows], values, strict=True))


def quickly(*sources, **options):
    """`classify` with the cheapest method that uses features, edges and labels."""
    return classify(*sources, **{"method": "linear", "estimate": False} | options)
