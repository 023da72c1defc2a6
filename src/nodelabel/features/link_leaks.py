"""Finds the tables, links, columns and rows that give the label away through a link.

Whatever a node reaches is made a column of its own, and goes through the checks that those do.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nodelabel.core.hetero.records import Reference
from nodelabel.core.labels import Labels
from nodelabel.core.targets import Multilabel, Regression
from nodelabel.features.cuts import Cuts
from nodelabel.features.encoder import Blocks, Encoder
from nodelabel.features.label_means import equals_means, made_from_labels
from nodelabel.features.peers import Peers
from nodelabel.features.probes import Probes, as_encoded, is_copied_to_rows, means, one_hot, product
from nodelabel.features.row_marks import Band, bands_of, find_marked
from nodelabel.features.screening import Groups, Kept, confined, misleading
from nodelabel.tables.columns import Column
from nodelabel.tables.reader import Input
from nodelabel.tables.rows import WEIGHT, TableRows

_MOST_OTHERS = 10_000  # unlabelled nodes that are looked at
_FARTHEST = 4  # tables from the label's, as far as any path of columns goes
_ONLY_LABELLED = "as found only on labelled nodes, like a column made from the label"


class Leaks(NamedTuple):
    kept: dict[str, Kept]  # by table
    cuts: dict[str, Cuts]
    doubts: list[str]


class _Reached(NamedTuple):
    table: TableRows
    rows: sp.csr_array  # the label's nodes × the table's rows, for the nodes that are looked at
    first: str  # the table by which the way to it began
    link: Reference | None  # its own link by which it was entered, if any
    distance: int

    def without(self, cut: np.ndarray) -> "_Reached":
        rows = sp.csr_array(self.rows * ~cut)
        rows.eliminate_zeros()
        return self._replace(rows=rows)


def find_link_leaks(
    data: Input,
    encoded: Mapping[str, tuple[Encoder, Blocks]],
    groups: Groups,
    peers: Peers,
    notes: list[str],
) -> Leaks:
    """`encoded` has each of the other tables by name."""
    search = _Search(data, encoded, groups, peers)
    search.run()
    notes += dict.fromkeys(search.notes)  # a table with two links is reached twice
    return search.leaks


class _Search:
    """Walks outwards from the label's table, and crosses each link once."""

    def __init__(
        self,
        data: Input,
        encoded: Mapping[str, tuple[Encoder, Blocks]],
        groups: Groups,
        peers: Peers,
    ) -> None:
        self.data, self.encoded, self.peers, self.labels = data, encoded, peers, groups.labels
        self.groups = Groups(groups.sample, groups.sample, groups.others[:_MOST_OTHERS])
        self.tables = {table.name: table for table in data.tables}
        self.leaks = Leaks(
            {name: {} for name in encoded}, {name: Cuts() for name in self.tables}, []
        )
        self.notes: list[str] = []
        self._crossed: set[tuple[str, str]] = set()

    def run(self) -> None:
        nodes = np.r_[self.labels.nodes, self.groups.others]
        start = sp.csr_array(
            (np.ones(len(nodes), np.float32), (nodes, nodes)), (self.data.size,) * 2
        )
        waiting = deque([_Reached(self.tables[self.data.name], start, "", None, distance=0)])
        while waiting:
            here = waiting.popleft()
            if here.distance:
                here = self._check_columns(here)
            if here.distance < _FARTHEST:
                waiting += [*self._outwards(here), *self._inwards(here)]

    def _crosses(self, table: TableRows, link: Reference) -> bool:
        is_new = (table.name, link.name) not in self._crossed
        self._crossed.add((table.name, link.name))
        return is_new

    def _outwards(self, here: _Reached) -> Iterator[_Reached]:
        """To the nodes that these rows link to, whose ids are as the values of a category."""
        for link in here.table.references:
            if link.kind == self.data.name or not self._crosses(here.table, link):
                continue
            table, name = self.tables[link.kind], f"{here.table.name}.{link.name}"
            marks = one_hot(link.rows, table.size)
            rows = sp.csr_array(here.rows @ marks)
            there = _Reached(table, rows, here.first or table.name, None, here.distance + 1)
            leaks = bool(self._confined({name: rows.sum(1) > 0}))
            if not leaks and (marked := find_marked(here.rows, marks, self.groups)):
                leaks = not (marked.were_added and here.distance)
                self._note(name, whole=leaks)
                if not leaks:
                    self.leaks.cuts[table.name].ids += table.ids[marked.marks].tolist()
                    there = there.without(marked.marks)
            if leaks or self._misleading({name: there.rows}, there.first):
                self.leaks.cuts[here.table.name].links.append(link.name)
            else:
                yield there

    def _inwards(self, here: _Reached) -> Iterator[_Reached]:
        """To the rows that link to these nodes. To have any is as a column of yes and no."""
        for table in self.data.others:
            for link in table.references:
                if link.kind != here.table.name or not self._crosses(table, link):
                    continue
                rows = product(here.rows, sp.csr_array(one_hot(link.rows, here.table.size).T))
                if rows is None:
                    continue
                probes = {f"{table.name}.{link.name}": np.diff(rows.indptr) > 0}
                first = here.first or table.name
                if self._confined(probes) or self._misleading(probes, first):
                    self.leaks.cuts[table.name].links.append(link.name)
                else:
                    yield _Reached(table, rows, first, link, here.distance + 1)

    def _check_columns(self, here: _Reached) -> _Reached:
        """Returns the rows that are left."""
        table, (encoder, blocks) = here.table, self.encoded[here.table.name]
        scalars = [encoding.name for encoding in encoder.numeric if encoding.width == 1]
        kept = self.leaks.kept[table.name]
        for name in scalars:
            if name not in kept:
                here = self._check_numbers(here, name)
        for encoding, matrix in encoder.terms_by_column(blocks):
            if encoding.name not in kept:
                is_category = encoding.role == "category"
                here = self._check_terms(here, encoding.name, matrix, encoding.words * is_category)
        for name, (words, codes, *_) in table.types.items():
            if marked := find_marked(here.rows, one_hot(codes, len(words)), self.groups):
                here = self._cut_words(here, name, list(compress(words, marked.marks)), marked.rows)
        self.leaks.cuts[table.name].weights = WEIGHT in kept
        return here

    def _is_counted(self, rows: sp.csr_array, values: np.ndarray) -> bool:
        classes, own = self.labels, self._own_labels
        if made_from_labels(rows[classes.nodes], classes, values):
            return True
        return own is not None and equals_means(rows[own.nodes], own, values)

    @cached_property
    def _own_labels(self) -> Labels | None:
        """Where the classes only stand for numbers, or for several labels."""
        known, size = self.data.labels, self.data.size
        is_other = known.task in (Multilabel.task, Regression.task)
        return known.under(known.target(size), size) if is_other else None

    def _check_numbers(self, here: _Reached, column: str) -> _Reached:
        table, values = here.table, here.table.scalars(column)
        name = f"{table.name}.{column}"
        if table.kind is not None and self._is_counted(here.rows, values):
            self.notes.append(f"Left out as counted from the known labels: {name!r}.")
            return self._drop(here, column, 1)
        if self._confined({name: means(here.rows, values)}):
            return self._drop(here, column, 1)
        bands = bands_of(values, here.rows, self.groups)
        reached = np.flatnonzero(np.bincount(here.rows.indices))
        places, marks = np.nonzero(np.transpose([band.holds(values[reached]) for band in bands]))
        entries = np.ones(len(marks), np.float32), (reached[places], marks)
        if marked := find_marked(
            here.rows, sp.csr_array(entries, (table.size, len(bands))), self.groups
        ):
            self._note(name, whole=not marked.were_added)
            if not marked.were_added:
                return self._drop(here, column, 1)
            self._cut_numbers(here, column, list(compress(bands, marked.marks)), marked.rows)
            here = here.without(marked.rows)
        is_copied = is_copied_to_rows(here.rows, values)
        if is_copied and self._misleading({name: means(here.rows, values)}, here.first):
            return self._drop(here, column, 1)
        return here

    def _check_terms(
        self, here: _Reached, column: str, terms: sp.csr_array, values: list[str]
    ) -> _Reached:
        """Only a category has `values`. It loses rows or goes whole, while a text loses words."""
        name, width = f"{here.table.name}.{column}", terms.shape[1]
        if (by_node := product(here.rows, terms)) is None:
            return here
        if not values:
            if kept := self._confined({name: by_node}):
                self.leaks.kept[here.table.name][column] = kept[name]
                return here
        elif self._confined({name: by_node.sum(1) > 0}):
            return self._drop(here, column, width)
        else:
            blank = sp.csr_array(np.diff(terms.indptr)[:, None] == 0, dtype=np.float32)
            if marked := find_marked(here.rows, sp.hstack([terms, blank], "csr"), self.groups):
                if not marked.were_added or marked.marks[-1]:
                    self._note(name, whole=True)
                    return self._drop(here, column, width)
                here = self._cut_words(
                    here, column, list(compress(values, marked.marks)), marked.rows
                )
                by_node = sp.csr_array(here.rows @ terms)
        return (
            self._drop(here, column, width)
            if self._misleading({name: by_node}, here.first)
            else here
        )

    def _drop(self, here: _Reached, column: str, width: int) -> _Reached:
        self.leaks.kept[here.table.name][column] = np.zeros(width, bool)
        return here

    def _cut_words(
        self, here: _Reached, column: str, words: list[str], rows: np.ndarray
    ) -> _Reached:
        self.leaks.cuts[here.table.name].words.setdefault(column, []).extend(words)
        self._note(f"{here.table.name}.{column}", whole=False)
        return here.without(rows)

    def _cut_numbers(
        self, here: _Reached, column: str, bands: list[Band], rows: np.ndarray
    ) -> None:
        table, link, cuts = here.table, here.link, self.leaks.cuts[here.table.name]
        if table.kind is not None or link is None:
            cuts.ids += table.ids[rows].tolist()
            return
        owners = self.tables[link.kind].ids[np.unique(link.rows[rows])].tolist()
        cuts.numbers.append({"column": column, "bands": bands, "link": link.name, "ids": owners})

    def _note(self, name: str, whole: bool) -> None:
        what = repr(name) if whole else f"the rows with some values of {name!r}"
        self.notes.append(f"Left out {_ONLY_LABELLED}: {what}.")

    def _confined(self, probes: Probes) -> Kept:
        return confined(*as_encoded(probes), self.groups, self.notes)

    def _misleading(self, probes: Probes, first: str) -> Kept:
        columns = [Column(name, "number") for name in probes]
        data = replace(self.peers.apart_from(first), columns=columns)
        refuted, doubts = misleading(*as_encoded(probes), data, self.groups, self.notes)
        self.leaks.doubts.extend(doubts)
        return refuted
