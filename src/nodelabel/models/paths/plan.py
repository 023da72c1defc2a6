"""Lists the blocks that are worth computing: the simplest first, for as long as a budget lasts.

The budget grows with the number of rows alone. So neither a hub nor a wide schema can exhaust time
or memory, and sizes decide the plan, which makes it reproducible.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nodelabel.core.hetero.graph import HeteroGraph, Step
from nodelabel.engines.base import NARROWEST
from nodelabel.models.paths.blocks import COUNT, LABELS, MEASURE, SIMPLE, WORDS, Block, Source
from nodelabel.models.paths.routes import Routes
from nodelabel.models.paths.sources import sources_of

_LONGEST_PATH, _LONGEST_LOOP = 3, 4  # steps: to columns, and back to labels
# Each sort of block has a quota, so that many of one cannot crowd out the others.
_QUOTAS = {
    "simple": 400,
    "plain": 120,
    "simple split": 200,
    "split": 100,
    "loop": 24,
    "split loop": 24,
}

# Rough seconds: for each row, to sum it up or to make a step of it; and for each float on a step.
_SUMMING, _COUNTING, _LINKING, _STEPPING = 6e-8, 1e-8, 5e-8, 3e-10
_BASE_SECONDS, _SECONDS_A_ROW = 2, 8e-7
_LOOP_FITS = 4  # labels are spread again for each fit, which counts as so many
_BASE_FLOATS, _FLOATS_A_NODE = 2**27, 64


class Widths(NamedTuple):
    words: int  # principal directions
    labels: int  # columns that are spread along a loop


def plan_blocks(graph: HeteroGraph, widths: Widths) -> list[Block]:
    """Those that need no labels, and then those that do."""
    routes = Routes(graph)
    sources = {kind.name: list(sources_of(kind, routes)) for kind in graph.kinds}
    free = [
        Block(path, source)
        for path in routes.paths(_LONGEST_PATH)
        for source in sources[routes.end(path)]
        if source.what != WORDS or len(path) < _LONGEST_PATH
    ]
    loops = [Block(path, Source(LABELS, graph.labelled)) for path in routes.loops(_LONGEST_LOOP)]
    return [*_affordable(free, routes, widths), *_affordable(loops, routes, widths)]


def _affordable(wanted: list[Block], routes: Routes, widths: Widths) -> Iterator[Block]:
    """What one block has computed on its way, the next gets for nothing."""
    graph = routes.graph
    seconds = _BASE_SECONDS + _SECONDS_A_ROW * sum(table.size for table in graph.tables.values())
    floats = _BASE_FLOATS + _FLOATS_A_NODE * sum(kind.size for kind in graph.kinds)
    done: set[Block | Step] = set()
    taken: Counter[str] = Counter()

    def turn(block: Block) -> tuple[int, bool, float]:
        return block.complexity, block != block.unsplit(), routes.rows(block.path)

    for block in sorted(wanted, key=turn):
        sort = _sort_of(block)
        if taken[sort] == _QUOTAS[sort]:
            continue
        new = {part: cost for part, cost in _costs(block, routes, widths) if part not in done}
        time, memory = np.sum([(0, 0), *new.values()], axis=0)
        if (time <= seconds and memory <= floats) or not done:
            seconds, floats = seconds - time, floats - memory
            done.update(new)
            taken[sort] += 1
            yield block


def _sort_of(block: Block) -> str:
    is_split = block != block.unsplit()
    if block.source.what == LABELS:
        return "split loop" if is_split else "loop"
    if is_split:
        return "simple split" if block.complexity <= SIMPLE else "split"
    return "simple" if block.complexity <= SIMPLE else "plain"


def _costs(
    block: Block, routes: Routes, widths: Widths
) -> Iterator[tuple[Block | Step, tuple[float, float]]]:
    """The seconds and the lasting floats of all that goes into a block."""
    graph, (path, source) = routes.graph, block
    of_labels = source.what == LABELS
    width = source.width(graph, widths.labels if of_labels else widths.words)
    fits, kept = (_LOOP_FITS, 0) if of_labels else (1, width)
    rate = {MEASURE: _SUMMING, COUNT: _LINKING}.get(source.what, _COUNTING)
    rows = routes.size(source.table, source.split) * max(len(source.links), 1)
    yield Block((), source), (rate * rows, kept * graph.tables[source.kind(graph)].size)
    for start, step in enumerate(path):
        rows = routes.rows((step,))
        yield step, (_LINKING * rows, 0)
        seconds = fits * _STEPPING * rows * max(width, NARROWEST)
        yield Block(path[start:], source), (seconds, kept * graph.size_at(step.table, step.start))
