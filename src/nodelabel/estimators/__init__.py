"""The models as scikit-learn estimators.

The protocol is added here, and not in the models, because importing scikit-learn takes longer than
most runs of the command line.
"""

from typing import Any

from nodelabel.auto.model import AutoModel
from nodelabel.core.labels import Labels
from nodelabel.errors import InputError
from nodelabel.estimators.base import CROSS_VALIDATION
from nodelabel.estimators.classifier import Classifier
from nodelabel.estimators.regressor import Regressor
from nodelabel.models.fit import Fit
from nodelabel.models.gcn import GCNModel, MLPModel
from nodelabel.models.linear import LinearModel
from nodelabel.models.ogc.model import OGCModel
from nodelabel.models.propagation import PropagationModel
from nodelabel.models.resnet.model import ResNetModel
from nodelabel.trust.estimate import estimate


class OGC(Classifier, OGCModel):
    __doc__ = OGCModel.__doc__


class GCN(Classifier, GCNModel):
    __doc__ = GCNModel.__doc__


class MLP(Classifier, MLPModel):
    __doc__ = MLPModel.__doc__


class ResNet(Classifier, ResNetModel):
    __doc__ = ResNetModel.__doc__


class _Automatic(AutoModel):
    def _publish_trust(self, fit: Fit) -> None:
        self.held_out_, self.estimate_ = fit.held_out, fit.held_out and estimate(fit.held_out)
        self.candidates_, self.graph_effect_ = fit.candidates, fit.graph_effect


class AutoClassifier(Classifier, _Automatic):
    __doc__ = AutoModel.__doc__

    def _publish(self, fit: Fit, labels: Labels) -> None:
        self._publish_trust(fit)
        super()._publish(fit, labels)


class AutoRegressor(Regressor, _Automatic):
    """`AutoClassifier` for a number: it chooses and blends methods, and gives intervals.

    Parameters
    ----------
    effort : {"low", "normal", "high"}, default="normal"
    time_limit : float or None, default=None
    scaling : {"unit", "auto", "rows", "tfidf", "standard", "none"}, default="unit"
    engine : str, default="numba"
    random_state : int, NumPy generator or None, default=0

    Attributes
    ----------
    transduction_ : array of shape (nodes,)
    estimate_ : dict or None
        For the unlabelled nodes: `r2` and its 90% `interval`, `mae`, `coverage`, and more.
    candidates_, graph_effect_, held_out_
        As those of `AutoClassifier`.

    Examples
    --------
    >>> from nodelabel import AutoRegressor
    >>> edges, nan = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5)], float("nan")
    >>> numbers = AutoRegressor().fit(None, [1, nan, nan, nan, nan, 6], graph=edges).transduction_
    >>> bool(numbers[1] < numbers[4])
    True
    """

    class_weight = None

    def __init__(
        self,
        *,
        effort: str = "normal",
        time_limit: float | None = None,
        scaling: str = "unit",
        engine: str = "numba",
        random_state: Any = 0,
    ) -> None:
        self.effort = effort
        self.time_limit = time_limit
        self.scaling = scaling
        self.engine = engine
        self.random_state = random_state

    def _publish(self, fit: Fit, labels: Labels) -> None:
        self._publish_trust(fit)
        super()._publish(fit, labels)


class SmoothedLinear(Classifier, LinearModel):
    __doc__ = LinearModel.__doc__


class LabelPropagation(Classifier, PropagationModel):
    __doc__ = PropagationModel.__doc__

    def score(self, X: Any, y: Any, sample_weight: Any = None, graph: Any = None) -> float:
        """Not available: it would show the model no labels, and labels are all that it has."""
        raise InputError(
            "score shows a model no labels, and LabelPropagation has nothing else to go by. "
            f"Compare predict(X, graph, y=known_labels) with the true labels. {CROSS_VALIDATION}"
        )
