"""Reads the feature columns of any table: the label's, another kind of node's, or one of edges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from nodelabel.core.column_names import plain
from nodelabel.core.graph import Graph
from nodelabel.core.hetero.records import Category, Reference
from nodelabel.core.matrices import Matrix
from nodelabel.errors import InputError
from nodelabel.tables.columns import Column, Selection, read_columns, selections
from nodelabel.tables.names import names_an_id
from nodelabel.tables.nodes import NodeRows, load_nodes
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.samples import Sampler, is_whole
from nodelabel.tables.table import Table, shortlist
from nodelabel.tables.workspace import Workspace

MATRIX = "(features)"  # the name of a format's unnamed feature columns
ID_TEXT = "(id)"  # the name of the ids, used as text
WEIGHT = "(weight)"  # the name of the edges' weights, as one of their columns

Roles = Mapping[int, str | None]  # the feature columns by position, with the roles that are settled


@dataclass(frozen=True)
class TableRows:
    """A table other than the label's, as it was read. Only a `kind` of node has ids."""

    name: str
    kind: int | None  # the number of its roster
    ids: np.ndarray
    id_hashes: np.ndarray
    columns: list[Column]
    relation: str
    listed: int
    references: list[Reference]
    types: dict[str, Category] = field(default_factory=dict)  # such as the file of each edge
    type_column: str | None = None  # the one that --edge-type names
    directed: bool = True

    @property
    def size(self) -> int:
        return len(self.id_hashes)

    def column(self, name: str) -> Column:
        """As an encoder calls it."""
        columns = {plain(column.name): column for column in self.columns}
        columns |= {column.name: column for column in self.columns}
        return columns.get(name) or columns[plain(name)]

    def scalars(self, name: str) -> np.ndarray:
        """A column of single numbers, with NaN for the nodes that have no row."""
        missing = self.size - self.listed
        return np.pad(self.column(name).scalars, (0, missing), constant_values=np.nan)

    @property
    def graph(self) -> Graph:
        """Without edges, as an encoder's nodes need one."""
        return Graph.of(None, self.size)


class Loaded(NamedTuple):
    """A table in DuckDB, whose columns have yet to be given their roles and values."""

    rows: NodeRows
    roles: Roles
    selected: Selection

    def columns(self, space: Workspace, options: ReadOptions) -> list[Column]:
        rows, roles, selected = self
        columns = read_columns(space, rows, roles=roles, selected=selected, options=options)
        if rows.matrix is not None and MATRIX not in options.ignore:
            columns.append(Column(MATRIX, "list", rows.matrix))
        return columns


def load_rows(
    space: Workspace,
    table: Table,
    id_column: int | None,
    roles: Roles,
    options: ReadOptions,
    cells: Mapping[str, str],
    matrix: Matrix | None = None,
) -> Loaded:
    """With further `cells` (name to SQL). A table without ids must have been `stored`."""
    selected = selections(table, roles, options)
    cells = {"label": "null::varchar", **cells, **selected.sql}
    if id_column is not None:
        return Loaded(load_nodes(space, table, id_column, cells, matrix), roles, selected)
    listed = "".join(f", {sql} as {name}" for name, sql in selected.sql.items())
    relation = table.load(space, f"select number + 1 as key {listed} from {table.sql}")
    (count,) = space.one(f"select count(*) from {relation}")
    return Loaded(NodeRows(table, None, relation, count, matrix), roles, selected)


def feature_roles(
    space: Workspace,
    table: Table,
    taken: set[int | None],
    options: ReadOptions,
    expected: Mapping[str, str] | None,
    matrix: Matrix | None = None,
) -> dict[int, str | None]:
    """Those that a saved model `expected`, or else all columns that are not `taken` or ignored."""
    if expected is not None:
        if MATRIX in expected and matrix is None:
            raise InputError(
                f"The model needs a matrix of unnamed features, which {table.name} lacks."
            )
        return {
            table.require(name, "the model was trained on it"): role
            for name, role in expected.items()
            if name not in (MATRIX, ID_TEXT, WEIGHT)
        }
    ignored = {table.require(name, "to ignore") for name in options.ignore if name != MATRIX}
    chosen = {table.require(name, "to give a role"): role for name, role in options.roles.items()}
    free = [index for index in range(len(table.columns)) if index not in taken | ignored]
    nameless = [index for index in free if is_nameless(table, index)]
    if nameless:
        space.notes.append(f"{table.name}: left out {len(nameless)} columns that have no name.")
    if ignored:
        shown = shortlist(table.columns[index] for index in sorted(ignored))
        space.notes.append(f"Ignored as asked: {shown}.")
    roles = {index: chosen.get(index) for index in free if index not in nameless}
    names = [table.columns[index] for index in roles]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(
            f"{table.name} has several columns called {twice!r}. Give each its own name."
        )
    return roles


def with_codes(sampler: Sampler, table: Table, roles: Roles) -> Roles:
    """A column such as `channel_id`, that links to no table, is a category and no number."""
    named = [index for index in roles if not roles[index] and names_an_id(table.columns[index])]
    sample = sampler.first_rows(table, named) if named else None
    codes = [index for index in named if sample and all(map(is_whole, sample.filled(index)))]
    return {**roles, **dict.fromkeys(codes, "category")}


def is_nameless(table: Table, index: int) -> bool:
    """Whether a column has no name, or the one that pandas gives such a column."""
    name = table.columns[index]
    return not name or plain(name) == f"unnamed{index}"


def options_by_table(
    options: ReadOptions,
    tables: Sequence[tuple[str, Table]],
    passed_over: Sequence[str] = (),
    moved: Mapping[str, str] | None = None,
) -> list[ReadOptions]:
    """For each named table, the options with only the columns to ignore or give a role that it has.

    A column is ``table.column``, or a bare name, which stands for it in every table. One that no
    table has is left to one of them to report, unless it is to be `passed_over`. `moved` has the
    new names of the columns that were joined into another table.
    """
    new_names = {plain(old): new for old, new in (moved or {}).items()}

    def bare(given: str, name: str, table: Table) -> str | None:
        splits = [(given[:at], given[at + 1 :]) for at, mark in enumerate(given) if mark == "."]
        columns = [given, *(column for start, column in splits if plain(start) == plain(name))]
        has_it = (one for one in columns if one == MATRIX or table.find(one) is not None)
        return next(has_it, None)

    spelled: list[dict[str, str]] = [{} for _ in tables]
    for given in (*options.ignore, *options.roles):
        found = [bare(new_names.get(plain(given), given), name, table) for name, table in tables]
        if not any(found) and plain(given) not in map(plain, passed_over):
            named = [plain(given).startswith(plain(name)) for name, _ in tables]
            found[named.index(True) if "." in given and any(named) else 0] = given
        for names, column in zip(spelled, found, strict=True):
            if column:
                names[given] = column
    return [
        replace(
            options,
            ignore=[names[given] for given in options.ignore if given in names],
            roles={names[given]: role for given, role in options.roles.items() if given in names},
        )
        for names in spelled
    ]
