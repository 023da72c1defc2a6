"""The report's parts for several labels a node."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.core.metrics import reliability
from nodelabel.core.ranking import Ranking
from nodelabel.core.targets import Multilabel
from nodelabel.report.colouring import Colouring, distinct_styles, sizes_of
from nodelabel.report.search import blocks, by_row, class_facts, list_length
from nodelabel.report.views.base import Chart, Evidence, View, precision_and_recall

_GIVEN_LISTED = (3, 30)  # the fewest and the most of a node's given labels that its card names
_MOST_CELLS = 2_000_000  # of held-out nodes × labels, which pin a curve well enough


class MultilabelView(View[Multilabel]):
    card_words = "its labels, its probabilities and its neighbours' labels"
    table_title = "Labels"

    def colouring(self) -> Colouring:
        everyone = np.arange(self.trained.nodes.graph.size)
        main = np.concatenate(list(map(self._main_labels, blocks(everyone, self.target.width))))
        sizes = sizes_of(main, len(self.names))
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        styles = distinct_styles(order)
        others = ["another label"] * (len(styles) < len(order)) + ["no label"] * int(main.min() < 0)
        meaning = "main label: the likeliest of its given or predicted ones"
        # A few nodes of each of very many labels would fill a sample, so each has only its share.
        return Colouring(
            main, self.names, order, styles, meaning, "label", " or ".join(others), least=0
        )

    def node_facts(self, rows: np.ndarray) -> dict[str, Any]:
        trained, labels = self.trained, self.trained.labels
        places, columns = np.nonzero(labels.values)
        entries = np.ones(len(places), np.int32), (labels.nodes[places], columns)
        known = sp.csr_array(entries, trained.probabilities.shape)
        own, most = known[rows], list_length(int(trained.is_given[rows].sum()), _GIVEN_LISTED)
        counts = [self._labels_of(block).sum(1) for block in blocks(rows, labels.width)]
        return {
            "given": by_row(own, own.indices, most),
            "count": np.concatenate(counts).tolist(),
            **class_facts(trained, rows, known),
        }

    def charts(self, evidence: Evidence, colouring: Colouring) -> list[Chart]:
        probabilities, values = evidence.probabilities, evidence.labels.values
        chosen = self.target.predicted(probabilities)
        charts = [self._ranking(evidence, chosen)]
        if bins := reliability(probabilities[chosen], values[chosen]):
            note = (
                "Of the predicted labels. On the diagonal, a probability means what it says. "
                "Larger marks hold more labels."
            )
            data = {
                "bins": bins,
                "counted": "labels",
                "claimed": "probability",
                "found": "precision",
            }
            charts.append(Chart("calibration", "Calibration", note, data))
        return charts

    def _labels_of(self, rows: np.ndarray) -> np.ndarray:
        """A mask of these nodes' given or predicted labels."""
        has = self.target.predicted(self.trained.probabilities[rows])
        given = self.trained.is_given[rows]
        has[given] = self.trained.labels.values[self.trained.label_rows[rows[given]]]
        return has

    def _main_labels(self, rows: np.ndarray) -> np.ndarray:
        has = self._labels_of(rows)
        likeliest = np.where(has, self.trained.probabilities[rows], -1).argmax(1)
        return np.where(has.any(1), likeliest, -1)

    def _ranking(self, evidence: Evidence, chosen: np.ndarray) -> Chart:
        some = slice(None, None, chosen.size // _MOST_CELLS + 1)
        chosen, values = chosen[some], evidence.labels.values[some]
        # The chosen come first, as a node may get its likeliest label below the threshold.
        ranking = Ranking((evidence.probabilities[some] + chosen).ravel(), values.ravel())
        hits, threshold = np.count_nonzero(chosen & values), self.target.threshold
        data = precision_and_recall(ranking, "all labels")
        if chosen.any():
            data["chosen"] = {
                "precision": hits / np.count_nonzero(chosen),
                "recall": hits / max(int(values.sum()), 1),
                "text": f"threshold {threshold:.0%}",
            }
        note = (
            f"{evidence.source} All labels are counted together (micro-averaged). A lower "
            "threshold finds more of them, at a lower precision. The dotted line is guessing."
        )
        return Chart("ranking", "Precision and recall", note, data)
