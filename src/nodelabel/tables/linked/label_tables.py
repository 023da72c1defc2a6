"""Finds a table such as movie_genres(movie_id, genre), which has the labels of another's rows."""

from collections import Counter
from collections.abc import Sequence

from nodelabel.tables.linked.choices import Choices
from nodelabel.tables.linked.keys import is_counter
from nodelabel.tables.linked.links import Found
from nodelabel.tables.linked.profiles import NEARLY_UNIQUE, Column, Profile
from nodelabel.tables.targets.joined import clear_separator
from nodelabel.tables.targets.repeated_ids import is_label


def link_of_label_rows(labelled: Profile, links: Sequence[Found], choices: Choices) -> Found | None:
    """The link of the label's table, if that has a row for each label of the rows it refers to.

    A table such as orders(id, customer_id, status) has the same columns, but its own rows are
    labelled: some of them lack a label, or a customer has the same one several times.
    """
    options, table = choices.options, labelled.table
    own = [link for link in links if link.column.profile is labelled]
    if not options.allows("multilabel") or len(own) != 1:
        return None
    (link,) = own
    column = link.column
    if not isinstance(link.to, Column) or column.separator or column.uniqueness == 1:
        return None
    is_referred_to = any(other.kind == labelled.name for other in links)
    if is_referred_to or choices.keys.get(labelled.name, column.index) != column.index:
        return None

    key = None if labelled.key is column else labelled.key
    serials = {one.index for one in labelled.columns.values() if one is key or is_counter(one)}
    ignored = {place.column for place in choices.ignored if place.table == labelled.name}
    rest = set(range(len(table.columns))) - serials - ignored - {column.index, choices.label.column}
    label = table.text(choices.label.column)
    filled, pairs = labelled.aggregate(
        f"count(*) filter ({is_label(label, options)}), count(distinct (c{column.index}, {label}))"
    )
    if key and filled < labelled.rows:
        return None
    if options.asked_task:
        return None if rest and _holds_sets(labelled, choices) else link
    is_plain = not rest and not _holds_sets(labelled, choices)
    return link if is_plain and pairs >= NEARLY_UNIQUE * labelled.rows else None


def _holds_sets(labelled: Profile, choices: Choices) -> bool:
    """Whether its own rows have several labels, in lists or joined."""
    column = labelled.columns.get(choices.label.column)
    if column is None or labelled.table.types[column.index].endswith("]"):
        return True
    separator = choices.options.label_separator or clear_separator(Counter(column.cells))
    return any(cell.startswith("[") or (separator and separator in cell) for cell in column.values)
