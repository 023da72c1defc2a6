"""The outcome of a comparison, as pictures, a table and a report."""

import base64
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nodelabel.models.registry import METHODS
from nodelabel.report.scene import Scene
from nodelabel.report.views import Evidence, view_of
from nodelabel.support.files import write_bytes
from nodelabel.tables.writer import write_table
from nodelabel.trust.trained import Trained
from nodelabel.workflows.comparison.task import Task
from nodelabel.workflows.summary import Summary

FILES = ("animation.gif", "grid.png", "coordinates.csv", "report.html")
_COORDINATE_DECIMALS = 5  # on a map from -1 to 1, far finer than a pixel


@dataclass
class Comparison:
    """The outcome of `compare`. The pictures and the report are drawn on first use."""

    summary: Summary
    _scene: Scene
    _trained: Trained
    _task: Task
    _command: str

    @property
    def accuracies(self) -> dict[str, float]:
        return {row["name"]: row["accuracy"] for row in self.summary["candidates"]}

    @cached_property
    def coordinates(self) -> pd.DataFrame:
        """A row for each method, snapshot and node on the map."""
        scene = self._scene
        names = np.array([*scene.colouring.names, None], object)  # the class -1 has no name
        nodes = {
            "id": self._task.data.ids[scene.rows],
            "label": names[scene.groups],
            "known": scene.fitted,
        }
        parts = [
            pd.DataFrame(
                {"method": track.name, "step": step, **nodes, "x": places[:, 0], "y": places[:, 1]}
            )
            for track in scene.tracks
            for step, places in zip(
                track.steps, track.places.round(_COORDINATE_DECIMALS), strict=True
            )
        ]
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def grid(self) -> bytes:
        """A PNG of methods × snapshots."""
        from nodelabel.report.figures import grid

        return grid(self._scene, self._caption())

    @cached_property
    def animation(self) -> bytes:
        """A GIF."""
        from nodelabel.report.figures import animation

        return animation(self._scene, self._caption())

    @cached_property
    def report(self) -> str:
        """One HTML page."""
        from nodelabel.report.page import Page

        scored = self._task.scored
        method = METHODS[self.summary["method"]].title
        evidence = Evidence(
            labels=scored,
            probabilities=self._trained.probabilities[scored.nodes],
            source=f"{method} on the {scored.size:,} nodes scored.",
            curve_source=self._caption(),
        )
        page = Page(
            answer=self._answer(),
            summary=self.summary,
            scene=self._scene,
            view=view_of(self._trained, scored.target, self._scene.colouring.names),
            ids=self._task.data.ids,
            evidence=evidence,
            command=self._command,
        )
        return page.render()

    def write(self, folder: Any, report: Any = None) -> None:
        """Write animation.gif, grid.png, coordinates.csv and, unless told its path, report.html."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        animation, grid, coordinates, page = (Path(folder, name) for name in FILES)
        write_bytes(animation, self.animation)
        write_bytes(grid, self.grid)
        write_table(self.coordinates, coordinates)
        write_bytes(Path(report) if report else page, self.report.encode())

    def _caption(self) -> str:
        fitted, scored = len(self._task.fitted.nodes), len(self._task.scored.nodes)
        return f"Accuracy on {scored:,} nodes, with {fitted:,} labels fitted."

    def _answer(self) -> list[str]:
        scores = ", ".join(f"{name} {accuracy:.1%}" for name, accuracy in self.accuracies.items())
        title = (
            f"Labelled {self.summary['nodes']:,} nodes of "
            f"{Path(self.summary['read']['nodes']['name']).name} with {', '.join(self.accuracies)}."
        )
        accuracies = f"{self._caption().removesuffix('.')}: {scores}."
        return [title, accuracies, *self.summary.graph_verdict()]

    def __repr__(self) -> str:
        return "\n".join([*self._answer(), *self.summary["notes"]])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{escape(line)}</p>" for line in self._answer())
        picture = base64.b64encode(self.animation).decode()
        return (
            f'<div class="tex2jax_ignore">{lines}<img alt="t-SNE through training" '
            f'src="data:image/gif;base64,{picture}"></div>'
        )
