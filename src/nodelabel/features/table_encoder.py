"""Makes the `Records` of one table."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from nodelabel.core.column_names import plain
from nodelabel.core.hetero.records import NO_ROW, OWN, Category, Records, Reference
from nodelabel.core.nodes import Nodes
from nodelabel.core.scaling import Scaler
from nodelabel.errors import InputError
from nodelabel.features.cuts import Cuts
from nodelabel.features.encoder import Blocks, Encoder
from nodelabel.features.measures import MeasureEncoding
from nodelabel.features.notation import check_notation
from nodelabel.features.times import cycles, durations
from nodelabel.tables.columns import Column
from nodelabel.tables.rows import TableRows
from nodelabel.tables.workspace import Workspace

_MOST_MEASURES = 64  # more columns of numbers are an embedding or words, and are reduced
_MOST_WORDS = 32  # of a category, which are counted one by one; the rest are reduced as words are
_MANY_ROWS, _LOST_SHARE = 200, 0.25  # among so many, so large a change is no chance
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
        measures = {
            name: MeasureEncoding.fit(own) for name, own in _measured(columns, data).items()
        }
        return cls(columns, measures)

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
            check_notation(data.column(encoding.name), encoding.notation)
        return replace(self.columns, numeric=[]).blocks(space, data)

    def check_filled(self, data: TableRows, blocks: Blocks, notes: list[str]) -> None:
        """Against training: for columns that have lost their values, or have others now."""
        if data.listed < _MANY_ROWS:
            return
        shares = {  # of the rows that have a value, in training and now
            name: (self.measures[name].filled, np.mean(~np.isnan(column.scalars)))
            for name, column in _measured(self.columns, data).items()
        }
        for encoding, matrix in self.columns.terms_by_column(blocks):
            if encoding.role == "category" and encoding.size <= _MOST_WORDS:
                shares[encoding.name] = min(encoding.terms_a_row, 1), matrix.nnz / data.listed
        for name, (before, now) in shares.items():
            if before - now > _LOST_SHARE:
                finding = (
                    f"{data.name}: {name!r} has a value that the model knows in {now:.0%} of the "
                    f"rows, against {before:.0%} in training."
                )
                if not now:
                    raise InputError(f"{finding} Mend it, or train again without it.")
                notes.append(f"{finding} The confidence may be too high.")

    def records(
        self,
        data: TableRows,
        blocks: Blocks,
        encoded: Nodes | None,
        all_nodes: bool,
        notes: list[str],
    ) -> Records:
        """A kind of node, and a table that is wide, needs its columns as `encoded` nodes too."""
        is_kind, references = data.kind is not None, list(data.references)
        if is_kind:
            references.insert(0, Reference(OWN, data.name, np.arange(data.size, dtype=np.int32)))
        categories = dict(data.types)
        for name, category in self._categories(blocks, data.type_column).items():
            words, codes, *_ = category
            if len(words) > _MOST_WORDS:  # its values become nodes, through which labels spread
                references.append(Reference(name, f"{data.name}: {name}", codes, derived_from=name))
                codes = np.where(codes < _MOST_WORDS, codes, NO_ROW)
            categories[name] = category._replace(words=words[:_MOST_WORDS], codes=codes)
        for name, seconds in _dates(self.columns, data).items() if data.references else ():
            categories |= cycles(name, seconds)
        return Records(
            name=data.name,
            size=data.size,
            references={link.name: link for link in references},
            measures={
                name: self.measures[name].transform(column, data.size, all_nodes, notes)
                for name, column in _measured(self.columns, data).items()
            },
            categories=categories,
            numbers=self._numbers(data, blocks) if is_kind else None,
            nodes=encoded and self._scaled(encoded),
            is_wide=self.is_wide,
            directed=data.directed,
        )

    def _categories(self, blocks: Blocks, type_column: str | None) -> dict[str, Category]:
        found = {}
        for encoding, matrix in self.columns.terms_by_column(blocks):
            if encoding.role == "category":
                is_type = type_column is not None and plain(type_column) == plain(encoding.name)
                entries = matrix.tocoo()
                codes = np.full(entries.shape[0], NO_ROW, np.int32)
                codes[entries.row] = entries.col
                found[encoding.name] = Category(encoding.words, codes, is_type)
        return found

    def _numbers(self, data: TableRows, blocks: Blocks) -> np.ndarray | None:
        """Near 0 and in units of their usual size, so that 32 bits hold them."""
        if not self.measures or blocks.numbers is None:
            return None
        numeric = self.columns.numeric
        is_measure = [encoding.name in self.measures for encoding in numeric]
        numbers = blocks.numbers[:, np.repeat(is_measure, [encoding.size for encoding in numeric])]
        numbers = numbers if isinstance(numbers, np.ndarray) else numbers.toarray()
        centres = [one.fill[0] * (not one.asinh_scale) for one in compress(numeric, is_measure)]
        between = [
            np.nan_to_num(column.scalars) for column in durations(_dates(self.columns, data))
        ]
        scales = [measure.scale for measure in self.measures.values()]
        for place, encoding in enumerate(compress(numeric, is_measure)):
            scales[place] = 1 if encoding.asinh_scale else scales[place]
        return (np.column_stack([numbers - centres, *between]) / scales).astype(np.float32)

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


def _dates(columns: Encoder, data: TableRows) -> dict[str, np.ndarray]:
    names = [encoding.name for encoding in columns.numeric if encoding.role == "date"]
    return {name: data.scalars(name) for name in names}


def _measured(columns: Encoder, data: TableRows) -> dict[str, Column]:
    """The columns of single numbers, unless they are too many, and the durations between dates."""
    names = [encoding.name for encoding in columns.numeric if encoding.width == 1]
    if len(names) > _MOST_MEASURES:
        return {}
    between = {column.name: column for column in durations(_dates(columns, data))}
    return {name: data.column(name) for name in names} | between
