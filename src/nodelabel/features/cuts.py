"""The links and rows of a table that are left out, as they give the label away."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nodelabel.core.hetero.records import NO_ROW, Reference
from nodelabel.features.encoder import Blocks, Encoder
from nodelabel.features.row_marks import Band
from nodelabel.tables.rows import TableRows


@dataclass
class Cuts:
    """As plain values, by which `apply` finds the same again."""

    links: list[str] = field(default_factory=list)  # whole ones
    ids: list[str] = field(default_factory=list)  # nodes
    words: dict[str, list[str]] = field(default_factory=dict)  # rows, by the value of a category
    # Rows with a `column` in one of some `bands`, whose `link` is to one of some `ids`. Those of
    # other nodes stay, as a date that was too late in training will be a usual one later.
    numbers: list[dict[str, Any]] = field(default_factory=list)
    weights: bool = False  # whether the edges lose theirs

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def rows(
        self, table: TableRows, encoder: Encoder, blocks: Blocks, ids: Mapping[str, np.ndarray]
    ) -> np.ndarray | None:
        """A mask of the rows that are cut, if any may be. `ids` has those of each kind."""
        if not (self.ids or self.words or self.numbers):
            return None
        cut = _among(table.ids, self.ids) if self.ids else np.zeros(table.size, bool)
        for encoding, matrix in encoder.terms_by_column(blocks):
            if words := self.words.get(encoding.name):
                cut |= np.diff(matrix[:, np.isin(encoding.words, words)].indptr) > 0
        for name, (words, codes, *_) in table.types.items():
            cut |= np.isin(words, self.words.get(name, []))[codes]
        for rule in self.numbers:
            values = table.scalars(rule["column"])
            (link,) = (link for link in table.references if link.name == rule["link"])
            in_bands = np.any([Band(*band).holds(values) for band in rule["bands"]], axis=0)
            cut |= in_bands & _leads_to(link, _among(ids[link.kind], rule["ids"]))
        return cut


def links_left(
    table: TableRows, cut_links: Sequence[str], cut_rows: Mapping[str, np.ndarray | None]
) -> list[Reference]:
    """Without those from or to a row that is cut. An edge that loses one end is gone altogether."""
    links = [link for link in table.references if link.name not in cut_links]
    own = cut_rows[table.name]
    lost = {link.name: own for link in links if own is not None}
    for link in links:
        if (theirs := cut_rows[link.kind]) is not None:
            lost[link.name] = _leads_to(link, theirs) | lost.get(link.name, False)
    if lost and table.kind is None:
        at_any_end = np.logical_or.reduce(list(lost.values()))
        lost = {link.name: at_any_end for link in links}
    return [
        link._replace(rows=np.where(lost[link.name], NO_ROW, link.rows))
        if link.name in lost
        else link
        for link in links
    ]


def _among(ids: np.ndarray, chosen: list[str]) -> np.ndarray:
    return np.asarray(pd.Index(ids).isin(chosen))


def _leads_to(link: Reference, nodes: np.ndarray) -> np.ndarray:
    return np.asarray(np.append(nodes, False)[link.rows])  # the last is for NO_ROW
