"""Products and dropout for sparse rows.

A matrix is `(starts, ends, columns, values)`: CSR with the row bounds held apart, so that dropout
can shorten rows in parallel. Dense operands are C-ordered and padded to whole vectors.
"""

import numpy as np
from numpy import ndarray as Array

from nodelabel.kernels.compiler import kernel
from nodelabel.kernels.threads import Turn, claim, span
from nodelabel.kernels.vector import (
    EIGHT,
    Lanes,
    count_bits,
    filled,
    load,
    permuted,
    pointer,
    prefetch,
    store,
    survivors,
)

SLACK = 8  # spare entries that `drop` may read after a matrix and write after each part

# How many entries ahead a row is prefetched: fewer of wide rows, to keep the bytes in flight level.
_AHEAD_LANES = 192
_LEAST_AHEAD = 12
_MOST_AHEAD = 64
_CACHE_LINE = 16  # floats

# For each byte, the positions of its set bits first.
_PACKING = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, axis=1, kind="stable")
_PACKING = _PACKING.astype(np.int32)


@kernel
def multiply(
    turn: Turn,
    starts: Array,
    ends: Array,
    columns: Array,
    values: Array,
    order: Array,
    dense: Array,
    scale: float,
    plus: Array,
    plus_scale: float,
    out: Array,
    lanes: Lanes,
) -> None:
    """``out = scale * matrix @ dense + plus_scale * plus``, for a `dense` that fits in cache.

    Row `i` of the matrix gives row ``order[i]`` of `out`, or row `i` if `order` is empty.
    """
    width, column, value = out.shape[1], pointer(columns, 0), pointer(values, 0)
    for part in claim(turn):
        first, last = span(turn, part, len(out))
        for panel in range(0, width, 4 * len(lanes)):
            source = pointer(dense, panel)
            for row in range(first, last):
                entry, end = pointer(starts, row)[0], pointer(ends, row)[0]
                result = filled(0.0, lanes)
                while entry + 4 <= end:  # four terms to an addition, which hides its latency
                    result += (
                        load(source, column[entry] * width, lanes) * value[entry]
                        + load(source, column[entry + 1] * width, lanes) * value[entry + 1]
                        + load(source, column[entry + 2] * width, lanes) * value[entry + 2]
                        + load(source, column[entry + 3] * width, lanes) * value[entry + 3]
                    )
                    entry += 4
                while entry < end:
                    result += load(source, column[entry] * width, lanes) * value[entry]
                    entry += 1
                place = (pointer(order, row)[0] if len(order) else row) * width + panel
                result = result * scale
                if plus_scale:
                    result += load(plus, place, lanes) * plus_scale
                store(out, place, result)


@kernel
def multiply_far(
    turn: Turn,
    starts: Array,
    ends: Array,
    columns: Array,
    values: Array,
    order: Array,
    dense: Array,
    scale: float,
    plus: Array,
    plus_scale: float,
    out: Array,
    lanes: Lanes,
) -> None:
    """`multiply` for a `dense` in main memory: it asks for rows well before it needs them."""
    width, column, value = out.shape[1], pointer(columns, 0), pointer(values, 0)
    ahead = min(max(_AHEAD_LANES // len(lanes), _LEAST_AHEAD), _MOST_AHEAD)
    for part in claim(turn):
        first, last = span(turn, part, len(out))
        for row in range(first, last):
            for panel in range(0, width, 4 * len(lanes)):
                source, result = pointer(dense, panel), filled(0.0, lanes)
                for entry in range(pointer(starts, row)[0], pointer(ends, row)[0]):
                    coming = column[min(entry + ahead, len(columns) - 1)] * width
                    for line in range(0, 4 * len(lanes), _CACHE_LINE):
                        prefetch(source, coming + line)
                    result += load(source, column[entry] * width, lanes) * value[entry]
                place = (pointer(order, row)[0] if len(order) else row) * width + panel
                result = result * scale
                if plus_scale:
                    result += load(plus, place, lanes) * plus_scale
                store(out, place, result)


@kernel
def multiply_transposed(
    turn: Turn,
    starts: Array,
    ends: Array,
    columns: Array,
    values: Array,
    dense: Array,
    sums: Array,
    lanes: Lanes,
) -> None:
    """Each part's term of ``matrix.T @ dense``, in consecutive blocks of `sums`."""
    width, column, value = dense.shape[1], pointer(columns, 0), pointer(values, 0)
    for part in claim(turn):
        begin, end = span(turn, part, sums.size)
        for place in range(begin, end, 4 * len(lanes)):
            store(sums, place, filled(0.0, lanes))
        first, last = span(turn, part, len(dense))
        for row in range(first, last):
            for panel in range(0, width, 4 * len(lanes)):
                term, target = load(dense, row * width + panel, lanes), pointer(sums, begin + panel)
                for entry in range(pointer(starts, row)[0], pointer(ends, row)[0]):
                    place = column[entry] * width
                    store(target, place, load(target, place, lanes) + term * value[entry])


@kernel
def drop(
    turn: Turn,
    starts: Array,
    ends: Array,
    columns: Array,
    values: Array,
    keys: Array,
    salt: int,
    threshold: int,
    scale: float,
    new_starts: Array,
    new_ends: Array,
    new_columns: Array,
    new_values: Array,
) -> None:
    """Pack the entries that survive dropout, eight at a time."""
    for part in claim(turn):
        first, last = span(turn, part, len(starts))
        if first == last:
            continue
        kept = starts[first] + SLACK * part
        for row in range(first, last):
            end, salted_key = pointer(ends, row)[0], pointer(keys, row)[0] ^ salt
            pointer(new_starts, row)[0] = kept
            for entry in range(pointer(starts, row)[0], end, 8):
                eight = load(columns, entry, EIGHT)
                bits = survivors(eight, salted_key, threshold) & ((1 << min(end - entry, 8)) - 1)
                order = load(_PACKING, 8 * bits, EIGHT)
                store(new_columns, kept, permuted(eight, order))
                store(new_values, kept, permuted(load(values, entry, EIGHT) * scale, order))
                kept += count_bits(bits)
            pointer(new_ends, row)[0] = kept
