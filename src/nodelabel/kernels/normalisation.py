"""Layer normalisation of the rows of a padded matrix, and its gradient. Padding stays zero."""

import numpy as np
from numpy import ndarray as Array

from nodelabel.kernels.compiler import helper, kernel
from nodelabel.kernels.threads import Turn, claim, span
from nodelabel.kernels.vector import Lanes, filled, leading, load, pointer, store, total


@helper
def _moments(row: Array, columns: int, least_variance: float, lanes: Lanes) -> tuple[float, float]:
    """A row's mean, and the reciprocal of its deviation."""
    share = np.float32(1) / np.float32(columns)
    sums = squares = filled(0.0, lanes)
    for panel in range(0, columns, 4 * len(lanes)):
        sums += load(row, panel, lanes)
    mean = total(sums) * share
    for panel in range(0, columns, 4 * len(lanes)):
        centred = leading(load(row, panel, lanes) - mean, columns - panel, 0.0)
        squares += centred * centred
    return mean, np.float32(1) / np.sqrt(total(squares) * share + np.float32(least_variance))


@kernel
def forward(
    turn: Turn,
    matrix: Array,
    columns: int,
    least_variance: float,
    new_mean: float,
    out: Array,
    lanes: Lanes,
) -> None:
    width = out.shape[1]
    for part in claim(turn):
        first, last = span(turn, part, len(out))
        for row in range(first, last):
            source, target = pointer(matrix, row * width), pointer(out, row * width)
            mean, factor = _moments(source, columns, least_variance, lanes)
            for panel in range(0, width, 4 * len(lanes)):
                result = (load(source, panel, lanes) - mean) * factor + new_mean
                store(target, panel, leading(result, columns - panel, 0.0))


@kernel
def backward(
    turn: Turn,
    matrix: Array,
    columns: int,
    least_variance: float,
    gradient: Array,
    sums: Array,
    lanes: Lanes,
) -> None:
    """Add to `sums`. Normalising undoes a shift or a stretch, so the gradient loses those parts."""
    width, share = sums.shape[1], np.float32(1) / np.float32(columns)
    for part in claim(turn):
        first, last = span(turn, part, len(sums))
        for row in range(first, last):
            source, given = pointer(matrix, row * width), pointer(gradient, row * width)
            mean, factor = _moments(source, columns, least_variance, lanes)
            shifts = stretches = filled(0.0, lanes)
            for panel in range(0, width, 4 * len(lanes)):
                shifts += load(given, panel, lanes)
                stretches += load(given, panel, lanes) * (load(source, panel, lanes) - mean)
            shift, stretch = total(shifts) * share, total(stretches) * share * factor * factor
            target = pointer(sums, row * width)
            for panel in range(0, width, 4 * len(lanes)):
                centred = load(source, panel, lanes) - mean
                term = (load(given, panel, lanes) - shift - centred * stretch) * factor
                term = leading(term, columns - panel, 0.0)
                store(target, panel, load(target, panel, lanes) + term)
