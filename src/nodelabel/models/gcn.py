"""The graph convolutional network, and the same network without the graph."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np

from nodelabel.core.matrices import Matrix
from nodelabel.core.nodes import Labels, Neighbourhood, Nodes
from nodelabel.engines.base import Engine, Features, Operator, Rows, Vector, Weights
from nodelabel.errors import InputError
from nodelabel.models.base import Callback, Model, Step, check_shapes
from nodelabel.support.hashing import NO_DROPOUT, Dropout
from nodelabel.support.settings import Rule, number, one_of, several, whole

_FEW_COLUMNS = 32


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

    def _sizes(self, nodes: Nodes, features: Matrix, labels: Labels) -> list[int]:
        """The width of every layer from input to output, if such a network fits in memory."""
        sizes, count = [features.shape[1], *self._widths(), labels.count], features.shape[0]
        floats = 3 * count * sum(sizes[1:]) + 7 * sum(a * b for a, b in pairwise(sizes))
        job = f"A network of widths {sizes} on {count:,} nodes"
        nodes.require(4 * floats, job, "Use a smaller `hidden`, or fewer classes or columns")
        return sizes

    def _train(
        self, engine: Engine, nodes: Nodes, labels: Labels, callback: Callback | None
    ) -> Rows:
        features = nodes.scaled(self.scaler_, constant=True)
        sizes = self._sizes(nodes, features, labels)
        depth, hops = len(sizes) - 1, (len(sizes) - 1) * self.uses_graph
        everywhere = cache(lambda: self._everywhere(engine, nodes, features, depth))

        fitted, validation = labels, None
        if labels.set_aside is not None:
            if labels.set_aside.all():
                raise InputError("validation_mask covers every label, which leaves none to fit.")
            fitted, validation = labels.subset(~labels.set_aside), labels.subset(labels.set_aside)
        seen = nodes.around(fitted, features, hops)
        columns = seen.columns

        def fetch(weights: Sequence[Weights]) -> list[np.ndarray]:
            first = np.zeros(sizes[:2], np.float32)
            first[columns] = engine.collect(weights[0])
            return [first, *map(engine.collect, weights[1:])]

        def snapshot(weights: Sequence[Weights]) -> np.ndarray:
            return engine.collect(infer(engine, everywhere(), fetch(weights)))

        random = np.random.default_rng(self.seed_)
        start = [glorot(random, *shape) for shape in pairwise(sizes)]
        start[0] = start[0][columns]
        salts = random.integers(2**32, size=(self.epochs, len(start)))
        shares = engine.vector(nodes.each(np.take, self._loss_shares(fitted), seen.codes))
        field, truth = Field.of(engine, seen, depth), engine.vector(seen.codes)
        descent = self._descend(engine, field, truth, shares, start, salts)
        del seen, field  # the engine may hold copies
        stopper = None
        if validation:
            held = Field.of(engine, nodes.around(validation, features, hops, columns), depth)
            loss = partial(
                cross_entropy,
                engine,
                held,
                validation.codes,
                self._loss_shares(validation)[validation.codes],
            )
            stopper = _Stopper(loss, fetch, self.patience)

        for self.n_iter_, weights in enumerate(descent, 1):
            stalled = stopper and stopper.stalled(weights)
            if callback and callback(Step(self.n_iter_, self.epochs, partial(snapshot, weights))):
                break
            if stalled:
                break
        self.weights_ = stopper.best if stopper else fetch(weights)
        self.n_fitted_ = fitted.size
        return infer(engine, everywhere(), self.weights_)

    def _descend(
        self,
        engine: Engine,
        field: "Field",
        truth: Vector,
        shares: Vector,
        start: Sequence[np.ndarray],
        salts: np.ndarray,
    ) -> Iterator[list[Weights]]:
        """Run Adam from `start`, with a row of `salts` for each epoch, and yield the weights."""
        states: list[Sequence[Weights]] = [
            [engine.weights(array) for array in (first, 0 * first, 0 * first)] for first in start
        ]
        usual = self.dropout if self.n_features_in_ > _FEW_COLUMNS else 0
        rates = [usual if self.input_dropout is None else self.input_dropout]
        rates += [self.dropout] * (len(start) - 1)
        for epoch, row in enumerate(salts.tolist(), 1):
            correction = math.sqrt(1 - 0.999**epoch)
            states = engine.run(
                _epoch,
                field,
                truth,
                shares,
                states,
                list(map(Dropout.at, rates, row)),
                self.learning_rate * correction / (1 - 0.9**epoch),
                1e-8 * correction,
                self.weight_decay,
            )
            yield [state[0] for state in states]

    def _score(self, engine: Engine, nodes: Nodes, labels: Labels) -> Rows:
        features = nodes.scaled(self.scaler_, constant=True)
        check_shapes(self.weights_, list(pairwise(self._sizes(nodes, features, labels))))
        everywhere = self._everywhere(engine, nodes, features, len(self.weights_))
        del features  # an engine need not keep what no one holds
        return infer(engine, everywhere, self.weights_)

    def _loss_shares(self, labels: Labels) -> np.ndarray:
        """By class, one label's share of the loss."""
        return self.class_weights(labels) / labels.size

    def _everywhere(self, engine: Engine, nodes: Nodes, features: Matrix, depth: int) -> "Field":
        operator = engine.operator(nodes.graph.normalised) if self.uses_graph else None
        return Field(
            engine.features(features, training=False), [operator] * depth, [], [None] * depth
        )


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


