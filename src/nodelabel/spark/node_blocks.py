"""Reads some rows of a node table with the local readers: the driver's sample, or one block."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from pyspark import TaskContext

from nodelabel.core.graph import Graph
from nodelabel.core.matrices import Matrix, checked_csr
from nodelabel.core.targets import MOST_CLASSES
from nodelabel.engines.spark.operators import Parcels
from nodelabel.errors import InputError
from nodelabel.features.encoder import Encoder
from nodelabel.features.numeric import side_by_side
from nodelabel.spark.edge_blocks import rows_of
from nodelabel.spark.frames import by_home, home_of, opened
from nodelabel.tables.columns import Column, compact, read_columns, selections
from nodelabel.tables.known_labels import KnownLabels
from nodelabel.tables.label_files import add_labels, load_labels, own_labels
from nodelabel.tables.labels import spellings_of
from nodelabel.tables.nodes import NodeRows, add_nodes, load_nodes, roster_arrays, start_roster
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import ID_COLUMN, Input
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace, workspace

LAST = 2**63 - 1  # the position of a node that has no row
_VECTOR = ["type", "size", "indices", "values"]  # how Spark ML stores one
_SPARSE, _DENSE = 0, 1  # its types
_MOST_SPELLINGS = 10 * MOST_CLASSES  # of the labels in one block, as they all go to the driver


class Layout(NamedTuple):
    """Where a table with a row for each node has what."""

    table: Table
    id: int
    label: int | None
    roles: dict[int, str | None]


def sort_nodes(
    layout: Layout, blocks: int, space: Workspace, rows: pa.Table
) -> dict[int, pa.Table]:
    """Each row gains its key."""
    ids = opened(space, layout.table, rows.select([layout.id]))
    keyed = f"select numbered(keyed({ids.text(0)})) as key from {ids.sql}"
    query = f"select key, {home_of('key', blocks)} from ({keyed})"
    keys, homes = space.db.sql(query).to_arrow_table()
    return by_home(rows.append_column("key", keys), homes)


def read_nodes(
    space: Workspace,
    layout: Layout,
    options: ReadOptions,
    rows: pa.Table,
    labels: tuple[Layout, pa.Table] | None = None,
    named: pa.Table | None = None,
) -> tuple[Input, str]:
    """The nodes without their edges, and a query for their labels. `named` has more keys."""
    rows, vectors = _without_matrices(rows.select(range(len(layout.table.columns))), layout)
    table = opened(space, layout.table, rows)
    roles = {index: role for index, role in layout.roles.items() if index not in vectors}
    selected = selections(table, roles, options)
    label = "null::varchar" if layout.label is None else table.text(layout.label)
    matrix = side_by_side(list(vectors.values())) if vectors else None
    nodes = load_nodes(space, table, layout.id, {"label": label, **selected.sql}, matrix)
    start_roster(space, nodes)
    if twice := space.one("select key, numbered(key) from spelled_apart"):
        raise InputError(
            f"{table.name} has the id {twice[0]!r} beside another spelling of {twice[1]}, which "
            "Spark cannot keep apart. Rename one of them, or use the default engine."
        )
    query = own_labels(nodes)
    in_label_table = 0
    if labels:
        query, in_label_table = _join_labels(space, nodes, *labels, options)
    (listed,) = space.one("select count(*) from roster")
    if named is not None:
        space.db.register("named", named)
        add_nodes(space, "from named anti join roster using (key)")

    columns = read_columns(space, nodes, roles, selected, options)
    start = 0
    for index, vector in vectors.items():
        assert nodes.matrix is not None
        end = start + vector.shape[1]
        columns.append(Column(table.columns[index], "list", nodes.matrix[:, start:end]))
        start = end
    if options.id_as_text:
        columns.append(ID_COLUMN)
    ids, hashes = roster_arrays(space)
    data = Input(
        ids=ids,
        id_hashes=hashes,
        graph=Graph.of(None, len(ids)),
        labels=KnownLabels(np.empty(0, int), np.empty(0, int), [], []),
        columns=columns,
        relation=nodes.relation,
        listed=nodes.count,
        facts={"listed": listed, "in_label_table": in_label_table},
    )
    return data, query


def _join_labels(
    space: Workspace, nodes: NodeRows, layout: Layout, rows: pa.Table, options: ReadOptions
) -> tuple[str, int]:
    """A query for the labels in these rows of a label table, and how many nodes it has."""
    assert layout.label is not None
    table = opened(space, layout.table, rows.select(range(len(layout.table.columns))))
    given = load_labels(space, table, layout.id, layout.label, options)
    return add_labels(space, nodes, given)[0], given.count


def _without_matrices(rows: pa.Table, layout: Layout) -> tuple[pa.Table, dict[int, Matrix]]:
    """Take out the columns that are matrices as they stand, which DuckDB would only copy."""
    matrices = {}
    for index, role in layout.roles.items():
        cells = rows[index]
        matrix = None
        if pa.types.is_struct(cells.type) and cells.type.names == _VECTOR:
            where = f"{layout.table.name}, column {layout.table.columns[index]!r}"
            matrix = _if_sparse(cells.combine_chunks(), where)
            cells = cells.flatten()[_VECTOR.index("values")]
        if matrix is None and role in (None, "list"):
            matrix = _if_regular(cells)
        if matrix is not None:
            matrices[index] = matrix
            cells = pa.nulls(len(rows), pa.bool_())
        rows = rows.set_column(index, f"c{index}", cells)
    return rows, matrices


def _if_regular(lists: pa.ChunkedArray) -> Matrix | None:
    """For lists of finite floats that are equally long. Others are left to the usual reader."""
    if not pa.types.is_list(lists.type) or not pa.types.is_floating(lists.type.value_type):
        return None
    lengths = pc.unique(pc.list_value_length(lists)).to_pylist()
    if len(lengths) > 1 or not any(lengths):
        return None
    values = pc.list_flatten(lists).cast(pa.float32(), safe=False).to_numpy()
    if not np.isfinite(values).all():
        return None
    return compact(values.reshape(len(lists), -1), lengths[0])


def _if_sparse(vectors: pa.StructArray, where: str) -> sp.csr_array | None:
    """For Spark ML vectors, of which any is sparse."""
    kinds, sizes, indices, values = vectors.flatten()
    sparse = np.asarray(kinds.fill_null(_DENSE)) == _SPARSE
    if not sparse.any():
        return None
    lengths = np.asarray(pc.list_value_length(values).fill_null(0))
    widths = np.where(sparse, sizes.fill_null(0), lengths)[np.asarray(kinds.is_valid())]
    if widths.min() != widths.max():
        raise InputError(
            f"{where}: some vectors have {widths.min():,} values and others {widths.max():,}."
        )
    bounds = np.append(0, np.cumsum(lengths))
    # A dense vector's values are in consecutive columns, and a sparse one lists its own.
    columns = np.arange(bounds[-1]) - np.repeat(bounds[:-1], lengths)
    columns[np.repeat(sparse, lengths)] = indices.flatten()
    arrays = np.array(values.flatten(), np.float32), columns, bounds
    matrix = checked_csr(sp.csr_array(arrays, (len(vectors), widths.max())), where)
    matrix.eliminate_zeros()
    return matrix


@dataclass
class Roll:
    """All that a block knows of its nodes, apart from their features and edges."""

    ids: pa.Array
    keys: pa.Array
    hashes: np.ndarray
    positions: np.ndarray  # in the node table
    labelled: np.ndarray
    spelled: np.ndarray  # for each labelled row, a place in `spellings`
    spellings: list[tuple[Any, ...]]
    wanted: Parcels
    touched: np.ndarray  # whether a node has an edge
    in_table: int  # how many have a row in the node table
    listed: int  # or in the label table
    in_label_table: int
    blanks: int  # empty cells among the labels
    signed: bool
    width: int  # of the encoded features
    entries: int
    notes: list[str]


def read_block(
    layouts: tuple[Layout, Layout | None],
    options: ReadOptions,
    encoder: Encoder,
    block: int,
    parcels: dict[int, pa.Table],
    label_parcels: dict[int, pa.Table],
    asked: dict[int, pa.Array],
) -> tuple[Matrix, Roll]:
    """One block's features and roll. `asked` has the keys that each block's edges name here."""
    layout, label_layout = layouts
    if not parcels:
        raise InputError(f"{layout.table.name} has too few different ids for so many partitions.")
    rows = pa.concat_tables(parcels.values())  # by sender, which is the table's order
    parcels.clear()
    labels = None
    if label_layout and label_parcels:
        labels = label_layout, pa.concat_tables(label_parcels.values())
    named = pa.table([pa.chunked_array(list(asked.values()), pa.string())], ["key"])
    task = TaskContext.get()
    with workspace(threads=task.cpus() if task else None) as space:
        data, query = read_nodes(space, layout, options, rows, labels, named)
        nodes = encoder.transform(space, data)
        spellings, labelled, spelled = _spelled_labels(space, query)
        (blanks,) = space.one(f"select count(*) from ({query}) where label is null")
        if label_layout and not labels:  # the cells that count are those of the label table
            blanks = 0
        (keys,) = space.db.sql("select key from roster").to_arrow_table()
    keys = keys.combine_chunks()
    named_rows = rows_of(named["key"], keys)
    touched = np.zeros(len(data.ids), bool)
    touched[named_rows] = True
    positions = rows["position"].take(pc.index_in(keys, rows["key"])).fill_null(LAST).to_numpy()
    return nodes.features, Roll(
        ids=pa.array(data.ids, pa.string()),
        keys=keys,
        hashes=data.id_hashes,
        positions=positions,
        labelled=labelled,
        spelled=spelled,
        spellings=spellings,
        wanted=_wanted_by_others(asked, named_rows, block),
        touched=touched,
        in_table=data.listed,
        listed=data.facts["listed"],
        in_label_table=data.facts["in_label_table"],
        blanks=blanks,
        signed=nodes.signed,
        width=nodes.features.shape[1],
        entries=nodes.features.size,
        notes=space.notes,
    )


def _spelled_labels(
    space: Workspace, query: str
) -> tuple[list[tuple[Any, ...]], np.ndarray, np.ndarray]:
    """The different spellings, the rows that have a label, and the place of each one's spelling."""
    spellings = spellings_of(space, query)
    if len(spellings) > _MOST_SPELLINGS:
        raise InputError(
            f"The labels are spelled in over {_MOST_SPELLINGS:,} ways; the limit is "
            f"{MOST_CLASSES:,} classes. Name another column with --label. Numbers to predict, and "
            "several labels a node, need the default engine."
        )
    words = space.listed([text for text, *_ in spellings])
    labelled, spelled = space.arrays(
        f"select row, place from ({query}) join {words} on word = label order by row"
    )
    return spellings, labelled, spelled


def _wanted_by_others(asked: dict[int, pa.Array], rows: np.ndarray, block: int) -> Parcels:
    """The `rows` of all keys that were `asked` for, split again by the block that asked."""
    ends = np.cumsum([len(keys) for keys in asked.values()])
    wanted = dict(zip(asked, np.split(rows, ends), strict=False))  # the last piece is empty
    wanted.pop(block, None)
    return wanted
