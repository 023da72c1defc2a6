"""Finds the columns of whole numbers that are codes, such as departments or postcodes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nodelabel.core.column_names import plain
from nodelabel.core.labels import Labels
from nodelabel.tables.columns import Column
from nodelabel.tables.reader import Input
from nodelabel.tables.table import MANY_NAMES, shortlist
from nodelabel.tables.text_columns import add_text_columns
from nodelabel.tables.workspace import Workspace

_FEWEST_CODES = 5  # every model can tell fewer numbers apart as they are
_GREATEST_CODE = 2**53  # that a float holds exactly
_DEVIATIONS = 4  # of evidence; by chance, one column in 30,000 has as much


def with_codes_as_categories(
    space: Workspace, data: Input, labels: Labels, settled: list[str]
) -> Input:
    """`labels` are a sample, of nodes that have a row. The `settled` columns keep their roles."""
    columns = list(data.columns)
    fixed = set(map(plain, settled))
    codes = {}
    for index, column in enumerate(data.columns):
        if column.role != "number" or not isinstance(column.values, np.ndarray):
            continue
        values = column.values[:, 0]
        if plain(column.name) in fixed or not _are_whole(values[labels.nodes]):
            continue
        if _only_identity_matters(values, labels) and _are_whole(values):
            codes[f"code{index}"] = values
            columns[index] = Column(column.name, "category", text=f"code{index}")
    if not codes:
        return data
    space.db.register("codes", pd.DataFrame(codes))
    add_text_columns(space, data.relation, "select columns(*)::bigint::varchar from codes")
    names = [column.name for column in columns if column.text in codes]
    space.notes.append(
        f"Read as categories, since their numbers tell of the label but their order does not: "
        f"{shortlist(names, MANY_NAMES)} (see --role)."
    )
    return replace(data, columns=columns)


def _are_whole(values: np.ndarray) -> bool:
    whole = (values == np.round(values)) & (np.abs(values) < _GREATEST_CODE)
    return bool((whole | np.isnan(values)).all())


def _only_identity_matters(values: np.ndarray, labels: Labels) -> bool:
    """Whether nodes with the same number share a label, while those with the next number do not."""
    labels = labels.subset(~np.isnan(values[labels.nodes]))
    different, groups = np.unique(values[labels.nodes], return_inverse=True)
    repeats = labels.size - len(different)
    if len(different) < _FEWEST_CODES or not repeats:
        return False
    counts = sp.csr_array((np.ones(labels.size), (groups, labels.values)))  # numbers × classes
    sizes = counts.sum(1)
    # How often two labels agree: of the same number, of neighbouring numbers, and of any two.
    same = (((counts**2).sum(1) - sizes) / sizes).sum() / repeats
    pairs = np.minimum(sizes[1:], sizes[:-1])  # so a long tail of rare numbers does not decide
    agreement = (counts[1:] * counts[:-1]).sum(1) / (sizes[1:] * sizes[:-1])
    following = np.average(agreement, weights=pairs)
    chance = (labels.frequencies**2).sum()
    middle = (same + following) / 2
    error = np.sqrt(middle * (1 - middle) * (1 / repeats + 1 / pairs.sum()))
    return bool(same - following > _DEVIATIONS * error and following < (same + chance) / 2)
