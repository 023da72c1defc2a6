"""Spends the budget where held-out labels show gain, in the manner of successive halving.

Every candidate that can be afforded runs the first folds. Those that earn a place in a blend go on
to the other folds first, and those that are clearly beaten do not. Costs are estimates from sizes,
and never readings of a clock, so the outcome is reproducible.
"""

import math
from collections.abc import Callable

import numpy as np

from nodelabel.auto.blend import Blend
from nodelabel.auto.candidate import Candidate
from nodelabel.auto.cross_validation import CrossValidation, Tried
from nodelabel.core.labels import Labels

_HEAT_SHARE = 0.2  # of the folds: the first ones, which as in a race are called the heat
_HEAT_BUDGET = 0.6  # the share that the first folds may take, unless all else is paid for
_ENOUGH_TO_DROP = 500  # labels; fewer may hide a candidate's use in a blend
_FAR_AHEAD = 0.1  # of the runner-up's errors
_CHEAP = 1  # second
_NEAREST_EXTRA = 3  # seconds beyond the budget, which models on a useless graph may have used up
_CLEAR_LEAD = 0.02  # of merit; the best of several models on a useless graph may lead by less

BlendOf = Callable[[list[Tried], Labels], Blend]


class Race:
    def __init__(
        self,
        candidates: list[Candidate],
        validation: CrossValidation,
        budget: float,
        blend_of: BlendOf,
    ) -> None:
        self._candidates, self._validation, self._blend_of = candidates, validation, blend_of
        self._budget, self._spent = budget, 0.0
        folds = validation.folds
        self._heat = math.ceil(_HEAT_SHARE * folds.used)
        # Against a clock, a candidate is finished at once, as there may be no time later. So it is
        # if the first folds would tell little, and the budget forces no choice.
        tells = validation.labels.subset(folds.first(self._heat)).given >= _ENOUGH_TO_DROP
        is_short = sum(one.seconds(folds.used + 1) for one in candidates) > budget
        if validation.has_deadline or not folds.can_choose or not (tells or is_short):
            self._heat = folds.used
        self._held = validation.labels.subset(folds.first(self._heat))

    def run(self) -> list[Candidate]:
        """Fill the validation's `tried` and `dropped`. Returns the needless candidates."""
        validation = self._validation
        heat, needless = self._first_folds()
        finished: dict[str, Tried] = {}
        for entrant in self._most_useful(heat):
            candidate = entrant.candidate
            cost = self._to_finish(candidate)
            if finished and self._spent + cost > self._allowed(candidate):
                continue
            if whole := validation.finish(entrant, self._heat, must=not finished):
                finished[candidate.name] = whole
                self._spent += cost
        for entrant in heat:
            if whole := finished.get(entrant.candidate.name):
                validation.tried.append(whole)
            else:
                validation.dropped.append((entrant, self._held))
        return needless

    def _first_folds(self) -> tuple[list[Tried], list[Candidate]]:
        heat: list[Tried] = []
        needless = []
        for candidate in self._candidates:
            if candidate.uses_nearest and self._graph_leads(heat):
                needless.append(candidate)  # edges from the features would add nothing
                continue
            cost = candidate.seconds(self._heat)
            if candidate.uses_nearest and any(one.candidate.uses_nearest for one in heat):
                cost -= candidate.cost.setup  # they share one search
            if heat and not self._affords(candidate, cost, heat):
                continue
            if entrant := self._validation.start(candidate, self._heat, must=not heat):
                heat.append(entrant)
                self._spent += cost
        return heat, needless

    def _affords(self, candidate: Candidate, cost: float, heat: list[Tried]) -> bool:
        """Whether enough is left to finish all, or at least either this one or the leader."""
        if cost > _CHEAP and self._is_won(heat):
            return False
        allowed, spent = self._allowed(candidate), self._spent + cost
        own, others = self._to_finish(candidate), [self._to_finish(one.candidate) for one in heat]
        if spent + own + sum(others) <= allowed:
            return True
        of_leader = self._to_finish(max(heat, key=self._merit).candidate)
        return spent <= _HEAT_BUDGET * allowed and spent + max(own, of_leader) <= allowed

    def _is_won(self, heat: list[Tried]) -> bool:
        """Whether the leader is so far ahead of others on the graph that little can be gained."""
        errors = sorted(1 - self._merit(one) for one in heat if one.candidate.uses_graph)
        tells = self._held.given >= _ENOUGH_TO_DROP and len(errors) > 1
        return tells and errors[0] < _FAR_AHEAD * errors[1]

    def _allowed(self, candidate: Candidate) -> float:
        return self._budget + _NEAREST_EXTRA * candidate.uses_nearest

    def _to_finish(self, candidate: Candidate) -> float:
        """The other folds, and a fit on all labels."""
        return (self._validation.folds.used - self._heat + 1) * candidate.cost.fit

    def _most_useful(self, heat: list[Tried]) -> list[Tried]:
        """Those that may go on, in the order of their claim to what is left of the budget."""
        costs = sum(self._to_finish(one.candidate) for one in heat)
        can_drop = self._held.given >= _ENOUGH_TO_DROP and self._heat < self._validation.folds.used
        if len(heat) == 1 or not self._held.size:
            return heat
        if not can_drop and self._spent + costs <= self._budget:
            return heat
        # The main blend, the one for graphs without labels, and the one that ignores the graph.
        label_free = [one for one in heat if not one.candidate.reads_labels]
        graph_free = [one for one in heat if not one.candidate.uses_graph]
        useful = [one for group in (heat, label_free, graph_free) for one in self._members(group)]
        by_merit = sorted(heat, key=self._merit, reverse=True)
        target, values, best = self._held.target, self._held.values, by_merit[0]
        rest = [
            one
            for one in by_merit
            if not (can_drop and target.beats(best.scores, one.scores, values))
        ]
        return list({one.candidate.name: one for one in [best, *useful, *rest]}.values())

    def _members(self, group: list[Tried]) -> list[Tried]:
        """Of their blend, the weightiest first."""
        if len(group) < 2:
            return group
        weights = self._blend_of(group, self._held).weights
        order = np.argsort(-weights, kind="stable")
        return [group[place] for place in order[: max(np.count_nonzero(weights), 1)]]

    def _merit(self, entrant: Tried) -> float:
        held = self._held
        return held.target.merit(entrant.scores, held.values) if held.given else 0

    def _graph_leads(self, heat: list[Tried]) -> bool:
        """Whether the best candidate so far owes much to the graph."""
        best = {True: 0.0, False: 0.0}  # with the graph and without
        for one in heat:
            uses_graph = one.candidate.uses_graph
            best[uses_graph] = max(best[uses_graph], self._merit(one))
        return best[True] - best[False] > _CLEAR_LEAD
