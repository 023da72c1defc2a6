"""Decides, once the links are known, which tables are kinds of nodes, which are joined into
another, and which tables and columns are left out."""

from collections import Counter
from collections.abc import Sequence

from nodelabel.core.column_names import plain
from nodelabel.errors import InputError
from nodelabel.tables.ids import ROW_NUMBERS
from nodelabel.tables.linked.choices import Choices
from nodelabel.tables.linked.evidence import MOST, link_option
from nodelabel.tables.linked.keys import is_called_id, is_counter, is_named_for_its_table, is_own_id
from nodelabel.tables.linked.label_tables import link_of_label_rows
from nodelabel.tables.linked.links import Found
from nodelabel.tables.linked.plan import LinkPlan, Plan, TablePlan
from nodelabel.tables.linked.profiles import NEARLY_UNIQUE, Column, Profile
from nodelabel.tables.linked.schema import connected
from nodelabel.tables.table import shortlist
from nodelabel.tables.workspace import Workspace


def lay_out(
    space: Workspace, profiles: Sequence[Profile], links: list[Found], choices: Choices
) -> Plan:
    return _Layout(space, profiles, links, choices).plan()


class _Layout:
    def __init__(
        self, space: Workspace, profiles: Sequence[Profile], links: list[Found], choices: Choices
    ) -> None:
        self.notes = space.notes
        self.choices = choices
        self.labelled = next(profile for profile in profiles if profile.name == choices.label_table)
        uses = Counter(link.kind for link in links)
        # An id that no two rows share, such as tax_id, leads nowhere and says nothing.
        self.serials = [
            link.column
            for link in links
            if isinstance(link.to, str)
            and link.found_by == "name"
            and uses[link.to] == 1
            and link.column.looks_unique
            and link.column.uniqueness == 1
        ]
        self.links = [link for link in links if link.column not in self.serials]
        self.profiles = self._connected(profiles)
        self.links = [link for link in self.links if link.column.profile in self.profiles]
        self.label_rows = link_of_label_rows(self.labelled, self.links, choices)
        self.joins: dict[Profile, Found] = {}
        for profile in self.profiles:
            is_label_rows = self.label_rows and profile is self.labelled
            link = self.label_rows if is_label_rows else self._one_to_one(profile)
            if link and isinstance(link.to, Column) and self._root(link.to.profile) is not profile:
                self.joins[profile] = link
        # A table has one key, so only the tables that know it by that one can be joined to it.
        for profile, link in list(self.joins.items()):
            if isinstance(link.to, Column) and self._key(link.to.profile) is not link.to:
                del self.joins[profile]
        self.keys = {profile: self._key(profile) for profile in self.profiles}

    def plan(self) -> Plan:
        tables = {profile: self._table_plan(profile) for profile in self.profiles}
        for profile in self.joins:
            side, main = tables[profile], tables[self._root(profile)]
            group = [other for other in tables.values() if main.name in (other.name, other.into)]
            for name in side.columns:
                others = (other.columns.values() for other in group if other is not side)
                if name == side.key:
                    side.columns[name] = str(main.key)
                elif any(plain(name) in map(plain, names) for names in others):
                    side.columns[name] = f"{side.name}.{name}"
        label = self.labelled.table.columns[self.choices.label.column]
        return Plan(list(tables.values()), self.labelled.name, label)

    def _links_of(self, profile: Profile) -> list[Found]:
        return [link for link in self.links if link.column.profile is profile]

    def _referred(self, profile: Profile) -> list[Column]:
        """Its columns that links refer to."""
        keys = [link.to for link in self.links if isinstance(link.to, Column)]
        return [key for key in keys if key.profile is profile]

    def _root(self, profile: Profile) -> Profile:
        """The table into which it is joined in the end."""
        while (link := self.joins.get(profile)) and isinstance(link.to, Column):
            profile = link.to.profile
        return profile

    def _connected(self, profiles: Sequence[Profile]) -> list[Profile]:
        pairs = [{link.column.profile.name, link.kind} for link in self.links]
        reached = connected(self.labelled.name, pairs)
        apart = [profile for profile in profiles if profile.name not in reached]
        key = self.labelled.key
        if apart and len(reached) == 1 and key and len(self.labelled.table.columns) <= 2:
            options = [f"--link {other.name}.COLUMN={self.labelled.name}" for other in apart[:1]]
            options += [link_option(key, other.name) for other in apart if other.key][:1]
            raise InputError(
                f"{self.labelled.name} has only ids and labels, and no link joins it to "
                f"{shortlist(profile.name for profile in apart)}. Name one, as in "
                f"{' or '.join(options)}."
            )
        self.notes += [
            f"Left out the table {profile.name!r}, as no chain of links joins it to "
            f"{self.labelled.name!r}. If one should, name it with --link TABLE.COLUMN=TABLE."
            for profile in apart
        ]
        return [profile for profile in profiles if profile.name in reached]

    def _one_to_one(self, profile: Profile) -> Found | None:
        """The link by which a table only adds columns to another."""
        links = self._links_of(profile)
        own = [
            link
            for link in links
            if isinstance(link.to, Column)
            and link.to.profile is not profile
            and not link.column.separator
            and profile.key in (None, link.column)
        ]
        if not own or self.choices.keys.get(profile.name, 0) is None:
            return None
        link = own[0]
        column = link.column
        assert isinstance(link.to, Column)
        declared = [profile.column(name) for name in profile.source.declared.primary_key]
        if declared == [column] or column in self._referred(profile):
            return link
        if self.choices.keys.get(profile.name) == column.index:
            return link
        if len(declared) > 1 or (column.name.has_role and link.found_by == "values"):
            return None
        if sum(other.kind == link.kind for other in links) > 1:
            return None
        if profile is self.labelled:
            if len(links) > 1:
                return link if column.looks_unique and column.uniqueness == 1 else None
            columns = len(profile.table.columns) - sum(map(is_counter, profile.columns.values()))
            if not column.is_nearly_unique and columns > 2:
                return None
            if column.uniqueness < 1:
                raise InputError(
                    f"{column} repeats on rows that differ. To label {link.kind}, keep one row for "
                    f"each, or pass --task multilabel if one can have several labels. To label the "
                    f"rows of {profile.name} themselves, pass --id none."
                )
            return link
        only_links = len(links) == len(profile.table.columns)
        is_most = profile.rows > MOST * link.to.profile.rows
        if only_links or not is_most or not column.is_nearly_unique:
            return None
        if column.uniqueness < 1:
            self.notes.append(
                f"{column} repeats on rows that differ, so {profile.name} was read as several "
                f"rows for each of {link.kind}, and not as more columns of it."
            )
            return None
        filled, values, _ = column.counts  # many copies of a row are events, and no slip
        return link if filled == profile.rows and values >= NEARLY_UNIQUE * filled else None

    def _key(self, profile: Profile) -> Column | None:
        """None also for a table that is to have its rows numbered."""
        if profile in self.joins:
            return self.joins[profile].column
        key = profile.key
        if any(link.column is key for link in self.links):
            key = None
        referred = self._referred(profile)
        holds_label = self._root(self.labelled) is profile
        joined = [link.to for link in self.joins.values() if link.to in referred]
        if joined and isinstance(joined[0], Column) and profile.name not in self.choices.keys:
            return joined[0]
        is_own = key is not None and is_own_id(key)
        if key and (key in referred or profile.name in self.choices.keys):
            return key if referred or holds_label else None
        if referred and not (holds_label and is_own):
            return Counter(referred).most_common(1)[0][0]
        if holds_label and not key and profile.name not in self.choices.keys:
            counters = filter(is_counter, profile.columns.values())
            return next((column for column in counters if column.uniqueness == 1), None)
        has_lists = any(link.column.separator for link in self._links_of(profile))
        return key if holds_label or (has_lists and is_own) else None

    def _table_plan(self, profile: Profile) -> TablePlan:
        key = self.keys[profile]
        links = [link for link in self._links_of(profile) if link is not self.joins.get(profile)]
        links = [link for link in links if link.column is not key]
        hidden = {column.index for column in self._hidden(profile)}
        if self.label_rows and profile is self.labelled and profile in self.joins:
            hidden = set(range(len(profile.table.columns))) - {self.choices.label.column}
            self.notes.append(
                f"{profile.name} was read as the labels of {self.label_rows.kind}, with a row for "
                "each label. To label its rows themselves, pass --id none."
            )
        hidden -= {link.column.index for link in links} | {key.index if key else None}
        names = [name for index, name in enumerate(profile.table.columns) if index not in hidden]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(
                f"{profile.table.name} has several columns called {twice[0]!r}. Give each its own "
                "name."
            )
        lists = sum(link.column.separator is not None for link in links)
        needs_key = profile is self.labelled or lists > 1 or lists == len(links) == 1
        return TablePlan(
            profile.name,
            key=key.title if key else ROW_NUMBERS if needs_key else None,
            columns={name: name for name in names},
            links=[self._link_plan(link) for link in links],
            into=self._root(profile).name if profile in self.joins else None,
        )

    def _hidden(self, profile: Profile) -> list[Column]:
        """Counters and ids that are no key, which would pass for features."""
        hidden = [column for column in profile.columns.values() if is_counter(column)]
        hidden += self._referred(profile)
        if serials := [column for column in self.serials if column.profile is profile]:
            shown = shortlist(column.title for column in serials)
            self.notes.append(f"{profile.name}: left out ids that no two rows share: {shown}.")
        own = profile.key
        is_link = any(link.column is own for link in self.links)
        if own and own is not self.keys[profile] and not is_link:
            name = own.name
            if name.may_be_id or name.glued or profile.source.declared.primary_key:
                hidden.append(own)
                filled, values, _ = own.counts
                if filled > values:
                    self.notes.append(
                        f"{own} repeats: {filled:,} rows have {values:,} different values. "
                        "Nothing refers to it, so each row counts by itself."
                    )
        ids = [
            column
            for column in profile.columns.values()
            if (is_called_id(column) or (column.name.is_id and is_named_for_its_table(column)))
            and column.looks_unique
        ]
        return [
            column
            for column in (*hidden, *serials, *ids)
            if not self.choices.is_label(column)
            and (profile.name, column.index) not in self.choices.given_roles
        ]

    def _link_plan(self, link: Found) -> LinkPlan:
        column, key = link.column, link.to
        if isinstance(key, str):
            return LinkPlan(column.title, key, link.found_by, column.separator)
        via = None if self.keys[key.profile] is key else [key.profile.name, key.title]
        kind = self._root(key.profile).name
        return LinkPlan(column.title, kind, link.found_by, column.separator, via)
