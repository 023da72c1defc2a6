"""The report's parts for a number."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from nodelabel.core.metrics import wilson_interval
from nodelabel.core.targets import Regression
from nodelabel.report.colouring import Colouring, Style
from nodelabel.report.numbers import in_words, round_ticks
from nodelabel.report.views.base import Chart, Evidence, View

_VIRIDIS = ("#440154", "#3B528B", "#21918C", "#5EC962", "#E3D42B")  # ordered by lightness
_MOST_POINTS = 2000  # of predicted against true; more would only cover each other
_DIGITS = 3  # significant ones, beyond those that most labels share
_MARGIN = 0.05  # of an axis, at each end


class RegressionView(View[Regression]):
    card_words = "its prediction, its interval and its labelled neighbours' numbers"

    def colouring(self) -> Colouring:
        labels = self.trained.labels
        numbers = self.target.decode(self.trained.probabilities)
        numbers[labels.nodes] = labels.values
        ranges, names = self._ranges(numbers)
        shades = np.linspace(0, len(_VIRIDIS) - 1, len(names)).round().astype(int)
        styles = {code: Style(_VIRIDIS[shade], "circle") for code, shade in enumerate(shades)}
        meaning = "given or predicted number"
        return Colouring(ranges, names, np.arange(len(names)), styles, meaning, "range")

    def node_facts(self, rows: np.ndarray) -> dict[str, Any]:
        trained = self.trained
        probabilities, is_given = trained.probabilities[rows], trained.is_given[rows]
        given = np.where(is_given, trained.labels.values[trained.label_rows[rows]], np.nan)
        # An interval holds only for a node whose number the fit did not see.
        low, high = np.where(is_given, np.nan, self.target.ends(probabilities))
        numbers = {
            "given": given,
            "predicted": self.target.decode(probabilities),
            "low": low,
            "high": high,
        }
        facts = {name: self._in_words(column) for name, column in numbers.items()}
        return {**facts, "coverage": self._coverage_in_words}

    def charts(self, evidence: Evidence, colouring: Colouring) -> list[Chart]:
        truth, predicted = evidence.labels.values, self.target.decode(evidence.probabilities)
        low, high = self.target.ends(evidence.probabilities)
        missed = (truth < low) | (truth > high)
        charts = [self._scatter(evidence, predicted, missed)]
        return charts if np.isnan(low).any() else [*charts, self._intervals(predicted, missed)]

    @cached_property
    def _digits(self) -> int:
        """More for numbers such as years, which differ little for their size."""
        values = self.trained.labels.values
        sharing = abs(np.median(values)) / (values.std() or 1)
        return _DIGITS + int(math.log10(max(sharing, 1)))

    @property
    def _coverage_in_words(self) -> str:
        return f"{100 * self.target.coverage:g}%"

    def _in_words(self, numbers: np.ndarray) -> list[str]:
        return in_words(numbers, self._digits)

    def _ranges(self, numbers: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Which of a few equally full ranges each is in, and the ranges' ends in words."""
        ranges, names = self.target.strata(numbers), []
        for code in range(ranges.max() + 1):
            least, most = self._in_words(np.quantile(numbers[ranges == code], [0, 1]))
            names.append(least if least == most else f"{least} to {most}")
        return ranges, names

    def _scatter(self, evidence: Evidence, predicted: np.ndarray, missed: np.ndarray) -> Chart:
        labels, scale = evidence.labels, self.target.scale
        some = np.argsort(self.trained.nodes.keys[labels.nodes], kind="stable")[:_MOST_POINTS]
        numbers = np.array([labels.values[some], predicted[some]])
        places = scale.standard(numbers) if scale.knee else numbers
        margin = _MARGIN * (np.ptp(places) or 1)
        data = {
            "places": places.tolist(),
            "numbers": list(map(self._in_words, numbers)),
            "missed": missed[some].tolist(),
            "axis": {"range": [places.min() - margin, places.max() + margin]},
        }
        note = f"{evidence.source} On the diagonal, a prediction is right."
        if len(some) < labels.size:
            note += f" A fixed sample of {len(some):,} is drawn."
        if missed[some].any():
            note += " A cross is a number that lay outside its interval."
        if scale.knee:  # unlike a plain logarithm, the fit's own scale takes zeros and either sign
            ticks = round_ticks(scale, places.min(), places.max())
            data["axis"] |= {
                "tickvals": scale.standard(ticks).tolist(),
                "ticktext": self._in_words(ticks),
            }
            note += " The axes are logarithmic, like the scale of the fit."
        return Chart("scatter", "Predicted against true", note, data)

    def _intervals(self, predicted: np.ndarray, missed: np.ndarray) -> Chart:
        ranges, names = self._ranges(predicted)
        counts = np.bincount(ranges)
        shares = np.bincount(ranges, ~missed) / counts
        points = [
            {"name": name, "nodes": count, "held": share, "interval": wilson_interval(share, count)}
            for name, count, share in zip(names, counts.tolist(), shares.tolist(), strict=True)
        ]
        note = (
            f"The intervals held {1 - missed.mean():.1%} of the hidden numbers, from which their "
            f"widths were set. The dotted line is the {self._coverage_in_words} asked for, and a "
            "bar shows how far chance may move a share."
        )
        data = {"points": points, "asked": self.target.coverage}
        return Chart("intervals", "How often the intervals held", note, data)
