"""Sorts the nodes into the groups that a map tells apart, and gives each a colour and shape."""

from typing import NamedTuple

import numpy as np

from nodelabel.report.snapshots import LEAST_OF_A_CLASS

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#222222", "#E3D42B")
SHAPES = ("circle", "triangle-up", "square")


class Style(NamedTuple):
    colour: str
    shape: str


OTHER = Style("#BBBBBB", "circle")


class Colouring(NamedTuple):
    groups: np.ndarray  # each node's position in `names`, or -1
    names: list[str]
    order: np.ndarray  # the groups, as a legend lists them
    styles: dict[int, Style]  # the groups that have none share `OTHER`
    meaning: str  # what a colour stands for
    noun: str  # what a group is called
    others: str = ""  # what the legend calls the nodes without a style, if there are any
    least: int = LEAST_OF_A_CLASS  # nodes of each group that a sample keeps

    @classmethod
    def by_class(cls, classes: np.ndarray, names: list[str], meaning: str) -> "Colouring":
        order = np.argsort(-sizes_of(classes, len(names)), kind="stable")
        styles = distinct_styles(order)
        left = len(names) - len(styles)
        others = f"{left} other classes" if left else ""
        return cls(classes, names, order, styles, meaning, "class", others)


def sizes_of(groups: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(groups[groups >= 0], minlength=count)


def distinct_styles(order: np.ndarray) -> dict[int, Style]:
    """For the first of these groups, as no eye tells more apart."""
    kinds = (Style(colour, shape) for shape in SHAPES for colour in COLOURS)
    return dict(zip(order.tolist(), kinds, strict=False))
