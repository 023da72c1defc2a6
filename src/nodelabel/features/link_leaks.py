"""Finds the tables, links and columns that give the label away through a link.

Whatever a node reaches is made a column of its own, and goes through the checks that those do.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nodelabel.core.hetero.records import NO_ROW, Reference
from nodelabel.features.cuts import Cuts
from nodelabel.features.encoder import Blocks, Encoder
from nodelabel.features.label_means import made_from_labels
from nodelabel.features.numeric import NumericEncoding
from nodelabel.features.peers import Peers
from nodelabel.features.screening import Groups, Kept, confined, misleading
from nodelabel.features.terms import TermEncoding
from nodelabel.tables.columns import Column
from nodelabel.tables.reader import Input
from nodelabel.tables.table import shortlist

_MOST_OTHERS = 10_000  # unlabelled nodes that are looked at
_FARTHEST = 4  # tables from the label's, as far as any path of columns goes
_MOST_ENTRIES = 5_000_000  # of a product of sparse matrices; a hub would fill it
_FEW_ROWS = 0.5  # of a node's; if more have a leaking value, it replaced another, and they stay


class Leaks(NamedTuple):
    kept: dict[str, Kept]  # by table
    cuts: dict[str, Cuts]
    doubts: list[str]


class _Reached(NamedTuple):
    table: str
    rows: sp.csr_array  # the label's nodes × the table's rows, for the nodes that are looked at
    first: str  # the table by which the way to it began
    distance: int


def find_link_leaks(
    data: Input,
    encoded: Mapping[str, tuple[Encoder, Blocks]],
    groups: Groups,
    peers: Peers,
    notes: list[str],
) -> Leaks:
    """`encoded` has each of the other tables by name."""
    return _Search(data, encoded, groups, peers, notes).run()


class _Search:
    """Walks outwards from the label's table, and crosses each link once."""

    def __init__(
        self,
        data: Input,
        encoded: Mapping[str, tuple[Encoder, Blocks]],
        groups: Groups,
        peers: Peers,
        notes: list[str],
    ) -> None:
        self.data, self.encoded, self.peers, self.notes = data, encoded, peers, notes
        self.labels = groups.labels
        self.groups = Groups(groups.sample, groups.sample, groups.others[:_MOST_OTHERS])
        self.tables = {rows.name: rows for rows in data.others}
        self.links = {data.name: data.references} | {t.name: t.references for t in data.others}
        self.leaks = Leaks({}, {name: Cuts() for name in self.links}, [])
        self.crossed: set[tuple[str, str]] = set()

    def run(self) -> Leaks:
        looked_at = np.zeros(self.data.size, np.float32)
        looked_at[self.labels.nodes] = looked_at[self.groups.others] = 1
        start = sp.csr_array(sp.diags_array(looked_at))
        start.eliminate_zeros()
        waiting = deque([_Reached(self.data.name, start, first="", distance=0)])
        while waiting:
            here = waiting.popleft()
            if here.distance:
                self._check_columns(here)
            if here.distance < _FARTHEST:
                waiting += [*self._outwards(here), *self._inwards(here)]
        return self.leaks

    def _outwards(self, here: _Reached) -> Iterator[_Reached]:
        """To the nodes that these rows link to, whose ids are as the values of a category."""
        for link in self.links[here.table]:
            if link.kind == self.data.name or not self._crosses(here.table, link):
                continue
            there = self.tables[link.kind]
            rows = sp.csr_array(here.rows @ _matrix(link, there.size))
            first, name = here.first or link.kind, f"{here.table}.{link.name}"
            kept = self._check({}, {name: rows}, first).get(name, np.ones(1, bool))
            if kept.any() and not kept.all():
                self.leaks.cuts[link.kind].ids += there.ids[~kept].tolist()
                rows = sp.csr_array(rows * kept)
                if self._check({name: rows.sum(1) > 0}, {}, first):  # the gaps would tell as much
                    kept = np.zeros_like(kept)
            if not kept.any():
                self.leaks.cuts[here.table].links.append(link.name)
                continue
            yield _Reached(link.kind, rows, first, here.distance + 1)

    def _inwards(self, here: _Reached) -> Iterator[_Reached]:
        """To the rows that link to these nodes, whose number is a column."""
        for table in self.tables.values():
            for link in table.references:
                if link.kind != here.table or not self._crosses(table.name, link):
                    continue
                rows = _product(here.rows, sp.csr_array(_matrix(link, here.rows.shape[1]).T))
                if rows is None:
                    continue
                first, name = here.first or table.name, f"{table.name}.{link.name}"
                if self._check({name: np.diff(rows.indptr)}, {}, first):
                    self.leaks.cuts[table.name].links.append(link.name)
                else:
                    yield _Reached(table.name, rows, first, here.distance + 1)

    def _crosses(self, table: str, link: Reference) -> bool:
        is_new = (table, link.name) not in self.crossed
        self.crossed.add((table, link.name))
        return is_new

    def _check_columns(self, here: _Reached) -> None:
        table, (encoder, blocks) = self.tables[here.table], self.encoded[here.table]
        known = self.leaks.kept.setdefault(table.name, {})
        scalars = {
            column.name: np.pad(
                column.scalars, (0, table.size - table.listed), constant_values=np.nan
            )
            for column in table.columns
            if column.name in encoder.roles and column.is_scalar
        }
        if table.kind is not None and scalars:
            counted = made_from_labels(here.rows[self.labels.nodes], self.labels, scalars)
            known |= dict.fromkeys(counted, np.zeros(1, bool))
            if counted:
                names = shortlist(f"{table.name}.{name}" for name in counted)
                self.notes.append(f"Left out as counted from the known labels: {names}.")
        numbers = {name: _means(here.rows, values) for name, values in scalars.items()}
        own_terms = {encoding.name: matrix for encoding, matrix in encoder.terms_by_column(blocks)}
        terms = {}
        for name, matrix in own_terms.items():
            if (product := _product(here.rows, matrix)) is not None:
                terms[name] = product

        def qualified(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
            return {f"{table.name}.{name}": columns[name] for name in columns if name not in known}

        for full_name, kept in self._check(
            qualified(numbers), qualified(terms), here.first
        ).items():
            name = full_name.removeprefix(f"{table.name}.")
            if kept.any() and encoder.roles[name] == "category":
                if _are_few_of_their_rows(here.rows, own_terms[name][:, ~kept]):
                    (words,) = (one.words for one in encoder.terms if one.name == name)
                    self.leaks.cuts[table.name].words[name] = list(compress(words, ~kept))
                    continue
                kept = np.zeros_like(kept)  # the shares of its other values would tell as much
            known[name] = kept

    def _check(
        self, numbers: Mapping[str, np.ndarray], terms: Mapping[str, sp.csr_array], first: str
    ) -> Kept:
        """Of columns with a row for each of the label's nodes."""
        found = confined(*_as_encoded(numbers, terms), self.groups, self.notes)
        numbers = {name: values for name, values in numbers.items() if name not in found}
        terms = {name: matrix for name, matrix in terms.items() if name not in found}
        if not (numbers or terms):
            return found
        columns = [Column(name, "number") for name in (*numbers, *terms)]
        data = replace(self.peers.apart_from(first), columns=columns)
        refuted, doubts = misleading(*_as_encoded(numbers, terms), data, self.groups, self.notes)
        self.leaks.doubts.extend(doubts)
        return found | refuted


def _as_encoded(
    numbers: Mapping[str, np.ndarray], terms: Mapping[str, sp.csr_array]
) -> tuple[Encoder, Blocks]:
    """In the form that the checks take."""
    numeric = [
        NumericEncoding(name, "number", 1, np.arange(1), np.zeros(1), 0.0) for name in numbers
    ]
    encodings = [
        TermEncoding(
            name,
            role="category" if np.diff(matrix.indptr).max() <= 1 else "tags",
            words=[""] * matrix.shape[1],
            idf=np.empty(0),
        )
        for name, matrix in terms.items()
    ]
    columns = [sp.csc_array(values.astype(float)[:, None]) for values in numbers.values()]
    blocks = Blocks(
        numbers=sp.hstack(columns, "csr") if numbers else None,
        terms=sp.hstack(list(terms.values()), "csr") if terms else None,
        notes=[],
    )
    return Encoder(numeric, encodings), blocks


def _matrix(link: Reference, size: int) -> sp.csr_array:
    """A table's rows × the nodes of the link's kind."""
    filled = link.rows != NO_ROW
    bounds = np.r_[0, np.cumsum(filled)]
    entries = np.ones(bounds[-1], np.float32), link.rows[filled], bounds
    return sp.csr_array(entries, (len(filled), size))


def _product(left: sp.csr_array, right: sp.csr_array) -> sp.csr_array | None:
    """None where it would be too large, which it is only if very many nodes share these rows."""
    entries = np.diff(right.indptr)[left.indices].sum()
    return sp.csr_array(left @ right) if entries <= max(_MOST_ENTRIES, right.nnz) else None


def _means(rows: sp.csr_array, values: np.ndarray) -> np.ndarray:
    """0 for a node without any value."""
    filled = ~np.isnan(values)
    means = rows @ np.where(filled, values, 0) / (rows @ filled.astype(float)).clip(1)
    return np.asarray(means, np.float32)  # in which a mean of equal values is that value


def _are_few_of_their_rows(rows: sp.csr_array, leaking: sp.csr_array) -> bool:
    """Whether the rows with a leaking value were added to their nodes' others."""
    counts = rows @ (np.diff(leaking.indptr) > 0).astype(float)
    return bool(np.median(counts[counts > 0] / rows.sum(1)[counts > 0]) <= _FEW_ROWS)
