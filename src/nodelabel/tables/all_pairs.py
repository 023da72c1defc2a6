"""Tables with a row for every pair of nodes, where a column says which pairs are edges."""

from collections.abc import Sequence

from nodelabel.core.column_names import plain
from nodelabel.errors import InputError
from nodelabel.tables.samples import Sample
from nodelabel.tables.table import FEW_NAMES, Table, shortlist
from nodelabel.tables.workspace import literal

YES = ("1", "true", "t", "yes", "y", "x")
NO = ("0", "false", "f", "no", "n")
_FLAG_NAMES = ("tie", "edge", "link", "linked", "connected", "adjacent", "isedge", "hasedge")
_NEARLY_ALL = 0.9  # as a table of all pairs may lack a few
_FEWEST_NODES = 6  # a smaller graph may well be complete


def is_flag(sample: Sample, index: int) -> bool:
    """Whether a column holds only yes, no and empty cells."""
    return {cell.lower() for cell in sample.filled(index)} <= {*YES, *NO}


def find_flag(table: Table, sample: Sample, ends: Sequence[int], unused: list[int]) -> int | None:
    """The column that marks the edges among the rows. The sample must know the table's length."""
    flags = [
        index for index in unused if is_flag(sample, index) and len(set(sample.columns[index])) > 1
    ]
    named = [index for index in flags if plain(table.columns[index]) in _FLAG_NAMES]
    if len(named) == 1:
        return named[0]
    sources, targets = (sample.columns[end] for end in ends)
    repeats = len(set(zip(sources, targets, strict=True))) < _NEARLY_ALL * sample.rows
    if repeats or not flags or sample.total is None:
        return None
    starts, stops = set(sources), set(targets)
    two_kinds = starts.isdisjoint(stops)
    pairs = len(starts) * len(stops) if two_kinds else _pairs(len(starts | stops))
    if sample.total < _NEARLY_ALL * pairs or min(len(starts), len(stops)) < _FEWEST_NODES - 1:
        return None
    if len(flags) > 1:
        raise _which_pairs(table.name, [table.columns[index] for index in flags])
    return flags[0]


def says_yes(cell: str) -> str:
    """SQL for a flag as a weight of 1 or 0. Other text is left for the weights' check to name."""
    word = f"lower(numbered(tidy({cell})))"
    yes, no = (", ".join(map(literal, words)) for words in (YES, NO))
    return f"""case when {word} in ({yes}) then '1'
        when {word} is null or {word} in ({no}) then '0' else {cell} end"""


def refuse_all_pairs(name: str, unused: list[str], rows: int, different: int, nodes: int) -> None:
    """Refuse edges that join each of the `nodes` to every other, if a column was left unread."""
    # Each pair is listed once or both ways. A count in between is that of a dense graph.
    counts = _pairs(nodes), 2 * _pairs(nodes)
    complete = any(_NEARLY_ALL * count <= different <= count for count in counts)
    if unused and complete and nodes >= _FEWEST_NODES and rows <= different + nodes:
        raise _which_pairs(name, unused)


def _pairs(nodes: int) -> int:
    return nodes * (nodes - 1) // 2


def _which_pairs(name: str, columns: list[str]) -> InputError:
    return InputError(
        f"{name} has a row for nearly every pair of nodes, so a column must say which pairs are "
        f"edges: {shortlist(columns, FEW_NAMES)}. Name one whose numbers grow with the strength "
        "of an edge with --weight, or keep only the rows that are edges. If all rows are, pass "
        "--weight none."
    )
