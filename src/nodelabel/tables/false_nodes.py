"""Ids that match no row and would pass for new nodes, but stand for a listed node or for none."""

from collections.abc import Callable, Collection

from nodelabel.errors import InputError

# As databases, R, pandas and spreadsheets write an empty cell. `?` and `-` may well be nodes.
EMPTY_MARKS = ("NULL", "null", r"\N", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "None")
MOST_COMPARED = 1_000  # new ids, for their leading zeros; each is tried at every width
_WIDEST = 20  # digits, to which ids are padded: those of the greatest 64-bit number
_MANY_TWINS = 3  # one or two, such as 7 beside 007, may be nodes of their own


def refuse_empty_marks(name: str, strangers: Collection[str]) -> None:
    if marks := [mark for mark in EMPTY_MARKS if mark in strangers]:
        raise InputError(
            f"{name}: one end of an edge is empty, as '{marks[0]}' marks a missing value. Remove "
            "such rows or, if that is a node's id, give it a row in the node table."
        )


def refuse_lost_zeros(
    name: str, strangers: Collection[str], listed: Callable[[set[str]], set[str]]
) -> None:
    """`listed` picks the ids that the node table has."""
    spellings = {}
    for key in sorted(strangers):
        if key.isdecimal():
            for width in range(1, _WIDEST + 1):
                spellings[key.lstrip("0").zfill(width)] = key
    if not spellings:
        return
    twins = {spellings[ours]: ours for ours in sorted(listed(set(spellings)))}
    if len(twins) >= _MANY_TWINS:
        theirs = min(twins)
        raise InputError(
            f"{name} has ids that match the node table's but for leading zeros, such as {theirs!r} "
            f"and {twins[theirs]!r}. Save the file that lost its zeros again, with ids as text. "
            "If they are different nodes, give each a row in the node table."
        )
