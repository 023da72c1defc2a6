"""Joins the encodings of all columns into the features of a model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nodelabel.core.column_names import plain
from nodelabel.core.matrices import Matrix, finite_range, with_values
from nodelabel.core.nodes import Nodes
from nodelabel.core.scaling import Scaler
from nodelabel.features.embeddings import Embedding, open_embedder
from nodelabel.features.numeric import SAMPLE, NumericEncoding, side_by_side
from nodelabel.features.terms import (
    CATEGORY_WEIGHT,
    MOST_NGRAMS_BESIDE_EDGES,
    TermEncoding,
    as_ngrams,
    encode_ngrams,
    encode_terms,
    fit_terms,
    short_texts,
)
from nodelabel.support.hashing import lowest
from nodelabel.tables.columns import Column
from nodelabel.tables.reader import ID_TEXT
from nodelabel.tables.table import MANY_NAMES, shortlist
from nodelabel.tables.table_data import TableData
from nodelabel.tables.workspace import Counted, Workspace

Encoding = NumericEncoding | TermEncoding
_SORTED_DIGITS = 12  # numbers in names are padded to this width, so that x2 comes before x10
# The share of a text's squared length that its words keep, beside n-grams or an embedding.
_WORDS_SHARE = 0.2


def _by_name(column: Column) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(_SORTED_DIGITS), column.name.casefold())


def _is_signed(numbers: Matrix) -> bool:
    least, _ = finite_range(numbers, "The feature matrix")
    return least < 0


class Blocks(NamedTuple):
    """The encoded columns of each kind, before they are brought to one scale."""

    numbers: Matrix | None
    terms: sp.csr_array | None
    notes: list[str]
    ngrams: sp.csr_array | None = None
    vectors: Sequence[np.ndarray] = ()  # of each embedded column


@dataclass
class Encoder:
    """Fitted once and stored with the model.

    Numeric columns alone reach the model unscaled, as arrays would. Beside terms, they are scaled
    here so that each kind has a like weight. With no usable column, each node of the training graph
    is its own feature, known by its id.

    A text column has its words among the `terms`. It may also have an embedding or, if its texts
    are short, character n-grams.
    """

    numeric: list[NumericEncoding]
    terms: list[TermEncoding]
    scaler: Scaler | None = None
    ids: list[str] | None = None
    ngrams: list[TermEncoding] = field(default_factory=list)
    embedding: Embedding | None = None

    @classmethod
    def fit(
        cls,
        space: Workspace,
        data: TableData,
        embed: Any = None,
        most_ngrams: int = MOST_NGRAMS_BESIDE_EDGES,
    ) -> "Encoder":
        """`embed` is a sentence model's name or folder, or True for the default one."""
        columns = sorted(data.columns, key=_by_name)  # so that their order affects no result
        sample = lowest(data.id_hashes[: data.listed if columns else 0], SAMPLE)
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
        encoder = cls._of(space, data, numeric, terms)
        texts = [column for column in text_columns if encoder.roles.get(column.name) == "text"]
        texts = [column for column in texts if column.name != ID_TEXT]  # ids have affixes instead
        if embed and texts:
            model = open_embedder(space, embed).model
            encoder.embedding = Embedding.of(model, [column.name for column in texts])
        elif short := short_texts(space, texts, data.relation, most_ngrams):
            ngrams = fit_terms(space, list(map(as_ngrams, short)), data.relation, data.listed)
            encoder.ngrams = [encoding for encoding in ngrams if encoding.size]
        return encoder

    @classmethod
    def _of(
        cls,
        space: Workspace,
        data: TableData,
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

    def keeping(self, space: Workspace, data: TableData, kept: dict[str, np.ndarray]) -> "Encoder":
        """With only some features of some columns: `kept` has a mask for each of those.

        A text that loses any word loses its n-grams and its embedding, which hold that word too.
        """
        numeric = [
            encoding.keeping(kept[encoding.name]) if encoding.name in kept else encoding
            for encoding in self.numeric
        ]
        terms = [
            encoding.keeping(kept[encoding.name]) if encoding.name in kept else encoding
            for encoding in self.terms
        ]
        encoder = self._of(space, data, numeric, terms)
        encoder.ngrams = [encoding for encoding in self.ngrams if encoding.name not in kept]
        embedded = [name for name in self._embedded if name not in kept]
        if self.embedding and embedded:
            encoder.embedding = replace(self.embedding, columns=embedded)
        if partly := [name for name in self._embedded if name in kept and kept[name].any()]:
            space.notes.append(
                "Not embedded, as an embedding would bring back the words that were left out: "
                f"{shortlist(partly, MANY_NAMES)}."
            )
        return encoder

    @property
    def _embedded(self) -> list[str]:
        return self.embedding.columns if self.embedding else []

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
        columns: dict[str, dict[str, Any]] = {
            encoding.name: {"name": encoding.name, "role": encoding.role, "features": encoding.size}
            for encoding in self.encodings
        }
        for encoding in self.ngrams:
            columns[encoding.name]["features"] += encoding.size
        if self.embedding:
            for name in self.embedding.columns:
                columns[name]["features"] += self.embedding.width
                columns[name]["embedding"] = self.embedding.model
        return list(columns.values())

    def transform(self, space: Workspace, data: TableData) -> Nodes:
        return self.join(space, data, self.blocks(space, data))

    def blocks(self, space: Workspace, data: TableData) -> Blocks:
        by_name = {plain(column.name): column for column in data.columns}
        by_name |= {column.name: column for column in data.columns}

        def named(name: str) -> Column:
            return by_name[name if name in by_name else plain(name)]

        def column_of(encoding: Encoding) -> Column:
            return named(encoding.name)

        count = data.size
        numbers = terms = ngrams = None
        vectors = []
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
        if self.ngrams:
            ngrams = encode_ngrams(space, self.ngrams, list(map(column_of, self.ngrams)), data)
        if self.embedding:
            embedder = self.embedding.open(space)
            vectors = [embedder.vectors(space, data, named(name)) for name in self._embedded]
        return Blocks(numbers, terms, notes, ngrams, vectors)

    def parts(self, blocks: Blocks) -> list[tuple[Sequence[Encoding], Matrix]]:
        """The numbers and the terms, each with the encodings whose features it holds in order."""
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

    def join(self, space: Workspace, data: TableData, blocks: Blocks) -> Nodes:
        space.notes += blocks.notes
        if self.ids is not None:
            identity = self._identity(space, data.size)
            return Nodes(identity, data.graph, featureless=True, id_hashes=data.id_hashes)
        if blocks.terms is None:
            signed = _is_signed(blocks.numbers)
            return Nodes(blocks.numbers, data.graph, signed=signed, id_hashes=data.id_hashes)
        signed = bool(self.numeric or self.embedding)
        return Nodes(self.scaled(blocks), data.graph, signed=signed, id_hashes=data.id_hashes)

    def scaled(self, blocks: Blocks) -> sp.csr_array:
        """All blocks side by side, in one scale. The first call fits that of the numbers."""
        parts = []
        if (numbers := blocks.numbers) is not None:
            signed = _is_signed(numbers)
            if self.scaler is None:
                self.scaler = Scaler.fit(numbers, "standard", signed)
            # One number weighs as much as a category, and many together no more than a text.
            weight = min(1, CATEGORY_WEIGHT * numbers.shape[1] ** 0.5)
            parts.append(sp.csr_array(self.scaler.transform(numbers) * np.float32(weight)))
        if blocks.terms is not None:
            parts.append(self._weighted(blocks.terms))
        weight = np.float32((1 - _WORDS_SHARE) ** 0.5)
        if blocks.ngrams is not None:
            parts.append(blocks.ngrams * weight)
        parts += [sp.csr_array(vectors * weight) for vectors in blocks.vectors]
        return parts[0] if len(parts) == 1 else sp.hstack(parts, format="csr")

    def _weighted(self, terms: sp.csr_array) -> sp.csr_array:
        """The terms, with less weight on the words of a text that has other features too."""
        shared = {*self._embedded, *(encoding.name for encoding in self.ngrams)}
        if not shared:
            return terms
        shares = [_WORDS_SHARE if encoding.name in shared else 1 for encoding in self.terms]
        weights = np.repeat(np.sqrt(shares), [encoding.size for encoding in self.terms])
        return with_values(terms, terms.data * weights.astype(np.float32)[terms.indices])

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
            "ngrams": list(map(vars, self.ngrams)),
            "embedding": self.embedding and vars(self.embedding),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Encoder":
        return cls(
            numeric=[NumericEncoding.restore(fields) for fields in state["numeric"]],
            terms=[TermEncoding(**fields) for fields in state["terms"]],
            scaler=Scaler(**state["scaler"]) if state["scaler"] else None,
            ids=state["ids"],
            ngrams=[TermEncoding(**fields) for fields in state.get("ngrams", [])],
            embedding=Embedding(**state["embedding"]) if state.get("embedding") else None,
        )
