"""The DuckDB session in which one run's tables live.

Columns are known by position (``c0``, ``c1``, …), so users' names never become SQL. Their other
text enters as a parameter or through `literal`.
"""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from nodelabel.errors import InputError

# What a spreadsheet would run. CSV output puts an apostrophe before it and input takes that away;
# text that already has apostrophes there gains one more, so the two are exact inverses.
_FORMULA = r"'*(=|[-+@].*[(|!])"
# A whole number as programs write a float: 26.0, R's 1e+05, Java's 1.0E7. None of them writes 1e3.
_FLOAT_SPELLING = r"-?(0|[1-9]\d*)(\.0+|,0|(\.\d+)?[eE]\+\d+|\.\d+[eE]\d+)"
_NARROW = "".join(map(chr, range(ord("!"), ord("~") + 1)))  # ASCII's visible characters
_FULL_WIDTH_OFFSET = 0xFEE0  # in Unicode, from each of those to its wide form
_WIDE = "".join(
    chr(ord(letter) + _FULL_WIDTH_OFFSET) for letter in _NARROW
)  # as East Asian keyboards type


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


_MACROS = f"""
create macro tidy(x) as nullif(
    case when x < '!' or '\t' in x or '\n' in x or '\r' in x then trim(x, ' \t\r\n\u00a0')
    else trim(x) end, '');
create macro escaped(x) as
    case when regexp_matches(x, {literal("(?s)^" + _FORMULA)}) then '''' || x else x end;
create macro unescaped(x) as case when starts_with(x, '''')
    and regexp_matches(x, {literal("(?s)^'" + _FORMULA)}) then x[2:] else x end;
create macro keyed(x) as nfc_normalize(replace(x, chr(160), ' '));
create macro digits_of(x) as case when x % 1 = 0 then x::hugeint::varchar end;
create macro numbered(x) as case when x >= ':' or not ('.' in x or '+' in x or ',' in x) then x
    when regexp_full_match(x, {literal(_FLOAT_SPELLING)})
    then coalesce(digits_of(try_cast(replace(x, ',', '.') as decimal(38, 18))), x) else x end;
create macro folded(x) as
    lower(keyed(if(strlen(x) = length(x), x, translate(x, {literal(_WIDE)}, {literal(_NARROW)}))));
"""


class Counted(str):
    """A note with a count in it. Those from the parts of one table add up."""

    parts: tuple[str, int, str]

    def __new__(cls, before: str, count: int, after: str) -> "Counted":
        note = super().__new__(cls, f"{before}{count:,}{after}")
        note.parts = before, count, after
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return Counted, self.parts


def summed(notes: Iterable[str]) -> list[str]:
    """Each note once, with the counts added up."""
    found: dict[Any, str] = {}
    for note in notes:
        if not isinstance(note, Counted):
            found[note] = note
            continue
        before, number, after = note.parts
        if isinstance(earlier := found.get((before, after)), Counted):
            _, earlier_number, _ = earlier.parts
            number += earlier_number
        found[before, after] = Counted(before, number, after)
    return list(found.values())


class Workspace:
    def __init__(self, folder: Path, threads: int | None = None) -> None:
        self.folder = folder
        self._serial = count()
        self.notes: list[str] = []  # all that was merged, added, skipped or assumed
        self.db = duckdb.connect(
            config={"temp_directory": str(folder), "autoinstall_known_extensions": False}
        )
        if threads:
            self.db.execute(f"set threads = {int(threads)}")
        self.db.execute("set enable_progress_bar = false; set timezone = 'UTC';" + _MACROS)

    def new_name(self) -> str:
        return f"t{next(self._serial)}"

    def rows(self, query: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return self.db.execute(query, parameters).fetchall()

    def one(self, query: str, *parameters: Any) -> tuple[Any, ...]:
        """The only row, or an empty tuple."""
        return next(iter(self.rows(query, *parameters)), ())

    def arrays(self, query: str) -> list[np.ndarray]:
        return list(self.db.sql(query).fetchnumpy().values())

    def listed(self, words: Sequence[str]) -> str:
        """A table of `word` and its `place` in the list."""
        name = self.new_name()
        self.db.execute(
            f"""create table {name} as select unnest(words) as word,
            unnest(range(len(words)))::int as place from (select from_json(?, '["varchar"]')
            words)""",
            [json.dumps(list(words))],
        )
        return name


@contextmanager
def workspace(threads: int | None = None) -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory(prefix="nodelabel-") as folder:
        space = Workspace(Path(folder), threads)
        try:
            yield space
        except duckdb.OutOfMemoryException as error:
            raise InputError(
                f"The tables do not fit in memory ({str(error).splitlines()[0]}). "
                "Leave out columns with --ignore, or use a larger machine."
            ) from error
        except RuntimeError as error:
            if "interrupted" not in str(error):
                raise
            raise KeyboardInterrupt from error  # DuckDB's form of Ctrl-C
        finally:
            space.db.close()
