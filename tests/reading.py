"""Reads input with little or no training, for the tests of what a file is taken to mean."""

from nodelabel import classify
from nodelabel.support.stopwatch import Stopwatch
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import Given, read_input
from nodelabel.tables.workspace import workspace
from nodelabel.workflows.stages import prepare


def read(nodes, edges=None, labels=None, label="team", **options):
    with workspace(threads=1) as space:
        return read_input(space, Given(nodes, edges, labels), ReadOptions(label=label, **options))


def prepared(tables, label="customers.churned", **options):
    """Several tables, read and encoded for the automatic choice."""
    return prepare(Given(tables=tables), ReadOptions(label=label, **options), Stopwatch(), ["auto"])


def edges_of(data):
    sources, targets = data.graph.adjacency.nonzero()
    return set(zip(data.ids[sources], data.ids[targets], strict=True))


def labels_of(data):
    known = data.labels
    return {
        data.ids[row]: known.names[code] for row, code in zip(known.rows, known.values, strict=True)
    }


def quickly(*sources, **options):
    """`classify` with the cheapest method that uses features, edges and labels."""
    return classify(*sources, **{"method": "linear", "estimate": False} | options)
