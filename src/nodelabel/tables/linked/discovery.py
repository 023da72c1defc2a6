"""From whatever was given as --tables to a `Schema`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nodelabel.errors import InputError
from nodelabel.tables.linked.choices import Choices
from nodelabel.tables.linked.hetero import hetero_schema, is_hetero
from nodelabel.tables.linked.keys import choose_keys
from nodelabel.tables.linked.layout import lay_out
from nodelabel.tables.linked.links import find_links
from nodelabel.tables.linked.naming import ColumnName, table_words
from nodelabel.tables.linked.node_types import split_by_type
from nodelabel.tables.linked.plan import Plan, build_schema
from nodelabel.tables.linked.profiles import Profile
from nodelabel.tables.linked.schema import Schema
from nodelabel.tables.linked.sources import Source, open_tables
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.workspace import Workspace

__all__ = ["find_schema", "is_hetero", "schema_state", "split_by_type"]


def find_schema(
    space: Workspace, tables: Any, options: ReadOptions, saved: dict[str, Any] | None = None
) -> Schema:
    """With the `schema_state` of an earlier run as `saved`, nothing is guessed again."""
    if is_hetero(tables):
        return hetero_schema(space, tables, options, saved)
    if saved is not None:
        if "tables" not in saved:
            given = "a HeteroData object" if "node_types" in saved else "--nodes and --edges"
            raise InputError(f"The model was trained on {given}, and needs the same here.")
        plan = Plan.of(saved)
        options = replace(options, label=plan.label)
        sources, _ = open_tables(space, tables, options, [table.name for table in plan.tables])
        return build_schema(space, sources, plan)

    sources, ignored = open_tables(space, tables, options)
    choices = Choices(sources, ignored, options)
    profiles = _profiles(space, sources, choices)
    choose_keys(profiles, choices)
    plan = lay_out(space, profiles, find_links(space, profiles, choices), choices)
    kept = {table.name: table.columns for table in plan.tables}
    left_out = [*ignored, *(name for name in sources if name not in kept)]
    for name, columns in kept.items():
        left_out += [f"{name}.{own}" for own in sources[name].table.columns if own not in columns]
    return replace(build_schema(space, sources, plan), left_out=left_out)


def schema_state(schema: Schema) -> dict[str, Any]:
    """Plain JSON, which names tables and columns, and holds none of their values."""
    return schema.state


def _profiles(space: Workspace, sources: Mapping[str, Source], choices: Choices) -> list[Profile]:
    words = table_words(list(sources))
    declared = {
        name.casefold()
        for source in sources.values()
        for names in (
            source.declared.primary_key,
            *(key.columns + key.keys for key in source.declared.foreign_keys),
        )
        for name in names
    }

    def is_telling(title: str, table: Source) -> bool:
        name = ColumnName.of(title, table.table.columns)
        is_named = name.is_id or name.is_role or any(map(name.match, words.values()))
        return is_named or title.casefold() in declared

    profiles = []
    for name, source in sources.items():
        columns = enumerate(source.table.columns)
        telling = {index for index, title in columns if is_telling(title, source)}
        profiles.append(Profile(space, source, words[name], telling | choices.named_in(name)))
    return profiles
