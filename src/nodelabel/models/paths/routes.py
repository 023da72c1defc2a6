"""Lists the paths that lead from the label's kind of node, the cheapest of each length first."""

from collections.abc import Iterator

import numpy as np

from nodelabel.core.hetero.graph import HeteroGraph, Step
from nodelabel.core.hetero.records import OWN, Records, Split
from nodelabel.models.paths.blocks import Path, splits_on

_MOST_PATHS = 96  # of one length
_DETAILED_STEPS = 2  # a longer path goes both ways within a kind, and takes all rows
_LEAST_SPLIT = 0.01  # of a table's rows, within a split and outside it


class Routes:
    def __init__(self, graph: HeteroGraph) -> None:
        self.graph = graph
        # For each table, the splits that are worth taking, with their shares of its rows.
        self.splits = {name: dict(_shares(records)) for name, records in graph.tables.items()}
        self._steps: dict[str, list[Step]] = {kind.name: [] for kind in graph.kinds}  # by start
        for records in graph.tables.values():
            for step in self._steps_of(records):
                self._steps[graph.kind_at(step.table, step.start)].append(step)

    def end(self, path: Path) -> str:
        return self.graph.kind_at(path[-1].table, path[-1].end) if path else self.graph.labelled

    def size(self, table: str, split: Split | None) -> float:
        return self.graph.tables[table].size * (self.splits[table][split] if split else 1)

    def rows(self, path: Path) -> float:
        """The rows of all its steps, which is what it costs."""
        return sum(self.size(step.table, step.split) * (1 + step.both_ways) for step in path)

    def paths(self, longest: int) -> Iterator[Path]:
        level: list[Path] = [()]
        for _ in range(longest):
            yield from level
            level = self._best(self._extended(level))
        yield from level

    def loops(self, longest: int) -> Iterator[Path]:
        """The paths that lead back to the label's kind."""
        distances = self._distances(longest)
        level: list[Path] = [()]
        for left in reversed(range(longest)):
            longer = self._extended(level)
            level = self._best([path for path in longer if distances[self.end(path)] <= left])
            yield from (path for path in level if self.end(path) == self.graph.labelled)

    def _extended(self, paths: list[Path]) -> list[Path]:
        longer = ((*path, step) for path in paths for step in self._steps[self.end(path)])
        return list(filter(self._is_sensible, longer))

    def _best(self, paths: list[Path]) -> list[Path]:
        return sorted(paths, key=lambda path: (len(splits_on(path)), self.rows(path)))[:_MOST_PATHS]

    def _is_sensible(self, path: Path) -> bool:
        """Judged by its last step. It keeps to one split, and either heeds directions or not."""
        one_way = {not step.both_ways for step in path if self._is_within_a_kind(step)}
        splits = splits_on(path)
        if len(one_way) > 1 or len(splits) > 1:
            return False
        if len(path) > _DETAILED_STEPS and (splits or any(one_way)):
            return False
        # From a customer to its orders, and back to their customer, is no way at all.
        *before, last = (step._replace(split=None) for step in path[-2:])
        return not (before == [last.reversed()] and last.start == OWN and not last.both_ways)

    def _is_within_a_kind(self, step: Step) -> bool:
        references = self.graph.tables[step.table].references
        return references[step.start].kind == references[step.end].kind

    def _steps_of(self, records: Records) -> Iterator[Step]:
        for start, end in records.pairs(derived=True):
            within_a_kind = start.kind == end.kind
            directed = not within_a_kind or records.has_direction(start.name, end.name)
            for split in (None, *self.splits[records.name]):
                step = Step(records.name, start.name, end.name, split=split)
                if within_a_kind:
                    yield step._replace(both_ways=True)
                if directed:
                    yield from (step, step.reversed())

    def _distances(self, farthest: int) -> dict[str, int]:
        """Each kind's number of steps from the label's, up to `farthest`."""
        distances = dict.fromkeys(self._steps, farthest) | {self.graph.labelled: 0}
        for _ in range(farthest):
            for kind, steps in self._steps.items():
                by_steps = (distances[self.end((step,))] + 1 for step in steps)
                distances[kind] = min([distances[kind], *by_steps])
        return distances


def _shares(records: Records) -> Iterator[tuple[Split, float]]:
    if not (records.links and records.size):
        return
    for split in records.splits():
        share = np.mean(records.within(split))
        is_type = split.column in records.categories and records.categories[split.column].is_type
        if is_type or _LEAST_SPLIT < share < 1 - _LEAST_SPLIT:
            yield split, float(share)
