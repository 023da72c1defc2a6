"""Joins the encodings of all columns into the features of a model."""

import re
from collections.abc import Iterator, Sequence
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
from nodelabel.tables.table import MANY_NAMES, shortlist
from nodelabel.tables.workspace import Counted, Workspace

Encoding = NumericEncoding | TermEncoding
_SORTED_DIGITS = 12  # numbers in names are padded to this width, so that x2 comes before x10


def _by_name(column: Column) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(_SORTED_DIGITS), column.name.casefold())


class Blocks(NamedTuple):
    """The encoded columns of each kind, before they are brought to one scale."""

    numbers: Matrix | None
    terms: sp.csr_array | None
    notes: list[str]


@dataclass
class Encoder:
    """Fitted once and stored with the model.

    Numeric columns alone reach the model unscaled, as arrays would. Beside terms, they are scaled
    here so that each kind has a like weight. With no usable column, each node of the training graph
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
        number_columns = [column for column in columns if column.values is not None]
        text_columns = [column for column in columns if column.text]
        numeric = [NumericEncoding.fit(column, sample) for column in number_columns]
        terms = fit_terms(space, text_columns, data.relation, data.listed)
        encodings = cls(numeric, terms).encodings
        if useless := [encoding.name for encoding in encodings if not encoding.size]:
            space.notes.append(
                "Left out as empty, constant or different for every node: "
                f"{shortlist(useless, MANY_NAMES)}."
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
        encoder = cls(
            numeric=[encoding for encoding in numeric if encoding.size],
            terms=[encoding for encoding in terms if encoding.size],
        )
        if not encoder.roles:
            encoder.ids = data.ids.tolist()
        return encoder

    def keeping(self, space: Workspace, data: Input, kept: dict[str, np.ndarray]) -> "Encoder":
        """With only some features of some columns: `kept` has a mask for each of those."""
        numeric = [
            encoding.keeping(kept[encoding.name]) if encoding.name in kept else encoding
            for encoding in self.numeric
        ]
        terms = [
            encoding.keeping(kept[encoding.name]) if encoding.name in kept else encoding
            for encoding in self.terms
        ]
        return self._of(space, data, numeric, terms)

    @property
    def encodings(self) -> list[Encoding]:
        return [*self.numeric, *self.terms]

    @property
    def roles(self) -> dict[str, str]:
        return {encoding.name: encoding.role for encoding in self.encodings}

    @property
    def scales_features(self) -> bool:
        """Whether it balances the columns itself, so that a model must leave them as they are."""
        return bool(self.terms)

    def describe(self) -> list[dict[str, Any]]:
        return [
            {"name": encoding.name, "role": encoding.role, "features": encoding.size}
            for encoding in self.encodings
        ]

    def transform(self, space: Workspace, data: Input) -> Nodes:
        return self.join(space, data, self.blocks(space, data))

    def blocks(self, space: Workspace, data: Input) -> Blocks:
        by_name = {plain(column.name): column for column in data.columns}
        by_name |= {column.name: column for column in data.columns}

        def column_of(encoding: Encoding) -> Column:
            if encoding.name in by_name:
                return by_name[encoding.name]
            return by_name[plain(encoding.name)]

        count = data.graph.size
        numbers = terms = None
        notes: list[str] = []
        if self.numeric:
            encoded = [encoding.transform(column_of(encoding), count) for encoding in self.numeric]
            parts, gaps, clipped = zip(*encoded, strict=True)
            numbers = side_by_side(list(parts))
            notes += self._counted("Filled ", gaps, " empty cells with their column's median")
            notes += self._counted("Clipped ", clipped, " numbers that lie far beyond the rest")
        if self.terms:
            columns = list(map(column_of, self.terms))
            terms = encode_terms(space, self.terms, columns, relation=data.relation, count=count)
        return Blocks(numbers, terms, notes)

    def parts(self, blocks: Blocks) -> list[tuple[Sequence[Encoding], Matrix]]:
        """Each block that there is, with the encodings whose features it holds in order."""
        both: list[tuple[Sequence[Encoding], Matrix | None]]
        both = [(self.numeric, blocks.numbers), (self.terms, blocks.terms)]
        return [(encodings, matrix) for encodings, matrix in both if matrix is not None]

    def terms_by_column(self, blocks: Blocks) -> Iterator[tuple[TermEncoding, sp.csr_array]]:
        start = 0
        for encoding in self.terms:
            assert blocks.terms is not None
            yield encoding, blocks.terms[:, start : start + encoding.size]
            start += encoding.size

    def _counted(self, before: str, counts: tuple[int, ...], after: str) -> list[str]:
        """A note on the numeric columns that have a count, if any has."""
        names = [
            encoding.name for encoding, count in zip(self.numeric, counts, strict=True) if count
        ]
        if not names:
            return []
        return [Counted(before, sum(counts), f"{after}, in {shortlist(names, MANY_NAMES)}.")]

    def join(self, space: Workspace, data: Input, blocks: Blocks) -> Nodes:
        numbers, terms, notes = blocks
        space.notes += notes
        if self.ids is not None:
            identity = self._identity(space, data.graph.size)
            return Nodes(identity, data.graph, featureless=True, id_hashes=data.id_hashes)
        if numbers is None:
            return Nodes(terms, data.graph, id_hashes=data.id_hashes)
        least, _ = finite_range(numbers, "The feature matrix")
        signed = least < 0
        if terms is None:
            return Nodes(numbers, data.graph, signed=signed, id_hashes=data.id_hashes)
        if self.scaler is None:
            self.scaler = Scaler.fit(numbers, "standard", signed)
        # One number weighs as much as a category, and many together no more than a text.
        weight = min(1, CATEGORY_WEIGHT * numbers.shape[1] ** 0.5)
        scaled = sp.csr_array(self.scaler.transform(numbers) * np.float32(weight))
        features = sp.hstack([scaled, terms], format="csr")
        return Nodes(features, data.graph, signed=True, id_hashes=data.id_hashes)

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
            "numeric": [encoding.state() for encoding in self.numeric],
            "terms": list(map(vars, self.terms)),
            "scaler": None if self.scaler is None else vars(self.scaler),
            "ids": self.ids,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Encoder":
        return cls(
            numeric=[NumericEncoding.restore(fields) for fields in state["numeric"]],
            terms=[TermEncoding(**fields) for fields in state["terms"]],
            scaler=Scaler(**state["scaler"]) if state["scaler"] else None,
            ids=state["ids"],
        )
