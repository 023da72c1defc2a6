"""Reads the tables of a `Schema` that surround the label's, and matches all their links."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from nodelabel.core.hetero.records import NO_ROW, Reference
from nodelabel.errors import InputError
from nodelabel.tables.edge_columns import EdgeColumns, named_weight
from nodelabel.tables.edge_list import EdgeList
from nodelabel.tables.edges import EdgeFile, EdgeRows, load_edges
from nodelabel.tables.expected import Expected, Layout
from nodelabel.tables.linked.discovery import schema_state
from nodelabel.tables.linked.schema import LinkedTable, Schema
from nodelabel.tables.matching import ROW_NUMBER, End, Referring, in_order, match_ids, stored
from nodelabel.tables.nodes import NodeRows, roster_arrays, roster_of, roster_size, start_roster
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.rows import Loaded, Roles, TableRows, feature_roles, load_rows, with_codes
from nodelabel.tables.samples import Sampler
from nodelabel.tables.surroundings import Surroundings, ends_and_weights, keyless_rows
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace


def link_cells(linked: LinkedTable) -> dict[str, str]:
    """SQL for the links of a table with a key, by their names in its node relation."""
    return {f"l{place}": f"c{link.column}" for place, link in enumerate(linked.links)}


def read_linked(
    space: Workspace,
    schema: Schema,
    labelled: NodeRows,
    options: Sequence[ReadOptions],
    expected: Expected | None,
) -> Surroundings:
    """The first table has been loaded, with its `link_cells`. Each table has its own `options`."""
    return _Reader(space, schema, labelled, options, expected).read()


class _Reader:
    def __init__(
        self,
        space: Workspace,
        schema: Schema,
        labelled: NodeRows,
        options: Sequence[ReadOptions],
        expected: Expected | None,
    ) -> None:
        self.space, self.schema, self.expected = space, schema, expected
        self.first, *self.others = schema.tables
        self.options = {one.name: own for one, own in zip(schema.tables, options, strict=True)}
        keyed = [linked.name for linked in schema.tables if linked.key is not None]
        targets = {link.to for linked in schema.tables for link in linked.links}
        self.tableless = sorted(targets.difference(keyed))
        self.kinds = {name: number for number, name in enumerate([*keyed, *self.tableless])}
        self.loaded: dict[str, Loaded] = {}
        self.referring = {self.first.name: self._links_of(self.first, labelled)}
        self.edge_files: dict[str, EdgeRows] = {}  # the tables that are plain lists of edges

    def read(self) -> Surroundings:
        self._check_options()
        for name in self.tableless:
            with roster_of(self.space, self.kinds[name]):
                start_roster(self.space, None)
        for linked in self.others:
            self._load(linked)
        references = self._references()
        others = [self._rows(linked, references.get(linked.name, [])) for linked in self.others]
        others += [self._kind(name, None, []) for name in self.tableless]
        own = _padded(references.get(self.first.name, []), roster_size(self.space))
        tables = [(self.first.name, own), *((rows.name, rows.references) for rows in others)]
        count = sum(self._count_edges(*table) for table in tables)
        layout = Layout(schema=schema_state(self.schema))
        return Surroundings(self._edge_list(own, others), own, others, self._facts(), layout, count)

    def _facts(self) -> dict[str, Any]:
        """For the summary."""
        links = [
            {
                "from": f"{linked.name}.{linked.table.columns[link.column]}",
                "to": link.to,
                "found_by": link.found_by,
            }
            for linked in self.schema.tables
            for link in linked.links
        ]
        tables = [_described(linked, self.loaded[linked.name].rows.count) for linked in self.others]
        return {"edges": None, "tables": tables, "links": links}

    def _check_options(self) -> None:
        """Refuse those that name a column which no table of edges has."""
        options = self.options[self.first.name]
        missing = None
        if options.edge_type and not any(map(self._type_column, self.others)):
            missing = options.edge_type
        weights = (linked.table.find(options.weight) for linked in self.others)
        if options.weight not in (None, "none") and all(index is None for index in weights):
            missing = options.weight
        if missing:
            raise InputError(f"No table beside {self.first.name} has a column {missing!r}.")

    def _needed(self, table: str) -> Mapping[str, str] | None:
        return self.expected.other_roles.get(table, {}) if self.expected else None

    def _type_column(self, linked: LinkedTable) -> str | None:
        asked = self.options[linked.name].edge_type
        found = linked.table.find(asked, asked.removeprefix(f"{linked.name}.")) if asked else None
        return None if found is None else linked.table.columns[found]

    def _load(self, linked: LinkedTable) -> None:
        space, table, options = self.space, linked.table, self.options[linked.name]
        taken = {linked.key, *(link.column for link in linked.links)}
        if linked.key is None and [link.to for link in linked.links] == [self.first.name] * 2:
            source, target = (link.column for link in linked.links)
            columns = EdgeColumns(
                table, source, target, named_weight(table, options, required=False)
            )
            (read,) = load_edges(space, [EdgeFile(columns)], options, ordered=True, gaps=True)
            self.edge_files[linked.name], table = read, read.file.columns.table
            taken.add(columns.weight)
        elif linked.key is None:
            table = stored(space, table)
            self.referring[linked.name] = self._referring(linked, table, None)
        if type_column := self._type_column(linked):
            options = replace(options, roles={**options.roles, type_column: "category"})
        needed = self._needed(linked.name)
        roles: Roles = feature_roles(space, table, taken, options, needed, linked.matrix)
        roles = with_codes(Sampler(space), table, roles)
        cells = link_cells(linked)
        loaded = load_rows(space, table, linked.key, roles, options, cells, linked.matrix)
        self.loaded[linked.name] = loaded
        if linked.key is not None:
            self.referring[linked.name] = self._links_of(linked, loaded.rows)
            with roster_of(space, self.kinds[linked.name]):
                start_roster(space, loaded.rows)

    def _links_of(self, linked: LinkedTable, rows: NodeRows) -> Referring:
        """Those of a table with a key, whose repeated rows have been merged."""
        cells = "".join(f"{name} as c{place}, " for place, name in enumerate(link_cells(linked)))
        table = replace(
            linked.table.only([link.column for link in linked.links]),
            scan=lambda _: f"(select {cells} rowid::int as number from {rows.relation})",
            verify=lambda: None,
        )
        return self._referring(linked, table, range(len(linked.links)))

    def _referring(
        self, linked: LinkedTable, table: Table, columns: Sequence[int] | None
    ) -> Referring:
        columns = [link.column for link in linked.links] if columns is None else columns
        kinds = [self.kinds[link.to] for link in linked.links]
        return Referring(table, list(map(End, columns, kinds)), [ROW_NUMBER])

    def _references(self) -> dict[str, list[Reference]]:
        """By table. All are matched at once, so that new nodes come in the order of their ids."""
        tables = [one for one in self.schema.tables if one.links and one.name in self.referring]
        joins = match_ids(self.space, [self.referring[one.name] for one in tables], gaps=True)
        found = {}
        for linked, joined in zip(tables, joins, strict=True):
            cells = [f"coalesce(r{place}, {NO_ROW})" for place in range(len(linked.links))]
            found[linked.name] = [
                Reference(linked.table.columns[link.column], link.to, rows)
                for link, rows in zip(
                    linked.links, in_order(self.space, joined, cells), strict=True
                )
            ]
            self.space.db.execute(f"drop table {joined}")
        return found

    def _rows(self, linked: LinkedTable, references: list[Reference]) -> TableRows:
        name, loaded = linked.name, self.loaded[linked.name]
        if linked.key is not None:
            rows = self._kind(name, loaded, references)
        else:
            columns = loaded.columns(self.space, self.options[name])
            if name in self.edge_files:
                ends = [linked.table.columns[link.column] for link in linked.links]
                references, weights = ends_and_weights(
                    [self.edge_files[name]], ends, self.first.name, self._needed(name)
                )
                columns = weights + columns
            rows = keyless_rows(name, loaded.rows.count, references, columns, loaded.rows.relation)
        return replace(rows, type_column=self._type_column(linked), directed=self.schema.directed)

    def _kind(self, name: str, loaded: Loaded | None, references: list[Reference]) -> TableRows:
        with roster_of(self.space, self.kinds[name]):
            ids, hashes = roster_arrays(self.space)
        return TableRows(
            name=name,
            kind=self.kinds[name],
            ids=ids,
            id_hashes=hashes,
            columns=loaded.columns(self.space, self.options[name]) if loaded else [],
            relation=loaded.rows.relation if loaded else "",
            listed=loaded.rows.count if loaded else 0,
            references=_padded(references, len(ids)),
        )

    def _count_edges(self, table: str, links: list[Reference]) -> int:
        """Those of a table that do not join two nodes of the label's kind."""
        ends = [(link.kind, link.rows != NO_ROW) for link in links]
        pairs: Iterable[Any] = combinations(ends, 2)
        if table in self.kinds:
            pairs = (((table, True), end) for end in ends)
        return sum(
            int(np.count_nonzero(starts & stops))
            for (one, starts), (other, stops) in pairs
            if not one == other == self.first.name
        )

    def _edge_list(self, own: list[Reference], others: list[TableRows]) -> EdgeList | None:
        """The edges that join two nodes of the label's kind directly."""
        kind, size = self.first.name, roster_size(self.space)
        parts: list[tuple[np.ndarray, np.ndarray, np.ndarray | None]]
        parts = [(np.arange(size), link.rows, None) for link in own if link.kind == kind]
        names = [kind] if parts else []
        for rows in others:
            ends = [link.rows for link in rows.references if link.kind == kind]
            weights = self.edge_files[rows.name].weights if rows.name in self.edge_files else None
            parts += [(ends[0], other, weights) for other in ends[1:]]
            names += [rows.name] if len(ends) > 1 else []
        if not parts:
            return None
        sources, targets = (np.concatenate([part[end] for part in parts]) for end in (0, 1))
        kept = (sources != NO_ROW) & (targets != NO_ROW)
        weights = None
        if any(own is not None for *_, own in parts):
            each = [np.ones(len(starts)) if own is None else own for starts, _, own in parts]
            weights = np.concatenate(each)[kept]
        facts = {"name": " + ".join(names)}
        return EdgeList(
            sources[kept], targets[kept], weights, size, self.schema.directed, facts=facts
        )


def _padded(references: list[Reference], size: int) -> list[Reference]:
    """With empty links for the nodes that have no row."""
    return [
        link._replace(rows=np.pad(link.rows, (0, size - len(link.rows)), constant_values=NO_ROW))
        for link in references
    ]


def _described(linked: LinkedTable, rows: int) -> dict[str, Any]:
    holds = "edges" if len(linked.links) > 1 else "events"
    return {
        "name": linked.name,
        "rows": rows,
        "holds": holds if linked.key is None else "nodes",
        "id": None if linked.key is None else linked.table.columns[linked.key],
    }
