"""The report on one fit, for `classify`."""

from pathlib import Path

import numpy as np

from nodelabel.core.targets import Target
from nodelabel.report.page import Evidence, Page
from nodelabel.report.scene import Scene
from nodelabel.report.snapshots import Recorder
from nodelabel.support.files import write_bytes
from nodelabel.tables.reader import Input
from nodelabel.trust.trained import Trained
from nodelabel.workflows.summary import Summary
from nodelabel.workflows.verdicts import METRIC_WORDS


def write_report(
    path: Path,
    trained: Trained,
    target: Target,
    recorder: Recorder,
    data: Input,
    summary: Summary,
    command: str,
) -> None:
    scene = Scene.of(
        tracks=[recorder.track(trained.fit)],
        trained=trained,
        pool=recorder.pool,
        classes=trained.given_or_predicted,
        meaning="given or predicted label",
        names=data.labels.names,
    )
    page = Page(
        summary.answer(), summary, scene, trained, data.ids, _evidence(trained, target), command
    )
    write_bytes(path, page.render().encode())


def _evidence(trained: Trained, target: Target) -> Evidence:
    if not (held := trained.fit.held_out):
        return Evidence(None, np.empty(0), "", "")
    source = f"On {held.labels.size:,} labels, each hidden in turn."
    if trained.fit.stages:
        measure = METRIC_WORDS[target.merit_name(held.labels.values)].capitalize()
        curve = f"{measure} as models join the blend, the weightiest first. {source}"
    else:
        first_fold = int((held.folds.numbers == 0).sum())
        curve = (
            f"Accuracy on {first_fold:,} hidden labels, with the other "
            f"{trained.labels.size - first_fold:,} fitted."
        )
    return Evidence(held.under(target).labels, held.probabilities, source, curve)
