"""The outcome of a run: a label for every node, and what to do with it."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nodelabel.files import check_outputs
from nodelabel.summary import Summary
from nodelabel.tables.reader import Input
from nodelabel.tables.writer import check_format, write_table

if TYPE_CHECKING:
    from nodelabel.labeller import Labeller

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
    labeller : Labeller
        The trained model, whose `apply` labels other tables.
    """

    def __init__(
        self, labeller: "Labeller", data: Input, scores: np.ndarray, summary: Summary,
        probabilities: bool, inputs: list[Any],
    ) -> None:  # fmt: skip
        self.labeller, self.summary = labeller, summary
        self._ids, self._known, self._scores = data.ids, data.labels, scores
        self._probabilities, self._inputs = probabilities, inputs

    @cached_property
    def table(self) -> pd.DataFrame:
        known, scores, classes = self._known, self._scores, self.labeller.classes
        codes, given = scores.argmax(1), np.zeros(len(scores), bool)
        confidence = scores[np.arange(len(scores)), codes].astype(np.float64).round(_DECIMALS)
        codes[known.rows], confidence[known.rows], given[known.rows] = known.codes, 1, True
        columns = {
            "id": self._ids,
            "label": np.array(known.names, object)[codes],
            "confidence": confidence,
            "known": given,
        }
        if self._probabilities:
            for name, code in sorted((name, code) for code, name in enumerate(classes)):
                exact = np.where(given, codes == code, scores[:, code])
                columns[f"p_{name}"] = exact.astype(np.float64).round(6)
        return pd.DataFrame(columns)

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
