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
from nodelabel.core.labels import Labels
from nodelabel.report.payload import chart_data, node_facts, searchable
from nodelabel.report.scene import Scene
from nodelabel.trust.review import review_table
from nodelabel.trust.trained import Trained

_REVIEW_ROWS = 25  # of each action: about a screenful, as --review has them all
_COMPRESSION = 5  # a middle level of gzip, between time and size


class Evidence(NamedTuple):
    """Predictions for labels that the fit did not see."""

    labels: Labels | None
    probabilities: np.ndarray
    source: str  # which labels they are, in words
    curve_source: str


class Page(NamedTuple):
    answer: list[str]  # the lines that it leads with
    summary: Any  # the run's, whose tables and notes the template shows
    scene: Scene
    trained: Trained
    ids: np.ndarray
    evidence: Evidence
    command: str  # which repeats the run

    def render(self) -> str:
        trained, ids, scene, evidence = self.trained, self.ids, self.scene, self.evidence
        review = review_table(trained, ids, thorough=False)
        review = review.groupby("action").head(_REVIEW_ROWS)
        reviewed = pd.Index(ids).get_indexer(review["id"])
        rows = searchable(trained, ids, needed=np.union1d(scene.rows, reviewed).astype(int))
        data = chart_data(scene, rows, evidence.labels, evidence.probabilities)
        data["nodes"] = node_facts(trained, ids, rows)
        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        return environment.from_string(_part("html")).render(
            answer=self.answer,
            summary=self.summary,
            scene=scene,
            evidence=evidence,
            command=self.command,
            review={action: some.to_dict("records") for action, some in review.groupby("action")},
            ranks="ranking" in data,
            searchable=len(rows),
            version=__version__,
            css=_part("css"),
            script=_part("js"),
            plotly=get_plotlyjs(),
            data=_packed(data),
        )


def _packed(data: dict[str, Any]) -> str:
    """Compressed JSON. As base64, users' text cannot end the script that holds it."""
    text = json.dumps(data, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), _COMPRESSION, mtime=0)).decode()


def _part(suffix: str) -> str:
    return files(__package__).joinpath(f"page.{suffix}").read_text("utf-8")
