"""A block of columns: what a kind of node has, averaged along a path back to the label's."""

from typing import Any, NamedTuple

from nodelabel.core.hetero.graph import HeteroGraph, Step
from nodelabel.core.hetero.records import Split
from nodelabel.core.hetero.summaries import statistics_of

Path = tuple[Step, ...]

# What a node has: its own numbers, or a summary of the rows that refer to it; for either, a
# category or words; and its known label.
NUMBERS, COUNT, MEASURE = "numbers", "count", "measure"
CATEGORY, WORDS, LABELS = "category", "words", "labels"
SIMPLE = 1  # the complexity up to which a block is one that any analyst would look at
COUNTS = ("rows", "different partners", "share returned")


def splits_on(path: Path) -> set[Split]:
    return {step.split for step in path if step.split}


class Source(NamedTuple):
    """Columns for each node of one kind."""

    what: str
    table: str
    links: tuple[str, ...] = ()  # that give the table's rows to the nodes; none for a node's own
    column: str = ""
    split: Split | None = None
    via: str = ""  # the link to the nodes whose `column` it is, unless it is the table's own
    contrast: bool = False  # with two links: the first's summary less the second's, not both as one

    def kind(self, graph: HeteroGraph) -> str:
        return graph.kind_at(self.table, self.links[0]) if self.links else self.table

    def sides(self) -> list["Source"]:
        """Those between which it is a contrast, if it is one."""
        links = self.links if self.contrast else ()
        return [self._replace(links=(link,), contrast=False) for link in links]

    def width(self, graph: HeteroGraph, directions: int) -> int:
        """`directions` is that of words, and of labels."""
        records = graph.tables[graph.kind_at(self.table, self.via) if self.via else self.table]
        if self.what == NUMBERS:
            return len(records.measures)
        if self.what == MEASURE:
            return len(statistics_of(records.measures[self.column]))
        if self.what == CATEGORY:
            return len(records.categories[self.column].words)
        return len(COUNTS) if self.what == COUNT else directions


class Block(NamedTuple):
    path: Path
    source: Source

    @property
    def complexity(self) -> int:
        """One for each step, and for each way in which it is more than a plain summary."""
        path, source = self
        variations = bool(source.split) + bool(source.via) + (len(source.links) > 1)
        return len(path) + len(splits_on(path)) + variations

    def unsplit(self) -> "Block":
        """The same over all rows of its tables."""
        path = tuple(step._replace(split=None) for step in self.path)
        return Block(path, self.source._replace(split=None))

    @classmethod
    def restore(cls, state: Any) -> "Block":
        """From JSON, in which tuples are lists."""
        path, (what, table, links, column, split, *rest) = state
        steps = (Step(*step)._replace(split=step[-1] and Split(*step[-1])) for step in path)
        source = Source(what, table, tuple(links), column, split and Split(*split), *rest)
        return cls(tuple(steps), source)
