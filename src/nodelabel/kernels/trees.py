"""Prediction with decision trees that are stored as flat arrays."""

from numpy import ndarray as Array

from nodelabel.kernels.compiler import kernel
from nodelabel.kernels.threads import Turn, claim, span
from nodelabel.kernels.vector import pointer

_BLOCK = 256  # rows that descend together, few enough to stay in cache from tree to tree


@kernel
def vote(
    turn: Turn,
    matrix: Array,
    roots: Array,
    children: Array,
    columns: Array,
    thresholds: Array,
    bounds: Array,
    classes: Array,
    shares: Array,
    places: Array,
    out: Array,
) -> None:
    """Add to `out` the class shares of the leaf that each row reaches in each tree.

    A leaf is its own child. A block of rows descends level by level, so that no step waits for the
    one before or hangs on a branch. `places` is scratch space, one integer a row.
    """
    child, column, threshold = pointer(children, 0), pointer(columns, 0), pointer(thresholds, 0)
    width = matrix.shape[1]
    for part in claim(turn):
        first, last = span(turn, part, len(out))
        for start in range(first, last, _BLOCK):
            count, place = min(_BLOCK, last - start), pointer(places, start)
            value = pointer(matrix, start * width)
            for root in roots:
                for row in range(count):
                    place[row] = root
                moved = 1
                while moved:
                    moved = 0
                    for row in range(count):
                        node = place[row]
                        place[row] = child[
                            2 * node + (value[row * width + column[node]] > threshold[node])
                        ]
                        moved += place[row] != node
                for row in range(count):
                    for entry in range(bounds[place[row]], bounds[place[row] + 1]):
                        out[start + row, classes[entry]] += shares[entry]
