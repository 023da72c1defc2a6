"""Categories, tags and free text, as sparse columns of terms."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from nodelabel.matrices import unit_rows, with_values
from nodelabel.tables.columns import Column
from nodelabel.tables.reader import ID_TEXT
from nodelabel.tables.workspace import Workspace

MOST_TERMS = 100_000
# These scripts put no spaces between words, so their characters and pairs of them are the terms.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"


def _terms(column: Column) -> str:
    """SQL for the list of terms in a cell."""
    if column.role == "category":
        return rf"[regexp_replace(folded({column.text}), '(\pL)\.$', '\1')]"
    if column.role == "tags":
        items = (
            f"coalesce(try_cast({column.text} as varchar[]), "
            f"regexp_split_to_array({column.text}::varchar, '[,;|]'))"
        )
        return f"[folded(tidy(item)) for item in {items}]"
    text = f"folded({column.text})"
    words = (
        rf"regexp_extract_all(regexp_replace({text}, '[{_UNSPACED}]', ' ', 'g'), '[\pL\pM]+|\pN+')"
    )
    pieces = f"""flatten([[run[i:i] for i in range(1, length(run) + 1)] || [run[i:i + 1] for i
        in range(1, length(run))]
        for run in regexp_extract_all({text}, '[{_UNSPACED}]+')])"""
    ends = f"['^' || {text}[:3], {text}[-3:] || '$']" if column.name == ID_TEXT else "[]"
    return f"{words} || {pieces} || {ends}"  # ids glue on their prefixes, as in "libfoo"


def _pairs(column: Column, relation: str) -> str:
    rows = "(select row as rowid, id from roster)" if column.name == ID_TEXT else relation
    return f"(select rowid as row, unnest({_terms(column)}) as word from {rows})"


def ids_are_wordy(space: Workspace) -> bool:
    """Whether many ids share real words, as ``python3-numpy`` does and ``user17`` does not."""
    words, covered = space.one("""
        with sample as (select row, id from roster order by hash(key) limit 20000),
        pairs as (select row, unnest(regexp_extract_all(lower(id), '\\pL{4,}')) as word from sample)
        select count(distinct word), count(distinct row) / (select count(*) from sample) from pairs
        where word in (select word from pairs where regexp_matches(word, '[^a-f]')
            group by word having count(*) >= 3)""")
    return bool(words >= 20 and covered >= 0.3)


@dataclass(frozen=True)
class TermEncoding:
    """TF-IDF with rows of length 1, which for a category is one-hot.

    A term that only one node has says nothing about another, and is left out.
    """

    name: str
    role: str
    words: list[str]
    idf: np.ndarray

    @classmethod
    def fit(cls, space: Workspace, column: Column, relation: str, count: int) -> "TermEncoding":
        words, nodes = space.arrays(f"""select word, count(distinct row) as nodes from
                {_pairs(column, relation)}
            where word is not null group by word having nodes > 1 and nodes <> {count}
            order by nodes desc, word limit {MOST_TERMS}""")
        return cls(column.name, column.role, words.tolist(), 1 + np.log((1 + count) / (1 + nodes)))

    @property
    def size(self) -> int:
        return len(self.words)

    def transform(
        self, space: Workspace, column: Column, relation: str, count: int
    ) -> sp.csr_array:
        rows, places = space.arrays(
            f"select row::int, place from {_pairs(column, relation)} join "
            f"{space.listed(self.words)} using (word)"
        )
        matrix = sp.csr_array((np.ones(len(rows), np.float32), (rows, places)), (count, self.size))
        return unit_rows(with_values(matrix, (1 + np.log(matrix.data)) * self.idf[matrix.indices]))
