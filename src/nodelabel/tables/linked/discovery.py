"""From whatever was given as --tables to a `Schema`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nodelabel.errors import InputError
from nodelabel.tables.linked.choices import Choices, places_of
from nodelabel.tables.linked.evidence import Evidence
from nodelabel.tables.linked.hetero import hetero_schema, is_hetero
from nodelabel.tables.linked.keys import choose_keys
from nodelabel.tables.linked.layout import lay_out
from nodelabel.tables.linked.links import find_links
from nodelabel.tables.linked.mixed import Split, find_splits, split_columns
from nodelabel.tables.linked.naming import ColumnName, table_words
from nodelabel.tables.linked.node_types import split_by_type
from nodelabel.tables.linked.plan import Plan, build_schema
from nodelabel.tables.linked.profiles import Profile
from nodelabel.tables.linked.schema import Schema
from nodelabel.tables.linked.sources import Source, open_tables
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.samples import Sampler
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
        return build_schema(space, split_columns(space, sources, plan.splits), plan, options)

    sources, ignored = open_tables(space, tables, options)
    ignored += _empty_tables(space, sources, options)
    sources = {name: source for name, source in sources.items() if name not in ignored}
    choices = Choices(sources, ignored, options)
    profiles, evidence = _profiles(space, sources, choices)
    if splits := find_splits(evidence, choices):
        sources, choices = _with_splits(space, splits, choices, ignored, options)
        profiles, evidence = _profiles(space, sources, choices)
    plan = lay_out(space, profiles, find_links(profiles, evidence, choices), choices)
    plan.splits = splits
    kept = {table.name: table.columns for table in plan.tables}
    left_out = [*ignored, *(name for name in sources if name not in kept)]
    for name, columns in kept.items():
        left_out += [f"{name}.{own}" for own in sources[name].table.columns if own not in columns]
    return replace(build_schema(space, sources, plan, options), left_out=left_out)


def schema_state(schema: Schema) -> dict[str, Any]:
    """Plain JSON, which names tables and columns, and holds none of their values."""
    return schema.state


def _empty_tables(
    space: Workspace, sources: Mapping[str, Source], options: ReadOptions
) -> list[str]:
    """The names of those without rows, which the label's must not be."""
    empty = [
        name
        for name, source in sources.items()
        if not Sampler(space).first_rows(source.table, [0]).rows
    ]
    labelled = {place.table for place in places_of(options.label or "", sources)}
    if labelled and labelled <= set(empty):
        raise InputError(f"{sources[min(labelled)].table.name} has no rows below its header.")
    space.notes += [f"Left out the table {name!r}, which has no rows." for name in empty]
    return empty


def _with_splits(
    space: Workspace,
    splits: list[Split],
    choices: Choices,
    ignored: list[str],
    options: ReadOptions,
) -> tuple[dict[str, Source], Choices]:
    """The tables with a column for each side of a polymorphic link, and the choice to link it."""
    old = choices.sources
    gone = {place for own in splits for place in places_of(f"{own.table}.{own.column}", old)}
    links = {
        name: to for name, to in options.links.items() if gone.isdisjoint(places_of(name, old))
    }
    made = {
        f"{split.table}.{split.title(target)}": f"{target}.{key}"
        for split in splits
        for target, key in split.keys.items()
    }
    sources = split_columns(space, old, splits)
    return sources, Choices(sources, ignored, replace(options, links=links | made), split=made)


def _profiles(
    space: Workspace, sources: Mapping[str, Source], choices: Choices
) -> tuple[list[Profile], Evidence]:
    """With their keys chosen."""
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
        profiles.append(Profile(space, source, words[name], telling, choices.named_in(name)))
    choose_keys(profiles, choices)
    sampled = [column for profile in profiles for column in profile.columns.values()]
    return profiles, Evidence(space, sampled)
