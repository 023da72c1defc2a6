"""The models as their papers write them, on dense matrices of 64-bit floats."""

import numpy as np
from graphs import renormalised, softmax


def network_scores(N, X, weights, masks=None):
    for layer, W in enumerate(weights):
        X = N @ ((np.maximum(X, 0) if layer else X) * (masks[layer] if masks else 1)) @ W
    return X


def two_layers_after_adam(N, X, y, start, epochs):
    """The weights after training without dropout, with GCN's other defaults."""
    known, Y = y >= 0, np.eye(y.max() + 1)[y]
    weights, means, squares = [W.astype(float) for W in start], [0, 0], [0, 0]
    for epoch in range(1, epochs + 1):
        hidden = np.maximum(N @ X @ weights[0], 0)
        errors = N @ ((softmax(N @ hidden @ weights[1]) - Y) * known[:, None] / known.sum())
        first = (N @ X).T @ (errors @ weights[1].T * (hidden > 0)) + 5e-4 * weights[0]
        for layer, gradient in enumerate([first, hidden.T @ errors]):
            means[layer] = 0.9 * means[layer] + 0.1 * gradient
            squares[layer] = 0.999 * squares[layer] + 0.001 * gradient**2
            mean, square = means[layer] / (1 - 0.9**epoch), squares[layer] / (1 - 0.999**epoch)
            weights[layer] -= 0.01 * mean / (np.sqrt(square) + 1e-8)
    return weights


def ogc_scores(X, graph, y, corrected, steps, beta=0.1):
    """`steps` has a pair of η_W and η_sup for each iteration."""
    P = beta * renormalised(graph) + (1 - beta) * np.eye(len(y))
    U, Y = X, np.eye(y.max() + 1)[y]
    M, S, W = np.diag(y >= 0), np.diag(corrected), np.zeros((U.shape[1], Y.shape[1]))
    for eta_w, eta_sup in steps:
        W = W - 2 * eta_w * U.T @ M @ (U @ W - Y)
        U = P @ U - 2 * eta_sup * S @ (U @ W - Y) @ W.T
    return U @ W


def page_rank(graph, source, steps, restart):
    N, state = renormalised(graph), source
    for _ in range(steps):
        state = (1 - restart) * N @ state + restart * source
    return state


def propagation_scores(graph, y, steps):
    mass = page_rank(graph, np.eye(y.max() + 1)[y] * (y >= 0)[:, None], steps, 0.05)
    return np.log(mass / mass.sum(1, keepdims=True).clip(1e-30) + 0.01)


def linear_scores(X, graph, y, hops):
    """For over 32 columns that need no reducing, and without self-training."""
    H = page_rank(graph, X - X.mean(0), hops, 0.1)
    H /= np.linalg.norm(H, axis=1, keepdims=True)
    rows, Y = H[y >= 0], np.eye(y.max() + 1)[y[y >= 0]]
    centred = rows - rows.mean(0)
    W = np.linalg.solve(centred.T @ centred + 2 * np.eye(H.shape[1]), centred.T @ Y)
    return (H - rows.mean(0)) @ W + Y.mean(0) - 1 / Y.shape[1]


def aggregates(X, graph, y, prior):
    """All columns for a directed graph, in the models' order."""
    A = graph.toarray() * (1 - np.eye(len(y)))
    sides = [np.maximum(A, A.T), A, A.T]
    degrees = [side.sum(1, keepdims=True) for side in sides]
    means = [side / degree.clip(1e-30) for side, degree in zip(sides, degrees, strict=True)]
    P, degree, Y = means[0], degrees[0], np.eye(len(prior))[y] * (y >= 0)[:, None]
    size, two_steps = np.log1p(degree), P @ P * (1 - np.eye(len(y)))

    def shares(counts, smoothing):
        return (counts + smoothing * prior) / (counts.sum(1, keepdims=True) + smoothing)

    of_degrees = [
        P @ size,
        np.sqrt((P @ size**2 - (P @ size) ** 2).clip(0)),
        np.log1p(sides[0] @ degree),
        P @ (1 / degree.clip(1e-9)),
        P @ P @ size,
        *map(np.log1p, degrees),
    ]
    of_features = [X, *(mean @ X for mean in means), P @ P @ X]
    both, *directed = (shares(side @ Y, 0.5) for side in sides)
    of_labels = [both, np.log1p(sides[0] @ Y), shares(two_steps @ Y, 1e-3), *directed]
    return np.hstack(of_degrees + of_features + of_labels)


def resnet_scores(mean, inputs, weights, masks):
    """`inputs` are the features, the degrees and the labels shown. `masks` are dropout's."""

    def normalised(state):
        centred = state - state.mean(1, keepdims=True)
        return centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5) + 0.25

    inputs = [inputs[0] * masks[0], *inputs[1:]]
    state = 2 * sum(part @ W for part, W in zip(inputs, weights, strict=False))
    for own, others, mask in zip(weights[3:-1:2], weights[4:-1:2], masks[1:], strict=True):
        U = normalised(state)
        state = state + np.maximum(U @ own + mean @ U @ others, 0) * mask
    return normalised(state) @ weights[-1]


def feedback_scores(N, own, y, affinities, rounds):
    """From the scores that nodes have on their `own`, and each round's three weights."""
    one_hot, known = np.eye(own.shape[1]), y >= 0
    scores, prior = own, one_hot[y[known]].mean(0)
    for of_own, of_same, of_linked in rounds:
        beliefs = softmax(scores)
        beliefs[known] = one_hot[y[known]]
        around = (N - np.diag(N.diagonal())) @ (beliefs - prior)
        scores = of_own * own + around @ (of_same * one_hot + of_linked * affinities)
    return scores
