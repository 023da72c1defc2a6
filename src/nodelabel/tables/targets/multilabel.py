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
from nodelabel.tables.targets.joined import QUOTES, Splitter, find_splitter
from nodelabel.tables.targets.lists import is_list, list_items, plain_cells
from nodelabel.tables.targets.spellings import NEXT_ROW, NO_LABELS, Spellings
from nodelabel.tables.workspace import Workspace, literal

MOST_LABELS = 1_000  # every node gets a score for each
_MOST_SPELLINGS = 10 * MOST_LABELS  # more are not worth merging before the refusal


def read_multilabel(
    spellings: Spellings, cells: str, separator: str | None, classes: Sequence[str]
) -> KnownLabels:
    """`cells` is the query that the spellings are of. A model's `classes` keep their positions."""
    space = spellings.space
    splitter = None
    if separator:
        splitter = find_splitter(spellings, plain_cells(spellings), separator, classes)
        if marks := list(filter(spellings.any_holds, (separator, *splitter.further))):
            space.notes.append(f"Cells were split into labels at {shortlist(marks)} (see --task).")
    parts = _parts(spellings, splitter)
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
    none = space.one(f"select rowid from {spellings.relation} where label = {literal(NO_LABELS)}")
    known = (np.diff(members.indptr) > 0) | np.isin(places, none)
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
    if spellings.options.asked_task and not classes:
        _check_several(spellings, values, names)
        if separator == " " and not spellings.options.label_separator:
            _check_words(spellings, values, names)
    return KnownLabels(rows[known], values, names, unknown, "multilabel", separator)


def _parts(spellings: Spellings, splitter: Splitter | None) -> str:
    """A relation of each `part` of each `spelling`, by its rowid. An empty list has none."""
    space = spellings.space
    cells = f"""(select rowid::int as spelling, unnest(split(label, {literal(NEXT_ROW)})) as cell
        from {spellings.relation})"""
    plain = "[cell]"
    if splitter:
        cells += f" left join {_awkward_cells(space, cells, splitter)} using (cell)"
        plain = f"coalesce(labels, split(cell, {literal(splitter.separator)}))"
    name = space.new_name()
    space.db.execute(f"""create table {name} as
        select spelling, unnest(if({is_list("cell")}, {list_items("cell")}, {plain})) as part
        from {cells}""")
    return name


def _awkward_cells(space: Workspace, cells: str, splitter: Splitter) -> str:
    """A query for each `cell` that a plain split may get wrong, and its `labels`."""
    has_mark = " or ".join(f"{literal(mark)} in cell" for mark in (*QUOTES, *splitter.further))
    found = [cell for (cell,) in space.rows(f"select distinct cell from {cells} where {has_mark}")]
    labels = space.listed([NEXT_ROW.join(splitter.split(cell)) for cell in found])
    return f"""(select a.word as cell, split(b.word, {literal(NEXT_ROW)}) as labels
        from {space.listed(found)} a join {labels} b using (place))"""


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


def _check_several(spellings: Spellings, values: np.ndarray, names: list[str]) -> None:
    """Whatever joins the labels, or wherever the others are, it was not found."""
    if (values.sum(1) == 1).all():
        raise InputError(
            f"{spellings.column.where} gives every labelled node exactly one label, such as "
            f"{shortlist([max(names, key=len)])}. If a cell holds several, name the mark between "
            "them with --label-separator. If each node has one class, pass --task multiclass."
        )


def _check_words(spellings: Spellings, values: np.ndarray, names: list[str]) -> None:
    """Words that only come together are likely one label, as Film Noir is."""
    first: dict[bytes, str] = {}
    for name, column in zip(names, values.T, strict=True):
        if (other := first.setdefault(np.packbits(column).tobytes(), name)) != name:
            raise InputError(
                f"{spellings.column.where} joins labels by spaces, but {other!r} and {name!r} "
                "always come together. If they are one label, put it in quotes. If they are two, "
                "pass --label-separator ' '."
            )


def _too_many(spellings: Spellings, count: str) -> InputError:
    return InputError(
        f"{spellings.column.where} holds {count} different labels; with several labels a node, "
        f"the limit is {MOST_LABELS:,}. Leave out the rare ones, or name another column with "
        "--label."
    )
