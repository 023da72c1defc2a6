"""How far predictions can be trusted, judged by labels that were hidden from the model."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from nodelabel.errors import InputError
from nodelabel.folds import Folds
from nodelabel.problem import Labels

_Z = 1.6449  # of a two-sided 90% interval
_BINS = 10


@dataclass(frozen=True)
class HeldOut:
    """Calibrated probabilities for labelled nodes, from fits that did not see their labels."""

    folds: Folds
    labels: Labels
    probabilities: np.ndarray

    @property
    def conformity(self) -> np.ndarray:
        """The probability that each true label got, in rising order."""
        return np.sort(self.probabilities[np.arange(len(self.probabilities)), self.labels.codes])

    def sets(self, probabilities: np.ndarray, coverage: float) -> np.ndarray:
        """A mask of each node's plausible classes, which hold the truth for `coverage` of nodes."""
        return probabilities >= plausible_from(self.conformity, coverage)


def check_coverage(coverage: float | None) -> None:
    if coverage is not None and not 0 < coverage < 1:
        raise InputError(f"--coverage must lie between 0 and 1, as 0.9 does, but is {coverage}.")


def plausible_from(conformity: np.ndarray, coverage: float) -> float:
    """The conformal threshold. It is 0, admitting every class, if the labels are too few."""
    check_coverage(coverage)
    rank = math.floor((1 - coverage) * (len(conformity) + 1) + 1e-9)
    return float(conformity[min(rank, len(conformity)) - 1]) if rank and len(conformity) else 0.0


def coverage_notes(conformity: np.ndarray, coverage: float | None) -> list[str]:
    """Why every class is listed as plausible, if it is."""
    if coverage is None or plausible_from(conformity, coverage) > 0:
        return []
    if plausible_from(np.ones_like(conformity), coverage) == 0:
        cause = "Too few labels could be hidden"
    else:
        cause = (
            f"About {np.mean(conformity == 0):.0%} of the nodes seem to be of classes that have "
            f"no label, which is too many"
        )
    return [f"{cause} to promise a coverage of {coverage}, so every class is listed as plausible."]


def interval(right: int, count: int) -> list[float]:
    """Wilson's 90% interval for a share."""
    half = _Z * math.sqrt(right * (count - right) / count + _Z**2 / 4)
    return [min(max((right + _Z**2 / 2 + sign * half) / (count + _Z**2), 0), 1) for sign in (-1, 1)]


def reliability(confidence: np.ndarray, right: np.ndarray) -> list[dict[str, Any]]:
    """Mean confidence beside accuracy, in ten equal ranges of confidence."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return [
        {
            "nodes": int(rows.sum()),
            "confidence": float(confidence[rows].mean()),
            "accuracy": float(right[rows].mean()),
        }
        for rows in (bins == number for number in np.unique(bins))
    ]


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    gaps = (
        it["nodes"] * abs(it["confidence"] - it["accuracy"])
        for it in reliability(confidence, right)
    )
    return float(sum(gaps) / len(right))


def assess(held: HeldOut) -> dict[str, Any]:
    """Estimated accuracy and its kin, as shares. `classes` is in the order of the class numbers."""
    truth, predicted, count = held.labels.codes, held.probabilities.argmax(1), held.labels.count
    right = predicted == truth
    members, guesses, hits = (
        np.bincount(it, minlength=count) for it in (truth, predicted, truth[right])
    )
    classes = [
        {
            "recall": hit / size if size else None,
            "recall_interval": interval(hit, size) if size else None,
            "precision": hit / guessed if guessed else None,
        }
        for size, guessed, hit in zip(
            members.tolist(), guesses.tolist(), hits.tolist(), strict=True
        )
    ]
    return {
        "accuracy": float(right.mean()),
        "interval": interval(int(right.sum()), len(right)),
        "macro_f1": float((2 * hits[members > 0] / (members + guesses)[members > 0]).mean()),
        "commonest_class": float(members.max() / len(truth)),
        "calibration_error": calibration_error(held.probabilities.max(1), right),
        "labels_hidden": len(truth),
        "folds": held.folds.count,
        "classes": classes,
    }


def graph_effect(right: np.ndarray, right_without: np.ndarray) -> dict[str, Any]:
    """Compares on the same hidden labels. Only a gain beyond chance counts (McNemar's test)."""
    gained, lost = int((right & ~right_without).sum()), int((right_without & ~right).sum())
    return {
        "without": float(right_without.mean()),
        "helped": gained - lost > _Z * math.sqrt(gained + lost),
    }
