"""Assembles the report: one HTML file that needs no network."""

import base64
import gzip
import json
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined
from plotly.offline import get_plotlyjs

from nodelabel import __version__
from nodelabel.report.colouring import COLOURS, OTHER
from nodelabel.report.scene import Scene
from nodelabel.report.search import neighbour_facts, searchable, thousandths
from nodelabel.report.snapshots import Track
from nodelabel.report.views import Evidence, View
from nodelabel.trust.review import review_table

_REVIEW_ROWS = 25  # of each action: about a screenful, as --review has them all
_COMPRESSION = 5  # a middle level of gzip, between time and size


class Page(NamedTuple):
    answer: list[str]  # the lines that it leads with
    summary: Any  # the run's, whose tables and notes the template shows
    scene: Scene
    view: View[Any]
    ids: np.ndarray
    evidence: Evidence | None
    command: str  # which repeats the run

    def render(self) -> str:
        view, ids, scene, evidence = self.view, self.ids, self.scene, self.evidence
        review = review_table(view.trained, ids, thorough=False)
        review = review.groupby("action").head(_REVIEW_ROWS)
        leaders = view.leaders()
        listed = [*pd.Index(ids).get_indexer(review["id"]), *(leader.node for leader in leaders)]
        rows = searchable(view.trained, ids, needed=np.union1d(scene.rows, listed).astype(int))
        charts = view.charts(evidence, scene.colouring) if evidence else []
        data = {
            "task": view.target.task,
            "charts": {chart.id: chart.data for chart in charts},
            "nodes": self._node_data(rows),
            **_scene_data(scene, rows),
        }
        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        return environment.from_string(_part("html")).render(
            answer=self.answer,
            summary=self.summary,
            scene=scene,
            evidence=evidence,
            command=self.command,
            review={action: some.to_dict("records") for action, some in review.groupby("action")},
            view=view,
            charts=charts,
            leaders=leaders,
            ids=ids,
            searchable=len(rows),
            version=__version__,
            css=_part("css"),
            script=_part("js"),
            plotly=get_plotlyjs(),
            data=_packed(data),
        )

    def _node_data(self, rows: np.ndarray) -> dict[str, Any]:
        trained = self.view.trained
        return {
            "ids": self.ids[rows].tolist(),
            "known": trained.is_given[rows].astype(int).tolist(),
            **neighbour_facts(trained, rows),
            **self.view.node_facts(rows),
        }


def _scene_data(scene: Scene, rows: np.ndarray) -> dict[str, Any]:
    """The script knows a node by its position in `rows`."""
    colouring = scene.colouring
    return {
        "names": colouring.names,
        "order": colouring.order.tolist(),
        "styles": colouring.styles,
        "other": OTHER,
        "others": colouring.others,
        "colours": COLOURS,
        "map": {
            "nodes": np.searchsorted(rows, scene.rows).tolist(),
            "groups": scene.groups.tolist(),
            "captioned": scene.of_scores,
        },
        "tracks": [_track_data(track) for track in scene.tracks],
    }


def _track_data(track: Track) -> dict[str, Any]:
    return {
        "name": track.name,
        "unit": track.unit,
        "captions": [track.caption(frame) for frame in range(len(track.steps))],
        "places": thousandths(track.places.transpose(0, 2, 1)),
        "curve": [list(track.curve), list(track.curve.values())],
    }


def _packed(data: dict[str, Any]) -> str:
    """Compressed JSON. As base64, users' text cannot end the script that holds it."""
    text = json.dumps(data, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), _COMPRESSION, mtime=0)).decode()


def _part(suffix: str) -> str:
    return files(__package__).joinpath(f"page.{suffix}").read_text("utf-8")
