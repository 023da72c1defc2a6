"""Finds the column that would be each table's key, before it is known what refers to it."""

from collections.abc import Sequence

from nodelabel.core.column_names import plain
from nodelabel.tables import names
from nodelabel.tables.linked.choices import Choices
from nodelabel.tables.linked.evidence import is_code
from nodelabel.tables.linked.naming import Match, kinship
from nodelabel.tables.linked.profiles import Column, Profile
from nodelabel.tables.linked.sources import INDEX

_FEW_ROWS = 3  # any numbers may happen to count so few
_MOST_WORDS = 4  # on average; people's names have fewer, and prose has more


def is_counter(column: Column) -> bool:
    """Whether it is the index that pandas wrote, or otherwise only counts the rows."""
    numbers = column.numbers
    if not names.names_a_counter(column.title) and column.title != INDEX:
        return False
    if column.title == INDEX or plain(column.title) in ("index", "level0"):
        return bool(numbers) and (column.index == 0 or column.looks_unique)
    rows = column.profile.rows
    is_run = bool(numbers) and numbers[0] >= 0 and numbers[-1] <= rows
    return (
        is_run
        and rows > _FEW_ROWS
        and len(numbers) == len(column.cells)
        and column.is_nearly_unique
    )


def is_called_id(column: Column) -> bool:
    return column.name.is_id and not column.name.words


def is_named_for_its_table(column: Column) -> bool:
    """As `customer_id` in customers, but not `parent_category_id` in categories."""
    name = column.name
    is_qualified = (
        name.has_role and bool(name.nouns) and len(column.profile.words) < len(name.words)
    )
    return name.match(column.profile.words) is Match.EXACT and not is_qualified


def is_own_id(column: Column) -> bool:
    """Whether its name says that it holds the ids of its own table."""
    return is_called_id(column) or is_named_for_its_table(column)


def choose_keys(profiles: Sequence[Profile], choices: Choices) -> None:
    """Set each profile's `key`."""
    for profile in profiles:
        profile.key = _own_key(profile, profiles, choices)
    # Where several tables have one row for each `customer_id`, one of them stands for customers.
    claims: dict[str, list[Column]] = {}
    for profile in profiles:
        if (key := profile.key) and key.name.words and (key.name.may_be_id or key.name.glued):
            claims.setdefault(key.name.stem, []).append(key)

    def merit(key: Column) -> tuple[int, ...]:
        profile = key.profile
        is_named = key.name.match(profile.words), kinship(key.name.words, profile.words)
        return *is_named, profile.rows, profile.name == choices.label_table

    for keys in claims.values():
        owner = max(keys, key=merit)
        for key in keys:
            if key is not owner and not is_named_for_its_table(key):
                key.profile.key = None


def _own_key(profile: Profile, profiles: Sequence[Profile], choices: Choices) -> Column | None:
    if profile.name in choices.keys:
        index = choices.keys[profile.name]
        return None if index is None else profile.columns[index]
    declared = profile.source.declared.primary_key
    free = [
        column
        for column in profile.columns.values()
        if not choices.is_label(column) and not is_counter(column)
    ]
    if len(declared) == 1 and (key := profile.column(declared[0])) in free:
        return key
    for column in free:
        if plain(column.title) == "id":
            return column
    for column in free:
        is_id = column.name.is_id or column.name.glued
        if is_id and is_named_for_its_table(column) and not _is_second_end(column, choices):
            return column

    def could_be_key(column: Column) -> bool:
        name = column.name
        others = (other for other in profiles if other is not profile)
        if any(name.match(other.words) >= Match.QUALIFIED for other in others):
            return is_named_for_its_table(column) and column.is_nearly_unique
        is_full = not column.is_complete or len(column.cells) > profile.rows / 2
        is_part = name.has_role and not names.is_id_name(column.title)
        if is_part and not (name.is_person and name.is_id and column is free[0]):
            return False
        return column.could_be_ids and is_full and column.is_nearly_unique

    named = [
        column
        for column in free
        if is_called_id(column)
        or names.is_id_name(column.title)
        or (column.name.match(profile.words) and not _is_feature(column))
    ]
    named.sort(key=lambda column: not (column.name.may_be_id or column.name.glued))
    starts = all(column.index == place for place, column in enumerate(profile.columns.values()))
    first = [
        column for column in free[:1] if not _is_feature(column) and (starts or not column.index)
    ]
    others = [
        column for column in free if column.name.is_id and profile.name == choices.label_table
    ]
    if first and first[0].name.may_be_id:
        named = sorted([*named, *first], key=lambda column: not column.name.may_be_id)
    return next(filter(could_be_key, [*named, *first, *others]), None)


def _is_second_end(column: Column, choices: Choices) -> bool:
    """As in friends(user_id, friend_id), a table that is named for what it links to."""
    profile = column.profile
    if column.looks_unique or len(profile.words) > 1 or profile.name == choices.label_table:
        return False
    earlier = (other for other in profile.columns.values() if other.index < column.index)
    return column.name.is_role or any(other.name.is_id or other.name.glued for other in earlier)


def _is_feature(column: Column) -> bool:
    if column.name.may_be_id:
        return False
    words = sum(len(value.split()) for value in column.values) / max(len(column.values), 1)
    title = column.title
    return names.names_a_feature(title) or names.names_prose(title) or words >= _MOST_WORDS


def are_namesakes(column: Column, key: Column) -> bool:
    """As `mrn` in two tables, in any language, but not `id`, a measure, or words such as cities."""
    if plain(column.title) != plain(key.title) or not key.name.words or _is_feature(key):
        return False
    return key is key.profile.key or all(map(is_code, key.values))


def other_keys(profile: Profile, choices: Choices, link: Column) -> list[Column]:
    """The columns beside its key by which a link may know a table's rows, such as `email`."""
    return [
        column
        for column in profile.columns.values()
        if column not in (profile.key, link)
        and not choices.is_label(column)
        and (column.name.could_be_key_of(profile.words) or are_namesakes(link, column))
        and column.could_be_ids
        and column.looks_unique
        and not is_counter(column)
    ]
