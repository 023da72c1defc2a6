"""The outcome of a run: a label for every node, and what to do with it."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from nodelabel.core import targets
from nodelabel.core.assurance import Assurance
from nodelabel.core.coverage import coverage_notes
from nodelabel.core.targets import Columns, Target
from nodelabel.errors import InputError
from nodelabel.support.files import check_outputs
from nodelabel.tables.reader import Given, Input
from nodelabel.tables.writer import check_format, write_table
from nodelabel.trust.review import review_table
from nodelabel.trust.trained import Trained
from nodelabel.workflows.saved_model import SavedModel
from nodelabel.workflows.summary import Summary

Saved = TypeVar("Saved", bound=SavedModel)


def output_columns(
    probabilities: bool, coverage: float | None, assurance: Assurance, width: int, notes: list[str]
) -> Columns:
    """The optional columns that these options ask for. Adds a note if no coverage is promised."""
    notes += coverage_notes(assurance.conformity, coverage)
    return Columns(
        probabilities, None if coverage is None else assurance.thresholds(coverage, width)
    )


class Answer(NamedTuple):
    """All that the output table is made from."""

    target: Target
    probabilities: np.ndarray
    given: targets.Given
    columns: Columns

    @classmethod
    def of(
        cls,
        saved: SavedModel,
        data: Input,
        probabilities: np.ndarray,
        assurance: Assurance,
        columns: Columns,
        notes: list[str],
    ) -> "Answer":
        known, balanced = data.labels, bool(saved.model.class_weight)
        predicted = (
            np.delete(probabilities, known.rows, 0) if len(saved.classes) == 2 else probabilities
        )
        target = saved.decision.target(saved.classes, predicted, assurance, balanced, notes)
        return cls(
            target, probabilities, targets.Given(known.rows, known.values, known.names), columns
        )

    @property
    def values(self) -> np.ndarray:
        return self.target.decided(self.probabilities, self.given)


def check_table_paths(paths: Iterable[Any], rows: int = 0) -> None:
    for path in filter(None, paths):
        check_format(Path(path), rows)


class Result(Generic[Saved]):
    """
    Attributes
    ----------
    table : pandas.DataFrame
        `id`, `label`, `confidence` and `known`, one row a node, in the node table's order. With
        two classes, also `score` and `rank`.
    summary : dict
        What was read and done. Printing it gives the same in words.
    review : pandas.DataFrame
        Labels to check and nodes to label, with reasons. It is computed on first use.
    labeller : Labeller
        The trained model, whose `apply` labels other tables.
    """

    def __init__(
        self,
        labeller: Saved,
        ids: np.ndarray,
        answer: Answer,
        summary: Summary,
        inputs: Given,
        trained: Trained | None = None,
    ) -> None:
        self.labeller, self.summary = labeller, summary
        self._ids, self._answer = ids, answer
        self._inputs, self._trained = inputs, trained

    @cached_property
    def table(self) -> pd.DataFrame:
        target, probabilities, given, columns = self._answer
        table: dict[str, Any] = {"id": self._ids}
        for name, column in target.output_columns(probabilities, given, columns).items():
            table[name] = column
            if isinstance(column, np.ma.MaskedArray):
                table[name] = pd.arrays.IntegerArray(column.data, np.ma.getmaskarray(column))
        return pd.DataFrame(table)

    @cached_property
    def review(self) -> pd.DataFrame:
        """The known labels most likely to be wrong, and the nodes most worth labelling next."""
        if self._trained is None:
            raise InputError(
                "A review needs hidden labels, so it comes from classify and not apply."
            )
        return review_table(self._trained, self._ids, self.labeller.classes)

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
