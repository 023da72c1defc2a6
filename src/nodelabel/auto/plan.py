"""How much a job may spend, and on how many folds."""

from collections.abc import Callable

from nodelabel.auto.candidate import Candidate
from nodelabel.core.folds import Folds

EFFORTS = {"low": 0.25, "normal": 1, "high": 5}  # factors on the budget
_SECONDS, _SECONDS_A_NODE = 22, 8e-6  # the budget is the greater of these
_MANY_LABELS = 1000  # from which five folds will do
_FEW_FOLDS, _MANY_FOLDS = 5, 10


def budget_for(size: int, effort: str) -> float:
    """In estimated seconds, for a graph of so many nodes."""
    return EFFORTS[effort] * max(_SECONDS, _SECONDS_A_NODE * size)


def folds_for(candidates: list[Candidate], budget: float, deal: Callable[[int], Folds]) -> Folds:
    """Ten if the labels are few and that is cheap, and else five."""
    folds = deal(_MANY_FOLDS)
    needed = sum(one.seconds(folds.used + 1) for one in candidates if not one.uses_nearest)
    is_dear = len(folds.numbers) > _MANY_LABELS or needed > budget / 2
    return deal(_FEW_FOLDS) if is_dear and folds.can_choose else folds
