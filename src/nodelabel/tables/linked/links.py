"""Finds what each column refers to: by the options, foreign keys, names, roles and values."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nodelabel.core.column_names import plain
from nodelabel.errors import InputError
from nodelabel.tables import names
from nodelabel.tables.linked import evidence
from nodelabel.tables.linked.choices import Choices, Target, place_of
from nodelabel.tables.linked.evidence import MOST, NEARLY_ALL, Evidence
from nodelabel.tables.linked.guesses import Guess
from nodelabel.tables.linked.keys import (
    are_namesakes,
    is_called_id,
    is_counter,
    is_named_for_its_table,
    is_own_id,
    other_keys,
)
from nodelabel.tables.linked.mixed import check_one_type
from nodelabel.tables.linked.naming import Match, forms
from nodelabel.tables.linked.profiles import Column, Profile, reach
from nodelabel.tables.linked.sources import find_name
from nodelabel.tables.samples import is_fraction
from nodelabel.tables.table import shortlist

_LABEL_TABLES = names.vocabulary("label target train training answer truth class y outcome")
_SHARED_STEM = 4  # letters, as the table churn has with its column churned


class Found(NamedTuple):
    column: Column  # or its items, if it holds lists
    to: Column | str  # the key that it refers to, or a kind without a table
    found_by: str

    @property
    def kind(self) -> str:
        return self.to if isinstance(self.to, str) else self.to.profile.name


def find_links(profiles: Sequence[Profile], overlaps: Evidence, choices: Choices) -> list[Found]:
    return _Finder(profiles, overlaps, choices).find()


class _Finder:
    def __init__(self, profiles: Sequence[Profile], overlaps: Evidence, choices: Choices) -> None:
        self.notes = overlaps.space.notes
        self.profiles = {profile.name: profile for profile in profiles}
        self.choices = choices
        self.labelled = self.profiles[choices.label_table]
        self.evidence = overlaps
        self.fit = self.evidence.fit
        self.free = [column for column in overlaps.columns if not choices.is_feature(column)]
        self.links: list[Found] = []

    def find(self) -> list[Found]:
        """Surer rules come first, and each sees the links that those before it found."""
        self._apply(self._by_option, self.free)
        self._apply(self._by_foreign_key, self.free)
        self._apply(self._by_name, self._open_columns())
        self._apply(self._of_label_table, self.free)
        for rule in (self._by_role_or_values, self._by_other_key, self._without_table):
            self._apply(rule, self._open_columns())
        for link in self.links:
            if isinstance(link.to, Column):
                self.evidence.check_match(link.column, link.to)
        return sorted(self.links, key=lambda link: place_of(link.column))

    def _apply(self, rule: Callable[[Column], Found | None], columns: list[Column]) -> None:
        taken = {place_of(link.column) for link in self.links}
        found = [rule(column) for column in columns if place_of(column) not in taken]
        self.links += filter(None, found)

    def _open_columns(self) -> list[Column]:
        """Those that may be links, unlike a table's own ids."""

        def is_closed(column: Column) -> bool:
            if any(link.to is column for link in self.links):
                return True
            is_key = column is column.profile.key
            return is_own_id(column) and (is_key or column.looks_unique) and not column.items

        return [column for column in self.free if not is_closed(column) and not is_counter(column)]

    def _kinds_from(self, profile: Profile) -> set[str]:
        return {link.kind for link in self.links if link.column.profile is profile}

    def _keys(self, column: Column) -> list[Column]:
        """The keys that a column may refer to. One that is a link itself stands for no kind."""
        taken = {place_of(link.column) for link in self.links}
        keys = [profile.key for profile in self.profiles.values() if profile.key]
        keys = [key for key in keys if key.index != column.index or key.profile != column.profile]
        keys = [key for key in keys if place_of(key) not in taken]
        if column is column.profile.key:  # so that two keys never refer to each other
            keys = [key for key in keys if self._rank(key) > self._rank(column)]
        return keys

    def _rank(self, key: Column) -> tuple[bool, int, str]:
        return is_own_id(key), key.profile.rows, key.profile.name

    def _view(self, column: Column, key: Column) -> Column:
        """The column, or its items if those fit the key better than its cells do."""
        items = column.items
        if items and (not items.cells or self.fit(items, key) > self.fit(column, key)):
            return items
        return column

    def _best_key(self, column: Column, table: Profile) -> Column | None:
        """The column of a table that this one refers to, if it refers to the table at all."""
        others = other_keys(table, self.choices, column)
        same = [key for key in others if key.name.stem == column.name.stem and key.name.words]
        same += [key for key in others if key.name.words and _ends_alike(column, key)]
        keys = [key for key in same if key.is_nearly_unique] + ([table.key] if table.key else [])
        # Small numbers would fit any other column of numbers too.
        keys += [key for key in others if not key.numbers or not table.key or is_called_id(key)]
        if not table.key:
            keys += [key for key in table.columns.values() if is_counter(key) and key.looks_unique]
        keys = [key for key in keys if key is not column]
        if len(keys) < 2 or self.fit(self._view(column, keys[0]), keys[0]) >= MOST:
            return keys[0] if keys else None
        return max(keys, key=lambda key: self.fit(self._view(column, key), key))

    def _by_option(self, column: Column) -> Found | None:
        target = self.choices.links.get(place_of(column))
        found_by = "values" if str(column) in self.choices.split else "option"
        return self._to(column, target, found_by) if target else None

    def _to(self, column: Column, target: Target, found_by: str) -> Found:
        if target.kind not in self.profiles:
            is_list = column.items and column.items.separator != " "
            return Found((is_list and column.items) or column, target.kind, found_by)
        table = self.profiles[target.kind]
        key = (
            self._best_key(column, table) if target.column is None else table.columns[target.column]
        )
        if key is None or key is column:
            raise InputError(
                f"{column} is to refer to {table.name}, in which no other column of ids was found. "
                f"Name one, as in --link {column}={table.name}.COLUMN. Its columns are: "
                f"{shortlist(table.table.columns)}."
            )
        return Found(self._view(column, key), key, found_by)

    def _by_foreign_key(self, column: Column) -> Found | None:
        for foreign in column.profile.source.declared.foreign_keys:
            name = find_name(foreign.table, self.profiles)
            if name is None or column.profile.column(foreign.columns[0]) is not column:
                continue
            if len(foreign.columns) > 1:
                self.notes.append(
                    f"{column.profile.name}: the foreign key to {name} has several columns "
                    f"({shortlist(foreign.columns)}), and was not used."
                )
                continue
            table = self.profiles[name]
            held = foreign.keys or table.source.declared.primary_key
            key = table.column(held[0]) if held else table.key
            if key is not None and key is not column and not self.choices.is_label(key):
                return Found(column, key, "foreign key")
        return None

    def _of_label_table(self, column: Column) -> Found | None:
        """The `id` of a table such as labels or churn, which is about another table's rows."""
        table = self.labelled
        if column is not table.key or not is_called_id(column) or len(table.table.columns) > 2:
            return None
        label = plain(table.table.columns[self.choices.label.column])
        stems = {word[:_SHARED_STEM] for word in table.words}
        is_side = any(forms(word) & _LABEL_TABLES for word in table.words)
        if not is_side and label[:_SHARED_STEM] not in stems:
            return None
        keys = [other.key for other in self.profiles.values() if other.key and other is not table]
        keys = [key for key in keys if self.fit(column, key) >= NEARLY_ALL]
        referred = [link.to for link in self.links]
        if not keys or column in referred:
            return None
        named = [key for key in keys if forms(table.words[0]) & forms("".join(key.profile.words))]
        keys = named or [key for key in keys if key in referred] or keys
        return Found(column, self.evidence.settle(column, keys), "values")

    def _match(self, column: Column, table: Profile) -> Match:
        """How well a column's name fits a table's, or that of its key."""
        match = column.name.match(table.words)
        key = table.key
        if key and key.name.words and (key.name.may_be_id or key.name.glued):
            by_key = column.name.match([key.name.stem])
            is_alike = column.name.may_be_id or column.name.glued or column.name.has_role
            return max(match, by_key if is_alike and by_key > Match.LOOSE else Match.NONE)
        return match

    def _by_name(self, column: Column) -> Found | None:
        name = column.name
        is_id = name.may_be_id or name.glued is not None
        is_feature = names.names_a_measure(column.title) or names.names_prose(column.title)
        if (is_feature and not is_id) or not (column.could_be_ids or column.items or name.is_id):
            return None
        matches = {table: self._match(column, table) for table in self.profiles.values()}
        for match in (Match.EXACT, Match.QUALIFIED, Match.LOOSE):
            tables = [table for table, found in matches.items() if found is match]
            if column is column.profile.key:
                tables = [table for table in tables if table is not column.profile]
            keys = [key for table in tables if (key := self._best_key(column, table))]
            keys = [key for key in keys if self._bears_out(self._view(column, key), key, match)]
            if keys:
                # Of order_items and items, the longer name says more.
                longest = max(len(key.profile.words) for key in keys)
                if match is Match.QUALIFIED:
                    keys = [key for key in keys if len(key.profile.words) == longest]
                keys = [
                    key for key in keys if column.name.match(key.profile.words) is match
                ] or keys
                view = self._view(column, keys[0])
                return Found(view, self.evidence.settle(view, keys), "name")
        return None

    def _bears_out(self, column: Column, key: Column, match: Match) -> bool:
        """Whether the values allow what the name says. A plain name needs none to match."""
        name = column.name
        fit = self.fit(column, key)
        is_alike = evidence.look_alike(column, key)
        if match is Match.EXACT and (name.is_id or not column.values):
            return bool(name.is_id or name.may_be_id or name.glued or not name.is_plural)
        if not column.numbers:
            is_plain = match is Match.EXACT and is_alike and any(map(str.isdigit, min(key.values)))
            return is_plain or self.evidence.text_fits(column, key, is_hinted=match is Match.EXACT)
        if not key.numbers:
            return False
        is_id = name.may_be_id or name.glued is not None or column.separator is not None
        is_count = name.is_plural or names.words_of(column.title)[0] in ("num", "number", "no", "n")
        if is_count and not (column.separator or name.is_id):
            return fit >= NEARLY_ALL and evidence.spans(column, key) and evidence.is_varied(column)
        if not is_id and evidence.is_flag(column) and key.profile.rows > len(column.values):
            return False
        if match is Match.EXACT and key.profile is column.profile:
            return name.has_role and fit >= MOST
        if match is Match.EXACT:  # but `order` or `order_no` may be a place in a sequence
            is_sure = name.has_role or name.glued or plain(column.title) == plain(key.title)
            return bool(is_sure or column.separator) or not evidence.is_at_the_start(column, key)
        if match is Match.QUALIFIED and is_id:
            return fit >= MOST or evidence.lists_some(column, key)
        return self.evidence.numbers_fit(column, key) and reach(column, key) >= MOST

    def _by_role_or_values(self, column: Column) -> Found | None:
        if names.names_a_measure(column.title) and not column.name.may_be_id:
            return None
        items = column.items
        if items and items.could_be_ids and (items.separator != " " or column.name.is_role):
            key = self._guess(items).key()
            if key and self._view(column, key) is items:
                return Found(items, key, "values")
        guess = self._guess(column)
        key = guess.key() if column.could_be_ids and column.values else None
        if key is None:
            return None
        if not guess.is_end or len(guess.keys) > 1:
            check_one_type(column, key)
        return Found(column, key, "values")

    def _guess(self, column: Column) -> Guess:
        table = self.labelled
        own = [link for link in self.links if link.column.profile is table]
        about = [link.to for link in own if table.key in (None, link.column)]
        return Guess(
            column,
            keys=self._keys(column),
            label_key=about[0] if about and isinstance(about[0], Column) else table.key,
            label_table=table,
            linked=self._kinds_from(column.profile),
            named={link.kind for link in self.links},
            evidence=self.evidence,
        )

    def _by_other_key(self, column: Column) -> Found | None:
        """A column such as `email` or `sku`, where nothing else joins the two tables."""
        if not column.could_be_ids or not column.values:
            return None
        table = column.profile
        is_end = self._guess(column).is_end
        keys = []
        for other in self.profiles.values():
            if other.name in self._kinds_from(table) or table.name in self._kinds_from(other):
                continue
            if other is table and not column.name.is_own_role:
                continue
            own = [other.key] if other.key and _may_be_meant(other.key, column) else []
            for key in [*own, *other_keys(other, self.choices, column)]:
                if key is column or any(
                    place_of(link.column) == place_of(key) for link in self.links
                ):
                    continue
                if column.numbers:
                    fits = are_namesakes(column, key) and self._namesake_fits(column, key)
                else:
                    fits = self.evidence.text_fits(column, key, is_end or column.name.is_role)
                if not fits or not key.is_nearly_unique:
                    continue
                is_mutual = _may_be_meant(column, key) and column.looks_unique
                if not is_mutual or (other.rows, other.name) > (table.rows, table.name):
                    keys.append(key)
                    break
        return Found(column, self.evidence.settle(column, keys), "values") if keys else None

    def _namesake_fits(self, column: Column, key: Column) -> bool:
        """For whole numbers under one name in two tables."""
        table = key.profile
        is_own_count = evidence.counts_rows(column) and column.profile.rows != table.rows
        is_named = key.name.could_be_key_of(table.words)
        if is_own_count and not is_named:
            return False  # the name may be another language's word for "id"
        if key is table.key or (table.key is None and is_named):
            return self.evidence.numbers_fit(column, key)
        is_wide = evidence.is_varied(column) and evidence.spans(column, key)
        return is_wide and self.fit(column, key) >= NEARLY_ALL

    def _is_played_by_few(self, column: Column) -> bool:
        """As `manager` or `sold_by`, with numbers that are only the first of any table's ids."""
        name = column.name
        is_part = name.is_person and not name.is_plural and (not name.nouns or "by" in name.words)
        if not is_part or not column.numbers or evidence.is_flag(column):
            return False
        return any(evidence.is_at_the_start(column, key) for key in self._keys(column))

    def _without_table(self, column: Column) -> Found | None:
        """An id such as `product_id` or `manager`, where there is no table of them."""
        name = column.name
        table = column.profile
        if not ((name.is_id or self._is_played_by_few(column)) and name.words and column.values):
            return None
        if column is table.key or (is_named_for_its_table(column) and column.looks_unique):
            return None
        if (items := column.items) and (items.separator != " " or name.is_plural):
            if not (column.numbers or any(map(is_fraction, column.values))):
                return None  # lists of them serve as tags, unless they would pass for numbers
            column = items
        if not column.could_be_ids:
            return None
        kind = name.kind
        if (other := self.profiles.get(kind)) is not None:
            kind = f"{other.name} id"
        return Found(column, kind, "name")


def _may_be_meant(key: Column, link: Column) -> bool:
    """Whether the name of a column allows that this link refers to it."""
    return key.name.could_be_key_of(key.profile.words) or are_namesakes(link, key)


def _ends_alike(column: Column, key: Column) -> bool:
    """As `product_sku` and `sku` do."""
    return column.name.words[-len(key.name.words) :] == key.name.words
