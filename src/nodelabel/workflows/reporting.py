"""The report on one fit, for `classify`."""

from pathlib import Path

from nodelabel.core.targets import Multilabel, Positives, Regression, Target
from nodelabel.report.page import Page
from nodelabel.report.scene import Scene
from nodelabel.report.snapshots import Recorder
from nodelabel.report.views import Evidence, view_of
from nodelabel.support.files import write_bytes
from nodelabel.tables.reader import Input
from nodelabel.trust.trained import Trained
from nodelabel.workflows.summary import Summary
from nodelabel.workflows.verdicts import METRIC_WORDS

_HIDDEN = {Multilabel.task: "labelled nodes", Positives.task: "known positives"}  # or else "labels"


def write_report(
    path: Path,
    trained: Trained,
    target: Target,
    recorder: Recorder,
    data: Input,
    summary: Summary,
    command: str,
) -> None:
    view, track = view_of(trained, target, data.labels.names), recorder.track(trained.fit)
    scene = Scene.of([track], trained, recorder.pool.rows, view.colouring())
    evidence = _evidence(trained, target, has_curve=target.exclusive or len(track.curve) > 1)
    page = Page(summary.answer(), summary, scene, view, data.ids, evidence, command)
    write_bytes(path, page.render().encode())


def _evidence(trained: Trained, target: Target, has_curve: bool) -> Evidence | None:
    if not (held := trained.fit.held_out):
        return None
    hidden = _HIDDEN.get(target.task, "labels")
    source = f"On {held.labels.given:,} {hidden}, each hidden in turn."
    if not has_curve:
        return Evidence(held.labels, held.probabilities, source, "")
    measure = METRIC_WORDS[target.merit_name(held.labels.values)]
    if trained.fit.stages:
        curve = f"{measure} as models join the blend, the weightiest first. {source}"
    else:
        first_fold = trained.labels.subset(held.folds.numbers == 0).given
        curve = (
            f"{'accuracy' if target.exclusive else measure} on {first_fold:,} hidden {hidden}, "
            f"with the other {trained.labels.given - first_fold:,} fitted."
        )
    if isinstance(target, Regression) and target.scale.knee:
        curve += " It is on the logarithmic scale of the fit."
    return Evidence(held.labels, held.probabilities, source, curve[0].upper() + curve[1:])
