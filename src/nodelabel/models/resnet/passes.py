"""The passes of the residual network, as steps that an engine can compile."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from nodelabel.engines.base import Engine, Features, Operator, Rows, Vector, Weights
from nodelabel.models.network import AdamStep, Objective
from nodelabel.support.hashing import NO_DROPOUT, Dropout

# A normalised row is orthogonal to a constant one, so this mean gives the next layer its bias.
MEAN = 0.25
GAIN = 2.0  # on the inputs, whose rows have a length of 1, so that the updates do not drown them
INPUTS = 3  # matrices of weights: for the features, the degrees and the labels


class Surroundings(NamedTuple):
    """What stays the same through training."""

    features: Features
    degrees: Features  # and a constant
    keys: Vector
    mean: Operator  # over the neighbours
    transpose: Operator | None


class Shown(NamedTuple):
    """The labels that the network is given as input."""

    nodes: Vector
    rows: Rows


class _Layer(NamedTuple):
    """What the backward pass needs of the forward one."""

    state: Rows
    normalised: Rows
    update: Rows = None


def forward(
    engine: Engine,
    around: Surroundings,
    shown: Shown,
    weights: Sequence[Weights],
    dropouts: Sequence[Dropout],
    keep: bool = True,
) -> tuple[Rows, list[Any]]:
    """The last normalised state. With `keep`, also the features after dropout, and each layer.

    `weights` has those of the inputs, two for each layer, and those of the output. `dropouts` has
    one for the features and one for each layer.
    """
    features = engine.drop(around.features, around.keys, dropouts[0])
    state = engine.project(around.degrees, weights[1])
    state = engine.add_at(state, shown.nodes, engine.project(shown.rows, weights[2]))
    state = engine.combine(GAIN, engine.project(features, weights[0]), GAIN, state)
    kept: list[Any] = [features]
    for layer, dropout in enumerate(dropouts[1:]):
        own, others = _of_layer(weights, layer)
        normalised = engine.normalise(state, MEAN)
        messages, update = engine.project(normalised, others), engine.project(normalised, own)
        update = engine.propagate(around.mean, messages, 1, update, 1)
        update = engine.activate(update, around.keys, dropout)
        if keep:
            kept.append(_Layer(state, normalised, update))
        state = engine.combine(1, state, 1, update)
    normalised = engine.normalise(state, MEAN)
    return normalised, [*kept, _Layer(state, normalised)]


def gradients(
    engine: Engine,
    around: Surroundings,
    shown: Shown,
    hidden: Vector,
    objective: Objective,
    weights: Sequence[Weights],
    dropouts: Sequence[Dropout],
) -> list[Weights]:
    """Of the loss on the `hidden` nodes, by each matrix of weights."""
    last, (features, *layers, top) = forward(engine, around, shown, weights, dropouts)
    last = engine.take(last, hidden)
    scores = engine.project(last, weights[-1])
    by_scores = objective.gradient(engine, scores, objective.values, objective.weights)
    backwards = [engine.inner(last, by_scores)]

    zeros = engine.zeros(top.state, top.state.shape[1])
    by_last = engine.project(by_scores, engine.transpose(weights[-1]))
    by_last = engine.add_at(engine.combine(1, zeros, 0, zeros), hidden, by_last)
    by_state = engine.normalise_gradient(top.state, by_last, zeros)
    for layer in reversed(range(len(layers))):
        (own, others), (state, normalised, update) = _of_layer(weights, layer), layers[layer]
        by_update = engine.combine(1, by_state, 0, by_state)  # a copy, for `gate` to consume
        by_update = engine.gate(by_update, update, dropouts[layer + 1].scale)
        by_messages = engine.propagate(around.transpose, by_update)
        backwards += [engine.inner(normalised, by_messages), engine.inner(normalised, by_update)]
        through_own = engine.project(by_update, engine.transpose(own))
        through_others = engine.project(by_messages, engine.transpose(others))
        by_normalised = engine.combine(1, through_own, 1, through_others)
        by_state = engine.normalise_gradient(state, by_normalised, by_state)
    by_state = engine.combine(GAIN, by_state, 0, by_state)
    return [
        engine.inner(features, by_state),
        engine.inner(around.degrees, by_state),
        engine.inner(shown.rows, engine.take(by_state, shown.nodes)),
        *backwards[::-1],
    ]


def train_epoch(
    engine: Engine,
    around: Surroundings,
    shown: Shown,
    hidden: Vector,
    objective: Objective,
    states: Sequence[Sequence[Weights]],
    dropouts: Sequence[Dropout],
    step: AdamStep,
) -> list[Sequence[Weights]]:
    """One step of Adam on each matrix's state: its weights and their two moments."""
    weights = [state[0] for state in states]
    found = gradients(engine, around, shown, hidden, objective, weights, dropouts)
    return [
        engine.adam(state, gradient, *step) for state, gradient in zip(states, found, strict=True)
    ]


def infer(engine: Engine, around: Surroundings, shown: Shown, weights: Sequence[Weights]) -> Rows:
    """The scores of all nodes, without dropout."""
    dropouts = [NO_DROPOUT] * (1 + (len(weights) - INPUTS) // 2)
    last, _ = forward(engine, around, shown, weights, dropouts, keep=False)
    return engine.project(last, weights[-1])


def _of_layer(weights: Sequence[Weights], layer: int) -> Sequence[Weights]:
    """Those for a node's own state, and for its neighbours'."""
    return weights[INPUTS + 2 * layer : INPUTS + 2 * layer + 2]
