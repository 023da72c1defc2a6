"""How many candidates and folds a job can afford."""

from collections.abc import Callable

from nodelabel.auto.candidate import Candidate
from nodelabel.core.folds import FEWEST_HELD_OUT, Folds
from nodelabel.core.nodes import Nodes

_BASE_SECONDS, _SECONDS_A_NODE = 15, 60e-6  # the budget
_NEAREST_EXTRA = 3  # seconds beyond the budget, which models on a useless graph may have used up
_MANY_LABELS = 1000  # from which five folds will do
_FEW_FOLDS, _MANY_FOLDS = 5, 10


def plan(
    candidates: list[Candidate], nodes: Nodes, deal: Callable[[int], Folds]
) -> tuple[list[Candidate], Folds]:
    """Ten folds if every candidate fits the budget so; else five, and the candidates that fit."""
    budget, folds = _BASE_SECONDS + _SECONDS_A_NODE * nodes.graph.size, deal(_MANY_FOLDS)
    if folds.held_out.sum() < FEWEST_HELD_OUT:  # nothing can be chosen, so take the safe ones
        safe = (one for one in candidates if one.prior_weight or one.method == "propagation")
        return list(safe), folds
    needed = sum(one.seconds(folds) for one in candidates if not one.uses_nearest)
    if len(folds.numbers) > _MANY_LABELS or needed > budget / 2:
        folds = deal(_FEW_FOLDS)
    chosen: list[Candidate] = []
    for candidate in candidates:
        seconds = candidate.seconds(folds)
        if candidate.uses_nearest and any(one.uses_nearest for one in chosen):
            seconds -= candidate.cost.setup  # they share one search
        if seconds <= budget + _NEAREST_EXTRA * candidate.uses_nearest or not chosen:
            chosen.append(candidate)
            budget -= seconds
    return chosen, folds
