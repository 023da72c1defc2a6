"""What a run read, assumed and did, as data. `wording` puts it in words."""

from typing import Any, NamedTuple

import numpy as np

from nodelabel.core.targets import Multiclass, Positives, Target
from nodelabel.engines import create_engine
from nodelabel.models.base import Model
from nodelabel.models.fit import Fit
from nodelabel.support.stopwatch import Stopwatch
from nodelabel.tables.reader import Input
from nodelabel.trust.estimate import assess, estimate
from nodelabel.workflows import wording
from nodelabel.workflows.text_table import TextTable


class Counts(NamedTuple):
    names: list[str]  # of the classes
    known: np.ndarray  # each class's nodes
    predicted: np.ndarray
    nodes: int
    labelled: int
    edges: int


def summarise(
    method: str,
    model: Model,
    columns: list[dict[str, Any]],
    data: Input,
    tally: tuple[np.ndarray, np.ndarray],
    notes: list[str],
    clock: Stopwatch,
) -> "Summary":
    """Of a run on one machine. `tally` has each class's known and predicted nodes."""
    known = data.labels
    counts = Counts(known.names, *tally, data.size, labelled=len(known.rows), edges=data.edges)
    summary = Summary.of(method, model, columns, counts, data.facts, notes, clock)
    summary.update(task=known.task, engine=model.engine, device=create_engine(model.engine).device)
    return summary


def _nothing_to_predict(names: list[str], known: list[int]) -> str:
    note = "Every node already has a label, so nothing was left to predict."
    if known and max(known) > sum(known) / 2:
        label = names[known.index(max(known))]
        note += f" Most have {label!r}; if that means unknown, pass --unknown={label!r}."
    return note


class Summary(dict[str, Any]):
    """A dictionary that is ready for JSON, and prints as words."""

    @classmethod
    def of(
        cls,
        method: str,
        model: Model,
        columns: list[dict[str, Any]],
        counts: Counts,
        facts: dict[str, Any],
        notes: list[str],
        clock: Stopwatch,
    ) -> "Summary":
        known, predicted = counts.known.tolist(), counts.predicted.tolist()
        classes: list[dict[str, Any]] = [
            {"label": name, "known": given, "predicted": guessed}
            for name, given, guessed in zip(counts.names, known, predicted, strict=True)
        ]
        if counts.labelled == counts.nodes:
            notes.append(_nothing_to_predict(counts.names, known))
        return cls(
            task=Multiclass.task,
            nodes=counts.nodes,
            edges=counts.edges,
            known=counts.labelled,
            predicted=counts.nodes - counts.labelled,
            method=method,
            settings=model.settings | {"random_state": model.seed_},
            labels_fitted=model.n_fitted_,
            iterations=model.n_iter_,
            read=facts,
            columns=columns,
            classes=sorted(classes, key=lambda row: (-row["known"], row["label"])),
            notes=notes,
            seconds=clock.seconds,
        )

    def add_trust(self, fit: Fit, names: list[str], target: Target) -> None:
        """Add what held-out labels told of the model, if it decides as the target does."""
        held = fit.held_out and fit.held_out.under(target)
        as_found = assess(held) if held else None
        expected = estimate(held) if held else None
        self.update(
            estimate=expected,
            estimate_withheld=held.match.mismatch if held else None,
            held_out=as_found,
            metric=held and target.merit_name(held.labels.values),
            candidates=fit.candidates,
            graph_effect=fit.graph_effect,
        )
        self["notes"] += fit.notes
        if isinstance(target, Positives):  # the other nodes were fitted too, but are no labels
            self["labels_fitted"] = self["known"]
        if as_found and "classes" in as_found:
            # Each class's figures move to its own row: the estimated ones, where there are any.
            figures = as_found.pop("classes")
            if expected:
                figures = expected.pop("classes")
            by_name = dict(zip(names, figures, strict=True))
            for row in self["classes"]:
                row.update(by_name[row["label"]])

    def __str__(self) -> str:
        return wording.in_words(self)

    # The report takes its words from these, as its folder cannot import this one.

    def answer(self) -> list[str]:
        return wording.answer(self)

    def graph_verdict(self) -> list[str]:
        return wording.graph_verdict(self)

    def input_lines(self) -> list[str]:
        return wording.input_lines(self)

    def candidate_table(self) -> TextTable:
        return wording.candidate_table(self)

    def class_table(self) -> TextTable:
        return wording.class_table(self)
