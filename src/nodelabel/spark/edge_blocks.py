"""Turns an edge table into the blocks of ``N = D^-1/2 (A + I) D^-1/2``, by the local rules.

Each edge goes to the blocks of both its ends, which makes the graph symmetric and tells each block
of those of its nodes that have no row.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from nodelabel.core.adjacency import merged_edges
from nodelabel.core.matrices import with_values
from nodelabel.engines.spark.operators import Parcels, Part, for_others
from nodelabel.spark.frames import by_home, home_of, opened
from nodelabel.support.hashing import scramble
from nodelabel.tables.edge_columns import EdgeColumns
from nodelabel.tables.edge_list import clean_edges, in_units
from nodelabel.tables.edges import weight_sql
from nodelabel.tables.matching import empty_end
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.workspace import Workspace

MOST_WEIGHTS = 100_000  # different ones; of more, the median is taken from a sample


def sort_edges(
    columns: EdgeColumns,
    alone: bool,
    weighted: bool,
    options: ReadOptions,
    blocks: int,
    space: Workspace,
    rows: pa.Table,
) -> dict[int, pa.Table]:
    """A file that is not `alone` has its ids as text, and weights if any file is `weighted`."""
    columns = columns._replace(table=opened(space, columns.table, rows))
    ends = _load_ends(space, columns, alone)
    cells = f"s, t, {home_of('s', blocks)} as s_home, {home_of('t', blocks)} as t_home"
    if columns.weight is not None:
        cells += f", {weight_sql(space, columns, ends, options)}::double as weight"
    elif weighted:
        cells += ", 1::double as weight"
    edges = space.db.sql(f"select {cells} from {ends}").to_arrow_table()
    both_ways = [
        _seen_from_one_end(edges, outgoing=True),
        _seen_from_one_end(edges, outgoing=False),
    ]
    homes = np.concatenate([edges["s_home"].to_numpy(), edges["t_home"].to_numpy()])
    return by_home(pa.concat_tables(both_ways).combine_chunks(), homes)


def _load_ends(space: Workspace, columns: EdgeColumns, alone: bool) -> str:
    """A relation of the keys `s` and `t` of each edge's ends, and its `weight` as it is written."""
    table, source, target, weight, *_ = columns
    # Whole numbers travel and match faster as they are than as text.
    whole = alone and table.types[source] == table.types[target] and table.is_whole(source)

    def key(end: int) -> str:
        return f"c{end}" if whole else f"numbered(keyed({table.text(end)}))"

    cells = f"{key(source)} as s, {key(target)} as t"
    if weight is not None:
        cells += f", {columns.weight_text()} as weight"
    ends = table.load(space, f"select {cells} from {table.sql}")
    if space.one(f"from {ends} where s is null or t is null limit 1"):
        raise empty_end(space, table, [columns.source, columns.target])
    return ends


def _seen_from_one_end(edges: pa.Table, outgoing: bool) -> pa.Table:
    """The edges for the block of their source, or of their target. `home` is the other end's."""
    own, other = ("s", "t") if outgoing else ("t", "s")
    columns = {"own": edges[own], "other": edges[other], "home": edges[f"{other}_home"]}
    if "weight" in edges.column_names:
        columns["weight"] = edges["weight"]
    columns["outgoing"] = pa.repeat(outgoing, len(edges))
    return pa.table(columns)


class EdgeCounts(NamedTuple):
    """Of the edges that start in a block. Those of the blocks add up."""

    rows: int = 0
    loops: int = 0
    zeros: int = 0  # of weight 0
    left_out: int = 0  # for either reason
    different: int = 0  # among the rest


class EdgeBlock(NamedTuple):
    """A block's edges, between the keys `own` and the keys `others`, which come by block."""

    matrix: sp.csr_array
    own: pa.Array
    others: dict[int, pa.Array]
    counts: EdgeCounts
    weights: np.ndarray


