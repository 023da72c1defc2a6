"""Joins the encodings of all columns into the features of a model."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.features.numeric import NumericEncoding, side_by_side
from nodelabel.features.terms import TermEncoding
from nodelabel.matrices import Matrix, finite_range
from nodelabel.problem import Nodes
from nodelabel.scaling import Scaler
from nodelabel.tables.columns import Column
from nodelabel.tables.reader import Input
from nodelabel.tables.table import plain, shortlist
from nodelabel.tables.workspace import Counted, Workspace

# A category says one thing about a node where a text or a block of numbers says many.
_CATEGORY_WEIGHT = 0.5


def _by_name(column: Column) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), column.name.casefold())


@dataclass
class Encoder:
    """Fitted once and stored with the model.

    Numeric columns alone reach the model as they are, exactly as arrays would. Beside terms, they
    are scaled here so that each kind has a like share. With no usable column, each node of the
    training graph is its own feature, known by its id.
    """

    numeric: list[NumericEncoding]
    terms: list[TermEncoding]
    scaler: Scaler | None = None
    ids: list[str] | None = None

    @classmethod
    def fit(cls, space: Workspace, data: Input) -> "Encoder":
        columns = sorted(data.columns, key=_by_name)  # so that their order affects no result
        numeric = [NumericEncoding.fit(column) for column in columns if column.values is not None]
        terms = [
            TermEncoding.fit(space, column, data.relation, data.listed)
            for column in columns
            if column.text
        ]
        encodings: list[NumericEncoding | TermEncoding] = [*numeric, *terms]
        if useless := [encoding.name for encoding in encodings if not encoding.size]:
            space.notes.append(
                f"Left out as empty, constant or different for every node: {shortlist(useless, 8)}."
            )
        encoder = cls([it for it in numeric if it.size], [it for it in terms if it.size])
        if not encoder.roles:
            encoder.ids = data.ids.tolist()
            space.notes.append("There are no features, so the labels come from the edges alone.")
        return encoder

    @property
    def roles(self) -> dict[str, str]:
        return {column["name"]: column["role"] for column in self.describe()}

    def describe(self) -> list[dict[str, Any]]:
        encodings: list[NumericEncoding | TermEncoding] = [*self.numeric, *self.terms]
        return [{"name": it.name, "role": it.role, "features": it.size} for it in encodings]

    def transform(self, space: Workspace, data: Input) -> Nodes:
        count = data.graph.size
        if self.ids is not None:
            rows, places = space.arrays(
                f"select row, place from roster join {space.listed(self.ids)} on key = keyed(word)"
            )
            if len(rows) < count:
                space.notes.append(
                    Counted(
                        "",
                        count - len(rows),
                        " nodes are new to the model, which knows them by their edges alone.",
                    )
                )
            identity = sp.csr_array(
                (np.ones(len(rows), np.float32), (rows, places)), (count, len(self.ids))
            )
            return Nodes(identity, data.graph, featureless=True, id_hashes=data.id_hashes)

        columns = {plain(column.name): column for column in data.columns} | {
            column.name: column for column in data.columns
        }
        blocks: list[Matrix] = []
        signed, gaps = False, {}
        if self.numeric:
            for numeric in self.numeric:
                block, gaps[numeric.name] = numeric.transform(
                    columns.get(numeric.name) or columns[plain(numeric.name)], count
                )
                blocks.append(block)
            if empty := [name for name, cells in gaps.items() if cells]:
                space.notes.append(
                    Counted(
                        "Filled ",
                        sum(gaps.values()),
                        f" empty cells with their column's median, in {shortlist(empty, 8)}.",
                    )
                )
            numbers = side_by_side(blocks)
            signed = finite_range(numbers, "The feature matrix")[0] < 0
            if not self.terms:
                return Nodes(numbers, data.graph, signed, id_hashes=data.id_hashes)
            self.scaler = self.scaler or Scaler.fit(numbers, "standard", signed)
            share = min(1, _CATEGORY_WEIGHT * numbers.shape[1] ** 0.5)
            blocks = [sp.csr_array(self.scaler.transform(numbers) * np.float32(share))]
        for terms in self.terms:
            block = terms.transform(
                space, columns.get(terms.name) or columns[plain(terms.name)], data.relation, count
            )
            blocks.append(
                block * np.float32(_CATEGORY_WEIGHT) if terms.role == "category" else block
            )
        return Nodes(
            sp.hstack(blocks, "csr"), data.graph, bool(self.numeric), id_hashes=data.id_hashes
        )

    def state(self) -> dict[str, Any]:
        return {
            "numeric": list(map(vars, self.numeric)),
            "terms": list(map(vars, self.terms)),
            "scaler": self.scaler and vars(self.scaler),
            "ids": self.ids,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Encoder":
        return cls(
            [NumericEncoding(**fields) for fields in state["numeric"]],
            [TermEncoding(**fields) for fields in state["terms"]],
            state["scaler"] and Scaler(**state["scaler"]),
            state["ids"],
        )
