"""What a run read, assumed and did: as data, and in plain words."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from nodelabel.engines import create_engine
from nodelabel.models.base import Model
from nodelabel.models.fit import Fit
from nodelabel.models.registry import METHODS
from nodelabel.support.stopwatch import Stopwatch
from nodelabel.tables.reader import Input
from nodelabel.tables.table import shortlist
from nodelabel.trust.estimate import assess, estimate

_MOST_CLASSES_SHOWN = 20


class Counts(NamedTuple):
    names: list[str]  # of the classes
    known: np.ndarray  # each class's nodes
    predicted: np.ndarray
    edges: int


def summarise(
    method: str,
    model: Model,
    columns: list[dict[str, Any]],
    data: Input,
    probabilities: np.ndarray,
    notes: list[str],
    clock: Stopwatch,
) -> "Summary":
    """Of a run on one machine."""
    known, names = data.labels, data.labels.names
    predicted = np.delete(probabilities.argmax(1), known.rows)
    counts = Counts(
        names=names,
        known=np.bincount(known.codes, minlength=len(names)),
        predicted=np.bincount(predicted, minlength=len(names)),
        edges=int(data.graph.adjacency.nnz),
    )
    summary = Summary.of(method, model, columns, counts, data.facts, notes, clock)
    summary.update(engine=model.engine, device=create_engine(model.engine).device)
    return summary


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def span(ends: list[float] | None) -> str:
    return "-" if ends is None else f"{100 * ends[0]:.1f} to {ends[1]:.1%}"


def _printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return text if text.isprintable() else repr(text)


def aligned(header: list[str], rows: list[list[str]]) -> list[str]:
    """An indented table, with its first column to the left and the others to the right."""
    cells = [header, *([_printable(cell)[:40] for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  " + "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    ]


def _nothing_to_predict(names: list[str], known: list[int]) -> str:
    note = "Every node already has a label, so nothing was left to predict."
    if max(known) > sum(known) / 2:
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
        if not sum(predicted):
            notes.append(_nothing_to_predict(counts.names, known))
        return cls(
            nodes=sum(known) + sum(predicted),
            edges=counts.edges,
            known=sum(known),
            predicted=sum(predicted),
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

    def add_trust(self, fit: Fit, names: list[str]) -> None:
        """Add what held-out labels told of the model."""
        held = fit.held_out
        as_found, expected = held and assess(held), held and estimate(held)
        self.update(
            estimate=expected,
            estimate_withheld=held and held.match.mismatch,
            held_out=as_found,
            candidates=fit.candidates,
            graph_effect=fit.graph_effect,
        )
        self["notes"] += fit.notes
        if as_found:
            figures = as_found.pop("classes")
            figures = expected.pop("classes") if expected else figures
            by_name = dict(zip(names, figures, strict=True))
            for row in self["classes"]:
                row.update(by_name[row["label"]])

    def __str__(self) -> str:
        parts = self.answer, self._input, self._candidates, self._classes, self._notes, self._time
        return "\n\n".join("\n".join(lines) for part in parts if (lines := part()))

    def answer(self) -> list[str]:
        method = METHODS[self["method"]].in_words
        lines = [
            f"Labelled {self['predicted']:,} of {self['nodes']:,} nodes with {method}, "
            f"fitted on {self['labels_fitted']:,} labels."
        ]
        return lines + self._accuracy() + self.graph_verdict()

    def _accuracy(self) -> list[str]:
        if not (held := self.get("held_out")):
            return []
        expected, count = self["estimate"], f"{held['labels_hidden']:,}"
        as_found = (
            f"Held-out accuracy, on the {count} labels hidden in turn: {held['accuracy']:.1%}."
        )
        if not expected:
            return [
                f"Accuracy cannot be estimated: {self['estimate_withheld']}.",
                "Their confidence may be too high as well. To mend both, label some nodes picked "
                "at random.",
                f"{as_found} This, and all figures below, hold for the labelled nodes only.",
            ]
        lines = [
            f"Estimated accuracy: {expected['accuracy']:.1%} (90% interval "
            f"{span(expected['interval'])}), from {count} labels hidden in turn.",
            f"Macro-F1 is {expected['macro_f1']:.1%}. Always guessing the commonest class would "
            f"score {expected['commonest_class']:.1%}.",
        ]
        if causes := expected["corrected_for"]:
            lines.append(
                f"The labelled nodes differ from the rest, so the estimate is corrected for: "
                f"{', '.join(causes)}. {as_found}"
            )
        elif self["predicted"]:
            lines.append("The labelled nodes resemble the rest in all that was measured.")
        return lines

    def graph_verdict(self) -> list[str]:
        if not (effect := self.get("graph_effect")):
            return []
        verdict = "helped" if effect["helped"] else "did not clearly help"
        return [f"The graph {verdict}: without it, accuracy is {effect['without']:.1%}."]

    def candidate_table(self) -> tuple[list[str], list[list[str]]]:
        rows = [
            [it["name"], "skipped", "", ""]
            if it["seconds"] is None
            else [it["name"], share(it["accuracy"]), share(it["weight"]), f"{it['seconds']:.1f}"]
            for it in self.get("candidates") or ()
        ]
        header = ["", "accuracy", "weight", "seconds"]
        if all(row[2] == "-" for row in rows):  # methods that were compared, and not blended
            return header[:2] + header[3:], [row[:2] + row[3:] for row in rows]
        return header, rows

    def _candidates(self) -> list[str]:
        header, rows = self.candidate_table()
        return ["Candidates, on hidden labels", *aligned(header, rows)] if rows else []

    def _input(self) -> list[str]:
        return ["Read", *(f"  {line}" for line in self.input_lines())]

    def input_lines(self) -> list[str]:
        nodes, edges = self["read"]["nodes"], self["read"]["edges"]
        lines = [f"{nodes['name']}: {nodes['rows']:,} nodes"]
        if nodes["id"] is not None:
            lines[-1] += f", with ids in {nodes['id']!r}"
        if nodes["label"] is not None:
            lines[-1] += f"; {self['known']:,} labels in {nodes['label']!r}"
        if edges:
            weights = "" if edges["weight"] is None else f", weighted by {edges['weight']!r}"
            lines.append(
                f"{edges['name']}: {edges['rows']:,} edges from {edges['source']!r} to "
                f"{edges['target']!r}{weights}"
            )
        by_role = defaultdict(list)
        for column in self["columns"]:
            by_role[column["role"]].append(column)
        for role, columns in by_role.items():
            names, count = (
                shortlist((it["name"] for it in columns), 8),
                sum(it["features"] for it in columns),
            )
            lines.append(
                f"{role}: {names}" + (f" ({count:,} features)" if count > len(columns) else "")
            )
        return lines

    def class_table(self) -> tuple[list[str], list[list[str]]]:
        header, rows = ["", "known", "predicted"], []
        for it in self["classes"]:
            rows.append([it["label"], f"{it['known']:,}", f"{it['predicted']:,}"])
            if "recall" in it:
                rows[-1] += [
                    share(it["recall"]),
                    span(it["recall_interval"]),
                    share(it["precision"]),
                ]
        return header + ["recall", "90% interval", "precision"] * bool(self.get("held_out")), rows

    def _classes(self) -> list[str]:
        header, rows = self.class_table()
        if (left_out := len(rows) - _MOST_CLASSES_SHOWN) <= 0:
            return ["Classes", *aligned(header, rows)]
        half = _MOST_CLASSES_SHOWN // 2  # the commonest and the rarest
        lines = aligned(header, rows[:half] + rows[-half:])
        lines.insert(half + 1, f"  ({left_out:,} more, which --json lists)")
        return ["Classes", *lines]

    def _notes(self) -> list[str]:
        return ["Notes", *(f"  {note}" for note in self["notes"])] if self["notes"] else []

    def _time(self) -> list[str]:
        stages = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in self["seconds"].items())
        where = f"with {self['engine']} on {self['device']}"
        return [f"Time {sum(self['seconds'].values()):.2f} s {where}: {stages}"]
