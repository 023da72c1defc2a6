"""Joins the encodings of all columns into the features of a model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nodelabel.core.column_names import plain
from nodelabel.core.matrices import Matrix, finite_range
from nodelabel.core.nodes import Nodes
from nodelabel.core.scaling import Scaler
from nodelabel.features.numeric import SAMPLE, NumericEncoding, side_by_side
from nodelabel.features.terms import CATEGORY_WEIGHT, TermEncoding, encode_terms, fit_terms
from nodelabel.support.hashing import lowest
from nodelabel.tables.columns import Column
from nodelabel.tables.reader import Input
from nodelabel.tables.table import shortlist
from nodelabel.tables.workspace import Counted, Workspace

Encoding = NumericEncoding | TermEncoding


def _by_name(column: Column) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), column.name.casefold())


class Blocks(NamedTuple):
    """The encoded columns of each kind, before they are brought to one scale."""

    numbers: Matrix | None
    terms: sp.csr_array | None
    notes: list[str]


@dataclass
class Encoder:
    """Fitted once and stored with the model.

    Numeric columns alone reach the model unscaled, as arrays would. Beside terms, they are scaled
    here so that each kind has a like share. With no usable column, each node of the training graph
    is its own feature, known by its id.
    """

    numeric: list[NumericEncoding]
    terms: list[TermEncoding]
    scaler: Scaler | None = None
    ids: list[str] | None = None

    @classmethod
    def fit(cls, space: Workspace, data: Input) -> "Encoder":
        columns = sorted(data.columns, key=_by_name)  # so that their order affects no result
        sample = lowest(data.id_hashes[: data.listed], SAMPLE)
        numeric = [NumericEncoding.fit(it, sample) for it in columns if it.values is not None]
        terms = fit_terms(space, [it for it in columns if it.text], data.relation, data.listed)
        if useless := [it.name for it in cls(numeric, terms).encodings if not it.size]:
            space.notes.append(
                f"Left out as empty, constant or different for every node: {shortlist(useless, 8)}."
            )
        return cls._of(space, data, numeric, terms)

    @classmethod
    def _of(
        cls,
        space: Workspace,
        data: Input,
        numeric: list[NumericEncoding],
        terms: list[TermEncoding],
    ) -> "Encoder":
        encoder = cls([it for it in numeric if it.size], [it for it in terms if it.size])
        if not encoder.roles:
            encoder.ids = data.ids.tolist()
            space.notes.append("There are no features, so the labels come from the edges alone.")
        return encoder

    def keeping(self, space: Workspace, data: Input, kept: dict[str, np.ndarray]) -> "Encoder":
        """With only some features of some columns: `kept` has a mask for each of those."""
        numeric = [it.keeping(kept[it.name]) if it.name in kept else it for it in self.numeric]
        terms = [it.keeping(kept[it.name]) if it.name in kept else it for it in self.terms]
        return self._of(space, data, numeric, terms)

    @property
    def encodings(self) -> list[Encoding]:
        return [*self.numeric, *self.terms]

    @property
    def roles(self) -> dict[str, str]:
        return {it.name: it.role for it in self.encodings}

    @property
    def scales_features(self) -> bool:
        """Whether it balances the columns itself, so that a model must leave them as they are."""
        return bool(self.terms)

    def describe(self) -> list[dict[str, Any]]:
        return [{"name": it.name, "role": it.role, "features": it.size} for it in self.encodings]

    def transform(self, space: Workspace, data: Input) -> Nodes:
        return self.join(space, data, self.blocks(space, data))

    def blocks(self, space: Workspace, data: Input) -> Blocks:
        by_name = {plain(it.name): it for it in data.columns} | {it.name: it for it in data.columns}
        count, numbers, terms, notes = data.graph.size, None, None, list[str]()

        def column_of(encoding: Encoding) -> Column:
            return by_name.get(encoding.name) or by_name[plain(encoding.name)]

        if self.numeric:
            encoded = [it.transform(column_of(it), count) for it in self.numeric]
            parts, gaps, clipped = zip(*encoded, strict=True)
            numbers = side_by_side(list(parts))
            notes += self._counted("Filled ", gaps, " empty cells with their column's median")
            notes += self._counted("Clipped ", clipped, " numbers that lie far beyond the rest")
        if self.terms:
            columns = list(map(column_of, self.terms))
            terms = encode_terms(space, self.terms, columns, data.relation, count)
        return Blocks(numbers, terms, notes)

    def parts(self, blocks: Blocks) -> list[tuple[Sequence[Encoding], Matrix]]:
        """Each block that there is, with the encodings whose features it holds in order."""
        both: list[tuple[Sequence[Encoding], Matrix | None]]
        both = [(self.numeric, blocks.numbers), (self.terms, blocks.terms)]
        return [(encodings, matrix) for encodings, matrix in both if matrix is not None]

    def _counted(self, before: str, counts: tuple[int, ...], after: str) -> list[str]:
        """A note on the numeric columns that have a count, if any has."""
        names = [it.name for it, count in zip(self.numeric, counts, strict=True) if count]
        return [Counted(before, sum(counts), f"{after}, in {shortlist(names, 8)}.")] * bool(names)

    def join(self, space: Workspace, data: Input, blocks: Blocks) -> Nodes:
        numbers, terms, notes = blocks
        space.notes += notes
        if self.ids is not None:
            identity = self._identity(space, data.graph.size)
            return Nodes(identity, data.graph, featureless=True, id_hashes=data.id_hashes)
        if numbers is None:
            return Nodes(terms, data.graph, id_hashes=data.id_hashes)
        signed = finite_range(numbers, "The feature matrix")[0] < 0
        if terms is None:
            return Nodes(numbers, data.graph, signed, id_hashes=data.id_hashes)
        self.scaler = self.scaler or Scaler.fit(numbers, "standard", signed)
        share = min(1, CATEGORY_WEIGHT * numbers.shape[1] ** 0.5)
        scaled = sp.csr_array(self.scaler.transform(numbers) * np.float32(share))
        return Nodes(sp.hstack([scaled, terms], "csr"), data.graph, True, id_hashes=data.id_hashes)

    def _identity(self, space: Workspace, count: int) -> sp.csr_array:
        assert self.ids is not None
        rows, places = space.arrays(
            f"select row, place from roster join {space.listed(self.ids)} on key = keyed(word)"
        )
        if len(rows) < count:
            words = " nodes are new to the model, which knows them by their edges alone."
            space.notes.append(Counted("", count - len(rows), words))
        ones = np.ones(len(rows), np.float32)
        return sp.csr_array((ones, (rows, places)), (count, len(self.ids)))

    def state(self) -> dict[str, Any]:
        return {
            "numeric": list(map(vars, self.numeric)),
            "terms": list(map(vars, self.terms)),
            "scaler": self.scaler and vars(self.scaler),
            "ids": self.ids,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Encoder":
        return cls(
            [NumericEncoding(**fields) for fields in state["numeric"]],
            [TermEncoding(**fields) for fields in state["terms"]],
            state["scaler"] and Scaler(**state["scaler"]),
            state["ids"],
        )
