"""The graph convolutional network, and the same network without the graph."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.matrices import FEW_COLUMNS
from nodelabel.core.node_data import Neighbourhood, NodeData
from nodelabel.core.place import NodeArray
from nodelabel.engines.base import Engine, Rows, Weights
from nodelabel.errors import InputError
from nodelabel.models.base import Model, check_shapes, rows_of
from nodelabel.models.fit import Fit, Request, Step
from nodelabel.models.network import AdamStep, Objective, ReceptiveField, glorot, infer, train_epoch
from nodelabel.support.hashing import Dropout
from nodelabel.support.settings import Rule, number, one_of, several, whole

# How many arrays of a layer's size are held at once: for its nodes, the output, its gradient and a
# product's result; for its weights, Adam's state, the gradient, and copies.
_NODE_ARRAYS, _WEIGHT_ARRAYS = 3, 7


class GCNModel(Model):
    """Graph convolutional network (Kipf and Welling, ICLR 2017).

    With two layers, ``softmax(N relu(N X W1) W2)``, where ``N = D^-1/2 (A + I) D^-1/2``.

    Training reads only the nodes that the loss can see, which leaves the gradient exact. Two
    things depart from the paper: a sparse column that none of those nodes uses gets weight zero,
    the value that L2 drives it to, and standardised features gain a constant column as a bias.

    Parameters
    ----------
    hidden : int or list of int, default=16
        The width of the hidden layers, or of each one.
    layers : int or None, default=None
        The depth, when `hidden` is one number. None means 2.
    epochs : int, default=200
    learning_rate : float, default=0.01
        Adam's step.
    weight_decay : float, default=5e-4
        L2 penalty on the first layer.
    dropout : float, default=0.5
        The share of each layer's input that is dropped in training.
    input_dropout : float or None, default=None
        The same for the first layer. None means `dropout`, or 0 for up to 32 columns, where
        each column is a fact that no other repeats.
    patience : int, default=50
        With a `validation_mask`, stop after this many epochs without a lower validation loss,
        and keep the best weights. The validation labels are used for nothing else.
    class_weight : None or "balanced", default=None
    scaling : {"auto", "unit", "rows", "tfidf", "standard", "none"}, default="auto"
        "auto" scales non-negative counts to row sum 1, and standardises other features.
    engine : str, default="numba"
    random_state : int, NumPy generator or None, default=0

    Attributes
    ----------
    transduction_ : array of shape (nodes,)
    label_distributions_ : array of shape (nodes, classes)
    classes_ : array of shape (classes,)
    weights_ : list of arrays, one for each layer
    n_iter_ : int

    Examples
    --------
    >>> from nodelabel import GCN
    >>> edges = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)]
    >>> GCN().fit(None, [0, -1, -1, -1, -1, 1], graph=edges).transduction_
    array([0, 0, 0, 1, 1, 1])
    """

    step_name = "epoch"
    saved = (*Model.saved, "weights_")
    rules: ClassVar[dict[str, Rule]] = Model.rules | {
        "hidden": whole(1, 8192) | several(whole(1, 8192), 63),
        "layers": whole(1, 64) | one_of(None),
        "epochs": whole(1, 1_000_000),
        "learning_rate": number(0, 100),
        "weight_decay": number(0, 100),
        "dropout": number(0, 0.99),
        "input_dropout": number(0, 0.99) | one_of(None),
        "patience": whole(1, 1_000_000),
    }

    def __init__(
        self,
        hidden: int | Sequence[int] = 16,
        *,
        layers: int | None = None,
        epochs: int = 200,
        learning_rate: float = 0.01,
        weight_decay: float = 5e-4,
        dropout: float = 0.5,
        input_dropout: float | None = None,
        patience: int = 50,
        class_weight: str | None = None,
        scaling: str = "auto",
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
        self.patience = patience
        self.class_weight = class_weight
        self.scaling = scaling
        self.engine = engine
        self.random_state = random_state

    def _widths(self) -> list[int]:
        if not isinstance(self.hidden, Sequence):
            return [self.hidden] * ((self.layers or 2) - 1)
        if self.layers not in (None, len(self.hidden) + 1):
            raise InputError(
                f"hidden={self.hidden} makes {len(self.hidden) + 1} layers, but "
                f"layers={self.layers}."
            )
        return list(self.hidden)

    def _sizes(self, nodes: NodeData, features: NodeArray, labels: Labels) -> list[int]:
        """The width of every layer from input to output, if such a network fits in memory."""
        sizes, count = [features.shape[1], *self._widths(), labels.width], nodes.graph.size
        weights = sum(inputs * outputs for inputs, outputs in pairwise(sizes))
        floats = _NODE_ARRAYS * count * sum(sizes[1:]) + _WEIGHT_ARRAYS * weights
        job = f"A network of widths {sizes} on {count:,} nodes"
        nodes.require_memory(4 * floats, job, "Use a smaller `hidden`, or fewer classes or columns")
        return sizes

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        features = nodes.scaled(self.scaler_, constant=True)
        sizes = self._sizes(nodes, features, labels)
        depth = len(sizes) - 1
        hops = depth if self.uses_graph else 0
        everywhere = cache(lambda: self._everywhere(engine, nodes, features, depth))
        fitted, validation = _split(labels)

        rings = nodes.neighbourhood(fitted, features, hops)
        columns = rings.columns
        descent = self._descent(engine, rings, fitted, sizes)
        del rings  # the engine may hold copies

        def fetch(weights: Sequence[Weights]) -> list[np.ndarray]:
            first = np.zeros(sizes[:2], np.float32)
            first[columns] = engine.collect(weights[0])
            return [first, *map(engine.collect, weights[1:])]

        def snapshot(weights: Sequence[Weights]) -> np.ndarray:
            return engine.collect(_scores(engine, everywhere(), fetch(weights)))

        stopper = None
        if validation:
            rings = nodes.neighbourhood(validation, features, hops, columns)
            loss = self._loss_on(engine, rings, validation, depth)
            stopper = _Stopper(loss, fetch, self.patience)

        for self.n_iter_, weights in enumerate(descent, 1):
            stalled = stopper and stopper.stalled(weights)
            step = Step(self.n_iter_, self.epochs, partial(snapshot, weights))
            if request.stops_after(step) or stalled:
                break
        self.weights_ = stopper.best if stopper else fetch(weights)
        self.n_fitted_ = fitted.size
        return Fit(rows_of(engine, _scores(engine, everywhere(), self.weights_), request.rows))

    def _descent(
        self, engine: Engine, rings: Neighbourhood, labels: Labels, sizes: list[int]
    ) -> Iterator[list[Weights]]:
        """The weights after each epoch of Adam. The first layer has only the rings' columns."""
        random, depth = np.random.default_rng(self.seed_), len(sizes) - 1
        start = [glorot(random, *shape) for shape in pairwise(sizes)]
        start[0] = start[0][rings.columns]
        salts = random.integers(2**32, size=(self.epochs, depth)).tolist()
        field = ReceptiveField.of(engine, rings, depth)
        target, loss_weights = labels.target, self._loss_weights(rings, labels)
        objective = Objective(
            target.loss_gradient, *target.in_engine(engine, rings.values, loss_weights)
        )
        del rings
        states: list[Sequence[Weights]] = [
            [engine.weights(array) for array in (first, 0 * first, 0 * first)] for first in start
        ]
        rates = [self._input_dropout(), *[self.dropout] * (depth - 1)]
        for epoch, epoch_salts in enumerate(salts, 1):
            dropouts = list(map(Dropout.at, rates, epoch_salts))
            step = AdamStep.at(epoch, self.learning_rate, self.weight_decay)
            states = engine.run(train_epoch, field, objective, states, dropouts, step)
            yield [state[0] for state in states]

    def _input_dropout(self) -> float:
        if self.input_dropout is not None:
            return self.input_dropout
        return self.dropout if self.n_features_in_ > FEW_COLUMNS else 0

    def _loss_weights(self, rings: Neighbourhood, labels: Labels) -> NodeArray:
        """Each label's share of the loss, in the order of the rings."""
        if not labels.target.exclusive:
            return np.full(labels.size, 1 / labels.size)
        return labels.place.map(np.take, self.class_weights(labels) / labels.size, rings.values)

    def _loss_on(
        self, engine: Engine, rings: Neighbourhood, labels: Labels, depth: int
    ) -> Callable[[Sequence[Weights]], float]:
        field, target = ReceptiveField.of(engine, rings, depth), labels.target
        values, loss_weights = rings.values, self._loss_weights(rings, labels)

        def loss(weights: Sequence[Weights]) -> float:
            linked = engine.node_array(target.link(engine, engine.run(infer, field, weights)))
            return float(labels.place.sum(target.loss, linked, values, loss_weights))

        return loss

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> NodeArray:
        features = nodes.scaled(self.scaler_, constant=True)
        check_shapes(self.weights_, list(pairwise(self._sizes(nodes, features, labels))))
        everywhere = self._everywhere(engine, nodes, features, len(self.weights_))
        del features  # an engine need not keep what no one holds
        return engine.node_array(_scores(engine, everywhere, self.weights_))

    def _everywhere(
        self, engine: Engine, nodes: NodeData, features: NodeArray, depth: int
    ) -> ReceptiveField:
        graph = engine.operator(nodes.graph.normalised) if self.uses_graph else None
        matrix = engine.features(features, training=False)
        return ReceptiveField(matrix, [graph] * depth, transposes=[], keys=[None] * depth)


