"""The report's parts for one class a node."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.core.metrics import reliability
from nodelabel.core.targets import Binary, Multiclass
from nodelabel.report.colouring import Colouring
from nodelabel.report.search import class_facts
from nodelabel.report.views.base import Chart, Evidence, View, precision_and_recall

_CONFUSION_CLASSES = 20  # more would make the cells too small to read


class MulticlassView(View[Multiclass]):
    card_words = "its probabilities and labelled neighbours"
    table_title = "Classes"

    @cached_property
    def _given(self) -> np.ndarray:
        """Each node's known class, or -1."""
        return self.trained.labels.on_all_nodes(self.trained.nodes.graph.size)

    def colouring(self) -> Colouring:
        classes = np.where(self._given < 0, self.trained.probabilities.argmax(1), self._given)
        return Colouring.by_class(classes, self.names, "given or predicted label")

    def node_facts(self, rows: np.ndarray) -> dict[str, Any]:
        labels, shape = self.trained.labels, self.trained.probabilities.shape
        known = sp.csr_array((np.ones(labels.size, np.int32), (labels.nodes, labels.values)), shape)
        return {"given": self._given[rows].tolist(), **class_facts(self.trained, rows, known)}

    def charts(self, evidence: Evidence, colouring: Colouring) -> list[Chart]:
        charts = [self._confusion(evidence, colouring.order), self._calibration(evidence)]
        if isinstance(self.target, Binary):
            charts.insert(0, self._ranking(self.target, evidence))
        return charts

    def _ranking(self, target: Binary, evidence: Evidence) -> Chart:
        values = evidence.labels.values
        positive = target.positive(values)
        ranking = target.ranking(evidence.probabilities, values, positive)
        note = (
            f"{evidence.source} Going down the ranking finds more of the class, at a lower "
            "precision. The dotted line is guessing."
        )
        data = precision_and_recall(ranking, self.names[positive])
        return Chart("ranking", "Precision and recall", note, data)

    def _confusion(self, evidence: Evidence, order: np.ndarray) -> Chart:
        """Counts of true × predicted classes. The rarer classes share a last row and column."""
        shown, width = order[:_CONFUSION_CLASSES], self.target.width
        names = [self.names[code] for code in shown]
        if len(shown) < width:
            names.append("all others")
        position = np.full(width, len(shown))
        position[shown] = np.arange(len(shown))
        size = position.max() + 1
        counts, predicted = (
            np.zeros((size, size), int),
            self.target.predicted(evidence.probabilities),
        )
        np.add.at(counts, (position[evidence.labels.values], position[predicted]), 1)
        note = f"{evidence.source} A row is a true class, shaded by how its nodes were predicted."
        data = {"names": names, "counts": counts.tolist()}
        return Chart("confusion", "Confusion matrix", note, data)

    def _calibration(self, evidence: Evidence) -> Chart:
        right = self.target.is_right(evidence.probabilities, evidence.labels.values)
        bins = reliability(self.target.confidence(evidence.probabilities), right)
        note = "On the diagonal, a confidence means what it says. Larger marks hold more nodes."
        data = {"bins": bins, "counted": "nodes", "claimed": "confidence", "found": "accuracy"}
        return Chart("calibration", "Calibration", note, data)
