"""Chooses the ids of a graph's nodes, so that they meet those of the user's other tables."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from nodelabel.core.column_names import plain
from nodelabel.errors import InputError
from nodelabel.tables.formats.network import Network, as_ids, id_text
from nodelabel.tables.names import are_counted
from nodelabel.tables.table import EXAMPLES, shortlist

# The attributes in which igraph, Cytoscape, Gephi and NetworkX keep a node's name.
_NAME_ATTRIBUTES = ("name", "sharedname", "label", "id")
_ROW_NUMBER = re.compile(r"\d{1,10}(\.0+)?|\d(\.\d+)?e\+0\d")  # also as pandas and R write floats


class KnownIds(NamedTuple):
    """The ids of a table of nodes or labels, in its order."""

    table: str
    column: str
    ids: list[str]


class Ids(NamedTuple):
    column: str
    values: np.ndarray  # of text, or of whole numbers


def choose_ids(network: Network, name: str, asked: str | None, known: KnownIds | None) -> Ids:
    """`asked` is the option --id, which may name an attribute."""
    attribute = _attribute(network, asked)
    if attribute is not None and plain(attribute) != "id":
        return Ids(attribute, np.array(_checked_names(network, name, attribute), object))
    if network.ids is None:
        return Ids("id", _row_ids(network, name, known))
    ids = network.ids if known is None else _best_match(network, network.ids, name, known)
    return Ids("id", np.array(ids, object))


def _best_match(network: Network, ids: list[str], name: str, known: KnownIds) -> list[str]:
    """The file's own ids, or the names in an attribute if more of the `known` ids are those."""
    wanted = set(known.ids)
    own = {"ids": ids}
    if network.numbers and wanted <= set(network.numbers):
        own["numbers"] = network.numbers
    named = {}
    for candidate in (known.column, *_NAME_ATTRIBUTES):
        attribute = _attribute(network, candidate)
        if attribute is not None and (names := as_ids(network.node_columns[attribute])):
            named[f"attribute {attribute!r}"] = names
    # In a tie, an attribute wins if the table's column is called like it, or if it is the name
    # and the file's own ids only count the nodes, as igraph's do.
    same_name = plain(known.column) != "id" and _attribute(network, known.column) is not None
    names_first = same_name or (_attribute(network, "name") is not None and are_counted(ids))
    candidates = named | own if names_first else own | named
    best = max(candidates, key=lambda source: len(wanted.intersection(candidates[source])))
    if candidates[best] != ids:
        network.notes.append(f"{name}: its nodes were matched to {known.table} by their {best}.")
    return candidates[best]


def _attribute(network: Network, name: str | None) -> str | None:
    if name is None or name in network.node_columns:
        return name
    return next((column for column in network.node_columns if plain(column) == plain(name)), None)


def _checked_names(network: Network, name: str, attribute: str) -> list[str]:
    values = network.node_columns[attribute]
    if names := as_ids(values):
        return names
    counts = Counter("" if value is None else id_text(value).strip() for value in values)
    if counts[""]:
        fault = f"{counts['']:,} nodes lack it"
    else:
        fault = f"several nodes are called {counts.most_common(1)[0][0]!r}"
    raise InputError(f"{name}: the attribute {attribute!r} cannot be the ids (--id), as {fault}.")


def _row_ids(network: Network, name: str, known: KnownIds | None) -> np.ndarray:
    """The ids for the rows of a matrix: numbers from 0 or from 1, or the other table's in order."""
    size = network.size
    first = network.first_number
    if known is not None and known.ids:
        names = as_ids(network.node_columns.get("name", ()))
        if names and set(known.ids) <= set(names):
            network.notes.append(f"{name}: its nodes were matched to {known.table} by their names.")
            return np.array(names, object)
        numbers = [int(float(node)) for node in known.ids if _ROW_NUMBER.fullmatch(node)]
        numbered = len(numbers) == len(known.ids)
        fitting = [
            start
            for start in (0, 1)
            if numbered and start <= min(numbers) <= max(numbers) < start + size
        ]
        if not fitting and len(known.ids) == size:
            network.notes.append(
                f"{name}: its rows were matched to the rows of {known.table}, in their order."
            )
            return np.array(known.ids, object)
        if len(fitting) == 1:
            first = fitting[0]
        if first is None:
            raise _unsettled(name, size, known, ambiguous=bool(fitting))
    if first is None:
        first = 0
    if first != network.first_number:
        network.notes.append(f"{name}: its rows are the nodes {first} to {first + size - 1}.")
    return np.arange(first, first + size)


def _unsettled(name: str, size: int, known: KnownIds, ambiguous: bool) -> InputError:
    if ambiguous:
        return InputError(
            f"The rows of the matrix in {name} could be the nodes 0 to {size - 1} or 1 to {size}, "
            f"and the ids of {known.table} fit both. To settle it, add a row to {known.table} for "
            f"the node 0 or for the node {size}; its other cells may be empty."
        )
    return InputError(
        f"The matrix in {name} has {size:,} rows, but {known.table} has {len(known.ids):,} ids "
        f"such as {shortlist(known.ids[:EXAMPLES])} in its column {known.column!r} (see --id). "
        "Number the nodes as the rows, from 0 or from 1, or list every node in the order of the "
        "rows."
    )
