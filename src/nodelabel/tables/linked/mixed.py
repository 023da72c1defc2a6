"""Polymorphic links: a column that holds the ids of several tables becomes a column for each.

A row's table is told by a type column, as in `commentable_type` and `commentable_id`, or by the
id itself, if it is text that only one table has.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nodelabel.errors import InputError
from nodelabel.tables.linked.choices import Choices, place_of
from nodelabel.tables.linked.evidence import MOST, SEVERAL, Evidence, is_code, link_option
from nodelabel.tables.linked.keys import is_own_id
from nodelabel.tables.linked.naming import TYPE_WORDS, ColumnName, Match, table_words
from nodelabel.tables.linked.profiles import Column
from nodelabel.tables.linked.reshaping import key_sql, with_split_column
from nodelabel.tables.linked.sources import Source
from nodelabel.tables.names import vocabulary
from nodelabel.tables.table import Table, shortlist
from nodelabel.tables.workspace import Workspace

_ANY_ROW = vocabulary("object entity record resource")  # as in object_id, beside content_type


@dataclass
class Split:
    table: str
    column: str
    keys: dict[str, str]  # of the tables that it refers to
    type_column: str | None = None

    def title(self, target: str) -> str:
        return f"{self.column} ({target})"


def find_splits(evidence: Evidence, choices: Choices) -> list[Split]:
    keys = [column for column in evidence.columns if column is column.profile.key]
    splits = []
    for column in evidence.columns:
        if choices.is_feature(column) or is_own_id(column) or not column.could_be_ids:
            continue
        if column in keys and column.profile.name == choices.label_table:
            continue
        types = _type_column(column, keys)
        targets = _by_type(column, types, keys, evidence) if types else []
        if not targets:
            types, targets = None, _by_values(column, keys, evidence)
        if asked := choices.links.get(place_of(column)):
            targets = [key for key in targets if asked in ((key.profile.name, None), place_of(key))]
        if targets:
            names = {key.profile.name: key.title for key in targets}
            told_by = types.title if types else None
            splits.append(Split(column.profile.name, column.title, names, told_by))
    return splits


def check_one_type(column: Column, key: Column) -> None:
    """Refuse a guess from small numbers, if a type column says that they are of several tables."""
    types = _type_column(column, [key])
    if types and len(types.values) > 1 and column.numbers and not column.name.is_person:
        raise InputError(
            f"{column} may refer to several tables, but {types} names none of them: "
            f"{shortlist(sorted(types.values))}. Write the tables' names there or, if all rows "
            f"refer to one, pass {link_option(column, key.profile.name)} or, if it is no link, "
            f"{link_option(column, 'none')}."
        )


def _type_column(column: Column, keys: Sequence[Column]) -> Column | None:
    """None also for `product_type`, which only describes the products that `product_id` names."""
    name = column.name
    if not (name.words and (name.is_id or name.is_role)):
        return None
    if any(name.match(key.profile.words) is Match.EXACT for key in keys):
        return None
    starts = [name.words, *([(), ("content",)] if name.stem in _ANY_ROW else [])]
    titles = {(*start, word) for start in starts for word in TYPE_WORDS}
    others = column.profile.columns.values()
    return next((other for other in others if other.name.words in titles), None)


def _table_of_type(told: str, tables: Sequence[str]) -> str | None:
    """`posts`, for `Post` or `Blog::Post`."""
    name = ColumnName.of(re.split(r"[\\:.]", told)[-1], ())
    words = table_words(tables)
    return next((own for own in tables if name.match(words[own]) is Match.EXACT), None)


def _by_type(
    column: Column, types: Column, keys: Sequence[Column], evidence: Evidence
) -> list[Column]:
    tables = [key.profile.name for key in keys]
    named = {_table_of_type(told, tables) for told in types.values}
    return [key for key in keys if key.profile.name in named and evidence.shared(column, key)]


def _by_values(column: Column, keys: Sequence[Column], evidence: Evidence) -> list[Column]:
    """The keys that each have a part of the column's text, if there are several."""
    if column.numbers:
        return []
    is_hinted = column.name.may_be_id or column.name.is_role
    shared = {key: evidence.shared(column, key) for key in keys if key is not column}
    targets = []
    covered: set[str] = set()
    for key in sorted(shared, key=lambda key: (-len(shared[key]), not is_own_id(key))):
        values = shared[key]
        are_codes = bool(values) and all(map(is_code, values))
        is_many = len(values) >= SEVERAL
        if are_codes + is_many + is_hinted > 1 and not key.numbers and covered.isdisjoint(values):
            targets.append(key)
            covered |= values
    return targets if len(targets) > 1 and len(covered) >= MOST * len(column.values) else []


def split_columns(
    space: Workspace, sources: Mapping[str, Source], splits: Sequence[Split]
) -> dict[str, Source]:
    """A table that is missing is left for `build_schema` to report."""
    result = dict(sources)
    for split in splits:
        if not {split.table, *split.keys} <= set(sources):
            continue
        table = result[split.table].table
        index = table.require(split.column, f"the link to {shortlist(split.keys)}")
        conditions = _conditions(space, table, index, split, sources)
        rest = table.load(
            space,
            f"""select count(*) from {table.sql} where {table.text(index)} is not null
            and ({" or ".join(conditions.values())}) is not true""",
        )
        (count,) = space.one(f"from {rest}")
        space.notes.append(
            f"{split.table}.{split.column} was read as a link to {shortlist(split.keys)}, by "
            f"{split.type_column or 'the table that has each id'}."
            + (
                f" It counts as empty in {count:,} rows that refer to no such table."
                if count
                else ""
            )
        )
        table = with_split_column(table, index, conditions)
        result[split.table] = result[split.table]._replace(table=table)
    return result


def _conditions(
    space: Workspace, table: Table, index: int, split: Split, sources: Mapping[str, Source]
) -> dict[str, str]:
    """For each new column, SQL for whether a row refers to its table."""
    conditions = {}
    if split.type_column is None:
        for target, key in split.keys.items():
            other = sources[target].table
            cell = key_sql(other, other.require(key, "its ids"))
            ids = other.load(space, f"select {cell} from {other.sql}")
            conditions[split.title(target)] = f"{key_sql(table, index)} in (from {ids})"
        return conditions
    cell = table.text(table.require(split.type_column, f"the type of {split.column!r}"))
    types = table.load(space, f"select distinct {cell} from {table.sql} where {cell} is not null")
    named = {told: _table_of_type(told, list(sources)) for (told,) in space.rows(f"from {types}")}
    for target in split.keys:
        own = space.listed([told for told in named if named[told] == target])
        conditions[split.title(target)] = f"{cell} in (select word from {own})"
    return conditions
