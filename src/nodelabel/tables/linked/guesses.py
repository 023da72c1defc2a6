"""What a column refers to where its name gives no table, but a role at most.

Text matches ids only if it is meant to. But every table counts its ids from 0 or 1, so small
numbers fit any key, and need a name that hints at a link.
"""

from dataclasses import dataclass
from functools import cached_property

from nodelabel.core.column_names import plain, usual_ends
from nodelabel.tables import names
from nodelabel.tables.linked.evidence import (
    MOST,
    NEARLY_ALL,
    Evidence,
    doubtful,
    is_at_the_start,
    is_flag,
    is_varied,
    lists_some,
    spans,
)
from nodelabel.tables.linked.keys import is_own_id
from nodelabel.tables.linked.naming import Kinship, forms, kinship
from nodelabel.tables.linked.profiles import Column, Profile, reach


@dataclass
class Guess:
    column: Column
    keys: list[Column]  # to which it may refer
    label_key: Column | None  # the ids of the labelled nodes
    label_table: Profile
    linked: set[str]  # the kinds to which its table has a surer link
    named: set[str]  # and those to which any table has one
    evidence: Evidence

    def key(self) -> Column | None:
        if not self.column.numbers:
            key = self._for_text()
        else:
            key = self._for_end() if self.is_end else self._for_numbers()
        if key is None and self._is_in_edge_list:
            return self.label_key  # whose mismatch is the thing to report
        if key is None and self.label_key and self._is_in_bare_pair:
            return self._settled([self.label_key], among=[])
        return key

    @cached_property
    def is_end(self) -> bool:
        """Whether it is one of two columns such as from and to, or node1 and node2."""
        column, name = self.column, self.column.name
        if name.nouns and column.numbers:
            return False
        for other in column.profile.columns.values():
            pair = column.title, other.title
            if names.are_opposites(*pair) or names.are_opposites(*pair[::-1]):
                return True
            is_alike = other.index != column.index and name.words == other.name.words
            is_all = len(column.profile.table.columns) == 2 and not name.words
            if is_alike and (name.is_role or (name.is_id and other.name.is_id) or is_all):
                return not name.is_own_role and not name.nouns
        return False

    @property
    def _has_usual_name(self) -> bool:
        return self.column.index in (usual_ends(self.column.profile.table.columns) or ())

    @property
    def _is_in_edge_list(self) -> bool:
        is_alone = not self.linked and self.column.profile is not self.label_table
        return is_alone and self._has_usual_name and not self.column.separator

    @property
    def _is_in_bare_pair(self) -> bool:
        """As home and away, with which a table starts that has no other link."""
        table = self.column.profile
        columns = [column for column in table.columns.values() if column is not table.key]
        pair = [column for column in columns if self._could_be_an_end(column)]
        if self.linked or len(pair) < 2 or pair[:2] != columns[:2] or self.column not in pair[:2]:
            return False
        return kinship(pair[0].name.words, pair[1].name.words) is not Kinship.DIFFERENT

    def _could_be_an_end(self, column: Column) -> bool:
        """Whether numbers outside the label's table run through just its ids."""
        own = self.label_key
        if own is None or column.profile is self.label_table or not column.numbers:
            return False
        if names.names_a_measure(column.title) or not is_varied(column):
            return False
        return spans(column, own, closely=True) and self.evidence.fit(column, own) == 1

    def _kinship(self, key: Column) -> Kinship:
        return kinship(self.column.name.words, key.profile.words)

    def _akin(self, keys: list[Column]) -> list[Column]:
        return [key for key in keys if self._kinship(key) >= Kinship.ALIKE]

    def _spanned(self, keys: list[Column]) -> list[Column]:
        return [key for key in keys if spans(self.column, key)]

    def _for_text(self) -> Column | None:
        column, name, fit = self.column, self.column.name, self.evidence.fit
        is_hinted = self.is_end or name.is_role or name.may_be_id
        keys = [
            key
            for key in self.keys
            if (key.profile is not column.profile or name.is_role or not column.looks_unique)
            and self.evidence.text_fits(column, key, is_hinted)
            and (is_own_id(key) or key.is_nearly_unique)
        ]
        if not keys:
            return None
        best = max(fit(column, key) for key in keys)
        keys = [key for key in keys if fit(column, key) >= NEARLY_ALL * best]
        if self.is_end and self.label_key in keys:
            return self.label_key
        return self.evidence.settle(column, self._akin(keys) or keys)

    def _for_end(self) -> Column | None:
        """The label's table, unless a name or the range of the values speaks for another."""
        column, name, table = self.column, self.column.name, self.column.profile
        fit, own = self.evidence.fit, self.label_key
        if table is self.label_table and not (name.is_id or name.is_person or self._has_usual_name):
            return None
        keys = [key for key in self.keys if key.profile is not table]
        keys = [key for key in keys if self.evidence.numbers_fit(column, key)]
        if self.linked and not name.is_id:  # from and to may be hours or levels
            keys = [key for key in keys if reach(column, key) >= MOST]
        start = forms("".join(table.words[:1]))  # as in paper_citations
        named = [key for key in keys if start & forms("".join(key.profile.words))]
        keys = named or self._akin(keys) or keys
        spanned = [key for key in self._spanned(keys) if key is not own]
        if own is not None and own in keys:
            better = [key for key in spanned if fit(column, key) > fit(column, own)]
            if better and not lists_some(column, own):
                return self.evidence.settle(column, better)
            if spanned and not spans(column, own) and is_varied(column):
                raise doubtful(column, [*spanned, own])
            return own
        if own and not spanned and len(self.evidence.shared(column, own)) > MOST * own.profile.rows:
            return own if self._is_in_edge_list else None  # it lists only some of the nodes
        return self.evidence.settle(column, keys) if keys else None

    def _for_numbers(self) -> Column | None:
        column, name, table = self.column, self.column.name, self.column.profile
        # A plural is a count, as in a user's `friends`, but for the other end of an edge.
        is_count = name.is_plural and not (name.is_own_role and self._could_be_an_end(column))
        if not (name.is_id or column.separator) and (is_flag(column) or is_count):
            return None
        is_role = name.is_role and (name.is_id or name.is_person or name.is_own_role)
        is_role |= plain(column.title) == "ref" and column is not table.key
        is_hinted = name.is_id or is_role
        others = [key for key in self.keys if key.profile is not table]
        if rare := [
            key for key in others if self.evidence.is_beyond_chance(column, key, is_hinted)
        ]:
            return self.evidence.settle(column, self._akin(rare) or rare)
        is_own = kinship(name.words, table.words) >= Kinship.ALIKE or not name.is_id
        if (column is table.key and is_own) or not (is_hinted or self._akin(others)):
            return None

        def is_possible(key: Column) -> bool:
            kin = self._kinship(key)
            if key.profile is table:
                is_playable = not name.is_person or kin > Kinship.DIFFERENT
                return (name.is_own_role and is_playable) or (is_hinted and kin >= Kinship.ALIKE)
            return kin > Kinship.DIFFERENT

        keys = [
            key for key in self.keys if is_possible(key) and self.evidence.numbers_fit(column, key)
        ]
        spanned = self._spanned(keys)
        akin = self._akin(keys)
        same = [key for key in akin if self._kinship(key) is Kinship.SAME]
        if name.is_own_role and table.key in (same or akin or keys):
            return table.key
        same = [key for key in same if is_hinted or key in spanned]
        if same and (self._spanned(same) or not self._spanned(akin)):
            return self._settled(same, among=keys)
        if is_role:
            return self._for_role(akin or keys, among=keys)
        return self._for_noun([key for key in spanned if key.profile.name not in self.linked])

    def _for_role(self, likely: list[Column], among: list[Column]) -> Column | None:
        column, name = self.column, self.column.name
        if all(is_at_the_start(column, key) for key in likely):
            return None  # the first 9 of 1,000 customers are hardly the managers
        is_narrow = len(likely) == 1 and reach(column, likely[0]) < MOST
        is_narrow = is_narrow and not self._spanned(likely)
        if is_narrow and not (name.is_own_role or "by" in name.words):  # which a few rows play
            if name.is_id and name.words:
                return None
            raise doubtful(column, likely)
        return self._settled(likely, among)

    def _for_noun(self, spanned: list[Column]) -> Column | None:
        """For a noun that no table has, as in warehouse_id. It must run through a table's ids."""
        column = self.column
        if not is_varied(column):
            return None
        if akin := self._akin(spanned):
            return self._settled(akin, among=[])
        if not column.name.is_id or column is column.profile.key:
            return None
        keys = [key for key in spanned if spans(column, key, closely=True)]
        if not keys or (len(keys) == 1 and self.linked and keys[0].profile.name in self.named):
            return None  # two sorts of things may well be as many
        return self._settled(keys, among=[])

    def _settled(self, keys: list[Column], among: list[Column]) -> Column:
        """With a note, unless it is the only table that could be meant."""
        key = self.evidence.settle(self.column, keys)
        if among != [key]:
            self.evidence.space.notes.append(
                f"{self.column} was taken to refer to {key.profile.name}, whose ids its values "
                "fit (see --link)."
            )
        return key
