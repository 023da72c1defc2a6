"""Makes the `Records` of one table."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.core.column_names import plain
from nodelabel.core.hetero.records import NO_ROW, OWN, Category, Records, Reference
from nodelabel.core.nodes import Nodes
from nodelabel.core.scaling import Scaler
from nodelabel.features.cuts import Cuts
from nodelabel.features.encoder import Blocks, Encoder
from nodelabel.features.measures import MeasureEncoding
from nodelabel.features.notation import check_notation
from nodelabel.tables.columns import Column
from nodelabel.tables.rows import WEIGHT, TableRows
from nodelabel.tables.workspace import Workspace

_MOST_MEASURES = 64  # more columns of numbers are an embedding or words, and are reduced
_MOST_WORDS = 32  # of a category, which are counted one by one; the rest are reduced as words are
_FEW_NODES = 128  # so few without features, such as regions, are told apart by their ids


@dataclass
class TableEncoder:
    """What is fitted to one table."""

    columns: Encoder
    measures: dict[str, MeasureEncoding]
    scaler: Scaler | None = None  # of its features, unless `columns` scales them itself
    cuts: Cuts = field(default_factory=Cuts)

    @classmethod
    def of(cls, columns: Encoder, data: TableRows) -> "TableEncoder":
        scalars = [encoding.name for encoding in columns.numeric if encoding.width == 1]
        if len(scalars) > _MOST_MEASURES:
            scalars = []
        return cls(columns, {name: MeasureEncoding.fit(_column(data, name)) for name in scalars})

    @property
    def is_wide(self) -> bool:
        """Whether it has more to say than its measures and the counts of its categories."""
        if self.columns.ids:
            return len(self.columns.ids) <= _FEW_NODES
        return any(
            encoding.name not in self.measures
            and not (encoding.role == "category" and encoding.size <= _MOST_WORDS)
            for encoding in self.columns.encodings
        )

    def blocks(self, space: Workspace, data: TableRows) -> Blocks:
        if data.kind is not None or self.is_wide:
            return self.columns.blocks(space, data)
        for encoding in self.columns.numeric:  # a long log's numbers are needed as measures only
            check_notation(_column(data, encoding.name), encoding.notation)
        return replace(self.columns, numeric=[]).blocks(space, data)

    def records(
        self, data: TableRows, blocks: Blocks, links: list[Reference], encoded: Nodes | None
    ) -> Records:
        """A kind of node, and a table that is wide, needs its columns as `encoded` nodes too."""
        is_kind, references = data.kind is not None, list(links)
        if is_kind:
            references.insert(0, Reference(OWN, data.name, np.arange(data.size, dtype=np.int32)))
        return Records(
            name=data.name,
            size=data.size,
            references={link.name: link for link in references},
            measures={
                name: encoding.transform(_column(data, name), data.size)
                for name, encoding in self.measures.items()
            },
            categories=data.types | self._categories(blocks, data.type_column),
            numbers=self._numbers(blocks) if is_kind else None,
            nodes=encoded and self._scaled(encoded),
            is_wide=self.is_wide,
            directed=data.directed,
        )

    def _categories(self, blocks: Blocks, type_column: str | None) -> dict[str, Category]:
        found = {}
        for encoding, matrix in self.columns.terms_by_column(blocks):
            if encoding.role == "category":
                is_type = type_column is not None and plain(type_column) == plain(encoding.name)
                words = encoding.words[:_MOST_WORDS]
                entries = matrix[:, : len(words)].tocoo()
                codes = np.full(entries.shape[0], NO_ROW, np.int32)
                codes[entries.row] = entries.col
                found[encoding.name] = Category(words, codes, is_type)
        return found

    def _numbers(self, blocks: Blocks) -> np.ndarray | None:
        if not self.measures or blocks.numbers is None:
            return None
        numeric = self.columns.numeric
        is_measure = [encoding.name in self.measures for encoding in numeric]
        numbers = blocks.numbers[:, np.repeat(is_measure, [encoding.size for encoding in numeric])]
        numbers = numbers.toarray() if sp.issparse(numbers) else numbers  # type: ignore[union-attr]
        centres = [encoding.fill[0] for encoding in numeric if encoding.name in self.measures]
        scales = [
            self.measures[encoding.name].scale
            for encoding in numeric
            if encoding.name in self.measures
        ]
        return ((numbers - centres) / scales).astype(np.float32)

    def _scaled(self, nodes: Nodes) -> Nodes:
        if nodes.featureless or self.columns.scales_features:
            return nodes
        if self.scaler is None:
            self.scaler = nodes.scaler("unit")
        signed = nodes.signed or self.scaler.kind == "standard"
        return replace(nodes, features=self.scaler.transform(nodes.features), signed=signed)

    def state(self) -> dict[str, Any]:
        return {
            "measures": {name: vars(encoding) for name, encoding in self.measures.items()},
            "scaler": self.scaler and vars(self.scaler),
            "cuts": vars(self.cuts),
        }

    @classmethod
    def restore(cls, state: dict[str, Any], columns: Encoder) -> "TableEncoder":
        measures = {name: MeasureEncoding(**fields) for name, fields in state["measures"].items()}
        return cls(
            columns, measures, state["scaler"] and Scaler(**state["scaler"]), Cuts(**state["cuts"])
        )


def _column(data: TableRows, name: str) -> Column:
    columns = {plain(column.name): column for column in data.columns}
    columns |= {column.name: column for column in data.columns}
    if name == WEIGHT and name not in columns:  # a later file may have none
        return Column(WEIGHT, "number", np.ones((data.size, 1)))
    return columns.get(name) or columns[plain(name)]
