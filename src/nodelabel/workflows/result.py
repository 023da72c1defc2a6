"""The outcome of a run: a label for every node, and what to do with it."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nodelabel.core.coverage import coverage_notes, plausible, plausible_from
from nodelabel.errors import InputError
from nodelabel.support.files import check_outputs
from nodelabel.tables.labels import KnownLabels
from nodelabel.tables.reader import Input
from nodelabel.tables.writer import check_format, write_table
from nodelabel.trust.review import Run, review_table
from nodelabel.workflows.summary import Summary

if TYPE_CHECKING:
    from nodelabel.workflows.labeller import Labeller

_DECIMALS = 4


def check_table_paths(paths: Iterable[Any], rows: int = 0) -> None:
    for path in filter(None, paths):
        check_format(Path(path), rows)


class Result:
    """
    Attributes
    ----------
    table : pandas.DataFrame
        `id`, `label`, `confidence` and `known`, one row a node, in the node table's order.
    summary : dict
        What was read and done. Printing it gives the same in words.
    review : pandas.DataFrame
        Labels to check and nodes to label, with reasons. It is computed on first use.
    labeller : Labeller
        The trained model, whose `apply` labels other tables.
    """

    def __init__(
        self,
        labeller: "Labeller",
        data: Input,
        scores: np.ndarray,
        summary: Summary,
        probabilities: bool,
        coverage: float | None,
        conformity: np.ndarray,
        inputs: list[Any],
        run: Run | None = None,
    ) -> None:
        self.labeller, self.summary = labeller, summary
        self._ids, self._known, self._scores = data.ids, data.labels, scores
        self._probabilities, self._inputs, self._run = probabilities, inputs, run
        self._threshold = None if coverage is None else plausible_from(conformity, coverage)
        summary["notes"] += coverage_notes(conformity, coverage)

    @cached_property
    def table(self) -> pd.DataFrame:
        return label_table(
            self._ids,
            self._known,
            self._scores,
            self.labeller.classes,
            self._threshold,
            self._probabilities,
        )

    @cached_property
    def review(self) -> pd.DataFrame:
        """The known labels most likely to be wrong, and the nodes most worth labelling next."""
        if self._run is None:
            raise InputError(
                "A review needs hidden labels, so it comes from classify and not apply."
            )
        return review_table(self._run, self._ids, self.labeller.classes)

    def write(self, path: Any) -> None:
        """Write `table` as CSV, TSV, Parquet or xlsx, by the extension."""
        check_outputs([path], self._inputs)
        write_table(self.table, Path(path))

    def save(self, path: Any) -> None:
        """Store the model, for `nodelabel.load` and ``nodelabel apply``."""
        check_outputs([path], self._inputs)
        self.labeller.save(path)

    def __repr__(self) -> str:
        return str(self.summary)


def label_table(
    ids: np.ndarray,
    known: KnownLabels,
    scores: np.ndarray,
    classes: list[str],
    threshold: float | None,
    probabilities: bool,
) -> pd.DataFrame:
    codes, given = scores.argmax(1), np.zeros(len(scores), bool)
    confidence = scores[np.arange(len(scores)), codes].astype(np.float64).round(_DECIMALS)
    codes[known.rows], confidence[known.rows], given[known.rows] = known.codes, 1, True
    columns = {
        "id": ids,
        "label": np.array(known.names, object)[codes],
        "confidence": confidence,
        "known": given,
    }
    if threshold is not None:
        columns["plausible"] = np.where(
            given, columns["label"], _plausible(scores, classes, threshold)
        )
    if probabilities:
        for name, code in sorted((name, code) for code, name in enumerate(classes)):
            exact = np.where(given, codes == code, scores[:, code])
            columns[f"p_{name}"] = exact.astype(np.float64).round(6)
    return pd.DataFrame(columns)


def _plausible(scores: np.ndarray, classes: list[str], threshold: float) -> np.ndarray:
    """Each node's plausible labels as text, the likeliest first."""
    rows, codes = np.nonzero(plausible(scores, threshold))
    codes = codes[np.lexsort((-scores[rows, codes], rows))]
    names = np.array(classes, object)
    firsts = np.diff(rows, prepend=-1) > 0
    pieces = np.where(firsts, names[codes], (" | " + names)[codes])
    return np.asarray(np.add.reduceat(pieces, np.flatnonzero(firsts)))