class Field(NamedTuple):
    """All that the scores of some nodes depend on. The lists have an item for each layer."""

    features: Features
    blocks: Sequence[Operator | None]  # None is the identity
    transposes: Sequence[Operator | None]
    keys: Sequence[Vector]  # of the nodes that feed the layer

    @classmethod
    def of(cls, engine: Engine, seen: Neighbourhood, depth: int) -> "Field":
        blocks, transposes = (
            list(map(engine.operator, matrices)) or [None] * depth
            for matrices in (seen.blocks, seen.transposes)
        )
        keys = [engine.vector(it) for it in seen.keys[:-1] or [seen.keys[0]] * depth]
        return cls(engine.features(seen.features), blocks, transposes, keys)


def glorot(random: np.random.Generator, inputs: int, outputs: int) -> np.ndarray:
    limit = np.float32(math.sqrt(6 / (inputs + outputs)))
    return (2 * random.random((inputs, outputs), np.float32) - 1) * limit


def forward(
    engine: Engine, field: Field, weights: Sequence[Weights], dropouts: Sequence[Dropout]
) -> tuple[Rows, list[Any]]:
    """The scores, and each layer's input after dropout."""
    state, inputs = field.features, []
    for layer, block in enumerate(field.blocks):
        thin = engine.activate if layer else engine.drop
        inputs.append(thin(state, field.keys[layer], dropouts[layer]))
        state = engine.project(inputs[layer], weights[layer])
        if block is not None:
            state = engine.propagate(block, state)
    return state, inputs


def backward(
    engine: Engine,
    field: Field,
    weights: Sequence[Weights],
    dropouts: Sequence[Dropout],
    inputs: Sequence[Any],
    slope: Rows,
) -> list[Weights]:
    """Each layer's gradient, given the gradient `slope` of the loss by the scores."""
    gradients = []
    for layer in reversed(range(len(weights))):
        if field.transposes[layer] is not None:
            slope = engine.propagate(field.transposes[layer], slope)
        gradients.append(engine.inner(inputs[layer], slope))
        if layer:
            slope = engine.project(slope, engine.transpose(weights[layer]))
            slope = engine.gate(slope, inputs[layer], dropouts[layer].scale)
    return gradients[::-1]


def _epoch(
    engine: Engine,
    field: Field,
    truth: Vector,
    shares: Vector,
    states: Sequence[Sequence[Weights]],
    dropouts: Sequence[Dropout],
    rate: float,
    epsilon: float,
    decay: float,
) -> list[Sequence[Weights]]:
    """One step of Adam on every layer. Only the first decays."""
    weights = [state[0] for state in states]
    scores, inputs = forward(engine, field, weights, dropouts)
    slope = engine.loss_gradient(scores, truth, shares)
    gradients = backward(engine, field, weights, dropouts, inputs, slope)
    return [
        engine.adam(state, gradient, rate, epsilon, 0 if layer else decay)
        for layer, (state, gradient) in enumerate(zip(states, gradients, strict=True))
    ]


def _scores(engine: Engine, field: Field, weights: Sequence[Weights]) -> Rows:
    return forward(engine, field, weights, [NO_DROPOUT] * len(weights))[0]


def infer(engine: Engine, field: Field, weights: Sequence[np.ndarray]) -> Rows:
    return engine.run(_scores, field, list(map(engine.weights, weights)))


def cross_entropy(
    engine: Engine, field: Field, truth: np.ndarray, shares: np.ndarray, weights: Sequence[Weights]
) -> float:
    scores = engine.run(_scores, field, weights)
    right = engine.collect(engine.softmax(scores))[np.arange(len(truth)), truth]
    return -float((shares * np.log(right)).sum())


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
