"""Assembles the report: one HTML file that needs no network."""

import base64
import gzip
import json
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined
from plotly.offline import get_plotlyjs

from nodelabel import __version__
from nodelabel.core.nodes import Labels
from nodelabel.report.payload import chart_data, node_facts, searchable
from nodelabel.report.scene import Scene
from nodelabel.trust.review import Run
from nodelabel.workflows.summary import Summary

_REVIEW_ROWS = 25


class Evidence(NamedTuple):
    """Predictions for labels that the fit did not see."""

    labels: Labels | None
    probabilities: np.ndarray
    source: str  # which labels they are, in words
    curve_source: str


def render(
    answer: list[str],
    summary: Summary,
    scene: Scene,
    run: Run,
    ids: np.ndarray,
    review: pd.DataFrame,
    evidence: Evidence,
    command: str,
) -> str:
    lists = {action: rows[:_REVIEW_ROWS] for action, rows in review.groupby("action")}
    reviewed = pd.Index(ids).get_indexer([node for rows in lists.values() for node in rows["id"]])
    rows = searchable(run, ids, np.union1d(scene.rows, reviewed).astype(int))
    data = chart_data(scene, rows, evidence.labels, evidence.probabilities)
    data["nodes"] = node_facts(run, ids, rows)
    # As base64, users' text cannot end the script that holds it.
    packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 5, mtime=0)
    parts = {
        kind: files(__package__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    }
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string(parts["html"]).render(
        answer=answer,
        summary=summary,
        scene=scene,
        evidence=evidence,
        command=command,
        review={action: rows.to_dict("records") for action, rows in lists.items()},
        searchable=len(rows),
        version=__version__,
        css=parts["css"],
        script=parts["js"],
        plotly=get_plotlyjs(),
        data=base64.b64encode(packed).decode(),
    )
