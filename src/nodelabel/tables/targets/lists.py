"""Cells that are lists of labels, as a typed column gives them and as programs print them."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from nodelabel.errors import InputError
from nodelabel.tables.id_lists import without_wrappers
from nodelabel.tables.samples import is_fraction, is_whole
from nodelabel.tables.table import shortlist
from nodelabel.tables.targets.spellings import Spellings
from nodelabel.tables.workspace import Workspace, literal

Items = list[str | None]

_LIST = (
    r"""(?s)\[.*\]|\{.*\}|\((|['"\d-].*,.*)\)"""
    r"|(c|list|array|set|frozenset|tensor)\(.*\)|(character|integer|numeric)\(0\)"
)
_BRACKETED_PARTS = r"\]\s*[|;,]\s*\["  # as in [a]|[b], which is two cells joined
_BRACKETED = r"(?s)^[\[({](.*)[\])}]$"
# NumPy puts only spaces between its items, so those in quotes, and numbers, need no comma.
_ITEM = r"""(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^,\s][^,]*"""
_SPACED_NUMBERS = r"[-\d.\s]*"
_NESTED = re.compile(r"""\[\s*\[.*\]\s*\]|\[?\s*\{\s*['"][^'"]*['"]\s*:.*""", re.DOTALL)
_FLAGS = {"0", "1", "0.0", "1.0", "0.", "1.", "false", "true"}


def is_list(cell: str) -> str:
    """SQL for whether a cell is a list."""
    return f"""(regexp_full_match({cell}, {literal(_LIST)})
        and not regexp_matches({cell}, {literal(_BRACKETED_PARTS)}))"""


def list_items(cell: str) -> str:
    """SQL for the items of a cell that is a list, without their quotes."""
    inner = rf"regexp_replace({without_wrappers(cell)}, {literal(_BRACKETED)}, '\1')"
    items = rf"""list_transform([{inner}], lambda text: if(
        regexp_full_match(text, '{_SPACED_NUMBERS}'), regexp_extract_all(text, '\S+'),
        regexp_extract_all(text, {literal(_ITEM)})))[1]"""
    return rf"""[case when item in ('NULL', 'null') then null
        when item like '"%"' and json_valid(item) then item ->> '$'
        when item like '''%''' or item like '"%"'
        then regexp_replace(item[2:-2], '\\(.)', '\1', 'g') else item end for item in {items}]"""


def lists_among(space: Workspace, cells: Iterable[str]) -> dict[str, Items]:
    """The items of those cells that are lists."""
    likely = [cell for cell in cells if cell.endswith(("]", "}", ")"))]
    if not likely:
        return {}
    items = f"[tidy(part) for part in {list_items('word')}]"
    return dict(
        space.rows(f"select word, {items} from {space.listed(likely)} where {is_list('word')}")
    )


def plain_cells(spellings: Spellings) -> list[str]:
    """Those in the sample that are no lists."""
    lists = lists_among(spellings.space, spellings.sample)
    return [cell for cell in spellings.sample if cell not in lists]


def lists_of_labels(spellings: Spellings) -> dict[str, Items]:
    """The lists in the sample, unless they are only classes that have brackets in their names."""
    cells = spellings.sample
    lists = lists_among(spellings.space, cells)
    if spellings.column.type.endswith("]"):
        return lists
    if _are_intervals(lists.values()):
        return {}
    # R and JSON may write a single label bare.
    beside_bare_items = any(
        len(items) > 1 and ("'" in cell or '"' in cell or any(item in cells for item in items))
        for cell, items in lists.items()
    )
    return lists if len(lists) > len(cells) / 2 or beside_bare_items else {}


def _are_intervals(lists: Collection[Items]) -> bool:
    """As in [0, 10] and [10, 20]."""
    if len(lists) < 2 or not all(len(items) == 2 and _are_numbers(items) for items in lists):
        return False
    pairs = sorted([float(str(item)) for item in items] for items in lists)
    return all(low <= high for low, high in pairwise(end for pair in pairs for end in pair))


def _are_numbers(items: Sequence[str | None]) -> bool:
    return all(item and "," not in item and (is_whole(item) or is_fraction(item)) for item in items)


def refuse_records(spellings: Spellings) -> None:
    """Their keys and brackets would pass for labels."""
    nested = [cell for cell in spellings.sample if _NESTED.fullmatch(cell)]
    if len(nested) > len(spellings.sample) / 2:
        raise InputError(
            f"{spellings.column.where} holds records or nested lists, such as "
            f"{shortlist(nested[:1])}. Give each node a plain list of its labels, or pass --task "
            "multiclass if each different cell is a class."
        )


def refuse_vectors(spellings: Spellings, lists: Collection[Sequence[str | None]]) -> None:
    """Their positions have a meaning, which a set of labels would lose."""
    if len(set(map(len, lists))) != 1 or len(next(iter(lists))) < 2:
        return
    items = list({item for own in lists for item in own})
    are_flags = all(str(item).lower() in _FLAGS for item in items)
    are_measures = _are_numbers(items) and any(float(str(item)) % 1 for item in items)
    if are_flags or (are_measures and not spellings.options.task):
        raise InputError(
            f"{spellings.column.where} holds vectors of one length, such as "
            f"{shortlist(spellings.sample, 1)}. Give each node a list of the names of its labels, "
            "or pass --task multiclass if each different cell is a class."
        )