class MLPModel(GCNModel):
    """Multi-layer perceptron: `GCN` with ``N = I``, as a baseline that ignores the graph.

    It has the parameters and attributes of `GCN`.

    Examples
    --------
    >>> from nodelabel import MLP
    >>> MLP().fit([[0.0], [0.2], [0.9], [1.0]], ["low", None, None, "high"]).transduction_
    array(['low', 'low', 'high', 'high'], dtype=object)
    """

    uses_graph = False


def _split(labels: Labels) -> tuple[Labels, Labels | None]:
    """The labels to fit, and those to stop by."""
    if labels.set_aside is None:
        return labels, None
    fitted = labels.subset(~labels.set_aside)
    if not fitted.size:
        raise InputError("validation_mask covers every label, which leaves none to fit.")
    return fitted, labels.subset(labels.set_aside)


def _scores(engine: Engine, field: ReceptiveField, weights: Sequence[np.ndarray]) -> Rows:
    return engine.run(infer, field, list(map(engine.weights, weights)))


class _Stopper:
    """Keeps the weights with the lowest loss, and tells when it has stopped falling."""

    def __init__(
        self,
        loss: Callable[[Sequence[Weights]], float],
        fetch: Callable[[Sequence[Weights]], list[np.ndarray]],
        patience: int,
    ) -> None:
        self.loss, self.fetch, self.patience = loss, fetch, patience
        self.lowest, self.waited = math.inf, 0
        self.best: list[np.ndarray] = []

    def stalled(self, weights: Sequence[Weights]) -> bool:
        self.waited += 1
        if (loss := self.loss(weights)) < self.lowest:
            self.lowest, self.waited, self.best = loss, 0, self.fetch(weights)
        return self.waited >= self.patience