def edge_block(*files: dict[int, pa.Table]) -> EdgeBlock:
    """From the parcels that each edge file sent to a block."""
    if not any(files):
        return EdgeBlock(
            matrix=sp.csr_array((0, 0)),
            own=pa.array([], pa.string()),
            others={},
            counts=EdgeCounts(),
            weights=np.empty(0),
        )
    edges = pa.concat_tables(parcel for parcels in files for parcel in parcels.values())
    for parcels in files:
        parcels.clear()
    own = edges["own"].dictionary_encode().combine_chunks()
    other = edges["other"].dictionary_encode().combine_chunks()
    # The matrix has a column for each of the other ends, in the order of their blocks.
    homes = np.empty(len(other.dictionary), np.uint16)
    homes[other.indices.to_numpy()] = edges["home"].to_numpy()
    column_of = np.empty(len(homes), np.int32)
    column_of[np.argsort(homes, kind="stable")] = np.arange(len(homes))

    cleaned = clean_edges(
        loops=pc.equal(edges["own"], edges["other"]).to_numpy(),
        weights=edges["weight"].to_numpy() if "weight" in edges.column_names else None,
    )
    rows = own.indices.to_numpy()[cleaned.keep]
    columns = column_of[other.indices.to_numpy()[cleaned.keep]]
    shape = len(own.dictionary), len(homes)
    matrix = merged_edges(rows, columns, cleaned.weights, shape)

    # Each edge is here and in the block of its other end. It counts where it starts.
    outgoing = edges["outgoing"].to_numpy()
    counted = outgoing[cleaned.keep]
    counts = EdgeCounts(
        rows=int(outgoing.sum()),
        loops=int((outgoing & cleaned.loops).sum()),
        zeros=int((outgoing & cleaned.zeros).sum()),
        left_out=int((outgoing & ~cleaned.keep).sum()),
        different=merged_edges(rows[counted], columns[counted], weights=None, shape=shape).nnz,
    )
    others = by_home(pa.table({"key": other.dictionary.cast(pa.string())}), homes)
    return EdgeBlock(
        matrix=matrix,
        own=own.dictionary.cast(pa.string()),
        others={block: table["key"].combine_chunks() for block, table in others.items()},
        counts=counts,
        weights=some_weights(np.empty(0) if cleaned.weights is None else cleaned.weights),
    )


def some_weights(weights: np.ndarray) -> np.ndarray:
    """The different weights, or as many as are wanted, picked by a hash of their value."""
    different = np.unique(weights)
    halves = different.view(np.uint32).reshape(-1, 2)
    draws = scramble(scramble(halves[:, 0]) ^ halves[:, 1])
    return different[np.argsort(draws, kind="stable")[:MOST_WEIGHTS]]


def unscaled(
    edges: EdgeBlock, keys: pa.Array, weights: np.ndarray, block: int, blocks: int
) -> Part:
    """``A + I``, with rows in the order of `keys`. `weights` is `some_weights` of all edges."""
    # The block's own nodes are the first columns. Its neighbours in each other block follow.
    size = len(keys)
    lengths = [0 if home == block else len(edges.others.get(home, ())) for home in range(blocks)]
    bounds = size + np.cumsum([0, *lengths])
    places = [np.empty(0, np.int32)]  # a block may have no edges
    for home, others in edges.others.items():
        if home == block:
            places.append(rows_of(others, keys))
        else:
            places.append(np.arange(bounds[home], bounds[home + 1], dtype=np.int32))

    adjacency = edges.matrix.tocoo()
    loops = np.arange(size, dtype=np.int32)
    rows = np.concatenate([rows_of(edges.own, keys)[adjacency.row], loops])
    columns = np.concatenate([np.concatenate(places)[adjacency.col], loops])
    data = np.ones(len(rows), np.float32)
    if (values := in_units(adjacency.data, weights)) is not None:
        data[: adjacency.nnz] = values
    entries = sp.coo_array((data, (rows, columns)), shape=(size, bounds[-1]))
    entries.has_canonical_format = True  # none repeats, and the kernels need no order
    return Part(entries.tocsr(), bounds)


def rows_of(wanted: pa.Array, keys: pa.Array) -> np.ndarray:
    return np.asarray(pc.index_in(wanted, keys), np.int32)


def _scales(part: Part) -> np.ndarray:
    """The diagonal of ``D^-1/2``, for the block's own nodes."""
    degrees = np.add.reduceat(part.matrix.data, part.matrix.indptr[:-1], dtype=np.float64)
    return (degrees**-0.5).astype(np.float32)


def scales_for_others(part: Part, wanted: Parcels) -> Parcels:
    return for_others(_scales(part), wanted)


def normalised(part: Part, theirs: Parcels) -> Part:
    """`theirs` has the scales of the neighbours in other blocks."""
    matrix = part.matrix
    own = _scales(part)
    scales = np.repeat(own, np.diff(matrix.indptr))
    scales *= np.concatenate([own, *theirs.values()])[matrix.indices]
    return Part(with_values(matrix, scales * matrix.data), part.bounds)
