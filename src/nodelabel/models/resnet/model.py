"""A deep residual network that takes the known labels as input."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from nodelabel.core.folds import FEWEST_HELD_OUT
from nodelabel.core.labels import Labels
from nodelabel.core.matrices import FEW_COLUMNS
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import NodeArray
from nodelabel.engines.base import Engine, Weights
from nodelabel.models.base import Model, check_shapes
from nodelabel.models.components import labelled_components, within_labelled_components
from nodelabel.models.fit import Fit, Request, Step
from nodelabel.models.network import AdamStep, Objective, glorot
from nodelabel.models.resnet.passes import INPUTS, Shown, Surroundings, infer, train_epoch
from nodelabel.support.hashing import Dropout
from nodelabel.support.settings import Rule, number, one_of, whole

_WIDE_INPUT_DROPOUT = 0.5
_BLANK_EVERY = 8  # epochs, one shows no label, so that the network can also do without
_FLOOR = 0.01  # keeps the score of a known label finite
_WARM_UP = 0.1  # of the epochs
_DEGREE_SCALE = 0.25  # brings a logarithm of the degree to the size of a feature
_ARRAYS_A_LAYER, _OTHER_ARRAYS = 3, 8  # of nodes × hidden, that training holds at once
_FIRST_UPDATES = (
    0.3  # a factor on the layers' first weights, so that each starts near doing nothing
)


class ResNetModel(Model):
    """A deep residual network on the graph, which takes the known labels as input.

    A node's state H starts as a linear map of its features, its degree and its label, if that is
    shown. With U as H after layer normalisation and M as the mean over the neighbours, each layer
    adds ``dropout(relu(U W + M U V))``. The scores are a linear map of the last U.

    Each epoch shows a random part of the labels, and has its loss on the others, so the network
    learns to use its neighbours' labels (Shi et al., IJCAI 2021). Prediction shows it all of them,
    and their nodes keep them.

    Parameters
    ----------
    hidden : int, default=32
    layers : int, default=8
    epochs : int, default=200
    learning_rate : float, default=0.02
        Adam's greatest step. It rises through a tenth of the epochs, and then falls along a cosine.
    weight_decay : float, default=0
        L2 penalty on all weights.
    dropout : float, default=0.2
    input_dropout : float or None, default=None
        On the features. None means 0.5, or 0 for up to 32 columns.
    shown : float, default=0.5
        The share of the labels that an epoch shows. With 0, it never reads any.
    class_weight : None or "balanced", default=None
    scaling : {"unit", "auto", "rows", "tfidf", "standard", "none"}, default="unit"
    engine : str, default="numba"
    random_state : int, NumPy generator or None, default=0

    Examples
    --------
    >>> from nodelabel import ResNet
    >>> edges = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)]
    >>> X = [[0.0], [0.1], [0.3], [0.7], [0.9], [1.0]]
    >>> ResNet(layers=2).fit(X, [0, 0, -1, -1, 1, 1], graph=edges).transduction_
    array([0, 0, 0, 1, 1, 1])
    """

    step_name = "epoch"
    reads_labels = True
    saved = (*Model.saved, "weights_", "usual_degree_", "labelled_components_")
    rules: ClassVar[dict[str, Rule]] = Model.rules | {
        "hidden": whole(2, 8192),
        "layers": whole(1, 64),
        "epochs": whole(1, 1_000_000),
        "learning_rate": number(0, 100),
        "weight_decay": number(0, 100),
        "dropout": number(0, 0.99),
        "input_dropout": number(0, 0.99) | one_of(None),
        "shown": number(0, 0.99),
    }

    def __init__(
        self,
        hidden: int = 32,
        *,
        layers: int = 8,
        epochs: int = 200,
        learning_rate: float = 0.02,
        weight_decay: float = 0,
        dropout: float = 0.2,
        input_dropout: float | None = None,
        shown: float = 0.5,
        class_weight: str | None = None,
        scaling: str = "unit",
        engine: str = "numba",
        random_state: Any = 0,
    ) -> None:
        self.hidden = hidden
        self.layers = layers
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.input_dropout = input_dropout
        self.shown = shown
        self.class_weight = class_weight
        self.scaling = scaling
        self.engine = engine
        self.random_state = random_state

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        size, arrays = nodes.graph.size, _ARRAYS_A_LAYER * self.layers + _OTHER_ARRAYS
        nodes.require_memory(
            4 * size * (arrays * self.hidden + labels.width),
            f"A residual network of {self.layers} layers of {self.hidden} on {size:,} nodes",
            "Use fewer `layers` or a smaller `hidden`",
        )
        self.usual_degree_ = float(np.log1p(nodes.neighbours().degrees).mean())
        self.labelled_components_ = labelled_components(nodes, labels)
        around = self._surroundings(engine, nodes, training=True)

        def snapshot(weights: Sequence[Weights]) -> np.ndarray:
            return self._scores(engine, nodes, around, labels, weights)

        descent = self._descent(engine, nodes, around, labels)
        for self.n_iter_, weights in enumerate(descent, 1):
            if request.stops_after(Step(self.n_iter_, self.epochs, partial(snapshot, weights))):
                break
        self.weights_, self.n_fitted_ = list(map(engine.collect, weights)), labels.size
        scores, inverse_temperature = snapshot(weights), 1.0
        if labels.given < FEWEST_HELD_OUT:  # it has learned them by heart, and none can tell so
            inverse_temperature = min(labels.target.modest_inverse_temperature(scores), 1)
        return Fit(scores[request.rows], inverse_temperature)

    def _descent(
        self, engine: Engine, nodes: NodeData, around: Surroundings, labels: Labels
    ) -> Iterator[list[Weights]]:
        """The weights after each epoch. Each shows some labels, and has its loss on the others."""
        random, target = np.random.default_rng(self.seed_), labels.target
        start = [glorot(random, *shape) for shape in self._shapes(around, labels)]
        if nodes.featureless:  # a node that the loss never reaches must not keep a random state
            start[0][:] = 0
        for matrix in start[INPUTS:-1]:
            matrix *= _FIRST_UPDATES
        states: list[Sequence[Weights]] = [
            [engine.weights(array) for array in (first, 0 * first, 0 * first)] for first in start
        ]
        labels = labels.sample(nodes.keys, labels.size)  # in an order that the rows do not decide
        importance = self.label_weights(labels)
        rates = [self._input_dropout(), *[self.dropout] * self.layers]
        count = int(self.shown * labels.size)
        for epoch in range(1, self.epochs + 1):
            is_shown = random.permutation(labels.size) < count
            hidden = labels.subset(~is_shown)
            shown = _shown(engine, labels.subset(is_shown), blank=epoch % _BLANK_EVERY == 0)
            loss = target.in_engine(engine, hidden.values, importance[~is_shown] / hidden.size)
            states = engine.run(
                train_epoch,
                around,
                shown,
                engine.vector(hidden.nodes),
                Objective(target.loss_gradient, *loss),
                states,
                list(map(Dropout.at, rates, random.integers(2**32, size=len(rates)).tolist())),
                AdamStep.at(epoch, self._rate(epoch), self.weight_decay),
            )
            yield [state[0] for state in states]

    def _rate(self, epoch: int) -> float:
        """It rises through the first epochs, and then falls along a cosine."""
        done = epoch / (self.epochs + 1)
        return self.learning_rate * min(done / _WARM_UP, 1) * (1 + math.cos(math.pi * done)) / 2

    def _input_dropout(self) -> float:
        if self.input_dropout is not None:
            return self.input_dropout
        return _WIDE_INPUT_DROPOUT if self.n_features_in_ > FEW_COLUMNS else 0

    def _shapes(self, around: Surroundings, labels: Labels) -> list[tuple[int, int]]:
        marks = labels.target.masses(labels.values[:0]).shape[1]
        inputs = around.features.shape[1], around.degrees.shape[1], marks
        rows = [*inputs, *[self.hidden] * (2 * self.layers)]
        return [*((count, self.hidden) for count in rows), (self.hidden, labels.width)]

    def _surroundings(self, engine: Engine, nodes: NodeData, training: bool) -> Surroundings:
        degrees, mean, _ = nodes.neighbours()
        sizes = np.log1p(degrees) - np.float32(self.usual_degree_)
        return Surroundings(
            features=engine.features(nodes.scaled(self.scaler_), training),
            degrees=engine.features(_DEGREE_SCALE * np.c_[sizes, np.ones_like(sizes)], training),
            keys=engine.vector(nodes.keys),
            mean=engine.operator(mean),
            transpose=engine.operator(mean.T.tocsr()) if training else None,
        )

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> NodeArray:
        around = self._surroundings(engine, nodes, training=False)
        check_shapes(self.weights_, self._shapes(around, labels))
        weights = list(map(engine.weights, self.weights_))
        return self._scores(engine, nodes, around, labels, weights)

    def _scores(
        self,
        engine: Engine,
        nodes: NodeData,
        around: Surroundings,
        labels: Labels,
        weights: Sequence[Weights],
    ) -> np.ndarray:
        target, shown = labels.target, labels if self.shown else labels.subset(slice(0))
        found = engine.run(infer, around, _shown(engine, shown), weights)
        scores = np.require(engine.collect(found), requirements="W")
        # Training never asks for a label that it shows, so the network has no answer for one.
        given = shown.subset(target.are_given(shown.values))
        scores[given.nodes] = target.scores_of(target.matrix(given.values), _FLOOR)
        return within_labelled_components(scores, nodes, labels, self.labelled_components_)


def _shown(engine: Engine, labels: Labels, blank: bool = False) -> Shown:
    """If `blank`, they are zeros of the usual shape, for which an engine has compiled its step."""
    rows = labels.target.masses(labels.values) * (not blank)
    return Shown(engine.vector(labels.nodes), engine.rows(rows))
