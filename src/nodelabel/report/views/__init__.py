"""The parts of the report that depend on the kind of target."""

from typing import Any

from nodelabel.core.targets import Multiclass, Multilabel, Positives, Regression, Target
from nodelabel.report.views.base import Evidence, View
from nodelabel.report.views.multiclass import MulticlassView
from nodelabel.report.views.multilabel import MultilabelView
from nodelabel.report.views.positives import PositivesView
from nodelabel.report.views.regression import RegressionView
from nodelabel.trust.trained import Trained

__all__ = ["Evidence", "View", "view_of"]

_BY_TASK: dict[str, type[View[Any]]] = {
    Multiclass.task: MulticlassView,
    Multilabel.task: MultilabelView,
    Positives.task: PositivesView,
    Regression.task: RegressionView,
}


def view_of(trained: Trained, target: Target, names: list[str]) -> View[Any]:
    """`target` decides as the output table does, and `names` are those of its classes."""
    return _BY_TASK[target.task](trained, target, names)
