"""All that was read beside the label's table, and the steps that its two readers share."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from nodelabel.core.hetero.records import NO_ROW, Reference
from nodelabel.support.hashing import scramble
from nodelabel.tables.columns import Column
from nodelabel.tables.edge_list import EdgeList
from nodelabel.tables.edges import EdgeRows
from nodelabel.tables.expected import Layout
from nodelabel.tables.rows import WEIGHT, TableRows


class Surroundings(NamedTuple):
    edges: EdgeList | None  # among the nodes that are to be labelled
    references: list[Reference]  # the links in their own table
    others: list[TableRows]
    facts: dict[str, Any]  # what was read, for the summary
    layout: Layout
    other_edges: int = 0  # that lead to or from another kind of node


def keyless_rows(
    name: str, count: int, references: list[Reference], columns: list[Column], relation: str
) -> TableRows:
    """Edges or events. Hashes only pick samples of columns, so without any they are all 0."""
    return TableRows(
        name=name,
        kind=None,
        ids=np.empty(0, object),
        id_hashes=scramble(np.arange(count)) if columns else np.zeros(count, np.uint32),
        columns=columns,
        relation=relation,
        listed=count,
        references=references,
    )


def ends_and_weights(
    files: Sequence[EdgeRows], names: Sequence[str], kind: str, needed: Collection[str] | None
) -> tuple[list[Reference], list[Column]]:
    """The edges of all files as two links with these `names`, and any weights as a column.

    If weights are among the columns that a model `needed`, edges without any weigh 1.
    """
    ends = [files[0].sources, files[0].targets]  # which spares a copy
    if len(files) > 1 or files[0].weights is not None:
        ends = [np.concatenate([rows[end] for rows in files]) for end in (1, 2)]
    columns = []
    if files[0].weights is not None:
        weights = np.concatenate([rows.weights for rows in files])
        columns.append(Column(WEIGHT, "number", weights[:, None]))
        for rows in ends:
            rows[weights == 0] = NO_ROW  # which are no edges
    elif needed and WEIGHT in needed:
        columns.append(Column(WEIGHT, "number", np.ones((len(ends[0]), 1))))
    return [Reference(name, kind, rows) for name, rows in zip(names, ends, strict=True)], columns
