"""Lists all that a kind of node has: its own columns, and summaries of the rows that link to it."""

from collections.abc import Iterator
from itertools import combinations

from nodelabel.core.hetero.graph import HeteroGraph
from nodelabel.core.hetero.records import Records
from nodelabel.models.paths.blocks import CATEGORY, COUNT, MEASURE, NUMBERS, WORDS, Source
from nodelabel.models.paths.routes import Routes

_MOST_BORROWED = 8  # measures of a linked node, whose extremes are taken as well as their mean


def sources_of(kind: Records, routes: Routes) -> Iterator[Source]:
    if kind.measures:
        yield Source(NUMBERS, kind.name)
    yield from _terms(kind, links=())
    for records in routes.graph.tables.values():
        for links, contrast in _groupings(records, kind.name):
            for split in (None, *routes.splits[records.name]):
                count = Source(COUNT, records.name, links, split=split, contrast=contrast)
                yield count
                yield from (count._replace(what=MEASURE, column=name) for name in records.measures)
            if not (contrast or records.is_kind):  # those of a kind are one step away
                yield from _terms(records, links)
            if len(links) == 1:
                yield from _borrowed(routes.graph, records, links)


def _groupings(records: Records, kind: str) -> Iterator[tuple[tuple[str, ...], bool]]:
    """The ways to give a table's rows to a kind's nodes, and whether each is a contrast."""
    links = [link.name for link in records.links if link.kind == kind]
    if len(links) == 2 and not records.has_direction(*links):
        yield tuple(links), False
        return
    yield from (((link,), False) for link in links)
    for pair in combinations(links, 2):
        yield from ((pair, False), (pair, True))


def _borrowed(graph: HeteroGraph, records: Records, links: tuple[str, ...]) -> Iterator[Source]:
    """The measures of the nodes at the rows' other ends, such as the prices of products."""
    for other in records.links:
        measures = graph.tables[other.kind].measures
        if other.name not in links and len(measures) <= _MOST_BORROWED:
            for column in measures:
                yield Source(MEASURE, records.name, links, column, via=other.name)


def _terms(records: Records, links: tuple[str, ...]) -> Iterator[Source]:
    for column in records.categories:
        yield Source(CATEGORY, records.name, links, column)
    if records.is_wide:
        yield Source(WORDS, records.name, links)
