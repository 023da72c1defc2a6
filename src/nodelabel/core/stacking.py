"""Weights under which several models' scores add up to the best ones, by penalised likelihood."""

from typing import NamedTuple

import numpy as np

from nodelabel.core.labels import Labels

_BIAS_PENALTY = 20  # in labels' worth of evidence
_SOLVER = {"maxiter": 50, "ftol": 1e-6}  # the weights are far noisier than this
_FEWEST_ROWS = 300
_MOST_CELLS = 100_000  # of labels × columns that do not compete
_MOST_CLASS_CELLS = 400_000  # the same for classes, of which a label tells of one only


class Belief(NamedTuple):
    """About the weights, before any evidence."""

    weights: np.ndarray
    penalty: float | np.ndarray  # on straying from them, in labels' worth of evidence
    least: float | None = None
    has_bias: bool = True


def enough_rows(labels: Labels) -> slice:
    """A few weights need not see each of many columns of each label."""
    return slice(None, None, labels.size // rows_needed(labels) + 1)


def rows_needed(labels: Labels) -> int:
    cells = _MOST_CLASS_CELLS if labels.target.exclusive else _MOST_CELLS
    return max(cells // labels.width, _FEWEST_ROWS)


def stack(
    votes: np.ndarray, guess: np.ndarray, labels: Labels, label_weights: np.ndarray, belief: Belief
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and bias for ``guess + bias + Σ_m weights[m] votes[m]``.

    `votes` is models × labels × columns.
    """
    from scipy.optimize import minimize  # slow to import, and applying the weights needs none

    target, truth, (models, count, width) = labels.target, labels.values, votes.shape
    ideal, flat = target.matrix(truth), votes.reshape(models, -1)
    label_weights = label_weights / min(target.dispersion(own, truth) for own in votes)
    # A point is the weights followed by the bias. Where the columns do not compete, a shift of
    # them all matters too, and all their labels speak for it, so it is not held back.
    freed = 0 if target.exclusive else 1 - 1 / width
    penalties = np.r_[np.broadcast_to(belief.penalty, models), np.full(width, _BIAS_PENALTY)]
    centre = np.r_[belief.weights, np.zeros(width)]
    # The solver's tolerances are for a loss near 1 or below, which rare labels keep far below.
    evidence = labels.given

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = point[:models], point[models:]
        errors = target.probabilities((weights @ flat).reshape(count, width) + guess + bias)
        strayed = point - centre
        strayed[models:] -= freed * bias.mean()
        loss = penalties @ ((point - centre) * strayed) / 2
        loss += target.loss(errors, truth, label_weights)
        errors -= ideal
        errors *= label_weights[:, None]
        gradient = np.r_[flat @ errors.ravel(), errors.sum(0)] + penalties * strayed
        return loss / max(evidence, 1), gradient / max(evidence, 1)

    found = minimize(
        loss_and_gradient,
        np.r_[np.full(models, 1 / models), np.zeros(width)],
        jac=True,
        method="L-BFGS-B",
        bounds=[(belief.least, None)] * models
        + [(None, None) if belief.has_bias else (0, 0)] * width,
        options=_SOLVER,
    ).x
    return found[:models], found[models:]
