"""The passes of a network of graph convolutions, as steps that an engine can compile."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nodelabel.core.node_data import Neighbourhood
from nodelabel.engines.base import Engine, Features, Operator, Rows, Vector, Weights
from nodelabel.support.hashing import NO_DROPOUT, Dropout


class ReceptiveField(NamedTuple):
    """All that the scores of some nodes depend on. The lists have an item for each layer."""

    features: Features
    blocks: Sequence[Operator | None]  # None is the identity
    transposes: Sequence[Operator | None]
    keys: Sequence[Vector]  # of the nodes that feed the layer

    @classmethod
    def of(cls, engine: Engine, rings: Neighbourhood, depth: int) -> "ReceptiveField":
        features = engine.features(rings.features)
        if not rings.blocks:  # without the graph, every layer has the same nodes
            keys = engine.vector(rings.keys[0])
            return cls(features, [None] * depth, [None] * depth, [keys] * depth)
        return cls(
            features,
            list(map(engine.operator, rings.blocks)),
            list(map(engine.operator, rings.transposes)),
            list(map(engine.vector, rings.keys[:-1])),
        )


class Objective(NamedTuple):
    """The loss on the nodes of a receptive field."""

    gradient: Callable[..., Rows]  # the target's `loss_gradient`
    values: Any  # these two come from its `in_engine`
    weights: Any


class AdamStep(NamedTuple):
    rate: float
    epsilon: float
    decay: float  # of the first layer

    @classmethod
    def at(cls, epoch: int, learning_rate: float, decay: float) -> "AdamStep":
        """With the correction for the moments' start at zero (Kingma and Ba 2015) folded in."""
        correction = math.sqrt(1 - 0.999**epoch)
        return cls(learning_rate * correction / (1 - 0.9**epoch), 1e-8 * correction, decay)


def glorot(random: np.random.Generator, inputs: int, outputs: int) -> np.ndarray:
    limit = np.float32(math.sqrt(6 / (inputs + outputs)))
    return (2 * random.random((inputs, outputs), np.float32) - 1) * limit


def forward(
    engine: Engine, field: ReceptiveField, weights: Sequence[Weights], dropouts: Sequence[Dropout]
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
    field: ReceptiveField,
    weights: Sequence[Weights],
    dropouts: Sequence[Dropout],
    inputs: Sequence[Any],
    gradient: Rows,
) -> list[Weights]:
    """The gradient of the loss by each layer's weights, given its `gradient` by the scores."""
    by_weights = []
    for layer in reversed(range(len(weights))):
        if field.transposes[layer] is not None:
            gradient = engine.propagate(field.transposes[layer], gradient)
        by_weights.append(engine.inner(inputs[layer], gradient))
        if layer:
            gradient = engine.project(gradient, engine.transpose(weights[layer]))
            gradient = engine.gate(gradient, inputs[layer], dropouts[layer].scale)
    return by_weights[::-1]


def train_epoch(
    engine: Engine,
    field: ReceptiveField,
    objective: Objective,
    states: Sequence[Sequence[Weights]],
    dropouts: Sequence[Dropout],
    step: AdamStep,
) -> list[Sequence[Weights]]:
    """One step of Adam on every layer's state: its weights and their two moments."""
    weights = [state[0] for state in states]
    scores, inputs = forward(engine, field, weights, dropouts)
    by_scores = objective.gradient(engine, scores, objective.values, objective.weights)
    gradients = backward(engine, field, weights, dropouts, inputs, by_scores)
    return [
        engine.adam(state, gradient, step.rate, step.epsilon, 0 if layer else step.decay)
        for layer, (state, gradient) in enumerate(zip(states, gradients, strict=True))
    ]


def infer(engine: Engine, field: ReceptiveField, weights: Sequence[Weights]) -> Rows:
    """The scores, without dropout."""
    return forward(engine, field, weights, [NO_DROPOUT] * len(weights))[0]
