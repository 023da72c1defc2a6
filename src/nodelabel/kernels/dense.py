"""Products of tall dense matrices with small ones, built on one register-blocked routine.

They stand in for BLAS, whose threads would fight ours and which cannot fuse dropout.
"""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from nodelabel.kernels.compiler import helper, kernel
from nodelabel.kernels.threads import Turn, claim, span
from nodelabel.kernels.vector import (
    EIGHT,
    Lanes,
    filled,
    floats_at,
    load,
    pointer,
    store,
    thinned,
)

Pointer = Any
_TILE = 48  # rows handled at a time, so that they stay in cache between two uses
_SIXTEEN: Lanes = (0,) * 4


@helper
def _product(
    left: Pointer,
    row_step: int,
    inner_step: int,
    right: Pointer,
    out: Pointer,
    rows: int,
    inner: int,
    width: int,
    add: bool,
    lanes: Lanes,
) -> None:
    """``out (+)= left @ right``, where ``left[i, k]`` is at ``i * row_step + k * inner_step``."""
    for panel in range(0, width, 4 * len(lanes)):
        for r0 in range(0, rows, 4):
            # Past the last row, the spare accumulators repeat it.
            r1, r2, r3 = min(r0 + 1, rows - 1), min(r0 + 2, rows - 1), min(r0 + 3, rows - 1)
            s0 = s1 = s2 = s3 = filled(0.0, lanes)
            for k in range(inner):
                term, factors = load(right, k * width + panel, lanes), pointer(left, k * inner_step)
                s0 += term * factors[r0 * row_step]
                s1 += term * factors[r1 * row_step]
                s2 += term * factors[r2 * row_step]
                s3 += term * factors[r3 * row_step]
            target = pointer(out, panel)
            if add:
                s0 += load(target, r0 * width, lanes)
                s1 += load(target, r1 * width, lanes)
                s2 += load(target, r2 * width, lanes)
                s3 += load(target, r3 * width, lanes)
            store(target, r0 * width, s0)
            store(target, r1 * width, s1)
            store(target, r2 * width, s2)
            store(target, r3 * width, s3)


@helper
def _tile(
    matrix: Array,
    first: int,
    rows: int,
    keys: Array,
    salt: int,
    threshold: int,
    scale: float,
    scratch: Array,
) -> Pointer:
    """Some rows of `matrix` after dropout. It reads up to seven floats past the matrix."""
    width = matrix.shape[1]
    source = pointer(matrix, first * width)
    if not threshold:
        return source
    for row in range(rows):
        salted_key = keys[first + row] ^ salt
        for column in range(0, width, 8):
            scaled = load(source, row * width + column, EIGHT) * scale
            store(scratch, row * width + column, thinned(scaled, column, salted_key, threshold))
    return pointer(scratch, 0)


@kernel
def multiply(
    turn: Turn,
    matrix: Array,
    keys: Array,
    salt: int,
    threshold: int,
    scale: float,
    weights: Array,
    out: Array,
    lanes: Lanes,
) -> None:
    """``out = dropout(matrix) @ weights``."""
    step, width = matrix.shape[1], out.shape[1]
    scratch = np.empty(_TILE * step + 8 if threshold else 0, np.float32)
    for part in claim(turn):
        first, last = span(turn, part, len(out))
        for row in range(first, last, _TILE):
            rows = min(_TILE, last - row)
            tile = _tile(matrix, row, rows, keys, salt, threshold, scale, scratch)
            _product(
                tile,
                step,
                np.int64(1),
                pointer(weights, 0),
                pointer(out, row * width),
                rows,
                len(weights),
                width,
                np.bool_(False),
                lanes,
            )


@kernel
def multiply_transposed(
    turn: Turn,
    matrix: Array,
    keys: Array,
    salt: int,
    threshold: int,
    scale: float,
    dense: Array,
    sums: Array,
    lanes: Lanes,
) -> None:
    """Each part's term of ``dropout(matrix).T @ dense``, in consecutive blocks of `sums`."""
    step, width = matrix.shape[1], dense.shape[1]
    scratch = np.empty(_TILE * step + 8 if threshold else 0, np.float32)
    for part in claim(turn):
        begin, end = span(turn, part, len(sums))
        first, last = span(turn, part, len(dense))
        for row in range(first, max(last, first + 1), _TILE):  # a part with no rows writes zeros
            rows = min(_TILE, last - row)
            tile = _tile(matrix, row, rows, keys, salt, threshold, scale, scratch)
            _product(
                tile,
                np.int64(1),
                step,
                pointer(dense, row * width),
                pointer(sums, begin * width),
                end - begin,
                rows,
                width,
                row > first,
                lanes,
            )


@kernel
def mix(
    turn: Turn,
    history: Array,
    factors: Array,
    coefficients: Array,
    outs: Array,
    count: int,
    lanes: Lanes,
) -> None:
    """``outs[m] = Σ_j coefficients[j, m] history[j] @ factors[j]``, for matrices by address."""
    (depth, terms), (_, inner, width) = coefficients.shape, factors.shape
    size = _TILE * width
    products, mixed = np.empty(depth * size, np.float32), np.empty(terms * size, np.float32)
    for part in claim(turn):
        first, last = span(turn, part, count)
        for row in range(first, last, _TILE):
            rows = min(_TILE, last - row)
            for j in range(depth):
                _product(
                    pointer(floats_at(history[j]), row * width),
                    width,
                    np.int64(1),
                    pointer(factors, j * inner * width),
                    pointer(products, j * size),
                    rows,
                    inner,
                    width,
                    np.bool_(False),
                    lanes,
                )
            _product(
                pointer(coefficients, 0),
                np.int64(1),
                terms,
                pointer(products, 0),
                pointer(mixed, 0),
                terms,
                depth,
                size,
                np.bool_(False),
                _SIXTEEN,
            )
            for m in range(terms):
                target = pointer(floats_at(outs[m]), row * width)
                for place in range(0, rows * width, 4 * len(lanes)):
                    store(target, place, load(mixed, m * size + place, lanes))


@kernel
def unmix(
    turn: Turn,
    history: Array,
    others: Array,
    coefficients: Array,
    sums: Array,
    count: int,
    lanes: Lanes,
) -> None:
    """``sums[part, j] += history[j].T @ Σ_m coefficients[j, m] others[m]``: `mix`'s adjoint."""
    (depth, terms), (_, _, inner, width) = coefficients.shape, sums.shape
    size = _TILE * width
    gathered, mixed = np.empty(terms * size, np.float32), np.empty(depth * size, np.float32)
    for part in claim(turn):
        first, last = span(turn, part, count)
        for row in range(first, last, _TILE):
            rows = min(_TILE, last - row)
            for m in range(terms):
                source = pointer(floats_at(others[m]), row * width)
                for place in range(0, size, 4 * len(lanes)):
                    piece = (
                        load(source, place, lanes) if place < rows * width else filled(0.0, lanes)
                    )
                    store(gathered, m * size + place, piece)
            _product(
                pointer(coefficients, 0),
                terms,
                np.int64(1),
                pointer(gathered, 0),
                pointer(mixed, 0),
                depth,
                terms,
                size,
                np.bool_(False),
                _SIXTEEN,
            )
            for j in range(depth):
                _product(
                    pointer(floats_at(history[j]), row * width),
                    np.int64(1),
                    width,
                    pointer(mixed, j * size),
                    pointer(sums, (part * depth + j) * inner * width),
                    inner,
                    rows,
                    width,
                    np.bool_(True),
                    lanes,
                )
