"""Asks the labelled neighbours whether a column is as true of the unlabelled nodes."""

from typing import NamedTuple

import numpy as np

from nodelabel.core.graph import Graph
from nodelabel.core.labels import Labels
from nodelabel.trust.agreement import Agreement, classes_around

_SAME_CLASSES = 0.1  # of the neighbours may be in other classes, for two groups to be alike
_HINT = 4  # a G statistic of two deviations
_RELIABLE = 0.6  # of their agreement among themselves, which the neighbours must keep


class Implied(NamedTuple):
    """The classes that a column implies for some nodes."""

    rows: np.ndarray
    classes: np.ndarray


class Testimony(NamedTuple):
    expected: Agreement  # of the column with the neighbours, on labelled nodes
    found: Agreement  # and on the others
    same_classes: bool  # whether both groups have neighbours of the same classes
    reliable: bool  # whether the others' neighbours were seen to agree among themselves as much
    unreliable: bool  # or were seen not to, so that no column could fit them

    @classmethod
    def of(cls, graph: Graph, labels: Labels, labelled: Implied, others: Implied) -> "Testimony":
        # Agreement depends on how common the classes are, so the labelled nodes are weighted.
        ours = np.bincount(labelled.classes, minlength=labels.width) + 1
        theirs = np.bincount(others.classes, minlength=labels.width) + 1
        weights = (theirs / ours)[labelled.classes]
        expected = Agreement.of(graph, labels, labelled.rows, labelled.classes, weights)
        moved = classes_around(graph, labels, labelled.rows)
        moved -= classes_around(graph, labels, others.rows)
        usual = Agreement.within(graph, labels, labelled.rows)
        there = Agreement.within(graph, labels, others.rows)
        kept = usual.kept(there)
        return cls(
            expected=expected,
            found=Agreement.of(graph, labels, others.rows, others.classes),
            same_classes=bool(np.abs(moved).sum() / 2 < _SAME_CLASSES),
            reliable=kept > _RELIABLE and there.evidence > _HINT,
            unreliable=kept < _RELIABLE and usual.evidence_against(there) > _HINT,
        )

    @property
    def kept(self) -> float:
        return self.expected.kept(self.found)

    @property
    def evidence_against(self) -> float:
        return self.expected.evidence_against(self.found)
