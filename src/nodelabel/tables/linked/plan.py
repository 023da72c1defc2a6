"""All that was decided about the tables, by name, and the `Schema` that follows from it.

Training and `apply` both go from a plan to the schema, so `apply` guesses nothing.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from nodelabel.errors import InputError
from nodelabel.tables import several
from nodelabel.tables.ids import ROW_NUMBERS, with_row_numbers
from nodelabel.tables.linked.empty_links import without_empty_marks
from nodelabel.tables.linked.mixed import Split
from nodelabel.tables.linked.reshaping import translated, with_columns, with_items
from nodelabel.tables.linked.schema import Link, LinkedTable, Schema
from nodelabel.tables.linked.sources import Source
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import Table, shortlist
from nodelabel.tables.targets.marked_rows import only_marked_rows
from nodelabel.tables.targets.repeated_ids import with_one_row_for_each_id
from nodelabel.tables.workspace import Workspace


@dataclass
class LinkPlan:
    column: str
    to: str
    found_by: str
    separator: str | None = None  # if its cells are lists
    via: list[str] | None = None  # a table and the column that it holds, if that is not the key


@dataclass
class TablePlan:
    name: str
    key: str | None
    columns: dict[str, str]  # those that are kept, and what each is called in the schema
    links: list[LinkPlan] = field(default_factory=list)
    into: str | None = None  # the table with the same key to which its columns are joined


@dataclass
class Plan:
    tables: list[TablePlan]
    label_table: str
    label: str
    splits: list[Split] = field(default_factory=list)  # made before all else

    @classmethod
    def of(cls, state: Mapping[str, Any]) -> "Plan":
        tables = [
            TablePlan(**table | {"links": [LinkPlan(**link) for link in table["links"]]})
            for table in state["tables"]
        ]
        splits = [Split(**split) for split in state.get("splits", ())]
        return cls(tables, state["label_table"], state["label"], splits)

    def table(self, name: str) -> TablePlan:
        return next(table for table in self.tables if table.name == name)


def build_schema(
    space: Workspace, sources: Mapping[str, Source], plan: Plan, options: ReadOptions
) -> Schema:
    labelled = plan.table(plan.label_table)
    first = labelled.into or labelled.name
    only_labels = labelled.into and set(labelled.columns) <= {labelled.key, plan.label}
    missing = [table.name for table in plan.tables if table.name not in sources]
    if missing := [name for name in missing if not (only_labels and name == labelled.name)]:
        no_nodes = [own.name for own in map(plan.table, missing) if own.key is None or own.into]
        raise InputError(
            f"The model was trained with tables that are missing here: {shortlist(missing)}. "
            "Give each of them with its rows."
            + (f" If {shortlist(no_nodes)} has none, its header is enough." if no_nodes else "")
        )
    if only_labels and labelled.name in sources:
        source = _with_one_row_for_each_id(space, sources[labelled.name], plan, options)
        sources = {**sources, labelled.name: source}
    tables = [
        linked
        for table in plan.tables
        if table.into is None
        for linked in _linked_tables(space, sources, plan, table, holds_label=table.name == first)
    ]
    tables.sort(key=lambda table: (table.name != first, table.name.casefold()))
    label = tables[0].table.find(labelled.columns[plan.label])
    return Schema(without_empty_marks(space, tables), label, state=asdict(plan))


def _with_one_row_for_each_id(
    space: Workspace, source: Source, plan: Plan, options: ReadOptions
) -> Source:
    """A table that only has labels for the rows of another."""
    table = source.table
    key = table.require(plan.table(plan.label_table).key, "its ids")
    if (label := table.find(plan.label)) is None:
        return source
    advice = f" To label the rows of {source.name} themselves, pass --id none."
    table, key, label = only_marked_rows(space, table, key, label, options)
    pair = with_one_row_for_each_id(space, table.only([key, label]), 0, 1, options, advice)
    return source._replace(table=pair)


def _linked_tables(
    space: Workspace, sources: Mapping[str, Source], plan: Plan, main: TablePlan, holds_label: bool
) -> list[LinkedTable]:
    """The table with those that are joined into it, and a table for each column of lists."""
    source = sources[main.name]
    sides = [side for side in plan.tables if side.into == main.name and side.name in sources]
    parts = [main, *sides]
    tables = [_kept_columns(sources, part) for part in parts]
    table = tables[0]
    if sides:
        keys = [
            own.columns.index(part.columns[str(part.key)])
            for part, own in zip(parts, tables, strict=True)
        ]
        table = several.joined(space, tables, keys)
    if main.key == ROW_NUMBERS:
        notes = space.notes[:]
        table = with_row_numbers(space, table, source.frame if holds_label else None)
        if not holds_label:  # nobody sees these numbers
            space.notes[:] = notes
    key = None if main.key is None else main.columns.get(main.key, ROW_NUMBERS)

    links = {}
    derived = []
    for part in parts:
        for link in part.links:
            name = part.columns[link.column]
            index = table.columns.index(name)
            if link.separator and key is not None:
                pair = with_columns(table, {table.columns.index(key): key, index: name})
                pair = _with_keys(space, sources, plan, pair, 1, link)
                ends = [Link(0, main.name, link.found_by), Link(1, link.to, link.found_by)]
                derived.append(LinkedTable(f"{main.name}.{name}", pair, key=None, links=ends))
                others = {place: own for place, own in enumerate(table.columns) if place != index}
                table = with_columns(table, others)
            else:
                table = _with_keys(space, sources, plan, table, index, link)
                links[name] = link
    has_other_rows = sides or any(link.separator for link in links.values())
    if has_other_rows and any(sources[part.name].matrix is not None for part in parts):
        raise InputError(
            f"{table.name} has long sparse vectors, which cannot be joined to other rows. Put "
            "them in the table that has the ids, or leave them out with --ignore."
        )
    linked = LinkedTable(
        main.name,
        table,
        key=None if key is None else table.columns.index(key),
        links=[Link(table.columns.index(name), to.to, to.found_by) for name, to in links.items()],
        matrix=source.matrix,
        joined={side.name: side.columns for side in sides},
    )
    return [linked, *derived]


def _kept_columns(sources: Mapping[str, Source], plan: TablePlan) -> Table:
    """A missing feature is left to the reader of features, which knows whether it was used."""
    table = sources[plan.name].table
    purposes = {link.column: f"the link to {link.to}" for link in plan.links} | {
        plan.key: "its ids"
    }
    places = {name: index for index, name in enumerate(table.columns)}
    names = {}
    for name, shown in plan.columns.items():
        if name in purposes:
            names[table.require(name, purposes[name])] = shown
        elif (index := places[name] if name in places else table.find(name)) is not None:
            names[index] = shown
    if not names:  # the label's table, for which only the number of rows is left to know
        return table
    return with_columns(table, names)


def _with_keys(
    space: Workspace,
    sources: Mapping[str, Source],
    plan: Plan,
    table: Table,
    index: int,
    link: LinkPlan,
) -> Table:
    """The table with one key of the linked table in each cell of the link."""
    if link.separator:
        table = with_items(table, index, link.separator)
    if link.via is None:
        return table
    name, column = link.via
    other = sources[name].table
    held = other.require(column, f"to which {link.column!r} refers")
    key = other.require(plan.table(name).key, "its ids")
    return translated(space, table, index, other, column=held, key=key)
