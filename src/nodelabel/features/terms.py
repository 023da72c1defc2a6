"""Categories, tags and free text, as sparse columns of terms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import with_values
from nodelabel.tables.cells import batches, unpivoted
from nodelabel.tables.columns import Column
from nodelabel.tables.rows import ID_TEXT
from nodelabel.tables.table_data import TableData
from nodelabel.tables.workspace import Workspace

MOST_TERMS = 100_000  # of a column, the commonest first; this bounds the size of a model
# A category says one thing about a node where a text or a block of numbers says many.
CATEGORY_WEIGHT = 0.5
# These scripts put no spaces between words, so their characters and pairs of them are the terms.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_AFFIX = 3  # letters at each end of an id that are terms too, as in "libfoo"
# Whether ids are made of words.
_ID_SAMPLE = 20_000  # ids; this bounds the time
_WORD_LETTERS = 4  # shorter runs of letters recur by chance
_WORD_IDS = 3  # that must have a word, for it to be shared
_FEWEST_WORDS = 20  # fewer are a prefix or two, such as "user"
_WORDY_SHARE = 0.3  # of the ids must have a shared word, for the words to be of use
# Short texts share few words, so their runs of three characters are terms too.
NGRAMS = "n-grams"  # the role of such an encoding
_NGRAM = 3
_SHORT_TEXT = 160  # characters in a cell, on average
_NGRAM_CHARACTERS = 400  # of a cell, so that a stray long one costs no more than others
_MOSTLY_LETTERS = 0.5  # of the characters; pieces of numbers and codes mean nothing
# In all columns of a table, which bounds time and memory. Edges tell more for the same time.
MOST_NGRAMS, MOST_NGRAMS_BESIDE_EDGES = 10_000_000, 1_000_000
_NGRAM_ROWS = 100_000  # that are encoded at a time


def _category(text: str) -> str:
    """SQL for a category without a final full stop, or the ``.0`` that a whole number gained."""
    return rf"regexp_replace({text}, '(\pL)\.$|^(-?\d+)\.0+$', '\1\2')"


def _spaced_words(cell: str) -> str:
    """SQL for the start of a text, with only its words of letters and a space round each."""
    text = f"folded({cell}[:{_NGRAM_CHARACTERS}])"
    return rf"regexp_replace(' ' || {text} || ' ', '([^\pL\pM]|[{_UNSPACED}])+', ' ', 'g')"


def _terms(column: Column) -> str:
    """SQL for the list of terms in a `cell` of such a column."""
    if column.role == "category":
        return f"[{_category('folded(cell)')}]"
    if column.role == NGRAMS:
        starts = f"range(1, length(cell) - {_NGRAM - 2})"
        return f"[cell[start:start + {_NGRAM - 1}] for start in {starts}]"
    if column.role == "tags":
        items = (
            "coalesce(try_cast(cell as varchar[]), regexp_split_to_array(cell::varchar, '[,;|]'))"
        )
        return f"[folded(tidy(item)) for item in {items}]"
    text = "folded(cell)"
    letter = f"[{_UNSPACED}]"
    words = rf"regexp_extract_all(regexp_replace({text}, '{letter}', ' ', 'g'), '[\pL\pM]+|\pN+')"
    # Matches do not overlap, so the pairs at odd places come from runs without their first letter.
    shifted = rf"regexp_replace({text}, '{letter}({letter}*)', ' \1', 'g')"
    pieces = f"""case when regexp_matches(cell, '{letter}')
        then regexp_extract_all({text}, '{letter}')
        || regexp_extract_all({text} || ' ' || {shifted}, '{letter}{{2}}') else [] end"""
    ends = "[]"
    if column.name == ID_TEXT:
        ends = f"['^' || {text}[:{_AFFIX}], {text}[-{_AFFIX}:] || '$']"
    return f"{words} || {pieces} || {ends}"


def _occurrences(columns: Sequence[Column], relation: str) -> Iterator[tuple[Sequence[int], str]]:
    """Batches of positions in `columns`, each with SQL for a `row`, `place` and `word` a term."""
    alike = defaultdict(list)
    for position, column in enumerate(columns):
        alone = column.role == "tags"  # which may be lists of any type
        alike[_terms(column), position if alone else None].append(position)
    for (terms, _), positions in alike.items():
        for batch in batches(positions):
            if columns[batch[0]].name == ID_TEXT:
                cells = unpivoted("roster", ["id"], "row")
            else:
                cells = unpivoted(relation, [columns[position].text for position in batch])
            yield batch, f"(select row, place, unnest({terms}) as word from {cells})"


def as_ngrams(column: Column) -> Column:
    return replace(column, role=NGRAMS, text=_spaced_words(column.text))


def short_texts(
    space: Workspace, columns: Sequence[Column], relation: str, room: int
) -> list[Column]:
    """Those of these text columns that gain from n-grams, while there is `room` for them."""
    chosen = []
    for column in columns:
        length, characters = space.one(
            f"""select avg(length({column.text})), sum(length({column.text})) from {relation}"""
        )
        if length <= _SHORT_TEXT and characters <= room:
            letters, characters = space.one(f"""select
                sum(length(replace({_spaced_words(column.text)}, ' ', ''))),
                sum(length({column.text}[:{_NGRAM_CHARACTERS}])) from {relation}""")
            if letters > _MOSTLY_LETTERS * characters:
                chosen.append(column)
                room -= characters
    return chosen


def ids_are_wordy(space: Workspace) -> bool:
    """Whether many ids share real words, as ``python3-numpy`` does and ``user17`` does not."""
    word = rf"\pL{{{_WORD_LETTERS},}}"
    words, covered = space.one(f"""
        with sample as (select row, id from roster order by hash(key) limit {_ID_SAMPLE}),
        pairs as (select row, unnest(regexp_extract_all(lower(id), '{word}')) as word from sample)
        select count(distinct word), count(distinct row) / (select count(*) from sample) from pairs
        where word in (select word from pairs where regexp_matches(word, '[^a-f]')
            group by word having count(*) >= {_WORD_IDS})""")
    return bool(words >= _FEWEST_WORDS and covered >= _WORDY_SHARE)


@dataclass(frozen=True)
class TermEncoding:
    """TF-IDF with rows of length 1, which for a category is one-hot.

    A term that only one node has says nothing about another, and is left out.
    """

    name: str
    role: str
    words: list[str]
    idf: np.ndarray

    @property
    def size(self) -> int:
        return len(self.words)

    @property
    def terms_a_row(self) -> float:
        """In training, which the IDF remembers."""
        return float(np.exp(1 - self.idf).sum())

    def keeping(self, kept: np.ndarray) -> "TermEncoding":
        return replace(self, words=list(compress(self.words, kept)), idf=self.idf[kept])


def fit_terms(
    space: Workspace, columns: Sequence[Column], relation: str, count: int
) -> list[TermEncoding]:
    """An encoding for each column, of a relation of `count` nodes."""
    found = {}
    for batch, occurrences in _occurrences(columns, relation):
        places, words, nodes = space.arrays(f"""
            select place, word, count(distinct row) as nodes from {occurrences}
            where word is not null group by place, word having nodes > 1 and nodes <> {count}
            order by place, nodes desc, word""")
        for place, position in enumerate(batch):
            column = columns[position]
            kept = np.flatnonzero(places == place)[:MOST_TERMS]
            idf = 1 + np.log((1 + count) / (1 + nodes[kept]))
            found[position] = TermEncoding(column.name, column.role, words[kept].tolist(), idf)
    return [found[position] for position in range(len(columns))]


def encode_terms(
    space: Workspace,
    encodings: Sequence[TermEncoding],
    columns: Sequence[Column],
    relation: str,
    count: int,
) -> sp.csr_array:
    """The encodings of their columns side by side, with a row for each of `count` nodes."""
    sizes = [encoding.size for encoding in encodings]
    starts = np.cumsum([0, *sizes])
    entries = []
    for batch, occurrences in _occurrences(columns, relation):
        listed = space.listed([word for position in batch for word in encodings[position].words])
        places = np.repeat(np.arange(len(batch)), [sizes[position] for position in batch])
        ranges = [np.arange(starts[position], starts[position + 1]) for position in batch]
        space.db.register("terms_of_batch", {"place": places, "feature": np.concatenate(ranges)})
        word = _category("word") if columns[batch[0]].role == "category" else "word"
        entries.append(
            space.arrays(f"""select row::int, feature::int from {occurrences} join (
                select {word} as word, terms.place, feature
                from {listed} positional join terms_of_batch terms) using (place, word)""")
        )
    rows, features = map(np.concatenate, zip(*entries, strict=True))
    counts = sp.csr_array((np.ones(len(rows), np.float32), (rows, features)), (count, starts[-1]))
    idf = np.concatenate([encoding.idf for encoding in encodings])
    weights = (1 + np.log(counts.data)) * idf[counts.indices]

    # A cell's entries are neighbours in the matrix, and are scaled to length 1 together.
    owners = np.repeat(np.arange(len(sizes)), sizes)[counts.indices]
    cells = np.repeat(np.arange(count), np.diff(counts.indptr)) * len(sizes) + owners
    cells = np.cumsum(np.diff(cells, prepend=-1) > 0) - 1
    weights /= np.sqrt(np.bincount(cells, weights**2))[cells]
    column_weights = np.array(
        [CATEGORY_WEIGHT if encoding.role == "category" else 1 for encoding in encodings]
    )
    return with_values(counts, (weights * column_weights[owners]).astype(np.float32))


def encode_ngrams(
    space: Workspace, encodings: Sequence[TermEncoding], columns: Sequence[Column], data: TableData
) -> sp.csr_array:
    """As `encode_terms`, but some rows at a time, as a saved model may meet any number of them."""
    ngrams, parts = list(map(as_ngrams, columns)), []
    for first in range(0, data.size, _NGRAM_ROWS):
        count = min(_NGRAM_ROWS, data.size - first)
        rows = f"""(select rowid - {first} as rowid, * from {data.relation} as cells
            where cells.rowid between {first} and {first + count - 1})"""
        parts.append(encode_terms(space, encodings, ngrams, rows, count))
    return sp.vstack(parts, "csr")
