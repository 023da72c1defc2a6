"""The models as scikit-learn estimators.

The protocol is added here, and not in the models, because importing scikit-learn takes longer than
most runs of the command line.
"""

from typing import Any

from nodelabel.auto.model import AutoModel
from nodelabel.core.targets import Multiclass
from nodelabel.errors import InputError
from nodelabel.estimators.base import CROSS_VALIDATION, Estimator
from nodelabel.models.fit import Fit
from nodelabel.models.gcn import GCNModel, MLPModel
from nodelabel.models.linear import LinearModel
from nodelabel.models.ogc.model import OGCModel
from nodelabel.models.propagation import PropagationModel
from nodelabel.trust.estimate import estimate


class OGC(Estimator, OGCModel):
    __doc__ = OGCModel.__doc__


class GCN(Estimator, GCNModel):
    __doc__ = GCNModel.__doc__


class MLP(Estimator, MLPModel):
    __doc__ = MLPModel.__doc__


class AutoClassifier(Estimator, AutoModel):
    __doc__ = AutoModel.__doc__

    def _publish(self, fit: Fit, target: Multiclass) -> None:
        self.held_out_, self.estimate_ = fit.held_out, fit.held_out and estimate(fit.held_out)
        self.candidates_, self.graph_effect_ = fit.candidates, fit.graph_effect
        super()._publish(fit, target)


class SmoothedLinear(Estimator, LinearModel):
    __doc__ = LinearModel.__doc__


class LabelPropagation(Estimator, PropagationModel):
    __doc__ = PropagationModel.__doc__

    def score(self, X: Any, y: Any, sample_weight: Any = None, graph: Any = None) -> float:
        """Not available: it would show the model no labels, and labels are all that it has."""
        raise InputError(
            "score shows a model no labels, and LabelPropagation has nothing else to go by. "
            f"Compare predict(X, graph, y=known_labels) with the true labels. {CROSS_VALIDATION}"
        )
