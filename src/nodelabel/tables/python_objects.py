"""Makes frames of the forms in which Python programs hold edges and labels."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from nodelabel.core.column_names import usual_ends
from nodelabel.tables import names
from nodelabel.tables.formats.network import id_text

_FEW_KEYS = 3  # lists of unequal length under so few keys are columns, of which one is cut short


def as_edge_frame(source: Any) -> Any:
    """A dictionary of each node's neighbours as a frame of lists. Anything else is left alone."""
    if not isinstance(source, Mapping) or not _has_neighbours(source):
        return source
    lists = [list(map(id_text, neighbours)) for neighbours in source.values()]
    return pd.DataFrame({"source": list(map(id_text, source)), "target": lists})


def _has_neighbours(source: Mapping[Any, Any]) -> bool:
    """Whether its keys are nodes, and not the names of columns."""
    lists = list(source.values())
    if not lists or not all(isinstance(value, list | tuple | Set | np.ndarray) for value in lists):
        return False
    if usual_ends(list(map(str, source))):
        return False
    is_ragged = len(set(map(len, lists))) > 1
    if is_ragged and len(lists) > _FEW_KEYS:
        return True
    if not is_ragged and len(lists[0]) >= len(lists):
        return False  # so many neighbours would be more than the other nodes
    items = {id_text(item) for neighbours in lists for item in neighbours}
    return len(items.intersection(map(id_text, source))) >= max(len(items) / 2, 1)


def as_label_frame(source: Any, label: str | None) -> Any:
    """With a column for the ids that are a dictionary's keys or a frame's index."""
    if isinstance(source, Mapping) and source and all(map(pd.api.types.is_scalar, source.values())):
        source = pd.Series(list(source.values()), list(map(id_text, source)), dtype=object)
    if isinstance(source, pd.Series) and source.name is None:
        return source.rename(label)
    return source.rename_axis("id") if has_ids_in_index(source, label) else source


def has_ids_in_index(source: Any, label: str | None) -> bool:
    """Whether a frame's index is whole numbers without a name, and no column could be the ids."""
    if not isinstance(source, pd.DataFrame) or source.index.name is not None:
        return False
    if not pd.api.types.is_integer_dtype(source.index):
        return False
    if label not in source.columns:
        return source.shape[1] == 1 and not names.names_nodes(str(source.columns[0]))
    return not any(
        _could_be_ids(str(name), column) for name, column in source.items() if name != label
    )


def _could_be_ids(name: str, column: pd.Series) -> bool:
    if names.names_nodes(name):
        return True
    has_fractions = column.dtype.kind == "f" and (column % 1 > 0).any()
    is_varied = column.astype(str).nunique() > len(column) / 2
    return is_varied and not has_fractions and not names.names_a_measure(name)
