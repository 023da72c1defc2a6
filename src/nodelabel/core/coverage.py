"""For each node a set of classes, or an interval, which holds the truth as often as asked."""

import math

import numpy as np

from nodelabel.errors import InputError

DEFAULT_COVERAGE = 0.9  # of the intervals round a number
_ROUNDING = 1e-9  # 1 - 0.9 falls just short of 0.1, which would lower a whole rank by one


def check_coverage(coverage: float | None) -> None:
    if coverage is not None and not 0 < coverage < 1:
        raise InputError(f"--coverage must lie between 0 and 1, as 0.9 does, but is {coverage}.")


def plausible_from(conformity: np.ndarray, coverage: float) -> float:
    """The conformal threshold. It is 0, admitting every class, if no other keeps the promise."""
    check_coverage(coverage)
    rank = math.floor((1 - coverage) * (len(conformity) + 1) + _ROUNDING)
    rank = min(rank, len(conformity))
    return float(conformity[rank - 1]) if rank else 0.0


def conformal_ends(residuals: np.ndarray, coverage: float) -> np.ndarray:
    """The two of these rising residuals between which a new one falls. NaN if they are too few."""
    rank = math.floor((1 - coverage) / 2 * (len(residuals) + 1) + _ROUNDING)
    return residuals[[rank - 1, -rank]] if rank else np.full(2, np.nan)


def plausible(probabilities: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """A mask of the classes that reach their threshold, and of each node's likeliest class."""
    mask = probabilities >= thresholds
    mask[np.arange(len(mask)), probabilities.argmax(1)] = True
    return mask


def interval_notes(residuals_by_level: list[np.ndarray], coverage: float) -> list[str]:
    """Why a number has no interval, if it has none."""
    count = sum(map(len, residuals_by_level))
    if not np.isnan(conformal_ends(np.zeros(count), coverage)).any():
        return []
    needed = math.ceil(2 / (1 - coverage) - 1 - _ROUNDING)
    return [
        f"The columns 'low' and 'high' are empty, as a coverage of {coverage} takes {needed:,} "
        f"hidden labels that can stand for the predicted nodes, and there were {count:,}."
    ]


def coverage_notes(conformity: np.ndarray, coverage: float | None) -> list[str]:
    """Why every class is listed as plausible, if it is."""
    if coverage is None or plausible_from(conformity, coverage) > 0:
        return []
    if plausible_from(np.ones_like(conformity), coverage) == 0:
        cause = "Too few hidden labels can stand for the predicted nodes"
    else:
        cause = (
            f"About {np.mean(conformity == 0):.0%} of the nodes seem to be of classes that have "
            f"no label, which is too many"
        )
    return [f"{cause} to promise a coverage of {coverage}, so every class is listed as plausible."]
