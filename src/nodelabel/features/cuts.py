"""The links and rows of a table that are left out, as they give the label away."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from nodelabel.core.hetero.records import NO_ROW, Reference
from nodelabel.features.encoder import Blocks, Encoder
from nodelabel.tables.rows import TableRows


@dataclass
class Cuts:
    links: list[str] = field(default_factory=list)  # whole ones
    words: dict[str, list[str]] = field(default_factory=dict)  # rows, by the value of a category
    ids: list[str] = field(default_factory=list)  # nodes

    def rows(self, table: TableRows, encoder: Encoder, blocks: Blocks) -> np.ndarray | None:
        """A mask of the rows that are cut, if any may be."""
        if not (self.words or self.ids):
            return None
        cut = pd.Index(table.ids).isin(self.ids) if self.ids else np.zeros(table.size, bool)
        for encoding, matrix in encoder.terms_by_column(blocks):
            if words := self.words.get(encoding.name):
                cut |= np.diff(matrix[:, np.isin(encoding.words, words)].indptr) > 0
        return cut


def links_left(
    table: TableRows, cut_links: Sequence[str], cut_rows: Mapping[str, np.ndarray | None]
) -> list[Reference]:
    """Without those from or to a row that is cut. An edge that loses one end is gone altogether."""
    links = [link for link in table.references if link.name not in cut_links]
    own, gone = cut_rows[table.name], []
    for link in links:
        theirs = cut_rows[link.kind]
        lost = False if theirs is None else np.append(theirs, False)[link.rows]  # NO_ROW is last
        gone.append(lost | (False if own is None else own))
    if table.kind is None:
        gone = [np.logical_or.reduce(np.broadcast_arrays(*gone))] * len(links) if links else []
    return [
        link._replace(rows=np.where(lost, NO_ROW, link.rows)) if np.any(lost) else link
        for link, lost in zip(links, gone, strict=True)
    ]
