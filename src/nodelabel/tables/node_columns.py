"""Finds the columns of the ids and of the labels in a table of nodes."""

from collections.abc import Sequence

from nodelabel.errors import InputError
from nodelabel.tables.expected import Expected
from nodelabel.tables.graphs import Sources
from nodelabel.tables.ids import find_id_column, id_of_two, usual_id_column
from nodelabel.tables.label_files import is_bare_pair
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.samples import Sampler
from nodelabel.tables.table import Table, shortlist
from nodelabel.tables.targets.positive_ids import refuse_guessed_dates


def find_node_columns(
    sampler: Sampler,
    sources: Sources,
    edges: Sequence[Table],
    labels: Sequence[Table],
    options: ReadOptions,
    expected: Expected | None,
) -> tuple[int | None, int | None]:
    """The columns of the ids and of the labels, where the node table has them."""
    table = sources.nodes
    assert table is not None
    required = not (expected or labels)
    if not labels and is_bare_pair(table, options) and options.id not in table.columns:
        id_column = id_of_two(sampler.first_rows(table))
        refuse_guessed_dates(sampler, table, 1 - id_column, options)
        return id_column, 1 - id_column

    label_column = _find_label_column(table, sources, options, required)
    if label_column is not None and options.label is None:
        refuse_guessed_dates(sampler, table, label_column, options)
    id_name = options.id
    if id_name is not None and table.find(id_name) is None:
        needed = {table.find(name) for name in expected.roles} if expected else set()
        if expected and needed | {label_column} >= set(range(len(table.columns))):
            return None, label_column  # the table is the model's features and nothing else
        if any(label_table.find(id_name) is not None for label_table in labels):
            id_name = None  # the option is for the table of labels
    found = find_id_column(
        sampler,
        table,
        name=id_name,
        label_column=label_column,
        others=[*edges, *labels],
        features=[*options.roles, *options.ignore],
    )
    return found, label_column


def _find_label_column(
    table: Table, sources: Sources, options: ReadOptions, required: bool
) -> int | None:
    if sources.nameless:
        return 1
    if options.label is not None:
        return table.require(options.label, "the labels") if required else table.find(options.label)
    if not required:
        return None
    if len(table.columns) != 2:
        raise InputError(
            f"Name the label column of {table.name} with --label: {shortlist(table.columns)}."
        )
    id_name = None if options.id == "none" else options.id
    return 1 - usual_id_column(table, id_name, label_column=None)
