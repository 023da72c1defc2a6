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
from nodelabel.tables.edge_list import in_units
from nodelabel.tables.edges import empty_end, weight_sql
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
    table, source, target, weight, *_ = columns
    cell = "" if weight is None else f", {columns.weight_text()} as weight"
    # Whole numbers travel and match faster as they are than as text.
    whole = alone and table.types[source] == table.types[target] and table.is_whole(source)
    s, t = (
        f"c{end}" if whole else f"numbered(keyed({table.text(end)}))" for end in (source, target)
    )
    ends = table.load(space, f"select {s} as s, {t} as t {cell} from {table.sql}")
    if space.one(f"from {ends} where s is null or t is null limit 1"):
        raise empty_end(space, columns)
    if weight is not None:
        cell = f", {weight_sql(space, columns, ends, options)}::double as weight"
    elif weighted:
        cell = ", 1::double as weight"
    edges = space.db.sql(
        f"select s, t, {home_of('s', blocks)}, {home_of('t', blocks)} {cell} from {ends}"
    ).to_arrow_table()
    names, extra = ["own", "other", "home", *edges.column_names[4:]], range(4, edges.num_columns)
    both_ways = [
        edges.select([*order, *extra])
        .rename_columns(names)
        .append_column("outgoing", pa.repeat(outgoing, len(edges)))
        for order, outgoing in (((0, 1, 3), True), ((1, 0, 2), False))
    ]
    homes = np.concatenate([edges[2].to_numpy(), edges[3].to_numpy()])
    return by_home(pa.concat_tables(both_ways).combine_chunks(), homes)


class EdgeCounts(NamedTuple):
    """Of the edges that start in a block. Those of the blocks add up."""

    rows: int = 0
    loops: int = 0
    zeros: int = 0  # of weight 0
    left_out: int = 0  # for either reason
    different: int = 0  # among the rest


class Wires(NamedTuple):
    """A block's edges, between the keys `own` and the keys `others`, which come by block."""

    matrix: sp.csr_array
    own: pa.Array
    others: dict[int, pa.Array]
    counts: EdgeCounts
    weights: np.ndarray


def wire(*files: dict[int, pa.Table]) -> Wires:
    """From the parcels that each edge file sent to a block."""
    if not any(files):
        return Wires(sp.csr_array((0, 0)), pa.array([], pa.string()), {}, EdgeCounts(), np.empty(0))
    edges = pa.concat_tables(parcel for parcels in files for parcel in parcels.values())
    for parcels in files:
        parcels.clear()
    own, other = (edges[name].dictionary_encode().combine_chunks() for name in ("own", "other"))
    homes = np.empty(len(other.dictionary), np.uint16)
    homes[other.indices.to_numpy()] = edges["home"].to_numpy()
    places = np.empty(len(homes), np.int32)
    places[np.argsort(homes, kind="stable")] = np.arange(len(homes))

    loops = pc.equal(edges["own"], edges["other"]).to_numpy()
    weights = edges["weight"].to_numpy() if "weight" in edges.column_names else None
    zeros = np.zeros_like(loops) if weights is None else weights == 0
    keep = ~(loops | zeros)
    weights = None if weights is None else weights[keep]
    ends = own.indices.to_numpy()[keep], places[other.indices.to_numpy()[keep]]
    matrix = merged_edges(*ends, weights, (len(own.dictionary), len(homes)))
    outgoing = edges["outgoing"].to_numpy()
    kept = outgoing[keep]
    different = merged_edges(ends[0][kept], ends[1][kept], None, matrix.shape).nnz
    counts = [int((outgoing & among).sum()) for among in (outgoing, loops, zeros, ~keep)]
    others = by_home(pa.table([other.dictionary.cast(pa.string())], ["key"]), homes)
    return Wires(
        matrix,
        own.dictionary.cast(pa.string()),
        {block: it["key"].combine_chunks() for block, it in others.items()},
        EdgeCounts._make([*counts, different]),
        some_weights(np.empty(0) if weights is None else weights),
    )


def some_weights(weights: np.ndarray) -> np.ndarray:
    """The different weights, or as many as are wanted, picked by a hash of their value."""
    different = np.unique(weights)
    halves = different.view(np.uint32).reshape(-1, 2)
    draws = scramble(scramble(halves[:, 0]) ^ halves[:, 1])
    return different[np.argsort(draws, kind="stable")[:MOST_WEIGHTS]]


def unscaled(wires: Wires, keys: pa.Array, weights: np.ndarray, block: int, blocks: int) -> Part:
    """``A + I``, with rows in the order of `keys`. `weights` is `some_weights` of all edges."""
    size, edges = len(keys), wires.matrix.tocoo()
    lengths = [len(wires.others.get(at, ())) * (at != block) for at in range(blocks)]
    bounds = size + np.cumsum([0, *lengths])
    places = [
        rows_of(others, keys) if at == block else np.arange(*bounds[at : at + 2], dtype=np.int32)
        for at, others in wires.others.items()
    ]
    loops, values = np.arange(size, dtype=np.int32), in_units(edges.data, weights)
    rows = np.concatenate([rows_of(wires.own, keys)[edges.row], loops])
    columns = np.concatenate([np.concatenate([*places, loops[:0]])[edges.col], loops])
    data = np.ones(len(rows), np.float32)
    data[: edges.nnz] = 1 if values is None else values
    entries = sp.coo_array((data, (rows, columns)), (size, bounds[-1]))
    entries.has_canonical_format = True  # none repeats, and the kernels need no order
    return Part(entries.tocsr(), bounds)


def rows_of(wanted: pa.Array, keys: pa.Array) -> np.ndarray:
    return np.asarray(pc.index_in(wanted, keys), np.int32)


def _scales(part: Part) -> np.ndarray:
    degrees = np.add.reduceat(part.matrix.data, part.matrix.indptr[:-1], dtype=np.float64)
    return (degrees**-0.5).astype(np.float32)


def scales_for_others(part: Part, wanted: Parcels) -> Parcels:
    return for_others(_scales(part), wanted)


def normalised(part: Part, theirs: Parcels) -> Part:
    matrix, own = part.matrix, _scales(part)
    scales = (
        np.repeat(own, np.diff(matrix.indptr))
        * np.concatenate([own, *theirs.values()])[matrix.indices]
    )
    return Part(with_values(matrix, scales * matrix.data), part.bounds)
