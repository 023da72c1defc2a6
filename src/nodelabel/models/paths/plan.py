"""Lists the blocks that are worth computing: the simplest first, for as long as a budget lasts.

The budget grows with the number of rows alone. So neither a hub nor a wide schema can exhaust time
or memory, and sizes decide the plan, which makes it reproducible.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from nodelabel.core.hetero.graph import HeteroGraph, Step
from nodelabel.core.hetero.records import NO_ROW, OWN, Records, Split
from nodelabel.engines.base import NARROWEST
from nodelabel.models.paths.blocks import (
    CATEGORY,
    COUNT,
    LABELS,
    MEASURE,
    NUMBERS,
    WORDS,
    Block,
    Path,
    Source,
)

_LONGEST_PATH, _LONGEST_LOOP = 3, 4  # steps: to columns, and back to labels
_MOST_PATHS = 96  # of one length
_MOST_BLOCKS, _MOST_LOOPS = 240, 32
_MOST_BORROWED = 8  # measures of a linked node, whose extremes are taken as well as their mean
_LEAST_SPLIT = 0.01  # of a table's rows, within a split and outside it
_DIRECTED_STEPS = 2  # a longer path goes both ways within a kind, and takes all rows

# Rough seconds: for each row, to sum it up or to make a step of it; and for each float on a step.
_SUMMING, _COUNTING, _LINKING, _STEPPING = 6e-8, 1e-8, 5e-8, 3e-10
_BASE_SECONDS, _SECONDS_A_ROW = 2, 8e-7
_LOOPS_SHARE = 0.25  # of that, for each fit's labels
_BASE_FLOATS, _FLOATS_A_NODE = 2**27, 64


class Widths(NamedTuple):
    words: int  # principal directions
    labels: int  # columns that are spread along a loop


class Plan:
    def __init__(self, graph: HeteroGraph, widths: Widths) -> None:
        self.graph, self.widths = graph, widths
        self._seconds = _BASE_SECONDS + _SECONDS_A_ROW * sum(t.size for t in graph.tables.values())
        self._splits = {name: dict(_shares(records)) for name, records in graph.tables.items()}

    def blocks(self) -> list[Block]:
        """Those that need no labels."""
        sources = {kind.name: list(self._sources(kind)) for kind in self.graph.kinds}
        wanted = [
            Block(path, source)
            for path in self._paths(_LONGEST_PATH)
            for source in sources[self._end(path)]
            if not path or source.what != WORDS or len(path) < _LONGEST_PATH
        ]
        floats = _BASE_FLOATS + _FLOATS_A_NODE * sum(kind.size for kind in self.graph.kinds)
        return list(islice(self._affordable(wanted, self._seconds, floats), _MOST_BLOCKS))

    def loops(self) -> list[Block]:
        """The paths that lead back to the label's kind, along which known labels can come."""
        labelled = self.graph.labelled
        wanted = [
            Block(path, Source(LABELS, labelled))
            for path in self._paths(_LONGEST_LOOP, home=True)
            if path and self._end(path) == labelled
        ]
        return list(islice(self._affordable(wanted, self._seconds, np.inf), _MOST_LOOPS))

    def _affordable(self, wanted: list[Block], seconds: float, floats: float) -> Iterator[Block]:
        """What one block has computed on its way, the next gets for nothing."""
        done: set[Block | Step] = set()
        for block in sorted(wanted, key=lambda block: (complexity(block), self._rows(block.path))):
            new = {part: cost for part, cost in self._costs(block) if part not in done}
            time, memory = np.sum([(0, 0), *new.values()], axis=0)
            if (time <= seconds and memory <= floats) or not done:
                seconds, floats = seconds - time, floats - memory
                done.update(new)
                yield block

    def _costs(self, block: Block) -> Iterator[tuple[Block | Step, tuple[float, float]]]:
        """The seconds and floats of all that goes into a block."""
        graph, (path, source) = self.graph, block
        of_labels = source.what == LABELS
        width = source.width(graph, self.widths.labels if of_labels else self.widths.words)
        rate = {MEASURE: _SUMMING, COUNT: _LINKING}.get(source.what, _COUNTING)
        rows = self._size(source.table, source.split) * max(len(source.links), 1)
        yield Block((), source), (rate * rows, width * graph.tables[source.kind(graph)].size)
        for start, step in enumerate(path):
            rows = self._rows((step,))
            yield step, (_LINKING * rows, 2 * rows)
            seconds = _STEPPING * rows * max(width, NARROWEST)
            floats = width * graph.size_at(step.table, step.start)
            yield (
                Block(path[start:], source),
                (seconds / (_LOOPS_SHARE if of_labels else 1), floats),
            )

    def _size(self, table: str, split: Split | None) -> float:
        return self.graph.tables[table].size * (self._splits[table][split] if split else 1)

    def _rows(self, path: Path) -> float:
        return sum(self._size(step.table, step.split) * (1 + step.both_ways) for step in path)

    def _end(self, path: Path) -> str:
        return self.graph.kind_at(path[-1].table, path[-1].end) if path else self.graph.labelled

    def _paths(self, longest: int, home: bool = False) -> Iterator[Path]:
        """From the label's kind. With `home`, those that can return there come first."""
        level: list[Path] = [()]
        for length in range(longest + 1):
            yield from level
            longer = [
                (*path, step)
                for path in level
                for step in self._steps[self._end(path)]
                if length < longest and self._may_follow(path, step)
            ]
            if home:
                longer = [
                    path for path in longer if self._distances[self._end(path)] < longest - length
                ]
            longer.sort(key=lambda path: (_oddities(path), self._rows(path)))
            level = longer[:_MOST_PATHS]

    def _may_follow(self, path: Path, step: Step) -> bool:
        steps = [*path, step]
        within_a_kind = [one for one in steps if self._is_within_a_kind(one)]
        one_way = [one for one in within_a_kind if not one.both_ways]
        if one_way and (len(one_way) < len(within_a_kind) or len(steps) > _DIRECTED_STEPS):
            return False
        splits = [one for one in steps if one.split]
        if len({one.split for one in splits}) > 1 or (splits and len(steps) > _DIRECTED_STEPS):
            return False
        # From a customer to its orders, and back to their customer, is no way at all.
        turns_back = bool(path) and step._replace(split=None) == path[-1].reversed()._replace(
            split=None
        )
        return not (turns_back and step.start == OWN and not step.both_ways)

    def _is_within_a_kind(self, step: Step) -> bool:
        return self.graph.kind_at(step.table, step.start) == self.graph.kind_at(
            step.table, step.end
        )

    @cached_property
    def _steps(self) -> dict[str, list[Step]]:
        """By the kind at which they start."""
        steps: dict[str, list[Step]] = {kind.name: [] for kind in self.graph.kinds}
        for records in self.graph.tables.values():
            for start, end in records.pairs():
                for split in (None, *self._splits[records.name]):
                    step = Step(records.name, start.name, end.name, split=split)
                    if start.kind == end.kind:
                        steps[start.kind].append(step._replace(both_ways=True))
                    if start.kind != end.kind or self._has_direction(records, start.name, end.name):
                        steps[start.kind].append(step)
                        steps[end.kind].append(step.reversed())
        return steps

    @cached_property
    def _distances(self) -> dict[str, int]:
        """Each kind's number of steps from the label's."""
        distances = dict.fromkeys(self._steps, _LONGEST_LOOP) | {self.graph.labelled: 0}
        for _ in range(_LONGEST_LOOP):
            for kind, steps in self._steps.items():
                nearest = min(
                    (distances[self._end((step,))] for step in steps), default=_LONGEST_LOOP
                )
                distances[kind] = min(distances[kind], nearest + 1)
        return distances

    def _has_direction(self, records: Records, start: str, end: str) -> bool:
        """Not so if every edge is listed both ways, for which equal degrees are the sign."""
        size = self.graph.size_at(records.name, start)
        one, other = (
            np.bincount(records.references[link].rows - NO_ROW, minlength=size + 1)
            for link in (start, end)
        )
        return records.directed and not np.array_equal(one, other)

    def _sources(self, kind: Records) -> Iterator[Source]:
        if kind.measures:
            yield Source(NUMBERS, kind.name)
        yield from _terms(kind, links=())
        for records in self.graph.tables.values():
            for links, contrast in self._groupings(records, kind.name):
                for split in (None, *self._splits[records.name]):
                    count = Source(COUNT, records.name, links, split=split, contrast=contrast)
                    yield count
                    for column in records.measures:
                        yield count._replace(what=MEASURE, column=column)
                if not (contrast or records.is_kind):  # a kind's own are one step away
                    yield from _terms(records, links)
                if len(links) == 1:
                    yield from self._borrowed(records, links)

    def _groupings(self, records: Records, kind: str) -> Iterator[tuple[tuple[str, ...], bool]]:
        """The ways to give a table's rows to a kind's nodes, and whether each is a contrast."""
        links = [link.name for link in records.links if link.kind == kind]
        if len(links) == 2 and not self._has_direction(records, *links):
            yield tuple(links), False
            return
        yield from (((link,), False) for link in links)
        for pair in combinations(links, 2):
            yield from ((pair, False), (pair, True))

    def _borrowed(self, records: Records, links: tuple[str, ...]) -> Iterator[Source]:
        """The measures of the nodes at the rows' other ends, such as the prices of products."""
        for other in records.links:
            measures = self.graph.tables[other.kind].measures
            if other.name not in links and len(measures) <= _MOST_BORROWED:
                for column in measures:
                    yield Source(MEASURE, records.name, links, column, via=other.name)


def _terms(records: Records, links: tuple[str, ...]) -> Iterator[Source]:
    for column in records.categories:
        yield Source(CATEGORY, records.name, links, column)
    if records.is_wide:
        yield Source(WORDS, records.name, links)


def _shares(records: Records) -> Iterator[tuple[Split, float]]:
    """The splits of a table with links, each with its share of the rows."""
    for split in records.splits() if records.links and records.size else ():
        share = records.within(split).mean()
        is_type = split.column in records.categories and records.categories[split.column].is_type
        if is_type or _LEAST_SPLIT < share < 1 - _LEAST_SPLIT:
            yield split, float(share)


def _oddities(path: Path) -> int:
    return len({step.split for step in path} - {None})


def complexity(block: Block) -> int:
    """One for each step, and for each way in which it is more than a plain summary."""
    path, source = block
    variations = bool(source.split) + bool(source.via) + (len(source.links) > 1)
    return len(path) + _oddities(path) + variations
