"""Spark ML's vectors, which Parquet stores as a struct of type, size, indices and values."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from nodelabel.core.column_names import plain
from nodelabel.core.matrices import checked_csr
from nodelabel.errors import InputError
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace

_FIELDS = ["type", "size", "indices", "values"]  # type 0 is sparse, and 1 is dense
_MOST_DENSE_WIDTH = 256  # sparse vectors that are longer stay sparse


def vectors_as_matrix(
    is_sparse: np.ndarray,
    lengths: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    width: int,
    where: str,
) -> sp.csr_array:
    """Row `i` has ``lengths[i]`` of the `values`. Only sparse rows have any of the `indices`."""
    bounds = np.append(0, np.cumsum(lengths))
    columns = np.arange(bounds[-1]) - np.repeat(bounds[:-1], lengths)
    columns[np.repeat(is_sparse, lengths)] = indices
    arrays = np.array(values, np.float32), columns, bounds
    matrix = checked_csr(sp.csr_array(arrays, (len(lengths), width)), where)
    matrix.eliminate_zeros()
    return matrix


def unpack_vectors(
    space: Workspace, table: Table, options: ReadOptions
) -> tuple[Table, sp.csr_array | None]:
    """The table with its vectors as lists, except for long sparse ones, which become a matrix."""
    ignored = set(map(plain, options.ignore))
    places = [
        place
        for place, kind in enumerate(table.types)
        if _is_vector(space, kind) and plain(table.columns[place]) not in ignored
    ]
    if not places:
        return table, None
    cells = {place: f"c{place}" for place in range(len(table.columns))}
    types = list(table.types)
    matrices = []
    for place in places:
        cell = cells[place]
        where = f"{table.name}, column {table.columns[place]!r}"
        width, any_sparse = _width(space, table, cell, where)
        if any_sparse and width > _MOST_DENSE_WIDTH:
            matrices.append(_sparse_matrix(space, table, cell, width=width, where=where))
            space.notes.append(f"{where}: its sparse vectors are listed as '(features)'.")
            del cells[place]
            continue
        types[place] = "DOUBLE[]"
        cells[place] = f"{cell}.values"
        if any_sparse:
            value = f"coalesce({cell}.values[list_position({cell}.indices, i)], 0)"
            cells[place] = f"if({cell}.type = 0, [{value} for i in range({width})], {cell}.values)"

    selected = ", ".join(f"{sql} as c{place}" for place, sql in enumerate(cells.values()))
    unpacked = replace(
        table,
        columns=[table.columns[place] for place in cells],
        types=[types[place] for place in cells],
        scan=lambda header: f"(select {selected} from {table.scan(header)})",
    )
    return unpacked, sp.hstack(matrices, "csr") if matrices else None


def _is_vector(space: Workspace, kind: str) -> bool:
    if not kind.startswith("STRUCT(") or not kind.endswith(")"):
        return False
    return [field for field, _ in space.db.type(kind).children] == _FIELDS


def _width(space: Workspace, table: Table, cell: str, where: str) -> tuple[int, bool]:
    """The vectors' length, and whether any is sparse."""
    width = f"if({cell}.type = 0, {cell}.size, len({cell}.values))"
    malformed = f"""{cell}.type = 0 and (len({cell}.indices) <> len({cell}.values)
        or list_min({cell}.indices) < 0 or list_max({cell}.indices) >= {cell}.size)"""
    facts = f"min({width}), max({width}), bool_or({cell}.type = 0), bool_or({malformed})"
    found = table.load(space, f"select {facts} from {table.sql}")
    least, most, any_sparse, any_malformed = space.one(f"from {found}")
    if least != most:
        raise InputError(f"{where}: some vectors have {least:,} values and others {most:,}.")
    if any_malformed:
        raise InputError(f"{where}: a sparse vector's indices do not fit its size or its values.")
    return 0 if most is None else most, bool(any_sparse)


def _sparse_matrix(
    space: Workspace, table: Table, cell: str, width: int, where: str
) -> sp.csr_array:
    vectors = table.load(space, f"select {cell} as v from {table.sql}")
    is_sparse, lengths = space.arrays(
        f"select coalesce(v.type = 0, false), coalesce(len(v.values), 0) from {vectors}"
    )
    (indices,) = space.arrays(f"select unnest(v.indices) from {vectors} where v.type = 0")
    (values,) = space.arrays(f"select unnest(v.values) from {vectors}")
    space.db.execute(f"drop table {vectors}")
    if not np.isfinite(values).all():
        raise InputError(f"{where}: a vector holds NaN or infinity.")
    return vectors_as_matrix(
        is_sparse=is_sparse,
        lengths=lengths,
        indices=indices,
        values=values,
        width=width,
        where=where,
    )
