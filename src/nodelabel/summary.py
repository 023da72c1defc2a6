"""What a run read, assumed and did: as data, and in plain words."""

import time
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from nodelabel.tables.reader import Input
from nodelabel.tables.table import shortlist

if TYPE_CHECKING:
    from nodelabel.labeller import Labeller

_MOST_CLASSES_SHOWN = 20


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.seconds[stage], self._last = round(now - self._last, 3), now


def summarise(
    labeller: "Labeller", data: Input, scores: np.ndarray, notes: list[str], clock: Stopwatch
) -> "Summary":
    known, model = data.labels, labeller.model
    predicted = np.delete(scores.argmax(1), known.rows)
    counts = (
        np.bincount(codes, minlength=len(known.names)).tolist()
        for codes in (known.codes, predicted)
    )
    classes = [
        {"label": name, "known": given, "predicted": guessed}
        for name, given, guessed in zip(known.names, *counts, strict=True)
    ]
    if not len(predicted):
        notes.append("Every node already has a label, so nothing was left to predict.")
    return Summary(
        nodes=data.graph.size,
        edges=int(data.graph.adjacency.nnz),
        known=len(known.rows),
        predicted=len(predicted),
        method=labeller.method,
        settings=model.settings | {"random_state": model.seed_},
        labels_fitted=model.n_fitted_,
        iterations=model.n_iter_,
        read=data.facts,
        columns=labeller.encoder.describe(),
        classes=sorted(classes, key=lambda row: (-row["known"], row["label"])),
        notes=notes,
        seconds=clock.seconds,
    )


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


class Summary(dict[str, Any]):
    """A dictionary that is ready for JSON, and prints as words."""

    def __str__(self) -> str:
        sections = [self._answer(), self._input(), self._classes(), self._notes(), self._time()]
        return "\n\n".join("\n".join(lines) for lines in sections if lines)

    def _answer(self) -> list[str]:
        return [
            f"Labelled {self['predicted']:,} of {self['nodes']:,} nodes with "
            f"{self['method'].upper()}, "
            f"fitted on {self['labels_fitted']:,} labels."
        ]

    def _input(self) -> list[str]:
        nodes, edges = self["read"]["nodes"], self["read"]["edges"]
        lines = ["Read", f"  {nodes['name']}: {nodes['rows']:,} nodes, with ids in {nodes['id']!r}"]
        if nodes["label"] is not None:
            lines[-1] += f"; {self['known']:,} labels in {nodes['label']!r}"
        if edges:
            weights = "" if edges["weight"] is None else f", weighted by {edges['weight']!r}"
            lines.append(
                f"  {edges['name']}: {edges['rows']:,} edges from {edges['source']!r} to "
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
                f"  {role}: {names}" + (f" ({count:,} features)" if count > len(columns) else "")
            )
        return lines

    def _classes(self) -> list[str]:
        classes = self["classes"]
        rows = [
            [it["label"], f"{it['known']:,}", f"{it['predicted']:,}"]
            for it in classes[:_MOST_CLASSES_SHOWN]
        ]
        rest = (
            [f"  and {len(classes) - len(rows):,} more, which --json lists"]
            if len(classes) > len(rows)
            else []
        )
        return ["Classes", *aligned(["", "known", "predicted"], rows), *rest]

    def _notes(self) -> list[str]:
        return ["Notes", *(f"  {note}" for note in self["notes"])] if self["notes"] else []

    def _time(self) -> list[str]:
        stages = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in self["seconds"].items())
        return [f"Time {sum(self['seconds'].values()):.2f} s: {stages}"]
