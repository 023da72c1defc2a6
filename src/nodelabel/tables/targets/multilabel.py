"""Reads several labels a node, from lists, joined cells and rows."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from nodelabel.errors import InputError
from nodelabel.support import memory
from nodelabel.tables.known_labels import KnownLabels
from nodelabel.tables.labels import classes_among
from nodelabel.tables.options import OUTPUT_SEPARATOR
from nodelabel.tables.table import shortlist
from nodelabel.tables.targets.lists import is_list, list_items
from nodelabel.tables.targets.spellings import NEXT_ROW, Spellings
from nodelabel.tables.workspace import literal

MOST_LABELS = 1_000  # every node gets a score for each
_MOST_SPELLINGS = 10 * MOST_LABELS  # more are not worth merging before the refusal


def read_multilabel(
    spellings: Spellings, cells: str, separator: str | None, classes: Sequence[str]
) -> KnownLabels:
    """`cells` is the query that the spellings are of. A model's `classes` keep their positions."""
    space = spellings.space
    if separator and spellings.any_holds(separator):
        space.notes.append(f"Cells were split into labels at {separator!r} (see --task).")
    parts = _parts(spellings, separator)
    counted = space.rows(f"""select tidy(part), sum(times), min(least)
        from (select part, sum(times) as times, min(least) as least
            from {parts} join {spellings.relation} s on spelling = s.rowid group by part)
        where tidy(part) is not null group by 1 limit {_MOST_SPELLINGS + 1}""")
    if len(counted) > _MOST_SPELLINGS:
        raise _too_many(spellings, f"over {_MOST_SPELLINGS:,}")
    names, codes, unknown = classes_among(
        counted, spellings.gaps, spellings.options, classes, space.notes
    )
    _check_names(spellings, names, training=not classes)

    rows, places = spellings.of_nodes(cells)
    members = _members(spellings, parts, codes, len(names))[places]
    (with_parts,) = space.arrays(f"select distinct spelling from {parts}")
    known = np.diff(members.indptr) > 0
    is_empty = ~np.isin(places, with_parts)
    if empties := np.count_nonzero(is_empty):
        if spellings.gaps.empty or not (known | is_empty).all():
            known |= is_empty
            meaning = "having none of the labels, as other cells stand for unknown"
        else:
            meaning = "unknown, as no other cell stands for that"
        space.notes.append(f"Empty lists ({empties:,}) were read as {meaning}.")
    memory.require(float(known.sum()) * len(names), "The table of labels", "Leave out rare labels")
    values = members[np.flatnonzero(known)].toarray()
    return KnownLabels(rows[known], values, names, unknown, "multilabel", separator)


def _parts(spellings: Spellings, separator: str | None) -> str:
    """A relation of each `part` of each `spelling`, by its rowid. An empty list has none."""
    plain = f"split(cell, {literal(separator)})" if separator else "[cell]"
    name = spellings.space.new_name()
    spellings.space.db.execute(f"""create table {name} as
        select spelling, unnest(if({is_list("cell")}, {list_items("cell")}, {plain})) as part
        from (select rowid::int as spelling, unnest(split(label, {literal(NEXT_ROW)})) as cell
            from {spellings.relation})""")
    return name


def _members(spellings: Spellings, parts: str, codes: dict[str, int], width: int) -> sp.csr_array:
    """Spellings × labels."""
    space = spellings.space
    coded = f"""(select part, place from (select distinct part from {parts})
        join {space.listed(list(codes))} on word = tidy(part))"""
    rows, places = space.arrays(f"select spelling, place from {parts} join {coded} using (part)")
    columns = np.array(list(codes.values()), np.int32)[places]
    (count,) = space.one(f"select count(*) from {spellings.relation}")
    return sp.csr_array((np.ones(len(rows), bool), (rows, columns)), (count, width))


def _check_names(spellings: Spellings, names: list[str], training: bool) -> None:
    where = spellings.column.where
    if training and len(names) > MOST_LABELS:
        raise _too_many(spellings, f"{len(names):,}")
    if training and len(names) < 2:
        found = f"only one label, {names[0]!r}" if names else "no labels"
        raise InputError(f"{where} holds {found}. Several labels a node need at least two in all.")
    if clashing := [name for name in names if OUTPUT_SEPARATOR in name]:
        raise InputError(
            f"{where} holds the label {shortlist(clashing[:1])}, but {OUTPUT_SEPARATOR!r} stands "
            "between a node's labels in the output. Rename that label."
        )


def _too_many(spellings: Spellings, count: str) -> InputError:
    return InputError(
        f"{spellings.column.where} holds {count} different labels; with several labels a node, "
        f"the limit is {MOST_LABELS:,}. Leave out the rare ones, or name another column with "
        "--label."
    )
