"""The report's parts for a ranking from positives only. None claims a probability or precision."""

from functools import cached_property
from typing import Any

import numpy as np

from nodelabel.core.targets import Columns, Given, Positives
from nodelabel.report.colouring import COLOURS, Colouring, Style
from nodelabel.report.numbers import in_words
from nodelabel.report.search import neighbour_facts
from nodelabel.report.views.base import Chart, Evidence, Leader, View

_TOP = 100  # nodes that are listed and, unless --top says otherwise, stand out on the map
_MOST_TOP_SHARE = 0.1  # of the ranked nodes, so that the top of a small graph is not all of it
_LEAST_ON_THE_MAP = 500  # of the known and of the top, as their shares would leave only a few
_SCORE_DIGITS = 3
_KNOWN, _HIGH = 0, 1
_STYLES = {_KNOWN: Style(COLOURS[0], "circle"), _HIGH: Style(COLOURS[1], "circle")}


class PositivesView(View[Positives]):
    card_words = "its rank, its score and the known positives among its neighbours"

    @cached_property
    def _output(self) -> dict[str, np.ndarray]:
        """The columns of the output table."""
        known = np.flatnonzero(self.trained.is_given)
        given = Given(known, np.zeros(len(known), int), self.names)
        return self.target.output_columns(self.trained.probabilities, given, Columns())

    @cached_property
    def _ranks(self) -> np.ndarray:
        """0 for a known positive."""
        return np.asarray(np.ma.filled(self._output["rank"], 0))

    @property
    def _ranked(self) -> int:
        return int(self._ranks.max())

    def colouring(self) -> Colouring:
        top = self.target.top or int(np.clip(_MOST_TOP_SHARE * self._ranked, 1, _TOP))
        groups = np.select([self.trained.is_given, self._ranks <= top], [_KNOWN, _HIGH], -1)
        return Colouring(
            groups,
            names=["known positives", f"the top {min(top, self._ranked):,}"],
            order=np.array(list(_STYLES)),
            styles=_STYLES,
            meaning="whether a node is known or ranks high",
            noun="group",
            others="the rest",
            least=_LEAST_ON_THE_MAP,
        )

    def node_facts(self, rows: np.ndarray) -> dict[str, Any]:
        return {
            "rank": self._ranks[rows].tolist(),
            "score": in_words(self._output["score"][rows], _SCORE_DIGITS),
            "ranked": self._ranked,
        }

    def charts(self, evidence: Evidence, colouring: Colouring) -> list[Chart]:
        figures = self.target.metrics(
            evidence.probabilities, evidence.labels.values, predicted_count=self._ranked
        )
        note = (
            f"{evidence.source} The share of them that came back within each rank, with its 90% "
            "interval. The dotted line is guessing."
        )
        return [Chart("recall", "Recall by rank", note, {"points": figures["by_rank"]})]

    def leaders(self) -> list[Leader]:
        rows = np.flatnonzero((self._ranks > 0) & (self._ranks <= _TOP))
        rows = rows[np.argsort(self._ranks[rows])]
        scores, around = self.node_facts(rows)["score"], neighbour_facts(self.trained, rows)
        return list(map(Leader, rows.tolist(), scores, around["labelled"], around["degree"]))
