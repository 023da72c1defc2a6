"""The outcome of a run: a label for every node, and what to do with it."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from nodelabel.core import targets
from nodelabel.core.assurance import Assurance
from nodelabel.core.coverage import DEFAULT_COVERAGE, coverage_notes, interval_notes
from nodelabel.core.targets import Columns, Multiclass, Positives, Regression, Target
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


class Wanted(NamedTuple):
    """A user's options for the output."""

    probabilities: bool
    coverage: float | None

    def check(self, target: Target) -> None:
        if self.coverage is not None and not isinstance(target, Multiclass | Regression):
            raise InputError(f"--coverage is for classes and numbers, and not {target.in_words}.")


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
        wanted: Wanted,
        notes: list[str],
    ) -> "Answer":
        given, balanced = data.labels.given, bool(saved.model.class_weight)
        target, columns = saved.target.assured(assurance), Columns(wanted.probabilities)
        if isinstance(target, Multiclass):
            columns = output_columns(*wanted, assurance, target.width, notes)
            others = np.delete(probabilities, given.rows, 0) if target.width == 2 else probabilities
            target = saved.decision.target(saved.classes, others, assurance, balanced, notes)
        elif isinstance(target, Positives):
            chances = np.delete(probabilities[:, 0], given.rows)
            target = target.flagging(saved.decision.flagged(assurance, chances))
        elif isinstance(target, Regression):
            target = target.covering(wanted.coverage or DEFAULT_COVERAGE)
            notes += target.notes_on(given.values)
            notes += interval_notes(assurance.residuals_by_level, target.coverage)
        return cls(target, probabilities, given, columns)

    @property
    def tally(self) -> tuple[np.ndarray, np.ndarray]:
        return self.target.tally(self.probabilities, self.given)


def check_table_paths(paths: Iterable[Any], rows: int = 0) -> None:
    for path in filter(None, paths):
        check_format(Path(path), rows)


class Result(Generic[Saved]):
    """
    Attributes
    ----------
    table : pandas.DataFrame
        `id`, `label`, `confidence` and `known`, one row a node, in the node table's order. With
        two classes, also `score` and `rank`. A number has `low` and `high` for `confidence`, and
        positives only have `score` and `rank` for both that and `label`.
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
        return review_table(self._trained, self._ids)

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
