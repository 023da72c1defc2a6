"""The report on one fit, for `classify`."""

from pathlib import Path

import numpy as np

from nodelabel.auto.model import AutoModel
from nodelabel.report.page import Evidence, render
from nodelabel.report.scene import Scene
from nodelabel.report.snapshots import Recorder
from nodelabel.support.files import write_bytes
from nodelabel.tables.reader import Input
from nodelabel.trust.review import Run, review_table
from nodelabel.workflows.summary import Summary


def write_report(
    path: Path,
    run: Run,
    recorder: Recorder,
    data: Input,
    summary: Summary,
    command: str,
) -> None:
    model, nodes, labels, held = run
    classes, meaning = model.label_distributions_.argmax(1), "given or predicted label"
    classes[labels.nodes] = labels.codes
    scene = Scene.of(
        [recorder.track()],
        nodes,
        labels,
        recorder.pool,
        classes,
        meaning,
        data.labels.names,
        model.seed_,
    )
    evidence = Evidence(None, np.empty(0), "", "")
    if held:
        source = f"On {len(held.labels.nodes):,} labels, each hidden in turn."
        hidden = int((held.folds.numbers == 0).sum())
        curve = (
            f"Accuracy on {hidden:,} hidden labels, with the other "
            f"{len(labels.nodes) - hidden:,} fitted."
        )
        if isinstance(model, AutoModel):
            curve = f"Accuracy as models join the blend, the weightiest first. {source}"
        evidence = Evidence(held.labels, held.probabilities, source, curve)
    review = review_table(run, data.ids, data.labels.names, thorough=False)
    write_bytes(
        path,
        render(summary.answer(), summary, scene, run, data.ids, review, evidence, command).encode(),
    )
