"""Kernels that treat each row of a padded matrix on its own. Padding stays zero."""

import math

import numpy as np
from numpy import ndarray as Array

from nodelabel.kernels.compiler import helper, kernel
from nodelabel.kernels.threads import Turn, claim, span
from nodelabel.kernels.vector import (
    NOT_FOUND,
    Lanes,
    exp,
    filled,
    larger,
    largest,
    leading,
    load,
    pointer,
    position,
    store,
    thinned,
    total,
    where_positive,
)

_LOWEST = -3e38  # near the least float32, so that padding never holds a row's peak
_SHORT_RUN = 256  # floats that are added up in float32, before float64 takes over


@kernel
def take(turn: Turn, matrix: Array, index: Array, out: Array, lanes: Lanes) -> None:
    width = out.shape[1]
    for part in claim(turn):
        first, last = span(turn, part, len(out))
        for row in range(first, last):
            source = pointer(matrix, pointer(index, row)[0] * width)
            for panel in range(0, width, 4 * len(lanes)):
                store(out, row * width + panel, load(source, panel, lanes))


@kernel
def add_at(turn: Turn, matrix: Array, index: Array, other: Array, lanes: Lanes) -> None:
    width = other.shape[1]
    for part in claim(turn):
        first, last = span(turn, part, len(other))
        for row in range(first, last):
            target = pointer(matrix, pointer(index, row)[0] * width)
            for panel in range(0, width, 4 * len(lanes)):
                term = load(other, row * width + panel, lanes)
                store(target, panel, load(target, panel, lanes) + term)


@kernel
def combine(turn: Turn, a: float, x: Array, b: float, y: Array, out: Array) -> None:
    for part in claim(turn):
        first, last = span(turn, part, out.size // 4)
        for place in range(4 * first, 4 * last, 4):
            store(out, place, load(x, place, (0,)) * a + load(y, place, (0,)) * b)


@kernel
def sum_blocks(turn: Turn, blocks: Array, out: Array) -> None:
    """Add up the parts' terms of a sum, always in the same order."""
    for part in claim(turn):
        first, last = span(turn, part, out.size // 4)
        for place in range(4 * first, 4 * last, 4):
            result = load(blocks, place, (0,))
            for block in range(out.size, blocks.size, out.size):
                result += load(blocks, block + place, (0,))
            store(out, place, result)


@kernel
def squares(turn: Turn, matrix: Array, sums: Array) -> None:
    for part in claim(turn):
        first, last = span(turn, part, matrix.size // 4)
        for block in range(4 * first, 4 * last, _SHORT_RUN):
            result = filled(0.0, (0,))
            for place in range(block, min(block + _SHORT_RUN, 4 * last), 4):
                result += load(matrix, place, (0,)) * load(matrix, place, (0,))
            sums[part] += total(result)


@kernel
def activate(
    turn: Turn, matrix: Array, keys: Array, salt: int, threshold: int, scale: float, lanes: Lanes
) -> None:
    """ReLU and dropout, in place."""
    width = matrix.shape[1]
    for part in claim(turn):
        first, last = span(turn, part, len(matrix))
        for row in range(first, last):
            target, salted_key = pointer(matrix, row * width), pointer(keys, row)[0] ^ salt
            for panel in range(0, width, 4 * len(lanes)):
                active = larger(load(target, panel, lanes), 0.0) * scale
                store(target, panel, thinned(active, panel, salted_key, threshold))


@kernel
def gate(turn: Turn, gradient: Array, active: Array, scale: float, lanes: Lanes) -> None:
    for part in claim(turn):
        first, last = span(turn, part, len(gradient))
        for place in range(first * active.shape[1], last * active.shape[1], 4 * len(lanes)):
            scaled = load(gradient, place, lanes) * scale
            store(gradient, place, where_positive(scaled, load(active, place, lanes)))


@helper
def _peak(row: Array, classes: int, lanes: Lanes) -> float:
    peak = filled(_LOWEST, lanes)
    for panel in range(0, classes, 4 * len(lanes)):
        peak = larger(peak, leading(load(row, panel, lanes), classes - panel, _LOWEST))
    return largest(peak)


@kernel
def softmax(
    turn: Turn,
    scores: Array,
    classes: int,
    inverse_temperature: float,
    truth: Array,
    weights: Array,
    out: Array,
    lanes: Lanes,
) -> None:
    """Probabilities or, given true classes, the gradient of the weighted cross-entropy."""
    width = out.shape[1]
    for part in claim(turn):
        first, last = span(turn, part, len(out))
        for row in range(first, last):
            source, target = pointer(scores, row * width), pointer(out, row * width)
            peak, sums = _peak(source, classes, lanes), filled(0.0, lanes)
            for panel in range(0, width, 4 * len(lanes)):
                shifted = (load(source, panel, lanes) - peak) * inverse_temperature
                powers = leading(exp(shifted), classes - panel, 0.0)
                store(target, panel, powers)
                sums += powers
            weight = weights[row] if len(truth) else np.float32(1)
            for panel in range(0, width, 4 * len(lanes)):
                store(target, panel, load(target, panel, lanes) * (weight / total(sums)))
            if len(truth):
                target[truth[row]] -= weight


@kernel
def sigmoid(turn: Turn, scores: Array, columns: int, out: Array, lanes: Lanes) -> None:
    width = out.shape[1]
    for part in claim(turn):
        first, last = span(turn, part, len(out))
        for row in range(first, last):
            for panel in range(0, width, 4 * len(lanes)):
                score = load(scores, row * width + panel, lanes)
                peak = larger(score, 0.0)  # which keeps both powers from overflowing
                yes, no = exp(score - peak), exp(peak * -1.0)
                store(out, row * width + panel, leading(yes / (yes + no), columns - panel, 0.0))


@kernel
def argmax(turn: Turn, scores: Array, classes: int, out: Array, lanes: Lanes) -> None:
    for part in claim(turn):
        first, last = span(turn, part, len(out))
        for row in range(first, last):
            source = pointer(scores, row * scores.shape[1])
            peak, best = _peak(source, classes, lanes), 0
            for panel in range(0, classes, 4 * len(lanes)):
                found = position(load(source, panel, lanes), peak)
                if found < NOT_FOUND:
                    best = panel + found
                    break
            pointer(out, row)[0] = best


@kernel
def adam(
    turn: Turn,
    weights: Array,
    gradient: Array,
    mean: Array,
    square: Array,
    rate: float,
    epsilon: float,
    decay: float,
) -> None:
    """One step of Adam, in place. `rate` and `epsilon` hold the bias correction.

    The equations, with w, g, m and v, are those of `Engine.adam`.
    """
    float32 = np.float32
    tiny = float32(1e-15)  # smaller values become zero before they decay into slow denormals
    for part in claim(turn):
        first, last = span(turn, part, weights.size)
        w, g = pointer(weights, first), pointer(gradient, first)
        m, v = pointer(mean, first), pointer(square, first)
        for i in range(last - first):
            penalised = g[i] + float32(decay) * w[i]
            penalised = penalised if abs(penalised) > tiny else float32(0)
            new_mean = float32(0.9) * m[i] + float32(0.1) * penalised
            new_mean = new_mean if abs(new_mean) > tiny else float32(0)
            new_square = float32(0.999) * v[i] + float32(0.001) * penalised * penalised
            m[i], v[i] = new_mean, new_square
            w[i] -= float32(rate) * new_mean / (math.sqrt(new_square) + float32(epsilon))
